"""The topics of RViz's three tools. Their stamps are ignored: RViz may be on the wall clock."""

from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import PointStamped, PoseStamped, PoseWithCovarianceStamped
from rclpy.node import Node

from socnav_sim.errors import SocNavError
from socnav_sim.ros.messages.conversions import pose_of
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.simulator.session import Session
from socnav_sim.ros.simulator.world import LiveRobot


def listen_to_tools(node: Node, session: Session, robot: LiveRobot, prefix: str) -> None:
    def listen(
        kind: type, topic: str, read: Callable[[Any], Pose2D], act: Callable[[Pose2D], None]
    ) -> None:
        def receive(message: Any) -> None:
            try:
                act(robot.in_map(message.header.frame_id, read(message)))
            except SocNavError as error:
                node.get_logger().warning(f"{prefix}{topic}: {error}", throttle_duration_sec=1)

        node.create_subscription(kind, prefix + topic, receive, qos.STREAM)

    listen(
        PoseStamped,
        "goal_pose",
        lambda message: pose_of(message.pose),
        partial(session.set_goal, robot.index, heard=True),
    )
    listen(
        PointStamped,
        "clicked_point",
        lambda message: Pose2D(message.point.x, message.point.y),
        session.add_human,
    )
    if not session.settings.external_localization:
        listen(
            PoseWithCovarianceStamped,
            "initialpose",
            lambda message: pose_of(message.pose.pose),
            partial(session.place_robot, robot.index),
        )
