"""How old a message is when it arrives, although its sender's clock may be another."""

import math

SAME_CLOCK = 5.0  # seconds; a stamp that is farther from a clock was made by another

_FIRST_DATE = 10**17  # nanoseconds; earlier stamps count a simulator's time, at its own pace
_SYNCHRONISED = 0.1  # seconds between two clocks that are kept together
_SLEW = 0.02  # seconds a second by which other clocks may part
_STEP = 60.0  # seconds; no backlog is that long, so a clock has been set


class MessageAges:
    """Measures the ages of one topic's messages. Times are nanoseconds, and ages are seconds.

    A message is at least as old as its stamp was when it was sent. It is also as old as the time
    by which its way here took longer than the quickest so far, which needs no common clock.
    """

    def __init__(self) -> None:
        self._least_lag, self._stamp, self._date = math.inf, 0, 0

    def measure(self, stamp: int, date: int, *clocks: int | None) -> float:
        """Return the age of a message that arrives at `date`.

        `clocks` are what other clocks said as it was sent. The first that is near its stamp counts.
        """
        waits = ((clock - stamp) / 1e9 for clock in clocks if clock is not None)
        waited = next((wait for wait in waits if abs(wait) <= SAME_CLOCK), 0.0)
        return max(waited, self._backlog(stamp, date), 0.0)

    def _backlog(self, stamp: int, date: int) -> float:
        lag, least = (date - stamp) / 1e9, self._least_lag
        if abs(least) > _SYNCHRONISED:
            least += _SLEW * max(date - self._date, 0) / 1e9
            least = math.inf if stamp < self._stamp else least  # a backlog keeps its order
        if stamp < _FIRST_DATE or lag - least > _STEP:
            least = math.inf
        self._least_lag, self._stamp, self._date = min(lag, least), stamp, date
        return lag - self._least_lag
