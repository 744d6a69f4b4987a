"""What a policy would ask for, and the guard send, at each place at which a recorded robot was."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from socnav_rl.policies.runner import Runner
from socnav_rl.ros.guard.monitor import ScanMonitor
from socnav_rl.ros.guard.velocity_limiter import MotionEstimate, VelocityLimiter
from socnav_rl.ros.policy.fit import fit_robot
from socnav_rl.ros.policy.stepping import StepScheduler
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.scans import fill_percept
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_rl.tasks.modes import RESTART, STEP
from socnav_rl.tasks.navigation.percept import BODY_FIELDS
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_sim.engine.state import OBSTACLE, ROBOT, TRACK
from socnav_sim.planning import plan_around
from socnav_sim.ros.messages.frames import Pose2D, Velocity

GOAL_AHEAD = 4.0  # metres

_NOBODY = np.zeros(0, TRACK)


def profile_of(model: RobotModel) -> Any:
    """Return the fields of a RobotProfile that a policy is held against."""
    fields = dict(zip(ROBOT.names or (), model.robot.item(), strict=True))
    return SimpleNamespace(**fields, tick=model.tick)


class PolicyPreview:
    """Steps a policy on the lidar alone, towards a goal that stays straight ahead of the robot.

    The robot is where the recording has it, but has the velocity that the guard last sent. With
    the recorded velocity, a standing robot would be allowed full speed right in front of a wall.
    """

    def __init__(
        self, runner: Runner, sensors: SensorCache, monitor: ScanMonitor, settings: RobotParameters
    ) -> None:
        self._runner, self._sensors, self._period = runner, sensors, runner.card.period
        self._monitor, self._limiter = monitor, VelocityLimiter()
        self._limiter.period = self._period
        self._fit = fit_robot(runner, profile_of(sensors.model), settings)
        open_ground = plan_around(np.zeros(0, OBSTACLE), 1.0)
        self._policy_io = PolicyIO(runner.card.settings, (1, 1), self._period, True, open_ground)
        self._scheduler, self._afresh, self.wish = StepScheduler(self._period), True, STOP

    @property
    def command(self) -> Velocity:
        return self._limiter.command

    def pause(self) -> None:
        self._afresh, self.wish = True, STOP
        self._scheduler.restart()
        self._limiter.halt(self._sensors.source.now())

    def step(self) -> None:
        """Renew `wish` and `command` if a step is due. The senses must have no fault."""
        sensors, monitor, now = self._sensors, self._monitor, self._sensors.source.now()
        if not self._scheduler.take(sensors.clock / 1e9, sensors.latest["scan"].stamp / 1e9):
            return
        self.wish, self._afresh = self._ask(self.command), False
        heading = math.atan2(self.wish[1] * sensors.model.robot["holonomic"], self.wish[0])
        if not all(map(math.isfinite, self.wish)) or monitor.cover_fault(heading):
            self.pause()
            return
        assert monitor.scan is not None
        beliefs = [MotionEstimate(self.command, Pose2D())]
        self._limiter.limit(now, self.wish, sensors.model, monitor.scan, beliefs, 0.0)

    def _ask(self, sent: Velocity) -> Velocity:
        sensors, policy_io = self._sensors, self._policy_io
        if self._afresh:
            sensors.begin()
        robots = sensors.robots(sensors.odom_frame)
        robot = robots[0, 0]
        for name in {*BODY_FIELDS, "delay_ticks"} & set(ROBOT.names or ()):
            robot[name] = getattr(self._fit.shown, name)
        goal = Pose2D(*robot[["x", "y", "yaw"]].item()) @ Pose2D(GOAL_AHEAD)
        robot["goal_x"], robot["goal_y"], robot["tracker_range"] = goal.x, goal.y, 0
        robot["forward"], robot["leftward"], robot["yaw_rate"] = sent
        modes = np.array([RESTART if self._afresh else STEP], np.uint8)
        fill_percept(policy_io, robots, sensors.model.tick, sensors.current_scan(), _NOBODY, modes)
        policy_io.senses["sent"][0, 0, 0], policy_io.courses["age"] = sent, 0
        observations = policy_io.new_observations()
        policy_io.observe(modes, observations)
        forward, leftward, turn = self._runner(observations[0, 0], drive="holonomic").tolist()
        return self._fit.velocity((forward, leftward, turn), sent, self._period)
