"""Whether scans show the motion that the odometry reports, and if not, when they were made."""

import math
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from socnav_rl.ros.guard.scan_grid import SECTOR, SECTORS, Mask, Points, ScanGrid, around, sector_of
from socnav_rl.ros.robot.odometry import PoseHistory
from socnav_sim.ros.messages.frames import Pose2D

_TOLERANCE = 0.05, 0.01  # metres, and metres for each metre of range
_KEYFRAMES_APART = 0.15  # metres, or radians
_FEWEST = 5  # points that can tell one pose from another
_MOST_POSES = 100  # that are tried for a scan that does not fit
_PROGRESS = 0.5  # share of the odometry's motion below which a scan has not kept up with it
_FAR_BEHIND = 0.3, 0.8  # metres and radians, beyond what skidding or a sweep's timing explain
_CLEARLY = 0.12, 0.15  # metres and seconds behind, from which a scan counts as late
_STRAIGHT = 0.1  # radians; in a turn, skidding looks like lateness
_UNSEEN_START = 0.2  # seconds in which a robot that sets off stays within the tolerance
_MISFIT = 0.4  # share of the walls
_FEWEST_MISFITS = 30
_SKID = 0.3  # share of a turn by which odometry may err

_SCANS_KEPT = 1000
_STANDING = 0.06  # metres, or radians
_PROBE = 0.3  # metres, or radians, over which a scene must look the same
_SMOOTH = 0.002  # metres by which a wall may be uneven in a scan that has no noise


def separation(first: Pose2D, second: Pose2D) -> float:
    """Return the metres between two poses, or the radians if those are more."""
    turn = math.remainder(first.yaw - second.yaw, math.tau)
    return max(math.hypot(first.x - second.x, first.y - second.y), abs(turn))


_Visit = tuple[int, Pose2D]  # a stamp, and the robot's pose then


class ScanMatch(NamedTuple):
    """How a scan compares with an earlier one."""

    earlier: Pose2D | None = None  # an earlier pose of the robot, which it fits far better
    lateness: float = 0.0  # seconds since the robot was there, if it has clearly driven on
    stalled: bool = False  # that pose is far behind the present one
    changed: bool = False  # its walls are not where the odometry puts them, now or earlier


class ScanMatcher:
    """Looks for the walls of a recent scan in each new one, at the pose that odometry gives.

    A scan that is frozen or late fits an earlier pose of the robot far better than the present one.
    """

    def __init__(self) -> None:
        self._keyframe: ScanGrid | None = None
        self._landmarks: Points = np.zeros(0, complex)
        self._anchors: list[_Visit] = []  # which stay when the trail has moved on

    def match(
        self,
        grid: ScanGrid,
        trail: PoseHistory,
        smear: float,
        landmarks: Callable[[ScanGrid], Points],
    ) -> ScanMatch:
        """Turning blurs the scan by `smear` radians, and `landmarks` picks its fixed points."""
        if (keyframe := self._keyframe) is None:
            self._adopt(grid, landmarks(grid))
            return ScanMatch()
        walls, moved = self._landmarks, separation(keyframe.pose, grid.pose)
        sight, earlier, changed = _Sight(grid, SECTOR), None, False
        (fits,), (misfits,) = sight.compare(walls, [grid.pose])
        if misfits.sum() >= _FEWEST:
            earlier = self._best_earlier(sight, walls, trail, fits, misfits)
        match = ScanMatch() if earlier is None else _behind(grid, *earlier)
        if earlier is not None and separation(earlier[1], grid.pose) > (1 - _PROGRESS) * moved:
            self._anchors[1:] = [earlier]
            return match
        if earlier is None and misfits.sum() >= _FEWEST_MISFITS:
            turn = abs(math.remainder(grid.pose.yaw - keyframe.pose.yaw, math.tau))
            lenient = _Sight(grid, SECTOR + smear + _SKID * turn)
            fitting, wrong = (int(each.sum()) for each in lenient.compare(walls, [grid.pose]))
            changed = wrong >= max(_FEWEST_MISFITS, _MISFIT * (fitting + wrong))
        if changed or moved > _KEYFRAMES_APART or 2 * fits.sum() < grid.on_wall.sum():
            self._adopt(grid, landmarks(grid))
        return match._replace(changed=changed)

    def _adopt(self, grid: ScanGrid, landmarks: Points) -> None:
        self._landmarks = landmarks
        self._keyframe, self._anchors = grid, [(grid.stamp, grid.pose)]

    def _best_earlier(
        self, sight: "_Sight", walls: Points, trail: PoseHistory, fits: Mask, misfits: Mask
    ) -> _Visit | None:
        """Return the latest pose at which the walls fit best, if that is decisively better."""
        candidates, last = [], sight.grid.pose
        for stamp, pose in reversed(trail.poses):
            if stamp < sight.grid.stamp and separation(pose, last) > _TOLERANCE[0] / 2:
                candidates.append((stamp, last := pose))
        candidates = candidates[:: 1 + len(candidates) // _MOST_POSES] + self._anchors
        then_fits, then_misfits = sight.compare(walls, [pose for _, pose in candidates])
        gained, lost = (then_fits & misfits).sum(axis=1), (then_misfits & fits).sum(axis=1)
        best = int(np.argmax(gained - 4 * lost))
        decisive = gained[best] >= max(_FEWEST, 4 * lost[best], 0.7 * misfits.sum())
        return candidates[best] if decisive else None


def _behind(grid: ScanGrid, stamp: int, pose: Pose2D) -> ScanMatch:
    x, y, yaw = pose.inverse() @ grid.pose
    seconds = (grid.stamp - stamp) / 1e9
    late = math.hypot(x, y) > _CLEARLY[0] and seconds > _CLEARLY[1] and abs(yaw) < _STRAIGHT
    lateness = seconds + _UNSEEN_START if late else 0.0
    return ScanMatch(pose, lateness, math.hypot(x, y) > _FAR_BEHIND[0] or abs(yaw) > _FAR_BEHIND[1])


class _Sight:
    """The ranges between which each sector of a scan has a surface, give or take some radians."""

    def __init__(self, grid: ScanGrid, radians: float) -> None:
        self.grid, width = grid, math.ceil(radians / SECTOR + grid.spacing / 2 - 0.51)
        returns = np.where(grid.missing, np.nan, grid.ranges)
        self._least, self._most = around(returns, width, np.fmin), around(returns, width, np.fmax)
        self._walled = np.zeros(SECTORS, np.bool_)
        self._walled[grid.sectors[grid.on_wall]] = True

    def compare(self, points: Points, poses: list[Pose2D]) -> tuple[Mask, Mask]:
        """Return (poses, points): which are seen from each pose, and which are contradicted.

        Somebody in front of a point does not contradict it, but a wall does.
        """
        x, y, yaw = np.array(poses).T[:, :, None]
        offsets = (points - (x + 1j * y)) * np.exp(-1j * yaw) - self.grid.lidar
        sectors, distances = sector_of(offsets), abs(offsets)
        tolerance = _TOLERANCE[0] + _TOLERANCE[1] * distances
        fits = (distances > self._least[sectors] - tolerance) & (
            distances < self._most[sectors] + tolerance
        )
        through = distances < self._least[sectors] - tolerance
        return fits, through | (~fits & self._walled[sectors])


class ScanPose(NamedTuple):
    """Where the robot was when a scan was made: by its odometry, and by the commands alone."""

    odometry: Pose2D
    commanded: Pose2D


class RepeatedScans:
    """Knows a scan that has come before. It tells of the place where it first came.

    A simulator with no noise repeats itself while the robot stands, and along a bare corridor.
    """

    def __init__(self) -> None:
        self._sightings: OrderedDict[int, ScanPose] = OrderedDict()

    def note(self, content: bytes, here: ScanPose) -> None:
        """Note where a scan came, unless it has come before."""
        self._sightings.setdefault(hash(content), here)

    def first_seen(self, content: bytes, grid: ScanGrid, here: ScanPose) -> ScanPose:
        key = hash(content)
        first = self._sightings.pop(key, here)
        if has_moved(first.odometry, here.odometry) and _looks_alike(grid, first.odometry):
            first = here
        self._sightings[key] = first if len(grid.points) else here
        while len(self._sightings) > _SCANS_KEPT:
            self._sightings.popitem(last=False)
        return self._sightings[key]

    def forget_commands(self, commanded: Pose2D) -> None:
        """Count commands from here, after the base has ignored some."""
        for key, sighting in self._sightings.items():
            self._sightings[key] = sighting._replace(commanded=commanded)


def has_moved(first: Pose2D, second: Pose2D) -> bool:
    return separation(first, second) > _STANDING


def _looks_alike(grid: ScanGrid, earlier: Pose2D) -> bool:
    """Return whether a scan has no noise, and would be the same farther along."""
    ranges = grid.sweep.ranges.astype(np.float64)
    twice_cos = 2 * math.cos(grid.beam_spacing)
    with np.errstate(invalid="ignore"):  # along a straight wall, 1 / range is a sine wave
        bend = (1 / ranges[:-2] + 1 / ranges[2:] - twice_cos / ranges[1:-1]) * ranges[1:-1] ** 2
    bend = abs(bend[np.isfinite(bend)])
    if len(bend) and np.mean(bend < _SMOOTH) < 0.8:
        return False
    step, scale = earlier.inverse() @ grid.pose, _PROBE / separation(earlier, grid.pose)
    farther = grid.pose @ Pose2D(*(scale * part for part in step))
    (fits,), _ = _Sight(grid, SECTOR).compare(grid.points, [farther])
    sectors, later = ScanGrid(grid.sweep, farther, 0).locate(grid.points)
    # A wall may leave the lidar's view or range, and so may its sparse returns far away.
    distances, walls = grid.ranges[grid.sectors], grid.on_wall
    of_wall = walls | (distances > (distances[walls].max() if walls.any() else np.inf))
    gone = ~np.isfinite(grid.ranges[sectors]) | (later > distances.max(initial=0))
    return bool((fits | (of_wall & gone)).all())
