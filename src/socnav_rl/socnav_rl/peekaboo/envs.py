"""Peekaboo for PettingZoo, and many games of it in one set of arrays."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from socnav_rl.envs.parallel import Infos, TaskParallelEnv
from socnav_rl.envs.vector import Info, TaskVectorEnv, check_num_envs
from socnav_rl.peekaboo.task import PeekabooTask
from socnav_rl.tasks.base import Mask
from socnav_sim.compute.devices import Device
from socnav_sim.engine.state import Array
from socnav_sim.peekaboo.maps import MapSource
from socnav_sim.peekaboo.state import BRANCHES


class PeekabooEnv(TaskParallelEnv):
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

    metadata = TaskParallelEnv.metadata | {"name": "peekaboo_v0"}
    _expected_action = "[move, turn, jump, use]"

    def __init__(
        self,
        map: MapSource = "four_rooms",  # noqa: A002
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        task = PeekabooTask(1, 1, map=map, settings=settings)
        self.game = task.game
        super().__init__(task, render_mode, task.game.names)

    def render(self) -> Any:
        return super().render() if self.render_mode else None

    def _agent_space(self) -> Any:
        return self.task.observation_space["observation"]

    def _observations(self, observations: Any, names: list[str]) -> dict[str, Any]:  # noqa: ARG002
        return dict(zip(names, self.game.sight.observations[0], strict=True))

    def _reset_infos(self) -> Infos:
        return {name: self.task.agent_info(row) for name, row in self._rows.items()}


class PeekabooVectorEnv(TaskVectorEnv):
    """A batch of games. Game i plays as `PeekabooEnv` does with the seed `seed + i`.

    Spaces:
        Observations are (envs, agents, 99) by default, and actions (envs, agents, 4). The info
        has `action_mask` (envs, agents, 12), true where a choice is allowed; `state`
        (envs, floats); and `active` and `team` (envs, agents).

    Reward:
        (envs, agents): each agent's own plus its team's, which is also `info["team_reward"]`.

    End:
        `terminated` and `truncated` are (envs,). A game that ends starts again within the same
        step. On such a step the info also has `final_obs`, `final_state`, `ending`, `winner` and
        `length`, which hold for the games where `_final_obs` is true.

    Args:
        num_envs: How many games.
        map: A shipped map's name, a JSON file, its parsed content or a `Map`.
        render_mode: "human" or "rgb_array", of the first game.
        threads: The most threads to spread games over; by default, one for each core.
        device: "cpu", or "cuda" or "cuda:N", on which every array is a torch tensor.
        **settings: The fields of `socnav_sim.peekaboo.Settings`.

    >>> envs = PeekabooVectorEnv(num_envs=8, map="four_rooms")
    >>> observations, info = envs.reset(seed=0)
    >>> observations, rewards, terminated, truncated, info = envs.step(envs.action_space.sample())
    >>> observations.shape, rewards.shape, terminated.shape
    ((8, 2, 99), (8, 2), (8,))
    """

    metadata = TaskVectorEnv.metadata | {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        map: MapSource = "four_rooms",  # noqa: A002
        render_mode: str | None = None,
        threads: int | None = None,
        device: str | Device = "cpu",
        **settings: Any,
    ) -> None:
        task = PeekabooTask(check_num_envs(num_envs), threads, device, map, settings=settings)
        self.game = game = task.game
        self.num_agents, self.possible_agents = task.agents, list(game.names)
        self._roles = {
            key: game.device.take(
                np.broadcast_to(np.array(game.arena.agents[key]), game.agents.shape)
            )
            for key in ("active", "team")
        }
        super().__init__(num_envs, task, render_mode, AutoresetMode.SAME_STEP)

    def state(self) -> NDArray[np.float32]:
        """Return each game's global state."""
        return self.game.sight.states

    def render(self) -> Any:
        """Return a picture of the first game in `rgb_array` mode; otherwise show it."""
        if self.render_mode == "rgb_array":
            return (self._view().picture(),)
        return super().render() if self.render_mode else None

    def _make_spaces(self) -> None:
        game, self._action_axes = self.game, self.game.agents.shape
        shape = self.num_agents, game.observation_size
        self.single_observation_space = spaces.Box(0.0, 1.0, shape, np.float32)
        self.single_action_space = spaces.MultiDiscrete(np.tile(BRANCHES, (self.num_agents, 1)))
        self.single_state_space = spaces.Box(-np.inf, np.inf, (game.state_size,), np.float32)
        self.action_space = spaces.MultiDiscrete(np.tile(BRANCHES, (*game.agents.shape, 1)))

    def _observations(self, observations: Any) -> Array:  # noqa: ARG002
        return self.game.sight.observations

    def _results(self, step: Any) -> tuple[Array, Array, Array]:
        return step.rewards, step.outcome.terminated, step.outcome.truncated

    def _reset_info(self, mask: Mask) -> Info:  # noqa: ARG002
        sight = self.game.sight
        return {"action_mask": sight.masks, "state": sight.states, **self._roles}

    def _step_info(self, step: Any, mask: Mask) -> Info:
        return self._reset_info(mask) | {"team_reward": step.outcome.team_rewards}

    def _restart_within_step(self, step: Any, finished: Mask) -> tuple[None, Info]:
        final, episodes = self.game.restart_ended(finished)
        return None, self._step_info(step, finished) | {
            "_final_obs": finished,
            "final_obs": final.observations,
            "final_state": final.states,
            "ending": step.outcome.endings,
            "winner": episodes["winner"],
            "length": episodes["steps"],
        }
