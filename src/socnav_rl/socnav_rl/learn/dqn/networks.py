"""The DQN's features, its two encoders, its dueling head, and the policy that is exported."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn

from socnav_rl.learn.dqn.recipe import DQNRecipe
from socnav_rl.learn.features.base import tensors
from socnav_rl.learn.features.socnavgym import SocNavGymFeatures
from socnav_rl.learn.networks import SetNetwork, perceptron
from socnav_rl.socnavgym.spaces import ACTIONS
from socnav_rl.socnavgym.task import SocNavGymTask

_HEADS = 4
_MASKED = -1e4  # added to the attention scores of padding, to mask it


class FlatFeatures(nn.Module):
    """The robot's features and then each entity's, since n-step replay takes no dictionaries."""

    def __init__(self, task: SocNavGymTask, entities: int) -> None:
        super().__init__()
        most = sum(rows for kind, rows in task.sim.capacity.items() if kind != "walls")
        self.features = SocNavGymFeatures(task, max(min(entities, most), 1))
        own, rows = self.features(**tensors(task.result.observations))
        self.own, self.entity = own.shape[1], rows.shape[2]
        self.size = self.own + rows[0].numel()

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        own, entities = self.features(**observations)
        return torch.cat([own, entities.flatten(1)], dim=1)


class EntityTransformer(nn.Module):
    """One encoder layer over the robot and the entities, then an MLP over the pooled tokens."""

    def __init__(self, own: int, entity: int, entity_width: int, widths: list[int]) -> None:
        super().__init__()
        self.robot, self.each = perceptron(own, entity_width), perceptron(entity, entity_width)
        self.encoder = nn.TransformerEncoderLayer(
            entity_width,
            math.gcd(_HEADS, entity_width),
            dim_feedforward=entity_width,
            dropout=0.0,
            batch_first=True,
            norm_first=True,
        )
        self.trunk = perceptron(own + 2 * entity_width, *widths)

    def forward(self, own: Tensor, entities: Tensor) -> Tensor:
        tokens = torch.cat([self.robot(own)[:, None], self.each(entities)], dim=1)
        present = nn.functional.pad(entities[..., 0], (1, 0), value=1.0)
        tokens = self.encoder(tokens, src_key_padding_mask=_MASKED * (1 - present))
        pooled = (present[..., None] * tokens).mean(dim=1)
        return self.trunk(torch.cat([own, tokens[:, 0], pooled], dim=1))


class EntityExtractor(BaseFeaturesExtractor):
    """Splits a flat vector into the robot's features and each entity's, and encodes them."""

    def __init__(self, space: spaces.Box, own: int, entity: int, recipe: DQNRecipe) -> None:
        super().__init__(space, recipe.widths[-1])
        self._own, self._entity = own, entity
        kind = EntityTransformer if recipe.transformer else SetNetwork
        self.network = kind(own, entity, recipe.entity_width, recipe.widths)

    def forward(self, flat: Tensor) -> Tensor:
        entities = flat[:, self._own :].unflatten(1, (-1, self._entity)).contiguous()
        return self.network(flat[:, : self._own], entities)


class DuelingHead(nn.Module):
    """Q(s, a) = V(s) + A(s, a) − the mean of A(s, ·), as in Wang et al. (2016)."""

    def __init__(self, features: int, widths: list[int], actions: int) -> None:
        super().__init__()
        self.value, self.advantage = (
            perceptron(features, *widths).append(nn.Linear(widths[-1], outputs))
            for outputs in (1, actions)
        )

    def forward(self, features: Tensor) -> Tensor:
        advantages = self.advantage(features)
        return self.value(features) + advantages - advantages.mean(dim=1, keepdim=True)


class DuelingPolicy(DQNPolicy):
    """A `DQNPolicy` with a dueling head. `net_arch` gives the hidden layers of each stream."""

    def make_q_net(self) -> QNetwork:
        network: Any = super().make_q_net()
        network.q_net = DuelingHead(
            network.features_dim, network.net_arch, int(network.action_space.n)
        )
        return network.to(self.device)


class GreedyPolicy(nn.Module):
    """Maps the parts of an observation, in the order of `keys`, to the best (vx, vy, va)."""

    actions: Tensor

    def __init__(self, keys: Sequence[str], features: FlatFeatures, q_net: nn.Module) -> None:
        super().__init__()
        self._keys, self.features, self.q_net = keys, features, q_net
        self.register_buffer("actions", torch.tensor(ACTIONS))

    def forward(self, *parts: Tensor) -> Tensor:
        flat = self.features(dict(zip(self._keys, parts, strict=True)))
        return self.actions[self.q_net(flat).argmax(dim=1)]
