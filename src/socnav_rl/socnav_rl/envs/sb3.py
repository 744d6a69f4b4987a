"""A Stable-Baselines3 `VecEnv` over a natively batched environment. It needs `socnav[train]`."""

import time
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from socnav_sim.compute.devices import Device
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError, how_to_install

try:
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import VecEnv
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}; {how_to_install('train')}", name=error.name) from None

_FINALS = ("final_obs", "final_info")


class SB3VecEnv(VecEnv):
    """Presents a same-step Gymnasium vector environment, wrapped or not, to Stable-Baselines3.

    Keys of the observation that have no width are left out. As from a `Monitor`, the last info of
    an episode has its statistics under `episode`; and `is_success`, if it has `REACHED_GOAL`.

    >>> import gymnasium as gym, socnav_rl
    >>> envs = gym.make_vec("SocNavGym-v1", 8, config="exp1_no_sngnn", autoreset_mode="SameStep")
    >>> sorted(SB3VecEnv(envs).reset())
    ['humans', 'plants', 'robot', 'walls']
    """

    def __init__(self, env: VectorEnv) -> None:
        if not isinstance(env, VectorEnv) or (
            env.metadata.get("autoreset_mode") is not AutoresetMode.SAME_STEP
        ):
            raise UsageError(
                'SB3VecEnv: expected the result of gym.make_vec(..., autoreset_mode="SameStep")'
            )
        if isinstance(device := getattr(env.unwrapped, "device", None), Device):
            device.require_cpu("SB3VecEnv")
        self.env = env
        space, self._keys = env.single_observation_space, None
        if isinstance(space, spaces.Dict):
            self._keys = [key for key, box in space.items() if 0 not in (box.shape or ())]
            space = spaces.Dict({key: space[key] for key in self._keys})
        super().__init__(env.num_envs, space, env.single_action_space)
        self.metadata = env.metadata
        self._returns, self._lengths = np.zeros(env.num_envs), np.zeros(env.num_envs, np.int64)
        self._started = time.monotonic()

    def reset(self) -> Any:
        # `seed(s)` has given world i the seed s + i, as Gymnasium will.
        observation, info = self.env.reset(seed=self._seeds[0], options=self._options[0] or None)
        self.reset_infos = _unbatch(info, np.arange(self.num_envs))
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return self._kept(observation)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observation, rewards, terminated, truncated, info = self.env.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        done = terminated | truncated
        infos = _unbatch(info, np.arange(self.num_envs), {"TimeLimit.truncated": False})
        if done.any():
            worlds, seconds = np.flatnonzero(done), round(time.monotonic() - self._started, 6)
            for world, last in zip(worlds, _unbatch(info["final_info"], worlds), strict=True):
                del infos[world]["TimeLimit.truncated"]
                self.reset_infos[world], infos[world] = infos[world], last
                last["terminal_observation"] = self._kept(info["final_obs"][world])
                last["TimeLimit.truncated"] = bool(truncated[world] and not terminated[world])
                total, length = self._returns.item(world), self._lengths.item(world)
                last["episode"] = {"r": total, "l": length, "t": seconds}
                if "REACHED_GOAL" in last:
                    last.setdefault("is_success", last["REACHED_GOAL"])
            self._returns[worlds] = self._lengths[worlds] = 0
        return self._kept(observation), rewards.astype(np.float32), done, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Any:
        return self.env.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Return each world's attribute, where the batch has `world(i)`; or else the batch's."""
        return [getattr(owner, attr_name) for owner in self._owners(attr_name, indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._require_all(attr_name, indices)
        known = self.has_attr(attr_name)
        setattr(self._owners(attr_name, 0)[0] if known else self.env, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: Any = None, **options: Any
    ) -> list[Any]:
        """Call each world's method; or the batch's, once, and repeat its result."""
        if self._layer_with(method_name) is None:
            return [method(*arguments, **options) for method in self.get_attr(method_name, indices)]
        self._require_all(method_name, indices)
        return [self.get_attr(method_name, 0)[0](*arguments, **options)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        found = wrapper_class is Monitor or any(isinstance(e, wrapper_class) for e in self._chain())
        return [found for _ in self._get_indices(indices)]

    def _kept(self, observation: Any) -> Any:
        return observation if self._keys is None else {key: observation[key] for key in self._keys}

    def _chain(self) -> list[Any]:
        chain: list[Any] = [self.env]
        while chain[-1] is not self.env.unwrapped:
            chain.append(chain[-1].env)
        return chain

    def _layer_with(self, name: str) -> Any:
        return next((layer for layer in self._chain() if hasattr(layer, name)), None)

    def _owners(self, name: str, indices: Any) -> list[Any]:
        layer, base = self._layer_with(name), self.env.unwrapped
        if layer is None and hasattr(base, "world"):
            return [base.world(index) for index in self._get_indices(indices)]
        return [layer or base for _ in self._get_indices(indices)]

    def _require_all(self, name: str, indices: Any) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise UsageError(f"{name} belongs to the whole batch; leave out `indices`")


def _unbatch(
    info: dict[str, Any], worlds: Array, common: dict[str, Any] | None = None
) -> list[dict[str, Any]]:
    """Turn Gymnasium's arrays and masks into a dictionary for each of `worlds`."""
    keys = [key for key in info if f"_{key}" in info and key not in _FINALS]
    columns = []
    for key in keys:
        if isinstance(info[key], dict):
            columns.append(_unbatch(info[key], worlds))
        else:
            values = info[key][worlds]
            columns.append(values.tolist() if values.ndim == 1 else list(values))
    template = dict.fromkeys(keys) | (common or {})
    infos = [template.copy() for _ in range(len(worlds))]
    for key, column in zip(keys, columns, strict=True):
        for each, value in zip(infos, column, strict=True):
            each[key] = value
        for index in np.flatnonzero(~info[f"_{key}"][worlds]).tolist():
            del infos[index][key]
    return infos
