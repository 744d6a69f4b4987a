"""Peekaboo as a task. One policy plays every agent, so opposing teams learn by self-play."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray
from pydantic import model_validator

from socnav_rl.peekaboo.scripted import ScriptedTeam
from socnav_rl.tasks.base import EpisodeMetrics, Mask, Picture, Planner, Scene, Step, Task
from socnav_rl.tasks.card import Card, shapes_of
from socnav_rl.tasks.registry import PEEKABOO
from socnav_sim.compute.devices import Device
from socnav_sim.engine.state import OBSTACLE, TABLE, WALL, Array
from socnav_sim.errors import UsageError
from socnav_sim.files.documents import validate
from socnav_sim.files.fields import FieldError
from socnav_sim.peekaboo import Game, GameStep, Rewards, Settings
from socnav_sim.peekaboo.maps import MapSource
from socnav_sim.peekaboo.state import BRANCHES, ENDINGS, FELL, RADIUS, SOLVED, STEP_SECONDS, TIME_UP
from socnav_sim.worlds import seed_episodes

_BRANCH_SLICES = [slice(*ends) for ends in pairwise(accumulate(BRANCHES, initial=0))]


class PeekabooCard(Card):
    """An action is a choice in each of four branches: move, turn, jump and use."""

    @model_validator(mode="after")
    def _has_both_keys(self) -> "PeekabooCard":
        if self.layout.keys() != {"observation", "action_mask"}:
            raise FieldError("layout", "expected `observation` and `action_mask`")
        return self

    @property
    def action_size(self) -> int:
        return len(BRANCHES)

    @property
    def total_choices(self) -> int:
        return sum(BRANCHES)


class PeekabooStep(Step):
    """A step of the game. Its results are converted to one row for each agent only on demand."""

    def __init__(self, task: "PeekabooTask", outcome: GameStep) -> None:
        self._task, self.outcome, self.info = task, outcome, {}
        self.rewards = outcome.own_rewards + outcome.team_rewards  # (worlds, agents)

    observations = property(lambda self: self._task.observations_of(self.outcome.sight))
    reward = property(lambda self: self.rewards.ravel())
    terminated = success = property(lambda self: self.outcome.terminated[self._task.world_of_row])
    truncated = property(lambda self: self.outcome.truncated[self._task.world_of_row])

    def of_agent(self, row: int) -> tuple[float, bool, bool, dict[str, Any]]:
        task, (_, _, team, endings) = self._task, self.outcome
        world, info = row // task.agents, task.agent_info(row, team.item(row))
        if ending := endings.item(world):
            info.update(ending=ENDINGS[ending], winner=int(task.game.episodes.winner[world]))
        return self.rewards.item(row), ending == SOLVED, ending > SOLVED, info


class PeekabooTask(Task):
    """An agent observes a dictionary of `observation` and `action_mask`.

    `reward` replaces weights, and `settings` has any fields of `socnav_sim.peekaboo.Settings`.
    """

    name, period = PEEKABOO, STEP_SECONDS

    def __init__(
        self,
        worlds: int = 1,
        threads: int | None = None,
        device: str | Device = "cpu",
        map: MapSource = "four_rooms",  # noqa: A002
        reward: Mapping[str, float] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        settings = {**(settings or {}), **({"rewards": reward} if reward else {})}
        if "seed" in settings:
            raise UsageError("seed: is not a setting; give it to reset(seed=...)")
        validate(Settings, settings, "settings")  # so that no key is taken as `Game`'s argument
        self.game = game = Game(map, worlds, 0, threads, device, **settings)
        self._map_name = Path(map).stem if isinstance(map, str | Path) else game.map.name
        self.worlds, self.agents = game.agents.shape
        self.device, self.threads = game.device, threads
        self.action_space = spaces.MultiDiscrete(list(BRANCHES))
        self.observation_space = spaces.Dict(
            observation=spaces.Box(0.0, 1.0, (game.observation_size,), np.float32),
            action_mask=spaces.MultiBinary(sum(BRANCHES)),
        )

    @cached_property
    def world_of_row(self) -> Array:
        """The index of each row's world, on the device."""
        return self.device.take(np.arange(self.rows) // self.agents)

    def seed(self, seeds: NDArray[np.integer], mask: Mask) -> None:
        seed_episodes(self.game.state.episodes, seeds, mask)

    def reset(self, mask: Mask) -> dict[str, Array]:
        return self.observations_of(self.game.reset(None, mask))

    def check_actions(self, actions: ArrayLike, axes: tuple[int, ...]) -> Array:
        """Reshape them to (worlds, agents, 4). The game checks their values."""
        if len(axes) == 2:
            return actions
        return self.device.take(actions).reshape(self.worlds, self.agents, -1)

    def step(self, actions: Array) -> PeekabooStep:
        return PeekabooStep(self, self.game.step(actions))

    def observations_of(self, sight: Any) -> dict[str, Array]:
        """Return the game's observations and masks, with one row for each agent."""
        shape = self.rows, -1
        return {"observation": sight[0].reshape(shape), "action_mask": sight[1].reshape(shape)}

    def agent_info(self, row: int, team_reward: float = 0.0) -> dict[str, Any]:
        """Return an agent's `info` as of now, with its mask in the form that `sample` takes."""
        game, (world, agent) = self.game, divmod(row, self.agents)
        mask = game.sight.masks[world, agent].view(np.int8)
        return {
            "action_mask": tuple(map(mask.__getitem__, _BRANCH_SLICES)),
            "role": game.roles[agent],
            "team": game.teams[agent],
            "team_reward": team_reward,
        }

    def global_state(self) -> Array:
        """Return every agent's pose and role, every goal, every movable wall, and the time."""
        return self.game.sight.states

    def card(self) -> PeekabooCard:
        layout = shapes_of(self.observation_space)
        return PeekabooCard(task=PEEKABOO, layout=layout, period=self.period)

    def baselines(self) -> Mapping[str, Callable[[], Planner]]:
        return {"scripted": self._scripted}

    def _scripted(self) -> Planner:
        team = ScriptedTeam(self.game)
        return lambda _, running: team.act(running).reshape(self.rows, -1)

    @classmethod
    def reward_terms(cls, **_: Any) -> Collection[str]:
        return Rewards.model_fields

    def metrics(self) -> "PeekabooMetrics":
        return PeekabooMetrics(self)

    def describe(self) -> dict[str, Any]:
        parts = {"map": self.game.map, "settings": self.game.settings}
        definition = {name: part.model_dump(mode="json") for name, part in parts.items()}
        return {"scenario": self._map_name, "definition": definition}

    def positions(self) -> Array:
        agents = self.game.state.agents
        return agents["x"] + 1j * agents["y"]

    def scene(self, world: int) -> Scene:
        state, fixed = self.game.state, self.game.arena.walls
        walls = np.concatenate([fixed[~fixed["movable"]], state.walls[world]])
        obstacles, goals = np.zeros(len(walls), OBSTACLE), state.goals[world]
        obstacles["x"], obstacles["y"] = walls["x"], walls["y"]
        obstacles["yaw"] = np.arctan2(walls["sin"], walls["cos"])
        obstacles["length"], obstacles["width"] = 2 * walls["half_length"], 2 * walls["half_width"]
        obstacles["kind"] = np.where(walls["movable"], TABLE, WALL)
        radii = np.full(self.agents, RADIUS)
        return Scene(obstacles, goals["x"] + 1j * goals["y"], self.agents, radii)

    def painter(self, world: int) -> Callable[[], Picture]:
        from socnav_sim.peekaboo.painter import GamePainter

        return partial(GamePainter().paint, self.game, world)


class PeekabooMetrics(EpisodeMetrics):
    """Adds falls, goals and wall hits."""

    def __init__(self, task: PeekabooTask) -> None:
        super().__init__(task)
        self._state = task.game.state

    def read(self, worlds: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        state, metrics = self._state, super().read(worlds)
        ending = state.episodes["ending"][worlds, None]
        shared = ("success_rate", "duration", "navigation_time")  # the same for every agent
        return (
            metrics
            | {key: metrics[key][:, :1] for key in shared}
            | {
                "timeout_rate": ending == TIME_UP,
                "fall_rate": ending == FELL,
                "goals_completed": state.goals["completed"][worlds],
                "wall_hits": state.agents["wall_hits"][worlds],
            }
        )
