"""The interface of features, and those of a task that has none of its own."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from socnav_rl.tasks.base import Observations, Task, choices_of
from socnav_rl.tasks.card import Shapes, by_key
from socnav_sim.errors import UsageError


def tensors(observations: Observations) -> dict[str, Tensor]:
    """Return observations as float32 tensors, by the names of a policy file's inputs."""
    parts = by_key(observations)
    return {key: torch.as_tensor(rows, dtype=torch.float32) for key, rows in parts.items()}


class Features(nn.Module):
    """Turns observations into what a network takes, and the network's choices into actions.

    It has no parameters, and becomes part of the policy file. `forward` takes the observation's
    parts by name. It returns `own` (rows, floats) and `entities` (rows, count, floats), whose
    first column is 1 for an entity that is there and 0 for padding.
    """

    choices: int | tuple[int, ...]  # how many numbers, or the options of each discrete branch
    layout: Shapes | None = None  # what it reads, if that is not just the task's observation

    def __init__(self, task: Any, entities: int) -> None:  # noqa: ARG002
        super().__init__()
        self.choices = choices_of(task.action_space) or task.action_space.shape[0]

    def action(self, choice: Tensor, observations: dict[str, Tensor]) -> Tensor:  # noqa: ARG002
        """Return the task's actions, as (rows, size)."""
        return choice

    def critic_state(self, task: Any) -> Tensor:
        """Return the centralised critic's input besides the observation, as (rows, floats)."""
        if (state := task.global_state()) is None:
            return torch.zeros((task.rows, 0), device=task.device.name)
        return torch.as_tensor(state).repeat_interleave(task.agents, dim=0)


class DefaultFeatures(Features):
    """All of the observation as one vector. Bounded values are scaled to lie from -1 to 1."""

    observed: Tensor  # the centre and the half range of each value of an observation
    actions: Tensor  # and of an action

    def __init__(self, task: Task, entities: int) -> None:
        observed, actions = task.observation_space, task.action_space
        parts = by_key(observed)
        continuous = isinstance(actions, spaces.Box)
        if not all(isinstance(part, spaces.Box | spaces.MultiBinary) for part in parts.values()):
            raise UsageError(f"{task.name}: PPO needs an observation of Box spaces, got {observed}")
        for key in parts.keys() & {"action", "noise"}:
            raise UsageError(
                f"{task.name}: rename the observation's key {key!r}, which policy files reserve"
            )
        mask_shape = (sum(choices_of(actions)),)
        if "action_mask" in parts and not continuous and parts["action_mask"].shape != mask_shape:
            raise UsageError(f"{task.name}: action_mask: expected shape {mask_shape}")
        super().__init__(task, entities)
        self._keys = list(parts)
        bounds = [_centre_and_scale(part) for part in parts.values()]
        self.register_buffer("observed", torch.cat(bounds, dim=1), persistent=False)
        self.register_buffer(
            "actions", _centre_and_scale(actions) if continuous else None, persistent=False
        )
        self._bounds = (actions.low.tolist(), actions.high.tolist()) if continuous else None  # type: ignore[attr-defined]

    def forward(self, **observations: Tensor) -> tuple[Tensor, Tensor]:
        rows = [observations[key].unsqueeze(-1).flatten(1) for key in self._keys]
        own = (torch.cat(rows, dim=1) - self.observed[0]) / self.observed[1]
        return own, own.new_zeros(own.shape[0], 0, 0)

    def action(self, choice: Tensor, observations: dict[str, Tensor]) -> Tensor:  # noqa: ARG002
        if self._bounds is None:
            return choice
        low, high = map(choice.new_tensor, self._bounds)
        return (self.actions[0] + self.actions[1] * choice).maximum(low).minimum(high)


def _centre_and_scale(space: Any) -> Tensor:
    """Return two rows: each value's centre and half range, or 0 and 1 where it has no bounds."""
    box: Any = spaces.flatten_space(space)
    low, high = box.low.astype(np.float64), box.high.astype(np.float64)
    bounded = (high - low < 1e6) & (high > low)
    low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
    return torch.tensor(np.stack([high + low, high - low]) / 2, dtype=torch.float32)
