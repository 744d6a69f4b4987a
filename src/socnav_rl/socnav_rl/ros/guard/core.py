"""The guard's decision: from the robot's sensors and the requested velocities to one command."""

import math

from socnav_rl.ros.guard.arbiter import CommandArbiter, GuardDecision
from socnav_rl.ros.guard.commanded import CommandedMotion, ResponseCheck
from socnav_rl.ros.guard.monitor import InputFault, ScanMonitor
from socnav_rl.ros.guard.velocity_limiter import MotionEstimate, VelocityLimiter
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.ros.messages.frames import Velocity

_BLOCKED_AFTER = 1.0  # seconds of being held still, after which the state is `blocked`
_NEAR_MARGIN = 0.3  # metres beyond the robot's radius

_BURST_SIZE = 5  # zero commands, since a best-effort base may miss some
_BURST_INTERVAL = 0.05  # seconds


class GuardCore:
    """Pass requests to `arbiter`, call `decide` often, and send `limiter.command` to the base.

    A command must be safe in each of three cases: the odometry is right, the robot has followed its
    commands, or the scan is as late as scan matching suggests.
    """

    def __init__(self, sensors: SensorCache, settings: RobotParameters) -> None:
        self._sensors = sensors
        self._commanded = None if settings.dry_run else CommandedMotion()
        self.arbiter = CommandArbiter(settings.timeout, settings.patience)
        self.limiter = VelocityLimiter()
        self.monitor = ScanMonitor(sensors, settings.open_ground, self._commanded)
        self.decision = GuardDecision("", "")
        self._response, self._large_jumps = ResponseCheck(), 0
        self._free_at = 0.0  # when the limiter last did not hold the robot still
        self._compared = 0  # the stamp of the last odometry that was compared with the commands
        self._heading = 0.0  # of the latest requested velocity, in the robot's frame

    @property
    def time(self) -> float:
        """Seconds on the robot's clock."""
        return self._sensors.clock / 1e9 if "odom" in self._sensors.latest else 0.0

    def decide(
        self, requested: bool, unready: InputFault | None = None, no_base: InputFault | None = None
    ) -> bool:
        """Update `decision`, and return whether the limiter has a new command.

        `requested` is whether the policy or the joystick has sent a command since the last call.
        `unready` is why the sensors cannot be checked yet, and `no_base` why no base would receive
        a command.
        """
        now, was_driving = self._sensors.source.now(), self.decision.velocity is not None
        self._check_odometry(was_driving)
        fault = unready or self.monitor.fault() or no_base or self.monitor.cover_fault()
        fault = fault or self.monitor.cover_fault(self._heading)
        self.decision = self.arbiter.decide(now, fault)
        velocity = self.decision.velocity
        due = requested or not was_driving or self.limiter.overdue(self.time)
        if velocity is None:
            self.limiter.halt(self.time)
        elif due:
            self._limit(velocity)
        if request := self.arbiter.requested:
            self._heading = self._sensors.model.heading_of(request)
        if self._commanded is not None and self._commanded.poses:
            self._commanded.command(self._sensors.clock, self.limiter.command, self._sensors.model)
        if not self.limiter.limited or any(self.limiter.command[:2]):
            self._free_at = now
        return due and velocity is not None

    def status(self) -> tuple[str, str]:
        """Return the `state` and the `detail` of a GuardStatus."""
        state, detail, _ = self.decision
        if state == "driving" and self._sensors.source.now() - self._free_at > _BLOCKED_AFTER:
            radius = float(self._sensors.model.robot["radius"])
            if self.monitor.remembers_near(radius + _NEAR_MARGIN):
                return "blocked", "A surface from an earlier scan or from the map is in the way."
            return "blocked", "Something is in the way, or the lidar is blind in that direction."
        return state, detail

    def _check_odometry(self, driving: bool) -> None:
        """Cancel the goal if the odometry has jumped, or does not follow the commands."""
        odometry, commanded = self._sensors.odometry, self._commanded
        if odometry.large_jumps != self._large_jumps:
            self._large_jumps = odometry.large_jumps
            self.arbiter.cancel(f"the odometry jumped by {odometry.last_large_jump:.2f} m")
        if not driving:
            self._response.restart()
        if commanded is None or not odometry.poses:
            return
        commanded.advance(self._sensors.clock, self._sensors.model)
        if driving and odometry.stamp != self._compared:
            self._compared = odometry.stamp
            if cause := self._response.check(odometry, commanded):
                self.arbiter.cancel(cause, lock_joystick=True)
                self.monitor.repeats.forget_commands(commanded.poses[-1][1])

    def _limit(self, velocity: Velocity) -> None:
        """Limit a velocity. Start from the odometry's stamp, as the robot may since be faster."""
        sensors, monitor, commanded = self._sensors, self.monitor, self._commanded
        here = sensors.odometry.poses[-1][1]
        estimates = [
            MotionEstimate(sensors.velocity, scanned_at.inverse() @ here)
            for scanned_at in (monitor.scan_pose.odometry, *monitor.earlier_poses)
        ]
        if commanded is not None:
            motion = monitor.scan_pose.commanded.inverse() @ commanded.pose_at(sensors.stamp)
            estimates.append(MotionEstimate(commanded.velocity_at(sensors.stamp), motion))
        age = (sensors.clock - sensors.stamp) / 1e9
        assert monitor.scan is not None
        self.limiter.limit(self.time, velocity, sensors.model, monitor.scan, estimates, age)


class StopBurst:
    """Decides when to send a zero command: in a short burst, so that other nodes can then drive.

    If the guard moved the robot, the zeros continue until odometry shows it standing, since the
    base may have been unreachable. A new guard starts with a burst, in case an earlier one died.
    """

    def __init__(self) -> None:
        self._moved = False
        self.restart()

    def restart(self) -> None:
        """Start another burst."""
        self._left, self._due = _BURST_SIZE, -math.inf

    def note_driving(self) -> None:
        self._moved = True
        self.restart()

    def hand_over(self) -> None:
        """Stop sending, after one last zero if the base may still hold a command of the guard's."""
        self._left, self._moved = int(self._moved and self._left == _BURST_SIZE), False

    def take(self, now: float, standing: bool) -> bool:
        """Return whether a zero command is due, and if so count it as sent."""
        if not self._left and standing:
            self._moved = False
        if now < self._due or not (self._left or self._moved):
            return False
        self._left, self._due = max(self._left - 1, 0), now + _BURST_INTERVAL
        return True
