"""SocNavGym's four wrappers. They stack in any order, and each takes a vector environment too.

>>> import gymnasium as gym, socnav_rl
>>> env = gym.make("SocNavGym-v1", config="exp1_no_sngnn")
>>> env = DiscreteActions(NoisyObservations(WorldFrameObservations(env), mean=0, std_dev=0.1))
>>> env.action_space, env.reset(seed=0)[0]["robot"].shape
(Discrete(7), (16,))
"""

from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from socnav_rl.socnavgym.compat import vector_wrappers, wrapper_base
from socnav_rl.socnavgym.compat.transforms import FieldOfView, ObservationBatch
from socnav_rl.socnavgym.envs import Observation, SocNavGymEnv
from socnav_rl.socnavgym.kernels.state import KEYS, ROW, Result
from socnav_rl.socnavgym.spaces import ACTIONS, PAIRS
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError


class _Wrapper(wrapper_base.Layer, gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Given a vector environment, it gives way to its vector form."""

    _vector_form: type

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        env = arguments[0] if arguments else options.get("env")
        if not isinstance(env, gym.vector.VectorEnv):
            return super().__new__(cls)
        if "_vector_form" not in vars(cls):
            raise UsageError(f"{cls.__name__} wraps only a single environment")
        return cls._vector_form(*arguments, **options)

    def __init__(self, env: gym.Env[Any, Any], **arguments: Any) -> None:
        RecordConstructorArgs.__init__(self, **arguments)
        gym.Wrapper.__init__(self, env)


class DiscreteActions(_Wrapper):
    """0 left, 1 right, 2 left and forward, 3 right and forward, 4 forward, 5 back, 6 still."""

    _vector_form = vector_wrappers.VectorDiscreteActions

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.action_space = wrapper_base.discrete_space(env.action_space)

    def action(self, action: Any) -> Array:
        """Return the (vx, vy, va) of a discrete action."""
        if isinstance(action, int | np.integer) and 0 <= action < len(ACTIONS):
            return ACTIONS[int(action)].copy()
        return wrapper_base.continuous(np.squeeze(action), ())

    discrete_to_continuous_action = action

    def step(self, action: Any) -> Any:
        return self.env.step(self.action(action))


class _Observing(wrapper_base.Observing, _Wrapper):
    def __init__(self, env: gym.Env[Any, Any], **arguments: Any) -> None:
        super().__init__(env, **arguments)
        self._attach(SocNavGymEnv)
        self._lengths: dict[str, int] | None = None  # of the last observation, if rows were cut

    @property
    def observation_space(self) -> Any:
        if self._observation_space is not None:
            return self._observation_space
        inner = self._base if self.in_world else self.env
        whole = self._remember("whole", inner.observation_space, self._space)
        if self._lengths is None or self._base.get_padded_observations:
            return whole
        return self._remember("cut", self._lengths, lambda lengths: _cut(whole, lengths))

    @observation_space.setter
    def observation_space(self, space: Any) -> None:
        self._observation_space = space

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self._change(*self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> Any:
        observation, *outcome, info = self.env.step(action)
        observation, info = self._change(observation, info)
        return observation, *outcome, info

    def _change(self, observation: Observation, info: Any) -> tuple[Observation, Any]:
        sim, pairs = self._base.sim, {}
        if renumbering := self._hides and "interactions" in info:
            for key in PAIRS:
                pairs[key] = np.array(info["interactions"][key], np.int32).reshape(1, -1, 2)
        sight = ObservationBatch(_as_batch(observation), pairs, sim.state.episodes)
        sight = self._look(sight, sim.observe(True) if self.in_world else None)
        observation = {key: rows[0] for key, rows in sight.rows.items()}
        if sight.counts is not None and not self._base.get_padded_observations:
            for key, counts in sight.counts.items():
                if counts[0]:
                    observation[key] = observation[key][: ROW * counts.item(0)]
                else:
                    del observation[key]
            self._lengths = {key: len(rows) for key, rows in observation.items()}
        if renumbering:
            kept = {
                key: [(p, q) for p, q in array[0].tolist() if p >= 0]
                for key, array in sight.pairs.items()
            }
            info = info | {"interactions": info["interactions"] | kept}
        return observation, info

    def _rows_of(self, result: Result) -> dict[str, Array]:
        return _as_batch(self._base._observation(dict(zip(KEYS, result, strict=False))))


def _as_batch(observation: Observation) -> dict[str, Array]:
    return {key: rows[None] for key, rows in observation.items()}


def _cut(space: Any, lengths: dict[str, int]) -> spaces.Dict:
    return spaces.Dict(
        {
            key: spaces.Box(box.low[: lengths[key]], box.high[: lengths[key]])
            for key, box in space.items()
            if key in lengths
        }
    )


class NoisyObservations(_Observing):
    """Adds Gaussian noise to the goal, and to all but the one-hot columns of every real entity.

    The seed of `reset` fixes the noise, and the space widens to hold it.
    """

    _vector_form = vector_wrappers.VectorNoisyObservations

    def __init__(
        self,
        env: gym.Env[Any, Any],
        mean: float,
        std_dev: float,
        apply_noise_to: Iterable[str] = KEYS,
    ) -> None:
        super().__init__(env, mean=mean, std_dev=std_dev, apply_noise_to=apply_noise_to)
        self._add_noise(mean, std_dev, apply_noise_to)


class PartialObservations(_Observing):
    """Keeps what lies within `range` metres and a view `fov_angle` radians wide. Nothing occludes.

    Padded observations are padded again. Otherwise the space follows each observation.
    """

    _vector_form = vector_wrappers.VectorPartialObservations

    def __init__(self, env: gym.Env[Any, Any], fov_angle: float, range: float) -> None:  # noqa: A002
        super().__init__(env, fov_angle=fov_angle, range=range)
        self._use([FieldOfView(fov_angle, range)])


class WorldFrameObservations(_Observing):
    """Observes in the world's frame, with each entity's vx and vy in columns 11 and 12.

    `robot` is one-hot (6), goal x and y, x, y, sin, cos, its own vx, vy and va, and its radius.
    """

    _vector_form = vector_wrappers.VectorWorldFrameObservations

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self._use_world_frame()
