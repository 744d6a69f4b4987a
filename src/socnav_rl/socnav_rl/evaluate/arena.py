"""What the evaluation needs of a task: worlds that begin at a seed, step, end and give figures."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space

from socnav_sim.engine.state import Array
from socnav_sim.files.user_code import sha256_of
from socnav_sim.worlds import Worlds


class Scene(NamedTuple):
    """What stays put in a plot of an episode. Points are complex numbers."""

    obstacles: Array  # OBSTACLE
    goals: Array
    robots: int  # the first so many bodies; the others are people
    radii: Array  # of the bodies


class Arena(ABC):
    """A batch of worlds with `agents` in each. Observations and actions have a row per agent."""

    name: str  # of the task
    observation_space: Space[Any]  # of one agent
    action_space: Space[Any]
    observations: Any  # an array, or a dictionary of arrays
    refills = True  # a world can begin its next episode while others go on
    threads: int | None = 1  # that it computes on; None is one for each core

    def __init__(self, worlds: int, agents: int, period: float) -> None:
        self.worlds, self.agents, self.period = worlds, agents, period
        self.seeds = np.zeros(worlds, np.int64)
        self.running = np.zeros(worlds, np.bool_)
        self.fresh = np.zeros(worlds, np.bool_)  # at the first step of an episode

    def rows(self, worlds: Array) -> list[int]:
        """Return the rows of the agents in the worlds of a mask."""
        rows: list[int] = np.flatnonzero(np.repeat(worlds, self.agents)).tolist()
        return rows

    @cached_property
    def lanes(self) -> Sequence["Arena"]:
        """Arenas of the same episodes that share out its worlds and threads, if that is faster."""
        return [self]

    @abstractmethod
    def begin(self, chosen: Array) -> None:
        """Start the episodes of `seeds` in the worlds of a mask."""

    @abstractmethod
    def step(self, actions: Any) -> Array:
        """Follow the actions, and return a mask of the worlds whose episode is over."""

    @abstractmethod
    def figures(self, worlds: Array) -> dict[str, Array]:
        """Return the figures of the episodes that have just ended there, as (worlds, agents)."""

    @abstractmethod
    def setting(self) -> dict[str, Any]:
        """Return what is needed to set it up again, as plain data."""

    @abstractmethod
    def bodies(self) -> Array:
        """Return where everybody is, as (worlds, bodies) complex numbers; NaN for nobody."""

    @abstractmethod
    def scene(self, world: int) -> Scene:
        """Return the rest of a plot."""

    def picture(self) -> Array:
        """Return the first world as RGB pixels."""
        raise NotImplementedError


def bodies_of(robots: Array, humans: Array) -> Array:
    """Return `Arena.bodies` for ROBOT and HUMAN records."""
    people = np.where(humans["active"], humans["x"] + 1j * humans["y"], np.nan)
    return np.concatenate([robots["x"] + 1j * robots["y"], people], axis=1, dtype=np.complex64)


def scene_of(obstacles: Array, robots: Array, humans: Array) -> Scene:
    """Return `Arena.scene` for the records of one world."""
    radii = np.concatenate([robots["radius"], humans["radius"]])
    return Scene(obstacles, robots["goal_x"] + 1j * robots["goal_y"], len(robots), radii)


class SimulatedArena(Arena):
    """An arena on the engine's worlds."""

    sim: Worlds

    def seed_worlds(self, chosen: Array) -> None:
        episodes = self.sim.state.episodes
        episodes["seed"][chosen], episodes["number"][chosen] = self.seeds[chosen], 0

    def setting(self) -> dict[str, Any]:
        scenario = self.sim.scenario
        content = (scenario.socnavgym or scenario).model_dump(mode="json")
        setting = {"scenario": scenario.name, "definition": content}
        if (floor := scenario.occupancy) is not None:
            place = np.array([*floor.cells.shape, floor.resolution, *floor.origin], "<f8")
            cells = floor.cells if floor.unmapped is None else floor.cells - floor.unmapped
            setting["map_sha256"] = sha256(place.tobytes() + cells.tobytes()).hexdigest()
        if scenario.replay is not None:
            setting["replay_sha256"] = sha256_of(scenario.replay.file)
        if files := scenario.user_files:
            setting["code_sha256"] = {str(file): sha256_of(file) for file in files}
        return setting

    def bodies(self) -> Array:
        return bodies_of(self.sim.state.robots, self.sim.state.humans)

    def scene(self, world: int) -> Scene:
        state = self.sim.state
        return scene_of(self.sim.obstacles(world), state.robots[world], state.humans[world])

    def picture(self) -> Array:
        return self._painter.paint(self.sim)

    @cached_property
    def _painter(self) -> Any:
        from socnav_sim.render.painter import Painter

        return Painter()
