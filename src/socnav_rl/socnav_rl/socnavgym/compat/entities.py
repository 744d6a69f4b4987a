"""The people and objects of one world, with the attributes of SocNavGym's own classes.

Attributes read the engine's records on access, so a stored entity stays current in its episode.
"""

import math
from collections.abc import Iterator
from typing import Any

from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.engine import state as codes
from socnav_sim.engine.state import Record
from socnav_sim.rules.socnavgym.shapes import Shape, disc, overlap


def _field(name: str, scale: float = 1.0) -> Any:
    return property(lambda entity: scale * float(entity._record[name]))


class Entity:
    """A view of one record of one world."""

    __slots__ = ("_record", "_row", "_sim", "_world")
    name: str
    x, y = _field("x"), _field("y")

    def __init__(self, sim: SocNavGymWorlds, world: int, row: int) -> None:
        self._sim, self._world, self._row = sim, world, row
        self._record = self._find()

    def collides(self, other: "Entity") -> bool:
        """Return whether the two touch."""
        return any(overlap(a, b) for a in self._shapes() for b in other._shapes())

    def _find(self) -> Record:
        raise NotImplementedError

    def _shapes(self) -> Iterator[Shape]:
        yield disc(self.x, self.y, float(self._record["radius"]))

    def __reduce__(self) -> tuple[type, tuple[SocNavGymWorlds, int, int]]:
        return type(self), (self._sim, self._world, self._row)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entity) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash(self.__reduce__())

    def __repr__(self) -> str:
        return f"<{self.name} at ({self.x:.2f}, {self.y:.2f})>"


class Robot(Entity):
    """The robot. Its velocities are in its own frame."""

    __slots__ = ()
    id, name = 0, "robot"
    orientation, radius = _field("yaw"), _field("radius")
    goal_x, goal_y = _field("goal_x"), _field("goal_y")
    vel_x, vel_y, vel_a = _field("forward"), _field("leftward"), _field("yaw_rate")

    @property
    def type(self) -> str:
        return "holonomic" if self._sim.holonomic else "diff-drive"

    @property
    def touching(self) -> bool:
        """Whether the last step ended in contact with anything."""
        return bool(self._record["contact"])

    def _find(self) -> Record:
        return self._sim.state.robots[self._world, 0]


class Human(Entity):
    """A person, alone or in an interaction."""

    __slots__ = ()
    name = "human"
    orientation, width = _field("yaw"), _field("radius", 2.0)
    goal_x, goal_y = _field("goal_x"), _field("goal_y")

    @property
    def id(self) -> int:
        return int(self._sim.state.rules.people[self._world, self._row]["id"])

    @property
    def speed(self) -> float:
        return math.hypot(self._record["vx"], self._record["vy"])

    @property
    def policy(self) -> str:
        return "orca" if self._record["model"] == codes.ORCA else "sfm"

    def _find(self) -> Record:
        return self._sim.state.humans[self._world, self._row]


_THING_NAMES = {
    codes.WALL: "wall",
    codes.TABLE: "table",
    codes.PLANT: "plant",
    codes.LAPTOP: "laptop",
}


class Thing(Entity):
    """A wall, table, plant or laptop. A rectangle's `radius` reaches its corners."""

    __slots__ = ()
    orientation, radius = _field("yaw"), _field("radius")
    length = _field("half_length", 2.0)
    width = thickness = _field("half_width", 2.0)

    @property
    def id(self) -> int:
        return int(self._record["id"])

    @property
    def name(self) -> str:  # type: ignore[override]
        return _THING_NAMES[self._record["kind"]]

    def _find(self) -> Record:
        return self._sim.state.rules.things[self._world, self._row]

    def _shapes(self) -> Iterator[Shape]:
        yield Shape._make(float(self._record[name]) for name in Shape._fields)


class Group(Entity):
    """People who stand or walk together. It collides through its members."""

    __slots__ = ()
    name = "human-human-interaction"

    @property
    def type(self) -> str:
        return "moving" if self._record["moving"] else "stationary"

    @property
    def radius(self) -> float:
        return self._sim.config.human_human_interaction.interaction_radius

    @property
    def humans(self) -> list[Human]:
        sim, world = self._sim, self._world
        groups = sim.state.humans["group"][world].tolist()
        return [
            Human(sim, world, row) for row in rows_in_order(sim, world) if groups[row] == self._row
        ]

    def _find(self) -> Record:
        return self._sim.state.rules.parties[self._world, self._row]

    def _shapes(self) -> Iterator[Shape]:
        for human in self.humans:
            yield from human._shapes()


class Pair(Entity):
    """A person and their laptop, placed at the midpoint. Its row is the person's."""

    __slots__ = ()
    name = "human-laptop-interaction"
    x = property(lambda pair: (pair.human.x + pair.laptop.x) / 2)
    y = property(lambda pair: (pair.human.y + pair.laptop.y) / 2)

    @property
    def human(self) -> Human:
        return Human(self._sim, self._world, self._row)

    @property
    def laptop(self) -> Thing:
        return Thing(self._sim, self._world, int(self._record["laptop"]))

    def _find(self) -> Record:
        return self._sim.state.humans[self._world, self._row]

    def _shapes(self) -> Iterator[Shape]:
        yield from self.human._shapes()
        yield from self.laptop._shapes()


def rows_in_order(sim: SocNavGymWorlds, world: int) -> list[int]:
    """Return the rows of a world's people, in the order in which SocNavGym lists them."""
    rules = sim.state.rules
    tickets = rules.people["ticket"][world, : rules.rooms["people"][world]].tolist()
    return sorted(range(len(tickets)), key=tickets.__getitem__)
