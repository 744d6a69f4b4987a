"""Many games of Peekaboo in one set of arrays."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from socnav_rl.peekaboo import common
from socnav_sim.compute.devices import Device
from socnav_sim.engine.state import Array
from socnav_sim.peekaboo.maps import MapSource
from socnav_sim.peekaboo.state import PLAYING
from socnav_sim.worlds import MAX_WORLDS, check_integer


class PeekabooVectorEnv(VectorEnv[Any, Any, Any]):
    """A batch of games. Game i plays as `PeekabooEnv` does with the seed `seed + i`.

    Spaces:
        Observations are (envs, agents, 99) by default, and actions (envs, agents, 4). The info
        has `action_mask` (envs, agents, 12), true where a choice is open; `state` (envs, floats);
        and `active` and `team` (envs, agents).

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

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP, **common.METADATA}

    def __init__(
        self,
        num_envs: int = 1,
        map: MapSource = "four_rooms",  # noqa: A002
        render_mode: str | None = None,
        threads: int | None = None,
        device: str | Device = "cpu",
        **settings: Any,
    ) -> None:
        num_envs = check_integer("num_envs", num_envs, 1, MAX_WORLDS)
        self.game = game = common.new_game(map, num_envs, threads, settings, device)
        self.device = game.device
        self.num_envs, self.num_agents = game.agents.shape
        self.possible_agents = list(game.names)
        self.render_mode = render_mode
        self.single_observation_space = common.observation_space(game, self.num_agents)
        self.single_action_space = common.action_space(self.num_agents)
        self.single_state_space = common.state_space(game)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = common.action_space(self.num_envs, self.num_agents)
        self._screen = common.Screen(game, render_mode)
        self._cast = {
            field: game.device.take(
                np.broadcast_to(np.array(game.arena.agents[field]), game.agents.shape)
            )
            for field in ("active", "team")
        }

    def reset(
        self,
        *,
        seed: int | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Restart every game, or those in `options["reset_mask"]`."""
        sight = self.game.reset(seed, (options or {}).get("reset_mask"))
        return sight.observations, self._report()

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        outcome, final, episodes = self.game.step_and_restart(actions)
        info = self._report()
        info["team_reward"] = outcome.team_rewards
        if final is not None:
            info["_final_obs"] = outcome.endings != PLAYING
            info["final_obs"], info["final_state"] = final.observations, final.states
            info["ending"], info["winner"] = outcome.endings, episodes["winner"]
            info["length"] = episodes["steps"]
        rewards = outcome.own_rewards + outcome.team_rewards
        return outcome.sight.observations, rewards, outcome.terminated, outcome.truncated, info

    def _report(self) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        sight = self.game.sight
        return {"action_mask": sight.masks, "state": sight.states, **self._cast}

    def state(self) -> NDArray[np.float32]:
        """Return each game's global state."""
        return self.game.sight.states

    def render(self) -> Any:
        frame = self._screen.render()
        return None if frame is None else (frame,)

    def close_extras(self, **_: Any) -> None:
        self._screen.close()
