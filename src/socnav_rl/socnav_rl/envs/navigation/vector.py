"""`SocNav-v0`, natively batched."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from socnav_rl.envs.arguments import check_arguments
from socnav_rl.envs.batched import BatchedEnv, finals, masked
from socnav_rl.envs.navigation import spaces
from socnav_rl.envs.navigation.common import TaskEnv, one_robot_task
from socnav_rl.envs.navigation.single import SocNavEnv
from socnav_sim.compute.devices import Device
from socnav_sim.engine.state import Array
from socnav_sim.worlds import MAX_WORLDS, check_integer


class SocNavVectorEnv(BatchedEnv, TaskEnv):
    """Many worlds of `SocNavEnv` in one call, spread over `threads` (by default, every core).

    It takes the same arguments. With `reset(seed=s)`, world i is the single environment with seed
    `s + i`. No array that it returns is ever written to again. With `device="cuda"`, they
    are torch tensors on the GPU.

    >>> import gymnasium as gym, socnav_rl
    >>> envs = gym.make_vec("SocNav-v0", num_envs=64, scenario="office")
    >>> envs.reset(seed=0)[0].shape
    (64, 271)
    """

    metadata = BatchedEnv.metadata | {"render_fps": 10}

    def __init__(
        self,
        num_envs: int,
        *,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        device: str | Device = "cpu",
        **arguments: Any,
    ) -> None:
        check_arguments(arguments, SocNavEnv.__init__, SocNavVectorEnv.__init__)
        num_envs = check_integer("num_envs", num_envs, 1, MAX_WORLDS)
        task = one_robot_task(num_envs, threads, device=device, **arguments)
        policy_io = task.policy_io
        super().__init__(
            task.sim,
            spaces.observation_space(policy_io),
            spaces.action_space(policy_io),
            autoreset_mode,
        )
        self._action_shape = policy_io.actions[:, 0].shape
        self._latest = policy_io.new_observations()  # our own copy, for resets of only some worlds
        self._begin(task, render_mode)
        self._restart(~self._finished)

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        stepped, restarting, copy = self._running(), self._finished, self.device.copy
        self.task.policy_io.load_actions(actions, self._action_shape)
        self._latest, outcomes = self.task.step(restarting)
        outcomes = outcomes[:, 0]
        terminated, truncated = copy(outcomes["terminated"]), copy(outcomes["timeout"])
        rewards, finished = copy(outcomes["reward"], np.float64), terminated | truncated
        if self._conclude_step(stepped, finished):
            ending = finals(self._latest[finished, 0], _info(outcomes.copy(), finished), finished)
            outcomes[finished] = 0
            observations, info = self._restart(finished)
            self._show_restart(finished)
            info |= _info(outcomes, ~finished) | ending
        else:
            observations, info = copy(self._latest[:, 0]), _info(outcomes, stepped)
            if restarting.any():
                info |= self._drawn_info(restarting)
        return observations, rewards, terminated, truncated, info

    def _restart(self, chosen: Array) -> tuple[Array, dict[str, Any]]:
        self.task.restart(chosen, self._latest)
        return self.device.copy(self._latest[:, 0]), self._drawn_info(chosen)

    def _drawn_info(self, mask: Array) -> dict[str, Any]:
        drawn = {name: array[:, 0] for name, array in self._drawn().items()}
        return masked({"drawn": masked(drawn, mask)}, mask)


def _info(outcomes: Array, mask: Array) -> dict[str, Any]:
    keys = (key for key in outcomes.dtype.names if key not in ("reward", "terminated"))
    return masked({key: outcomes[key] for key in keys}, mask)
