"""What PPO needs of a task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn

from socnav_sim.engine.state import Array


def tensors(observations: dict[str, Array]) -> dict[str, Tensor]:
    return {key: torch.as_tensor(rows) for key, rows in observations.items()}


class Sight(NamedTuple):
    """What there is to act on. Every tensor has a row for each agent of each world."""

    observations: dict[str, Tensor]  # the policy's inputs
    states: Tensor  # what a central critic knows besides


class Feedback(NamedTuple):
    """What a step brought, by row."""

    rewards: Tensor
    manners: Tensor  # the part of the rewards that is for considering people
    acted: Tensor  # false for an agent that had finished, whose action was ignored
    ended: Tensor
    terminated: Tensor  # it ended, and not merely for lack of time
    succeeded: Tensor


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
    which one that only ran out of time can be valued. Tensors are on the worlds' device.
    """

    rows: int

    @abstractmethod
    def reset(self, seed: int) -> Sight:
        """Start every world anew; world i has the episodes of `seed + i`."""

    @abstractmethod
    def step(self, actions: Tensor) -> tuple[Sight, Feedback]:
        """Follow an action for each row."""


class Mixture(Batch):
    """Several batches as one. Each one's states get columns of their own."""

    def __init__(self, parts: Sequence[Batch]) -> None:
        self._parts = parts
        *self._cuts, self.rows = accumulate(part.rows for part in parts)

    def reset(self, seed: int) -> Sight:
        starts = zip(self._parts, [0, *self._cuts], strict=True)
        return self._joined([part.reset(seed + first) for part, first in starts])

    def step(self, actions: Tensor) -> tuple[Sight, Feedback]:
        shares = zip(self._parts, actions.tensor_split(self._cuts), strict=True)
        sights, feedbacks = zip(*(part.step(own) for part, own in shares), strict=True)
        return self._joined(sights), Feedback(*map(torch.cat, zip(*feedbacks, strict=True)))

    def _joined(self, sights: Sequence[Sight]) -> Sight:
        observations = {
            key: _stacked([sight.observations[key] for sight in sights])
            for key in sights[0].observations
        }
        return Sight(observations, torch.block_diag(*(sight.states for sight in sights)))


def _stacked(parts: Sequence[Tensor]) -> Tensor:
    """Return the rows of all, with zeros after the shorter ones."""
    width = max(part.shape[1] for part in parts)
    return torch.cat(
        [p if p.shape[1] == width else nn.functional.pad(p, (0, width - p.shape[1])) for p in parts]
    )
