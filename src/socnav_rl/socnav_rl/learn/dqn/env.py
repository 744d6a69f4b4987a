"""`SocNavGym-v1` as the DQN uses it: seven actions, and a flat vector of features."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from socnav_rl.envs.vector import Info, masked
from socnav_rl.learn.dqn.networks import FlatFeatures
from socnav_rl.learn.dqn.recipe import DQNRecipe
from socnav_rl.learn.features.base import tensors
from socnav_rl.socnavgym.envs import Observation, SocNavGymVectorEnv
from socnav_rl.socnavgym.spaces import ACTIONS
from socnav_rl.tasks.base import Mask


class DQNVectorEnv(SocNavGymVectorEnv):
    """Computes the features once, here, and not whenever a step is replayed."""

    def __init__(self, recipe: DQNRecipe, threads: int | None = None) -> None:
        super().__init__(recipe.worlds, recipe.scenario(), None, AutoresetMode.SAME_STEP, threads)
        self.features = FlatFeatures(self.task, recipe.entities)
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (self.features.size,))
        self.single_action_space = spaces.Discrete(len(ACTIONS))
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[NDArray[np.float32], Info]:
        return self._flat(super().reset(seed=seed, options=options)[0]), {}

    def step(self, actions: Any) -> Any:
        observations, *outcome, info = super().step(ACTIONS[actions])
        if "final_obs" not in info:
            return self._flat(observations), *outcome, {}
        # Append the final observations, so that one call of torch computes all the features.
        finals, ended = info["final_obs"], np.flatnonzero(info["_final_obs"])
        for key, rows in observations.items():
            observations[key] = np.vstack([rows, *(final[key] for final in finals[ended])])
        flat = self._flat(observations)
        for world, row in zip(ended, flat[self.num_envs :], strict=True):
            finals[world] = row
        return flat[: self.num_envs], *outcome, {key: info[key] for key in info if "final" in key}

    def _step_info(self, step: Any, mask: Mask) -> Info:
        """Keep one key: unpacking all of them for Stable-Baselines3 costs more than the step."""
        return masked({"is_success": step.success}, mask)

    def _flat(self, observations: Observation) -> NDArray[np.float32]:
        return self.features(tensors(observations)).numpy()
