"""The limiter of training, for commands that come at any time."""

import math

import numpy as np

from socnav_rl.ros.guard.sight import bridged
from socnav_rl.ros.guard.warden import STOP, Velocity
from socnav_rl.ros.percepts import PerceptFeed, Sweep
from socnav_rl.tasks.modes import STEP
from socnav_rl.tasks.navigation.percept import IN_FLIGHT
from socnav_rl.tasks.navigation.pilot import Pilot
from socnav_sim.engine.state import OBSTACLE, TRACK, Array
from socnav_sim.planning import plan_around
from socnav_sim.scenario.sections.task import Task

USUAL_PERIOD = 0.1  # seconds

_OVERDUE = 1.15  # periods after which the last command is judged again
_STEPPING, _NOBODY = np.array([STEP], np.uint8), np.zeros(0, TRACK)


class Governor:
    """The limiter counts in control periods, with one command in each.

    A second command within a period takes the first one's place, so that acceleration is bounded
    however often they come. Times are seconds on the robot's clock.
    """

    def __init__(self) -> None:
        nothing = plan_around(np.zeros(0, OBSTACLE), 1.0)
        self._pilot = Pilot(Task(sectors=0, people=0), (1, 1), USUAL_PERIOD, True, nothing)
        self._feed = PerceptFeed(self._pilot)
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
        self, time: float, wished: Velocity, robots: Array, tick: float, sweep: Sweep, age: float
    ) -> None:
        """Make `command` the nearest to a wish that is safe, by senses that are `age` old."""
        self._advance(time)
        pilot, sense = self._pilot, self._pilot.senses[0, 0]
        self._feed.sense(robots, tick, bridged(sweep), _NOBODY, _STEPPING)
        sense["period"], sense["sent"] = self.period, self._earlier
        sense["delay"] += max(age, 0.0)
        limits = sense["max_speed"], sense["max_speed"], sense["max_yaw_rate"]
        pilot.load_actions(np.clip(np.divide(wished, limits), -1, 1), (3,))
        forward, leftward, yaw_rate = pilot.limit()[0, 0].tolist()
        self.command = forward, leftward, yaw_rate
        self.limited = bool(pilot.scores["limited"][0, 0])

    def _advance(self, time: float) -> None:
        self._decided_at, late = time, (time - self._next) / self.period
        if -2 < late < -0.5:  # any earlier, and the clock has gone back
            return
        periods = 1 + round(min(max(late, 0), IN_FLIGHT))
        self._earlier = ([self.command] * periods + self._earlier)[:IN_FLIGHT]
        self._next = (self._next if -2 < late < 0 else time) + self.period
