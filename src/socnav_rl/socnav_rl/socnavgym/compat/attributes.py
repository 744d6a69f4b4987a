"""The read-only attributes of SocNavGym's environment, which rewards and wrappers use."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socnav_rl.socnavgym.compat.entities import Group, Human, Pair, Robot, Thing, rows_in_order
from socnav_rl.socnavgym.spaces import radii
from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.engine import state as codes
from socnav_sim.scenario.socnavgym import SocNavGymConfig


class WorldAttributes:
    """One world of a batch. Beside what is listed here, each key of the config, in capitals."""

    sim: SocNavGymWorlds
    _world = 0

    MAP_X = property(lambda self: float(self.sim.state.rules.rooms["map_x"][self._world]))
    MAP_Y = property(lambda self: float(self.sim.state.rules.rooms["map_y"][self._world]))
    GOAL_THRESHOLD = property(lambda self: self.ROBOT_RADIUS + self.GOAL_RADIUS)
    TABLE_RADIUS = property(lambda self: radii(self.sim.config)["tables"])
    LAPTOP_RADIUS = property(lambda self: radii(self.sim.config)["laptops"])
    ROBOT_TYPE = property(lambda self: self.robot.type)

    static_humans = property(lambda self: self._alone(Human, codes.STANDING))
    dynamic_humans = property(lambda self: self._alone(Human, codes.WALKING))
    h_l_interactions = property(lambda self: self._alone(Pair, codes.WORKING))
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
        """Return points of the world, of shape (N, 2), as the robot sees them."""
        robot = self.robot
        cos, sin = np.cos(robot.orientation), np.sin(robot.orientation)
        return (np.asarray(coord, np.float64) - (robot.x, robot.y)) @ ((cos, -sin), (sin, cos))

    def _doing(self, activity: int) -> Iterator[tuple[int, int]]:
        """Yield the row and the group of everybody with that activity."""
        humans = self.sim.state.humans[self._world]
        activities, groups = humans["activity"].tolist(), humans["group"].tolist()
        if activity in activities:
            for row in rows_in_order(self.sim, self._world):
                if activities[row] == activity:
                    yield row, groups[row]

    def _alone(self, kind: type, activity: int) -> list[Any]:
        rows = (row for row, group in self._doing(activity) if group == codes.NONE)
        return [kind(self.sim, self._world, row) for row in rows]

    def _groups(self, activity: int) -> list[Group]:
        rows = dict.fromkeys(group for _, group in self._doing(activity) if group != codes.NONE)
        return [Group(self.sim, self._world, row) for row in rows]

    def _things(self, kind: int) -> list[Thing]:
        rules = self.sim.state.rules
        things = rules.things[self._world, : rules.rooms["things"][self._world]]
        rows = np.flatnonzero((things["kind"] == kind) & (things["user"] == codes.NONE)).tolist()
        if kind == codes.LAPTOP:
            rows.sort(key=things["ticket"].__getitem__)
        return [Thing(self.sim, self._world, row) for row in rows]


class WorldView(WorldAttributes):
    """One world of a batch."""

    def __init__(self, sim: SocNavGymWorlds, world: int) -> None:
        self.sim, self._world = sim, world


_RENAMED = {
    "time_step": "TIMESTEP",
    "gaze_angle": "HUMAN_GAZE_ANGLE",
    "fov_angle": "HUMAN_FOV",
    "noise_variance": "INTERACTION_NOISE_VARIANCE",
}


def _offer_config_keys() -> None:
    for section, field in SocNavGymConfig.model_fields.items():
        model: Any = field.annotation
        for key in model.model_fields:
            name = _RENAMED.get(key, key.upper())
            if not hasattr(WorldAttributes, name):
                setattr(WorldAttributes, name, property(attrgetter(f"sim.config.{section}.{key}")))


_offer_config_keys()
