"""When the policy takes a step. It needs no ROS."""

import math

_SLACK = 0.1  # share of a period by which a step may be early or late, to meet a scan
_PULL = 0.2  # share of the way to the scans' phase that a step without one makes up


class Cadence:
    """Keeps the period of training, and so the span of the scans' history, for a lidar of any rate.

    A step comes with a scan if one comes at about the right time, and otherwise without. Times are
    seconds on the robot's clock.
    """

    def __init__(self, period: float) -> None:
        self._period = period
        self._due = self._scanned_at = -math.inf

    def restart(self) -> None:
        """Make a step due at once."""
        self._due = -math.inf

    def take(self, now: float, scanned: bool) -> bool:
        """Return whether a step is due, and if so count it. `scanned`: a scan has just come."""
        period, late = self._period, (now - self._due) / self._period
        if scanned:
            self._scanned_at = now
        if -2 < late < (-_SLACK if scanned else _SLACK):  # any earlier, and the clock has gone back
            return False
        if not -2 < late < 1:
            self._due = self._scanned_at if 0 <= now - self._scanned_at < period / 2 else now
        elif math.isfinite(self._scanned_at):
            offset = math.remainder(self._scanned_at - self._due, period)
            self._due += offset if scanned and late < _SLACK else _PULL * offset
        self._due += period
        return True
