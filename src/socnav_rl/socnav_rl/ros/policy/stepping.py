"""When a policy takes a step, and what it observes. The policy node and `socnav bag` share this."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from socnav_rl.ros.robot.scans import CleanScan, fill_percept
from socnav_rl.tasks.modes import RESTART, STEP
from socnav_rl.tasks.navigation.observation import OWN, WAY
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_sim.engine.state import Array
from socnav_sim.ros.messages.frames import Velocity

_RATE_TOLERANCE = 0.04  # share by which the period may change to stay in step with the scans
_GRACE = 0.1  # share of a period for which a step waits for its scan
_INTERVALS = 9  # recent scan intervals; their lower quartile ignores lost scans
_HORIZON = 15.0  # seconds at top speed; without a tracker, no goal is shown farther away
_DISTANCES = [len(OWN) + WAY.index(name) for name in ("goal_distance", "remaining")]


class StepScheduler:
    """Steps a policy at the period of its training, whatever the lidar's rate.

    If that rate is a multiple or a fraction of the policy's, the steps are synchronised with the
    scans. Otherwise each step uses the latest scan. Times are seconds on the robot's clock.
    """

    def __init__(self, period: float) -> None:
        self._period, self._due = period, -math.inf
        self._scan = math.nan
        self._intervals = deque([period], _INTERVALS)
        self._sync_period: float | None = period  # None if steps cannot be synchronised

    def restart(self) -> None:
        """Make a step due at once."""
        self._due = -math.inf

    def take(self, now: float, scan: float) -> bool:
        """Return whether a step is due, and if so count it. `scan` is the latest scan's stamp."""
        period, scanned = self._period, scan != self._scan
        if scanned:
            self._add_scan(scan)
        if not -2 * period < now - self._due < period:  # a start, a stall or a jump of the clock
            self._due = now + period
            return True
        if scanned and self._sync_period:
            self._due += math.remainder(now - self._due, self._sync_period)
        grace = _GRACE if self._sync_period and not scanned else -1e-3  # -1e-3 allows for rounding
        if now < self._due + grace * period:
            return False
        self._due += period
        return True

    def _add_scan(self, scan: float) -> None:
        if scan > self._scan:
            self._intervals.append(scan - self._scan)
        self._scan, interval = scan, sorted(self._intervals)[len(self._intervals) // 4]
        ratio = max(interval / self._period, self._period / interval)
        matches = abs(ratio / round(ratio) - 1) < _RATE_TOLERANCE
        self._sync_period = min(interval, self._period) if matches else None


def observe(
    policy_io: PolicyIO,
    robots: Array,
    tick: float,
    scan: CleanScan,
    tracks: Array,
    sent: Velocity,
    restart: bool,
    follow_plan: Callable[[], bool] = lambda: False,
) -> NDArray[np.float32]:
    """Return one robot's observation, of shape (policy_io.size,).

    The first five arguments are those of `fill_percept`, and `sent` is the guard's last command.
    `follow_plan` may fill in the route itself and return True; otherwise the route is planned.
    """
    modes = np.array([RESTART if restart else STEP], np.uint8)
    fill_percept(policy_io, robots, tick, scan, tracks, modes)
    policy_io.ego_states["sent"][0, 0, 0] = sent
    observations = policy_io.new_observations()
    policy_io.observe(modes, observations, plan=not follow_plan())
    observation: NDArray[np.float32] = observations[0, 0]
    if not robots["tracker_range"].item():
        # Without a tracker, the shipped policy stalls or strays on a slow robot's long route.
        farthest = max(_HORIZON * robots["max_speed"].item(), policy_io.task.look_ahead)
        observation[_DISTANCES] = np.minimum(observation[_DISTANCES], farthest)
    return observation
