"""A Gymnasium vector environment over any task, which is batched already."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from socnav_rl.envs.base import RENDER_MODES, TaskHolder, TaskSource
from socnav_rl.tasks.base import Mask, Observations, Step, map_observations
from socnav_sim.compute.devices import Device
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError
from socnav_sim.worlds import MAX_SEED, MAX_WORLDS, check_integer, consecutive_seeds

Seeds: TypeAlias = int | Sequence[int | None] | None
Info: TypeAlias = dict[str, Any]


class TaskVectorEnv(TaskHolder, VectorEnv):
    """Many worlds in one call. It starts out reset, at a random seed.

    With `reset(seed=s)`, world i is the single environment with the seed `s + i`. No array that it
    returns is ever written to again.

    Args:
        num_envs: How many worlds.
        task: A subclass of `Task`, `FILE.py:NAME` of one, or a task with that many worlds.
        render_mode: `human`, `rgb_array` or None.
        autoreset_mode: One of Gymnasium's three.
        threads: The most threads to spread the worlds over; by default, one for each core.
        device: "cpu", or "cuda" or "cuda:N", on which every array is a torch tensor.
        **options: Arguments for the task's constructor.
    """

    metadata = {
        "render_modes": RENDER_MODES,
        "render_fps": 10,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int,
        task: TaskSource,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        device: str | Device = "cpu",
        **options: Any,
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = ", ".join(mode.value for mode in AutoresetMode)
            raise UsageError(
                f"autoreset_mode: expected one of {modes}, got {autoreset_mode!r}"
            ) from None
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.num_envs = check_num_envs(num_envs)
        self._hold(task, render_mode, self.num_envs, threads, device, **options)
        self.device, self._action_axes = self.task.device, (self.num_envs,)
        self._make_spaces()
        self._finished = self.device.zeros(self.num_envs, np.bool_)  # and not restarted yet
        self.task.reset(~self._finished)

    def _make_spaces(self) -> None:
        self._require_one_agent()
        if self.autoreset_mode is AutoresetMode.SAME_STEP:  # its `final_obs` are Python objects
            self.device.require_cpu("autoreset_mode: SameStep")
        self.single_observation_space = self.task.observation_space
        self.single_action_space = self.task.action_space
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @cached_property
    def observation_space(self) -> Space[Any]:  # type: ignore[override]
        """It takes more memory than the worlds themselves, so it is built on first use."""
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """Restart every world, or those in `options["reset_mask"]`."""
        mask = np.array(self.device.fetch((options or {}).get("reset_mask", self._everywhere)))
        if mask.shape != self._everywhere.shape or mask.dtype != np.bool_:
            raise UsageError(f"reset_mask: expected {self.num_envs} booleans, got {mask!r}")
        self._seed(seed, mask)
        chosen = self.device.take(mask)
        observations = self._observations(self.task.reset(chosen))
        self._finished = self._finished & ~chosen
        self._show_restart(chosen)
        return observations, self._reset_info(chosen)

    def step(self, actions: ArrayLike) -> tuple[Any, Array, Array, Array, Info]:
        task, mode, restarting = self.task, self.autoreset_mode, self._finished
        if mode is AutoresetMode.DISABLED and restarting.any():
            world = int(self.device.fetch(restarting).argmax())
            raise UsageError(
                f"the episode of environment {world} has ended; reset it before step()"
            )
        actions = task.check_actions(actions, self._action_axes)
        restarts = self.device.any(restarting)
        step = task.step_and_reset(actions, restarting) if restarts else task.step(actions)
        rewards, terminated, truncated = self._results(step)
        self._finished = finished = terminated | truncated  # and it stays so if a film fails
        if self._viewer is not None:
            self._viewer.follow(began=bool(restarting[0]), ended=bool(finished[0]))
        if mode is AutoresetMode.SAME_STEP and self.device.any(finished):
            self._finished = self.device.zeros(self.num_envs, np.bool_)
            observations, info = self._restart_within_step(step, finished)
            self._show_restart(finished)
        else:
            observations, info = step.observations, self._step_info(step, ~restarting)
            if restarts:
                info |= self._reset_info(restarting)
        return self._observations(observations), rewards, terminated, truncated, info

    def render(self) -> Any:
        """Return a picture of each world in `rgb_array` mode; otherwise show the first world."""
        if self.render_mode == "rgb_array":
            return tuple(map(self._view().picture, range(self.num_envs)))
        return self._view().show()

    def close(self, **options: Any) -> None:
        TaskHolder.close(self)
        VectorEnv.close(self, **options)

    def _observations(self, observations: Observations) -> Any:
        """Return a copy, since the task may write to its arrays again."""
        return map_observations(self.device.copy, observations)

    def _results(self, step: Step) -> tuple[Array, Array, Array]:
        copy = self.device.copy
        return copy(step.reward, np.float64), copy(step.terminated), copy(step.truncated)

    def _step_info(self, step: Step, mask: Mask) -> Info:
        return masked(step.batch_info(self.device), mask)

    def _reset_info(self, mask: Mask) -> Info:
        return masked(self.task.reset_info(), mask)

    def _restart_within_step(self, step: Step, finished: Mask) -> tuple[Observations, Info]:
        """Restart the finished worlds. Their last step goes to `final_obs` and `final_info`."""
        values = dict(step.batch_info(self.device))
        last = masked(map_observations(np.array, values), finished)
        ending, info = finals(step.observations, last, finished), masked(values, ~finished)
        map_observations(lambda rows: rows.__setitem__(finished, 0), values)
        return self.task.reset(finished), info | self._reset_info(finished) | ending

    def _seed(self, seed: Seeds, mask: Mask) -> None:
        if isinstance(seed, int | np.integer):
            self.task.seed(consecutive_seeds(seed, self.num_envs), mask)
            super().reset(seed=int(seed))
        elif seed is not None:
            if not isinstance(seed, Iterable) or len(seed) != self.num_envs:
                raise UsageError(f"seed: expected one number or {self.num_envs}, got {seed!r:.80}")
            seeds = [
                0 if each is None else check_integer("seed", each, 0, MAX_SEED) for each in seed
            ]
            self.task.seed(np.array(seeds, np.uint64), mask & [each is not None for each in seed])

    def _show_restart(self, restarted: Mask) -> None:
        if self._viewer is not None and restarted[0]:
            self._viewer.follow(began=True, ended=False)


def check_num_envs(num_envs: Any) -> int:
    """Return the size of a batch, or raise an error that calls it by Gymnasium's name."""
    return check_integer("num_envs", num_envs, 1, MAX_WORLDS)


def masked(values: Mapping[str, Any], mask: Mask) -> Info:
    """Return Gymnasium's form of `info`: an array for each key, and its mask under `_key`."""
    info = {}
    for key, value in values.items():
        info[key] = masked(value, mask) if isinstance(value, dict) else value
        info[f"_{key}"] = mask
    return info


def finals(observations: Observations, info: Info, finished: Mask) -> Info:
    """Return the `info` of a same-step restart, with copies of the finished worlds' rows."""
    last = np.full(len(finished), None, object)
    for world in np.flatnonzero(finished):
        last[world] = map_observations(np.array, map_observations(itemgetter(world), observations))
    return {"final_obs": last, "_final_obs": finished, "final_info": info, "_final_info": finished}
