"""Gymnasium's vector conventions, for a task that is batched already."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from socnav_rl.envs.rendering import RENDER_MODES, Rendering
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError
from socnav_sim.worlds import MAX_SEED, Worlds, check_integer

Seeds: TypeAlias = int | Sequence[int | None] | None

_NUMERIC = (int, float, np.number, np.bool_, np.ndarray)


class BatchedEnv(VectorEnv, Rendering):
    """Seeding, partial resets, the autoreset mode and rendering of a batch of worlds."""

    metadata = {
        "render_modes": RENDER_MODES,
        "render_fps": 30,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        worlds: Worlds,
        observation_space: Space[Any],
        action_space: Space[Any],
        autoreset_mode: AutoresetMode | str,
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = ", ".join(mode.value for mode in AutoresetMode)
            raise UsageError(
                f"autoreset_mode: expected one of {modes}, got {autoreset_mode!r}"
            ) from None
        self.device = worlds.device
        if self.autoreset_mode is AutoresetMode.SAME_STEP:  # its `final_obs` are Python objects
            self.device.require_cpu("autoreset_mode: SameStep")
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._worlds, self.num_envs = worlds, worlds.worlds
        self.single_observation_space, self.single_action_space = observation_space, action_space
        self.action_space = batch_space(action_space, self.num_envs)
        self._finished = self.device.zeros(self.num_envs, np.bool_)  # and not restarted yet

    @cached_property
    def observation_space(self) -> Space[Any]:  # type: ignore[override]
        """It is larger than the worlds themselves, so it waits until somebody asks."""
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Restart every world, or those in `options["reset_mask"]`."""
        everywhere = np.ones(self.num_envs, np.bool_)
        mask = np.array(self.device.fetch((options or {}).get("reset_mask", everywhere)))
        if mask.shape != everywhere.shape or mask.dtype != np.bool_:
            raise UsageError(f"reset_mask: expected {self.num_envs} booleans, got {mask!r}")
        self._seed(seed, mask)
        chosen = self.device.take(mask)
        result = self._restart(chosen)
        self._finished = self._finished & ~chosen
        self._show_restart(chosen)
        return result

    def render(self) -> Any:
        """Return a picture of each world in `rgb_array` mode; otherwise show the first world."""
        if self.render_mode == "rgb_array":
            return tuple(map(self._view().picture, range(self.num_envs)))
        return self._view().show()

    def close_extras(self, **_: Any) -> None:
        Rendering.close(self)

    def _restart(self, chosen: Array) -> tuple[Any, dict[str, Any]]:
        """Start the chosen worlds' next episodes; return every world's observation, and `info`."""
        raise NotImplementedError

    def _seed(self, seed: Seeds, chosen: Array) -> None:
        if isinstance(seed, int | np.integer):
            self._worlds.seed(int(seed), chosen)
            super().reset(seed=int(seed))
        elif seed is not None:
            if len(seed) != self.num_envs:
                raise UsageError(f"seed: expected one number or {self.num_envs}, got {len(seed)}")
            episodes = self._worlds.state.episodes
            for world, value in enumerate(seed):
                if value is not None and chosen[world]:
                    episodes["seed"][world] = check_integer("seed", value, 0, MAX_SEED)
                    episodes["number"][world] = 0

    def _running(self) -> Array:
        """Return which worlds this step advances. The others restart, unless that is disabled."""
        if self.autoreset_mode is AutoresetMode.DISABLED and self._finished.any():
            world = int(self.device.fetch(self._finished).argmax())
            raise UsageError(
                f"the episode of environment {world} has ended; reset it before step()"
            )
        return ~self._finished

    def _conclude_step(self, stepped: Array, finished: Array) -> bool:
        """Take note of a step, and return whether the finished worlds must restart within it."""
        self._finished = finished  # and stays so, if a film fails
        if self._viewer is not None:
            self._viewer.follow(began=not stepped[0], ended=bool(finished[0]))
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            return False
        self._finished = np.zeros(self.num_envs, np.bool_)
        return bool(finished.any())

    def _show_restart(self, restarted: Array) -> None:
        if self._viewer is not None and restarted[0]:
            self._viewer.follow(began=True, ended=False)


def masked(values: Mapping[str, Any], mask: Array) -> dict[str, Any]:
    """Return Gymnasium's form of `info`: an array for each key, and its mask under `_key`."""
    info = {}
    for key, value in values.items():
        info[key], info[f"_{key}"] = value, mask
    return info


def overlaid(info: dict[str, Any], added: Mapping[int, Any], count: int) -> dict[str, Any]:
    """Return the `info` of `count` worlds, with a dictionary merged over each of some of them.

    Gymnasium's own merge casts every world's value to the type and shape of the first.
    """
    info = dict(info)
    for key in dict.fromkeys(key for values in added.values() for key in values):
        given = {world: values[key] for world, values in added.items() if key in values}
        before, mask = info.get(key), np.array(info.get(f"_{key}", np.zeros(count, np.bool_)))
        if all(isinstance(value, dict) for value in given.values()):
            info[key] = overlaid(before if isinstance(before, dict) else {}, given, count)
        else:
            kept = np.flatnonzero(mask).tolist() if isinstance(before, np.ndarray) else []
            info[key] = _column({w: info[key][w] for w in kept if w not in given} | given, count)
        mask[list(given)] = True
        info[f"_{key}"] = mask
    return info


def _column(values: dict[int, Any], count: int) -> Array:
    """Return an array that holds each world's value as it is: of objects, unless all are alike."""
    numeric = all(isinstance(value, _NUMERIC) for value in values.values())
    if numeric and len({getattr(value, "shape", ()) for value in values.values()}) == 1:
        rows = np.array(list(values.values()))
        column = np.zeros((count, *rows.shape[1:]), rows.dtype)
        column[list(values)] = rows
        return column
    column = np.full(count, None, object)
    for world, value in values.items():
        column[world] = value
    return column


def finals(observations: Any, info: dict[str, Any], finished: Array) -> dict[str, Any]:
    """Return the `info` of a same-step restart, given the finished worlds' last observations."""
    objects = np.full(len(finished), None, object)
    for world, observation in zip(np.flatnonzero(finished), observations, strict=True):
        objects[world] = observation
    return masked({"final_obs": objects, "final_info": info}, finished)
