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
from socnav_rl.ros.guard.scan_matching import angular_slack
from socnav_sim.engine.state import record

_SURFACE = record(
    place="c16",
    distance="f8",  # from the lidar, when it was last seen
    seen_at="f8",  # seconds
    wall="?",
)

_SAME_PLACE = 0.1  # metres
_RELIABLE = 0.8  # share of its range within which a lidar goes on seeing what it saw
_MOST_SURFACES = 1000
_HISTORY = 1.0  # seconds of scans, which show whatever moves at over 0.1 m/s
_STRIDE = 0.7  # metres from a new return within which it may be the same person
_JUST_GONE = 2.0  # seconds
_DOUBTED_AFTER = 0.5, 5.0  # seconds, for a small thing and for a wall
_DRIFT = 0.05  # metres, and radians, by which odometry may err for each metre
_MOST_DRIFT = 0.5  # metres
_NEAR = 3.0  # metres
_NEARED = 4.0  # at most so many times its width does a point stand for, once it is nearer
_COVER = 20.0, 45.0  # sectors of vanished surface that show a cover, if it is near and if it is far


class SurfaceMemory:
    """Keeps each point that vanished into a missing return, unless it was part of something moving.

    A point is forgotten when a beam returns from it or from behind it, or when the beams that pass
    through it have since proved that they work. Where a wide surface has vanished, the lidar is
    taken to be `covered`, over the whole run of sectors that have no return.
    """

    def __init__(self) -> None:
        self._lost = self._seen = np.zeros(0, _SURFACE)
        self._history: deque[tuple[float, ScanGrid, Floats, Points]] = deque()
        self._returned_at = np.full(SECTORS, -np.inf)
        self.ranges = np.full(SECTORS, np.inf)  # of what is remembered in sectors with no return
        self.covered: Mask = np.zeros(SECTORS, np.bool_)
        self.expected = 0  # how many remembered points the lidar should see

    def forget(self) -> None:
        """Start again, as the robot is somewhere else."""
        self._lost = self._seen = np.zeros(0, _SURFACE)
        self._history.clear()

    def update(self, grid: ScanGrid, now: float, smear: float) -> None:
        """Take a new scan. `smear` is the radians by which the robot's turning blurs it."""
        reach = _RELIABLE * grid.sweep.max_range
        self._returned_at[np.isfinite(grid.ranges)] = now
        newcomers = self._newcomers(grid, reach, smear)
        self._lost = self._still_lost(grid, now, newcomers, smear)
        self._project(grid, now, reach)

        still = grid.on_wall | (distances_to(grid.points, newcomers) > _STRIDE)
        self._seen = seen = np.empty(np.count_nonzero(still), _SURFACE)
        seen["place"], seen["wall"], seen["seen_at"] = grid.points[still], grid.on_wall[still], now
        seen["distance"] = grid.ranges[grid.sectors[still]]
        clear = np.minimum(np.nan_to_num(grid.ranges, nan=0.0, posinf=np.inf), self.ranges)
        known = np.concatenate([grid.points, self._lost["place"]])
        self._history.append((now, grid, around(clear, math.ceil(grid.spacing), np.minimum), known))
        while self._history[0][0] < now - _HISTORY:
            self._history.popleft()

    def _newcomers(self, grid: ScanGrid, reach: float, smear: float) -> Points:
        """Return the points at which the last scan, or that of a second ago, saw open ground."""
        found = [grid.points[:0]]
        for _, earlier, clear, known in (*self._history,)[:: max(len(self._history) - 1, 1)]:
            sectors, distances = earlier.locate(grid.points)
            open_ground = (distances < reach) & (clear[sectors] > distances + _SAME_PLACE)
            points, distances = grid.points[open_ground], distances[open_ground]
            error = _SAME_PLACE + distances * angular_slack(earlier, grid, smear)
            error += _drift(abs(grid.origin - earlier.origin), distances)
            found.append(points[distances_to(points, known) > error])
        return np.concatenate(found)

    def _still_lost(
        self, grid: ScanGrid, now: float, newcomers: Points, smear: float
    ) -> np.ndarray:
        if not (len(self._lost) or grid.missing.any()):
            return self._lost
        surfaces = np.concatenate([self._lost, self._seen])
        sectors, distances = grid.locate(surfaces["place"])
        ranges = grid.ranges[sectors]
        blur = math.ceil(grid.spacing + smear / SECTOR)
        unseen = around(grid.missing, blur, np.logical_or)[sectors]
        unseen[: len(self._lost)] |= ~(ranges > distances)[: len(self._lost)]  # hidden for now
        unseen &= ~(abs(ranges - distances) < _SAME_PLACE) & (distances < 2 * grid.sweep.max_range)
        surfaces, sectors = surfaces[unseen], sectors[unseen]

        surfaces["seen_at"][distances_to(surfaces["place"], grid.points) < _SAME_PLACE] = now
        gone_for = now - surfaces["seen_at"]
        walked = (gone_for < _JUST_GONE) & (distances_to(surfaces["place"], newcomers) < _STRIDE)
        proven = around(self._returned_at, 3, np.minimum)[sectors] > surfaces["seen_at"]
        doubted = proven & (gone_for > np.take(_DOUBTED_AFTER, surfaces["wall"].astype(int)))
        surfaces = surfaces[~(walked | doubted)]
        return surfaces[np.argsort(abs(surfaces["place"] - grid.origin))[:_MOST_SURFACES]]

    def _project(self, grid: ScanGrid, now: float, reach: float) -> None:
        lost = self._lost[self._lost["seen_at"] < now]
        sectors, distances = grid.locate(lost["place"])
        ranges = np.full(SECTORS, np.inf)
        if len(lost):  # each is a disc that holds its true place, however the odometry has drifted
            radii = _drift(np.maximum(lost["distance"] - distances, 0), lost["distance"] / 2)
            halves = np.rint(np.arctan2(radii, distances) / SECTOR).astype(np.intp)
            offsets = np.arange(-halves.max(), halves.max() + 1)
            (which, offset) = np.nonzero(abs(offsets) <= halves[:, None])
            nearest = np.maximum(distances - radii, _SAME_PLACE)
            np.minimum.at(ranges, (sectors[which] + offsets[offset]) % SECTORS, nearest[which])
        self.ranges = np.where(grid.missing, ranges, np.inf)

        # What is farther away than when it was seen may just have become too faint.
        due = grid.missing[sectors] & (distances < np.minimum(lost["distance"] + 0.2, reach))
        self.expected = int(np.count_nonzero(due))
        weights = np.zeros(SECTORS)
        widths = grid.spacing * np.clip(lost["distance"][due] / distances[due], 1, _NEARED)
        weights[sectors[due]] = widths / np.where(distances[due] < _NEAR, *_COVER)
        runs = np.cumsum(~grid.missing)
        runs[runs == runs[-1]] = 0  # the last run goes on into the first
        self.covered = grid.missing & (np.bincount(runs, weights) >= 1)[runs]


def _drift(driven: float | Floats, distances: Floats) -> Floats:
    """Return how far odometry may misplace points at these distances, over a way that is driven."""
    return np.minimum(_DRIFT * driven * (1 + distances), _MOST_DRIFT)
