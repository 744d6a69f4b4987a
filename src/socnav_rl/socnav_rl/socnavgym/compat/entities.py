"""The read-only attributes of SocNavGym's environment, and of its people and objects.

Attributes read the engine's records on access, so a stored entity stays current in its episode.
"""

import math
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socnav_rl.socnavgym.spaces import largest_radii
from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.engine import state as codes
from socnav_sim.engine.state import Record
from socnav_sim.rules.socnavgym.placement import Shape, disc, overlap
from socnav_sim.scenario.socnavgym import SocNavGymConfig


def _field(name: str, scale: float = 1.0) -> Any:
    return property(lambda entity: scale * float(entity._record[name]))


class Entity:
    """A view of one record of one world."""

    __slots__ = ("_record", "_row", "_sim", "_world")
    name: str
    _array: Any  # gets the array that holds its record from a `State`
    x, y = _field("x"), _field("y")

    def __init__(self, sim: SocNavGymWorlds, world: int, row: int) -> None:
        self._sim, self._world, self._row = sim, world, row
        self._record: Record = self._array(sim.state)[world, row]

    def collides(self, other: "Entity") -> bool:
        """Return whether the two touch."""
        return any(overlap(a, b) for a in self._shapes() for b in other._shapes())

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
    id, name, _array = 0, "robot", attrgetter("robots")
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


class Human(Entity):
    """A person, alone or in an interaction."""

    __slots__ = ()
    name, _array = "human", attrgetter("humans")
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


_THING_NAMES = {
    codes.WALL: "wall",
    codes.TABLE: "table",
    codes.PLANT: "plant",
    codes.LAPTOP: "laptop",
}


class Thing(Entity):
    """A wall, table, plant or laptop. A rectangle's `radius` reaches its corners."""

    __slots__ = ()
    _array = attrgetter("rules.things")
    orientation, radius = _field("yaw"), _field("radius")
    length = _field("half_length", 2.0)
    width = thickness = _field("half_width", 2.0)

    @property
    def id(self) -> int:
        return int(self._record["id"])

    @property
    def name(self) -> str:  # type: ignore[override]
        return _THING_NAMES[self._record["kind"]]

    def _shapes(self) -> Iterator[Shape]:
        yield Shape._make(float(self._record[name]) for name in Shape._fields)


class Group(Entity):
    """People who stand or walk together. It collides through its members."""

    __slots__ = ()
    name, _array = "human-human-interaction", attrgetter("rules.parties")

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
        return [Human(sim, world, i) for i in _people_order(sim, world) if groups[i] == self._row]

    def _shapes(self) -> Iterator[Shape]:
        for human in self.humans:
            yield from human._shapes()


class Pair(Entity):
    """A person and their laptop, placed at the midpoint. Its row is the person's."""

    __slots__ = ()
    name, _array = "human-laptop-interaction", attrgetter("humans")
    x = property(lambda pair: (pair.human.x + pair.laptop.x) / 2)
    y = property(lambda pair: (pair.human.y + pair.laptop.y) / 2)

    @property
    def human(self) -> Human:
        return Human(self._sim, self._world, self._row)

    @property
    def laptop(self) -> Thing:
        return Thing(self._sim, self._world, int(self._record["laptop"]))

    def _shapes(self) -> Iterator[Shape]:
        yield from self.human._shapes()
        yield from self.laptop._shapes()


def _people_order(sim: SocNavGymWorlds, world: int) -> list[int]:
    """Return the rows of a world's people, in the order in which SocNavGym lists them."""
    rules = sim.state.rules
    tickets = rules.people["ticket"][world, : rules.rooms["people"][world]].tolist()
    return sorted(range(len(tickets)), key=tickets.__getitem__)


class WorldAttributes:
    """SocNavGym's attributes of one world: those listed here, and each config key in capitals."""

    sim: SocNavGymWorlds
    _world = 0

    MAP_X = property(lambda self: float(self.sim.state.rules.rooms["map_x"][self._world]))
    MAP_Y = property(lambda self: float(self.sim.state.rules.rooms["map_y"][self._world]))
    GOAL_THRESHOLD = property(lambda self: self.ROBOT_RADIUS + self.GOAL_RADIUS)
    TABLE_RADIUS = property(lambda self: largest_radii(self.sim.config)["tables"])
    LAPTOP_RADIUS = property(lambda self: largest_radii(self.sim.config)["laptops"])
    ROBOT_TYPE = property(lambda self: self.robot.type)

    static_humans = property(lambda self: self._individuals(Human, codes.STANDING))
    dynamic_humans = property(lambda self: self._individuals(Human, codes.WALKING))
    h_l_interactions = property(lambda self: self._individuals(Pair, codes.WORKING))
    moving_interactions = property(lambda self: self._groups(codes.WALKING))
    static_interactions = property(lambda self: self._groups(codes.TALKING))
    walls = property(lambda self: self._things(codes.WALL))
    tables = property(lambda self: self._things(codes.TABLE))
    plants = property(lambda self: self._things(codes.PLANT))
    laptops = property(lambda self: self._things(codes.LAPTOP), doc="Those that nobody uses.")

    @property
    def ticks(self) -> int:
        """Steps taken in this episode."""
        return int(self.sim.state.episodes["tick"][self._world])

    @property
    def robot(self) -> Robot:
        return Robot(self.sim, self._world, 0)

    def get_robot_frame_coordinates(self, coord: ArrayLike) -> NDArray[np.float64]:
        """Convert points of shape (N, 2) from the world's frame to the robot's."""
        robot = self.robot
        cos, sin = np.cos(robot.orientation), np.sin(robot.orientation)
        return (np.asarray(coord, np.float64) - (robot.x, robot.y)) @ ((cos, -sin), (sin, cos))

    def _people_with(self, activity: int) -> Iterator[tuple[int, int]]:
        """Yield the row and the group of everybody with that activity."""
        humans = self.sim.state.humans[self._world]
        activities, groups = humans["activity"].tolist(), humans["group"].tolist()
        if activity in activities:
            for row in _people_order(self.sim, self._world):
                if activities[row] == activity:
                    yield row, groups[row]

    def _individuals(self, kind: type, activity: int) -> list[Any]:
        rows = (row for row, group in self._people_with(activity) if group == codes.NONE)
        return [kind(self.sim, self._world, row) for row in rows]

    def _groups(self, activity: int) -> list[Group]:
        rows = dict.fromkeys(
            group for _, group in self._people_with(activity) if group != codes.NONE
        )
        return [Group(self.sim, self._world, row) for row in rows]

    def _things(self, kind: int) -> list[Thing]:
        rules = self.sim.state.rules
        things = rules.things[self._world, : rules.rooms["things"][self._world]]
        rows = np.flatnonzero((things["kind"] == kind) & (things["user"] == codes.NONE)).tolist()
        if kind == codes.LAPTOP:
            rows.sort(key=things["ticket"].__getitem__)
        return [Thing(self.sim, self._world, row) for row in rows]


class WorldView(WorldAttributes):
    """One world of a batch, which is also a reward file's `self.env`."""

    comfort: Callable[[], float]  # only for a reward file: evaluates SNGNN in this world

    def __init__(self, sim: SocNavGymWorlds, world: int) -> None:
        self.sim, self._world = sim, world


_RENAMED = {
    "time_step": "TIMESTEP",
    "gaze_angle": "HUMAN_GAZE_ANGLE",
    "fov_angle": "HUMAN_FOV",
    "noise_variance": "INTERACTION_NOISE_VARIANCE",
}


def _add_config_attributes() -> None:
    for section, field in SocNavGymConfig.model_fields.items():
        model: Any = field.annotation
        for key in model.model_fields:
            name = _RENAMED.get(key, key.upper())
            if not hasattr(WorldAttributes, name):
                setattr(WorldAttributes, name, property(attrgetter(f"sim.config.{section}.{key}")))


_add_config_attributes()
