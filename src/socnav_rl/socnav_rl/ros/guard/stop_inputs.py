"""The topics on which a robot is stopped, or taken over where `cmd_vel` does not show it."""

import time
from collections.abc import Callable
from functools import partial

from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Bool

from socnav_rl.ros.errors import Problem
from socnav_rl.ros.guard.create3 import Create3
from socnav_rl.ros.guard.stop_latch import StopLatch
from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_rl.ros.robot_io.precedence import Origin
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.pacing import Throttle
from socnav_sim.scenario.sections.robot import Base

_GRAPH_PERIOD = 0.1  # seconds on the wall clock
_VELOCITY_TYPES = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}


class StopInputs:
    """`estop`, and whatever stops and takeovers a robot file's `base` section names.

    Args:
        link: The node's topics.
        base: That section.
        on_stop: Called with the cause at each press or change, and with None once all are released.
        on_takeover: Called with the cause at each command that overrides `cmd_vel` in a mux.
    """

    def __init__(
        self,
        link: LiveGraph,
        base: Base,
        on_stop: Callable[[Problem | None], None],
        on_takeover: Callable[[str], None],
    ) -> None:
        self._link, self._on_stop, self._on_takeover = link, on_stop, on_takeover
        self._cause: Problem | None = None
        self._looking, self._untyped = Throttle(_GRAPH_PERIOD), list(base.takeovers)
        # A stop topic may be remapped to `estop`, and is then the same one.
        topics = {link.name(topic): topic for topic in (*base.stops, "estop")}
        self._latches = {topic: StopLatch(name) for name, topic in topics.items()}
        for topic in self._latches:
            # No one profile hears a best-effort button, a resent message and a latched one.
            for profile in (qos.ANY_STREAM, qos.STREAM, qos.ALL_LATCHED):
                link.subscribe_with_origin(Bool, topic, profile, partial(self._on_button, topic))
        self._create3 = Create3(link, self._on_press) if base.create3 else None

    @property
    def button_held(self) -> bool:
        """Whether a stop topic holds the robot, as opposed to a state of the base itself."""
        return any(latch.held for latch in self._latches.values())

    def update(self) -> None:
        """Follow the graph, and report a change. Call it after messages have been taken."""
        looking = self._looking.take(time.monotonic())
        if looking:
            self._untyped = [topic for topic in self._untyped if not self._listen_to(topic)]
            for topic, latch in self._latches.items():
                if latch.held:
                    latch.review(self._link.publishers(topic))
        if (looking or self._cause) and (cause := self.cause()) != self._cause:
            self._cause = cause
            self._on_stop(cause)

    def cause(self) -> Problem | None:
        """Say why the robot must stand, if it must."""
        pressed = next(filter(None, (latch.cause() for latch in self._latches.values())), None)
        return pressed or (self._create3.cause() if self._create3 else None)

    def _on_button(self, topic: str, message: Bool, origin: Origin) -> None:
        latch = self._latches[topic]
        publishers = self._link.publishers(topic) if message.data or latch.held else {}
        latch.hear(origin, message.data, publishers)
        if message.data:
            self._on_press()

    def _on_press(self) -> None:
        self._cause = self.cause()
        self._on_stop(self._cause)

    def _listen_to(self, topic: str) -> bool:
        """Subscribe once the graph shows the type; a context cannot hold a topic with two."""
        link, name = self._link, self._link.name(topic)
        cause = f"{name} has taken over the base"
        for each in (*link.listeners(topic), *link.node.get_publishers_info_by_topic(name)):
            if kind := _VELOCITY_TYPES.get(each.topic_type):
                link.subscribe(
                    kind, topic, qos.ANY_STREAM, lambda _: self._on_takeover(cause), True
                )
                return True
        return False
