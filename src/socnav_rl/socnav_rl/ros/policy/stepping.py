"""When the policy takes a step. It needs no ROS."""

import math
from collections import deque

_IN_TUNE = 0.04  # share by which the period may differ from training's, to keep in step with scans
_GRACE = 0.1  # share of a period that a step waits for the scan that should come with it
_INTERVALS = 9  # between scans, whose lower quartile is the lidar's own even if some are lost


class StepScheduler:
    """Keeps the period of training, and so the span of the scans' history, for a lidar of any rate.

    If that rate is a multiple or a fraction of the policy's, steps come with the scans. Otherwise
    each step uses the latest one. Times are seconds on the robot's clock.
    """

    def __init__(self, period: float) -> None:
        self._period, self._due = period, -math.inf
        self._scan = math.nan
        self._intervals = deque([period], _INTERVALS)
        self._beat: float | None = period  # between the instants with which a step can fall in

    def restart(self) -> None:
        """Make a step due at once."""
        self._due = -math.inf

    def take(self, now: float, scan: float) -> bool:
        """Return whether a step is due, and if so count it. `scan` is the latest one's stamp."""
        period, scanned = self._period, scan != self._scan
        if scanned:
            self._note(scan)
        if not -2 * period < now - self._due < period:  # a start, a stall or a jump of the clock
            self._due = now + period
            return True
        if scanned and self._beat:
            self._due += math.remainder(now - self._due, self._beat)
        grace = _GRACE if self._beat and not scanned else -1e-3  # which allows for rounding
        if now < self._due + grace * period:
            return False
        self._due += period
        return True

    def _note(self, scan: float) -> None:
        if scan > self._scan:
            self._intervals.append(scan - self._scan)
        self._scan, interval = scan, sorted(self._intervals)[len(self._intervals) // 4]
        ratio = max(interval / self._period, self._period / interval)
        in_tune = abs(ratio / round(ratio) - 1) < _IN_TUNE
        self._beat = min(interval, self._period) if in_tune else None
