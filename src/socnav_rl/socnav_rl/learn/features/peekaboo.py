"""Peekaboo. One policy plays every agent, so opposing teams learn by self-play."""

import torch
from torch import Tensor

from socnav_rl.learn.features.base import Batch, Features, Feedback, Sight
from socnav_sim.engine.state import Array
from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.senses import AGENT_FLOATS
from socnav_sim.peekaboo.state import BRANCHES, PLAYING

_FAR = 3.0  # metres: what counts as 1


class PeekabooBatch(Batch):
    """The critic sees the global state, and which agent it is valuing."""

    def __init__(self, game: Game) -> None:
        self.game, self.rows, self._agents = game, game.agents.size, len(game.names)

    def reset(self, seed: int) -> Sight:
        self.game.reset(seed)
        return self._sight()

    def step(self, actions: Tensor) -> tuple[Sight, Feedback]:
        game = self.game
        over = game.device.view(game.state.episodes["ending"]) != PLAYING
        outcome = game.step(actions.reshape(game.worlds, self._agents, -1))
        if game.device.any(over):
            game.restart(over)
        ended, solved = (outcome.endings != PLAYING) & ~over, outcome.terminated & ~over
        flags = map(self._for_each_agent, (~over, ended, solved, solved))
        rewards = torch.as_tensor(outcome.own_rewards + outcome.team_rewards).ravel()
        return self._sight(), Feedback(rewards, torch.zeros_like(rewards), *flags)

    def _sight(self) -> Sight:
        observations, masks, states = map(torch.as_tensor, self.game.sight)
        own = states[:, : AGENT_FLOATS * self._agents].reshape(self.rows, -1)
        seen = {
            "observation": observations.view(self.rows, -1),
            "action_mask": masks.view(self.rows, -1).float(),
        }
        return Sight(seen, torch.cat([own, self._for_each_agent(states)], dim=1))

    def _for_each_agent(self, by_world: Array) -> Tensor:
        return torch.as_tensor(by_world).repeat_interleave(self._agents, dim=0)


class PeekabooFeatures(Features):
    """The rays and the mask, which also tells an agent its role. There are no entities."""

    choices = tuple(BRANCHES)

    def __init__(self, game: Game) -> None:
        super().__init__()
        self._ray, self._length = len(game.settings.tags) + 2, game.settings.ray_length

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        metres = observation[:, self._ray - 1 :: self._ray] * self._length
        own = torch.cat([observation, metres / _FAR, 1 / (0.5 + metres), action_mask], dim=1)
        return own, own.new_zeros(own.shape[0], 0, 0)
