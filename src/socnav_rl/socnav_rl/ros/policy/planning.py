"""The route to the goal: planned on `map`, or taken from another planner's `plan`."""

import ctypes
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from nav_msgs.msg import OccupancyGrid
from numpy.typing import NDArray

from socnav_rl.ros.robot_io.graph import ClockedGraph
from socnav_sim.engine.state import OBSTACLE, Array, Layout
from socnav_sim.errors import SocNavError, UsageError
from socnav_sim.planning import plan_around
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.conversions import pose_of
from socnav_sim.ros.runtime import qos
from socnav_sim.scenario.contours import outline_floor
from socnav_sim.scenario.occupancy import FREE, MAX_CELLS, OccupancyMap

_LIKELY_FREE = 50  # per cent; some SLAM packages publish probabilities

_SPACING = 0.05  # metres
_MAX_POINTS = 100_000
_WINDOW = 60  # points ahead in which to look for the robot, since a path may cross itself
_MAX_SHORTCUT = 0.15  # metres by which the line to the look-ahead point may leave the path


class Roadmap(NamedTuple):
    """The walls around one connected part of a map, and the routes between their corners."""

    walls: Array  # OBSTACLE records, shape (walls,)
    layouts: Layout


def open_ground() -> Roadmap:
    """Return a roadmap without walls, on which every route is straight."""
    walls = np.zeros(0, OBSTACLE)
    return Roadmap(walls, plan_around(walls, 1.0))


class MapPlanner:
    """Builds a roadmap of each new map on a thread, since SLAM sends maps during a drive."""

    def __init__(self, graph: ClockedGraph) -> None:
        self._graph, self._pool = graph, ThreadPoolExecutor(1)
        self._map: OccupancyGrid | None = None
        self._needs_planning, self._clearance = False, 0.0
        self._pending: Future[Roadmap] | None = None
        self.roadmap = open_ground()
        self.up_to_date = True  # the latest goal need not wait for a new roadmap
        graph.subscribe(OccupancyGrid, "map", qos.LATCHED, self._on_map)

    @property
    def frame(self) -> str | None:
        if self._map is None:
            return None
        return str(self._map.header.frame_id).removeprefix("/") or frames.MAP

    def outdated(self, clearance: float) -> bool:
        return self._map is not None and (self._needs_planning or clearance != self._clearance)

    def on_new_goal(self, x: float, y: float) -> None:
        """Prepare for a new goal. The robot may have been carried to another part of the map."""
        self._needs_planning |= self._map is not None and not _encloses(self.roadmap.walls, x, y)
        self.up_to_date = not self._needs_planning and self._pending is None

    def start_planning(self, clearance: float, x: float, y: float) -> None:
        """Start building the roadmap around a point, unless one is already being built."""
        if self._pending is None:
            self._needs_planning, self._clearance = False, clearance
            self._pending = self._pool.submit(_build_roadmap, self._map, clearance, (x, y))

    def collect(self) -> None:
        """Adopt the new roadmap if it is finished. In simulated time, wait for it."""
        if self._pending is None or not (self._pending.done() or self._graph.simulated):
            return
        try:
            self.roadmap = self._pending.result()
        except SocNavError as error:
            self._graph.node.get_logger().warning(
                f"{error}. The robot will head straight for its goals."
            )
            self.roadmap = open_ground()
        self._pending, self.up_to_date = None, True

    def forget(self) -> None:
        """Discard the map until another one arrives."""
        self._map = self._pending = None
        self.roadmap, self._needs_planning, self.up_to_date = open_ground(), False, True

    def close(self) -> None:
        self._pool.shutdown()

    def _on_map(self, message: OccupancyGrid) -> None:
        last, self._map = self._map, message
        if last is not None:
            last.info.map_load_time = message.info.map_load_time
        self._needs_planning |= last is None or (last.info, last.data) != (
            message.info,
            message.data,
        )


def _build_roadmap(message: OccupancyGrid, clearance: float, start: tuple[float, float]) -> Roadmap:
    info, cells = message.info, np.frombuffer(message.data, np.int8)
    if not 0 < len(cells) == info.height * info.width <= MAX_CELLS:
        raise UsageError(
            f"The map is unusable: it has {len(cells)} cells for a size of {info.width} by "
            f"{info.height}, and the limit is {MAX_CELLS}"
        )
    origin = pose_of(info.origin)
    if not (0.001 <= info.resolution <= 10 and (np.abs(origin) < 1e8).all()):
        raise UsageError(
            f"The map is unusable: its resolution is {info.resolution:g} m, and its origin is "
            f"{origin[:2]}"
        )
    cells = np.where((cells > 0) & (cells < _LIKELY_FREE), np.int8(FREE), cells)
    grid = OccupancyMap(cells.reshape(info.height, info.width), info.resolution, origin)
    walls = outline_floor.__wrapped__(grid, clearance, start).walls  # its cache would keep the map
    roadmap = Roadmap(walls, plan_around(walls, clearance))
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)  # glibc would keep the working arrays' memory, many times the map's
    return roadmap


def _encloses(walls: Array, x: float, y: float) -> bool:
    """Return whether a point is inside the rings that these OBSTACLE records form."""
    centres = walls["x"] - x + 1j * (walls["y"] - y)
    halves = walls["length"] / 2 * np.exp(1j * walls["yaw"])
    return bool(abs(np.angle((centres + halves) * np.conj(centres - halves)).sum()) > np.pi)


class PathFollower:
    """A path, and the robot's progress along it. Points are x + iy, in metres."""

    def __init__(self, corners: NDArray[np.complex128]) -> None:
        along = np.concatenate([[0], np.cumsum(abs(np.diff(corners)))])
        count = min(int(along[-1] / _SPACING) + 2, _MAX_POINTS)
        self._along = np.linspace(0, along[-1], count)
        self._points = np.interp(self._along, along, corners)
        self._passed: int | None = None
        self.end = complex(corners[-1])

    def restart(self) -> None:
        """Forget the progress, and look for the robot along the whole path again."""
        self._passed = None

    def distance(self, robot: complex) -> float:
        return float(abs(self._points - robot).min())

    def look_ahead(self, robot: complex, distance: float) -> tuple[complex, float]:
        """Return the point up to `distance` ahead on the path, and the path's remaining length.

        As in training, the point stops at a corner, so that the straight line to it is free.
        """
        first = self._passed or 0
        candidates = self._points[first : None if self._passed is None else first + _WINDOW]
        self._passed = here = first + int(abs(candidates - robot).argmin())
        end = np.searchsorted(self._along, self._along[here] + distance) + 1
        ahead = self._points[here:end] - self._points[here]
        headings = np.exp(-1j * np.angle(ahead))
        cuts = np.tril(abs((headings[:, None] * ahead).imag)).max(axis=1)
        point = self._points[here + np.logical_and.accumulate(cuts <= _MAX_SHORTCUT).sum() - 1]
        remaining = abs(self._points[here] - robot) + self._along[-1] - self._along[here]
        return robot + (point - robot) / max(abs(point - robot) / distance, 1), float(remaining)
