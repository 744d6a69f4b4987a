"""Checks of the odometry, by itself and against the commands on `cmd_vel`. Needs no ROS."""

import math
from collections.abc import Iterator

from socnav_cli.doctor.findings import Finding
from socnav_rl.ros.guard.commanded import CommandedMotion, ResponseCheck
from socnav_rl.ros.guard.scan_matching import has_moved
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.readings import OdometryReading
from socnav_sim.ros.messages.frames import Pose2D, Velocity

_COMMAND_TIMEOUT = 0.5  # seconds; that of most bases
_DRIVING = 0.05  # m/s or rad/s, above which the robot is moving
_FROZEN_AFTER = 1.0  # seconds
_AT_ORIGIN = 0.05  # metres


class MotionChecks:
    """Call `add` after each odometry message that the cache has accepted."""

    def __init__(self, sensors: SensorCache) -> None:
        self._sensors = sensors
        self.moved = False
        self._first: Pose2D | None = None
        self._last: OdometryReading | None = None
        self._changed_at, self._frozen = 0, False
        self._moving = self._without_twist = self._large_jumps = self._restarts = 0
        self._longest_jump = 0.0
        self._commanded, self._response = CommandedMotion(), ResponseCheck()
        self._commanded_at, self._disagreement = -math.inf, ""
        self._followed = False

    def add_command(self, velocity: Velocity) -> None:
        sensors = self._sensors
        if self._commanded.poses and all(map(math.isfinite, velocity)):
            self._commanded.command(sensors.clock, velocity, sensors.model)
            self._commanded_at = sensors.source.now()

    def add(self, message: OdometryReading) -> None:
        odometry, last = self._sensors.odometry, self._last
        pose = odometry.poses[-1][1]
        self._first, self._last = self._first or pose, message
        self.moved |= has_moved(self._first, pose)
        self._moving += max(map(abs, odometry.measured)) > _DRIVING
        self._without_twist += odometry.lacks_twist and max(map(abs, odometry.measured)) > _DRIVING

        if last is None or message.pose != last.pose or max(map(abs, message.velocity)) < _DRIVING:
            self._changed_at = message.stamp
        self._frozen |= message.stamp - self._changed_at > _FROZEN_AFTER * 1e9
        if odometry.large_jumps > self._large_jumps:
            self._large_jumps = odometry.large_jumps
            self._restarts += math.hypot(*message.pose[:2]) < _AT_ORIGIN
            self._longest_jump = max(self._longest_jump, odometry.last_large_jump)
        self._compare_with_commands()

    def check(self) -> Iterator[Finding]:
        odom, commands = map(self._sensors.source.name, ("odom", "cmd_vel"))
        if self._frozen:
            text = f"{odom} is frozen: its twist shows motion, but its pose does not change."
            fix = "Restart the base's driver, and check the encoders."
            yield Finding("error", "odom", text, fix)
        if self._without_twist > max(self._moving / 2, 2):
            text = f"The twist on {odom} is zero while its pose moves, so the guard estimates it."
            fix = "Make the driver fill in `twist`, or use filtered odometry, which has it."
            yield Finding("warning", "odom", text, fix)
        if self._restarts:
            text = f"{odom} restarted from zero {_times(self._restarts)}, which cancels the goal."
            fix = "Unless a simulator was reset, check the base's power, cable and driver log."
            yield Finding("warning", "odom", text, fix)
        fix = "Use wheel odometry or a filter of it, and put corrections in map → odom."
        if large := self._large_jumps - self._restarts:
            text = (
                f"{odom} jumped {_times(large)}, by up to {self._longest_jump:.2f} m, which "
                "cancels the goal."
            )
            yield Finding("warning", "odom", text, fix)
        elif small := self._sensors.odometry.jumps - self._large_jumps:
            text = f"{odom} made a small jump {_times(small)}, which the guard corrects for."
            yield Finding("warning", "odom", text, fix)
        if cause := self._disagreement:
            text = f"{odom} does not follow {commands}: {cause}. That cancels the goal."
            fix = (
                "Release the base's own stop, undock it, let go of any gamepad that has priority, "
                "and check that the odometry counts the wheels' motion in the right direction."
            )
            yield Finding("error", "cmd_vel", text, fix)
        elif self._followed:
            yield Finding("ok", "cmd_vel", f"{odom} follows the commands on {commands}.")

    def _compare_with_commands(self) -> None:
        sensors, commanded = self._sensors, self._commanded
        commanded.advance(sensors.stamp, sensors.model)
        if sensors.source.now() - self._commanded_at > _COMMAND_TIMEOUT:
            commanded.command(sensors.clock, STOP, sensors.model)
            self._response.restart()
        elif cause := self._response.check(sensors.odometry, commanded):
            self._disagreement = cause
        else:
            self._followed |= self.moved and commanded.velocity != STOP


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
