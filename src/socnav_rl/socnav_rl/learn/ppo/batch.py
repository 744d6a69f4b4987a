"""Any task as PPO trains in it: tensors by row, and worlds that restart by themselves."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from socnav_rl.learn.features.base import Features, tensors
from socnav_rl.tasks.base import Observations, Task
from socnav_sim.worlds import consecutive_seeds


class BatchObservation(NamedTuple):
    """The observations of a batch. Every tensor has a row for each agent of each world."""

    observations: dict[str, Tensor]  # the policy's inputs
    states: Tensor  # the extra inputs of MAPPO's centralised critic


class StepResult(NamedTuple):
    """The results of one step, with one entry for each row."""

    rewards: Tensor
    social_rewards: Tensor  # the part of the rewards that is for considering people
    acted: Tensor  # false for an agent that had finished, whose action was ignored
    ended: Tensor
    terminated: Tensor  # it ended, and not merely for lack of time
    succeeded: Tensor


class TaskBatch:
    """A world restarts in the step after the one in which its last agent finished.

    That step belongs to no episode, so the observation before it is the episode's last, from
    which the value of a truncated one is bootstrapped. Each action lasts `action_repeat` steps.
    """

    def __init__(self, task: Task, features: Features, action_repeat: int = 1) -> None:
        self.task, self.rows = task, task.rows
        self._features, self._repeat = features, action_repeat

    def reset(self, seed: int) -> BatchObservation:
        """Start every world anew. World i has the episodes of `seed + i`."""
        task, everywhere = self.task, np.ones(self.task.worlds, np.bool_)
        task.seed(consecutive_seeds(seed, task.worlds), everywhere)
        self._active = task.device.full(self.rows, True, np.bool_)
        return self._observed(task.reset(task.device.take(everywhere)))

    def step(self, actions: Tensor) -> tuple[BatchObservation, StepResult]:
        """Follow an action for each row."""
        task, device = self.task, self.task.device
        actions = actions.reshape(self.rows, *task.action_space.shape or ())
        actions, acted = task.check_actions(actions, (self.rows,)), self._active
        over, active = ~acted.reshape(task.worlds, task.agents).any(1), acted
        rewards, social = device.zeros((2, self.rows), np.float32)
        terminated, succeeded = device.zeros((2, self.rows), np.bool_)
        for left in reversed(range(self._repeat)):
            step = task.step(actions) if left else task.step_and_reset(actions, over)
            rewards += step.reward * active
            if task.social_rewards:
                info = step.info
                social += sum(info[key] for key in task.social_rewards) * active
            ended = active & (step.terminated | step.truncated)
            terminated |= step.terminated & ended
            succeeded |= step.success & ended
            active = active & ~ended
        self._active = (active.reshape(task.worlds, task.agents) | over[:, None]).reshape(-1)
        results = rewards, social, acted, acted & ~active, terminated, succeeded
        return self._observed(step.observations), StepResult(*map(torch.as_tensor, results))

    def _observed(self, observations: Observations) -> BatchObservation:
        seen = tensors(observations)
        if self.task.agents > 1:
            return BatchObservation(seen, self._features.critic_state(self.task))
        return BatchObservation(seen, torch.zeros((self.rows, 0), device=self.task.device.name))


class MixedBatch:
    """Several batches as one. Each one's states get columns of their own."""

    def __init__(self, parts: Sequence[TaskBatch]) -> None:
        self._parts = parts
        *self._cuts, self.rows = accumulate(part.rows for part in parts)

    def reset(self, seed: int) -> BatchObservation:
        starts = zip(self._parts, [0, *self._cuts], strict=True)
        return self._joined([part.reset(seed + first) for part, first in starts])

    def step(self, actions: Tensor) -> tuple[BatchObservation, StepResult]:
        shares = zip(self._parts, actions.tensor_split(self._cuts), strict=True)
        observed, results = zip(*(part.step(own) for part, own in shares), strict=True)
        return self._joined(observed), StepResult(*map(torch.cat, zip(*results, strict=True)))

    def _joined(self, parts: Sequence[BatchObservation]) -> BatchObservation:
        observations = {
            key: _stacked([part.observations[key] for part in parts])
            for key in parts[0].observations
        }
        return BatchObservation(observations, torch.block_diag(*(part.states for part in parts)))


def _stacked(parts: Sequence[Tensor]) -> Tensor:
    """Return the rows of all, with zeros after the shorter ones."""
    width = max(part.shape[1] for part in parts)
    return torch.cat(
        [p if p.shape[1] == width else nn.functional.pad(p, (0, width - p.shape[1])) for p in parts]
    )
