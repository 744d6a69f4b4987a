"""Localisation like AMCL's: it follows the odometry, and jumps whenever the filter is updated."""

import math

from socnav_sim.engine.compiler import f32, subroutine
from socnav_sim.engine.geometry import norm, wrap
from socnav_sim.engine.rng import happens, noise
from socnav_sim.engine.sensors.poses import compose, inverse, load, odometry, relative, store
from socnav_sim.engine.state import Record

_UPDATE_DISTANCE, _UPDATE_TURN = f32(0.25), f32(0.2)  # Nav2's `update_min_d` and `update_min_a`
_YAW_ERROR = f32(0.4)  # radians for each metre of error in position
_KEPT = f32(0.7)  # share of the error that an update leaves
_LARGE_JUMPS, _LARGE = f32(0.02), f32(3.0)  # the chance of a larger jump, and the factor
# The share of new error at which the error stays as large as `localisation_error` says.
_RENEWED = f32(math.sqrt((1 - _KEPT**2) / (1 + _LARGE_JUMPS * (_LARGE**2 - 1))))


@subroutine
def _renew_error(robot: Record, kept: float, renewed: float) -> None:
    for axis in range(3):
        deviation = renewed * robot.localisation_error * (_YAW_ERROR if axis == 2 else 1.0)
        robot.pose_error[axis] = kept * robot.pose_error[axis] + noise(robot, deviation)


@subroutine
def localise(robot: Record, begins: bool, stepped: bool) -> None:
    """Update a robot's `pose_error`. One that has been set down elsewhere keeps its error."""
    error, reckoned = robot.pose_error, odometry(robot)
    if begins:
        _renew_error(robot, 0.0, 1.0)
    elif stepped:
        x, y, yaw = compose(load(robot.odom_in_map), reckoned)
        store(error, (x - robot.x, y - robot.y, wrap(yaw - robot.yaw)))
        x, y, turn = relative(load(robot.localised_at), reckoned)
        if norm(x, y) < _UPDATE_DISTANCE and abs(turn) < _UPDATE_TURN:
            return
        _renew_error(robot, _KEPT, _RENEWED * (_LARGE if happens(robot, _LARGE_JUMPS) else 1.0))
    estimate = robot.x + error[0], robot.y + error[1], robot.yaw + error[2]
    store(robot.odom_in_map, compose(estimate, inverse(reckoned)))
    store(robot.localised_at, reckoned)
