"""Poses in the plane, for compiled code. Each is x, y and yaw, as a tuple or an array."""

import math
from typing import Any

from socnav_sim.engine.compiler import kernel, subroutine
from socnav_sim.engine.geometry import rotate, wrap
from socnav_sim.engine.state import Array, Record

Pose = tuple[float, float, float]


@subroutine
def compose(frame: Any, pose: Any) -> Pose:
    """Return a pose that is given in `frame`, in the frame in which that is given."""
    x, y = rotate(pose[0], pose[1], math.cos(frame[2]), math.sin(frame[2]))
    return frame[0] + x, frame[1] + y, wrap(frame[2] + pose[2])


@subroutine
def relative(frame: Any, pose: Any) -> Pose:
    """Return a pose as seen from `frame`, which is the motion from one to the other."""
    x, y = rotate(pose[0] - frame[0], pose[1] - frame[1], math.cos(frame[2]), -math.sin(frame[2]))
    return x, y, wrap(pose[2] - frame[2])


@kernel
def inverse(pose: Any) -> Pose:
    """Return the motion that undoes a motion."""
    return relative(pose, (0.0, 0.0, 0.0))


@kernel
def odometry(robot: Record) -> Pose:
    """Return a robot's pose by dead reckoning."""
    return robot.odom_x, robot.odom_y, robot.odom_yaw


@kernel
def load(array: Array) -> Pose:
    """Return the pose in an array."""
    return array[0], array[1], array[2]


@kernel
def store(array: Array, pose: Pose) -> None:
    """Write a pose into an array."""
    array[0], array[1], array[2] = pose
