"""The node of a simulated world: its parts, and the one loop that serves calls between steps."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, Protocol

from rclpy.node import Node

from socnav_sim.errors import SocNavError
from socnav_sim.ros.runtime.cmd_vel import StampedCommandNode
from socnav_sim.ros.runtime.executor import Server
from socnav_sim.ros.runtime.node import ShutdownRequest, open_node
from socnav_sim.ros.runtime.pacing import Pacer, Throttle

# Seconds on the wall clock.
_GRAPH_PERIOD = 0.05
_WINDOW_PERIOD = 1 / 30

_SLOWEST_DISCOVERY = 4.0  # seconds


class Hosted(Protocol):
    """A world, as the loop sees it. `now` is `time.monotonic`."""

    @property
    def period(self) -> float | None:
        """Real seconds from one advance to the next; None unless it runs by itself."""

    def proceed(self, due: bool) -> None:
        """Advance if the period is over, or if the world has its own reason to."""

    def follow_graph(self, now: float) -> None:
        """Attend to the publishers and subscribers that have come and gone."""

    def draw(self, now: float) -> None:
        """Publish the picture, if it is time to."""


class Host:
    """What is put on `stack` is closed before the node is."""

    def __init__(self, stack: ExitStack, node: Node, interruption: ShutdownRequest) -> None:
        self.stack, self.node, self.interruption = stack, node, interruption
        self.claim, self.server = TopicClaim(node), Server(node)
        self.side = stack.enter_context(closing(StampedCommandNode(node)))

    def serve(self, world: Hosted, show: Callable[[], bool] | None) -> None:
        """Run until interrupted, or until `show` says that its window has been closed."""
        self.interruption.immediate = False
        pacer, graph, frame = Pacer(), Throttle(_GRAPH_PERIOD), Throttle(_WINDOW_PERIOD)
        while not self.interruption.requested:
            now, period = time.monotonic(), world.period
            world.proceed(period is not None and pacer.take(now, period))
            if graph.take(now):
                self.claim.check(now)
                world.follow_graph(now)
            world.draw(now)

            wake = graph.due if period is None else min(graph.due, pacer.due(period))
            if show is not None:
                if frame.take(now) and not show():
                    break
                wake = min(wake, frame.due)
            self.server.serve(wake - time.monotonic())


@contextmanager
def hosting(name: str, arguments: Sequence[str], overrides: Mapping[str, Any]) -> Iterator[Host]:
    """Give a host for a `with` block, which Ctrl-C ends quietly."""
    host = None
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        interruption = ShutdownRequest()
        host = Host(stack, stack.enter_context(open_node(name, arguments, overrides)), interruption)
        yield host
    if host is None:  # Ctrl-C came before the block, which only an exception can skip
        raise SystemExit


class TopicClaim:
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
