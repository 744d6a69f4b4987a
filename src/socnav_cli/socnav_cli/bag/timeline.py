"""A recording's time, as the guard's `Graph`."""

from collections.abc import Mapping

from socnav_cli.bag.recording import Topic

_CLOCK_SET = 10**9  # nanoseconds by which stamps outrun the recorder, only if their clock was set


class Timeline:
    """Keeps the robot's own time, since the recorder's clock may be another and at another pace.

    Time follows the stamps that are given to `follow`. Between those it passes as it did for the
    recorder, so that a topic which falls silent is noticed. Times are nanoseconds.
    """

    def __init__(self, topics: Mapping[str, Topic]) -> None:
        self._topics = topics
        self._stamp: int | None = None
        self._recorded: int | None = None
        self._at_stamp = self._since_stamp = self._now = 0

    def advance(self, recorded: int) -> None:
        """Move on to the time at which a message was recorded."""
        if self._recorded is not None:
            self._since_stamp += max(recorded - self._recorded, 0)
        self._recorded = recorded

    def follow(self, stamp: int) -> None:
        """Set the time by the stamp of the message that has just come."""
        if stamp == self._stamp:
            return
        step = 0 if self._stamp is None else stamp - self._stamp
        self._at_stamp += step if 0 < step < self._since_stamp + _CLOCK_SET else self._since_stamp
        self._stamp, self._since_stamp = stamp, 0

    def now(self) -> float:
        self._now = max(self._now, self._at_stamp + self._since_stamp)
        return self._now / 1e9

    def date(self) -> int:
        return (self._stamp or 0) + self._since_stamp

    def name(self, topic: str) -> str:
        return self._topics[topic].name if topic in self._topics else f"/{topic}"

    def offered(self, topic: str) -> bool:  # noqa: ARG002
        return True
