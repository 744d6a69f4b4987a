"""What PPO needs of a task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor, nn

from socnav_sim.engine.state import Array


def tensors(observations: dict[str, Array]) -> dict[str, Tensor]:
    return {key: torch.from_numpy(rows) for key, rows in observations.items()}


class Sight(NamedTuple):
    """What there is to act on. Every array has a row for each agent of each world."""

    observations: dict[str, Array]  # the policy's inputs
    states: Array  # what a central critic knows besides

    @property
    def tensors(self) -> dict[str, Tensor]:
        return tensors(self.observations)


class Feedback(NamedTuple):
    """What a step brought, by row."""

    rewards: Array
    manners: Array  # the part of the rewards that is for considering people
    acted: Array  # false for an agent that had finished, whose action was ignored
    ended: Array
    terminated: Array  # it ended, and not merely for lack of time
    succeeded: Array


class Features(nn.Module):
    """Turns observations into what a network takes, and its choices into actions.

    It has no parameters, and becomes part of the policy file. `forward` takes the observation's
    parts by name. It returns `own` (rows, floats) and `entities` (rows, count, floats), whose
    first column is 1 for an entity that is there and 0 for padding.
    """

    choices: int | tuple[int, ...]  # how many numbers, or the options of each discrete branch

    def action(self, choice: Tensor, observations: dict[str, Tensor]) -> Tensor:  # noqa: ARG002
        """Return the task's action."""
        return choice


class Batch(ABC):
    """Worlds that restart by themselves, in the step after their last.

    That step is no part of any episode, so the sight before it is an episode's true end, from
    which one that only ran out of time can be valued.
    """

    rows: int

    @abstractmethod
    def reset(self, seed: int) -> Sight:
        """Start every world anew; world i has the episodes of `seed + i`."""

    @abstractmethod
    def step(self, actions: Array) -> tuple[Sight, Feedback]:
        """Follow an action for each row."""


class Mixture(Batch):
    """Several batches as one. Each one's states get columns of their own."""

    def __init__(self, parts: Sequence[Batch]) -> None:
        self._parts = parts
        *self._cuts, self.rows = np.cumsum([part.rows for part in parts]).tolist()

    def reset(self, seed: int) -> Sight:
        starts = zip(self._parts, [0, *self._cuts], strict=True)
        return self._joined([part.reset(seed + first) for part, first in starts])

    def step(self, actions: Array) -> tuple[Sight, Feedback]:
        shares = zip(self._parts, np.split(actions, self._cuts), strict=True)
        sights, feedbacks = zip(*(part.step(own) for part, own in shares), strict=True)
        return self._joined(sights), Feedback(*map(np.concatenate, zip(*feedbacks, strict=True)))

    def _joined(self, sights: Sequence[Sight]) -> Sight:
        observations = {
            key: _stacked([sight.observations[key] for sight in sights])
            for key in sights[0].observations
        }
        return Sight(observations, block_diag(*(sight.states for sight in sights)))


def _stacked(parts: Sequence[Array]) -> Array:
    """Return the rows of all, with zeros after the shorter ones."""
    width = max(part.shape[1] for part in parts)
    return np.concatenate(
        [p if p.shape[1] == width else np.pad(p, ((0, 0), (0, width - p.shape[1]))) for p in parts]
    )
