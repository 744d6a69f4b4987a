"""Predicts the robot's motion from the guard's commands, and compares the odometry with it."""

import math
from collections import deque

from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.odometry import STOP, OdometryHistory, PoseHistory, motion_between
from socnav_sim.ros.messages.frames import Pose2D, Velocity

_STEP = 20_000_000  # nanoseconds
_CLOCK_JITTER = 500_000_000  # nanoseconds by which the clock may go back without a restart
_LONGEST_GAP = 5 * 10**9  # nanoseconds, after which any robot has come to rest

# The next two are pairs of metres and radians.
_RESPONSE = 0.02, 0.05  # measured motion that shows that the base responds
_COMMANDED = 0.1, 0.5  # commanded motion that exceeds any base's dead band
_PATIENCE = 1.0  # seconds
_TOLERANCE = 0.15, 0.15, 0.5  # m/s, m/s and rad/s by which the velocity may exceed the commands
_RECENT = 1.5e9  # nanoseconds for which a sluggish base may still follow an old command
_WINDOW = 0.3  # seconds over which a velocity is measured


class CommandedMotion(PoseHistory):
    """The poses of an ideal base that follows every command, with the robot's delay and limits."""

    def __init__(self) -> None:
        super().__init__()
        self._command = STOP
        self._pending: deque[tuple[int, Velocity]] = deque()  # by when each takes effect
        self.velocities: deque[tuple[int, Velocity]] = deque()  # recent ones, with their stamps

    def command(self, stamp: int, velocity: Velocity, model: RobotModel) -> None:
        """Add a command that is sent at `stamp`."""
        if velocity != (self._pending[-1][1] if self._pending else self._command):
            self._pending.append((stamp + round(model.delay * 1e9), velocity))

    def velocity_at(self, stamp: int) -> Velocity:
        return next((each for at, each in reversed(self.velocities) if at <= stamp), self.velocity)

    def advance(self, stamp: int, model: RobotModel) -> None:
        """Integrate the motion up to within one step of `stamp`."""
        if not (self.poses and -_CLOCK_JITTER < stamp - self.stamp < _LONGEST_GAP):
            self.velocity = self._command = STOP
            self._pending.clear()
            self.velocities.clear()
            self._append(stamp, self.poses[-1][1] if self.poses else Pose2D())
        while (now := self.stamp) + _STEP <= stamp:
            while self._pending and self._pending[0][0] <= now + _STEP // 2:
                self._command = self._pending.popleft()[1]
            self.velocity = _accelerated(self.velocity, self._command, model)
            self._append(now + _STEP, self.poses[-1][1].moved(self.velocity, _STEP / 1e9))
            self.velocities.append((self.stamp, self.velocity))
        while self.velocities and self.velocities[0][0] < stamp - _RECENT:
            self.velocities.popleft()


def _accelerated(velocity: Velocity, command: Velocity, model: RobotModel) -> Velocity:
    """Return the velocity one step later, as near to `command` as the robot's limits allow."""
    limits = model.robot[["max_acceleration", "max_yaw_acceleration"]].item()
    most_linear, most_angular = (limit * _STEP / 1e9 for limit in limits)
    x, y, turn = (to - part for to, part in zip(command, velocity, strict=True))
    share = min(most_linear / (math.hypot(x, y) or 1.0), 1.0)
    turn = min(max(turn, -most_angular), most_angular)
    return velocity[0] + share * x, velocity[1] + share * y, velocity[2] + turn


class ResponseCheck:
    """Detects odometry that does not follow the commands.

    Either the base ignores them, as when its own emergency stop or gamepad has priority, or the
    odometry is frozen. In both cases the robot must not resume driving when the cause goes away.
    """

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        """Start comparing afresh. Call this while the guard is not driving."""
        # For driving and for turning: the measured and the commanded pose when the robot last
        # responded, and the time from which a response has been due.
        self._anchors: dict[int, tuple[Pose2D, Pose2D, float]] = {}
        self._agreed_at = math.inf

    def check(self, odometry: OdometryHistory, commanded: CommandedMotion) -> str | None:
        """Return the cause if the two have disagreed for a second. Call this for each odometry."""
        now = odometry.stamp / 1e9
        poses = odometry.poses[-1][1], commanded.pose_at(odometry.stamp)
        if any(self._no_response(kind, now, *poses) for kind in range(2)):
            return "the base ignores the commands, or its odometry is frozen"
        if now < self._agreed_at or not _exceeds(odometry, commanded):
            self._agreed_at = now
        if now - self._agreed_at > _PATIENCE:
            return "the robot moves in a way that was not commanded"
        return None

    def _no_response(self, kind: int, now: float, measured: Pose2D, commanded: Pose2D) -> bool:
        """Return whether the robot fails to drive (`kind` 0) or to turn (`kind` 1) as commanded."""
        anchor = self._anchors.get(kind)
        if anchor is None or motion_between(anchor[0], measured)[kind] > _RESPONSE[kind]:
            anchor = measured, commanded, now
        expected = motion_between(anchor[1], commanded)[kind]
        since = now if expected < _RESPONSE[kind] / 2 else anchor[2]
        self._anchors[kind] = anchor[0], anchor[1], since
        return expected > _COMMANDED[kind] and now - since > _PATIENCE


def _exceeds(odometry: OdometryHistory, commanded: CommandedMotion) -> bool:
    """Return whether the robot is faster, in any direction, than any recent command."""
    before = odometry.pose_at(odometry.stamp - round(_WINDOW * 1e9))
    x, y, turn = before.inverse() @ odometry.poses[-1][1]
    x, y, _ = Pose2D(yaw=-turn / 2) @ Pose2D(x, y)
    recent = zip(STOP, *(velocity for _, velocity in commanded.velocities), strict=True)
    return any(
        not 1.3 * min(parts) - spread <= moved / _WINDOW <= 1.3 * max(parts) + spread
        for moved, parts, spread in zip((x, y, turn), recent, _TOLERANCE, strict=True)
    )
