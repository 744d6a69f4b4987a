"""Where the robot has been during the last few seconds."""

import math
from collections import deque
from itertools import pairwise

from socnav_sim.ros.messages.frames import Pose2D, Velocity

STOP: Velocity = (0.0, 0.0, 0.0)

_KEPT = 5 * 10**9  # nanoseconds
_MOST_POSES = 2500
# The next three are metres, and then radians.
_JUMP = 0.05, 0.1  # between two poses, beyond what the velocity explains
_LEAP = 0.3, 0.3  # likewise; after this, the places in the odometry's frame are lost
_ACCELERATION = 4.0, 10.0  # a second squared, which few bases exceed
_AT_ORIGIN = 0.02  # metres and radians
_LONGEST_COAST = 1.0  # seconds that a robot goes on moving when its odometry has fallen silent
_JITTER = 0.05  # seconds, of stamps
_SILENCE = 0.25  # seconds
_CREEPING = 0.02  # metres or radians a second
_FASTEST_TURN = 20.0  # radians a second; the TurtleBot 3 reports over 100 as its yaw wraps


class PoseHistory:
    """Poses by their stamps, in nanoseconds, and the velocity at the latest."""

    def __init__(self) -> None:
        self.poses: deque[tuple[int, Pose2D]] = deque(maxlen=_MOST_POSES)
        self.velocity = STOP

    @property
    def stamp(self) -> int:
        return self.poses[-1][0]

    def pose_at(self, stamp: int) -> Pose2D:
        """Return the pose at any time, between those that are kept or after them."""
        latest, pose = self.poses[-1]
        if stamp >= latest:
            return pose if stamp == latest else pose.moved(self.velocity, (stamp - latest) / 1e9)
        for (later, after), (earlier, before) in pairwise(reversed(self.poses)):
            if earlier <= stamp:
                share = (stamp - earlier) / (later - earlier)
                return before @ Pose2D(*(share * part for part in before.inverse() @ after))
        return self.poses[0][1]

    def _append(self, stamp: int, pose: Pose2D) -> None:
        if self.poses and stamp <= self.stamp:  # the clock has been wound back
            self.poses.clear()
        self.poses.append((stamp, pose))
        while self.poses[0][0] < stamp - _KEPT:
            self.poses.popleft()


class OdometryHistory(PoseHistory):
    """The odometry with its jumps taken out, so that a scan is never carried along by one."""

    def __init__(self) -> None:
        super().__init__()
        self.origin = Pose2D()  # of the trail's frame, in the odometry's
        self.measured = STOP  # the velocity between the last two poses
        self.lacks_twist = False  # the poses move, but the messages say that the robot stands
        self.jumps = self.large_jumps = 0  # how many there have been; a leap is a long jump
        self.last_large_jump = 0.0  # metres
        self._reported, self._stands = Pose2D(), False  # by the last message

    def add(self, stamp: int, pose: Pose2D, twist: Velocity) -> None:
        """Take a message's pose and twist."""
        if abs(twist[2]) > _FASTEST_TURN:
            twist = (*twist[:2], self.velocity[2])
        if self.poses:
            self._follow(stamp, pose, twist)
        # The first zero after driving may just mean that the robot has stopped since the last pose.
        stood, self._stands = self._stands, twist == STOP
        self.lacks_twist = stood and self._stands and max(map(abs, self.measured)) > _CREEPING
        self.velocity, self._reported = self.measured if self.lacks_twist else twist, pose
        self._append(stamp, pose if self.origin == Pose2D() else self.origin.inverse() @ pose)

    def _follow(self, stamp: int, pose: Pose2D, twist: Velocity) -> None:
        seconds, step = (stamp - self.stamp) / 1e9, self._reported.inverse() @ pose
        coast = min(max(seconds, 0.0), _LONGEST_COAST)
        shift, turn = _unexplained(step, coast, (twist, self.velocity, self.measured))
        restarted = abs(seconds) > _SILENCE and _size(pose) < _AT_ORIGIN < _size(step) / 5
        if shift < _JUMP[0] and turn < _JUMP[1] and not restarted:
            if seconds > 0:
                self.measured = step.x / seconds, step.y / seconds, step.yaw / seconds
            return
        if shift > _LEAP[0] or turn > _LEAP[1] or restarted:
            self.large_jumps, self.last_large_jump = (
                self.large_jumps + 1,
                math.hypot(step.x, step.y),
            )
        self.jumps += 1
        self.origin = pose @ self.poses[-1][1].moved(self.velocity, coast).inverse()


def _size(pose: Pose2D) -> float:
    return max(math.hypot(pose.x, pose.y), abs(pose.yaw))


def _unexplained(
    step: Pose2D, seconds: float, velocities: tuple[Velocity, ...]
) -> tuple[float, float]:
    """Return the metres and radians of a step that neither stopping nor going on accounts for."""
    excess = []
    for axis, part in enumerate(step):
        reaches = [0.0, *(1.5 * each[axis] * (seconds + _JITTER) for each in velocities)]
        excess.append(max(min(reaches) - part, part - max(reaches), 0.0))
    shift, turn = (most * min(seconds, _SILENCE) ** 2 for most in _ACCELERATION)
    curve = abs(step.x * step.yaw)
    return math.hypot(excess[0], max(excess[1] - curve, 0.0)) - shift, excess[2] - turn
