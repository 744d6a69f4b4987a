"""The parts of odometry, scan, TF, map and episode messages that the nodes use. This needs no ROS.

The `_of` functions take rclpy's messages, as the guard does. The `read_` functions take serialised
bytes, for bags, and where rclpy is too slow: in lockstep, in the policy node, and for TF.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from socnav_rl.ros.robot.mounts import Transform3D
from socnav_rl.ros.robot.transforms import Transform
from socnav_sim.ros.messages.cdr import CdrReader, MalformedMessageError
from socnav_sim.ros.messages.frames import Pose2D, Velocity, heading_of


class OdometryReading(NamedTuple):
    """A nav_msgs/Odometry. In all readings, stamps are nanoseconds and units are SI."""

    stamp: int
    frame: str
    base: str
    pose: Pose2D
    velocity: Velocity


class Scan(NamedTuple):
    """The parts in use of a sensor_msgs/LaserScan."""

    stamp: int
    frame: str
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: NDArray[np.float32]  # (beams,)
    time_increment: float = 0.0


class MapReading(NamedTuple):
    """The parts in use of a nav_msgs/OccupancyGrid."""

    frame: str
    resolution: float
    origin: Pose2D
    cells: NDArray[np.int8]  # (rows, columns)


class EpisodeReading(NamedTuple):
    """The parts in use of a socnav_msgs/Episode."""

    stamp: int
    goal_distance: float
    pose: Pose2D
    contact: int
    arrived: bool
    pose_error: Pose2D
    sweep_motion: Pose2D
    since_scan: Pose2D


def odometry_of(message: Any) -> OdometryReading:
    """Return the reading of a nav_msgs/Odometry."""
    position, q = message.pose.pose.position, message.pose.pose.orientation
    pose = Pose2D(position.x, position.y, _yaw_of(q.x, q.y, q.z, q.w))
    twist = message.twist.twist
    velocity = twist.linear.x, twist.linear.y, twist.angular.z
    return OdometryReading(*_header_of(message), message.child_frame_id, pose, velocity)


def scan_of(message: Any) -> Scan:
    """Return the reading of a sensor_msgs/LaserScan."""
    limits = message.angle_min, message.angle_increment, message.range_min, message.range_max
    ranges = np.frombuffer(message.ranges.tobytes(), np.float32)
    return Scan(*_header_of(message), *limits, ranges, message.time_increment)


def grid_of(message: Any) -> MapReading:
    """Return the reading of a nav_msgs/OccupancyGrid."""
    info, position, q = message.info, message.info.origin.position, message.info.origin.orientation
    origin = Pose2D(position.x, position.y, heading_of(q.x, q.y, q.z, q.w))
    cells = _cells(message.data.tobytes(), info.height, info.width)
    return MapReading(message.header.frame_id, info.resolution, origin, cells)


def read_odometry(data: bytes) -> OdometryReading:
    message = CdrReader(data)
    base = message.text()
    x, y, _, *rotation = message.numbers("d", 7)
    message.numbers("d", 36)  # the covariance
    forward, leftward, _, _, _, yaw_rate = message.numbers("d", 6)
    pose, velocity = Pose2D(x, y, _yaw_of(*rotation)), (forward, leftward, yaw_rate)
    return OdometryReading(message.stamp, message.frame, base, pose, velocity)


def read_scan(data: bytes) -> Scan:
    message = CdrReader(data)
    angle_min, _, angle_increment, time_increment, _, range_min, range_max = message.numbers("f", 7)
    limits = angle_min, angle_increment, range_min, range_max
    return Scan(message.stamp, message.frame, *limits, message.floats(), time_increment)


def read_transforms(data: bytes) -> list[Transform]:
    message, transforms = CdrReader(data, headed=False), []
    for _ in range(*message.numbers("I", 1)):
        stamp, parent = message.header()
        child = message.text()
        transforms.append(Transform(stamp, parent, child, Transform3D(*message.numbers("d", 7))))
    return transforms


def read_grid(data: bytes) -> MapReading:
    message = CdrReader(data)
    message.numbers("i", 2)  # when it was loaded
    (resolution,) = message.numbers("f", 1)
    columns, rows = message.numbers("I", 2)
    x, y, _, *rotation = message.numbers("d", 7)
    cells = _cells(message.take(*message.numbers("I", 1)), rows, columns)
    return MapReading(message.frame, resolution, Pose2D(x, y, heading_of(*rotation)), cells)


def read_episode(data: bytes) -> EpisodeReading:
    message = CdrReader(data)
    message.text()  # the scenario
    message.numbers("Q", 2)  # its seed and number
    message.numbers("B", 1)  # the outcome
    _, _, goal_distance, _ = message.numbers("d", 4)
    message.numbers("I", 3)  # the counts of contacts
    pose = Pose2D(*message.numbers("d", 3))
    contact, arrived = message.numbers("B", 2)
    sensed = [Pose2D(*message.numbers("f", 3)) for _ in range(3)]
    message.numbers("d", 1)  # the time that people have lost
    message.numbers("I", 1)  # and their stops
    return EpisodeReading(message.stamp, goal_distance, pose, contact, bool(arrived), *sensed)


def _cells(data: bytes, rows: int, columns: int) -> NDArray[np.int8]:
    if len(data) != rows * columns:
        raise MalformedMessageError(f"it has {len(data)} cells, not {columns} by {rows}")
    return np.frombuffer(data, np.int8).reshape(rows, columns)


def _header_of(message: Any) -> tuple[int, str]:
    header = message.header
    return header.stamp.sec * 10**9 + header.stamp.nanosec, header.frame_id


def _yaw_of(*quaternion: float) -> float:
    """Return NaN for a quaternion of zeros, which is an orientation that was never set."""
    return math.remainder(heading_of(*quaternion), math.tau) if any(quaternion) else math.nan
