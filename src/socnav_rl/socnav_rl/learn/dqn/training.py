"""The `Trainer` that runs the DQN."""

from typing import Any

import numpy as np
import torch

from socnav_rl.learn.dqn.agent import DQNAgent
from socnav_rl.learn.dqn.env import DQNVectorEnv
from socnav_rl.learn.dqn.recipe import DQNRecipe
from socnav_rl.learn.features.socnavgym import SocNavGymFeatures
from socnav_rl.learn.runs import RunError
from socnav_rl.learn.trainer import EpisodeStatistics, Trainer
from socnav_rl.policies.card import card_for
from socnav_rl.socnavgym.task import SocNavGymTask
from socnav_sim.errors import UsageError

_STEPS_PER_CALL = 25  # of each world, before `Trainer` next logs, saves or checks for Ctrl-C


class DQNTrainer(Trainer):
    """Starts a new run, or continues from the checkpoint `saved`."""

    recipe: DQNRecipe

    def __init__(
        self,
        recipe: DQNRecipe,
        saved: dict[str, Any] | None = None,
        threads: int | None = None,
        gpu: int | None = None,
    ) -> None:
        torch.set_num_threads(threads or 1)  # the default network is too small for threads
        self.agent = DQNAgent(recipe, DQNVectorEnv(recipe, threads), saved, _device(gpu))
        self.recipe, self.step = recipe, self.agent.num_timesteps
        self._statistics = EpisodeStatistics(recipe.worlds)
        # How episodes end does not depend on the reward, so validate with the fastest one.
        scenario = recipe.scenario(reward_file="dsrnn")
        self.validation = SocNavGymTask(recipe.evaluated_worlds, threads, scenario=scenario)
        self.card = card_for(self.validation, recipe.plain, SocNavGymFeatures.layout)

    def learn(self) -> dict[str, float]:
        agent, recipe = self.agent, self.recipe
        steps = min(_STEPS_PER_CALL * recipe.worlds, recipe.steps - self.step)
        agent.learn(steps, self._on_step, reset_num_timesteps=False)
        self.step, losses, agent.losses = agent.num_timesteps, agent.losses, []
        metrics = self._statistics.means() | {"exploration": agent.exploration_rate}
        return metrics | ({"loss": sum(losses) / len(losses)} if losses else {})

    def checkpoint(self) -> dict[str, Any]:
        return self.agent.checkpoint()

    def policy(self) -> torch.nn.Module:
        return self.agent.greedy(list(self.card.inputs))

    def _on_step(self, step: dict[str, Any], _: Any) -> bool:
        """Stable-Baselines3's callback, which is given its local variables after each step."""
        if not np.isfinite(step["rewards"]).all():
            raise RunError(f"{self.recipe.config}: env.reward_file: the reward was NaN or infinity")
        arrived = step["dones"].copy()
        arrived[arrived] = [step["infos"][world]["is_success"] for world in np.flatnonzero(arrived)]
        self._statistics.add(*map(torch.from_numpy, (step["rewards"], step["dones"], arrived)))
        return True


def _device(gpu: int | None) -> str:
    if gpu is not None and gpu >= (count := torch.cuda.device_count()):
        found = f"only 0 to {count - 1}" if count else "none; leave it out to use the CPU"
        raise UsageError(f"--gpu {gpu}: torch finds {found}")
    return "cpu" if gpu is None else f"cuda:{gpu}"
