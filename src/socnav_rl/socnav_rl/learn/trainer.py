"""The training loop that all algorithms share: logging, evaluation, checkpoints and export."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from socnav_rl.evaluate.episodes import play
from socnav_rl.evaluate.statistics import mean_where_known
from socnav_rl.learn.comet import Comet
from socnav_rl.learn.distributed import ALONE, Ranks
from socnav_rl.learn.export import exported
from socnav_rl.learn.features.base import tensors
from socnav_rl.learn.recipe import VALIDATION_SEED, Recipe
from socnav_rl.learn.run_logger import RunLogger
from socnav_rl.learn.runs import Run, RunError, write
from socnav_rl.policies.base import Policy
from socnav_rl.stopping import stop_requests
from socnav_rl.tasks.base import Mask, Observations, Task
from socnav_rl.tasks.card import Card
from socnav_sim.worlds import consecutive_seeds

_CHECKPOINT_PERIOD = 30.0  # seconds, where evaluations are further apart
_EPISODES_PER_LOG = 100
_EVALUATED = (
    "success_rate",
    "collision_rate",
    "timeout_rate",
    "navigation_time",
    "return",
    "personal_space_intrusion",
    "intrusion_time_ratio",
)


class Trainer(ABC):
    """Making one builds the worlds and the network, so a faulty recipe fails before any run."""

    recipe: Recipe
    validation: Task  # where it is evaluated
    card: Card
    step: int
    ranks: Ranks = ALONE
    _while_evaluating: Callable[[], Any] = staticmethod(lambda: None)

    @abstractmethod
    def learn(self) -> dict[str, float]:
        """Run one iteration, advance `step`, and return metrics for the log."""

    @abstractmethod
    def checkpoint(self) -> dict[str, Any]:
        """Return the state from which the constructor can resume."""

    @abstractmethod
    def policy(self) -> torch.nn.Module:
        """Return a module on the CPU, from the card's inputs, in order, to the action."""

    def train(self, run: Run, comet: Comet | None = None) -> bool:
        """Train to the end and write the policy; or, when interrupted, save and return False."""
        total, saved_at = self.recipe.steps, time.monotonic()
        with RunLogger(run, total, self.step, comet) as logger, stop_requests() as stop:
            stopping = False
            while self.step < total and not stopping:
                done = self._evaluations_due()
                metrics = _prefixed("train", self.learn())
                if not np.isfinite(list(metrics.values())).all():
                    raise RunError(f"{run.folder}: the reward or the network gave NaN or infinity")
                if due := self._evaluations_due() > done:
                    metrics |= _prefixed("eval", self._evaluate_interruptibly(stop, run))
                logger.record(self.step, metrics)
                stopping = self._any_rank(stop)
                if due or stopping or time.monotonic() > saved_at + _CHECKPOINT_PERIOD:
                    run.save(self.checkpoint())
                    saved_at = time.monotonic()
            if finished := self.step >= total:
                self.export(run.policy_path)
        return finished

    def assist(self) -> bool:
        """Train on a rank other than 0, which writes no files. Return the same as `train`."""
        with stop_requests() as stop:
            while self.step < self.recipe.steps:
                self.learn()
                if self._any_rank(stop):
                    break
        return self.step >= self.recipe.steps

    @torch.no_grad()
    def evaluate(self) -> dict[str, float]:
        """Return the means over the validation episodes, which are the same each time."""
        policy = _ModulePolicy(self.policy(), self.card).bind(self.validation)
        seeds = range(VALIDATION_SEED, VALIDATION_SEED + self.recipe.evaluation_episodes)
        metrics = play(self.validation, policy, seeds, draw=self._while_evaluating).metrics
        return {key: mean_where_known(metrics[key], 0) for key in _EVALUATED if key in metrics}

    def export(self, path: Path) -> None:
        """Write the policy as it is now."""
        write(path, self.policy_file(str(path)))

    def policy_file(self, source: str) -> bytes:
        """Return what `export` writes. `source` is what errors call it."""
        task, policy = self.validation, _ModulePolicy(self.policy(), self.card)
        everywhere = np.ones(task.worlds, np.bool_)
        task.seed(consecutive_seeds(VALIDATION_SEED, task.worlds), everywhere)
        examples, padding = policy.inputs(task.reset(everywhere)), 2 * self.card.entity_size
        for name, shape in self.card.inputs.items():
            if None in shape:  # tracing takes an empty axis to be always empty
                examples[name] = torch.nn.functional.pad(examples[name], (0, padding))
        unfinished = {"stopped_at": self.step} if self.step < self.recipe.steps else {}
        card = self.card.model_copy(update={"recipe": self.card.recipe | unfinished})
        return exported(source, policy.module, examples, card)

    def _evaluate_interruptibly(self, stop: Event, run: Run) -> dict[str, float]:
        """Save as soon as asked to stop, since torchrun or a scheduler may not wait for the end."""
        save = cache(lambda: run.save(self.checkpoint()))
        self._while_evaluating = lambda: stop.is_set() and save()
        try:
            return self.evaluate()
        finally:
            del self._while_evaluating

    def _any_rank(self, asked: Event) -> bool:
        return any(self.ranks.all_reduce(asked.is_set()))

    def _evaluations_due(self) -> int:
        return self.step * self.recipe.evaluations // self.recipe.steps


class _ModulePolicy(Policy):
    """A network under training, whose noise is the same at each evaluation."""

    card: Card

    def __init__(self, module: torch.nn.Module, card: Card) -> None:
        self.module, self.card, self._noise = module, card, torch.Generator().manual_seed(0)

    def inputs(self, observations: Observations) -> dict[str, Tensor]:
        """Return the inputs of the policy file's graph, in order."""
        parts = tensors(observations)
        rows = len(next(iter(parts.values())))
        parts["noise"] = torch.rand((rows, self.card.total_choices), generator=self._noise)
        return {name: parts[name] for name in self.card.inputs}

    def act(self, observations: Observations, running: Mask) -> NDArray[Any]:  # noqa: ARG002
        actions = self.module(*self.inputs(observations).values()).numpy()
        return actions.reshape(-1, *self.task.action_space.shape)


class EpisodeStatistics:
    """Averages training's own episodes, over all ranks."""

    def __init__(self, rows: int, ranks: Ranks = ALONE, device: str = "cpu") -> None:
        self._ranks = ranks
        self._running = torch.zeros(rows, dtype=torch.float64, device=device)
        self._sums = self._running.new_zeros(3)  # episodes, successes and returns

    def add(self, rewards: Tensor, ended: Tensor, succeeded: Tensor) -> None:
        """Count one step of every row."""
        self._running += rewards
        self._sums += torch.stack([ended, succeeded, self._running * ended]).sum(1)
        self._running *= ~ended

    def means(self) -> dict[str, float]:
        """Return the metrics since the last ones, once enough episodes have ended."""
        count, successes, returns = self._ranks.all_reduce(*self._sums.tolist())
        if count < _EPISODES_PER_LOG:
            return {}
        self._sums.zero_()
        return {"success_rate": successes / count, "return": returns / count}


def _prefixed(heading: str, metrics: dict[str, float]) -> dict[str, float]:
    return {f"{heading}/{name}": value for name, value in metrics.items()}
