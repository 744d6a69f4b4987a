"""What the wrappers of single and of vector environments share."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from socnav_rl.socnavgym import spaces
from socnav_rl.socnavgym.compat.entities import WorldAttributes
from socnav_rl.socnavgym.compat.transforms import FieldOfView, Noise, ObservationBatch
from socnav_rl.socnavgym.kernels.state import Result
from socnav_rl.socnavgym.spaces import ACTIONS, PAIRS
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError

_FORWARDED = {
    "get_padded_observations",
    "set_padded_observations",
    "record",
    "world",
    *vars(WorldAttributes),
}


def discrete_space(inner: gym.Space[Any]) -> gym.Space[Any]:
    """Return the space of `ACTIONS`, for an environment that can follow them."""
    if inner.shape != (3,):
        raise UsageError(
            f"DiscreteActions: expected an environment whose action is (vx, vy, va), got {inner}"
        )
    return gym.spaces.Discrete(len(ACTIONS))


def continuous(actions: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Return the (vx, vy, va) of discrete actions, which must have `shape`."""
    given = np.asarray(actions)
    if given.shape != shape:
        raise UsageError(f"action: expected shape {shape}, got {given.shape}")
    if given.dtype.kind not in "iu" or not 0 <= given.min() <= given.max() < len(ACTIONS):
        raise UsageError(f"action: expected whole numbers from 0 to 6, got {given.tolist()!r:.80}")
    return ACTIONS.take(given, axis=0)


class Layer:
    """A wrapper through which SocNavGym's own methods and attributes still work."""

    env: Any

    def one_step_lookahead(self, action: Any) -> Any:
        """Return what `step(action)` would, without changing anything."""
        base = self.env.unwrapped
        twin: Any = copy.deepcopy(self, {id(base): base})
        with base.trial():
            return twin.step(action)

    def render(self, *arguments: Any, **options: Any) -> Any:
        return self.env.render(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in _FORWARDED:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.env.unwrapped, name)


class Observing(Layer):
    """A wrapper that passes each observation through its lenses.

    The world's frame cannot be computed from the robot's, whose rows lack people's velocities. So
    that wrapper takes clean rows from the environment, through the lenses of those inside it.
    """

    in_world = False

    def _attach(self, kind: type) -> None:
        self._base = self.env.unwrapped
        if not isinstance(self._base, kind):
            raise UsageError(
                f"{type(self).__name__}: expected SocNavGym-v1 as `gym.make` or `gym.make_vec` "
                f"gives it by default, got {type(self._base).__name__}"
            )
        self.env.unwrapped.sim.device.require_cpu(type(self).__name__)
        self._spaces: dict[str, tuple[Any, Any]] = {}

    def _use(self, lenses: list[Noise | FieldOfView]) -> None:
        self._lenses, self._hides = lenses, any(lens.hides for lens in lenses)

    def _add_noise(self, mean: float, std_dev: float, keys: Iterable[str]) -> None:
        earlier = sum(isinstance(lens, Noise) for lens in self._inner_lenses())
        self._use([Noise(mean, std_dev, keys, salt=earlier)])

    def _use_world_frame(self) -> None:
        for inner in self._inside():
            if isinstance(inner, gym.ObservationWrapper | gym.vector.VectorObservationWrapper):
                raise UsageError(
                    f"WorldFrameObservations would discard what {type(inner).__name__} does; "
                    "apply that wrapper afterwards"
                )
        self.in_world = True
        self._use(self._inner_lenses())

    def _inside(self) -> Iterator[Any]:
        env = self.env
        while env is not self._base:
            yield env
            env = env.env

    def _inner_lenses(self) -> list[Noise | FieldOfView]:
        """Return them in the order in which they apply."""
        ours = [env for env in self._inside() if isinstance(env, Observing) and not env.in_world]
        return [lens for env in reversed(ours) for lens in env._lenses]

    def _look(self, sight: ObservationBatch, in_world: Result | None) -> ObservationBatch:
        if self.in_world and in_world is not None:
            pairs = dict(zip(PAIRS, (in_world.human_human, in_world.human_laptop), strict=True))
            sight = sight._replace(rows=self._rows_of(in_world), pairs=pairs)
        for lens in self._lenses:
            sight = lens.apply(sight)
        return sight

    def _rows_of(self, result: Result) -> dict[str, Array]:
        raise NotImplementedError

    def _space(self, space: Any) -> Any:
        """Return one world's observation space, given the inner one."""
        if self.in_world:
            rows, size = self._base.layout
            space = spaces.observation_space(self._base.sim.config, rows, size, in_world=True)
        for lens in self._lenses:
            space = lens.widen(space)
        return space

    def _remember(self, name: str, source: Any, build: Callable[[Any], Any]) -> Any:
        """Return `build(source)`, which is kept for as long as `source` is the same object."""
        if name not in self._spaces or self._spaces[name][0] is not source:
            self._spaces[name] = source, build(source)
        return self._spaces[name][1]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_spaces": {}}
