"""The `Policy` protocol, by which evaluation, the bridge and the policy node call every policy."""

import copy
from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from socnav_rl.tasks.base import Mask, Observations, TaskInterface, map_observations
from socnav_rl.tasks.card import Card
from socnav_sim.errors import SocNavError, UsageError

P = TypeVar("P", bound="Policy")


class PolicyError(SocNavError, ValueError):
    """A policy file cannot be read or written, or does not fit where it is to run."""


class Policy(ABC):
    """Chooses the actions of a batch of agents, and may remember each one's episode.

    `bind` it to a task, call `reset` whenever episodes begin, and `act` at every step. A subclass
    defines `act`. If it has a memory, it allocates that in `prepare` and clears it in `reset`.

    Attributes:
        source: The name or the file that it was loaded from.
        sha256: The digest of that file.
        card: What it was made for, if it is a policy file.
        task: What it is bound to.
        needs_task: The name of the only task that it can play, if that is known.
        releases_gil: Whether several bound copies gain by acting on threads of their own.
    """

    source = ""
    sha256: str | None = None
    card: Card | None = None
    task: Any = None
    needs_task: str | None = None
    releases_gil = False

    def bind(self: P, task: TaskInterface) -> P:
        """Return a copy, with a memory of its own, that acts in a task. Raise if it cannot."""
        bound = copy.copy(self)
        bound.task = task
        bound.prepare()
        bound.reset()
        return bound

    def prepare(self) -> None:  # noqa: B027
        """Check that it fits `task`, and allocate whatever it keeps for `task.rows` agents."""

    def reset(self, mask: Mask | None = None, seeds: NDArray[np.integer] | None = None) -> None:  # noqa: B027
        """Forget the past in the masked worlds, or in all.

        `seeds` has each world's episode, from which a random policy can seed itself.
        """

    @abstractmethod
    def act(self, observations: Observations, running: Mask) -> NDArray[Any]:
        """Return actions of shape (rows, ...). Only those of `running` worlds are used."""

    def __call__(self, observation: Any) -> Any:
        """Return the action for one observation, as of a single environment."""
        if self.task is not None and self.task.rows > 1:
            raise UsageError(
                f"{self.source or type(self).__name__}: it is bound to {self.task.rows} agents; "
                "call act(observations, running), with a row for each"
            )
        batch = map_observations(lambda part: np.asarray(part)[None], observation)
        return self.act(batch, np.ones(1, np.bool_))[0]

    def rows_of(self, mask: Mask | None) -> NDArray[np.intp]:
        """Return the rows of the masked worlds, or all rows. Before `bind`, there is one."""
        if self.task is None:
            return np.arange(1)
        return np.arange(self.task.rows) if mask is None else self.task.rows_of(mask)


class EpisodeNoise:
    """Uniform numbers of some shape for each agent, which follow from the seed of its episode."""

    def __init__(self, task: TaskInterface, shape: tuple[int, ...]) -> None:
        self._generators = [np.random.default_rng()] * task.worlds
        self._draws = np.zeros((task.worlds, task.agents, *shape))

    def reset(self, mask: Mask | None, seeds: NDArray[np.integer] | None) -> None:
        if seeds is not None:
            for world in range(len(seeds)) if mask is None else np.flatnonzero(mask):
                self._generators[world] = np.random.default_rng(seeds[world])

    def draw(self, running: Mask) -> NDArray[np.float64]:
        """Return (rows, ...), with new numbers in the running worlds."""
        for world in np.flatnonzero(running):
            self._generators[world].random(out=self._draws[world])
        return self._draws.reshape(-1, *self._draws.shape[2:])
