"""Stable-Baselines3's DQN, extended to dueling double DQN on hundreds of worlds."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule
from torch import Tensor, nn

from socnav_rl.envs.sb3 import SB3VecEnv
from socnav_rl.learn.dqn.env import DQNVectorEnv
from socnav_rl.learn.dqn.networks import DuelingPolicy, EntityExtractor, GreedyPolicy
from socnav_rl.learn.dqn.recipe import DQNRecipe
from socnav_rl.learn.recipe import training_seed
from socnav_rl.learn.runs import CHECKPOINT_MISMATCH, RunError
from socnav_rl.socnavgym.spaces import ACTIONS
from socnav_sim.compute.memory import check_memory

_WARM_UP = 64  # steps of each world before the first update: enough for episodes to end
_ARRAYS = "observations", "actions", "rewards", "dones", "timeouts"


class DQNAgent(DQN):
    """Starts a new run, or continues from `saved`, which `checkpoint` returned."""

    replay_buffer: ReplayBuffer

    def __init__(
        self,
        recipe: DQNRecipe,
        envs: DQNVectorEnv,
        saved: dict[str, Any] | None,
        device: str = "cpu",
    ) -> None:
        self._recipe, self._features = recipe, envs.features
        step = saved["step"] if saved else 0
        seed, env = training_seed(recipe.seed, step), SB3VecEnv(envs)
        sizes = {"own": self._features.own, "entity": self._features.entity}
        # A step has two float32 observations, and a checkpoint's copies take 1.5 times as much.
        needed = 20 * self._features.size * recipe.replay
        check_memory(needed, "the replay buffer", "lower replay or entities")
        super().__init__(
            DuelingPolicy,
            env,
            learning_rate=LinearSchedule(recipe.learning_rate, 0.0, 1.0),
            buffer_size=recipe.replay,
            learning_starts=step + _WARM_UP * recipe.worlds,
            batch_size=recipe.minibatch,
            gamma=recipe.discount,
            train_freq=1,
            n_steps=recipe.return_steps,
            target_update_interval=recipe.target_period * recipe.worlds,
            exploration_fraction=recipe.exploration_share,
            exploration_final_eps=recipe.final_exploration,
            policy_kwargs={
                "net_arch": [recipe.stream_width],
                "features_extractor_class": EntityExtractor,
                "features_extractor_kwargs": sizes | {"recipe": recipe},
                "optimizer_kwargs": {"fused": True},
            },
            seed=seed % 2**32,
            device=device,
        )
        env.seed(seed)  # the full seed, since its low 32 bits may be an evaluation seed
        self.set_logger(Logger(None, []))  # the default one leaves a temporary folder behind
        self._rng, self.num_timesteps = np.random.default_rng(seed), step
        self.losses: list[float] = []
        if saved:
            try:
                self._restore(saved)
            except (KeyError, RuntimeError, ValueError):
                raise RunError(CHECKPOINT_MISMATCH) from None

    def _restore(self, saved: dict[str, Any]) -> None:
        self.set_parameters(saved["parameters"])
        self._n_calls = saved["step"] // self.n_envs  # this schedules the target updates
        self.exploration_rate = self.exploration_schedule(1 - saved["step"] / self._recipe.steps)
        if "replay" in saved:  # without it, the warm-up refills the buffer
            restore_replay(self.replay_buffer, saved["replay"])
            self.learning_starts = saved["learning_starts"]

    def _update_current_progress_remaining(self, num_timesteps: int, _: int) -> None:
        """Measure progress over the whole run, and not over one call of `learn`."""
        super()._update_current_progress_remaining(num_timesteps, self._recipe.steps)

    def checkpoint(self) -> dict[str, Any]:
        return {
            "step": self.num_timesteps,
            "parameters": self.get_parameters(),
            "replay": replay_state(self.replay_buffer),
            "learning_starts": self.learning_starts,
        }

    def greedy(self, keys: Sequence[str]) -> GreedyPolicy:
        """Return the policy as it is now, on the CPU."""
        return GreedyPolicy(keys, self._features, copy.deepcopy(self.q_net).cpu()).eval()

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        """Update towards double Q-learning's targets (van Hasselt et al., 2016)."""
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size)
            values = self.q_net(batch.observations).gather(1, batch.actions.long())
            loss = nn.functional.smooth_l1_loss(values, self._targets(batch))
            self.policy.optimizer.zero_grad()
            loss.backward()
            self.policy.optimizer.step()
            self.losses.append(loss.item())

    @torch.no_grad()
    def _targets(self, batch: Any) -> Tensor:
        best = self.q_net(batch.next_observations).argmax(dim=1, keepdim=True)
        later = self.q_net_target(batch.next_observations).gather(1, best)
        discounts = self.gamma if batch.discounts is None else batch.discounts
        return self._recipe.reward_scale * batch.rewards + (1 - batch.dones) * discounts * later

    @torch.no_grad()
    def _sample_action(self, *_: Any, **__: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Choose epsilon-greedy actions per world. The base class explores in all or none."""
        values = self.q_net(torch.as_tensor(self._last_obs, device=self.device))
        exploring = self._rng.random(self.n_envs) < self.exploration_rate
        random_actions = self._rng.integers(len(ACTIONS), size=self.n_envs)
        actions = np.where(exploring, random_actions, values.argmax(dim=1).cpu().numpy())
        return actions, actions


def replay_state(replay: ReplayBuffer) -> dict[str, Any]:
    """Return the buffer's content. Next observations are stored only at the ends of episodes."""
    rows = replay.size()
    arrays = {name: getattr(replay, name)[:rows] for name in _ARRAYS}
    # A resumed run starts new episodes, so no n-step return may run on from the newest step.
    arrays["timeouts"] = arrays["timeouts"].copy()
    if rows:
        arrays["timeouts"][replay.pos - 1, replay.dones[replay.pos - 1] == 0] = 1
    arrays["ends"] = replay.next_observations[:rows][_ends(arrays)]
    return {"position": replay.pos} | {name: torch.from_numpy(a) for name, a in arrays.items()}


def restore_replay(replay: ReplayBuffer, state: dict[str, Any]) -> None:
    """Fill an empty buffer from `replay_state`. A smaller one takes the newest steps."""
    arrays = {name: state[name].numpy() for name in _ARRAYS}
    rows, ends = len(arrays["dones"]), _ends(arrays)
    kept = np.roll(np.arange(rows), -state["position"])[-replay.buffer_size :]
    for name, values in arrays.items():
        getattr(replay, name)[: len(kept)] = values[kept]
    following = np.roll(arrays["observations"], -1, axis=0)
    following[ends] = state["ends"].numpy()
    replay.next_observations[: len(kept)] = following[kept]
    replay.pos, replay.full = len(kept) % replay.buffer_size, len(kept) == replay.buffer_size


def _ends(arrays: dict[str, Any]) -> NDArray[np.bool_]:
    return np.logical_or(arrays["dones"], arrays["timeouts"])
