"""What the nodes need of odometry, scans, TF, maps and episodes, read from their bytes.

rclpy takes longer to make objects of these than the simulator does to step.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from socnav_rl.ros.robot.mounts import Transform3D
from socnav_rl.ros.robot.transforms import Transform
from socnav_sim.ros.messages.cdr import CdrReader, MalformedMessageError
from socnav_sim.ros.messages.frames import Pose2D, Velocity, heading_of


class OdometryReading(NamedTuple):
    """Of a nav_msgs/Odometry."""

    stamp: int
    frame: str
    base: str
    pose: Pose2D
    velocity: Velocity


class Scan(NamedTuple):
    """Of a sensor_msgs/LaserScan."""

    stamp: int
    frame: str
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: NDArray[np.float32]
    time_increment: float = 0.0


class MapReading(NamedTuple):
    """Of a nav_msgs/OccupancyGrid."""

    frame: str
    resolution: float
    origin: Pose2D
    cells: NDArray[np.int8]  # (rows, columns)


class EpisodeReading(NamedTuple):
    """Of a socnav_msgs/Episode."""

    stamp: int
    goal_distance: float
    pose: Pose2D
    contact: int
    arrived: bool


def read_odometry(data: bytes) -> OdometryReading:
    message = CdrReader(data)
    base = message.text()
    x, y, _, *rotation = message.numbers("d", 7)
    message.numbers("d", 36)  # the covariance
    forward, leftward, _, _, _, yaw_rate = message.numbers("d", 6)
    yaw = math.remainder(heading_of(*rotation), math.tau) if any(rotation) else math.nan
    velocity = forward, leftward, yaw_rate
    return OdometryReading(message.stamp, message.frame, base, Pose2D(x, y, yaw), velocity)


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
    cells = np.frombuffer(message.take(*message.numbers("I", 1)), np.int8)
    if len(cells) != rows * columns:
        raise MalformedMessageError(f"it has {len(cells)} cells, not {columns} by {rows}")
    origin = Pose2D(x, y, heading_of(*rotation))
    return MapReading(message.frame, resolution, origin, cells.reshape(rows, columns))


def read_episode(data: bytes) -> EpisodeReading:
    message = CdrReader(data)
    message.text()  # the scenario
    message.numbers("Q", 2)  # its seed and number
    message.numbers("B", 1)  # the outcome
    _, _, goal_distance, _ = message.numbers("d", 4)
    message.numbers("I", 3)  # the counts of contacts
    pose = Pose2D(*message.numbers("d", 3))
    contact, arrived = message.numbers("B", 2)
    return EpisodeReading(message.stamp, goal_distance, pose, contact, bool(arrived))
