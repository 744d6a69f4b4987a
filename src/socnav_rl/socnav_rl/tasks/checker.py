"""Checking a user's task against the `Task` protocol, so that a mistake is named where it is made.

Otherwise a wrong shape or type shows only deep inside training, or as a wrong score.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike

from socnav_rl.tasks.base import Step, Task, map_observations
from socnav_rl.tasks.card import by_key
from socnav_sim.errors import UsageError
from socnav_sim.worlds import consecutive_seeds


def check_task(task: Task, worlds: int) -> None:
    """Seed, reset and step a new task once, and raise a `UsageError` if it breaks the protocol."""
    _check_attributes(task, worlds)
    device, space, everywhere = task.device, task.action_space, np.ones(worlds, np.bool_)
    task.seed(consecutive_seeds(0, worlds), everywhere)
    _check_observations(task, "reset", task.reset(device.take(everywhere)))

    actions = np.zeros((task.rows, *(space.shape or ())))
    if isinstance(space, spaces.Box):
        actions = actions.clip(space.low, space.high)
    step = task.step(task.check_actions(actions, (task.rows,)))
    if not isinstance(step, Step):
        raise UsageError(f"{task.name}.step: expected a socnav_rl.Step, got {type(step).__name__}")
    _check_observations(task, "step", step.observations)
    _check_array(task, "step: reward", step.reward, (), np.float64)
    for name in ("terminated", "truncated", "success"):
        _check_array(task, f"step: {name}", getattr(step, name), (), np.bool_)

    def check_rows(values: Any) -> None:
        if tuple(getattr(values, "shape", ())[:1]) != (task.rows,):
            raise UsageError(f"{task.name}.step: info: expected arrays with a row for each agent")

    map_observations(check_rows, dict(step.info))


def _check_attributes(task: Task, worlds: int) -> None:
    for name in ("worlds", "period", "observation_space", "action_space"):
        if not hasattr(task, name):
            raise UsageError(f"{task.name}: the class must also set `{name}`")
    if task.worlds != worlds:
        raise UsageError(f"{task.name}: it was asked for {worlds} worlds, but has {task.worlds}")
    if any(part.shape is None for part in by_key(task.observation_space).values()):
        expected = "a Box, or a Dict of them"
        raise UsageError(
            f"{task.name}.observation_space: expected {expected}, got {task.observation_space}"
        )
    space: Any = task.action_space
    flat = isinstance(space, spaces.Box | spaces.MultiDiscrete) and len(space.shape) == 1
    if not (flat or isinstance(space, spaces.Discrete)) or np.any(getattr(space, "start", 0)):
        expected = "a flat Box, or a Discrete or flat MultiDiscrete that starts at 0"
        raise UsageError(f"{task.name}.action_space: expected {expected}, got {space}")


def _check_observations(task: Task, method: str, observations: Any) -> None:
    wanted, found = by_key(task.observation_space), by_key(observations)
    if set(found) != set(wanted):
        raise UsageError(f"{task.name}.{method}: expected the keys {[*wanted]}, got {[*found]}")
    for key, space in wanted.items():
        _check_array(task, f"{method}: {key}", found[key], space.shape, space.dtype)


def _check_array(
    task: Task, what: str, array: Any, row_shape: tuple[int, ...], dtype: DTypeLike
) -> None:
    where, shape = f"{task.name}.{what}", (task.rows, *row_shape)
    found = tuple(array.shape) if hasattr(array, "shape") else type(array).__name__
    if found != shape:
        raise UsageError(
            f"{where}: expected an array of shape {shape}, with a row for each agent, got {found}"
        )
    values = task.device.fetch(array)
    if not np.can_cast(values.dtype, dtype):
        raise UsageError(
            f"{where}: expected {np.dtype(dtype)}, got {values.dtype}; convert it with astype"
        )
    if np.isnan(values).any():
        raise UsageError(f"{where}: holds a NaN")
