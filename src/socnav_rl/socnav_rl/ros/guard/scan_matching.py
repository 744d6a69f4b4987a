"""Scan matching, which detects scans that are frozen, late or at odds with the odometry."""

import math
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from socnav_rl.ros.guard.scan_grid import SECTOR, SECTORS, Mask, Points, ScanGrid, around, sector_of
from socnav_rl.ros.robot.odometry import PoseHistory, motion_between, separation
from socnav_sim.ros.messages.frames import Pose2D

_TOLERANCE = 0.05, 0.01  # of a matching range: metres, plus metres per metre of range
_KEYFRAMES_APART = 0.15  # metres, or radians
_MIN_POINTS = 5  # needed to tell one pose from another
_MAX_CANDIDATES = 100  # earlier poses that are tried for a scan that does not fit
_PROGRESS = 0.5  # share of the odometry's motion that a scan must show
_FAR_BEHIND = 0.3, 0.8  # metres and radians; more than wheel slip or timing can explain
_CLEARLY_LATE = 0.12, 0.15  # metres and seconds behind, from which a scan counts as late
_STRAIGHT = 0.1  # radians; in a turn, skidding looks like lateness
_UNSEEN_START = 0.2  # seconds for which a robot that sets off stays within the tolerance
_CONFLICT_SHARE = 0.4  # the scene has changed if this share of the landmarks is contradicted,
_MIN_CONFLICTS = 30  # and at least this many
_SKID = 0.3  # share of a turn by which odometry may be wrong

_SCANS_KEPT = 1000
_STANDING = 0.06  # metres or radians within which the robot has not moved
_PROBE = 0.3  # metres or radians over which a scene must look the same
_SMOOTH = 0.002  # metres by which a wall may be uneven in a scan that has no noise

_StampedPose = tuple[int, Pose2D]


class ScanMatch(NamedTuple):
    """The result of matching a scan with the keyframe."""

    earlier: Pose2D | None = None  # an earlier pose of the robot that fits the scan far better
    lateness: float = 0.0  # seconds since the robot was there, if it has clearly driven on
    stalled: bool = False  # `earlier` is far behind the present pose
    changed: bool = False  # the walls fit neither the present pose nor an earlier one


class ScanMatcher:
    """Looks for the landmarks of a recent keyframe in each new scan, at the odometry's pose.

    A scan that is frozen or late fits an earlier pose of the robot far better than the present one.
    """

    def __init__(self) -> None:
        self._keyframe: ScanGrid | None = None
        self._landmarks: Points = np.zeros(0, complex)
        self._anchors: list[_StampedPose] = []  # candidates that outlive the pose history

    def match(
        self,
        grid: ScanGrid,
        history: PoseHistory,
        smear: float,
        landmarks: Callable[[ScanGrid], Points],
    ) -> ScanMatch:
        """Match a scan, which the robot's turning has blurred by `smear` radians.

        `landmarks` returns the points of a scan that do not move.
        """
        if (keyframe := self._keyframe) is None:
            self._set_keyframe(grid, landmarks(grid))
            return ScanMatch()
        walls, moved = self._landmarks, separation(keyframe.pose, grid.pose)
        bounds, earlier, changed = _RangeBounds(grid, SECTOR), None, False
        (fits,), (conflicts,) = bounds.compare(walls, [grid.pose])
        if conflicts.sum() >= _MIN_POINTS:
            earlier = self._best_earlier(bounds, walls, history, fits, conflicts)
        match = ScanMatch() if earlier is None else _late_match(grid, *earlier)
        if earlier is not None and separation(earlier[1], grid.pose) > (1 - _PROGRESS) * moved:
            self._anchors[1:] = [earlier]  # keep the keyframe until the scans show progress
            return match
        if earlier is None and conflicts.sum() >= _MIN_CONFLICTS:
            _, turn = motion_between(keyframe.pose, grid.pose)
            lenient = _RangeBounds(grid, SECTOR + smear + _SKID * turn)
            fitting, wrong = (int(each.sum()) for each in lenient.compare(walls, [grid.pose]))
            changed = wrong >= max(_MIN_CONFLICTS, _CONFLICT_SHARE * (fitting + wrong))
        if changed or moved > _KEYFRAMES_APART or 2 * fits.sum() < grid.on_wall.sum():
            self._set_keyframe(grid, landmarks(grid))
        return match._replace(changed=changed)

    def _set_keyframe(self, grid: ScanGrid, landmarks: Points) -> None:
        self._landmarks = landmarks
        self._keyframe, self._anchors = grid, [(grid.stamp, grid.pose)]

    def _best_earlier(
        self,
        bounds: "_RangeBounds",
        walls: Points,
        history: PoseHistory,
        fits: Mask,
        conflicts: Mask,
    ) -> _StampedPose | None:
        """Return the earlier pose that fits the walls best, if it is clearly better than now."""
        candidates, last = [], bounds.grid.pose
        for stamp, pose in reversed(history.poses):
            if stamp < bounds.grid.stamp and separation(pose, last) > _TOLERANCE[0] / 2:
                candidates.append((stamp, last := pose))
        candidates = candidates[:: 1 + len(candidates) // _MAX_CANDIDATES] + self._anchors
        then_fits, then_conflicts = bounds.compare(walls, [pose for _, pose in candidates])
        gained, lost = (then_fits & conflicts).sum(axis=1), (then_conflicts & fits).sum(axis=1)
        # Each landmark that the earlier pose contradicts outweighs four that it explains.
        best = int(np.argmax(gained - 4 * lost))
        decisive = gained[best] >= max(_MIN_POINTS, 4 * lost[best], 0.7 * conflicts.sum())
        return candidates[best] if decisive else None


def _late_match(grid: ScanGrid, stamp: int, pose: Pose2D) -> ScanMatch:
    """Describe a scan that fits `pose`, where the robot was at the earlier `stamp`."""
    (metres, turn), seconds = motion_between(pose, grid.pose), (grid.stamp - stamp) / 1e9
    late = metres > _CLEARLY_LATE[0] and seconds > _CLEARLY_LATE[1] and turn < _STRAIGHT
    stalled = metres > _FAR_BEHIND[0] or turn > _FAR_BEHIND[1]
    return ScanMatch(pose, seconds + _UNSEEN_START if late else 0.0, stalled)


class _RangeBounds:
    """The least and greatest range of a scan's returns within `radians` of each sector."""

    def __init__(self, grid: ScanGrid, radians: float) -> None:
        self.grid, width = grid, math.ceil(radians / SECTOR + grid.spacing / 2 - 0.51)
        returns = np.where(grid.missing, np.nan, grid.ranges)
        self._least, self._most = around(returns, width, np.fmin), around(returns, width, np.fmax)
        self._walled = np.zeros(SECTORS, np.bool_)
        self._walled[grid.sectors[grid.on_wall]] = True

    def compare(self, points: Points, poses: list[Pose2D]) -> tuple[Mask, Mask]:
        """Return which points the scan confirms, and which it contradicts, from each pose.

        Both have shape (poses, points). A person in front of a point does not contradict it, but a
        wall does.
        """
        x, y, yaw = np.array(poses).T[:, :, None]
        offsets = (points - (x + 1j * y)) * np.exp(-1j * yaw) - self.grid.lidar
        sectors, distances = sector_of(offsets), abs(offsets)
        tolerance = _TOLERANCE[0] + _TOLERANCE[1] * distances
        least, most = self._least[sectors] - tolerance, self._most[sectors] + tolerance
        fits, through = (least < distances) & (distances < most), distances < least
        return fits, through | (~fits & self._walled[sectors])


class ScanPose(NamedTuple):
    """Where the robot was when a scan was taken: by odometry, and by its commands alone."""

    odometry: Pose2D
    commanded: Pose2D


class RepeatedScans:
    """Recognises a scan that is identical to an earlier one, and places it where that one was.

    A simulator without noise repeats scans while the robot stands or drives along a bare corridor.
    That is not a fault.
    """

    def __init__(self) -> None:
        self._poses: OrderedDict[int, ScanPose] = OrderedDict()

    def first_seen(self, content: bytes, grid: ScanGrid, here: ScanPose) -> ScanPose:
        """Return where this scan was first taken, which is `here` if it is new."""
        key = hash(content)
        first = self._poses.pop(key, here)
        if has_moved(first.odometry, here.odometry) and _looks_alike(grid, first.odometry):
            first = here
        self._poses[key] = first if len(grid.points) else here
        while len(self._poses) > _SCANS_KEPT:
            self._poses.popitem(last=False)
        return self._poses[key]

    def forget_commands(self, commanded: Pose2D) -> None:
        """Reset the commanded pose of every known scan, after the base has ignored commands."""
        for key, pose in self._poses.items():
            self._poses[key] = pose._replace(commanded=commanded)


def has_moved(first: Pose2D, second: Pose2D) -> bool:
    return separation(first, second) > _STANDING


def _looks_alike(grid: ScanGrid, earlier: Pose2D) -> bool:
    """Return whether a scan has no noise, and would look the same farther along the way."""
    ranges = grid.scan.ranges.astype(np.float64)
    twice_cos = 2 * math.cos(grid.beam_spacing)
    with np.errstate(invalid="ignore"):  # along a straight wall, 1 / range is a sine wave
        bend = (1 / ranges[:-2] + 1 / ranges[2:] - twice_cos / ranges[1:-1]) * ranges[1:-1] ** 2
    bend = abs(bend[np.isfinite(bend)])
    if len(bend) and np.mean(bend < _SMOOTH) < 0.8:
        return False
    step, scale = earlier.inverse() @ grid.pose, _PROBE / separation(earlier, grid.pose)
    farther = grid.pose @ Pose2D(*(scale * part for part in step))
    (fits,), _ = _RangeBounds(grid, SECTOR).compare(grid.points, [farther])
    sectors, later = ScanGrid(grid.scan, farther, 0).locate(grid.points)
    # A wall may leave the lidar's view or range, and so may its sparse, distant returns.
    distances, walls = grid.ranges[grid.sectors], grid.on_wall
    of_wall = walls | (distances > (distances[walls].max() if walls.any() else np.inf))
    gone = ~np.isfinite(grid.ranges[sectors]) | (later > distances.max(initial=0))
    return bool((fits | (of_wall & gone)).all())
