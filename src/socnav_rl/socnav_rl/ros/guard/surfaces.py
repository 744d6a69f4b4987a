"""Surfaces from earlier scans and from the map, in sectors where the lidar now has no return.

A missing return usually means free space, but a covered lidar gives the same. Points are x + iy, in
the frame of the odometry's history, and times are seconds.
"""

import cmath
import math
from collections import deque
from typing import NamedTuple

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
from socnav_rl.ros.robot.odometry import motion_between
from socnav_rl.ros.robot.readings import MapReading
from socnav_sim.engine.state import Array, record
from socnav_sim.ros.messages.frames import Pose2D

_SURFACE = record(
    place="c16",  # x + iy
    distance="f8",  # metres from the lidar when it was last seen
    slack="f8",  # metres farther off at which it should still give a return
    seen_at="f8",  # when it last had a return
    missed_at="f8",  # when it last had none
    back_at="f8",  # when it last reappeared
    wall="?",  # part of a surface that is too wide to be people
    glimpsed="?",  # seen too briefly to tell whether it is static
)

# The memory.
_MAX_POINTS = 1000
_STRIDE = 0.7  # metres within which two points may be of one person
_ABSENT = 0.3  # seconds unseen, after which an object that is seen again has reappeared
_JUST_GONE = 1.0  # seconds within which a vanished wall may turn out to have moved
_DISPROVE_OBJECT, _DISPROVE_WALL = 0.5, 2.0  # seconds after which working beams disprove each
_KEEP_GLIMPSE = 5.0  # seconds for which a glimpsed point stays an obstacle
_NEAR = 3.0  # metres
_NEAR_COVER, _FAR_COVER = 20.0, 45.0  # sectors of vanished wall that mean a cover, near and far
_SLACK = 0.01, 0.2  # metres: at the far end of what was visible of a surface, and elsewhere
_RANGE_NOISE = 0.04  # metres
_MAX_WIDENING = 4.0  # factor by which a point's angular width may grow as the robot nears

# The history.
_SAME_PLACE = 0.1  # metres
RELIABLE = 0.8  # share of its range within which a lidar reliably sees a surface
_HISTORY = 1.0  # seconds
_LOOK_BACK = 0.3, 0.6, _HISTORY  # seconds; a static point is seen at two of these times
_MAX_ERROR = 0.3  # metres between two measurements of a static point
_ARRIVED = 0.15  # a wide surface is moving if this share of it is in formerly free space,
_RECEDED = 0.9  # or if this share is farther away than before
_NEW = 0.9  # a surface is new if this share of it is where the lidar had no return
_STATIC_SHARE = 0.9  # of the small objects' returns, above which there is no crowd
_MIN_POINTS = 3  # fewer may be stray returns
_DRIFT = 0.05  # error of the odometry per metre or radian travelled
_MAX_DRIFT = 0.5  # metres

# The map.
_OCCUPIED = 65  # per cent; the usual threshold of Nav2's maps
_MAP_RANGE = 5.0  # metres; beyond the stopping distance of any indoor robot
_MIN_RAY_STEP = 0.025  # metres between the samples along a ray
_LOCALISATION_ERROR = 0.3  # metres between a mapped wall and the same wall in the scan


class WallMotion(NamedTuple):
    """For each point of a scan, what is known of the motion of the wide surface that it is on."""

    certain: Mask  # it is partly where beams passed to something behind, or it has receded
    possible: Mask  # that, or it is partly where there was no return
    new: Mask  # nearly all of it is where there was no return


class ScanHistory(deque[tuple[float, ScanGrid]]):
    """The last second's scans with their times, oldest first. They show what is static."""

    def add(self, grid: ScanGrid, now: float) -> None:
        self.append((now, grid))
        while self[0][0] < now - _HISTORY:
            self.popleft()

    def landmarks(self, grid: ScanGrid, now: float) -> Points:
        """Return a scan's points on walls, and on small objects if nearly all of those are static.

        In a crowd, some people would seem static by chance.
        """
        fixed = grid.on_wall.copy()
        if self and not fixed.all():
            still = self.stood_still(grid.points[~fixed], grid, now)
            fixed[~fixed] = still & (still.mean() > _STATIC_SHARE)
        return grid.points[fixed]

    def stood_still(self, points: Points, grid: ScanGrid, now: float) -> Mask:
        """Return, for each of these points of `grid`, whether earlier scans had a return there."""
        if not len(points):
            return np.zeros(0, np.bool_)
        distances, sightings = np.abs(points - grid.origin), np.zeros(len(points), int)
        for seconds in _LOOK_BACK:
            earlier = self._nearest_to(now - seconds)
            error = np.minimum(_error(earlier, grid, distances), _MAX_ERROR)
            sightings += distances_to(points, earlier.points) < error
        return sightings >= 2

    def wall_motion(self, grid: ScanGrid, now: float, unseen: Points) -> WallMotion:
        """Compare the wide surfaces of a scan with the scan of a second ago.

        `unseen` are remembered points, whose places do not count as empty.
        """
        earlier = self._nearest_to(now - _HISTORY)
        sectors, distances = earlier.locate(grid.points)
        error, width = _error(earlier, grid, distances), math.ceil(2 * earlier.spacing)
        arrived = around(earlier.ranges, width, np.minimum)[sectors] > distances + error
        arrived &= distances < RELIABLE * grid.scan.max_range
        arrived[arrived] = distances_to(grid.points[arrived], unseen) > error[arrived]
        receded = earlier.ranges[sectors] < distances - error
        unknown = arrived & earlier.missing[sectors]

        def over(share: float, points: Mask) -> Mask:
            enough = np.bincount(grid.surfaces, points) > share * np.bincount(grid.surfaces)
            return np.asarray(enough[grid.surfaces] & grid.on_wall)

        moved = over(_ARRIVED, arrived & ~unknown) | over(_RECEDED, receded)
        return WallMotion(moved, moved | over(_ARRIVED, arrived), over(_NEW, unknown))

    def seen_through(self, grid: ScanGrid, blur: int) -> Points:
        """Return the last scan's wall points that beams now pass through, as when a door opens."""
        _, last = self[-1]
        sectors, distances = grid.locate(points := last.points[last.on_wall])
        behind = np.where(grid.missing, 0, grid.ranges)
        through = points[around(behind, blur, np.minimum)[sectors] > distances + _MAX_ERROR]
        return through if len(through) >= _MIN_POINTS else through[:0]

    def _nearest_to(self, seconds: float) -> ScanGrid:
        return min(self, key=lambda each: abs(each[0] - seconds))[1]


def _drift(driven: float | Floats, distances: Floats) -> Floats:
    """Return the metres by which odometry may misplace points after `driven` metres."""
    return np.minimum(_DRIFT * driven * (1 + distances), _MAX_DRIFT)


def _error(earlier: ScanGrid, later: ScanGrid, distances: Floats) -> Floats:
    """Return how far apart two scans may place a static point, at each of these distances."""
    driven, (_, turn) = abs(later.origin - earlier.origin), motion_between(earlier.pose, later.pose)
    return _SAME_PLACE + distances * _DRIFT * turn + _drift(driven, distances)


class SurfaceMemory:
    """Remembers each point whose return vanishes as an obstacle, unless it was seen to move.

    A point is forgotten when a beam returns from it or from behind it, when a person is seen
    walking away from it, or when the beams through it have since had other returns. If much of a
    wall has vanished, that whole run of sectors without a return is marked as `covered`.

    A point that was only glimpsed may be a wall under a loose cover, or the floor as the robot
    pitched. It is kept for a few seconds after each glimpse, and is no evidence of a cover.
    """

    def __init__(self) -> None:
        self.lost = np.zeros(0, _SURFACE)  # the remembered points
        self.history = ScanHistory()
        self._returned_at = np.full(SECTORS, -np.inf)
        self.ranges = np.full(SECTORS, np.inf)  # to remembered points, where there is no return
        self.covered: Mask = np.zeros(SECTORS, np.bool_)
        self.expected = 0  # how many remembered points the lidar should see

    def forget(self) -> None:
        """Forget all points and scans, because the robot is somewhere else."""
        self.lost = self.lost[:0]
        self.history.clear()

    def update(self, grid: ScanGrid, now: float, smear: float) -> None:
        """Add a scan, which the robot's turning has blurred by `smear` radians."""
        self._returned_at[np.isfinite(grid.ranges)] = now
        if self.history and (len(self.lost) or grid.missing.any()):
            blur = math.ceil(grid.spacing + smear / SECTOR)
            near_gap = around(grid.missing, blur, np.logical_or)
            kept, vanished = self._kept(grid, near_gap, now), self._vanished(grid, near_gap, now)
            self.lost = self._without_disproved(_merged(kept, vanished), grid, now, blur)
        self._project(grid, now)
        self.history.add(grid, now)

    def _follow_reappeared(self, grid: ScanGrid, now: float) -> None:
        """Move each small object that has reappeared, as under a loose cover, to its new place."""
        lost = self.lost
        objects = ~(lost["wall"] | lost["glimpsed"])
        (absent,) = np.nonzero(objects & (now - lost["seen_at"] > _ABSENT))
        if not len(absent):
            return
        new = grid.points[~grid.on_wall]
        new = new[distances_to(new, self.history[-1][1].points) > _SAME_PLACE]
        radii = _SAME_PLACE + _uncertainty(lost[absent], abs(lost["place"][absent] - grid.origin))
        for i in absent[distances_to(lost["place"][absent], new) < radii]:
            lost["place"][i] = place = new[abs(new - lost["place"][i]).argmin()]
            lost["distance"][i], lost["back_at"][i] = abs(place - grid.origin), now

    def _kept(self, grid: ScanGrid, near_gap: Mask, now: float) -> Array:
        """Return the remembered points, except those seen through, visible again or expired."""
        lost = self.lost
        self._follow_reappeared(grid, now)
        sectors, distances = grid.locate(lost["place"])
        ranges = grid.ranges[sectors]
        seen = abs(ranges - distances) < _SAME_PLACE
        lost["missed_at"][~seen] = now
        point, sector = _discs(lost, grid)
        hideable = np.bincount(point, near_gap[sector], len(lost)) > 0
        through = ~seen & (ranges > distances) & ~hideable
        found = now - lost["missed_at"] > _HISTORY
        expired = lost["glimpsed"] & (now - lost["seen_at"] > _KEEP_GLIMPSE)
        return lost[~(through | found | expired) & (distances < 2 * grid.scan.max_range)]

    def _vanished(self, grid: ScanGrid, near_gap: Mask, now: float) -> Array:
        """Return the previous scan's points that this scan lacks, unless they were seen to move."""
        seen_at, last = self.history[-1]
        sectors, distances = grid.locate(last.points)
        gone = near_gap[sectors] & ~(abs(grid.ranges[sectors] - distances) < _SAME_PLACE)
        small = gone & ~last.on_wall
        points, back = last.points[small], self.lost["place"][_is_back(self.lost, now)]
        known = distances_to(points, back) < _STRIDE
        glimpsed = np.zeros(len(gone), np.bool_)
        glimpsed[small] = ~(known | self.history.stood_still(points, last, seen_at))
        if glimpsed.any():
            gone &= ~glimpsed | (last.surface_beams >= _MIN_POINTS)
        if (gone & last.on_wall).any():
            motion = self.history.wall_motion(last, seen_at, self.lost["place"])
            gone &= ~motion.certain
            glimpsed |= motion.new
        surfaces = np.empty(np.count_nonzero(gone), _SURFACE)
        surfaces["place"], surfaces["wall"] = last.points[gone], last.on_wall[gone]
        surfaces["distance"], surfaces["seen_at"] = last.ranges[last.sectors[gone]], seen_at
        # A dark wall fades from its far ends as the robot leaves it, which a cover does not do.
        to_far_end = last.farthest[gone] - _RANGE_NOISE - surfaces["distance"]
        surfaces["slack"] = np.clip(to_far_end, *_SLACK)
        surfaces["missed_at"], surfaces["back_at"] = now, -np.inf
        surfaces["glimpsed"] = glimpsed[gone]
        return surfaces

    def _without_disproved(self, lost: Array, grid: ScanGrid, now: float, blur: int) -> Array:
        """Drop the points that working beams disprove, and those of objects that moved away."""
        places, (point, sector) = lost["place"], _discs(lost, grid)
        lost["seen_at"][distances_to(places, grid.points) < _SAME_PLACE] = now
        gone_for = now - lost["seen_at"]
        # A point is disproved once every beam through it has had a return from somewhere else.
        untried = around(self._returned_at, 3, np.minimum)[sector] <= lost["seen_at"][point]
        proven = np.bincount(point, untried, len(lost)) == 0
        disproved = proven & (gone_for > np.where(lost["wall"], _DISPROVE_WALL, _DISPROVE_OBJECT))

        # Something that moves within a stride of a vanished point is taken to be the same object.
        old_wall = lost["wall"] & (gone_for >= _JUST_GONE)
        movable = ~(disproved | old_wall | _is_back(lost, now))
        small = grid.points[~grid.on_wall]
        gaps = distances_to(small, places[movable])
        close = small[(gaps < _STRIDE) & (gaps > _SAME_PLACE)]
        moving = close[~self.history.stood_still(close, grid, now)]
        if (movable & lost["wall"]).any():
            walls = grid.points[self.history.wall_motion(grid, now, self.lost["place"]).possible]
            moving = np.concatenate([moving, walls, self.history.seen_through(grid, blur)])
        disproved[movable] = distances_to(places[movable], moving) < _STRIDE
        lost = lost[~disproved]
        return lost[np.argsort(abs(lost["place"] - grid.origin))[:_MAX_POINTS]]

    def _project(self, grid: ScanGrid, now: float) -> None:
        """Update `ranges`, `expected` and `covered` from the remembered points."""
        self.ranges, self.covered = np.full(SECTORS, np.inf), np.zeros(SECTORS, np.bool_)
        lost, self.expected = self.lost[self.lost["seen_at"] < now], 0
        if not len(lost):
            return
        (sectors, distances), (point, sector) = grid.locate(lost["place"]), _discs(lost, grid)
        nearest = np.maximum(distances - _uncertainty(lost, distances), _SAME_PLACE)
        np.minimum.at(self.ranges, sector, nearest[point])
        self.ranges[~grid.missing] = np.inf

        # A surface that is now farther away may simply have become too faint.
        reach = np.minimum(lost["distance"] + lost["slack"], RELIABLE * grid.scan.max_range)
        due = grid.missing[sectors] & (distances < reach) & ~lost["glimpsed"]
        self.expected, due, weights = int(due.sum()), due & lost["wall"], np.zeros(SECTORS)
        widths = grid.spacing * np.clip(lost["distance"][due] / distances[due], 1, _MAX_WIDENING)
        weights[sectors[due]] = widths / np.where(distances[due] < _NEAR, _NEAR_COVER, _FAR_COVER)
        # A run of sectors without a return is covered if the weights of its walls add up to 1.
        runs = np.cumsum(~grid.missing)
        runs[runs == runs[-1]] = 0  # the last run wraps round into the first
        wide = np.bincount(runs, grid.missing) >= _NEAR_COVER
        self.covered = grid.missing & (wide & (np.bincount(runs, weights) >= 1))[runs]


def _is_back(lost: Array, now: float) -> Mask:
    """Return which points reappeared too recently for the history to show them as static."""
    return np.asarray(now - lost["back_at"] < _HISTORY)


def _merged(kept: Array, vanished: Array) -> Array:
    """Let new points replace old ones at the same place. What was known to be static stays so."""
    static = kept["place"][~kept["glimpsed"]]
    vanished["glimpsed"] &= distances_to(vanished["place"], static) > _SAME_PLACE / 3
    apart = distances_to(kept["place"], vanished["place"]) > _SAME_PLACE / 3
    return np.concatenate([kept[apart], vanished])


def _discs(lost: Array, grid: ScanGrid) -> tuple[Indices, Indices]:
    """Return index pairs of a remembered point and each sector in which it may really lie."""
    sectors, distances = grid.locate(lost["place"])
    halves = np.rint(np.arctan2(_uncertainty(lost, distances), distances) / SECTOR).astype(np.intp)
    offsets = np.arange(-halves.max(initial=0), halves.max(initial=0) + 1)
    point, offset = np.nonzero(abs(offsets) <= halves[:, None])
    return point, (sectors[point] + offsets[offset]) % SECTORS


def _uncertainty(lost: Array, distances: Floats) -> Floats:
    """Return the error in metres of each remembered point, which is now `distances` away.

    An error in heading can move a small object out of the robot's way, but hardly a wall.
    """
    lever = np.where(lost["wall"], 0, lost["distance"] / 2)
    return _drift(np.maximum(lost["distance"] - distances, 0), lever)


def mapped_ranges(occupancy: MapReading, frame_in_map: Pose2D, grid: ScanGrid) -> Floats:
    """Return the range to the map's wall in each sector without a return, and +inf elsewhere.

    `frame_in_map` is the pose on the map of the frame of the scan's points. A mapped wall close to
    a lidar return is left out, since a small localisation error would otherwise narrow every door.
    """
    ranges, (sectors,) = np.full(SECTORS, np.inf), np.nonzero(grid.missing)
    usable = 0 < occupancy.resolution < _MAP_RANGE and np.isfinite(occupancy.origin).all()
    if not (len(sectors) and usable):
        return ranges
    step = max(occupancy.resolution, _MIN_RAY_STEP)
    steps = np.arange(grid.scan.min_range + step, max(_MAP_RANGE, 2 * step), step)
    points = grid.origin + grid.heading * np.exp(1j * SECTOR * sectors)[:, None] * steps
    x, y, yaw = occupancy.origin.inverse() @ frame_in_map
    cells = (complex(x, y) + cmath.exp(1j * yaw) * points) / occupancy.resolution
    height, width = occupancy.cells.shape
    inside = (cells.imag >= 0) & (cells.imag < height) & (cells.real >= 0) & (cells.real < width)
    rows, columns = cells.imag[inside].astype(np.intp), cells.real[inside].astype(np.intp)
    inside[inside] = occupancy.cells[rows, columns] >= _OCCUPIED
    (beams,) = np.nonzero(inside.any(axis=1))
    if len(beams):
        first = inside[beams].argmax(axis=1)
        unseen = distances_to(points[beams, first], grid.points) > _LOCALISATION_ERROR
        ranges[sectors[beams[unseen]]] = steps[first[unseen]] - step
    return ranges
