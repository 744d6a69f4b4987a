"""Conversions between the engine's records and ROS messages.

rclpy sends an int or a NumPy float32 in a float64 field as garbage, so every number here passes
through `float` or `tolist`.
"""

import math

from builtin_interfaces.msg import Time
from geometry_msgs.msg import (
    Point,
    Pose,
    Quaternion,
    TransformStamped,
    Twist,
    TwistStamped,
    Vector3,
)
from socnav_msgs.msg import RobotProfile
from std_msgs.msg import Header

from socnav_sim.engine.state import ROBOT, Record
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.frames import Pose2D, Velocity, heading_of
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.engine_model import tick_plan
from socnav_sim.scenario.floor import route_clearance

# The types of a velocity command, by their names in the graph.
TWIST_TYPES = {"geometry_msgs/msg/TwistStamped": TwistStamped, "geometry_msgs/msg/Twist": Twist}

# The fields that RobotProfile and the ROBOT record share.
PROFILE_FIELDS = [
    name for name in RobotProfile.get_fields_and_field_types() if name in (ROBOT.names or ())
]


def stamp_of(nanoseconds: int) -> Time:
    return Time(sec=nanoseconds // 10**9, nanosec=nanoseconds % 10**9)


def nanoseconds_of(stamp: Time) -> int:
    return int(stamp.sec * 10**9 + stamp.nanosec)


def header(frame: str, nanoseconds: int) -> Header:
    return Header(frame_id=frame, stamp=stamp_of(nanoseconds))


def set_yaw(quaternion: Quaternion, yaw: float) -> None:
    quaternion.z, quaternion.w = math.sin(yaw / 2), math.cos(yaw / 2)


def yaw_of(q: Quaternion) -> float:
    return heading_of(q.x, q.y, q.z, q.w)


def pose_of(pose: Pose) -> Pose2D:
    yaw = math.remainder(yaw_of(pose.orientation), math.tau)
    return Pose2D(pose.position.x, pose.position.y, yaw)


def pose_message(pose: Pose2D, z: float = 0.0) -> Pose:
    message = Pose(position=Point(x=pose.x, y=pose.y, z=z))
    set_yaw(message.orientation, pose.yaw)
    return message


def velocity_of(twist: Twist) -> Velocity:
    return twist.linear.x, twist.linear.y, twist.angular.z


def transform_message(
    parent: str, child: str, nanoseconds: int, pose: Pose2D, z: float = 0.0
) -> TransformStamped:
    message = TransformStamped(header=header(parent, nanoseconds), child_frame_id=child)
    message.transform.translation = Vector3(x=pose.x, y=pose.y, z=z)
    set_yaw(message.transform.rotation, pose.yaw)
    return message


def profile_message(scenario: Scenario, robot: Record, nanoseconds: int) -> RobotProfile:
    """Return the RobotProfile of a scenario's ROBOT record."""
    return RobotProfile(
        header=header(frames.BASE_FOOTPRINT, nanoseconds),
        lidar_x=scenario.lidar.position[0],
        lidar_y=scenario.lidar.position[1],
        lidar_yaw=scenario.lidar.yaw,
        lidar_frame=scenario.lidar.frame,
        lidar_field_of_view=scenario.lidar.field_of_view,
        angle_min=scenario.lidar.angle_min,
        angle_increment=scenario.lidar.angle_increment,
        tick=tick_plan(scenario)[1],
        step=float(scenario.step),
        route_clearance=float(route_clearance(scenario)),
        task=scenario.task.model_dump_json(),
        **{name: robot[name].item() for name in PROFILE_FIELDS},
    )
