"""PPO as a trainer."""

from copy import deepcopy
from typing import Any

import torch

from socnav_rl.learn.distributed import ALONE, RankError, Ranks
from socnav_rl.learn.ppo.agent import Actor, ActorCritic
from socnav_rl.learn.ppo.algorithm import PPO
from socnav_rl.learn.ppo.recipe import PPORecipe
from socnav_rl.learn.ppo.setup import prepare
from socnav_rl.learn.recipe import training_seed
from socnav_rl.learn.runs import CHECKPOINT_MISMATCH, RunError
from socnav_rl.learn.trainer import EpisodeStatistics, Trainer
from socnav_sim.compute.devices import CPU, Device

_FIXED = {"task", "benchmark", "drive", "period", "look_ahead"}  # may not change during a run


class PPOTrainer(Trainer):
    """Starts afresh or from a checkpoint. A resumed run plays episodes that it has not yet seen."""

    recipe: PPORecipe

    def __init__(
        self,
        recipe: PPORecipe,
        saved: dict[str, Any] | None = None,
        threads: int | None = None,
        ranks: Ranks = ALONE,
        device: str | Device = CPU,
    ) -> None:
        device = ranks.device(device)
        torch.set_num_threads(threads := ranks.threads(threads))
        self.recipe, self.ranks, self.step = recipe, ranks, saved["step"] if saved else 0
        batch, features, self.validation, self.card = prepare(recipe, threads, ranks, device)
        torch.manual_seed(seed := training_seed(recipe.seed, self.step, ranks.rank))
        observed = batch.reset(seed)
        self._statistics = EpisodeStatistics(batch.rows, ranks, device.name)
        agent = ActorCritic(features, recipe, observed).to(device.name)
        shapes = [tuple(each.shape) for each in agent.state_dict().values()]
        if ranks.broadcast(shapes) != shapes:
            raise RankError("the recipe's files differ between machines, and so do the networks")
        self.ppo = PPO(recipe, batch, agent, observed, ranks)
        self._limits_now = self.card.limits
        if saved:
            self._restore_card(saved.get("card", {}))
            try:
                self.ppo.load_state_dict(saved)
            except (KeyError, RuntimeError, ValueError):
                raise RunError(CHECKPOINT_MISMATCH) from None
        elif recipe.network and ranks.is_main:  # check now that it exports, not after training
            self.policy_file(recipe.network)

    def _restore_card(self, trained: dict[str, Any]) -> None:
        """Keep the card true to training, although the recipe's files may have been edited."""
        for key, now in self.card.model_dump(include=_FIXED).items():
            if trained.get(key, now) != now:
                raise RunError(
                    f"the run was trained with {key} {trained[key]}, but its scenario now has "
                    f"{now}; undo that change, or start a new run"
                )
        self.card = self.card.model_copy(update={"limits": trained.get("limits", self.card.limits)})

    def learn(self) -> dict[str, float]:
        met = {key: (*span, *self.card.limits[key]) for key, span in self._limits_now.items()}
        limits = {key: (min(values), max(values)) for key, values in met.items()}
        self.card = self.card.model_copy(update={"limits": limits})
        rollout = self.ppo.collect()
        losses = self.ppo.update(rollout, self.step / self.recipe.steps)
        results = rollout.results
        self.step += self.ppo.samples * self.recipe.hold
        for each in zip(results.rewards, results.ended, results.succeeded, strict=True):
            self._statistics.add(*each)
        return losses | self._statistics.means()

    def checkpoint(self) -> dict[str, Any]:
        card = self.card.model_dump(include={*_FIXED, "limits"})
        return {"step": self.step, "card": card} | self.ppo.state_dict()

    def policy(self) -> Actor:
        return Actor(deepcopy(self.ppo.agent).cpu(), list(self.card.inputs))
