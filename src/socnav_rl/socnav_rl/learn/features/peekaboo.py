"""The network's features for Peekaboo."""

import torch
from torch import Tensor

from socnav_rl.learn.features.base import Features
from socnav_rl.peekaboo.task import PeekabooTask
from socnav_sim.peekaboo.senses import AGENT_FLOATS

_FAR = 3.0  # metres that are scaled to 1


class PeekabooFeatures(Features):
    """The rays and the mask, which also tells an agent its role. There are no entities."""

    def __init__(self, task: PeekabooTask, entities: int) -> None:
        super().__init__(task, entities)
        settings = task.game.settings
        self._ray, self._length = len(settings.tags) + 2, settings.ray_length

    def critic_state(self, task: PeekabooTask) -> Tensor:
        """Return the state of the agent that is being valued, and then the global state."""
        agents = torch.as_tensor(task.global_state())[:, : AGENT_FLOATS * task.agents]
        return torch.cat([agents.reshape(task.rows, -1), super().critic_state(task)], dim=1)

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        metres = observation[:, self._ray - 1 :: self._ray] * self._length
        own = torch.cat([observation, metres / _FAR, 1 / (0.5 + metres), action_mask], dim=1)
        return own, own.new_zeros(own.shape[0], 0, 0)
