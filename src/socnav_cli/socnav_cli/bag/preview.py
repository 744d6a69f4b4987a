"""What a policy would request, and the guard would send, at each pose of a recorded robot."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from socnav_rl.ros.guard.monitor import ScanMonitor
from socnav_rl.ros.guard.velocity_limiter import MotionEstimate, VelocityLimiter
from socnav_rl.ros.policy.fit import RobotPolicy, fit_robot
from socnav_rl.ros.policy.stepping import StepScheduler, observe
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.scans import single_robot_io
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_rl.tasks.navigation.percept import BODY_FIELDS
from socnav_sim.engine.state import ROBOT, TRACK
from socnav_sim.ros.messages.frames import Pose2D, Velocity

GOAL_AHEAD = 4.0  # metres

_NO_TRACKS = np.zeros(0, TRACK)


def profile_of(model: RobotModel) -> Any:
    """Return an object with those fields of a RobotProfile that a policy is checked against."""
    fields = dict(zip(ROBOT.names or (), model.robot.item(), strict=True))
    return SimpleNamespace(**fields, tick=model.tick)


class PolicyPreview:
    """Steps a policy on the lidar alone, towards a goal that stays straight ahead of the robot.

    The robot has the recorded pose, but the velocity that the guard last sent. With the recorded
    velocity, a standing robot would be allowed full speed right in front of a wall.
    """

    def __init__(
        self,
        policy: RobotPolicy,
        sensors: SensorCache,
        monitor: ScanMonitor,
        settings: RobotParameters,
    ) -> None:
        self._policy, self._sensors, self._period = policy, sensors, policy.card.period
        self._monitor, self._limiter = monitor, VelocityLimiter()
        self._limiter.period = self._period
        self._fit = fit_robot(policy, profile_of(sensors.model), settings)
        self._policy_io = single_robot_io(policy.card.settings, self._period)
        policy.bind(self._policy_io, self._fit.robot.holonomic)
        self._scheduler, self._restart, self.requested = StepScheduler(self._period), True, STOP

    @property
    def command(self) -> Velocity:
        return self._limiter.command

    def pause(self) -> None:
        self._restart, self.requested = True, STOP
        self._scheduler.restart()
        self._limiter.halt(self._sensors.source.now())

    def step(self) -> None:
        """Update `requested` and `command` if a step is due. The sensors must have no fault."""
        sensors, monitor, now = self._sensors, self._monitor, self._sensors.source.now()
        if not self._scheduler.take(sensors.clock / 1e9, sensors.latest["scan"].stamp / 1e9):
            return
        self.requested, self._restart = self._run_policy(self.command), False
        heading = sensors.model.heading_of(self.requested)
        if not all(map(math.isfinite, self.requested)) or monitor.cover_fault(heading):
            self.pause()
            return
        assert monitor.scan is not None
        estimates = [MotionEstimate(self.command, Pose2D())]
        self._limiter.limit(now, self.requested, sensors.model, monitor.scan, estimates, 0.0)

    def _run_policy(self, sent: Velocity) -> Velocity:
        sensors, policy_io = self._sensors, self._policy_io
        if self._restart:
            sensors.begin()
        robots = sensors.robots(sensors.odom_frame)
        robot = robots[0, 0]
        for name in {*BODY_FIELDS, "delay_ticks"} & set(ROBOT.names or ()):
            robot[name] = getattr(self._fit.shown, name)
        goal = Pose2D(*robot[["x", "y", "yaw"]].item()) @ Pose2D(GOAL_AHEAD)
        robot["goal_x"], robot["goal_y"], robot["tracker_range"] = goal.x, goal.y, 0
        robot["forward"], robot["leftward"], robot["yaw_rate"] = sent
        policy_io.routes["age"] = 0  # the goal has moved, so plan the route again
        scan, tick = sensors.current_scan(), sensors.model.tick
        observation = observe(policy_io, robots, tick, scan, _NO_TRACKS, sent, self._restart)
        action = self._policy.act(observation, self._restart)
        return self._fit.velocity(action, sent, self._period)
