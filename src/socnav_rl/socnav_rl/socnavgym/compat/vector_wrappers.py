"""SocNavGym's wrappers, for vector environments. The classes of `wrappers.py` lead here."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from socnav_rl.socnavgym.compat import wrapper_base
from socnav_rl.socnavgym.compat.transforms import FieldOfView, ObservationBatch
from socnav_rl.socnavgym.envs import SocNavGymVectorEnv
from socnav_rl.socnavgym.kernels.state import KEYS
from socnav_rl.socnavgym.spaces import PAIRS
from socnav_sim.compute.devices import CPU
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.state import Array


class VectorDiscreteActions(wrapper_base.Layer, VectorWrapper):
    """`DiscreteActions` for every world."""

    def __init__(self, env: VectorEnv) -> None:
        VectorWrapper.__init__(self, env)
        getattr(env.unwrapped, "device", CPU).require_cpu("DiscreteActions")
        self.single_action_space = wrapper_base.discrete_space(env.single_action_space)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def step(self, actions: Any) -> Any:
        return self.env.step(wrapper_base.continuous(actions, (self.num_envs,)))


class _Observing(wrapper_base.Observing, VectorWrapper):
    """Changes each observation, those in `final_obs` too."""

    def __init__(self, env: VectorEnv) -> None:
        VectorWrapper.__init__(self, env)
        self._attach(SocNavGymVectorEnv)

    @property  # type: ignore[misc]
    def single_observation_space(self) -> Any:  # type: ignore[override]
        return self._remember("single", self.env.single_observation_space, self._space)

    @property  # type: ignore[misc]
    def observation_space(self) -> Any:  # type: ignore[override]
        single = self.single_observation_space
        return self._remember("batch", single, lambda space: batch_space(space, self.num_envs))

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._current(observation, info)

    def step(self, actions: Any) -> Any:
        observation, *outcome, info = self.env.step(actions)
        observation, info = self._current(observation, info)
        return observation, *outcome, (self._final(info) if "final_obs" in info else info)

    def _current(self, observation: Any, info: Any) -> tuple[dict[str, Array], Any]:
        pairs = {key: info["interactions"][key] for key in PAIRS if "interactions" in info}
        sim = self._base.sim
        threads = self._remember("threads", sim, lambda _: Workers(sim.worlds, sim.threads, 1))
        sight = ObservationBatch(observation, pairs, sim.state.episodes, threads=threads)
        sight = self._look(sight, sim.observe(True) if self.in_world else None)
        if pairs and self._hides:
            info = info | {"interactions": info["interactions"] | sight.pairs}
        return sight.rows, info

    def _final(self, info: Any) -> Any:
        worlds, episodes, in_world = self._base.endings
        finals, final_info = info["final_obs"].copy(), info["final_info"]
        rows = {
            key: np.array([final[key] for final in finals[worlds]]) for key in finals[worlds[0]]
        }
        pairs = {key: final_info["interactions"][key] for key in PAIRS}
        chosen = {key: array[worlds] for key, array in pairs.items()}
        sight = self._look(ObservationBatch(rows, chosen, episodes), in_world)
        for world, *values in zip(worlds, *sight.rows.values(), strict=True):
            finals[world] = dict(zip(sight.rows, values, strict=True))
        if self._hides:
            for key in pairs:
                pairs[key] = np.full_like(pairs[key], -1)
                pairs[key][worlds] = sight.pairs[key]
            final_info = final_info | {"interactions": final_info["interactions"] | pairs}
        return info | {"final_obs": finals, "final_info": final_info}

    def _rows_of(self, result: Any) -> dict[str, Array]:
        return dict(zip(KEYS, result, strict=False))


class VectorNoisyObservations(_Observing):
    """`NoisyObservations` for every world."""

    def __init__(
        self, env: VectorEnv, mean: float, std_dev: float, apply_noise_to: Iterable[str] = KEYS
    ) -> None:
        super().__init__(env)
        self._add_noise(mean, std_dev, apply_noise_to)


class VectorPartialObservations(_Observing):
    """`PartialObservations` for every world."""

    def __init__(self, env: VectorEnv, fov_angle: float, range: float) -> None:  # noqa: A002
        super().__init__(env)
        self._use([FieldOfView(fov_angle, range)])


class VectorWorldFrameObservations(_Observing):
    """`WorldFrameObservations` for every world."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self._use_world_frame()
        self._base.endings_in_world = True
