"""Peekaboo as an arena. One policy plays every agent."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from socnav_rl.evaluate.arena import Arena, Scene
from socnav_rl.peekaboo import common
from socnav_sim.engine.state import OBSTACLE, TABLE, WALL, Array
from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.state import FELL, PLAYING, RADIUS, SOLVED, STEP_SECONDS, TIME_UP


class PeekabooArena(Arena):
    """An agent observes a dictionary of `observation` and `action_mask`."""

    name = "Peekaboo"
    refills = False

    def __init__(self, source: str, worlds: int, threads: int | None = None) -> None:
        self.game = game = Game(source, worlds, threads=threads)
        super().__init__(worlds, len(game.names), STEP_SECONDS)
        self.threads = threads
        self._source, self._returns = source, np.zeros(game.agents.shape)
        self._screen = common.Screen(game, "rgb_array")
        self.action_space = common.action_space()
        mask = spaces.MultiBinary(game.sight.masks.shape[2])
        self.observation_space = spaces.Dict(
            observation=common.observation_space(game), action_mask=mask
        )

    @property
    def observations(self) -> dict[str, Array]:
        sight, rows = self.game.sight, self.game.agents.size
        return {
            "observation": sight.observations.reshape(rows, -1),
            "action_mask": sight.masks.reshape(rows, -1),
        }

    def begin(self, chosen: Array) -> None:
        self.game.reset(int(self.seeds[0]))
        self._returns[chosen] = 0

    def step(self, actions: Array) -> Array:
        outcome = self.game.step(np.reshape(actions, (self.worlds, self.agents, -1)))
        self._returns += outcome.own_rewards + outcome.team_rewards
        return outcome.endings != PLAYING

    def figures(self, worlds: Array) -> dict[str, Array]:
        episodes = self.game.state.episodes[worlds, None]
        duration, solved = episodes["steps"] * self.period, episodes["ending"] == SOLVED
        return {
            "success_rate": solved,
            "timeout_rate": episodes["ending"] == TIME_UP,
            "fall_rate": episodes["ending"] == FELL,
            "duration": duration,
            "navigation_time": np.where(solved, duration, np.nan),
            "return": self._returns[worlds],
            "goals_completed": self.game.state.goals["completed"][worlds],
            "wall_hits": self.game.state.agents["wall_hits"][worlds],
        }

    def setting(self) -> dict[str, Any]:
        parts = {"map": self.game.map, "settings": self.game.settings}
        definition = {name: part.model_dump(mode="json") for name, part in parts.items()}
        return {"scenario": Path(self._source).stem, "definition": definition}

    def bodies(self) -> Array:
        agents = self.game.state.agents
        return agents["x"] + 1j * agents["y"]

    def scene(self, world: int) -> Scene:
        state, fixed = self.game.state, self.game.arena.walls
        walls = np.concatenate([fixed[~fixed["movable"]], state.walls[world]])
        obstacles, goals = np.zeros(len(walls), OBSTACLE), state.goals[world]
        obstacles["x"], obstacles["y"] = walls["x"], walls["y"]
        obstacles["yaw"] = np.arctan2(walls["sin"], walls["cos"])
        obstacles["length"], obstacles["width"] = 2 * walls["half_length"], 2 * walls["half_width"]
        obstacles["kind"] = np.where(walls["movable"], TABLE, WALL)
        radii = np.full(self.agents, RADIUS)
        return Scene(obstacles, goals["x"] + 1j * goals["y"], self.agents, radii)

    def picture(self) -> Array:
        return self._screen.render()
