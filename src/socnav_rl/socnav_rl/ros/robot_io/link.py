"""A node for code that waits for the graph, rather than being called by it."""

import os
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

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot_io.origins import ID_SIZE, arrivals_with_origins
from socnav_rl.ros.robot_io.precedence import Origin
from socnav_rl.ros.robot_io.topic_names import NameChoice, frames_under
from socnav_sim.errors import UsageError
from socnav_sim.ros.messages.cdr import WireError
from socnav_sim.ros.runtime.discovery import discovery_kept_local
from socnav_sim.ros.runtime.executor import arrivals
from socnav_sim.ros.runtime.process import open_node
from socnav_sim.ros.runtime.qos import ANY_STREAM, STREAM
from socnav_sim.scenario.sections.hardware import Base

Complaint = Callable[[], str | None]  # says what is still lacking, if anything

_GLANCE = 0.05  # seconds; Ctrl-C and news of the graph are noticed this often
_TWINS = 10  # messages by which one of two subscriptions may be ahead
_ONLOOKERS = ("_ros2cli", "rosbag2_recorder", "rqt_gui", "foxglove_bridge", "_doctor")

_users: set[int] = set()  # processes that have opened a link; a forked child inherits it


class Mailbox:
    """A node's topics, whose messages wait until they are taken.

    It takes them as `rclpy.wait_for_message` does. An executor spends longer on each message than
    the simulator does on a step. `services` are those whose requests also end a wait.
    """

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
        """A `raw` receiver gets bytes. If it raises a `WireError`, the message is dropped."""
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

    def subscribe_surely(self, kind: type, topic: str, receive: Callable[[Any], Any]) -> None:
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

    def await_messages(self, seconds: float) -> None:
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
        except WireError as error:
            complaint = f"A message on {self.name(topic)} is ignored: {error}"
            self.node.get_logger().warning(complaint, throttle_duration_sec=10)

    def _unresolved(self, topic: str) -> str:
        """The node resolves it; given a full name, it would apply ROS's remapping twice."""
        self.name(topic)
        return self._remap.get(topic, topic)

    def _wait_set(self) -> Any:
        counts = len(self._subscriptions), 0, 0, 1, len(self._services), 0
        return rclpy_implementation.WaitSet(*counts, self.node.context.handle)


class Link(Mailbox):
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
        self, complaint: Complaint, pause: Callable[[float], Any], seconds: float | None = None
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
        raise WireError(f"it is no {kind.__name__}") from None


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
