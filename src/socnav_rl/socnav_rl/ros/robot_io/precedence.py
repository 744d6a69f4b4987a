"""Whether a goal was sent after the last cancellation, whatever the senders' clocks say.

It needs no ROS.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

_LONGEST_DELAY = 5.0  # seconds; a message that seems older than that shows a wrong clock
_OFFSET_LIFETIME = 30.0  # seconds, after which a clock may have drifted or been set
_MOST_CLOCKS = 1000  # each run of `ros2 topic pub` is another sender


class Origin(NamedTuple):
    """Who sent a message, and when."""

    publisher: bytes
    number: int  # grows with each message of that publisher
    sent_at: float  # seconds, and off by as much as the sender's clock is from ours
    arrived_at: float  # seconds

    @property
    def participant(self) -> bytes:
        """The GID prefix that the publishers of one ROS context, and so of one clock, share."""
        return self.publisher[:12]


class _Clock(NamedTuple):
    offset: float  # the smallest arrival time (our clock) minus sending time (the sender's)
    measured_at: float


class GoalOrdering:
    """Orders goals and cancellations by when they were sent, converted to our clock.

    DDS sends a lost message again, perhaps after the cancellation that followed it, but only to
    reliable subscriptions. So a copy that comes on a best-effort subscription is `prompt`, and
    shows how far its sender's clock is from ours.
    """

    def __init__(self) -> None:
        self._clocks: dict[bytes, _Clock] = {}
        self._latest = -math.inf  # when the latest goal or cancellation was sent
        self._publishers: Collection[bytes] = ()  # the goal publishers that existed at that time

    def cancel(self, origin: Origin, prompt: bool, publishers: Collection[bytes]) -> None:
        """Note a cancellation, which always counts. `publishers` are those of goals at present."""
        sent_at = self._on_our_clock(origin, prompt)
        self._latest = max(self._latest, origin.arrived_at if sent_at is None else sent_at)
        self._publishers = publishers

    def admits(self, origin: Origin, prompt: bool, publishers: Collection[bytes]) -> bool:
        """Return whether a goal is newer than every goal and cancellation, and record it."""
        sent_at = self._on_our_clock(origin, prompt)
        if sent_at is None and origin.publisher not in self._publishers:
            # A new publisher's first message can beat the discovery of the best-effort path.
            plausible = 0 < origin.arrived_at - origin.sent_at < _LONGEST_DELAY
            sent_at = origin.sent_at if plausible else origin.arrived_at
        if sent_at is None or sent_at <= self._latest:
            return False
        self._latest, self._publishers = sent_at, publishers
        return True

    def _on_our_clock(self, origin: Origin, prompt: bool) -> float | None:
        if prompt:
            self._observe(origin)
        if (clock := self._clocks.get(origin.participant)) is None:
            return None
        return min(origin.sent_at + clock.offset, origin.arrived_at)

    def _observe(self, origin: Origin) -> None:
        """Learn a sender's clock from a message that came promptly."""
        seen = _Clock(origin.arrived_at - origin.sent_at, origin.arrived_at)
        known = self._clocks.pop(origin.participant, seen)
        outdated = seen.measured_at - known.measured_at > _OFFSET_LIFETIME
        delayed = 0 < seen.offset - known.offset < _LONGEST_DELAY
        self._clocks[origin.participant] = known if delayed and not outdated else seen
        if len(self._clocks) > _MOST_CLOCKS:
            del self._clocks[next(iter(self._clocks))]
