"""The `cmd_vel` input of a simulated robot: Twist or TwistStamped, whichever is published."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.context import Context
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy

from socnav_sim.ros.messages.conversions import TWIST_TYPES, Velocity, velocity_of
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.executor import run_callbacks
from socnav_sim.ros.runtime.rclpy_internals import queued_messages

STOP: Velocity = (0.0, 0.0, 0.0)

_UNWATCHED_TIMEOUT = 1e9  # nanoseconds; a held key starts to repeat within 0.7 s

_FAST_DDS = b"\x01\x0f"
_LIBRARIES = (b"/libfastrtps.", b"/libfastdds.")
_HALTED = b"TXZ"  # suspended, dead, or dead and not yet reaped


class StampedCommandNode:
    """A hidden node on its own context, as one context cannot hold two types of one topic."""

    def __init__(self, owner: Node) -> None:
        self._context = Context()
        self._context.init(
            args=[], initialize_logging=False, domain_id=owner.context.get_domain_id()
        )
        self.node = Node(
            f"_{owner.get_name()}_stamped",
            namespace=owner.get_namespace(),
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )

    def poll(self) -> None:
        """Handle what has arrived, without waiting."""
        for subscription in self.node.subscriptions:
            run_callbacks(subscription)

    def close(self) -> None:
        self.node.destroy_node()
        self._context.shutdown()


class CommandInput:
    """Holds the last command until the next one, or until a publisher of the topic disappears.

    DDS takes 20 s to notice a publisher that was killed, so its process is watched instead. If
    that is not possible, as on another machine, a command expires unless it is repeated. It also
    expires if all publishers offer a QoS deadline and miss it. `clock` returns the simulated time
    in nanoseconds.

    The subscriptions follow the publishers, so that the topic has one type wherever they agree:
    `ros2 topic echo` and rosbag refuse a topic with two.
    """

    def __init__(
        self, node: Node, stamped_node: StampedCommandNode, topic: str, clock: Callable[[], int]
    ) -> None:
        self._node, self._clock = node, clock
        self._topic = node.resolve_topic_name(topic)
        # The main node is given the relative name, or remapping would apply twice.
        self._nodes = {Twist: (node, topic), TwistStamped: (stamped_node.node, self._topic)}
        self._subscriptions: dict[type, Any] = {}
        self._publishers: set[bytes] = set()
        self._senders, self._watched = PublisherProcesses(), True
        self._deadline = math.inf  # nanoseconds, like the times
        self._command, self._received_at, self._wall_received_at = STOP, 0, 0
        self.follow_graph()

    def command(self, timeout: float) -> Velocity:
        """Return the current command. It expires after `timeout` simulated seconds, unless 0."""
        age = self._clock() - self._received_at
        limit = math.inf if self._watched or timeout else _UNWATCHED_TIMEOUT
        # A publisher may run on either clock, so it is late only if both clocks say so.
        late = min(age, time.monotonic_ns() - self._wall_received_at) > min(limit, self._deadline)
        if late or (timeout and age >= timeout * 1e9):
            self._command = STOP
        return self._command

    def stop(self) -> None:
        """Forget the current command, and any that has arrived but not been read."""
        for subscription in self._subscriptions.values():
            next(queued_messages(subscription), None)  # the queue holds one message at most
        self._command = STOP

    def follow_graph(self) -> None:
        """Subscribe with the types and reliability that the present publishers need."""
        publishers = self._check_publishers()
        for kind, (node, topic) in self._nodes.items():
            offers = [
                p.qos_profile.reliability for p in publishers if TWIST_TYPES[p.topic_type] is kind
            ]
            wanted = None
            if ReliabilityPolicy.BEST_EFFORT in offers:
                wanted = qos.BEST_EFFORT_COMMANDS
            elif offers or (kind is Twist and not publishers):
                wanted = qos.COMMANDS
            present = self._subscriptions.get(kind)
            if present is not None and present.qos_profile is not wanted:
                node.destroy_subscription(self._subscriptions.pop(kind))
            if wanted is not None and kind not in self._subscriptions:
                subscription = node.create_subscription(kind, topic, self._receive, wanted)
                self._subscriptions[kind] = subscription

    def _receive(self, message: Twist | TwistStamped) -> None:
        twist = message.twist if isinstance(message, TwistStamped) else message
        self._command, self._received_at = velocity_of(twist), self._clock()
        self._wall_received_at = time.monotonic_ns()
        self._check_publishers()

    def _check_publishers(self) -> list[Any]:
        # rclpy does not say who sent a message, so whoever leaves may have sent this command.
        found = self._node.get_publishers_info_by_topic(self._topic)
        listed = {
            bytes(each.endpoint_gid): each for each in found if each.topic_type in TWIST_TYPES
        }
        running = self._senders.running(listed)
        present = {gid for gid in listed if running[gid] is not False}
        publishers = [listed[gid] for gid in present]
        self._watched = None not in running.values()
        if self._publishers - present:
            self.stop()
        elif not present:  # the publisher appeared and left between two checks
            self._command = STOP
        self._publishers = present
        deadlines = (each.qos_profile.deadline.nanoseconds or math.inf for each in publishers)
        self._deadline = max(deadlines, default=math.inf)
        return publishers


class PublisherProcesses:
    """Finds the process behind each publisher, and checks whether it is still running.

    Fast DDS starts each endpoint's GID with its vendor number, two bytes for the host, and the low
    two bytes of the process id (src/cpp/rtps/common/GuidUtils.hpp). The rest comes from /proc.
    """

    def __init__(self) -> None:
        self._processes: dict[bytes, Path | None] = {}

    def running(self, gids: Iterable[bytes]) -> dict[bytes, bool | None]:
        """Return whether each publisher's process runs, or None where it cannot be seen."""
        known = self._processes
        self._processes = {gid: known[gid] if gid in known else _find_process(gid) for gid in gids}
        return {
            gid: None if process is None else _is_running(process)
            for gid, process in self._processes.items()
        }


def _find_process(gid: bytes) -> Path | None:
    if not gid.startswith(_FAST_DDS):
        return None
    low_bits = int.from_bytes(gid[4:6], "little")
    found = [
        process
        for process in Path("/proc").glob("[0-9]*")
        if int(process.name) & 0xFFFF == low_bits and _uses_fast_dds(process)
    ]
    return found[0] if len(found) == 1 else None


def _uses_fast_dds(process: Path) -> bool:
    with suppress(OSError):  # it has ended, or is another user's
        maps = (process / "maps").read_bytes()
        return any(library in maps for library in _LIBRARIES)
    return False


def _is_running(process: Path) -> bool:
    with suppress(OSError, IndexError):
        state = (process / "stat").read_bytes().rpartition(b") ")[2][0]
        return state not in _HALTED
    return False
