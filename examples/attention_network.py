"""A network of one's own, in which the robot attends to some people more than to others.

socnav train ppo --scenario crowdnav_pp --network examples/attention_network.py:Attention
"""

import torch
from torch import Tensor, nn


class Attention(nn.Module):
    """`own` and `entity` are how many features the robot has, and each person."""

    def __init__(self, own: int, entity: int) -> None:
        super().__init__()
        self.each = nn.Sequential(nn.Linear(entity, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.query = nn.Linear(own, 64)
        self.trunk = nn.Sequential(nn.Linear(own + 64, 128), nn.ReLU(), nn.Linear(128, 128))

    def forward(self, own: Tensor, entities: Tensor) -> Tensor:
        present, people = entities[..., :1], self.each(entities)
        scores = people @ self.query(own)[..., None] / 8 - 1e4 * (1 - present)
        heeded = (scores.softmax(dim=1) * present).mT @ people
        return self.trunk(torch.cat([own, heeded[:, 0]], dim=1)).relu()
