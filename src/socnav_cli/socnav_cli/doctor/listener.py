"""The doctor's subscriptions. It publishes nothing, so it cannot move a robot."""

import time
from collections import defaultdict
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import GuardStatus
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from socnav_cli.doctor.sensors import SensorChecks
from socnav_rl.ros.guard.monitor import ScanMonitor
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.readings import read_grid, read_odometry, read_scan, read_transforms
from socnav_rl.ros.robot_io.body import ProfileSource, base_of
from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_rl.ros.robot_io.percepts import model_of
from socnav_rl.ros.robot_io.precedence import Origin
from socnav_sim.ros.messages.conversions import nanoseconds_of, velocity_of
from socnav_sim.ros.runtime import qos

NAME = "_doctor"  # hidden, like the nodes of `ros2 topic`
OWN_NODES = ("guard", "brake")  # they publish on cmd_vel, and also subscribe to it

_DISCOVERY = 4.0  # seconds; DDS discovery sometimes takes 3
_POLL_PERIOD = 0.05  # seconds
_WAIT_FOR_TF = 2.5  # seconds; by then the guard uses the stock lidar's pose if TF has none


class GraphListener:
    """Feeds a live graph to the sensor checks, and measures the clocks of its publishers."""

    def __init__(self, graph: LiveGraph, settings: RobotParameters) -> None:
        self.stock = base_of(settings.robot)
        graph.use_stock_names(self.stock)
        self.graph, self.settings, self.body = graph, settings, ProfileSource(graph, settings)
        sensors = SensorCache(graph, settings.timeout, settings.extra_delay / 2)
        self.checks = SensorChecks(sensors, ScanMonitor(sensors, settings.open_ground), settings)
        self.guard_status: GuardStatus | None = None
        self.commanded = self.clock_advances = False
        # Seconds by which stamps were ahead of the wall clock and of `clock`, even if unusable.
        self.wall_offsets: dict[str, list[float]] = defaultdict(list)
        self.sim_offsets: dict[str, list[float]] = defaultdict(list)
        # Seconds by which each sender's clock is at least ahead of this computer's.
        self.sender_offsets: dict[tuple[str, bytes], float] = {}
        self.began = self.ended = 0.0
        self._profile: Any = None
        self._sim_time: int | None = None
        self._scanned = False
        self._last_stop_numbers: dict[tuple[str, bytes], int] = {}  # by topic and sender
        for kind, topic, profile, receive in (
            (LaserScan, "scan", qos.ANY_STREAM, self._on_scan),
            (Odometry, "odom", qos.ANY_STREAM, self._on_odometry),
            (TFMessage, "tf", qos.ANY_TRANSFORMS, partial(self._on_transforms, False)),
            (TFMessage, "tf_static", qos.ALL_LATCHED, partial(self._on_transforms, True)),
            (OccupancyGrid, "map", qos.LATCHED, self._on_map),
        ):
            graph.subscribe(kind, topic, profile, receive, raw=True)
        graph.subscribe(Clock, "clock", qos.ANY_STREAM, self._on_clock)
        graph.subscribe(GuardStatus, "guard/status", qos.ANY_STREAM, self._on_guard_status)
        stops = dict.fromkeys((*self.stock.stops, "estop"))
        for kind, topic, profile in (
            (PoseStamped, "goal_pose", qos.ANY_STREAM),
            *((Bool, stop, each) for stop in stops for each in (qos.ANY_STREAM, qos.ALL_LATCHED)),
        ):
            on_message = partial(self._on_goal_or_stop, topic, profile is qos.ANY_STREAM)
            graph.subscribe_with_origin(kind, topic, profile, on_message)

    def listen(self, seconds: float) -> None:
        """Wait for the robot to be discovered, and then listen for `seconds`."""
        deadline = time.monotonic() + _DISCOVERY
        while time.monotonic() < deadline and not self._discovered():
            self._take()
        if not self.finds_robot():
            return
        self._subscribe_to_commands()
        self._take()
        self.began = time.monotonic()
        extended = max(seconds, _WAIT_FOR_TF)
        while time.monotonic() - self.began < (seconds if self.checks.ready else extended):
            self._take()
        self.ended = time.monotonic()

    def finds_robot(self) -> bool:
        return bool(self.publishers("scan") or self.publishers("odom"))

    def publishers(self, topic: str) -> list[Any]:
        found: list[Any] = self.graph.node.get_publishers_info_by_topic(self.graph.name(topic))
        return found

    def bases(self, topic: str = "cmd_vel") -> list[Any]:
        """Return the subscriptions of other nodes to a topic of commands, such as a base's."""
        return [each for each in self.graph.listeners(topic) if each.node_name not in OWN_NODES]

    def topics_of(self, *kinds: type) -> list[str]:
        """Return the topics of these types, in any namespace."""
        wanted = set(map(type_name, kinds))
        topics = self.graph.node.get_topic_names_and_types()
        return sorted(name for name, types in topics if wanted & set(types))

    def _discovered(self) -> bool:
        return {"scan", "odom"} <= self.wall_offsets.keys() and bool(self.bases())

    def _subscribe_to_commands(self) -> None:
        """Subscribe only if a base does, with its type: a guard could mistake this for a base."""
        base_types = {each.topic_type for each in self.bases()}
        sent = base_types & {each.topic_type for each in self.publishers("cmd_vel")}
        for kind in (Twist, TwistStamped):
            if type_name(kind) in (sent or base_types):
                self.graph.subscribe(kind, "cmd_vel", qos.ANY_STREAM, self._on_command)
                return

    def _take(self) -> None:
        self.graph.wait_for_messages(_POLL_PERIOD)
        self.graph.take()
        if (profile := self.body.profile) is not self._profile:  # a simulator sends one per episode
            self._profile, self.checks.sensors.model = profile, model_of(profile)
            self.checks.monitor.forget()
        if self._scanned:
            self._scanned = False
            self.checks.check_scan()

    def _on_scan(self, data: bytes) -> None:
        scan = read_scan(data)
        self._record_stamp("scan", scan.stamp)
        if self.began:
            self.checks.add_scan(scan, self.graph.date_sent())
            self._scanned = True

    def _on_odometry(self, data: bytes) -> None:
        message = read_odometry(data)
        self._record_stamp("odom", message.stamp)
        if self.began:
            self.checks.add_odometry(message, self.graph.date_sent())

    def _on_transforms(self, static: bool, data: bytes) -> None:
        transforms = read_transforms(data)
        self.checks.sensors.tf.add(transforms, static)
        for each in () if static else transforms:
            self._record_stamp(f"TF to {each.child}", each.stamp)

    def _on_map(self, data: bytes) -> None:
        self.checks.monitor.map = read_grid(data)

    def _on_command(self, message: Any) -> None:
        self.commanded = True
        self.checks.motion.add_command(velocity_of(getattr(message, "twist", message)))

    def _on_goal_or_stop(self, topic: str, volatile: bool, message: Any, origin: Origin) -> None:
        """Measure the sender's clock on a `volatile` subscription, which has no old messages."""
        key = topic, origin.publisher
        if volatile:
            lead = origin.sent_at - origin.arrived_at
            self.sender_offsets[key] = max(lead, self.sender_offsets.get(key, lead))
        if isinstance(message, Bool) and origin.number > self._last_stop_numbers.get(key, -1):
            self._last_stop_numbers[key] = origin.number
            self.checks.add_stop(self.graph.name(topic), origin.publisher, message.data)

    def _on_clock(self, message: Clock) -> None:
        last, self._sim_time = self._sim_time, nanoseconds_of(message.clock)
        self.clock_advances |= last not in (None, self._sim_time)

    def _on_guard_status(self, message: GuardStatus) -> None:
        self.guard_status = message

    def _record_stamp(self, source: str, stamp: int) -> None:
        self.wall_offsets[source].append(stamp / 1e9 - time.time())
        if self._sim_time is not None:
            self.sim_offsets[source].append((stamp - self._sim_time) / 1e9)


def type_name(kind: type) -> str:
    """Return a message type's name as the graph gives it."""
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def nodes_of(endpoints: list[Any]) -> str:
    """Return the full names of the nodes that have these publishers or subscriptions."""
    names = (f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in endpoints)
    return ", ".join(sorted(set(names)))
