"""When to send a command again. It needs no ROS."""

import math

_INTERVAL = 0.015  # seconds
_SHARE = 0.7  # of a period; after that, the next command is about to come


class Repeats:
    """A base that misses a command goes on with the last, for longer than the limiter allowed.

    Over a network, each is therefore sent a few times, and a loss only makes it a little late.
    """

    def __init__(self) -> None:
        self._due = self._end = -math.inf

    def note(self, now: float, period: float) -> None:
        """Note that a new command has been sent."""
        self._due, self._end = now + _INTERVAL, now + _SHARE * period

    def take(self, now: float) -> bool:
        """Return whether a repeat is due, and if so count it as sent."""
        if not self._due <= now < self._end:
            return False
        self._due = now + _INTERVAL
        return True
