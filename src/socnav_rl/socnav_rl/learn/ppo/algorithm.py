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
_SAMPLE_BYTES = 100  # per sample, besides its inputs: outputs, action, value and results
_MAX_GRADIENT_NORM = 1.0
_SCALE_RATE = 0.02  # of the running mean and deviation that normalise the value targets


class Rollout(NamedTuple):
    """The samples of one iteration. Tensors are (steps * rows, ...) unless noted."""

    inputs: Inputs
    choices: Tensor
    log_probs: Tensor
    values: Tensor  # (steps + 1, rows)
    results: StepResult  # each (steps, rows)


def gae(values: Tensor, results: StepResult, gamma: float, gae_lambda: float) -> Tensor:
    """Return generalised advantage estimates. A step in which a row did not act cuts the trace."""
    errors = results.rewards + gamma * values[1:] * ~results.terminated - values[:-1]
    estimates = torch.zeros_like(values)
    for t in reversed(range(len(errors))):
        estimates[t] = results.acted[t] * (errors[t] + gamma * gae_lambda * estimates[t + 1])
    return estimates[:-1]


class PPO:
    """Call `collect` and `update` in turn. Each rank brings its share of every minibatch."""

    def __init__(
        self,
        recipe: PPORecipe,
        batch: TaskBatch | MixedBatch,
        agent: ActorCritic,
        observed: BatchObservation,
        ranks: Ranks = ALONE,
    ) -> None:
        self.recipe, self.batch, self.agent, self.observed = recipe, batch, agent, observed
        own = batch.rows * recipe.rollout
        self.samples = int(*ranks.all_reduce(own))  # in the rollouts of all ranks
        self._ranks, self._share = ranks, own / self.samples
        self._minibatches = max(self.samples // recipe.minibatch, 1)
        if own < self._minibatches:
            raise UsageError(
                f"minibatch: {recipe.minibatch} is too few for {ranks.world_size} ranks"
            )
        with torch.no_grad():
            step = sum(each.nbytes for each in agent.encode(observed)) + _SAMPLE_BYTES * batch.rows
        needed = 2 * recipe.rollout * step  # joining the steps copies them
        device = device_of(observed.states.device)
        device.check_memory(needed, "a rollout", "lower worlds, rollout or entities")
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
        agent, taken, values, steps = self.agent, [], [], []
        for _ in range(self.recipe.rollout):
            inputs = agent.encode(self.observed)
            outputs, value = agent(inputs)
            choices = agent.distribution.sample(outputs, inputs.masks)
            actions = agent.features.action(choices, self.observed.observations)
            self.observed, results = self.batch.step(actions)
            taken.append((*inputs, outputs, choices))
            values.append(value)
            steps.append(results)
        values.append(agent(agent.encode(self.observed))[1])
        *parts, outputs, choices = map(torch.cat, zip(*taken, strict=True))
        inputs, (mean, std) = Inputs(*parts), agent.return_scale
        return Rollout(
            inputs,
            choices,
            agent.distribution.log_prob(outputs, inputs.masks, choices)[0],
            mean + std * torch.stack(values),
            StepResult(*map(torch.stack, zip(*steps, strict=True))),
        )

    def update(self, rollout: Rollout, progress: float) -> dict[str, float]:
        """Learn from a rollout, at a rate that falls to zero as `progress` goes from 0 to 1."""
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * (1 - progress)
        targets = self._targets(rollout, progress)
        columns = *rollout.inputs, rollout.choices, rollout.log_probs, *targets
        metrics = []
        for _ in range(self.recipe.epochs):
            order = torch.randperm(len(rollout.choices), device=rollout.choices.device)
            for rows in order.tensor_split(self._minibatches):
                own, entities, states, masks, *rest = (c.index_select(0, rows) for c in columns)
                metrics.append(self._gradient_step(Inputs(own, entities, states, masks), *rest))
        # Different processors round the same update differently, so the weights could drift apart.
        self._ranks.broadcast_tensors(self._weights)
        self._ranks.all_reduce_mean([means := torch.stack(metrics).mean(0)], self._share)
        names = "value_loss", "entropy", "kl_divergence", "gradient_norm"
        return dict(zip(names, means.tolist(), strict=True))

    def _targets(self, rollout: Rollout, progress: float) -> tuple[Tensor, Tensor]:
        """Return the normalised advantages, and the normalised value targets."""
        recipe, results, scale = self.recipe, rollout.results, self.agent.return_scale
        if progress < recipe.warm_up:
            # With the full social penalties from the start, the policy learns not to move at all.
            waived = (1 - progress / recipe.warm_up) * results.social_rewards
            results = results._replace(rewards=results.rewards - waived)
        estimates = gae(rollout.values, results, recipe.discount, recipe.trace_decay)
        advantage, acted = estimates.flatten(), results.acted.flatten()
        returns = advantage + rollout.values[:-1].flatten()
        mean, std = self._ranks.mean_and_std(returns.mean(), returns.std(), len(returns))
        scale.lerp_(torch.stack([mean, std + 1e-3]), _SCALE_RATE)
        std, mean = torch.std_mean(counted := advantage[acted], correction=0)
        mean, std = self._ranks.mean_and_std(mean, std, len(counted))
        return acted * (advantage - mean) / (std + 1e-8), (returns - scale[0]) / scale[1]

    def _gradient_step(
        self, inputs: Inputs, choices: Tensor, old_logp: Tensor, advantage: Tensor, returns: Tensor
    ) -> Tensor:
        recipe, agent = self.recipe, self.agent
        outputs, values = agent(inputs)
        log_prob, entropy = agent.distribution.log_prob(outputs, inputs.masks, choices)
        ratios = (log_prob - old_logp).exp()
        clipped = ratios.clamp(1 - recipe.clip, 1 + recipe.clip)
        surrogate = torch.minimum(ratios * advantage, clipped * advantage).mean()
        value_loss = (values - returns).square().mean()
        loss = _VALUE_WEIGHT * value_loss - surrogate - recipe.entropy * entropy
        if recipe.restraint:  # an L2 penalty: far past an action's limits, noise has no effect
            loss = loss + recipe.restraint * outputs.square().sum(1).mean()
        agent.zero_grad()
        loss.backward()
        gradients = [each.grad for each in agent.parameters() if each.grad is not None]
        self._ranks.all_reduce_mean(gradients, self._share)
        norm = torch.nn.utils.clip_grad_norm_(agent.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        for optimiser in self._optimisers:
            optimiser.step()
        divergence = (ratios - 1 - log_prob + old_logp).mean()
        return torch.stack([value_loss, entropy, divergence, norm]).detach()

    def state_dict(self) -> dict[str, Any]:
        optimisers = [each.state_dict() for each in self._optimisers]
        return {"agent": self.agent.state_dict(), "optimisers": optimisers}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.agent.load_state_dict(saved["agent"])
        for optimiser, state in zip(self._optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
