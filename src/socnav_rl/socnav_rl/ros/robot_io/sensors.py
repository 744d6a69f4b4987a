"""Filling a `SensorCache` from a live graph."""

from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import RobotProfile
from tf2_msgs.msg import TFMessage

from socnav_rl.ros.robot.cache import FARTHEST, STALE, GoalPoint, SensorCache
from socnav_rl.ros.robot.readings import (
    OdometryReading,
    Scan,
    odometry_of,
    read_odometry,
    read_scan,
    read_transforms,
    scan_of,
)
from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_rl.ros.robot_io.percepts import model_of
from socnav_sim.ros.messages.conversions import nanoseconds_of
from socnav_sim.ros.runtime import qos


class SensorSubscriptions(SensorCache):
    """Subscribes to `scan`, `odom`, `tf` and `tf_static`.

    With `raw`, scans and odometry are read from their bytes, which is quicker than through rclpy.
    """

    def __init__(
        self, graph: LiveGraph, stale_after: float = STALE, latency: float = 0.0, raw: bool = False
    ) -> None:
        super().__init__(graph, stale_after, latency)
        self._graph = graph
        self._read_scan = read_scan if raw else scan_of
        self._read_odometry = read_odometry if raw else odometry_of
        self._profile: RobotProfile | None = None
        # Topics are taken in this order, so all that was sent before a scan is taken with it.
        graph.subscribe(LaserScan, "scan", qos.ANY_STREAM, self._on_scan, raw)
        graph.subscribe(Odometry, "odom", qos.ANY_STREAM, self._on_odometry, raw)
        for topic, profile in (("tf", qos.ANY_TRANSFORMS), ("tf_static", qos.ALL_LATCHED)):
            receive = partial(self._on_transforms, topic == "tf_static")
            graph.subscribe(TFMessage, topic, profile, receive, raw=True)

    def set_profile(self, profile: RobotProfile | None) -> None:
        """Set the robot's size and limits, once they are known."""
        if profile is not None and profile is not self._profile:
            self._profile, self.model = profile, model_of(profile)

    def stamp_on(self, topic: str) -> int:
        """Return the stamp of a topic's latest message; -1 if there is none."""
        if (message := self.latest.get(topic)) is None:
            return -1
        if isinstance(message, OdometryReading | Scan):
            return message.stamp
        return nanoseconds_of(message.header.stamp)

    def _on_scan(self, message: Any) -> None:
        self.add_scan(self._read_scan(message), self._graph.date_sent())

    def _on_odometry(self, message: Any) -> None:
        self.add_odometry(self._read_odometry(message), self._graph.date_sent())

    def _on_transforms(self, static: bool, data: bytes) -> None:
        self.tf.add(read_transforms(data), static)


def goal_of(message: Any) -> GoalPoint | None:
    """Return the goal of a PoseStamped, or None if its position is out of range or not finite."""
    position = message.pose.position
    if not (abs(position.x) < FARTHEST and abs(position.y) < FARTHEST):
        return None
    return GoalPoint(position.x, position.y, message.header.frame_id.removeprefix("/"))
