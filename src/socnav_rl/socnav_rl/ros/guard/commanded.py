"""How the robot should have moved under the guard's commands, and whether it has."""

import math
from collections import deque

from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.odometry import STOP, OdometryHistory, PoseHistory
from socnav_sim.ros.messages.frames import Pose2D, Velocity

_STEP = 20_000_000  # nanoseconds
_CLOCK_JITTER = 500_000_000
_LONGEST_GAP = 5 * 10**9  # after which any robot has come to rest

# These pairs are metres, and then radians.
_ANSWERED = 0.02, 0.05  # of motion, which shows that the base follows
_ASKED = 0.1, 0.5  # of commanded motion, which no dead band swallows
_PATIENCE = 1.0  # seconds
_SPREAD = 0.15, 0.15, 0.5  # by which each part of the velocity may exceed what was commanded
_RECENT = 1.5e9  # nanoseconds of commands by which a sluggish base may still be moving
_WINDOW = 0.3  # seconds over which a velocity is measured


class CommandedMotion(PoseHistory):
    """The trail of a base that follows every command, after its delay and within its limits."""

    def __init__(self) -> None:
        super().__init__()
        self._command = STOP
        self._pending: deque[tuple[int, Velocity]] = deque()
        self.velocities: deque[tuple[int, Velocity]] = deque()  # the recent ones

    def command(self, stamp: int, velocity: Velocity, model: RobotModel) -> None:
        """Note a command that is sent at `stamp`."""
        if velocity != (self._pending[-1][1] if self._pending else self._command):
            self._pending.append((stamp + round(model.delay * 1e9), velocity))

    def velocity_at(self, stamp: int) -> Velocity:
        return next((each for at, each in reversed(self.velocities) if at <= stamp), self.velocity)

    def advance(self, stamp: int, model: RobotModel) -> None:
        """Move on to within a step of the present."""
        if not (self.poses and -_CLOCK_JITTER < stamp - self.stamp < _LONGEST_GAP):
            self.velocity = self._command = STOP
            self._pending.clear()
            self.velocities.clear()
            self._append(stamp, self.poses[-1][1] if self.poses else Pose2D())
        most, most_turning = model.robot[["max_acceleration", "max_yaw_acceleration"]].item()
        step = _STEP
        while (now := self.stamp) + step <= stamp:
            while self._pending and self._pending[0][0] <= now + step // 2:
                self._command = self._pending.popleft()[1]
            x, y, turn = (to - part for to, part in zip(self._command, self.velocity, strict=True))
            share = min(most * step / 1e9 / (math.hypot(x, y) or 1.0), 1.0)
            turn = min(max(turn, -most_turning * step / 1e9), most_turning * step / 1e9)
            forward, leftward, yaw_rate = self.velocity
            self.velocity = forward + share * x, leftward + share * y, yaw_rate + turn
            self._append(now + step, self.poses[-1][1].moved(self.velocity, step / 1e9))
            self.velocities.append((now + step, self.velocity))
        while self.velocities and self.velocities[0][0] < stamp - _RECENT:
            self.velocities.popleft()


class ResponseCheck:
    """Finds that the odometry does not follow the commands.

    Either the base ignores them, as under its own emergency stop or a gamepad that has priority,
    or the odometry is frozen. In neither case may the drive go on when that ends.
    """

    def __init__(self) -> None:
        self._anchors: list[tuple[Pose2D, Pose2D, float] | None] = [None, None]
        self._agreed_at = math.inf

    def restart(self) -> None:
        """Forget what has been compared, as the guard is not driving."""
        self._anchors, self._agreed_at = [None, None], math.inf

    def check(self, odometry: OdometryHistory, commanded: CommandedMotion) -> str | None:
        """Say how they disagree, if they have done so for a second. Call it for each odometry."""
        now = odometry.stamp / 1e9
        poses = odometry.poses[-1][1], commanded.pose_at(odometry.stamp)
        if any(self._unanswered(kind, now, *poses) for kind in range(2)):
            return "the base ignores the commands, or its odometry is frozen"
        if now < self._agreed_at or not _exceeds(odometry, commanded):
            self._agreed_at = now
        if now - self._agreed_at > _PATIENCE:
            return "the robot moves in a way that was not commanded"
        return None

    def _unanswered(self, kind: int, now: float, reckoned: Pose2D, commanded: Pose2D) -> bool:
        """`kind` is 0 for driving and 1 for turning."""
        anchor = self._anchors[kind]
        if anchor is None or _motion(anchor[0], reckoned)[kind] > _ANSWERED[kind]:
            anchor = reckoned, commanded, now
        asked = _motion(anchor[1], commanded)[kind]
        since = now if asked < _ANSWERED[kind] / 2 else anchor[2]
        self._anchors[kind] = anchor[0], anchor[1], since
        return asked > _ASKED[kind] and now - since > _PATIENCE


def _motion(first: Pose2D, second: Pose2D) -> tuple[float, float]:
    turn = math.remainder(second.yaw - first.yaw, math.tau)
    return math.hypot(second.x - first.x, second.y - first.y), abs(turn)


def _exceeds(odometry: OdometryHistory, commanded: CommandedMotion) -> bool:
    """Return whether the robot goes faster, in any direction, than it has lately been told to."""
    before = odometry.pose_at(odometry.stamp - round(_WINDOW * 1e9))
    x, y, turn = before.inverse() @ odometry.poses[-1][1]
    x, y, _ = Pose2D(yaw=-turn / 2) @ Pose2D(x, y)
    told = zip(STOP, *(velocity for _, velocity in commanded.velocities), strict=True)
    return any(
        not 1.3 * min(parts) - spread <= moved / _WINDOW <= 1.3 * max(parts) + spread
        for moved, parts, spread in zip((x, y, turn), told, _SPREAD, strict=True)
    )
