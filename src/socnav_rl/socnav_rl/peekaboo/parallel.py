"""Peekaboo as a PettingZoo parallel environment."""

from itertools import accumulate, pairwise
from typing import Any, NoReturn

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from socnav_rl.joint_action import check_names
from socnav_rl.peekaboo import common
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import show
from socnav_sim.peekaboo.maps import MapSource
from socnav_sim.peekaboo.state import BRANCHES, ENDINGS, PLAYING, SOLVED

_EXPECTED = "expected [move, turn, jump, use]"
_BRANCH_SLICES = [slice(*ends) for ends in pairwise(accumulate(BRANCHES, initial=0))]

Infos = dict[str, dict[str, Any]]


class PeekabooEnv(ParallelEnv):
    """One game of Peekaboo, whose agents are named `active_0`, `passive_0` and so on.

    Spaces:
        An observation is 99 floats by default: for each of nine rays, nine tags, a miss flag and
        a distance. An action is MultiDiscrete [5, 3, 2, 2]: move, turn, jump and use.

    Reward:
        The agent's own plus its team's; `info["team_reward"]` is the team's part. An info also
        has `role`, `team`, and `action_mask` in the form that `action_space.sample` takes.

    Start:
        As the map says. A seed fixes this episode and all that follow.

    End:
        For all agents at once. It terminates when every goal is complete, and is truncated at
        `max_steps` or by a fall. The last infos have `ending`, and the `winner` (-1 for none).

    Args:
        map: A shipped map's name, a JSON file, its parsed content or a `Map`.
        render_mode: "human" or "rgb_array".
        **settings: The fields of `socnav_sim.peekaboo.Settings`.

    >>> env = PeekabooEnv(map="four_rooms")
    >>> observations, infos = env.reset(seed=0)
    >>> env.agents, observations["active_0"].shape
    (['active_0', 'passive_0'], (99,))
    """

    metadata = {"name": "peekaboo_v0", "is_parallelizable": True, **common.METADATA}

    def __init__(
        self,
        map: MapSource = "four_rooms",  # noqa: A002
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.game = game = common.new_game(map, 1, 1, settings)
        self.render_mode = render_mode
        self.possible_agents = list(game.names)
        self.agents: list[str] = []
        self.observation_spaces = {name: common.observation_space(game) for name in game.names}
        self.action_spaces = {name: common.action_space() for name in game.names}
        self.state_space = common.state_space(game)
        self._screen = common.Screen(game, render_mode)

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.MultiDiscrete:
        return self.action_spaces[agent]

    def reset(
        self,
        seed: int | None = None,
        options: dict[str, Any] | None = None,  # noqa: ARG002
    ) -> tuple[dict[str, Any], Infos]:
        self.game.reset(seed)
        self.agents = list(self.possible_agents)
        return self._report([0.0] * len(self.agents))

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        names = self.agents
        if not names:
            raise UsageError("no episode is under way; call reset() first")
        try:
            choices = np.array([[actions[name] for name in names]])
        except (LookupError, TypeError, ValueError):
            self._refuse(actions)
        if len(actions) != len(names) or choices.shape[2:] != (len(BRANCHES),):
            self._refuse(actions)
        outcome = self.game.step(choices)
        ending = outcome.endings.item()
        rewards = (outcome.own_rewards + outcome.team_rewards).tolist()[0]
        observations, infos = self._report(outcome.team_rewards.tolist()[0])
        if ending != PLAYING:
            self.agents = []
            for info in infos.values():
                info.update(ending=ENDINGS[ending], winner=int(self.game.episodes.winner[0]))
        return (
            observations,
            dict(zip(names, rewards, strict=True)),
            dict.fromkeys(names, ending == SOLVED),
            dict.fromkeys(names, ending > SOLVED),
            infos,
        )

    def _refuse(self, actions: dict[str, Any]) -> NoReturn:
        """Say what is wrong with the actions. Looking for it at every step would be slow."""
        check_names(actions, self.agents, self.agents)
        for name, action in actions.items():
            if np.array(action, object).shape != (len(BRANCHES),):
                raise UsageError(f"action of {name}: {_EXPECTED}, got {show(action)}")
        raise UsageError(f"actions: {_EXPECTED}, each one number")

    def _report(self, team_rewards: list[float]) -> tuple[dict[str, Any], Infos]:
        game, observations, infos = self.game, {}, {}
        masks = game.sight.masks.view(np.int8)
        for i, name in enumerate(game.names):
            observations[name] = game.sight.observations[0, i]
            infos[name] = {
                "action_mask": tuple(map(masks[0, i].__getitem__, _BRANCH_SLICES)),
                "role": game.roles[i],
                "team": game.teams[i],
                "team_reward": team_rewards[i],
            }
        if self.render_mode == "human":
            self.render()
        return observations, infos

    def state(self) -> NDArray[np.float32]:
        """Return every agent's pose and role, every goal, every movable wall, and the time."""
        return np.array(self.game.sight.states[0])

    def render(self) -> NDArray[np.uint8] | None:
        return self._screen.render()

    def close(self) -> None:
        self._screen.close()
