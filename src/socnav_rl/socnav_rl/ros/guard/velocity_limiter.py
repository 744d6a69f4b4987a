"""The limiter of training, for commands that come at any time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.scans import CleanScan, fill_percept
from socnav_rl.tasks.modes import STEP
from socnav_rl.tasks.navigation.percept import IN_FLIGHT
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_sim.engine.state import OBSTACLE, TRACK
from socnav_sim.planning import plan_around
from socnav_sim.ros.messages.frames import Pose2D, Velocity
from socnav_sim.scenario.sections.task import TaskSettings

USUAL_PERIOD = 0.1  # seconds

_OVERDUE = 1.15  # periods after which the last command is judged again
_STEPPING, _NOBODY = np.array([STEP], np.uint8), np.zeros(0, TRACK)
_ALIKE = 0.02, 0.02, 0.05, 0.005, 0.005, 0.01  # each part of two beliefs that need only one check


class MotionEstimate(NamedTuple):
    """One account of how the robot moves."""

    velocity: Velocity
    motion: Pose2D  # since the scan was made


class VelocityLimiter:
    """The limiter counts in control periods, with one command in each.

    A second command within a period takes the first one's place, so that acceleration is bounded
    however often they come. Times are seconds on the robot's clock.
    """

    def __init__(self) -> None:
        nothing = plan_around(np.zeros(0, OBSTACLE), 1.0)
        self._policy_io = PolicyIO(
            TaskSettings(sectors=0, people=0), (1, 1), USUAL_PERIOD, True, nothing
        )
        self.period = USUAL_PERIOD
        self.command, self.limited = STOP, False
        self._earlier = [STOP] * IN_FLIGHT  # the commands of past periods, the latest first
        self._next = self._decided_at = -math.inf

    def overdue(self, time: float) -> bool:
        """Return whether the last command has outlived the period for which it was found safe."""
        return not -self.period < time - self._decided_at < _OVERDUE * self.period

    def halt(self, time: float) -> None:
        self._advance(time)
        self.command, self.limited = STOP, False

    def limit(
        self,
        time: float,
        wished: Velocity,
        model: RobotModel,
        sweep: CleanScan,
        beliefs: Sequence[MotionEstimate],
        age: float,
    ) -> None:
        """Make `command` the nearest to a wish that is safe by every belief, `age` seconds ago."""
        self._advance(time)
        first, *others = beliefs
        distinct = [first, *(each for each in others if not _alike(first, each))]
        answers = [self._limited(wished, model, sweep, belief, age) for belief in distinct]
        self.command, self.limited = min(answers, key=lambda each: math.hypot(*each[0][:2]))

    def _limited(
        self,
        wished: Velocity,
        model: RobotModel,
        sweep: CleanScan,
        belief: MotionEstimate,
        age: float,
    ) -> tuple[Velocity, bool]:
        policy_io, sense = self._policy_io, self._policy_io.senses[0, 0]
        sweep = sweep.transformed(belief.motion.inverse())
        fill_percept(policy_io, model.robots, model.tick, sweep, _NOBODY, _STEPPING)
        sense["forward"], sense["leftward"], sense["yaw_rate"] = belief.velocity
        sense["period"], sense["sent"] = self.period, self._earlier
        sense["delay"] += max(age, 0.0)
        limits = sense["max_speed"], sense["max_speed"], sense["max_yaw_rate"]
        policy_io.load_actions(np.clip(np.divide(wished, limits), -1, 1), (3,))
        forward, leftward, yaw_rate = policy_io.limit()[0, 0].tolist()
        return (forward, leftward, yaw_rate), bool(policy_io.scores["limited"][0, 0])

    def _advance(self, time: float) -> None:
        self._decided_at, late = time, (time - self._next) / self.period
        if -2 < late < -0.5:  # any earlier, and the clock has gone back
            return
        periods = 1 + round(min(max(late, 0), IN_FLIGHT))
        self._earlier = ([self.command] * periods + self._earlier)[:IN_FLIGHT]
        self._next = (self._next if -2 < late < 0 else time) + self.period


def _alike(first: MotionEstimate, second: MotionEstimate) -> bool:
    parts = (*first.velocity, *first.motion), (*second.velocity, *second.motion), _ALIKE
    return all(abs(one - other) < most for one, other, most in zip(*parts, strict=True))
