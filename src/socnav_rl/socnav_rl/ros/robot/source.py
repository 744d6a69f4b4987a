"""Where messages come from, and how old they are when they arrive."""

import math
from typing import Protocol

SAME_CLOCK = 9.0  # seconds; no queue is this long, so an older stamp is from another clock
_FIRST_DATE = 10**17  # nanoseconds; smaller stamps are simulated time, which has its own pace
_MAX_CLOCK_DRIFT = 0.02  # seconds per second


class MessageSource(Protocol):
    """A live ROS graph, or a recording of one."""

    def now(self) -> float:
        """Return monotonic time in seconds, which timeouts are measured with."""

    def date(self) -> int:
        """Return the stamp that this computer would give a message now, in nanoseconds."""

    def name(self, topic: str) -> str:
        """Return the full name of a topic such as `scan`, for messages to the user."""

    def offered(self, topic: str) -> bool:
        """Return whether the topic has a publisher."""


class MessageAges:
    """Measures the ages of one topic's messages. Stamps are nanoseconds, and ages are seconds.

    A backlog cannot be told from a clock that is slightly behind, so the age is the largest by any
    clock within `SAME_CLOCK` of the stamp. If the sender's clock is farther off, the age is how
    much longer this message took to arrive than the fastest one so far.
    """

    def __init__(self) -> None:
        self._least_lag, self._stamp, self._date = math.inf, 0, 0

    def measure(self, stamp: int, date: int, *clocks: int | None) -> float:
        """Return the age of a message that arrives at `date`, on this computer's clock.

        `clocks` are further readings to compare the stamp with: the sender's clock when it sent the
        message, and other clocks now.
        """
        lags = [(clock - stamp) / 1e9 for clock in (date, *clocks) if clock is not None]
        return max([self._backlog(stamp, date), *(lag for lag in lags if lag < SAME_CLOCK)])

    def _backlog(self, stamp: int, date: int) -> float:
        lag = (date - stamp) / 1e9
        least = self._least_lag + _MAX_CLOCK_DRIFT * max(date - self._date, 0) / 1e9
        # A backlog is short and in order. Anything else means that a clock was set.
        if stamp < max(self._stamp, _FIRST_DATE) or lag - least > SAME_CLOCK:
            least = math.inf
        self._least_lag, self._stamp, self._date = min(lag, least), stamp, date
        return lag - self._least_lag
