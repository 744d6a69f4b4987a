"""Applies the limiter of training to commands that arrive at any rate."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.scans import CleanScan, fill_percept, single_robot_io
from socnav_rl.tasks.modes import STEP
from socnav_rl.tasks.navigation.percept import IN_FLIGHT
from socnav_sim.engine.state import TRACK
from socnav_sim.ros.messages.frames import Pose2D, Velocity
from socnav_sim.scenario.sections.task import TaskSettings

_DEFAULT_PERIOD = 0.1  # seconds

_OVERDUE = 1.15  # periods after which the last command must be checked again
_STEPPING, _NO_TRACKS = np.array([STEP], np.uint8), np.zeros(0, TRACK)
_SAME_ESTIMATE = 0.02, 0.02, 0.05, 0.005, 0.005, 0.01  # tolerances of the velocity and the motion


class MotionEstimate(NamedTuple):
    """One estimate of the robot's motion, such as by odometry or by the commands."""

    velocity: Velocity
    motion: Pose2D  # the robot's pose relative to where the scan was taken


class VelocityLimiter:
    """Bounds speed and acceleration, and slows for anything that the robot could not stop for.

    The limiter of training expects one command in each control period. A second command within a
    period therefore replaces the first, so that acceleration is bounded at any rate of commands.
    Times are seconds on the robot's clock.
    """

    def __init__(self) -> None:
        self._policy_io = single_robot_io(TaskSettings(sectors=0, people=0), _DEFAULT_PERIOD)
        self.period = _DEFAULT_PERIOD
        self.command, self.limited = STOP, False
        self._earlier = [STOP] * IN_FLIGHT  # the commands of past periods, the latest first
        self._next = self._decided_at = -math.inf

    def overdue(self, time: float) -> bool:
        """Return whether the last command is older than the period for which it was checked."""
        return not -self.period < time - self._decided_at < _OVERDUE * self.period

    def halt(self, time: float) -> None:
        self._advance(time)
        self.command, self.limited = STOP, False

    def limit(
        self,
        time: float,
        requested: Velocity,
        model: RobotModel,
        scan: CleanScan,
        estimates: Sequence[MotionEstimate],
        age: float,
    ) -> None:
        """Set `command` to the velocity nearest to `requested` that is safe by every estimate.

        The estimates describe the robot as it was `age` seconds ago.
        """
        self._advance(time)
        first, *others = estimates
        distinct = [first, *(each for each in others if not _alike(first, each))]
        commands = [self._limited(requested, model, scan, estimate, age) for estimate in distinct]
        self.command, self.limited = min(commands, key=lambda each: math.hypot(*each[0][:2]))

    def _limited(
        self,
        requested: Velocity,
        model: RobotModel,
        scan: CleanScan,
        estimate: MotionEstimate,
        age: float,
    ) -> tuple[Velocity, bool]:
        policy_io, ego = self._policy_io, self._policy_io.ego_states[0, 0]
        scan = scan.transformed(estimate.motion.inverse())
        fill_percept(policy_io, model.robots, model.tick, scan, _NO_TRACKS, _STEPPING)
        ego["forward"], ego["leftward"], ego["yaw_rate"] = estimate.velocity
        ego["period"], ego["sent"] = self.period, self._earlier
        ego["delay"] += max(age, 0.0)
        limits = ego["max_speed"], ego["max_speed"], ego["max_yaw_rate"]
        action = np.clip(np.divide(requested, limits), -1, 1)
        policy_io.load_actions(policy_io.check_actions(action, ()))
        forward, leftward, yaw_rate = policy_io.limit()[0, 0].tolist()
        return (forward, leftward, yaw_rate), bool(policy_io.episodes["limited"][0, 0])

    def _advance(self, time: float) -> None:
        """Move `command` into the past commands, once for each period that has ended."""
        self._decided_at, late = time, (time - self._next) / self.period
        if -2 < late < -0.5:  # still the same period; below -2, the clock jumped back
            return
        periods = 1 + round(min(max(late, 0), IN_FLIGHT))
        self._earlier = ([self.command] * periods + self._earlier)[:IN_FLIGHT]
        self._next = (self._next if -2 < late < 0 else time) + self.period


def _alike(first: MotionEstimate, second: MotionEstimate) -> bool:
    parts = (*first.velocity, *first.motion), (*second.velocity, *second.motion), _SAME_ESTIMATE
    return all(abs(one - other) < tolerance for one, other, tolerance in zip(*parts, strict=True))
