"""`SocNavGym-v1`, natively batched."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from socnav_rl.envs.arguments import check_arguments
from socnav_rl.envs.batched import BatchedEnv, finals, masked, overlaid
from socnav_rl.socnavgym import spaces
from socnav_rl.socnavgym.common import TaskEnv
from socnav_rl.socnavgym.compat.attributes import WorldView
from socnav_rl.socnavgym.kernels.state import (
    FLAGS,
    KEYS,
    MEASURES,
    OBSERVE,
    OBSERVE_IN_WORLD,
    RESTART,
    ROBOT_ROW_IN_WORLD,
    SKIP,
    STEP,
    Result,
)
from socnav_rl.socnavgym.scoring import PythonReward
from socnav_rl.socnavgym.single import Observation
from socnav_rl.socnavgym.worlds import ConfigSource, SocNavGymWorlds
from socnav_sim.compute.devices import Device
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError
from socnav_sim.worlds import MAX_WORLDS, check_integer


class Endings(NamedTuple):
    """What wrappers need of the episodes that the last step ended and at once replaced."""

    worlds: Array
    episodes: Array
    in_world: Result | None  # only if `endings_in_world` is set


class SocNavGymVectorEnv(BatchedEnv, TaskEnv):
    """Many worlds of `SocNavGymEnv` in one call, spread over `threads` (by default, every core).

    Every key, walls included, is filled with zeros to its capacity. With `reset(seed=s)`, world
    i is the single environment with seed `s + i`. `info["interactions"]` holds arrays of index
    pairs, filled with -1. With `device="cuda"`, all arrays are torch tensors on the GPU.

    >>> import gymnasium as gym, socnav_rl
    >>> envs = gym.make_vec("SocNavGym-v1", num_envs=64, config="exp2_no_sngnn")
    >>> envs.reset(seed=0)[0]["humans"].shape
    (64, 98)
    """

    endings: Endings
    endings_in_world = False

    def __init__(
        self,
        num_envs: int,
        config: ConfigSource,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        device: str | Device = "cpu",
        **unknown: Any,
    ) -> None:
        check_arguments(unknown, SocNavGymVectorEnv.__init__)
        num_envs = check_integer("num_envs", num_envs, 1, MAX_WORLDS)
        task = SocNavGymWorlds(config, num_envs, threads, device)
        self.layout = task.capacity, task.config.env.largest_map
        observations = spaces.observation_space(task.config, *self.layout)
        super().__init__(task, observations, spaces.action_space(task.config), autoreset_mode)
        self._begin(task, render_mode)

    def _restart(self, chosen: Array) -> tuple[Observation, dict[str, Any]]:
        modes = self.device.modes(chosen, RESTART, OBSERVE)
        result, _ = self._advance(modes, self.task.new_result())
        return dict(zip(KEYS, result, strict=False)), {}

    def step(self, actions: ArrayLike) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        stepped, copy = self._running(), self.device.copy
        modes = self.device.modes(self._finished, RESTART, STEP)
        self.task.load_actions(actions, modes, (self.num_envs, 3))
        result, verdicts = self._advance(modes, self.task.new_result())

        outcomes = result.outcomes
        terminated, truncated = copy(outcomes["terminated"]), copy(outcomes["MAX_STEPS"])
        rewards, finished = copy(outcomes["reward"], np.float64), terminated | truncated
        for world, verdict in verdicts.items():
            rewards[world] = verdict.reward
        if self._conclude_step(stepped, finished):
            info = self._restart_at_once(result, verdicts, finished)
        else:
            info = self._info(result, verdicts, stepped)
        return dict(zip(KEYS, result, strict=False)), rewards, terminated, truncated, info

    def world(self, index: int) -> WorldView:
        """Return the attributes that a single environment has (`robot`, `ticks`, ...), of one."""
        return WorldView(self.task, check_integer("index", index, 0, self.num_envs - 1))

    def set_padded_observations(self, padded: bool) -> None:
        """Accept only True: a batch is always padded."""
        if not padded:
            raise UsageError("a vector environment's observations are always padded")

    def _advance(self, modes: Array, result: Result) -> tuple[Result, dict[int, PythonReward]]:
        self.task.advance(modes, result)
        return result, {} if self._scorer is None else self._scorer.score(modes, result)

    def _info(
        self, result: Result, verdicts: dict[int, PythonReward], mask: Array
    ) -> dict[str, Any]:
        values = {key: result.outcomes[key] for key in (*FLAGS, *MEASURES)}
        pairs = {"human-human": result.human_human, "human-laptop": result.human_laptop}
        values["interactions"] = masked(pairs, mask)
        info = masked(values, mask)
        if verdicts:
            added = {world: verdict.info for world, verdict in verdicts.items() if mask[world]}
            info = overlaid(info, added, self.num_envs)
        return info

    def _restart_at_once(
        self, result: Result, verdicts: dict[int, PythonReward], finished: Array
    ) -> dict[str, Any]:
        """Move the endings into `final_obs` and `final_info`, and observe new episodes instead."""
        worlds = np.flatnonzero(finished)
        rows = [result[i][worlds] for i in range(len(KEYS))]
        last = (dict(zip(KEYS, values, strict=True)) for values in zip(*rows, strict=True))
        kept = {name: getattr(result, name).copy() for name in Result._fields[len(KEYS) :]}
        final_info = self._info(result._replace(**kept), verdicts, finished)

        self.endings = Endings(worlds, self.task.state.episodes[worlds], self._in_world(finished))
        result.outcomes[worlds] = 0
        self._advance(self.device.modes(finished, RESTART, SKIP), result)
        self._show_restart(finished)
        return self._info(result, verdicts, ~finished) | finals(last, final_info, finished)

    def _in_world(self, chosen: Array) -> Result | None:
        if not self.endings_in_world:
            return None
        modes = self.device.modes(chosen, OBSERVE_IN_WORLD, SKIP)
        result = self.task.advance(modes, self.task.new_result(ROBOT_ROW_IN_WORLD))
        return Result._make(array[chosen] for array in result)
