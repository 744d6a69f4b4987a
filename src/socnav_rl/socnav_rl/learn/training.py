"""A run of PPO, from its last checkpoint to the policy file."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from socnav_rl.evaluate.episodes import play
from socnav_rl.evaluate.statistics import mean_where_known
from socnav_rl.learn.agent import Actor, Agent
from socnav_rl.learn.comet import Comet
from socnav_rl.learn.course import prepare
from socnav_rl.learn.export import write_policy
from socnav_rl.learn.logbook import Logbook
from socnav_rl.learn.ppo import PPO
from socnav_rl.learn.recipe import Recipe
from socnav_rl.learn.runs import Run, RunError
from socnav_rl.learn.seeds import VALIDATION, training_seed
from socnav_rl.learn.stopping import stop_requests
from socnav_rl.learn.tasks.base import Feedback
from socnav_sim.engine.state import Array
from socnav_sim.scenario.documents import validate
from socnav_sim.workers import available_cores

_CHECKPOINT_PERIOD = 30.0  # seconds, where evaluations are further apart
_EPISODES_A_RECORD = 100
_EVALUATED = (
    "success_rate",
    "collision_rate",
    "timeout_rate",
    "navigation_time",
    "personal_space_intrusion",
    "intrusion_time_ratio",
)


class Trainer:
    """Making one builds the worlds and the network, so a faulty recipe fails before any run."""

    def __init__(self, recipe: Recipe, threads: int | None = None) -> None:
        torch.set_num_threads(threads or available_cores())
        self.recipe, self.course, self.step = recipe, prepare(recipe, threads), 0
        seed, batch = training_seed(recipe.seed, 0), self.course.batch
        torch.manual_seed(seed)
        sight = batch.reset(seed)
        self.agent = Agent(self.course.features, recipe, sight)
        self.ppo = PPO(recipe, batch, self.agent, sight)

    def restore(self, saved: dict[str, Any]) -> None:
        """Go on from a checkpoint, in episodes that the run has not met."""
        self.step, seed = saved["step"], training_seed(self.recipe.seed, saved["step"])
        try:
            self.ppo.load_state_dict(saved)
        except (RuntimeError, ValueError):
            raise RunError(
                "the checkpoint no longer fits: its scenario or network changed"
            ) from None
        torch.manual_seed(seed)
        self.ppo.sight = self.course.batch.reset(seed)

    def train(self, run: Run, comet: Comet | None = None) -> bool:
        """Train to the end and write the policy; or, when interrupted, save and return False."""
        recipe, tally, saved_at = self.recipe, _Tally(self.course.batch.rows), time.monotonic()
        with Logbook(run, recipe.steps, self.step, comet) as logbook, stop_requests() as stop:
            while self.step < recipe.steps and not stop.is_set():
                rollout, before = self.ppo.collect(), self.step
                losses = self.ppo.improve(rollout, before / recipe.steps)
                if not np.isfinite(list(losses.values())).all():
                    raise RunError(f"{run.folder}: a reward or the network gave NaN or infinity")
                self.step += rollout.feedback.acted.size * recipe.hold
                figures = _under("train", losses | tally.add(rollout.feedback))
                if due := self._stage(self.step) > self._stage(before):
                    figures |= _under("eval", self.evaluate())
                logbook.record(self.step, figures)
                if due or stop.is_set() or time.monotonic() - saved_at > _CHECKPOINT_PERIOD:
                    run.save({"step": self.step} | self.ppo.state_dict())
                    saved_at = time.monotonic()
        if finished := self.step >= recipe.steps:
            self.export(run.policy_path)
        return finished

    def evaluate(self) -> dict[str, float]:
        """Return the means over the validation episodes, which are the same each time."""
        arena, actor = self.course.arena, self._actor()
        seeds = range(VALIDATION, VALIDATION + self.recipe.evaluation_episodes)

        @torch.no_grad()
        def act() -> Array:
            return actor(*self._inputs(arena.observations).values()).numpy()

        with torch.random.fork_rng([]):
            figures = play(arena, act, seeds).figures
        return {key: mean_where_known(figures[key], 0) for key in _EVALUATED if key in figures}

    def export(self, path: Path) -> None:
        """Write the policy as it is now."""
        examples = self._inputs(self.ppo.sight.observations)
        write_policy(path, self._actor(), examples, self.course.card)

    def _actor(self) -> Actor:
        return Actor(self.agent, list(self.course.card.inputs))

    def _inputs(self, seen: Any) -> dict[str, torch.Tensor]:
        parts = seen if isinstance(seen, dict) else {"observation": seen}
        return {
            name: torch.rand(parts["action_mask"].shape)
            if name == "noise"
            else torch.as_tensor(parts[name], dtype=torch.float32)
            for name in self.course.card.inputs
        }

    def _stage(self, step: int) -> int:
        return step * self.recipe.evaluations // self.recipe.steps


def trainer_of(run: Run, threads: int | None = None) -> Trainer:
    """Return a run's trainer as of its last checkpoint."""
    trainer = Trainer(validate(Recipe, run.recipe, str(run.folder / "recipe.yaml")), threads)
    if (saved := run.load()) is not None:
        trainer.restore(saved)
    return trainer


class _Tally:
    """Averages training's own episodes, once enough have ended to say something."""

    def __init__(self, rows: int) -> None:
        self._running = np.zeros(rows)
        self._returns: list[float] = []
        self._successes = 0

    def add(self, feedback: Feedback) -> dict[str, float]:
        for rewards, ended in zip(feedback.rewards, feedback.ended, strict=True):
            self._running += rewards
            self._returns += self._running[ended].tolist()
            self._running[ended] = 0
        self._successes += int(feedback.succeeded.sum())
        if (count := len(self._returns)) < _EPISODES_A_RECORD:
            return {}
        means = {"success_rate": self._successes / count, "return": sum(self._returns) / count}
        self._returns, self._successes = [], 0
        return means


def _under(heading: str, figures: dict[str, float]) -> dict[str, float]:
    return {f"{heading}/{name}": value for name, value in figures.items()}
