"""A map in metres: where agents can go, where things may be put, and what is wrong with it."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import shapely

from socnav_sim.engine.state import NONE, Array
from socnav_sim.peekaboo.maps import Map, MapEntry, MapSource, load_map
from socnav_sim.peekaboo.state import (
    AGENT,
    BARRIER_INSET,
    GOAL,
    LOW_WALL,
    METRES_PER_UNIT,
    RADIUS,
    SPAWN_GAP,
    WALL,
)

_PASSAGE = float(RADIUS) + 0.002  # a gap of exactly an agent's width is no way through
_TOUCH = 2 * float(RADIUS)
_MOST_SPOTS_PER_SIDE = 300
_MOST_NAMED = 5


class MapWarning(UserWarning):
    """A map can be played, but probably not as its author meant."""


def outlines(walls: Array) -> Array:
    """Return each wall's footprint as a shapely polygon."""
    along = (walls["cos"] + 1j * walls["sin"]).astype(complex)[:, None]
    corners = walls["half_length"][:, None] * np.array([1, -1, -1, 1])
    corners = corners + walls["half_width"][:, None] * np.array([1j, 1j, -1j, -1j])
    corners = (walls["x"] + 1j * walls["y"])[:, None] + corners * along
    return shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))


class FloorPlan:
    """The records that a map describes, and the regions into which its walls divide the floor."""

    def __init__(self, game_map: Map) -> None:
        self.map, floor = game_map, game_map.map
        self.edge_y, self.edge_x = (side * METRES_PER_UNIT / 2 for side in floor.size)
        inset = BARRIER_INSET if floor.barriers else 0.0
        self.half_x, self.half_y = self.edge_x - inset, self.edge_y - inset

        self.agents = self._placed(game_map.agents, AGENT)
        yaws = np.array([-agent.heading for agent in game_map.agents])
        self.agents["cos"], self.agents["sin"] = np.cos(yaws), np.sin(yaws)
        self.agents["yaw"] = np.arctan2(self.agents["sin"], self.agents["cos"])
        self.agents["active"] = [agent.type == "active" for agent in game_map.agents]
        self.agents["team"] = [agent.team for agent in game_map.agents]

        self.goals = self._placed(game_map.goals, GOAL)
        self.goals["team"] = NONE

        self.walls = self._placed(floor.walls, WALL)
        yaws = np.array([math.pi / 2 - wall.heading for wall in floor.walls])
        # Rounding squares up the walls that Unity's float32 quaternions leave slightly askew.
        self.walls["cos"], self.walls["sin"] = np.cos(yaws).round(6), np.sin(yaws).round(6)
        width, length = sorted(floor.block[::2])
        self.walls["half_length"] = length * METRES_PER_UNIT / 2
        self.walls["half_width"] = width * METRES_PER_UNIT / 2
        self.walls["height"] = [(w.height or floor.block[1]) * METRES_PER_UNIT for w in floor.walls]
        self.walls["movable"] = [wall.type == "movable" for wall in floor.walls]
        self._outlines = outlines(self.walls)

    def _placed(self, entries: Sequence[MapEntry], dtype: np.dtype[np.void]) -> Array:
        records = np.zeros(len(entries), dtype)
        offsets = np.reshape([entry.position for entry in entries], (-1, 3)) - self.map.map.centre
        records["x"] = offsets[:, 2] * METRES_PER_UNIT
        records["y"] = -offsets[:, 0] * METRES_PER_UNIT
        return records

    def _free(self, obstacles: Array, gap: float) -> shapely.Geometry:
        """Return the floor that is at least `gap` from its edges and from the obstacles."""
        floor = shapely.box(-self.half_x, -self.half_y, self.half_x, self.half_y).buffer(-gap)
        return floor.difference(shapely.union_all(shapely.buffer(obstacles, gap, quad_segs=8)))

    @cached_property
    def rooms(self) -> Array:
        """The regions within which an agent's centre can walk."""
        return shapely.get_parts(self._free(self._outlines, _PASSAGE))

    @cached_property
    def zones(self) -> Array:
        """The regions within which an active agent gets about, by jumping and pushing too."""
        solid = ~self.walls["movable"] & (self.walls["height"] > LOW_WALL)
        blocking = self._outlines[solid]
        doors = self.walls["movable"] & (self.walls["height"] > LOW_WALL)
        jammed = self._outlines[doors][
            self._jammed(self.walls[doors], self._outlines[~self.walls["movable"]])
        ]
        return shapely.get_parts(self._free(np.concatenate([blocking, jammed]), _PASSAGE))

    def _jammed(self, doors: Array, fixed: Array) -> Array:
        """Return which movable walls lack the room, in every direction, to make way."""
        floor = shapely.box(-self.edge_x, -self.edge_y, self.edge_x, self.edge_y)
        obstacles, jammed = shapely.STRtree(fixed), np.ones(len(doors), bool)
        for along, across in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            swept = doors.copy()
            shift = (along + 1j * across) * (doors["cos"] + 1j * doors["sin"])
            shift *= (
                abs(along) * doors["half_length"] + abs(across) * doors["half_width"] + _PASSAGE
            )
            swept["x"] += shift.real
            swept["y"] += shift.imag
            # Only the middle of the way ahead is tested, since neighbouring blocks often overlap.
            swept["half_length"] = 0.9 * _PASSAGE if along else doors["half_length"] / 2
            swept["half_width"] = 0.9 * _PASSAGE if across else doors["half_width"] / 2
            ways = outlines(swept)
            free = shapely.within(ways, floor)
            free[obstacles.query(ways, "intersects")[0]] = False
            jammed &= ~free
        return jammed

    @cached_property
    def spot_size(self) -> float:
        return max(0.04, 2 * max(self.half_x, self.half_y) / _MOST_SPOTS_PER_SIDE)

    @cached_property
    def spots(self) -> Array:
        """The centres of the squares anywhere in which an agent or a goal has room."""
        axes = (np.arange(-half, half, self.spot_size) for half in (self.half_x, self.half_y))
        points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2) + self.spot_size / 2
        free = self._free(self._outlines, float(SPAWN_GAP) + self.spot_size * math.sqrt(0.5))
        return points[shapely.contains_xy(free, *points.T)]

    def faults(self) -> list[str]:
        """Return a line for each thing that is wrong with the map as it is drawn."""
        game_map = self.map
        agents, goals = (shapely.points(r["x"], r["y"]) for r in (self.agents, self.goals))
        active = agents[self.agents["active"]]
        reached = self.zones[np.unique(nearest(self.zones, active))] if len(self.zones) else []
        reachable = shapely.dwithin(shapely.union_all(reached), goals, _TOUCH - 0.002)
        walls = shapely.union_all(self._outlines)
        # Shapely 2.1 fails when given an array and a view of it.
        close = shapely.distance(agents.copy()[:, None], agents) < _TOUCH - 0.002
        centre_x, _, centre_z = game_map.map.centre
        floor = f"off the floor, which is centred on x {centre_x:g}, z {centre_z:g} (Map.Centre)"
        astray = self._off_floor(self.goals)
        checks = (
            ("wall", game_map.map.walls, self._off_floor(self.walls), floor),
            ("agent", game_map.agents, self._off_floor(self.agents), floor),
            ("goal", game_map.goals, astray, floor),
            ("agent", game_map.agents, shapely.dwithin(walls, agents, RADIUS - 0.002), "in a wall"),
            ("agent", game_map.agents, close.sum(axis=1) > 1, "on top of another agent"),
            ("goal", game_map.goals, ~reachable & ~astray, "cannot be reached by an active agent"),
        )
        return [
            f"{game_map.name}: {_names(kind, entries, np.flatnonzero(wrong))}: {cause}"
            for kind, entries, wrong, cause in checks
            if wrong.any()
        ]

    def _off_floor(self, records: Array) -> Array:
        return (abs(records["x"]) > self.edge_x) | (abs(records["y"]) > self.edge_y)


def nearest(regions: Array, points: Array) -> Array:
    """Return the index of the region in or nearest to which each point lies."""
    return shapely.distance(points[:, None], regions).argmin(axis=1)


def faults(source: MapSource) -> list[str]:
    """Return a line for each thing that is wrong with a map, such as a goal out of reach."""
    return FloorPlan(load_map(source)).faults()


def _names(kind: str, entries: Sequence[MapEntry], indices: Array) -> str:
    names = [repr(entries[i].name) if entries[i].name else str(i) for i in indices[:_MOST_NAMED]]
    more = f" and {len(indices) - _MOST_NAMED} more" if len(indices) > _MOST_NAMED else ""
    return f"{kind}{'s' * (len(indices) > 1)} {', '.join(names)}{more}"
