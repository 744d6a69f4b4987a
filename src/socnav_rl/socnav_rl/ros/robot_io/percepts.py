"""Converts a robot's messages to the records that fill a Percept."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from socnav_msgs.msg import Obstacle, Obstacles, RobotProfile

from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.mounts import IDENTITY, Mount
from socnav_rl.ros.robot.scans import CleanScan
from socnav_sim.engine.state import HUMAN, OBSTACLE, ROBOT, TRACK, Array
from socnav_sim.ros.messages.conversions import PROFILE_FIELDS, yaw_of
from socnav_sim.ros.messages.frames import Pose2D

_ON_THE_FLOOR = 0.1  # metres; an obstacle whose underside is lower is in the way
_BODY = ("x", "y", "vx", "vy", "radius")


class ObstacleMap(NamedTuple):
    """The contents of a socnav_msgs/Obstacles message."""

    frame: str
    obstacles: Array  # OBSTACLE
    ids: list[int]
    floor: tuple[float, ...]  # its least x and y, then its greatest; zeros if unknown


NO_OBSTACLES = ObstacleMap("", np.zeros(0, OBSTACLE), [], (0.0,) * 4)


@dataclass
class SensorSnapshot:
    """Everything known about one instant. Poses are in the frame of `site`, or of the odometry."""

    stamp: int  # nanoseconds
    base: str  # the robot's frame
    profile: RobotProfile
    robots: Array  # ROBOT (1, 1)
    sweep: CleanScan
    tracks: Array  # TRACK, in the robot's frame
    humans: Array  # HUMAN: the truth where there is one, else the tracks
    human_ids: Array
    site: ObstacleMap  # the same object until the obstacles change


def tracks_of(people: Array, mount: Mount) -> Array:
    """Convert PERSON records to TRACK records. `mount` is their frame's pose on the robot."""
    tracks = _bodies(people, mount, TRACK)
    tracks["id"] = people["id"]
    return tracks


def humans_of(people: Array, mount: Mount) -> Array:
    """Convert PERSON records to HUMAN records. `mount` is their frame's pose in the world."""
    humans = _bodies(people, mount, HUMAN)
    for name in ("group", "activity", "laptop"):
        humans[name] = people[name]
    return humans


def _bodies(people: Array, mount: Mount, kind: np.dtype[np.void]) -> Array:
    """Somebody with no finite position is inactive; an unknown velocity or radius is zero."""
    columns = np.array([*(people[name] for name in _BODY), np.arctan2(people["qz"], people["qw"])])
    bodies, finite = np.zeros(len(people), kind), np.isfinite(columns)
    np.copyto(columns, 0, where=~finite)
    x, y, vx, vy, radius, half_yaw = columns
    yaw = 2 * half_yaw
    if mount != IDENTITY:
        (x, y), (vx, vy) = mount.locate(x, y), mount.turn(vx, vy)
        yaw = np.arctan2(*mount.turn(np.cos(yaw), np.sin(yaw))[::-1])
    bodies["x"], bodies["y"], bodies["vx"], bodies["vy"] = x, y, vx, vy
    bodies["yaw"], bodies["radius"], bodies["active"] = yaw, radius, finite[0] & finite[1]
    return bodies


def site_of(message: Obstacles) -> ObstacleMap:
    rows = []
    for each in message.obstacles:
        centre, size = each.pose.position, each.size
        underside = centre.z - size.z / 2
        z = underside if underside > _ON_THE_FLOOR else 0.0
        pose = centre.x, centre.y, z, yaw_of(each.pose.orientation)
        flags = each.shape == Obstacle.CYLINDER, each.unmapped, each.overhead
        rows.append((*pose, size.x, size.y, size.z, each.kind, *flags))
    ids = [each.id for each in message.obstacles]
    return ObstacleMap(message.header.frame_id, np.array(rows, OBSTACLE), ids, tuple(message.floor))


def model_of(profile: RobotProfile) -> RobotModel:
    robots = np.zeros((1, 1), ROBOT)
    for name in PROFILE_FIELDS:
        robots[name] = getattr(profile, name)
    robots["active"] = True
    return RobotModel(
        robots,
        profile.tick,
        Pose2D(profile.lidar_x, profile.lidar_y, profile.lidar_yaw),
        profile.lidar_frame,
        profile.lidar_field_of_view,
        profile.lidar_clockwise,
    )
