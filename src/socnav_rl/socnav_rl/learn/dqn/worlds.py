"""`SocNavGym-v1` as the DQN meets it: seven actions, and a flat vector of features."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorWrapper
from gymnasium.vector.utils import batch_space
from torch import Tensor, nn

from socnav_rl.envs.vector import finals, masked
from socnav_rl.learn.dqn.recipe import DQNRecipe
from socnav_rl.learn.features.base import tensors
from socnav_rl.learn.features.socnavgym import SocNavGymFeatures
from socnav_rl.socnavgym.compat.wrappers import VectorDiscreteActions
from socnav_rl.socnavgym.envs import SocNavGymVectorEnv
from socnav_sim.engine.state import Array


class FlatFeatures(nn.Module):
    """The robot's features and then each entity's, since n-step replay takes no dictionaries."""

    def __init__(self, env: SocNavGymVectorEnv, entities: int) -> None:
        super().__init__()
        most = sum(rows for kind, rows in env.sim.capacity.items() if kind != "walls")
        self.features = SocNavGymFeatures(env.task, max(min(entities, most), 1))
        own, rows = self.features(**tensors(env.reset()[0]))
        self.own, self.entity = own.shape[1], rows.shape[2]
        self.size = self.own + rows[0].numel()

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        own, entities = self.features(**observations)
        return torch.cat([own, entities.flatten(1)], dim=1)


class DQNVectorEnv(VectorWrapper):
    """Features are computed once, here, and not whenever a step is replayed.

    Of `info` it keeps only whether an episode ended at the goal, because Stable-Baselines3 wants
    a dictionary for each world, and a full one costs more than the step.
    """

    def __init__(self, recipe: DQNRecipe, threads: int | None = None) -> None:
        mode = AutoresetMode.SAME_STEP
        env = SocNavGymVectorEnv(recipe.worlds, recipe.scenario(), None, mode, threads)
        super().__init__(VectorDiscreteActions(env))
        self.features = FlatFeatures(env, recipe.entities)
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (self.features.size,))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        return self._flat(self.env.reset(seed=seed, options=options)[0]), {}

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        ended = terminated | truncated
        if not ended.any():
            return self._flat(observations), rewards, terminated, truncated, {}
        lasts = info["final_obs"][ended]
        flat = self._flat(
            {key: np.vstack([rows, *(o[key] for o in lasts)]) for key, rows in observations.items()}
        )
        last_rows = flat[self.num_envs - 1 + np.cumsum(ended)]  # for each world that has ended
        endings = masked({"REACHED_GOAL": info["final_info"]["REACHED_GOAL"]}, ended)
        info = finals(last_rows, endings, ended)
        return flat[: self.num_envs], rewards, terminated, truncated, info

    def _flat(self, observations: dict[str, Array]) -> Array:
        return self.features(tensors(observations)).numpy()
