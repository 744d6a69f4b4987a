"""SocNavGym's four wrappers. They stack in any order, and each takes a vector environment too.

>>> import gymnasium as gym, socnav_rl
>>> env = gym.make("SocNavGym-v1", config="exp1_no_sngnn")
>>> env = DiscreteActions(NoisyObservations(WorldFrameObservations(env), mean=0, std_dev=0.1))
>>> env.action_space, env.reset(seed=0)[0]["robot"].shape
(Discrete(7), (16,))
"""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorObservationWrapper, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from socnav_rl.socnavgym.compat.entities import WorldAttributes
from socnav_rl.socnavgym.compat.transforms import FieldOfView, GaussianNoise, ObservationBatch
from socnav_rl.socnavgym.envs import Observation, SocNavGymEnv, SocNavGymVectorEnv
from socnav_rl.socnavgym.kernels.state import KEYS, PAIRS, ROW
from socnav_rl.socnavgym.spaces import ACTIONS, observation_space
from socnav_sim.compute.devices import CPU
from socnav_sim.compute.workers import Workers
from socnav_sim.errors import UsageError

_FORWARDED = {"get_padded_observations", "set_padded_observations", "record", "world"}
_FORWARDED |= vars(WorldAttributes).keys()
_OTHER_OBSERVATION_WRAPPERS = gym.ObservationWrapper, VectorObservationWrapper


class _Forwarding:
    """Makes SocNavGym's own methods and attributes work through a wrapper."""

    env: Any

    def one_step_lookahead(self, action: Any) -> Any:
        """Return what `step(action)` would, without changing anything."""
        base = self.env.unwrapped
        wrappers: Any = copy.deepcopy(self, {id(base): base})
        with base.trial():
            return wrappers.step(action)

    def render(self, *arguments: Any, **options: Any) -> Any:
        return self.env.render(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in _FORWARDED:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.env.unwrapped, name)


class _SingleWrapper(_Forwarding, gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """The base of the four wrappers. Given a vector environment, it returns a vector wrapper."""

    def __new__(cls, env: Any = None, *arguments: Any, **options: Any) -> Any:
        if not isinstance(env, VectorEnv):
            return super().__new__(cls)
        if cls.__module__ != __name__:  # a user's subclass, whose changes would be lost
            raise UsageError(f"{cls.__name__} wraps only a single environment")
        if cls is DiscreteActions:
            return VectorDiscreteActions(env, *arguments, **options)
        return _VectorTransforming(env, cls, *arguments, **options)

    def __init__(self, env: gym.Env[Any, Any], **arguments: Any) -> None:
        RecordConstructorArgs.__init__(self, **arguments)
        gym.Wrapper.__init__(self, env)


class DiscreteActions(_SingleWrapper):
    """0 left, 1 right, 2 left and forward, 3 right and forward, 4 forward, 5 back, 6 still."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.action_space = _discrete_space(env.action_space)

    def action(self, action: Any) -> NDArray[np.float32]:
        """Return the (vx, vy, va) of a discrete action."""
        if isinstance(action, int | np.integer) and 0 <= action < len(ACTIONS):
            return ACTIONS[int(action)].copy()
        return _continuous(np.squeeze(action), ())

    discrete_to_continuous_action = action

    def step(self, action: Any) -> Any:
        return self.env.step(self.action(action))


class VectorDiscreteActions(_Forwarding, VectorWrapper):
    """`DiscreteActions` for every world."""

    def __init__(self, env: VectorEnv) -> None:
        VectorWrapper.__init__(self, env)
        getattr(env.unwrapped, "device", CPU).require_cpu("DiscreteActions")
        self.single_action_space = _discrete_space(env.single_action_space)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def step(self, actions: Any) -> Any:
        return self.env.step(_continuous(actions, (self.num_envs,)))


def _discrete_space(inner: gym.Space[Any]) -> gym.Space[Any]:
    if inner.shape != (3,):
        raise UsageError(
            f"DiscreteActions: expected an environment whose action is (vx, vy, va), got {inner}"
        )
    return Discrete(len(ACTIONS))


def _continuous(actions: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Return the (vx, vy, va) of discrete actions, which must have `shape`."""
    given = np.asarray(actions)
    if given.shape != shape:
        raise UsageError(f"action: expected shape {shape}, got {given.shape}")
    if given.dtype.kind not in "iu" or not 0 <= given.min() <= given.max() < len(ACTIONS):
        raise UsageError(f"action: expected whole numbers from 0 to 6, got {given.tolist()!r:.80}")
    return ACTIONS.take(given, axis=0)


class _Transforming(_Forwarding):
    """What the single and the vector form of an observation wrapper share.

    The world's frame cannot be computed from the robot's, whose rows lack people's velocities. So
    `WorldFrameObservations` observes the world afresh, and repeats the inner wrappers' transforms.
    """

    def _attach(self, wrapper: Any, base_class: type, *arguments: Any, **options: Any) -> None:
        """Behave as one of the three public classes, `wrapper`, does with these arguments."""
        self._base = self.env.unwrapped
        if not isinstance(self._base, base_class):
            raise UsageError(
                f"{wrapper.__name__}: expected SocNavGym-v1 as `gym.make` or `gym.make_vec` "
                f"gives it by default, got {type(self._base).__name__}"
            )
        self.env.unwrapped.sim.device.require_cpu(wrapper.__name__)
        self._cache: dict[str, tuple[Any, Any]] = {}
        self._in_world: bool = wrapper._transform_class is None
        transforms: list[GaussianNoise | FieldOfView] = []  # in the order in which they apply
        for inner in self._inner_wrappers():
            if isinstance(inner, _Transforming) and not inner._in_world:
                transforms = inner._transforms + transforms
            elif self._in_world and isinstance(inner, _OTHER_OBSERVATION_WRAPPERS):
                raise UsageError(
                    f"WorldFrameObservations would discard what {type(inner).__name__} does; "
                    "apply that wrapper afterwards"
                )
        if self._in_world and (arguments or options):
            raise TypeError(f"{wrapper.__name__} takes only an environment")
        if not self._in_world:
            own = wrapper._transform_class(*arguments, **options)
            if isinstance(own, GaussianNoise):
                own.salt = sum(isinstance(each, GaussianNoise) for each in transforms)
            transforms = [own]
        self._transforms: list[GaussianNoise | FieldOfView] = transforms
        self._hides = any(isinstance(each, FieldOfView) for each in transforms)

    def _inner_wrappers(self) -> Iterator[Any]:
        env = self.env
        while env is not self._base:
            yield env
            env = env.env

    def _apply(self, rows: Any, pairs: Any, episodes: Any, workers: Any = None) -> ObservationBatch:
        batch = ObservationBatch(rows, pairs, episodes, None, workers)
        for transform in self._transforms:
            batch = transform.apply(batch)
        return batch

    def _space(self, space: Any) -> Any:
        """Return one world's observation space, given the inner one."""
        if self._in_world:
            rows, size = self._base.layout
            space = observation_space(self._base.sim.config, rows, size, in_world=True)
        for transform in self._transforms:
            if isinstance(transform, GaussianNoise):
                space = transform.widen(space)
        return space

    def _cached(self, name: str, source: Any, build: Callable[[Any], Any]) -> Any:
        """Return `build(source)`, which is kept for as long as `source` is the same object."""
        if name not in self._cache or self._cache[name][0] is not source:
            self._cache[name] = source, build(source)
        return self._cache[name][1]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}


class _SingleTransforming(_Transforming, _SingleWrapper):
    """Transforms an observation as a batch of one. Unless it is padded, hidden rows are cut off."""

    _transform_class: type[GaussianNoise | FieldOfView] | None = None  # None for the world's frame

    def __init__(self, env: gym.Env[Any, Any], **arguments: Any) -> None:
        super().__init__(env, **arguments)
        self._attach(type(self), SocNavGymEnv, **arguments)
        self._lengths: dict[str, int] | None = None  # of the last observation, if rows were cut

    @property
    def observation_space(self) -> Any:
        if self._observation_space is not None:
            return self._observation_space
        inner = self._base if self._in_world else self.env
        whole = self._cached("whole", inner.observation_space, self._space)
        if self._lengths is None or self._base.get_padded_observations:
            return whole
        return self._cached("cut", self._lengths, lambda lengths: _cut(whole, lengths))

    @observation_space.setter
    def observation_space(self, space: Any) -> None:
        self._observation_space = space

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self._transform(*self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> Any:
        observation, *outcome, info = self.env.step(action)
        observation, info = self._transform(observation, info)
        return observation, *outcome, info

    def _transform(self, observation: Observation, info: Any) -> tuple[Observation, Any]:
        sim, pairs, renumbering = self._base.sim, {}, self._hides and "interactions" in info
        if self._in_world:
            result = sim.observe(in_world=True)
            observation, pairs = self._base._observation(result.observations), result.interactions
        elif renumbering:
            for key in PAIRS:
                pairs[key] = np.array(info["interactions"][key], np.int32).reshape(1, -1, 2)
        rows = {key: values[None] for key, values in observation.items()}
        batch = self._apply(rows, pairs, sim.state.episodes)
        observation = {key: values[0] for key, values in batch.rows.items()}
        if batch.counts is not None and not self._base.get_padded_observations:
            for key, counts in batch.counts.items():
                if counts[0]:
                    observation[key] = observation[key][: ROW * counts.item(0)]
                else:
                    del observation[key]
            self._lengths = {key: len(values) for key, values in observation.items()}
        if renumbering:
            kept = {
                key: [(p, q) for p, q in array[0].tolist() if p >= 0]
                for key, array in batch.pairs.items()
            }
            info = info | {"interactions": info["interactions"] | kept}
        return observation, info


def _cut(space: Any, lengths: dict[str, int]) -> Dict:
    boxes = ((key, box, lengths[key]) for key, box in space.items() if key in lengths)
    return Dict({key: Box(box.low[:end], box.high[:end]) for key, box, end in boxes})


class _VectorTransforming(_Transforming, VectorWrapper):
    """The vector form of the observation wrapper `wrapper`. It transforms `final_obs` too."""

    def __init__(self, env: VectorEnv, wrapper: type, *arguments: Any, **options: Any) -> None:
        VectorWrapper.__init__(self, env)
        self._attach(wrapper, SocNavGymVectorEnv, *arguments, **options)
        self._base.keep_final_in_world |= self._in_world

    @property  # type: ignore[misc]
    def single_observation_space(self) -> Any:  # type: ignore[override]
        return self._cached("single", self.env.single_observation_space, self._space)

    @property  # type: ignore[misc]
    def observation_space(self) -> Any:  # type: ignore[override]
        single = self.single_observation_space
        return self._cached("batch", single, lambda space: batch_space(space, self.num_envs))

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        return self._transform(*self.env.reset(seed=seed, options=options))

    def step(self, actions: Any) -> Any:
        observation, *outcome, info = self.env.step(actions)
        observation, info = self._transform(observation, info)
        return observation, *outcome, (self._transform_final(info) if "final_obs" in info else info)

    def _transform(self, rows: Observation, info: Any) -> tuple[Observation, Any]:
        sim, renumbering = self._base.sim, self._hides and "interactions" in info
        pairs = {key: info["interactions"][key] for key in PAIRS if renumbering}
        if self._in_world:
            result = sim.observe(in_world=True)
            rows, pairs = result.observations, result.interactions
        workers = self._cached("workers", sim, lambda _: Workers(sim.worlds, sim.threads, 1))
        batch = self._apply(rows, pairs, sim.state.episodes, workers)
        if renumbering:
            info = info | {"interactions": info["interactions"] | batch.pairs}
        return batch.rows, info

    def _transform_final(self, info: Any) -> Any:
        worlds, episodes, in_world = self._base.finished_episodes
        finals, final_info = info["final_obs"].copy(), info["final_info"]
        if self._in_world:
            rows, pairs = in_world.observations, in_world.interactions
        else:
            ended = finals[worlds]
            rows = {key: np.array([final[key] for final in ended]) for key in ended[0]}
            pairs = {key: final_info["interactions"][key][worlds] for key in PAIRS}
        batch = self._apply(rows, pairs, episodes)
        for world, *values in zip(worlds, *batch.rows.values(), strict=True):
            finals[world] = dict(zip(batch.rows, values, strict=True))
        if self._hides:
            interactions = dict(final_info["interactions"])
            for key in PAIRS:
                interactions[key] = np.full_like(interactions[key], -1)
                interactions[key][worlds] = batch.pairs[key]
            final_info = final_info | {"interactions": interactions}
        return info | {"final_obs": finals, "final_info": final_info}


class NoisyObservations(_SingleTransforming):
    """Adds Gaussian noise to the goal, and to all but the one-hot columns of every real entity.

    The seed of `reset` fixes the noise, and the space widens to hold it.
    """

    _transform_class = GaussianNoise

    def __init__(
        self,
        env: gym.Env[Any, Any],
        mean: float,
        std_dev: float,
        apply_noise_to: Iterable[str] = KEYS,
    ) -> None:
        super().__init__(env, mean=mean, std_dev=std_dev, apply_noise_to=apply_noise_to)


class PartialObservations(_SingleTransforming):
    """Keeps what lies within `range` metres and a view `fov_angle` radians wide. Nothing occludes.

    Padded observations are padded again. Otherwise the space follows each observation.
    """

    _transform_class = FieldOfView

    def __init__(self, env: gym.Env[Any, Any], fov_angle: float, range: float) -> None:  # noqa: A002
        super().__init__(env, fov_angle=fov_angle, range=range)


class WorldFrameObservations(_SingleTransforming):
    """Observes in the world's frame, with each entity's vx and vy in columns 11 and 12.

    `robot` is one-hot (6), goal x and y, x, y, sin, cos, its own vx, vy and va, and its radius.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
