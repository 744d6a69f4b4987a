"""Proximal policy optimisation (Schulman and others, 2017). With a central critic it is MAPPO."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from socnav_rl.learn.distributed import ALONE, Ranks
from socnav_rl.learn.ppo.agent import ActorCritic, Inputs
from socnav_rl.learn.ppo.batch import BatchObservation, MixedBatch, StepResult, TaskBatch
from socnav_rl.learn.ppo.recipe import PPORecipe
from socnav_sim.device_choice import device_of
from socnav_sim.errors import UsageError

_VALUE_WEIGHT = 0.5
_SAMPLE_BYTES = 100  # beside its inputs: outputs, choice, value and feedback
_LONGEST_GRADIENT = 1.0
_SCALE_RATE = 0.02  # at which the critic's units follow the returns


class Rollout(NamedTuple):
    """Every row's last few steps. The tensors hold them step after step."""

    inputs: Inputs
    choices: Tensor
    log_probabilities: Tensor
    values: Tensor  # (steps + 1, rows)
    feedback: StepResult  # each (steps, rows)


def advantages(values: Tensor, feedback: StepResult, discount: float, trace_decay: float) -> Tensor:
    """Return generalised advantage estimates. A step in which a row did not act cuts the trace."""
    errors = feedback.rewards + discount * values[1:] * ~feedback.terminated - values[:-1]
    estimates = torch.zeros_like(values)
    for t in reversed(range(len(errors))):
        estimates[t] = feedback.acted[t] * (errors[t] + discount * trace_decay * estimates[t + 1])
    return estimates[:-1]


class PPO:
    """Call `collect` and `improve` in turn. Each rank brings its share of every minibatch."""

    def __init__(
        self,
        recipe: PPORecipe,
        batch: TaskBatch | MixedBatch,
        agent: ActorCritic,
        sight: BatchObservation,
        ranks: Ranks = ALONE,
    ) -> None:
        self.recipe, self.batch, self.agent, self.sight = recipe, batch, agent, sight
        own = batch.rows * recipe.rollout
        self.samples = int(*ranks.all_reduce(own))  # in the rollouts of all ranks
        self._ranks, self._share = ranks, own / self.samples
        self._minibatches = max(self.samples // recipe.minibatch, 1)
        if own < self._minibatches:
            raise UsageError(
                f"minibatch: {recipe.minibatch} is too few for {ranks.world_size} ranks"
            )
        with torch.no_grad():
            step = sum(each.nbytes for each in agent.take(sight)) + _SAMPLE_BYTES * batch.rows
        needed, device = 2 * recipe.rollout * step, sight.states.device  # joining the steps copies
        device_of(device).check_memory(needed, "a rollout", "lower worlds, rollout or entities")
        self._weights = [each for each in agent.state_dict().values() if each.is_floating_point()]
        ranks.broadcast_tensors(self._weights)
        # Muon, which orthogonalises each update, learns from fewer steps than Adam does.
        matrices, rest = agent.matrices_and_rest()
        self._optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Adam(rest, recipe.learning_rate, eps=1e-6, fused=True),
            torch.optim.Muon([{"params": matrices}], recipe.matrix_rate, 0.01, momentum=0.9),
        ]

    @torch.no_grad()
    def collect(self) -> Rollout:
        """Play `rollout` actions in every world."""
        agent, taken, values, feedbacks = self.agent, [], [], []
        for _ in range(self.recipe.rollout):
            inputs = agent.take(self.sight)
            outputs, value = agent(inputs)
            choices = agent.distribution.sample(outputs, inputs.masks)
            actions = agent.features.action(choices, self.sight.observations)
            self.sight, feedback = self.batch.step(actions)
            taken.append((*inputs, outputs, choices))
            values.append(value)
            feedbacks.append(feedback)
        values.append(agent(agent.take(self.sight))[1])
        *parts, outputs, choices = map(torch.cat, zip(*taken, strict=True))
        inputs, (mean, deviation) = Inputs(*parts), agent.return_scale
        return Rollout(
            inputs,
            choices,
            agent.distribution.log_prob(outputs, inputs.masks, choices)[0],
            mean + deviation * torch.stack(values),
            StepResult(*map(torch.stack, zip(*feedbacks, strict=True))),
        )

    def improve(self, rollout: Rollout, progress: float) -> dict[str, float]:
        """Learn from a rollout, at a rate that falls to zero as `progress` goes from 0 to 1."""
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * (1 - progress)
        columns = *rollout.inputs, *rollout[1:3], *self._targets(rollout, progress)
        figures = []
        for _ in range(self.recipe.epochs):
            order = torch.randperm(len(rollout.choices), device=rollout.choices.device)
            for rows in order.tensor_split(self._minibatches):
                own, entities, states, masks, *rest = (c.index_select(0, rows) for c in columns)
                figures.append(self._descend(Inputs(own, entities, states, masks), *rest))
        self._ranks.broadcast_tensors(
            self._weights
        )  # unlike processors round the same update differently
        self._ranks.all_reduce_mean([means := torch.stack(figures).mean(0)], self._share)
        names = "value_loss", "entropy", "kl_divergence", "gradient_norm"
        return dict(zip(names, means.tolist(), strict=True))

    def _targets(self, rollout: Rollout, progress: float) -> tuple[Tensor, Tensor]:
        """Return the normalised advantages, and the returns in the critic's units."""
        recipe, feedback, scale = self.recipe, rollout.feedback, self.agent.return_scale
        if progress < recipe.warm_up:  # a novice that is fined in full learns to stay at home
            waived = (1 - progress / recipe.warm_up) * feedback.social_rewards
            feedback = feedback._replace(rewards=feedback.rewards - waived)
        estimates = advantages(rollout.values, feedback, recipe.discount, recipe.trace_decay)
        gains, acted = estimates.flatten(), feedback.acted.flatten()
        returns = gains + rollout.values[:-1].flatten()
        mean, deviation = self._ranks.mean_and_std(returns.mean(), returns.std(), len(returns))
        scale.lerp_(torch.stack([mean, deviation + 1e-3]), _SCALE_RATE)
        deviation, mean = torch.std_mean(counted := gains[acted], correction=0)
        mean, deviation = self._ranks.mean_and_std(mean, deviation, len(counted))
        return acted * (gains - mean) / (deviation + 1e-8), (returns - scale[0]) / scale[1]

    def _descend(
        self, inputs: Inputs, choices: Tensor, before: Tensor, gains: Tensor, returns: Tensor
    ) -> Tensor:
        recipe, agent = self.recipe, self.agent
        outputs, values = agent(inputs)
        now, entropy = agent.distribution.log_prob(outputs, inputs.masks, choices)
        ratios = (now - before).exp()
        clipped = ratios.clamp(1 - recipe.clip, 1 + recipe.clip)
        gain = torch.minimum(ratios * gains, clipped * gains).mean()
        value_loss = (values - returns).square().mean()
        loss = _VALUE_WEIGHT * value_loss - gain - recipe.entropy * entropy
        if recipe.restraint:  # far past an action's limits, exploring changes nothing
            loss = loss + recipe.restraint * outputs.square().sum(1).mean()
        agent.zero_grad()
        loss.backward()
        gradients = [each.grad for each in agent.parameters() if each.grad is not None]
        self._ranks.all_reduce_mean(gradients, self._share)
        norm = torch.nn.utils.clip_grad_norm_(agent.parameters(), _LONGEST_GRADIENT, foreach=True)
        for optimiser in self._optimisers:
            optimiser.step()
        divergence = (ratios - 1 - now + before).mean()
        return torch.stack([value_loss, entropy, divergence, norm]).detach()

    def state_dict(self) -> dict[str, Any]:
        optimisers = [each.state_dict() for each in self._optimisers]
        return {"agent": self.agent.state_dict(), "optimisers": optimisers}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.agent.load_state_dict(saved["agent"])
        for optimiser, state in zip(self._optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
