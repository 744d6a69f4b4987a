"""The guard's emergency-stop topics, and the mux inputs that can override `cmd_vel`."""

import time
from collections.abc import Callable
from functools import partial

from std_msgs.msg import Bool

from socnav_rl.ros.errors import Problem
from socnav_rl.ros.guard.create3 import Create3
from socnav_rl.ros.guard.stop_latch import StopLatch
from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_rl.ros.robot_io.precedence import Origin
from socnav_sim.ros.messages.conversions import TWIST_TYPES
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.pacing import Throttle
from socnav_sim.scenario.sections.robot import Base

_GRAPH_PERIOD = 0.1  # seconds on the wall clock


class StopInputs:
    """Subscribes to `estop`, and to the stops and takeovers that a robot file names.

    Args:
        graph: The node's topics.
        base: The `base` section of the robot file.
        on_stop: Called with the cause at each press or change, and with None once all are released.
        on_takeover: Called with the cause at each command that overrides `cmd_vel` in a mux.
    """

    def __init__(
        self,
        graph: LiveGraph,
        base: Base,
        on_stop: Callable[[Problem | None], None],
        on_takeover: Callable[[str], None],
    ) -> None:
        self._graph, self._on_stop, self._on_takeover = graph, on_stop, on_takeover
        self._cause: Problem | None = None
        self._graph_check, self._untyped = Throttle(_GRAPH_PERIOD), list(base.takeovers)
        # A stop topic may be remapped to `estop`, and is then the same one.
        topics = {graph.name(topic): topic for topic in (*base.stops, "estop")}
        self._latches = {topic: StopLatch(name) for name, topic in topics.items()}
        for topic in self._latches:
            # No single QoS profile receives best-effort, retransmitted and latched messages.
            for profile in (qos.ANY_STREAM, qos.STREAM, qos.ALL_LATCHED):
                graph.subscribe_with_origin(Bool, topic, profile, partial(self._on_button, topic))
        self._create3 = Create3(graph, self._on_press) if base.create3 else None

    @property
    def button_held(self) -> bool:
        """Whether a stop topic holds the robot, as opposed to a state of the base itself."""
        return any(latch.held for latch in self._latches.values())

    def update(self) -> None:
        """Follow the graph, and report a change. Call it after messages have been taken."""
        graph_due = self._graph_check.take(time.monotonic())
        if graph_due:
            self._untyped = [each for each in self._untyped if not self._subscribe_takeover(each)]
            for topic, latch in self._latches.items():
                if latch.held:
                    latch.update_publishers(self._graph.publishers(topic))
        if (graph_due or self._cause) and (cause := self.cause()) != self._cause:
            self._cause = cause
            self._on_stop(cause)

    def cause(self) -> Problem | None:
        """Return why the robot must stay stopped, or None."""
        pressed = next(filter(None, (latch.cause() for latch in self._latches.values())), None)
        return pressed or (self._create3.cause() if self._create3 else None)

    def _on_button(self, topic: str, message: Bool, origin: Origin) -> None:
        latch = self._latches[topic]
        publishers = self._graph.publishers(topic) if message.data or latch.held else {}
        latch.on_message(origin, message.data, publishers)
        if message.data:
            self._on_press()

    def _on_press(self) -> None:
        self._cause = self.cause()
        self._on_stop(self._cause)

    def _subscribe_takeover(self, topic: str) -> bool:
        """Subscribe if the graph shows the type, since a process cannot subscribe with both."""
        graph, name = self._graph, self._graph.name(topic)
        cause = f"{name} has taken over the base"
        for each in (*graph.listeners(topic), *graph.node.get_publishers_info_by_topic(name)):
            if kind := TWIST_TYPES.get(each.topic_type):
                graph.subscribe(
                    kind, topic, qos.ANY_STREAM, lambda _: self._on_takeover(cause), raw=True
                )
                return True
        return False
