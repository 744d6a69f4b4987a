"""Listening to a graph. A survey only subscribes, so it cannot move a robot."""

import time
from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import GuardStatus
from tf2_msgs.msg import TFMessage

from socnav_rl.ros.body import Body
from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.link import Mailbox
from socnav_rl.ros.onboard import Onboard
from socnav_rl.ros.parameters import Settings
from socnav_rl.ros.topic_names import base_of
from socnav_sim.ros import frames, qos
from socnav_sim.ros.conversions import nanoseconds_of

NAME = "_doctor"  # hidden, like the nodes of `ros2 topic`
OWN_NODES = ("guard", "brake")  # they publish on cmd_vel, and overhear it

_DISCOVERY = 4.0  # seconds; it sometimes takes 3
_GLANCE = 0.05


class Heard(NamedTuple):
    """A message, and when it came."""

    message: Any
    arrival: float  # by `time.monotonic`
    wall: float  # by this computer's date
    simulated: float | None  # by the latest `clock`


class Survey(Onboard):
    """What the nodes would make of a graph, and everything that came, usable or not."""

    def __init__(self, link: Mailbox, settings: Settings) -> None:
        self.stock = base_of(settings.robot)
        link.use_stock_names(self.stock)
        super().__init__(link, settings.timeout)
        self.link, self.settings, self.body = link, settings, Body(link, settings)
        self.lapses: set[tuple[str, str]] = set()  # chains of TF that were ever stale
        self.heard: dict[str, list[Heard]] = defaultdict(list)
        self.usable: dict[str, list[float]] = defaultdict(list)  # arrivals
        self.began = self.ended = 0.0
        for kind, topic, profile in (
            (Clock, "clock", qos.ANY_STREAM),
            (LaserScan, "scan", qos.ANY_STREAM),
            (Odometry, "odom", qos.ANY_STREAM),
            (TFMessage, "tf", qos.ANY_TRANSFORMS),
            (OccupancyGrid, "map", qos.LATCHED),
            (GuardStatus, "guard/status", qos.ANY_STREAM),
        ):
            link.subscribe(kind, topic, profile, partial(self._hear, topic))

    def listen(self, seconds: float) -> None:
        """Wait for the robot to be discovered, and then listen for that long."""
        deadline = time.monotonic() + _DISCOVERY
        while time.monotonic() < deadline and not self._discovered():
            self._take()
        if not self.finds_robot():
            return
        self._overhear_commands()
        self.began = time.monotonic()
        while time.monotonic() < self.began + seconds:
            self._take()
            if time.monotonic() > self.began + self.stale_after:
                self._note_lapses()
        self.ended = time.monotonic()

    def chains(self) -> dict[str, tuple[str, str]]:
        """Return the pairs of frames that TF should join, by what needs them."""
        if "odom" not in self.latest:
            return {}
        chains = {"odom": (self.odom_frame, self.base)}
        if "scan" in self.latest:
            chains["scan"] = self.base, self.laser
        if (floor := self.last("map")) is not None:
            chains["map"] = floor.header.frame_id or frames.MAP, self.odom_frame
        return chains

    def keep(self, topic: str, message: Any) -> None:
        super().keep(topic, message)
        self.usable[topic].append(time.monotonic())

    def finds_robot(self) -> bool:
        return bool(self.publishers("scan") or self.publishers("odom"))

    def last(self, topic: str) -> Any:
        """Return the latest message, or None."""
        return self.heard[topic][-1].message if self.heard[topic] else None

    def publishers(self, topic: str) -> list[Any]:
        found: list[Any] = self.link.node.get_publishers_info_by_topic(self.link.name(topic))
        return found

    def bases(self, topic: str = "cmd_vel") -> list[Any]:
        return [each for each in self.link.listeners(topic) if each.node_name not in OWN_NODES]

    def rivals(self) -> list[Any]:
        return [each for each in self.publishers("cmd_vel") if each.node_name not in OWN_NODES]

    def topics_of(self, *kinds: type) -> list[str]:
        """Return the topics of these types, in any namespace."""
        wanted = set(map(type_name, kinds))
        topics = self.link.node.get_topic_names_and_types()
        return sorted(name for name, types in topics if wanted & set(types))

    def _discovered(self) -> bool:
        return bool(self.heard["scan"] and self.heard["odom"] and self.bases())

    def _overhear_commands(self) -> None:
        """Subscribe only beside a base, with its type: a guard counts any subscriber as one."""
        taken = {each.topic_type for each in self.bases()}
        for kind in (Twist, TwistStamped):
            if type_name(kind) in taken & {each.topic_type for each in self.rivals()}:
                self.link.subscribe(kind, "cmd_vel", qos.ANY_STREAM, partial(self._hear, "cmd_vel"))
                return

    def _note_lapses(self) -> None:
        for chain in self.chains().values():
            try:
                self.tf.require_fresh(*chain, self.stale_after)
            except GraphError:
                self.lapses.add(chain)

    def _take(self) -> None:
        self.link.await_messages(_GLANCE)
        self.link.take()

    def _hear(self, topic: str, message: Any) -> None:
        clock = self.last("clock")
        simulated = None if clock is None else seconds_of(clock.clock)
        self.heard[topic].append(Heard(message, time.monotonic(), time.time(), simulated))


def seconds_of(stamp: Any) -> float:
    return nanoseconds_of(stamp) / 1e9


def type_name(kind: type) -> str:
    """Return a message type's name as the graph gives it."""
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def nodes_of(endpoints: list[Any]) -> str:
    """Return the full names of the nodes that have these publishers or subscriptions."""
    names = (f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in endpoints)
    return ", ".join(sorted(set(names)))
