"""The planner's layout of `map`."""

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

_LIKELY_FREE = 50  # per cent; some SLAM gives probabilities

_SPACING = 0.05  # metres
_MOST_POINTS = 100_000
_WINDOW = 60  # points ahead among which the robot is looked for, since a path may cross itself
_CUT = 0.15  # metres by which the straight way to the look-ahead point may leave the path


class Roadmap(NamedTuple):
    """The walls around one part of a map's floor, and the routes between them."""

    walls: Array  # OBSTACLE
    layouts: Layout


def open_ground() -> Roadmap:
    """Return a floor on which every route is straight."""
    walls = np.zeros(0, OBSTACLE)
    return Roadmap(walls, plan_around(walls, 1.0))


class MapPlanner:
    """Surveys each new map on a thread, since SLAM sends them while the robot drives."""

    def __init__(self, station: ClockedGraph) -> None:
        self._station, self._pool = station, ThreadPoolExecutor(1)
        self._map: OccupancyGrid | None = None
        self._wanted, self._clearance = False, 0.0
        self._coming: Future[Roadmap] | None = None
        self.survey = open_ground()
        self.settled = True  # the survey is no older than the latest goal
        station.subscribe(OccupancyGrid, "map", qos.LATCHED, self._on_map)

    @property
    def frame(self) -> str | None:
        if self._map is None:
            return None
        return str(self._map.header.frame_id).removeprefix("/") or frames.MAP

    def outdated(self, clearance: float) -> bool:
        return self._map is not None and (self._wanted or clearance != self._clearance)

    def set_out(self, x: float, y: float) -> None:
        """Prepare for a new goal. The robot may have been carried to another part of the map."""
        self._wanted |= self._map is not None and not _encloses(self.survey.walls, x, y)
        self.settled = not self._wanted and self._coming is None

    def renew(self, clearance: float, x: float, y: float) -> None:
        """Start a survey of the floor around a point, unless one is under way."""
        if self._coming is None:
            self._wanted, self._clearance = False, clearance
            self._coming = self._pool.submit(_survey, self._map, clearance, (x, y))

    def collect(self) -> None:
        """Take a finished survey. Simulated time can stand still until it is."""
        if self._coming is None or not (self._coming.done() or self._station.simulated):
            return
        try:
            self.survey = self._coming.result()
        except SocNavError as error:
            self._station.node.get_logger().warning(f"{error}; heading straight for goals")
            self.survey = open_ground()
        self._coming, self.settled = None, True

    def forget(self) -> None:
        """Do without the map, until another comes."""
        self._map = self._coming = None
        self.survey, self._wanted, self.settled = open_ground(), False, True

    def close(self) -> None:
        self._pool.shutdown()

    def _on_map(self, message: OccupancyGrid) -> None:
        last, self._map = self._map, message
        if last is not None:
            last.info.map_load_time = message.info.map_load_time
        self._wanted |= last is None or (last.info, last.data) != (message.info, message.data)


def _survey(message: OccupancyGrid, clearance: float, start: tuple[float, float]) -> Roadmap:
    info, cells = message.info, np.frombuffer(message.data, np.int8)
    if not 0 < len(cells) == info.height * info.width <= MAX_CELLS:
        raise UsageError(f"map: it has {len(cells)} cells, of {info.width} by {info.height}")
    origin = pose_of(info.origin)
    if not (0.001 <= info.resolution <= 10 and (np.abs(origin) < 1e8).all()):
        raise UsageError(f"map: a resolution of {info.resolution:g} m at {origin[:2]} is unusable")
    cells = np.where((cells > 0) & (cells < _LIKELY_FREE), np.int8(FREE), cells)
    grid = OccupancyMap(cells.reshape(info.height, info.width), info.resolution, origin)
    walls = outline_floor.__wrapped__(grid, clearance, start).walls  # its cache would keep the map
    survey = Roadmap(walls, plan_around(walls, clearance))
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)  # glibc would keep the working arrays' memory, many times the map's
    return survey


def _encloses(walls: Array, x: float, y: float) -> bool:
    """Return whether rings of walls wind around a point."""
    centres = walls["x"] - x + 1j * (walls["y"] - y)
    halves = walls["length"] / 2 * np.exp(1j * walls["yaw"])
    return bool(abs(np.angle((centres + halves) * np.conj(centres - halves)).sum()) > np.pi)


class PathFollower:
    """A path, and how far along it the robot has come."""

    def __init__(self, corners: NDArray[np.complex128]) -> None:
        along = np.concatenate([[0], np.cumsum(abs(np.diff(corners)))])
        count = min(int(along[-1] / _SPACING) + 2, _MOST_POINTS)
        self._along = np.linspace(0, along[-1], count)
        self._points = np.interp(self._along, along, corners)
        self._passed: int | None = None
        self.end = complex(corners[-1])

    def restart(self) -> None:
        """Look for the robot along all of the path again."""
        self._passed = None

    def distance(self, robot: complex) -> float:
        return float(abs(self._points - robot).min())

    def way(self, robot: complex, look_ahead: float) -> tuple[complex, float]:
        """Return the look-ahead point, and the length that remains.

        As in training, that point stops at a corner, so that the straight way to it is open.
        """
        first = self._passed or 0
        candidates = self._points[first : None if self._passed is None else first + _WINDOW]
        self._passed = here = first + int(abs(candidates - robot).argmin())
        end = np.searchsorted(self._along, self._along[here] + look_ahead) + 1
        ahead = self._points[here:end] - self._points[here]
        headings = np.exp(-1j * np.angle(ahead))
        cuts = np.tril(abs((headings[:, None] * ahead).imag)).max(axis=1)
        point = self._points[here + np.logical_and.accumulate(cuts <= _CUT).sum() - 1]
        remaining = abs(self._points[here] - robot) + self._along[-1] - self._along[here]
        return robot + (point - robot) / max(abs(point - robot) / look_ahead, 1), float(remaining)
