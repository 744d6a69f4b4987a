"""PPO as a trainer."""

from copy import deepcopy
from typing import Any

import torch

from socnav_rl.learn.ppo.agent import Actor, Agent
from socnav_rl.learn.ppo.algorithm import PPO
from socnav_rl.learn.ppo.course import prepare
from socnav_rl.learn.ppo.recipe import Recipe
from socnav_rl.learn.ranks import ALONE, RankError, Ranks
from socnav_rl.learn.runs import MISFIT, RunError
from socnav_rl.learn.seeds import training_seed
from socnav_rl.learn.trainer import Tally, Trainer
from socnav_sim.devices import CPU, Device


class PPOTrainer(Trainer):
    """Starts afresh, or from a checkpoint and in episodes that the run has not met."""

    recipe: Recipe

    def __init__(
        self,
        recipe: Recipe,
        saved: dict[str, Any] | None = None,
        threads: int | None = None,
        ranks: Ranks = ALONE,
        device: str | Device = CPU,
    ) -> None:
        device = ranks.device(device)
        torch.set_num_threads(threads := ranks.threads(threads))
        self.recipe, self.ranks, self.step = recipe, ranks, saved["step"] if saved else 0
        batch, features, self.arena, self.card = prepare(recipe, threads, ranks, device)
        torch.manual_seed(seed := training_seed(recipe.seed, self.step, ranks.index))
        sight, self._tally = batch.reset(seed), Tally(batch.rows, ranks, device.name)
        agent = Agent(features, recipe, sight).to(device.name)
        shapes = [tuple(each.shape) for each in agent.state_dict().values()]
        if ranks.tell(shapes) != shapes:
            raise RankError("the recipe's files differ between machines, and so do the networks")
        self.ppo = PPO(recipe, batch, agent, sight, ranks)
        if saved:
            try:
                self.ppo.load_state_dict(saved)
            except (KeyError, RuntimeError, ValueError):
                raise RunError(MISFIT) from None
        elif recipe.network and ranks.leads:  # better now than after hours of training
            self.policy_file(recipe.network)

    def learn(self) -> dict[str, float]:
        rollout = self.ppo.collect()
        losses = self.ppo.improve(rollout, self.step / self.recipe.steps)
        feedback = rollout.feedback
        self.step += self.ppo.samples * self.recipe.hold
        for each in zip(feedback.rewards, feedback.ended, feedback.succeeded, strict=True):
            self._tally.add(*each)
        return losses | self._tally.means()

    def checkpoint(self) -> dict[str, Any]:
        return {"step": self.step} | self.ppo.state_dict()

    def policy(self) -> Actor:
        return Actor(deepcopy(self.ppo.agent).cpu(), list(self.card.inputs))
