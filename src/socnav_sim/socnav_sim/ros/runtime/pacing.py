"""Keeping simulated time in step with the wall clock. Times are `time.monotonic` seconds."""

import math

_MOST_BACKLOG = 0.25  # after a longer stall, the world carries on without racing to catch up


def period_at(real_time_factor: float, simulated: float) -> float:
    """Convert simulated seconds to wall-clock seconds. A factor of 0 is as fast as possible."""
    return simulated / real_time_factor if real_time_factor else 0.0


class Pacer:
    """Schedules ticks at a steady rate, and catches up after a short delay."""

    def __init__(self) -> None:
        self._last = -math.inf

    def due(self, period: float) -> float:
        return self._last + period

    def take(self, now: float, period: float) -> bool:
        """Return whether a tick is due, and if so count it as done."""
        due = self.due(period)
        if now < due:
            return False
        self._last = due if now - due < _MOST_BACKLOG else now
        return True


class Throttle:
    """Allows an action at most once in a period. Missed periods are not made up for."""

    def __init__(self, period: float) -> None:
        self._period = period
        self.due = -math.inf

    def take(self, now: float) -> bool:
        """Return whether the action is due, and if so count it as done."""
        if now < self.due:
            return False
        self.due = now + self._period
        return True
