"""The guard's decision, from the robot's senses and everybody's wishes to one command. No ROS."""

import math

from socnav_rl.ros.guard.arbiter import CommandArbiter, GuardDecision
from socnav_rl.ros.guard.commanded import CommandedMotion, ResponseCheck
from socnav_rl.ros.guard.monitor import InputFault, ScanMonitor
from socnav_rl.ros.guard.velocity_limiter import MotionEstimate, VelocityLimiter
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.ros.messages.frames import Velocity

_BLOCKED_AFTER = 1.0  # seconds
_AT_RIM = 0.3  # metres

_BURST = 5  # zeros, since a best-effort base may miss some
_INTERVAL = 0.05  # seconds


class GuardCore:
    """Give the `arbiter` what arrives, call `decide` often, and send `limiter.command`.

    A command must be safe if the odometry is right, if the robot has done as it was told, and if
    the scan is as old as it looks.
    """

    def __init__(self, sensors: SensorCache, settings: RobotParameters) -> None:
        self._sensors = sensors
        self._commanded = None if settings.dry_run else CommandedMotion()
        self.arbiter, self.limiter = (
            CommandArbiter(settings.timeout, settings.patience),
            VelocityLimiter(),
        )
        self.monitor = ScanMonitor(sensors, settings.open_ground, self._commanded)
        self.decision = GuardDecision("", "")
        self._response, self._leaps, self._free_at = ResponseCheck(), 0, 0.0
        self._compared = 0  # the stamp of the last odometry that was compared with the commands
        self._heading = 0.0  # of the latest wish to move, in the robot's frame

    @property
    def time(self) -> float:
        """Seconds on the robot's clock."""
        return self._sensors.clock / 1e9 if "odom" in self._sensors.latest else 0.0

    def decide(
        self, asked: bool, lack: InputFault | None = None, no_base: InputFault | None = None
    ) -> bool:
        """Bring `decision` up to date, and return whether there is a new command to drive by.

        `asked` says that a wish or a joystick's command has come since the last call. `lack` is
        why the senses cannot be judged, and `no_base` why no command would be heard.
        """
        now, was_driving = self._sensors.source.now(), self.decision.velocity is not None
        self._follow_odometry(was_driving)
        due = asked or (was_driving and self.limiter.overdue(self.time))
        fault = lack or self.monitor.fault(latest=due) or no_base or self.monitor.cover_fault()
        fault = fault or self.monitor.cover_fault(self._heading)
        stop = fault and GuardDecision(fault.state, fault.detail)
        self.decision = self.arbiter.decide(now, stop, may_turn=bool(fault and fault.may_turn))
        wished = self.decision.velocity
        due = wished is not None and (due or not was_driving)
        if wished is None:
            self.limiter.halt(self.time)
        elif due:
            self._limit(wished)
        if wish := self.arbiter.requested:
            self._heading = math.atan2(wish[1] * self._sensors.model.robot["holonomic"], wish[0])
        if self._commanded is not None and self._commanded.poses:
            self._commanded.command(self._sensors.clock, self.limiter.command, self._sensors.model)
        if not self.limiter.limited or any(self.limiter.command[:2]):
            self._free_at = now
        return due

    def status(self) -> tuple[str, str]:
        """Return the state and its detail."""
        state, detail, _ = self.decision
        if state == "driving" and self._sensors.source.now() - self._free_at > _BLOCKED_AFTER:
            if self.monitor.remembers_near(float(self._sensors.model.robot["radius"]) + _AT_RIM):
                return "blocked", "a surface that the lidar has seen, or the map has, is in the way"
            return "blocked", "something is in the way, or the lidar cannot see the way"
        return state, detail

    def _follow_odometry(self, driving: bool) -> None:
        odometry, commanded = self._sensors.odometry, self._commanded
        if odometry.large_jumps != self._leaps:
            self._leaps = odometry.large_jumps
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

    def _limit(self, wished: Velocity) -> None:
        """The limiter sets out from the odometry's instant, as the robot may have sped up since."""
        sensors, trail = self._sensors, self._commanded
        reckoned, commanded = self.monitor.scan_pose
        here = sensors.odometry.poses[-1][1]
        beliefs = [
            MotionEstimate(sensors.velocity, scanned_at.inverse() @ here)
            for scanned_at in (reckoned, *self.monitor.earlier)
        ]
        if trail is not None:
            motion = commanded.inverse() @ trail.pose_at(sensors.stamp)
            beliefs.append(MotionEstimate(trail.velocity_at(sensors.stamp), motion))
        sweep, age = self.monitor.scan, (sensors.clock - sensors.stamp) / 1e9
        assert sweep is not None
        self.limiter.limit(self.time, wished, sensors.model, sweep, beliefs, age)


class StopBurst:
    """A burst, and then silence, so that other nodes can drive.

    If it was the guard that moved the robot, they go on until the odometry shows it standing: a
    base may have been out of reach. A guard starts with a burst, in case an earlier one died.
    """

    def __init__(self) -> None:
        self._left, self._due = _BURST, -math.inf
        self._moved = False

    def restart(self) -> None:
        """Start another burst."""
        self._left, self._due = _BURST, -math.inf

    def note_driving(self) -> None:
        self._moved = True
        self.restart()

    def hand_over(self) -> None:
        """Fall silent, after one zero if the base may be holding a command of the guard's."""
        self._left, self._moved = int(self._moved and self._left == _BURST), False

    def take(self, now: float, standing: bool) -> bool:
        """Return whether a zero is due, and if so count it as sent."""
        if not self._left and standing:
            self._moved = False
        if now < self._due or not (self._left or self._moved):
            return False
        self._left, self._due = max(self._left - 1, 0), now + _INTERVAL
        return True
