"""The frames of REP-105, and poses in a plane."""

import math
from typing import NamedTuple

from socnav_sim.scenario.sections.robot import Lidar

Velocity = tuple[float, float, float]  # forward, leftward, yaw rate

MAP = "map"
ODOM = "odom"
BASE_FOOTPRINT = "base_footprint"
BASE_LINK = "base_link"
LASER = "laser"

# Metres above the floor.
BASE_LINK_HEIGHT = 0.09
LASER_HEIGHT = 0.39


class Pose2D(NamedTuple):
    """A planar pose in metres and radians. `a @ b` composes two, as transforms do."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    def __matmul__(self, other: "Pose2D") -> "Pose2D":
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose2D(
            self.x + cos * other.x - sin * other.y,
            self.y + sin * other.x + cos * other.y,
            math.remainder(self.yaw + other.yaw, math.tau),
        )

    def inverse(self) -> "Pose2D":
        return Pose2D(yaw=-self.yaw) @ Pose2D(-self.x, -self.y)

    def moved(self, velocity: Velocity, seconds: float) -> "Pose2D":
        """Return the pose after driving at a velocity in its own frame."""
        forward, leftward, turn = (part * seconds for part in velocity)
        return self @ Pose2D(yaw=turn / 2) @ Pose2D(forward, leftward, turn / 2)


def heading_of(x: float, y: float, z: float, w: float) -> float:
    """Return the heading of the x axis as seen from above. The quaternion may have any length."""
    if x == y == 0:  # inverts `set_yaw` even for float32's pi, which exceeds pi
        return 2 * math.atan2(z, w)
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def laser_pose(lidar: Lidar) -> Pose2D:
    """Return the pose of the scan's frame on the robot."""
    return Pose2D(*lidar.position, lidar.yaw)
