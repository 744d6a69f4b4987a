"""A run of DQN, from its last checkpoint to the policy file."""

import sys
import time
from collections import defaultdict
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from socnav_rl.evaluate.episodes import play
from socnav_rl.evaluate.socnavgym import SocNavGymArena
from socnav_rl.learn.comet import Comet
from socnav_rl.learn.dqn.agent import Agent
from socnav_rl.learn.dqn.recipe import Recipe
from socnav_rl.learn.dqn.worlds import Worlds, tensors
from socnav_rl.learn.export import write_policy
from socnav_rl.learn.logbook import Logbook
from socnav_rl.learn.runs import Run, RunError
from socnav_rl.learn.seeds import VALIDATION
from socnav_rl.learn.stopping import stop_requests
from socnav_rl.policies.card import card_for
from socnav_rl.tasks.socnavgym.state import KINDS, ROBOT_ROW, ROW
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError

_KEYS = "robot", *KINDS
_RECORD_PERIOD = 10_000  # steps
_CHECKPOINT_PERIOD = 30.0  # seconds, where evaluations are further apart
_EVALUATED = "success_rate", "collision_rate", "timeout_rate"
_EVALUATED_WORLDS = 100  # at once


class Trainer:
    """Making one builds the worlds and the network, so a faulty recipe fails before any run."""

    def __init__(
        self,
        recipe: Recipe,
        saved: dict[str, Any] | None = None,
        threads: int | None = None,
        gpu: int | None = None,
    ) -> None:
        torch.set_num_threads(threads or 1)  # the default network is too small to share out
        self.recipe = recipe
        self.agent = Agent(recipe, Worlds(recipe, threads), saved, _device(gpu))
        # Outcomes do not depend on the reward, and this one costs least.
        scenario = recipe.scenario(reward_file="dsrnn")
        worlds = min(recipe.evaluation_episodes, _EVALUATED_WORLDS)
        self._arena = SocNavGymArena(scenario, worlds, threads)

    def train(self, run: Run, comet: Comet | None = None) -> bool:
        """Train to the end and write the policy; or, when interrupted, save and return False."""
        first, total = self.agent.num_timesteps, self.recipe.steps
        if first < total:
            with Logbook(run, total, first, comet) as logbook, stop_requests() as stop:
                minder = _Minder(self, run, logbook, stop)
                self.agent.learn(total - first, minder, reset_num_timesteps=False)
        if finished := self.agent.num_timesteps >= total:
            self.export(run.policy_path)
        return finished

    @torch.no_grad()
    def evaluate(self) -> dict[str, float]:
        """Return the means over the validation episodes, which are the same each time."""
        arena, policy = self._arena, self.agent.greedy(_KEYS)
        seeds = range(VALIDATION, VALIDATION + self.recipe.evaluation_episodes)

        def act() -> Array:
            return policy(*map(tensors(arena.observations).get, _KEYS)).numpy()

        figures = play(arena, act, seeds).figures
        return {f"eval/{name}": figures[name].mean() for name in _EVALUATED}

    def export(self, path: Path) -> None:
        """Write the policy as it is now. It takes any number of rows of each kind."""
        arena = self._arena
        arena.begin(np.ones(arena.worlds, np.bool_))
        examples = tensors(arena.observations)
        for kind in KINDS:  # tracing takes an empty axis to be always empty
            examples[kind] = torch.nn.functional.pad(examples[kind], (0, 2 * ROW))
        layout: dict[str, Any] = {"robot": (ROBOT_ROW,)} | dict.fromkeys(KINDS, (None,))
        card = card_for(arena, self.recipe.model_dump(), layout)
        write_policy(path, self.agent.greedy(list(examples)), examples, card)


class _Minder(BaseCallback):
    """Logs, evaluates and saves between updates."""

    def __init__(self, trainer: Trainer, run: Run, logbook: Logbook, stop: Event) -> None:
        super().__init__()
        self._trainer, self._agent, self._recipe = trainer, trainer.agent, trainer.recipe
        self._run, self._logbook, self._stop = run, logbook, stop
        self._seen, self._saved_at = self._agent.num_timesteps, time.monotonic()
        self._episodes: dict[str, list[float]] = defaultdict(list)

    def _on_step(self) -> bool:
        if not np.isfinite(self.locals["rewards"]).all():
            raise RunError(f"{self._recipe.config}: env.reward_file: it gave NaN or infinity")
        for world in np.flatnonzero(self.locals["dones"]):
            info = self.locals["infos"][world]
            self._episodes["train/success_rate"].append(info["is_success"])
            self._episodes["train/return"].append(info["episode"]["r"])
            self._episodes["train/episode_steps"].append(info["episode"]["l"])
        return not self._stop.is_set()

    def _on_rollout_start(self) -> None:
        self._attend(ending=False)

    def _on_training_end(self) -> None:
        self._attend(ending=True)

    def _attend(self, ending: bool) -> None:
        step, recipe = self._agent.num_timesteps, self._recipe
        before, now = (each * recipe.evaluations // recipe.steps for each in (self._seen, step))
        if now > before:
            self._logbook.record(step, self._means() | self._trainer.evaluate())
        elif step // _RECORD_PERIOD > self._seen // _RECORD_PERIOD:
            self._logbook.record(step, self._means())
        if ending or now > before or time.monotonic() > self._saved_at + _CHECKPOINT_PERIOD:
            self._save()
        self._seen = step

    def _means(self) -> dict[str, Any]:
        """Return the means since the last call."""
        series = self._episodes | {"train/loss": self._agent.losses}
        means = {name: np.mean(values) for name, values in series.items() if values}
        for values in series.values():
            values.clear()
        return means | {"train/exploration": self._agent.exploration_rate}

    def _save(self) -> None:
        if not all(weights.isfinite().all() for weights in self._agent.q_net.parameters()):
            raise RunError(f"{self._run.folder}: training diverged; lower `learning_rate`")
        self._run.save(self._agent.checkpoint())
        self._saved_at = time.monotonic()


def _device(gpu: int | None) -> str:
    if gpu is None:
        return "cpu"
    if not (count := torch.cuda.device_count()):  # SocNavGym's commands name one regardless
        print("--gpu: torch finds none, so this trains on the processor", file=sys.stderr)
        return "cpu"
    if gpu >= count:
        raise UsageError(f"--gpu: expected 0 to {count - 1}, got {gpu}")
    return f"cuda:{gpu}"
