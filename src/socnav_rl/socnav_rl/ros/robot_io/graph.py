"""A node for code that waits for the graph, rather than being called by it."""

import gc
import math
import os
import re
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import Any

from rclpy.exceptions import (
    InvalidNamespaceException,
    InvalidServiceNameException,
    InvalidTopicNameException,
)
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot_io.origins import ID_SIZE, arrivals_with_origins
from socnav_rl.ros.robot_io.precedence import Origin
from socnav_sim.errors import UsageError
from socnav_sim.ros.messages.cdr import MalformedMessageError
from socnav_sim.ros.messages.conversions import nanoseconds_of
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.discovery import discovery_kept_local
from socnav_sim.ros.runtime.executor import answer, arrivals, take_all
from socnav_sim.ros.runtime.node import ShutdownRequest, open_node
from socnav_sim.ros.runtime.qos import ANY_STREAM, STREAM
from socnav_sim.scenario.sections.robot import Base

WaitCheck = Callable[[], str | None]  # says what is still lacking, if anything

_GLANCE = 0.05  # seconds; Ctrl-C and news of the graph are noticed this often
_TWINS = 10  # messages by which one of two subscriptions may be ahead
_ONLOOKERS = ("_ros2cli", "rosbag2_recorder", "rqt_gui", "foxglove_bridge", "_doctor")

_users: set[int] = set()  # processes that have opened a link; a forked child inherits it

_TURN = 0.01  # seconds; a timeout is noticed within this
# Unlike `time.monotonic`, it counts a laptop's sleep, after which no drive may go on.
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_BETWEEN_RUNS = 7200 * 10**9  # nanoseconds; longer than any `patience`


class LiveGraph:
    """A node's topics, whose messages wait until they are taken."""

    def __init__(self, node: Node, remap: Mapping[str, str], services: Sequence[Any] = ()) -> None:
        self.node, self._remap, self._services = node, remap, services
        self._subscriptions: list[Any] = []
        self._choices: dict[str, NameChoice] = {}
        self._stock_names: dict[str, str] = {}
        self._with_origins: set[Any] = set()
        self.sent_at = 0  # of the message being received, in nanoseconds by its sender's clock
        self._messages = self._wait_set()

    def now(self) -> float:
        """Return the time in seconds by which messages age."""
        return time.monotonic()

    def date(self) -> int:
        """Return what a message made now on this computer would be stamped, in nanoseconds."""
        return time.time_ns()

    def date_sent(self) -> int:
        """Return what its sender would have stamped the message being received, as it left."""
        return self.sent_at

    def use_stock_names(self, base: Base) -> None:
        """Also look for `scan`, `odom` and `cmd_vel` under a robot's own names, unless remapped.

        Call it before subscribing to them.
        """
        for topic, in_use in (
            ("scan", self.offered),
            ("odom", self.offered),
            ("cmd_vel", self._has_base),
        ):
            stock = getattr(base, topic)
            if not self._is_remapped(topic) and self.name(stock) != self.name(topic):
                self._choices[topic] = NameChoice(self.name(topic), self.name(stock), in_use)
                self._stock_names[topic] = stock

    def name(self, topic: str) -> str:
        """Return the full name of a topic or service. Of a topic's two, it is the one in use."""
        if topic in self._choices:
            return self._choices[topic].current()
        given = self._remap.get(topic, topic)
        try:
            return str(self.node.resolve_topic_name(given))
        except (InvalidTopicNameException, InvalidServiceNameException, RuntimeError, ValueError):
            raise UsageError(f"remap: {topic}: {given!r} is no ROS name") from None

    def subscribe(
        self,
        kind: type,
        topic: str,
        qos: QoSProfile,
        receive: Callable[[Any], Any],
        raw: bool = False,
    ) -> None:
        """A `raw` callback gets bytes. A `MalformedMessageError` drops the message."""
        receive = partial(self._receive_bytes, topic, receive) if raw else receive
        for name, receiver in self._routes(topic, receive, raw):
            subscription = self.node.create_subscription(kind, name, receiver, qos, raw=raw)
            self._subscriptions.append(subscription)
        self._messages = self._wait_set()

    def subscribe_with_origin(
        self, kind: type, topic: str, qos: QoSProfile, receive: Callable[[Any, Origin], Any]
    ) -> None:
        """The receiver is also told which publisher sent each message, and when."""

        def unpack(arrival: tuple[bytes, Origin]) -> None:
            receive(_deserialised(arrival[0], kind), arrival[1])

        before = len(self._subscriptions)
        self.subscribe(kind, topic, qos, unpack, raw=True)
        self._with_origins.update(self._subscriptions[before:])

    def unsubscribe(self, topic: str) -> None:
        name = self.name(topic)
        for each in [each for each in self._subscriptions if each.topic_name == name]:
            self._subscriptions.remove(each)
            self.node.destroy_subscription(each)

    def subscribe_reliably(self, kind: type, topic: str, receive: Callable[[Any], Any]) -> None:
        """Receive each rare message once: reliably, and also from a best-effort publisher.

        Both subscriptions are volatile, so nothing comes that was latched before.
        """
        unpaired: dict[bool, deque[bytes]] = {way: deque(maxlen=_TWINS) for way in (False, True)}

        def sift(reliable: bool, data: bytes) -> None:
            if data in unpaired[not reliable]:
                unpaired[not reliable].remove(data)
            else:
                unpaired[reliable].append(data)
                receive(_deserialised(data, kind))

        self.subscribe(kind, topic, ANY_STREAM, partial(sift, False), raw=True)
        self.subscribe(kind, topic, STREAM, partial(sift, True), raw=True)

    def advertise(self, kind: type, topic: str, qos: QoSProfile) -> Any:
        return self.node.create_publisher(kind, self._fixed_name(topic), qos)

    def offered(self, topic: str) -> bool:
        return bool(self.node.count_publishers(self.name(topic)))

    def publishers(self, topic: str) -> dict[bytes, str]:
        """Return the id of each publisher of a topic, with its node's full name if known."""
        found = self.node.get_publishers_info_by_topic(self.name(topic))
        return {bytes(each.endpoint_gid[:ID_SIZE]): _node_of(each) for each in found}

    def listeners(self, topic: str) -> list[Any]:
        """Return a topic's subscriptions, but for those of tools that only watch."""
        found = self.node.get_subscriptions_info_by_topic(self.name(topic))
        return [each for each in found if not each.node_name.startswith(_ONLOOKERS)]

    def wait_for_messages(self, seconds: float) -> None:
        """Return when there is something to `take`, or after `seconds`."""
        _wait(self._messages, self._subscriptions, self._services, None, seconds)

    def take(self) -> None:
        """Hand all messages that have arrived to their receivers."""
        for each in self._subscriptions:
            if each in self._with_origins:
                for arrival in arrivals_with_origins(each):
                    each.callback(arrival)
                continue
            for message, facts in arrivals(each):
                self.sent_at = facts["source_timestamp"]
                each.callback(message)

    def close(self) -> None:
        self._messages.destroy_when_not_in_use()

    def _routes(
        self, topic: str, receive: Callable[[Any], Any], raw: bool
    ) -> list[tuple[str, Callable[[Any], Any]]]:
        """Return each name under which a topic's messages may come, with its receiver."""
        name, namespace = self._unresolved(topic), self.node.get_namespace()
        if (choice := self._choices.get(topic)) is not None and topic == "cmd_vel":
            # A subscription under the other name would look like a base to other nodes.
            return [(self._fixed_name(topic), receive)]
        if choice is not None:

            def under(full_name: str) -> Callable[[Any], Any]:
                return lambda message: choice.accepts(full_name) and receive(message)

            return [(name, under(choice.plain)), (self._stock_names[topic], under(choice.stock))]
        if (
            raw
            and topic in ("tf", "tf_static")
            and namespace != "/"
            and not self._is_remapped(topic)
        ):
            # A TurtleBot 3 keeps TF global, and puts its namespace before each frame instead.
            is_ours = frames_under(namespace).search
            return [(name, receive), (f"/{topic}", lambda data: is_ours(data) and receive(data))]
        return [(name, receive)]

    def _fixed_name(self, topic: str) -> str:
        if (choice := self._choices.get(topic)) and choice.fix() == choice.stock:
            return self._stock_names[topic]
        return self._unresolved(topic)

    def _is_remapped(self, topic: str) -> bool:
        return self.name(topic) != self.node.resolve_topic_name(topic, only_expand=True)

    def _has_base(self, topic: str) -> bool:
        return any(each.node_name != "guard" for each in self.listeners(topic))

    def _receive_bytes(self, topic: str, receive: Callable[[bytes], Any], data: bytes) -> None:
        try:
            receive(data)
        except MalformedMessageError as error:
            complaint = f"A message on {self.name(topic)} is ignored: {error}"
            self.node.get_logger().warning(complaint, throttle_duration_sec=10)

    def _unresolved(self, topic: str) -> str:
        """The node resolves it; given a full name, it would apply ROS's remapping twice."""
        self.name(topic)
        return self._remap.get(topic, topic)

    def _wait_set(self) -> Any:
        counts = len(self._subscriptions), 0, 0, 1, len(self._services), 0
        return rclpy_implementation.WaitSet(*counts, self.node.context.handle)


class GraphClient(LiveGraph):
    """A node on a context of its own, so that several can share a process with the user's nodes.

    Args:
        name: Of the node.
        namespace: Of the node, and so of every relative name.
        network: Whether to look for nodes beyond this machine, as ROS's own settings allow.
        remap: Other names for topics and services.
        timeout: Seconds after which silence is an error.
    """

    def __init__(
        self, name: str, namespace: str, network: bool, remap: Mapping[str, str], timeout: float
    ) -> None:
        if _users - {os.getpid()}:
            raise UsageError(
                "this process was forked from one that has used ROS, which DDS does not survive; "
                "use SyncVectorEnv, or processes that are not forked from it"
            )
        _users.add(os.getpid())
        self.timeout, self.network = timeout, network
        with ExitStack() as stack, nullcontext() if network else discovery_kept_local():
            options = {"namespace": namespace, "start_parameter_services": False}
            try:
                node = stack.enter_context(open_node(name, [], {}, **options))
            except InvalidNamespaceException:
                raise UsageError(f"namespace: {namespace!r} is no ROS name") from None
            self._stack = stack.pop_all()
        super().__init__(node, remap)
        self._replies = self._wait_set()

    def wait_until(
        self, complaint: WaitCheck, pause: Callable[[float], Any], seconds: float | None = None
    ) -> None:
        """Call `pause` until there is no complaint; one that outlasts `seconds` is an error."""
        seconds = self.timeout if seconds is None else seconds
        deadline = time.monotonic() + seconds
        while (lacking := complaint()) is not None:
            if time.monotonic() > deadline:
                raise GraphError(f"{lacking} (waited {seconds:g} s)")
            pause(_GLANCE)

    def call(self, client: Any, request: Any, seconds: float | None = None) -> Any:
        """Return a service's reply. Late replies to earlier calls are dropped."""
        number, reply = client.handle.send_request(request), None

        def pause(seconds: float) -> None:
            nonlocal reply
            start = time.monotonic()
            _wait(self._replies, [], [], client, seconds)
            header, taken = client.handle.take_response(client.srv_type.Response)
            if header is None and time.monotonic() - start >= seconds:
                require_service(client)
            if header is not None and header.request_id.sequence_number == number:
                reply = taken

        def complaint() -> str | None:
            if reply is not None:
                return None
            return f"the service {client.srv_name} does not answer; the simulator stalled or died"

        self.wait_until(complaint, pause, seconds)
        return reply

    def close(self) -> None:
        self._replies.destroy_when_not_in_use()
        super().close()
        self._stack.close()


def require_service(client: Any) -> None:
    """Raise a `GraphError` if a simulator's service, which was there, has left the graph."""
    if not client.service_is_ready():
        raise GraphError(f"the service {client.srv_name} has gone; did the simulator exit?")


def _node_of(endpoint: Any) -> str:
    if endpoint.node_name == "_NODE_NAME_UNKNOWN_":  # discovery tells it a little later
        return ""
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def _deserialised(data: bytes, kind: type) -> Any:
    try:
        return deserialize_message(data, kind)
    except (RuntimeError, UnicodeDecodeError):
        raise MalformedMessageError(f"it is no {kind.__name__}") from None


def _wait(
    wait_set: Any, subscriptions: list[Any], services: Sequence[Any], client: Any, seconds: float
) -> None:
    wait_set.clear_entities()
    for subscription in subscriptions:
        wait_set.add_subscription(subscription.handle)
    for service in services:
        wait_set.add_service(service.handle)
    if client is not None:
        wait_set.add_client(client.handle)
    wait_set.wait(int(seconds * 1e9))


class NameChoice:
    """The stock name serves until the plain one is in use, and never after that.

    The plain topic may carry a filtered scan, which the raw one must not replace if the filter
    dies. `in_use` says whether anybody is at the other end of a topic.
    """

    def __init__(self, plain: str, stock: str, in_use: Callable[[str], bool]) -> None:
        self.plain, self.stock, self._in_use = plain, stock, in_use
        self._chosen: str | None = None
        self._fixed = False

    def current(self) -> str:
        """Return the name in use, which is the plain one while neither is."""
        if not self._fixed:
            if self._in_use(self.plain):
                self._chosen, self._fixed = self.plain, True
            elif self._chosen is None and self._in_use(self.stock):
                self._chosen = self.stock
        return self._chosen or self.plain

    def fix(self) -> str:
        """Return the name in use, and keep to it from now on."""
        name, self._fixed = self.current(), True
        return name

    def accepts(self, name: str) -> bool:
        """Return whether a message that has arrived under one of the names counts."""
        if not self._fixed:
            self._chosen, self._fixed = name, name == self.plain
        return name == self.current()


def frames_under(namespace: str) -> re.Pattern[bytes]:
    """Return a pattern that finds, in a serialised message, a frame with a namespace's prefix."""
    # A string follows its length, whose last byte is zero in little-endian CDR.
    return re.compile(rb"\0/?" + re.escape(namespace.strip("/").encode()) + b"/")


class ClockedGraph(LiveGraph):
    """Messages age by the steady clock or, with `use_sim_time`, as `clock` advances."""

    def __init__(self, node: Node) -> None:
        super().__init__(node, {}, list(node.services))
        self.simulated: bool = node.get_parameter("use_sim_time").value
        self._told: int | None = None
        self._elapsed, self._ticked_at = 0, -math.inf
        if self.simulated:
            self.subscribe(Clock, "clock", qos.ANY_STREAM, self._on_clock)

    def now(self) -> float:
        """Return seconds that never go back. If `clock` does, all that came before is long ago."""
        if not self.simulated:
            return time.clock_gettime(_STEADY)
        take_all(self._subscriptions[0])  # or a message could be older than its own tick
        return self._elapsed / 1e9

    def date(self) -> int:
        self.now()
        return self._told or 0 if self.simulated else super().date()

    def date_sent(self) -> int:
        return self.date() if self.simulated else super().date_sent()

    def standstill(self, seconds: float) -> str | None:
        """Say so if `clock` rules, and has not advanced for that many real seconds."""
        if not self.simulated or time.monotonic() - self._ticked_at < seconds:
            return None
        return f"use_sim_time is set, but {self.name('clock')} does not advance"

    def serve(self, act: Callable[[], None], interruption: ShutdownRequest) -> None:
        """Take turns until interrupted."""
        gc.freeze()  # or a full collection would walk through all of Numba, in mid-drive
        interruption.immediate = False
        while not interruption.requested:
            self.turn(act)

    def turn(self, act: Callable[[], None]) -> None:
        """Wait for news, take it, and act.

        A service is answered last, so a reply says that all before its request has been handled.
        """
        self.wait_for_messages(_TURN)
        requests = [
            (service, *service.handle.service_take_request(service.srv_type.Request))
            for index, service in enumerate(self._services)
            if self._messages.is_ready("service", index)
        ]
        self.take()
        act()
        for service, request, header in requests:
            if header is not None:
                answer(service, request, header)

    def _on_clock(self, message: Clock) -> None:
        told = nanoseconds_of(message.clock)
        if self._told is not None and told > self._told:
            self._elapsed += told - self._told
            self._ticked_at = time.monotonic()
        elif self._told is not None and told < self._told:  # another simulator, in another world
            self._elapsed += _BETWEEN_RUNS
        self._told = told
