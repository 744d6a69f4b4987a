"""When to tell the base to stop. It needs no ROS."""

import math

_BURST = 5  # zeros, since a best-effort base may miss some
_INTERVAL = 0.05  # seconds


class Zeros:
    """A burst, and then silence, so that other nodes can drive.

    If it was the guard that moved the robot, they go on until the odometry shows it standing: a
    base may have been out of reach. A guard starts with a burst, in case an earlier one died.
    """

    def __init__(self) -> None:
        self._left, self._due = _BURST, -math.inf
        self._moved = False

    def renew(self) -> None:
        """Start another burst."""
        self._left, self._due = _BURST, -math.inf

    def note_driving(self) -> None:
        self._moved = True
        self.renew()

    def give_way(self) -> None:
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
