"""The lidar's own rate: when each sweep ends, and how the robot moves during it and after it."""

import math
from typing import Any

import numpy as np

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import floor, greater, rotate
from socnav_sim.engine.sensors.poses import Pose, compose, inverse, load, odometry, relative, store
from socnav_sim.engine.state import Record

_ROUNDING = f32(1e-4)  # seconds


@kernel
def beam_age(beam: Any, count: int, first_beam: int, clockwise: bool) -> float:
    """Return the share of a sweep that comes after a beam. `first_beam` begins the message."""
    place = f32(np.int32(beam - first_beam + count * (beam < first_beam))) * (1.0 / f32(count - 1))
    return place if clockwise else 1.0 - place


@kernel
def lidar_motion(motion: Pose, x: float, y: float) -> Pose:
    """Return the motion of a lidar at (x, y) on a robot that has made `motion`."""
    to_x, to_y, turn = compose(motion, (x, y, 0.0))
    return to_x - x, to_y - y, turn


@subroutine
def _driven_in(robot: Record, seconds: float) -> Pose:
    """Return the motion that a robot makes at its present velocity."""
    half = 0.5 * seconds * robot.yaw_rate
    x, y = rotate(robot.forward, robot.leftward, math.cos(half), math.sin(half))
    return seconds * x, seconds * y, 2.0 * half


@subroutine
def follow_sweep(robot: Record, seconds: float, coverage: float) -> None:
    """Let `seconds` pass for a lidar that measures during the share `coverage` of each turn.

    With 0, as at a reset or after an edit, it scans in an instant and begins another sweep.
    """
    period, age = robot.lidar_period, robot.scan_age + seconds
    sweeps = f32(floor((age + _ROUNDING) / period))
    robot.scan_is_new = sweeps > 0.0 or seconds == 0.0
    robot.scan_age = greater(age - sweeps * period, 0.0) if seconds > 0.0 else 0.0
    if not robot.scan_is_new:
        store(robot.since_scan, relative(load(robot.scan_pose), odometry(robot)))
        return
    store(robot.since_scan, _driven_in(robot, robot.scan_age))
    ended = compose(odometry(robot), inverse(load(robot.since_scan)))
    robot.scan_duration = coverage * period if seconds > 0.0 else 0.0
    if sweeps == 1.0 and seconds > 0.0:  # it began where the last one ended
        x, y, turn = relative(load(robot.scan_pose), ended)
        store(robot.sweep_motion, (coverage * x, coverage * y, coverage * turn))
    else:
        store(robot.sweep_motion, _driven_in(robot, robot.scan_duration))
    store(robot.scan_pose, ended)
