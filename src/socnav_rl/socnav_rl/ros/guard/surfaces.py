"""What the lidar has seen and no longer sees, since a missing return may not be open ground."""

import cmath
import math
from collections import deque

import numpy as np

from socnav_rl.ros.guard.scan_grid import (
    SECTOR,
    SECTORS,
    Floats,
    Indices,
    Mask,
    Points,
    ScanGrid,
    around,
    distances_to,
)
from socnav_rl.ros.robot.readings import MapReading
from socnav_sim.engine.state import Array, record
from socnav_sim.ros.messages.frames import Pose2D

_SURFACE = record(
    place="c16",
    distance="f8",  # from the lidar, when it was last seen
    seen_at="f8",  # seconds
    missed_at="f8",
    back_at="f8",  # when it was last seen again after some time
    wall="?",
)

_MOST_SURFACES = 1000
_STRIDE = 0.7  # metres from a moving return within which a point may be of the same person
_ABSENT = 0.3  # seconds, after which a thing that is seen again has come back
_JUST_GONE = 1.0  # seconds, within which a wall may turn out to have moved
_DOUBT_THING, _DOUBT_WALL = 0.5, 2.0  # seconds after which beams that work can disprove each
_NEAR = 3.0  # metres
_NEAR_COVER, _FAR_COVER = 20.0, 45.0  # sectors of vanished wall that show a cover
_MOST_WIDENING = 4.0  # of a point's share of the view, as the robot comes nearer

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

_OCCUPIED = 65  # per cent, as Nav2's maps usually have it
_FARTHEST = 5.0  # metres; beyond the stopping distance of any indoor robot
_FINEST = 0.025  # metres between the points that are tried along a beam
_MISPLACED = 0.3  # metres by which localisation may put a wall from where the lidar sees it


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


class SurfaceMemory:
    """Keeps each point of a wall or a thing that vanishes into no return, unless it was moving.

    A point is forgotten when a beam returns from it or from behind it, when somebody is seen to
    walk away from it, or when the beams through it have since proved that they work. Where much of
    a wall has vanished, the lidar is taken to be `covered` over that whole run of missing returns.
    """

    def __init__(self) -> None:
        self.lost = np.zeros(0, _SURFACE)
        self.history = ScanHistory()
        self._returned_at = np.full(SECTORS, -np.inf)
        self.ranges = np.full(SECTORS, np.inf)  # of what is remembered in sectors with no return
        self.covered: Mask = np.zeros(SECTORS, np.bool_)
        self.expected = 0  # how many remembered points the lidar should see

    def forget(self) -> None:
        """Start again, as the robot is somewhere else."""
        self.lost = self.lost[:0]
        self.history.clear()

    def update(self, grid: ScanGrid, now: float, smear: float) -> None:
        """Take a new scan. `smear` is the radians by which the robot's turning blurs it."""
        self._returned_at[np.isfinite(grid.ranges)] = now
        if self.history and (len(self.lost) or grid.missing.any()):
            blur = math.ceil(grid.spacing + smear / SECTOR)
            near_gap = around(grid.missing, blur, np.logical_or)
            kept, vanished = self._kept(grid, near_gap, now), self._vanished(grid, near_gap, now)
            kept = kept[distances_to(kept["place"], vanished["place"]) > SAME_PLACE / 3]
            self.lost = self._without_ghosts(np.concatenate([kept, vanished]), grid, now, blur)
        self._project(grid, now)
        self.history.add(grid, now)

    def _recognise(self, grid: ScanGrid, now: float) -> None:
        """Move each small thing that has come back, as under a flapping cover, to its new place."""
        lost = self.lost
        (absent,) = np.nonzero(~lost["wall"] & (now - lost["seen_at"] > _ABSENT))
        if not len(absent):
            return
        new = grid.points[~grid.on_wall]
        new = new[distances_to(new, self.history[-1][1].points) > SAME_PLACE]
        radii = SAME_PLACE + _uncertainty(lost[absent], abs(lost["place"][absent] - grid.origin))
        for i in absent[distances_to(lost["place"][absent], new) < radii]:
            lost["place"][i] = place = new[abs(new - lost["place"][i]).argmin()]
            lost["distance"][i], lost["back_at"][i] = abs(place - grid.origin), now

    def _kept(self, grid: ScanGrid, near_gap: Mask, now: float) -> Array:
        """Return the lost points that are not seen through, nor seen again for long."""
        lost = self.lost
        self._recognise(grid, now)
        sectors, distances = grid.locate(lost["place"])
        ranges = grid.ranges[sectors]
        seen = abs(ranges - distances) < SAME_PLACE
        lost["missed_at"][~seen] = now
        point, sector = _discs(lost, grid)
        hideable = np.bincount(point, near_gap[sector], len(lost)) > 0
        through = ~seen & (ranges > distances) & ~hideable
        found = now - lost["missed_at"] > HISTORY
        return lost[~(through | found) & (distances < 2 * grid.sweep.max_range)]

    def _vanished(self, grid: ScanGrid, near_gap: Mask, now: float) -> Array:
        """Return the last scan's points that stood still, and that this one lacks."""
        seen_at, last = self.history[-1]
        sectors, distances = grid.locate(last.points)
        gone = near_gap[sectors] & ~(abs(grid.ranges[sectors] - distances) < SAME_PLACE)
        small = gone & ~last.on_wall
        points, back = last.points[small], self.lost["place"][self._is_back(self.lost, now)]
        known = distances_to(points, back) < _STRIDE
        gone[small] = known | self.history.stood_still(points, last, seen_at)
        if (gone & last.on_wall).any():
            gone &= ~self.history.on_moving_wall(last, seen_at, self.lost["place"])
        surfaces = np.empty(np.count_nonzero(gone), _SURFACE)
        surfaces["place"], surfaces["wall"] = last.points[gone], last.on_wall[gone]
        surfaces["distance"], surfaces["seen_at"] = last.ranges[last.sectors[gone]], seen_at
        surfaces["missed_at"], surfaces["back_at"] = now, -np.inf
        return surfaces

    def _without_ghosts(self, lost: Array, grid: ScanGrid, now: float, blur: int) -> Array:
        """Drop the points that working beams disprove, and those of whatever has moved away."""
        places, (point, sector) = lost["place"], _discs(lost, grid)
        lost["seen_at"][distances_to(places, grid.points) < SAME_PLACE] = now
        gone_for = now - lost["seen_at"]
        untried = around(self._returned_at, 3, np.minimum)[sector] <= lost["seen_at"][point]
        proven = np.bincount(point, untried, len(lost)) == 0
        ghost = proven & (gone_for > np.where(lost["wall"], _DOUBT_WALL, _DOUBT_THING))

        movable = ~(ghost | self._is_back(lost, now)) & (~lost["wall"] | (gone_for < _JUST_GONE))
        small = grid.points[~grid.on_wall]
        gaps = distances_to(small, places[movable])
        close = small[(gaps < _STRIDE) & (gaps > SAME_PLACE)]
        moving = close[~self.history.stood_still(close, grid, now)]
        if (movable & lost["wall"]).any():
            walls = grid.points[self.history.on_moving_wall(grid, now, self.lost["place"])]
            moving = np.concatenate([moving, walls, self.history.seen_through(grid, blur)])
        ghost[movable] = distances_to(places[movable], moving) < _STRIDE
        lost = lost[~ghost]
        return lost[np.argsort(abs(lost["place"] - grid.origin))[:_MOST_SURFACES]]

    def _is_back(self, lost: Array, now: float) -> Mask:
        """Return which points reappeared too lately for earlier scans to show them standing."""
        return np.asarray(now - lost["back_at"] < HISTORY)

    def _project(self, grid: ScanGrid, now: float) -> None:
        """Bring `ranges`, `expected` and `covered` up to date."""
        self.ranges, self.covered = np.full(SECTORS, np.inf), np.zeros(SECTORS, np.bool_)
        lost, self.expected = self.lost[self.lost["seen_at"] < now], 0
        if not len(lost):
            return
        (sectors, distances), (point, sector) = grid.locate(lost["place"]), _discs(lost, grid)
        nearest = np.maximum(distances - _uncertainty(lost, distances), SAME_PLACE)
        np.minimum.at(self.ranges, sector, nearest[point])
        self.ranges[~grid.missing] = np.inf

        # What is farther away than when it was seen may just have become too faint.
        reach = np.minimum(lost["distance"] + 2 * SAME_PLACE, RELIABLE * grid.sweep.max_range)
        due = grid.missing[sectors] & (distances < reach)
        self.expected, due, weights = int(due.sum()), due & lost["wall"], np.zeros(SECTORS)
        widths = grid.spacing * np.clip(lost["distance"][due] / distances[due], 1, _MOST_WIDENING)
        weights[sectors[due]] = widths / np.where(distances[due] < _NEAR, _NEAR_COVER, _FAR_COVER)
        runs = np.cumsum(~grid.missing)
        runs[runs == runs[-1]] = 0  # the last run goes on into the first
        wide = np.bincount(runs, grid.missing) >= _NEAR_COVER
        self.covered = grid.missing & (wide & (np.bincount(runs, weights) >= 1))[runs]


def _discs(lost: Array, grid: ScanGrid) -> tuple[Indices, Indices]:
    """Return each pair of a remembered point and a sector in which its true place may lie."""
    sectors, distances = grid.locate(lost["place"])
    halves = np.rint(np.arctan2(_uncertainty(lost, distances), distances) / SECTOR).astype(np.intp)
    offsets = np.arange(-halves.max(initial=0), halves.max(initial=0) + 1)
    point, offset = np.nonzero(abs(offsets) <= halves[:, None])
    return point, (sectors[point] + offsets[offset]) % SECTORS


def _uncertainty(lost: Array, distances: Array) -> Floats:
    """Return how far each remembered point may be from its true place, now that it is so near.

    An error in heading moves a small thing out of the robot's way, but hardly a wall.
    """
    lever = np.where(lost["wall"], 0, lost["distance"] / 2)
    return drift(np.maximum(lost["distance"] - distances, 0), lever)


def mapped_ranges(floor: MapReading, trail_in_map: Pose2D, grid: ScanGrid) -> Floats:
    """Return the range to the map's wall in each sector that has no return, else +inf.

    `trail_in_map` is where the frame of the scan's points lies on the map. A wall that the lidar
    sees close by is left to the lidar, or a small error in the pose would narrow every door.
    """
    ranges, (sectors,) = np.full(SECTORS, np.inf), np.nonzero(grid.missing)
    usable = 0 < floor.resolution < _FARTHEST and np.isfinite(floor.origin).all()
    if not (len(sectors) and usable):
        return ranges
    step = max(floor.resolution, _FINEST)
    steps = np.arange(grid.sweep.min_range + step, max(_FARTHEST, 2 * step), step)
    points = grid.origin + grid.heading * np.exp(1j * SECTOR * sectors)[:, None] * steps
    x, y, yaw = floor.origin.inverse() @ trail_in_map
    cells = (complex(x, y) + cmath.exp(1j * yaw) * points) / floor.resolution
    height, width = floor.cells.shape
    inside = (cells.imag >= 0) & (cells.imag < height) & (cells.real >= 0) & (cells.real < width)
    rows, columns = cells.imag[inside].astype(np.intp), cells.real[inside].astype(np.intp)
    inside[inside] = floor.cells[rows, columns] >= _OCCUPIED
    (beams,) = np.nonzero(inside.any(axis=1))
    if len(beams):
        first = inside[beams].argmax(axis=1)
        unseen = distances_to(points[beams, first], grid.points) > _MISPLACED
        ranges[sectors[beams[unseen]]] = steps[first[unseen]] - step
    return ranges
