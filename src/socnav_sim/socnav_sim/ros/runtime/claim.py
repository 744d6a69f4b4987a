"""Refusing to run beside another node that publishes the same world."""

import time
from collections.abc import Sequence

from rclpy.node import Node

from socnav_sim.errors import SocNavError

_SLOWEST_DISCOVERY = 4.0  # seconds


class Claim:
    """A node's claim to be the only publisher of some topics. Make it as the node joins."""

    def __init__(self, node: Node) -> None:
        self._node, self._joined = node, time.monotonic()
        self._topics: list[str] = []

    def stake(self, topics: Sequence[str], after: float = 0.0) -> None:
        """Call this before advertising them. It waits until `after` seconds since joining."""
        self._topics = [self._node.resolve_topic_name(topic) for topic in topics]
        time.sleep(max(self._joined + after - time.monotonic(), 0))
        self._refuse_to_share(own=0)

    def check(self, now: float) -> None:
        """Look again, for as long as a node that was there first may still be undiscovered."""
        if now < self._joined + _SLOWEST_DISCOVERY:
            self._refuse_to_share(own=1)

    def _refuse_to_share(self, own: int) -> None:
        for topic in self._topics:
            if self._node.count_publishers(topic) > own:
                raise SocNavError(
                    f"another node already publishes {topic}, and may be a real robot or a "
                    "simulator; stop it, or give this node a namespace or another ROS_DOMAIN_ID"
                )
