"""Which of two orders was given last. It needs no ROS."""

import math

_RESENT_WITHIN = 5.0  # seconds; Fast DDS looks for lost messages every 3


class Precedence:
    """DDS sends a lost or latched message late, perhaps after the stop that followed it.

    Their senders' clocks tell, but may disagree. So an order overtakes others only for a while.
    """

    def __init__(self) -> None:
        self._sent_at, self._heard_at = 0, -math.inf

    def note(self, sent_at: int, now: float) -> bool:
        """Note an order, sent by another's clock, and return whether it is the latest."""
        if sent_at < self._sent_at and now - self._heard_at < _RESENT_WITHIN:
            return False
        self._sent_at, self._heard_at = sent_at, now
        return True
