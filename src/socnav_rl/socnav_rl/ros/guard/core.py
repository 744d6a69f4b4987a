"""The guard's decision, from the robot's senses and everybody's wishes to one command. No ROS."""

import math

from socnav_rl.ros.guard.arbiter import CommandArbiter, GuardDecision
from socnav_rl.ros.guard.commanded import BaseResponse, CommandedTrail
from socnav_rl.ros.guard.monitor import Fault, ScanMonitor
from socnav_rl.ros.guard.velocity_limiter import Belief, VelocityLimiter
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.ros.messages.frames import Velocity

_BLOCKED_AFTER = 1.0  # seconds
_AT_RIM = 0.3  # metres


class GuardCore:
    """Give the `warden` what arrives, call `decide` often, and send `governor.command`.

    A command must be safe if the odometry is right, if the robot has done as it was told, and if
    the scan is as old as it looks.
    """

    def __init__(self, sensors: SensorCache, settings: RobotParameters) -> None:
        self._sensors = sensors
        self._commanded = None if settings.dry_run else CommandedTrail()
        self.warden, self.governor = (
            CommandArbiter(settings.timeout, settings.patience),
            VelocityLimiter(),
        )
        self.monitor = ScanMonitor(sensors, settings.open_ground, self._commanded)
        self.verdict = GuardDecision("", "")
        self._response, self._leaps, self._free_at = BaseResponse(), 0, 0.0
        self._compared = 0  # the stamp of the last odometry that was compared with the commands
        self._heading = 0.0  # of the latest wish to move, in the robot's frame

    @property
    def time(self) -> float:
        """Seconds on the robot's clock."""
        return self._sensors.clock / 1e9 if "odom" in self._sensors.latest else 0.0

    def decide(self, asked: bool, lack: Fault | None = None, no_base: Fault | None = None) -> bool:
        """Bring `verdict` up to date, and return whether there is a new command to drive by.

        `asked` says that a wish or a joystick's command has come since the last call. `lack` is
        why the senses cannot be judged, and `no_base` why no command would be heard.
        """
        now, was_driving = self._sensors.graph.now(), self.verdict.velocity is not None
        self._follow_odometry(was_driving)
        due = asked or (was_driving and self.governor.overdue(self.time))
        fault = lack or self.monitor.fault(latest=due) or no_base or self.monitor.cover()
        fault = fault or self.monitor.cover(self._heading)
        stop = fault and GuardDecision(fault.state, fault.detail)
        self.verdict = self.warden.judge(now, stop, may_turn=bool(fault and fault.may_turn))
        wished = self.verdict.velocity
        due = wished is not None and (due or not was_driving)
        if wished is None:
            self.governor.halt(self.time)
        elif due:
            self._limit(wished)
        if wish := self.warden.wished:
            self._heading = math.atan2(wish[1] * self._sensors.model.robot["holonomic"], wish[0])
        if self._commanded is not None and self._commanded.poses:
            self._commanded.command(self._sensors.clock, self.governor.command, self._sensors.model)
        if not self.governor.limited or any(self.governor.command[:2]):
            self._free_at = now
        return due

    def status(self) -> tuple[str, str]:
        """Return the state and its detail."""
        state, detail, _ = self.verdict
        if state == "driving" and self._sensors.graph.now() - self._free_at > _BLOCKED_AFTER:
            if self.monitor.remembers_near(float(self._sensors.model.robot["radius"]) + _AT_RIM):
                return "blocked", "a surface that the lidar has seen, or the map has, is in the way"
            return "blocked", "something is in the way, or the lidar cannot see the way"
        return state, detail

    def _follow_odometry(self, driving: bool) -> None:
        odometry, commanded = self._sensors.odometry, self._commanded
        if odometry.leaps != self._leaps:
            self._leaps = odometry.leaps
            self.warden.cancel(f"the odometry jumped by {odometry.last_leap:.2f} m")
        if not driving:
            self._response.restart()
        if commanded is None or not odometry.poses:
            return
        commanded.advance(self._sensors.clock, self._sensors.model)
        if driving and odometry.stamp != self._compared:
            self._compared = odometry.stamp
            if cause := self._response.check(odometry, commanded):
                self.warden.cancel(cause, lock_joystick=True)
                self.monitor.repeats.forget_commands(commanded.poses[-1][1])

    def _limit(self, wished: Velocity) -> None:
        """The limiter sets out from the odometry's instant, as the robot may have sped up since."""
        sensors, trail = self._sensors, self._commanded
        reckoned, commanded = self.monitor.sighting
        here = sensors.odometry.poses[-1][1]
        beliefs = [
            Belief(sensors.velocity, scanned_at.inverse() @ here)
            for scanned_at in (reckoned, *self.monitor.earlier)
        ]
        if trail is not None:
            motion = commanded.inverse() @ trail.pose_at(sensors.stamp)
            beliefs.append(Belief(trail.velocity_at(sensors.stamp), motion))
        sweep, age = self.monitor.sweep, (sensors.clock - sensors.stamp) / 1e9
        assert sweep is not None
        self.governor.limit(self.time, wished, sensors.model, sweep, beliefs, age)
