"""What the lidar has seen and no longer sees, since a missing return may not be open ground."""

import math
from collections import deque

import numpy as np

from socnav_rl.ros.guard.scan_grid import (
    SECTOR,
    SECTORS,
    Floats,
    Mask,
    Points,
    ScanGrid,
    around,
    distances_to,
)
from socnav_sim.engine.state import Array, record

_SURFACE = record(
    place="c16",
    distance="f8",  # from the lidar, when it was last seen
    seen_at="f8",  # seconds
    wall="?",
)

_SAME_PLACE = 0.1  # metres
_RELIABLE = 0.8  # share of its range within which a lidar goes on seeing what it saw
_MOST_SURFACES = 1000
_LOOK_BACK = 0.3, 0.6, 1.0  # seconds; what stands still was in its place at two of these times
_MOST_ERROR = 0.3  # metres between two sightings of something that stands still
_STRIDE = 0.7  # metres from a moving return within which a point may be of the same person
_ARRIVED, _RECEDED = 0.15, 0.9  # shares of a wide surface that show it to be moving
_JUST_GONE = 0.5  # seconds
_DOUBTED_AFTER = 0.5, 5.0  # seconds, for a small thing and for a wall
_DRIFT = 0.05  # metres, and radians, by which odometry may err for each metre or radian
_MOST_DRIFT = 0.5  # metres
_NEAR = 3.0  # metres
_COVER = 20.0, 45.0  # sectors of vanished wall that show a cover, if it is near and if it is far
_MOST_WIDENING = 4.0  # of a point's share of the view, as the robot comes nearer


class SurfaceMemory:
    """Keeps each point of a wall or a thing that vanishes into no return, unless it was moving.

    A point is forgotten when a beam returns from it or from behind it, when somebody is seen to
    walk away from it, or when the beams through it have since proved that they work. Where much of
    a wall has vanished, the lidar is taken to be `covered` over that whole run of missing returns.
    """

    def __init__(self) -> None:
        self.lost = np.zeros(0, _SURFACE)
        self._history: deque[tuple[float, ScanGrid]] = deque()
        self._returned_at = np.full(SECTORS, -np.inf)
        self.ranges = np.full(SECTORS, np.inf)  # of what is remembered in sectors with no return
        self.covered: Mask = np.zeros(SECTORS, np.bool_)
        self.expected = 0  # how many remembered points the lidar should see

    def forget(self) -> None:
        """Start again, as the robot is somewhere else."""
        self.lost = self.lost[:0]
        self._history.clear()

    def update(self, grid: ScanGrid, now: float, smear: float) -> None:
        """Take a new scan. `smear` is the radians by which the robot's turning blurs it."""
        self._returned_at[np.isfinite(grid.ranges)] = now
        if self._history and (len(self.lost) or grid.missing.any()):
            near_gap = around(grid.missing, math.ceil(grid.spacing + smear / SECTOR), np.logical_or)
            kept, vanished = self._kept(grid, near_gap), self._vanished(grid, near_gap)
            self.lost = self._without_ghosts(np.concatenate([kept, vanished]), grid, now)
        self._project(grid, now)
        self._history.append((now, grid))
        while self._history[0][0] < now - _LOOK_BACK[-1]:
            self._history.popleft()

    def _kept(self, grid: ScanGrid, near_gap: Mask) -> Array:
        """Return the lost points that this scan sees neither again nor through."""
        sectors, distances = grid.locate(self.lost["place"])
        ranges = grid.ranges[sectors]
        seen = (abs(ranges - distances) < _SAME_PLACE) | ((ranges > distances) & ~near_gap[sectors])
        return self.lost[~seen & (distances < 2 * grid.sweep.max_range)]

    def _vanished(self, grid: ScanGrid, near_gap: Mask) -> Array:
        """Return the last scan's points that stood still, and that this one lacks."""
        seen_at, last = self._history[-1]
        sectors, distances = grid.locate(last.points)
        gone = near_gap[sectors] & ~(abs(grid.ranges[sectors] - distances) < _SAME_PLACE)
        small = gone & ~last.on_wall
        gone[small] = self._stood_still(last.points[small], last, seen_at)
        if (gone & last.on_wall).any():
            gone &= ~self._on_moving_wall(last, seen_at)
        surfaces = np.empty(np.count_nonzero(gone), _SURFACE)
        surfaces["place"], surfaces["wall"] = last.points[gone], last.on_wall[gone]
        surfaces["distance"], surfaces["seen_at"] = last.ranges[last.sectors[gone]], seen_at
        return surfaces

    def _without_ghosts(self, lost: Array, grid: ScanGrid, now: float) -> Array:
        places, sectors = lost["place"], grid.locate(lost["place"])[0]
        lost["seen_at"][distances_to(places, grid.points) < _SAME_PLACE] = now
        gone_for = now - lost["seen_at"]
        proven = around(self._returned_at, 3, np.minimum)[sectors] > lost["seen_at"]
        ghost = proven & (gone_for > np.where(lost["wall"], *_DOUBTED_AFTER[::-1]))

        movable = ~ghost & (~lost["wall"] | (gone_for < _JUST_GONE))
        small = grid.points[~grid.on_wall]
        gaps = distances_to(small, places[movable])
        close = small[(gaps < _STRIDE) & (gaps > _SAME_PLACE)]
        moving = close[~self._stood_still(close, grid, now)]
        if (movable & lost["wall"]).any():
            moving = np.concatenate([moving, grid.points[self._on_moving_wall(grid, now)]])
        ghost[movable] = distances_to(places[movable], moving) < _STRIDE
        lost = lost[~ghost]
        return lost[np.argsort(abs(lost["place"] - grid.origin))[:_MOST_SURFACES]]

    def _stood_still(self, points: Points, grid: ScanGrid, now: float) -> Mask:
        """Return whether earlier scans have returns where a scan has these points."""
        if not len(points):
            return np.zeros(0, np.bool_)
        distances, sightings = abs(points - grid.origin), np.zeros(len(points), int)
        for seconds in _LOOK_BACK:
            earlier = self._scan_at(now - seconds)
            error = np.minimum(_error(earlier, grid, distances), _MOST_ERROR)
            sightings += distances_to(points, earlier.points) < error
        return sightings >= 2

    def _on_moving_wall(self, grid: ScanGrid, now: float) -> Mask:
        """Return which points are of something as wide as a wall that moves, such as a trolley.

        Either a part of it stands where the lidar saw open ground, or nearly all of it has receded.
        """
        earlier = self._scan_at(now - _LOOK_BACK[-1])
        sectors, distances = earlier.locate(grid.points)
        error, width = _error(earlier, grid, distances), math.ceil(2 * earlier.spacing)
        arrived = around(earlier.ranges, width, np.minimum)[sectors] > distances + error
        arrived &= distances < _RELIABLE * grid.sweep.max_range
        arrived[arrived] = distances_to(grid.points[arrived], self.lost["place"]) > error[arrived]
        receded = earlier.ranges[sectors] < distances - error
        sizes, arrivals, retreats = (
            np.bincount(grid.surfaces, weights) for weights in (None, arrived, receded)
        )
        moving = (arrivals > _ARRIVED * sizes) | (retreats > _RECEDED * sizes)
        return np.asarray(moving[grid.surfaces] & grid.on_wall)

    def _scan_at(self, seconds: float) -> ScanGrid:
        return min(self._history, key=lambda each: abs(each[0] - seconds))[1]

    def _project(self, grid: ScanGrid, now: float) -> None:
        self.ranges, self.covered = np.full(SECTORS, np.inf), np.zeros(SECTORS, np.bool_)
        lost, self.expected = self.lost[self.lost["seen_at"] < now], 0
        if not len(lost):
            return
        # Each point is a disc that holds its true place, however the odometry has drifted.
        sectors, distances = grid.locate(lost["place"])
        radii = _drift(np.maximum(lost["distance"] - distances, 0), lost["distance"] / 2)
        halves = np.rint(np.arctan2(radii, distances) / SECTOR).astype(np.intp)
        offsets = np.arange(-halves.max(), halves.max() + 1)
        point, offset = np.nonzero(abs(offsets) <= halves[:, None])
        nearest = np.maximum(distances - radii, _SAME_PLACE)
        np.minimum.at(self.ranges, (sectors[point] + offsets[offset]) % SECTORS, nearest[point])
        self.ranges[~grid.missing] = np.inf

        # What is farther away than when it was seen may just have become too faint.
        reach = np.minimum(lost["distance"] + 2 * _SAME_PLACE, _RELIABLE * grid.sweep.max_range)
        due = grid.missing[sectors] & (distances < reach)
        self.expected, due, weights = int(due.sum()), due & lost["wall"], np.zeros(SECTORS)
        widths = grid.spacing * np.clip(lost["distance"][due] / distances[due], 1, _MOST_WIDENING)
        weights[sectors[due]] = widths / np.where(distances[due] < _NEAR, *_COVER)
        runs = np.cumsum(~grid.missing)
        runs[runs == runs[-1]] = 0  # the last run goes on into the first
        self.covered = grid.missing & (np.bincount(runs, weights) >= 1)[runs]


def _error(earlier: ScanGrid, later: ScanGrid, distances: Floats) -> Floats:
    """Return how far apart two scans may put points at these distances that have not moved."""
    turn = abs(math.remainder(later.pose.yaw - earlier.pose.yaw, math.tau))
    driven = abs(later.origin - earlier.origin)
    return _SAME_PLACE + distances * _DRIFT * turn + _drift(driven, distances)


def _drift(driven: float | Floats, distances: Array) -> Floats:
    """Return how far odometry may misplace points at these distances, over a way that is driven."""
    return np.minimum(_DRIFT * driven * (1 + distances), _MOST_DRIFT)
