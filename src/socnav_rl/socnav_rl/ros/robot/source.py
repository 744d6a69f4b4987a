"""How old a message is when it arrives, although its sender's clock may be another."""

import math
from typing import Protocol

SAME_CLOCK = (
    9.0  # seconds; no queue holds a message longer, so a stamp farther off is another clock's
)

_FIRST_DATE = 10**17  # nanoseconds; earlier stamps count a simulator's time, at its own pace
_SLEW = 0.02  # seconds a second by which two clocks may part


class MessageSource(Protocol):
    """A live ROS graph, or a recording of one."""

    def now(self) -> float:
        """Return the time by which messages age, in seconds that never go back."""

    def date(self) -> int:
        """Return what a message made now on this computer would be stamped, in nanoseconds."""

    def name(self, topic: str) -> str:
        """Return the full name of a topic such as `scan`, for messages to the user."""

    def offered(self, topic: str) -> bool:
        """Return whether anybody publishes a topic."""


class MessageAges:
    """Measures the ages of one topic's messages. Times are nanoseconds, and ages are seconds.

    A backlog and a clock that is a little behind look alike, so the greatest age by any clock near
    the stamp counts. If the sender's clock is far off, a message is still as old as the time by
    which its way here took longer than the quickest so far.
    """

    def __init__(self) -> None:
        self._least_lag, self._stamp, self._date = math.inf, 0, 0

    def measure(self, stamp: int, date: int, *clocks: int | None) -> float:
        """Return the age of a message that arrives at `date`.

        `clocks` are what its sender's clock said as it left, and what other clocks say now.
        """
        lags = [(clock - stamp) / 1e9 for clock in (date, *clocks) if clock is not None]
        return max([self._backlog(stamp, date), *(lag for lag in lags if lag < SAME_CLOCK)])

    def _backlog(self, stamp: int, date: int) -> float:
        lag = (date - stamp) / 1e9
        least = self._least_lag + _SLEW * max(date - self._date, 0) / 1e9
        # A backlog keeps its order and is short, or else a clock has been set.
        if stamp < max(self._stamp, _FIRST_DATE) or lag - least > SAME_CLOCK:
            least = math.inf
        self._least_lag, self._stamp, self._date = min(lag, least), stamp, date
        return lag - self._least_lag
