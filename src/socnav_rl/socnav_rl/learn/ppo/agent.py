"""The actor and the critic, on one shared network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from socnav_rl.learn.features import Features
from socnav_rl.learn.networks import SetNetwork, perceptron, user_network
from socnav_rl.learn.ppo.batch import BatchObservation
from socnav_rl.learn.ppo.distributions import Categorical, Gaussian
from socnav_rl.learn.ppo.recipe import PPORecipe


def precision_on(device: torch.device) -> torch.dtype:
    """Where the processor has instructions for it, bfloat16 trains three times as fast."""
    if device.type == "cuda":
        fast = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        fast = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if fast else torch.float32


class Inputs(NamedTuple):
    """The network's inputs, with one row for each agent."""

    own: Tensor
    entities: Tensor
    states: Tensor
    masks: Tensor


class ActorCritic(nn.Module):
    """The policy and the value function. MAPPO's critic also sees the global state."""

    return_scale: Tensor  # the running mean and deviation by which value targets are normalised

    def __init__(self, features: Features, recipe: PPORecipe, example: BatchObservation) -> None:
        super().__init__()
        self.features, self._central = features, recipe.trainer == "mappo"
        self._precision = precision_on(example.states.device)
        own, entities, states, _ = (each.float().cpu() for each in self.encode(example))
        self.network = (
            user_network(recipe.network, own, entities, self._precision)
            if recipe.network
            else SetNetwork(own.shape[1], entities.shape[2], recipe.entity_width, recipe.widths)
        )
        width, choices = self.network(own, entities).shape[1], features.choices
        self.distribution = Gaussian(choices) if isinstance(choices, int) else Categorical(choices)
        self.actor, self.critic = nn.Linear(width, self.distribution.size), nn.Linear(width, 1)
        self.central = perceptron(width + states.shape[1], width, width) if self._central else None
        nn.init.orthogonal_(self.actor.weight, 0.01)
        nn.init.zeros_(self.actor.bias)
        self.register_buffer("return_scale", torch.tensor([0.0, 1.0]))

    def matrices_and_rest(self) -> tuple[list[nn.Parameter], list[nn.Parameter]]:
        """Return the weights of the hidden layers, and all other parameters."""
        heads = {self.actor.weight, self.critic.weight}
        matrices = [each for each in self.parameters() if each.ndim == 2 and each not in heads]
        return matrices, [each for each in self.parameters() if each not in set(matrices)]

    def encode(self, observed: BatchObservation) -> Inputs:
        observations = observed.observations
        own, entities = self.features(**observations)
        nothing = own[:, :0]
        states = observed.states if self._central else nothing
        masks = observations.get("action_mask", nothing)
        return Inputs(*(each.to(self._precision) for each in (own, entities, states, masks)))

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Return the actor's outputs, and the value, normalised by `return_scale`."""
        with torch.autocast(
            inputs.own.device.type, torch.bfloat16, self._precision != torch.float32
        ):
            hidden = joint = self.network(inputs.own, inputs.entities)
            if self.central is not None:
                joint = self.central(torch.cat([hidden, inputs.states], dim=1))
        exact = hidden.float()
        return self.actor(exact), self.critic(exact if joint is hidden else joint.float())[:, 0]


class Actor(nn.Module):
    """An agent as it is evaluated and exported: from an observation's parts to the action.

    A continuous action is the distribution's mean. A discrete one is still sampled, using a last
    input of noise, because an agent with no memory needs randomness to get out of a loop.
    """

    def __init__(self, agent: ActorCritic, names: list[str]) -> None:
        super().__init__()
        self.agent, self.names = agent, names

    def forward(self, *parts: Tensor) -> Tensor:
        agent, observations = self.agent, dict(zip(self.names, parts, strict=True))
        noise = observations.pop("noise", None)
        choices = agent.actor(agent.network(*agent.features(**observations)))
        if isinstance(agent.distribution, Categorical):
            choices = agent.distribution.sample(choices, observations.get("action_mask"), noise)
        return agent.features.action(choices, observations)
