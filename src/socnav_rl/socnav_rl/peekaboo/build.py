"""Peekaboo as a program that ML-Agents starts and steps as it would a Unity build."""

import argparse
import json
import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from importlib import metadata
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np

from socnav_rl.mlagents.player import Request, TrainerConnection, TrainerLeft, vector_observation
from socnav_rl.mlagents.wire import EDITOR_PORT, SEED_KEYS, join_seed
from socnav_sim.errors import SocNavError, UsageError
from socnav_sim.files.outputs import checked_outputs, note_inputs
from socnav_sim.peekaboo import Game, GameStep, Rewards
from socnav_sim.peekaboo.state import BRANCHES, MAX_TEAMS, PLAYING, SOLVED, STEP_SECONDS
from socnav_sim.peekaboo.window import GameWindow
from socnav_sim.render.window import display_available
from socnav_sim.worlds import check_integer

NAME = "SocNav Peekaboo"
COMMAND = (sys.executable, "-m", "socnav_rl.peekaboo.build")
STATE_CHANNEL = UUID("0f6c1d52-7b0e-4c4b-9a57-3e1b8f2d6a90")  # carries `Game.save()`
MAX_AREAS = 4096  # each takes milliseconds to make, and the trainer waits only a minute

ACTION_SPEC = {"num_discrete_actions": len(BRANCHES), "discrete_branch_sizes": BRANCHES}
# The settings that may be environment parameters: they change no array size or behaviour name.
_TUNABLE: dict[str, Callable[[float], Any]] = {
    "max_steps": lambda steps: round(steps) if math.isfinite(steps) else steps,
    "passive_goals": bool,
    "random_headings": bool,
    "ray_degrees": float,
    "ray_length": float,
    "ray_radius": float,
}


class Area:
    """One of the games that run side by side. Area i uses the seed plus i."""

    def __init__(self, index: int, game: Game) -> None:
        self.index, self.game = index, game
        self.seed: int | None = None  # for the next episode
        self._outcome: GameStep | None = None  # None at an episode's start
        self._base_settings = game.settings

    @property
    def over(self) -> bool:
        return self._outcome is not None and self._outcome.endings[0] != PLAYING

    def restart(self, parameters: dict[str, float]) -> None:
        """Start the next episode, with environment parameters in place of those settings."""
        settings = self._base_settings.model_dump()
        for key, value in parameters.items():
            if key in _TUNABLE:
                settings[key] = _TUNABLE[key](value)
            elif key.startswith("rewards.") and key[len("rewards.") :] in Rewards.model_fields:
                settings["rewards"][key.removeprefix("rewards.")] = value
        if settings != self.game.settings.model_dump():
            earlier, self.game = self.game, Game(self.game.map, threads=1, **settings)
            self.game.state.episodes[:] = earlier.state.episodes
        self.game.reset(self.seed)
        self.seed = self._outcome = None

    def step(self, actions: list[list[int]]) -> None:
        self._outcome = self.game.step([actions])

    def records(self) -> list[tuple[str, dict[str, Any]]]:
        """Return each agent's behaviour name and `AgentInfoProto` fields."""
        game, outcome, records = self.game, self._outcome, []
        observations, forbidden = (
            game.sight.observations[0].tolist(),
            (~game.sight.masks[0]).tolist(),
        )
        for i, team in enumerate(game.teams):
            record = {
                "id": self.index * len(game.teams) + i,
                "group_id": 1 + self.index * MAX_TEAMS + team,
                "observations": [vector_observation("RayPerceptionSensor1", observations[i])],
                "action_mask": forbidden[i],
            }
            if outcome is not None:
                record["reward"] = float(outcome.own_rewards[0, i])
                record["group_reward"] = float(outcome.team_rewards[0, i])
                record["done"] = bool(self.over)
                record["max_step_reached"] = bool(outcome.endings[0] > SOLVED)
            records.append((_behaviour(team), record))
        return records


class TrainingAreas:
    """All the games of this build, stepped by the trainer's requests."""

    def __init__(self, trainer: TrainerConnection, game: Game, share_state: bool) -> None:
        self._trainer, self._share_state = trainer, share_state
        count = check_integer("num_areas", trainer.areas, 1, MAX_AREAS)
        settings = game.settings.model_dump()
        others = (Game(game.map, threads=1, **settings) for _ in range(count - 1))
        self.areas = [Area(index, each) for index, each in enumerate([game, *others])]
        self._unsent_specs = {_behaviour(team): ACTION_SPEC for team in game.teams}
        self._reseed(trainer.seed % 2**32)
        self._restart(self.areas)

    def play(self) -> None:
        """Ask for one decision and act on it."""
        request = self._send(self.areas)
        if not request.reset:
            queues = {behaviour: iter(each) for behaviour, each in request.actions.items()}
            for area in self.areas:
                taken = (next(queues[_behaviour(team)]) for team in area.game.teams)
                area.step([list(action.discrete_actions) for action in taken])
            # Endings go in a message of their own, or Unity's PettingZoo wrapper loses them.
            ended = [area for area in self.areas if area.over]
            if not ended or not self._send(ended).reset:
                self._restart(ended)
                return
        self._restart(self.areas)

    def _send(self, areas: list[Area]) -> Request:
        records = defaultdict(list)
        for area in areas:
            for behaviour, record in area.records():
                records[behaviour].append(record)
        messages = [(STATE_CHANNEL, self.areas[0].game.save())] if self._share_state else []
        specs, self._unsent_specs = self._unsent_specs, {}
        return self._trainer.exchange(records, specs, messages)

    def _reseed(self, seed: int) -> None:
        for area in self.areas:
            area.seed = seed + area.index

    def _restart(self, areas: list[Area]) -> None:
        samplers = self._trainer.parameters
        if parts := {key: samplers.pop(key)() for key in SEED_KEYS if key in samplers}:
            self._reseed(join_seed(parts))
        for area in areas:
            # Use the float32's shortest decimal, so that a value at its limit stays within it.
            area.restart({key: float(str(np.float32(draw()))) for key, draw in samplers.items()})


def _behaviour(team: int) -> str:
    return f"MAPFAgent?team={team}"


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--mlagents-port",
        type=int,
        default=EDITOR_PORT,
        metavar="PORT",
        help="the port that the trainer listens on",
    )
    parser.add_argument("--map", default="four_rooms", metavar="NAME|FILE", help="the Peekaboo map")
    parser.add_argument(
        "--settings", type=json.loads, default={}, metavar="JSON", help="the game's settings"
    )
    parser.add_argument(
        "--share-state", action="store_true", help="send the game's state on a side channel"
    )
    parser.add_argument("-nographics", "-batchmode", action="store_true", help="open no window")
    parser.add_argument(
        "-logFile", "-logfile", dest="log", type=Path, help="write errors to this file"
    )
    return parser.parse_args()


def _run(options: argparse.Namespace) -> None:
    if not isinstance(options.settings, dict):
        raise UsageError(f"--settings: expected a JSON object, got {options.settings!r}")
    game = Game(options.map, threads=1, **options.settings)
    with suppress(TrainerLeft, KeyboardInterrupt), ExitStack() as stack:
        trainer = TrainerConnection(options.mlagents_port, NAME, metadata.version("socnav"))
        stack.enter_context(closing(trainer))
        areas, window = TrainingAreas(trainer, game, options.share_state), None
        if not options.nographics and display_available():
            window = stack.enter_context(closing(GameWindow(interactive=False)))
        while True:
            began = time.monotonic()
            areas.play()
            if window is not None:
                if window.update(areas.areas[0].game).closed:
                    return
                period = STEP_SECONDS / max(trainer.time_scale, 0.01)
                time.sleep(max(began + period - time.monotonic(), 0))


def main() -> None:
    options = _parse()
    try:
        if options.log:  # the trainer discards a build's output
            options.log.parent.mkdir(parents=True, exist_ok=True)
            with checked_outputs({"-logFile": options.log}):
                note_inputs(options.map)
            sys.stderr = options.log.open("w", buffering=1)
        _run(options)
    except SocNavError as error:
        print(error, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
