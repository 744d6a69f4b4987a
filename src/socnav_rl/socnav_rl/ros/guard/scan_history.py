"""The scans of the last second, which tell what stands still from what moves."""

import math
from collections import deque

import numpy as np

from socnav_rl.ros.guard.scan_grid import Floats, Mask, Points, ScanGrid, around, distances_to
from socnav_sim.engine.state import Array

SAME_PLACE = 0.1  # metres
RELIABLE = 0.8  # share of its range within which a lidar goes on seeing what it saw
HISTORY = 1.0  # seconds

_LOOK_BACK = 0.3, 0.6, HISTORY  # what stands still was in its place at two of these times
_MOST_ERROR = 0.3  # metres between two sightings of something that stands still
_ARRIVED = 0.15  # share of a wide surface that stands on what was open ground, if it moves
_RECEDED = 0.9  # or share that is farther away than before
_CALM = 0.9  # share of the small things' returns that stand still, where there is no crowd
_FEWEST = 3  # points that are no stray returns
_DRIFT = 0.05  # metres, and radians, by which odometry may err for each metre or radian
_MOST_DRIFT = 0.5  # metres


class ScanHistory(deque[tuple[float, ScanGrid]]):
    """Each scan with its time in seconds, the latest last."""

    def add(self, grid: ScanGrid, now: float) -> None:
        self.append((now, grid))
        while self[0][0] < now - HISTORY:
            self.popleft()

    def landmarks(self, grid: ScanGrid, now: float) -> Points:
        """Return a scan's points of walls, and of small things too if nearly all stand still.

        In a crowd, some people would seem to stand still by chance.
        """
        fixed = grid.on_wall.copy()
        if self and not fixed.all():
            still = self.stood_still(grid.points[~fixed], grid, now)
            fixed[~fixed] = still & (still.mean() > _CALM)
        return grid.points[fixed]

    def stood_still(self, points: Points, grid: ScanGrid, now: float) -> Mask:
        """Return whether earlier scans have returns where a scan has these points."""
        if not len(points):
            return np.zeros(0, np.bool_)
        distances, sightings = abs(points - grid.origin), np.zeros(len(points), int)
        for seconds in _LOOK_BACK:
            earlier = self._nearest_to(now - seconds)
            error = np.minimum(_error(earlier, grid, distances), _MOST_ERROR)
            sightings += distances_to(points, earlier.points) < error
        return sightings >= 2

    def on_moving_wall(self, grid: ScanGrid, now: float, unseen: Points) -> Mask:
        """Return which points are of something as wide as a wall that moves, such as a trolley.

        Either a part of it stands where the lidar saw open ground, or nearly all of it has receded.
        `unseen` are points that are known to have been there all the same.
        """
        earlier = self._nearest_to(now - HISTORY)
        sectors, distances = earlier.locate(grid.points)
        error, width = _error(earlier, grid, distances), math.ceil(2 * earlier.spacing)
        arrived = around(earlier.ranges, width, np.minimum)[sectors] > distances + error
        arrived &= distances < RELIABLE * grid.sweep.max_range
        arrived[arrived] = distances_to(grid.points[arrived], unseen) > error[arrived]
        receded = earlier.ranges[sectors] < distances - error
        sizes, arrivals, retreats = (
            np.bincount(grid.surfaces, weights) for weights in (None, arrived, receded)
        )
        moving = (arrivals > _ARRIVED * sizes) | (retreats > _RECEDED * sizes)
        return np.asarray(moving[grid.surfaces] & grid.on_wall)

    def seen_through(self, grid: ScanGrid, blur: int) -> Points:
        """Return the last scan's points of walls that beams now pass, as if a door has opened."""
        _, last = self[-1]
        sectors, distances = grid.locate(points := last.points[last.on_wall])
        behind = np.where(grid.missing, 0, grid.ranges)
        through = points[around(behind, blur, np.minimum)[sectors] > distances + _MOST_ERROR]
        return through if len(through) >= _FEWEST else through[:0]

    def _nearest_to(self, seconds: float) -> ScanGrid:
        return min(self, key=lambda each: abs(each[0] - seconds))[1]


def drift(driven: float | Floats, distances: Array) -> Floats:
    """Return how far odometry may misplace points at these distances, over a way that is driven."""
    return np.minimum(_DRIFT * driven * (1 + distances), _MOST_DRIFT)


def _error(earlier: ScanGrid, later: ScanGrid, distances: Array) -> Floats:
    """Return how far apart two scans may put points at these distances that have not moved."""
    turn = abs(math.remainder(later.pose.yaw - earlier.pose.yaw, math.tau))
    driven = abs(later.origin - earlier.origin)
    return SAME_PLACE + distances * _DRIFT * turn + drift(driven, distances)
