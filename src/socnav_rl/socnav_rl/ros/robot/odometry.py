"""The robot's poses during the last few seconds, from odometry."""

import math
from collections import deque
from itertools import pairwise

from socnav_sim.ros.messages.frames import Pose2D, Velocity

STOP: Velocity = (0.0, 0.0, 0.0)

_HISTORY = 5 * 10**9  # nanoseconds
_MAX_POSES = 2500
# The next three are pairs of metres and radians.
_JUMP = 0.05, 0.1  # between two poses, beyond what the velocity explains
_LARGE_JUMP = 0.3, 0.3  # after this, positions in the odometry frame are no longer valid
_MAX_ACCELERATION = 4.0, 10.0  # per second squared; few bases exceed it
_AT_ORIGIN = 0.02  # metres and radians
_LONGEST_COAST = 1.0  # seconds that a robot is assumed to keep moving without odometry
_JITTER = 0.05  # seconds of error in a stamp
_PAUSE = 0.25  # seconds between two messages, which count as a pause
_CREEPING = 0.02  # m/s or rad/s, below which the robot counts as standing
_MAX_YAW_RATE = 20.0  # rad/s; the TurtleBot 3 reports over 100 when its yaw wraps


def motion_between(first: Pose2D, second: Pose2D) -> tuple[float, float]:
    """Return the distance in metres, and the unsigned angle in radians, between two poses."""
    turn = math.remainder(second.yaw - first.yaw, math.tau)
    return math.hypot(second.x - first.x, second.y - first.y), abs(turn)


def separation(first: Pose2D, second: Pose2D) -> float:
    """Return the larger of the metres and the radians between two poses."""
    return max(motion_between(first, second))


class PoseHistory:
    """Recent poses with their stamps in nanoseconds, and the velocity at the latest one."""

    def __init__(self) -> None:
        self.poses: deque[tuple[int, Pose2D]] = deque(maxlen=_MAX_POSES)
        self.velocity = STOP

    @property
    def stamp(self) -> int:
        return self.poses[-1][0]

    def pose_at(self, stamp: int) -> Pose2D:
        """Return the pose at a stamp: interpolated, or extrapolated beyond the latest."""
        latest, pose = self.poses[-1]
        if stamp >= latest:
            return pose if stamp == latest else pose.moved(self.velocity, (stamp - latest) / 1e9)
        for (later, after), (earlier, before) in pairwise(reversed(self.poses)):
            if earlier <= stamp:
                share = (stamp - earlier) / (later - earlier)
                return before @ Pose2D(*(share * part for part in before.inverse() @ after))
        return self.poses[0][1]

    def _append(self, stamp: int, pose: Pose2D) -> None:
        if self.poses and stamp <= self.stamp:  # the clock jumped back
            self.poses.clear()
        self.poses.append((stamp, pose))
        while self.poses[0][0] < stamp - _HISTORY:
            self.poses.popleft()


class OdometryHistory(PoseHistory):
    """Odometry with its jumps removed, so that a jump never moves a scan.

    The poses are in a continuous frame of their own, which lies at `origin` in the odometry frame.
    """

    def __init__(self) -> None:
        super().__init__()
        self.origin = Pose2D()
        self.measured = STOP  # the velocity computed from the last two poses
        self.lacks_twist = False  # the pose changes although the twist is zero
        self.jumps = self.large_jumps = 0  # counts; `jumps` includes the large ones
        self.last_large_jump = 0.0  # metres
        self._reported, self._stands = Pose2D(), False  # in the last message

    def add(self, stamp: int, pose: Pose2D, twist: Velocity) -> None:
        """Add the pose and twist of an odometry message."""
        if abs(twist[2]) > _MAX_YAW_RATE:
            twist = (*twist[:2], self.velocity[2])
        if self.poses:
            self._detect_jump(stamp, pose, twist)
        # A single zero twist may only mean that the robot stopped after the previous pose.
        stood, self._stands = self._stands, twist == STOP
        self.lacks_twist = stood and self._stands and max(map(abs, self.measured)) > _CREEPING
        self.velocity, self._reported = self.measured if self.lacks_twist else twist, pose
        self._append(stamp, pose if self.origin == Pose2D() else self.origin.inverse() @ pose)

    def _detect_jump(self, stamp: int, pose: Pose2D, twist: Velocity) -> None:
        seconds, step = (stamp - self.stamp) / 1e9, self._reported.inverse() @ pose
        coast = min(max(seconds, 0.0), _LONGEST_COAST)
        shift, turn = _unexplained(step, coast, (twist, self.velocity, self.measured))
        at_origin = separation(Pose2D(), pose) < _AT_ORIGIN < separation(Pose2D(), step) / 5
        restarted = at_origin and abs(seconds) > _PAUSE  # as when the base's driver starts again
        if shift < _JUMP[0] and turn < _JUMP[1] and not restarted:
            if seconds > 0:
                self.measured = step.x / seconds, step.y / seconds, step.yaw / seconds
            return
        if shift > _LARGE_JUMP[0] or turn > _LARGE_JUMP[1] or restarted:
            self.large_jumps += 1
            self.last_large_jump = math.hypot(step.x, step.y)
        self.jumps += 1
        self.origin = pose @ self.poses[-1][1].moved(self.velocity, coast).inverse()


def _unexplained(
    step: Pose2D, seconds: float, velocities: tuple[Velocity, ...]
) -> tuple[float, float]:
    """Return the metres and radians of a step that no speed from zero to `velocities` explains."""
    excess = []
    for axis, part in enumerate(step):
        reaches = [0.0, *(1.5 * each[axis] * (seconds + _JITTER) for each in velocities)]
        excess.append(max(min(reaches) - part, part - max(reaches), 0.0))
    shift, turn = (most * min(seconds, _PAUSE) ** 2 for most in _MAX_ACCELERATION)
    curve = abs(step.x * step.yaw)
    return math.hypot(excess[0], max(excess[1] - curve, 0.0)) - shift, excess[2] - turn
