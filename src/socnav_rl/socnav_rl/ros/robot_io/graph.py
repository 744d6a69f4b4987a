"""A node's view of the ROS graph: topic names, subscriptions, publishers and the clock."""

import math
import re
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from rclpy.exceptions import InvalidServiceNameException, InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock

from socnav_rl.ros.robot_io.precedence import Origin
from socnav_sim.errors import UsageError
from socnav_sim.ros.messages.cdr import MalformedMessageError
from socnav_sim.ros.messages.conversions import nanoseconds_of
from socnav_sim.ros.runtime.executor import run_callbacks
from socnav_sim.ros.runtime.node import executor_of
from socnav_sim.ros.runtime.qos import ANY_STREAM, STREAM
from socnav_sim.ros.runtime.rclpy_internals import GID_SIZE, MessageInfo
from socnav_sim.scenario.sections.robot import Base

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

Callback = Callable[[Any], Any]

_MOST_UNPAIRED = 10  # messages by which one of two subscriptions to a topic may be ahead
_MONITORING_TOOLS = ("_ros2cli", "rosbag2_recorder", "rqt_gui", "foxglove_bridge", "_doctor")
# Unlike `time.monotonic`, this counts a laptop's sleep, after which the robot must not drive on.
_STEADY_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_CLOCK_RESET_GAP = 7200 * 10**9  # nanoseconds; longer than any `patience`


class LiveGraph:
    """The topics of a node from `open_node`, by short names such as `scan`. `remap` renames them.

    Callbacks run only when the node's executor takes messages, in the order of subscribing.
    """

    def __init__(self, node: Node, remap: Mapping[str, str] | None = None) -> None:
        self.node, self.executor, self._remap = node, executor_of(node), remap or {}
        self._choices: dict[str, TopicChoice] = {}
        self._stock_names: dict[str, str] = {}
        self._resolve = cache(node.resolve_topic_name)

    def now(self) -> float:
        """Return the steady time in seconds by which messages age."""
        return time.monotonic()

    def date(self) -> int:
        """Return the stamp, in nanoseconds, of a message made now on this computer."""
        return time.time_ns()

    def date_sent(self) -> int:
        """In a callback, return when the message was published, by its sender's clock."""
        return int(self.executor.message_info["source_timestamp"])

    def use_stock_names(self, base: Base) -> None:
        """Also look for `scan`, `odom` and `cmd_vel` under a stock robot's names, unless remapped.

        Call this before subscribing to them.
        """
        for topic, in_use in (
            ("scan", self.offered),
            ("odom", self.offered),
            ("cmd_vel", self._has_base),
        ):
            stock = getattr(base, topic)
            if not self._is_remapped(topic) and self.name(stock) != self.name(topic):
                self._choices[topic] = TopicChoice(self.name(topic), self.name(stock), in_use)
                self._stock_names[topic] = stock

    def name(self, topic: str) -> str:
        """Return the full name of a topic or service: its stock name, if that is the one in use."""
        if topic in self._choices:
            return self._choices[topic].current()
        given = self._remap.get(topic, topic)
        try:
            return str(self._resolve(given))
        except (InvalidTopicNameException, InvalidServiceNameException, RuntimeError, ValueError):
            raise UsageError(f"remap: {topic}: {given!r} is not a valid ROS name") from None

    def subscribe(
        self, kind: type, topic: str, qos: QoSProfile, callback: Callback, raw: bool = False
    ) -> list[Any]:
        """Subscribe under each of the topic's names, and return rclpy's subscriptions.

        A `raw` callback gets the serialised bytes. A malformed message is dropped with a warning.
        """

        def receive(data: bytes) -> None:
            try:
                callback(data if raw else _deserialise(data, kind))
            except MalformedMessageError as error:
                warning = f"A message on {self.name(topic)} is ignored: {error}"
                self.node.get_logger().warning(warning, throttle_duration_sec=10)

        # Some topics are subscribed with several QoS profiles, so a mismatch is no fault.
        no_warnings = SubscriptionEventCallbacks(use_default_callbacks=False)
        return [
            self.node.create_subscription(
                kind, name, route, qos, raw=True, event_callbacks=no_warnings
            )
            for name, route in self._routes(topic, receive)
        ]

    def subscribe_with_origin(
        self, kind: type, topic: str, qos: QoSProfile, callback: Callable[[Any, Origin], Any]
    ) -> None:
        """Subscribe with a callback that also gets each message's publisher and times."""

        def receive(message: Any) -> None:
            callback(message, _origin_of(self.executor.message_info))

        self.executor.with_publisher_gid.update(self.subscribe(kind, topic, qos, receive))

    def subscribe_reliably(self, kind: type, topic: str, callback: Callback) -> None:
        """Get each infrequent message once, from both reliable and best-effort publishers.

        Both subscriptions are volatile, so a message that was latched earlier does not arrive.
        """
        unpaired: dict[bool, deque[bytes]] = {
            reliable: deque(maxlen=_MOST_UNPAIRED) for reliable in (False, True)
        }

        def deduplicate(reliable: bool, data: bytes) -> None:
            if data in unpaired[not reliable]:
                unpaired[not reliable].remove(data)
            else:
                unpaired[reliable].append(data)
                callback(_deserialise(data, kind))

        self.subscribe(kind, topic, ANY_STREAM, partial(deduplicate, False), raw=True)
        self.subscribe(kind, topic, STREAM, partial(deduplicate, True), raw=True)

    def unsubscribe(self, topic: str) -> None:
        name = self.name(topic)
        for each in [each for each in self.node.subscriptions if each.topic_name == name]:
            self.node.destroy_subscription(each)

    def advertise(self, kind: type, topic: str, qos: QoSProfile) -> Any:
        return self.node.create_publisher(kind, self._settled_name(topic), qos)

    def offered(self, topic: str) -> bool:
        """Return whether the topic has a publisher."""
        return bool(self.node.count_publishers(self.name(topic)))

    def publishers(self, topic: str) -> dict[bytes, str]:
        """Return the GID of each publisher of a topic, with its node's full name if known."""
        found = self.node.get_publishers_info_by_topic(self.name(topic))
        return {bytes(each.endpoint_gid[:GID_SIZE]): _node_of(each) for each in found}

    def listeners(self, topic: str) -> list[Any]:
        """Return a topic's subscriptions, except those of monitoring tools such as rosbag."""
        found = self.node.get_subscriptions_info_by_topic(self.name(topic))
        return [each for each in found if not each.node_name.startswith(_MONITORING_TOOLS)]

    def wait_for_messages(self, seconds: float) -> None:
        """Block until there is a message to `take`, or for at most `seconds`."""
        self.executor.wait_for_messages(seconds)

    def take(self) -> None:
        """Run the callbacks of all queued messages."""
        self.executor.take_messages()

    def _routes(self, topic: str, receive: Callback) -> list[tuple[str, Callback]]:
        """Return each name under which a topic's messages may arrive, with its callback."""
        name, namespace = self._unresolved(topic), self.node.get_namespace()
        if (choice := self._choices.get(topic)) is not None and topic == "cmd_vel":
            # A subscription under the other name would look like a base to other nodes.
            return [(self._settled_name(topic), receive)]
        if choice is not None:

            def under(full_name: str) -> Callback:
                return lambda data: choice.accepts(full_name) and receive(data)

            return [(name, under(choice.plain)), (self._stock_names[topic], under(choice.stock))]
        if topic in ("tf", "tf_static") and namespace != "/" and not self._is_remapped(topic):
            # A TurtleBot 3 keeps TF global, and prefixes each frame with its namespace instead.
            # In little-endian CDR a string follows its length, whose last byte is zero.
            is_ours = re.compile(rb"\0/?" + re.escape(namespace.strip("/").encode()) + b"/").search
            return [(name, receive), (f"/{topic}", lambda data: is_ours(data) and receive(data))]
        return [(name, receive)]

    def _settled_name(self, topic: str) -> str:
        if (choice := self._choices.get(topic)) and choice.settle() == choice.stock:
            return self._stock_names[topic]
        return self._unresolved(topic)

    def _is_remapped(self, topic: str) -> bool:
        return self.name(topic) != self._resolve(topic, only_expand=True)

    def _has_base(self, topic: str) -> bool:
        return any(each.node_name != "guard" for each in self.listeners(topic))

    def _unresolved(self, topic: str) -> str:
        """Return a valid name for the node to resolve. A full name would be remapped twice."""
        self.name(topic)
        return self._remap.get(topic, topic)


class ClockedGraph(LiveGraph):
    """The graph of a node on a robot. With `use_sim_time`, messages age by the `clock` topic."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.simulated: bool = node.get_parameter("use_sim_time").value
        self._clock: int | None = None  # the latest message's, in nanoseconds
        self._elapsed, self._ticked_at = 0, -math.inf
        if self.simulated:
            (self._ticks,) = self.subscribe(Clock, "clock", ANY_STREAM, self._on_clock)

    def now(self) -> float:
        """Return seconds that never go back. If `clock` does, all earlier messages become stale."""
        if not self.simulated:
            return time.clock_gettime(_STEADY_CLOCK)
        run_callbacks(self._ticks)  # or a message could be dated before the tick that caused it
        return self._elapsed / 1e9

    def date(self) -> int:
        self.now()
        return self._clock or 0 if self.simulated else super().date()

    def date_sent(self) -> int:
        return self.date() if self.simulated else super().date_sent()

    def stalled_clock(self, seconds: float) -> str | None:
        """Return an explanation if simulated time has stood still for that many real seconds."""
        if not self.simulated or time.monotonic() - self._ticked_at < seconds:
            return None
        return f"use_sim_time is set, but {self.name('clock')} does not advance"

    def _on_clock(self, message: Clock) -> None:
        clock = nanoseconds_of(message.clock)
        if self._clock is not None and clock > self._clock:
            self._elapsed += clock - self._clock
            self._ticked_at = time.monotonic()
        elif self._clock is not None and clock < self._clock:  # another simulator has started
            self._elapsed += _CLOCK_RESET_GAP
        self._clock = clock


class TopicChoice:
    """Chooses between a topic's plain name, such as `scan`, and a stock robot's name for it.

    The stock name is used until the plain one appears, and never again after that: the plain topic
    may carry a filtered scan, which the raw scan must not replace if the filter dies.
    `in_use` returns whether any node is at the other end of a topic.
    """

    def __init__(self, plain: str, stock: str, in_use: Callable[[str], bool]) -> None:
        self.plain, self.stock, self._in_use = plain, stock, in_use
        self._chosen: str | None = None
        self._settled = False

    def current(self) -> str:
        """Return the name in use, or the plain name while neither is."""
        if not self._settled:
            if self._in_use(self.plain):
                self._chosen, self._settled = self.plain, True
            elif self._chosen is None and self._in_use(self.stock):
                self._chosen = self.stock
        return self._chosen or self.plain

    def settle(self) -> str:
        """Return the name in use, and keep it from now on."""
        name, self._settled = self.current(), True
        return name

    def accepts(self, name: str) -> bool:
        """Return whether to use a message that has arrived under one of the two names."""
        if not self._settled:
            self._chosen, self._settled = name, name == self.plain
        return name == self.current()


def _deserialise(data: bytes, kind: type) -> Any:
    try:
        return deserialize_message(data, kind)
    except (RuntimeError, UnicodeDecodeError):
        raise MalformedMessageError(f"it is not a valid {kind.__name__}") from None


def _origin_of(info: MessageInfo) -> Origin:
    """Convert the times to the steady clock. Some middleware gives no number or arrival time."""
    number, shift = info["publication_sequence_number"], time.monotonic() - time.time()
    received_at = info["received_timestamp"] / 1e9 or math.inf
    return Origin(
        publisher=info["publisher_gid"],
        number=info["source_timestamp"] if number is None else number,
        sent_at=info["source_timestamp"] / 1e9 + shift,
        arrived_at=min(received_at + shift, time.monotonic()),
    )


def _node_of(endpoint: Any) -> str:
    if endpoint.node_name == "_NODE_NAME_UNKNOWN_":  # discovery supplies the name a little later
        return ""
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"
