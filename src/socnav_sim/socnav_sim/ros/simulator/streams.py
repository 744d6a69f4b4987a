"""The messages of every tick and step, serialised directly for speed. This needs no ROS."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.cdr import CdrWriter
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.simulator.world import LiveRobot
from socnav_sim.scenario.sections.robot import Lidar

_LEAST_VARIANCE = 1e-6  # filters cannot invert a zero
_DIAGONAL = tuple(_LEAST_VARIANCE * (i % 7 == 0) for i in range(36))


def transforms_message(stamp: int, links: Sequence[tuple[str, str, Pose2D]]) -> bytes:
    """Return a tf2_msgs/TFMessage of parents, children and poses."""
    message = CdrWriter()
    message.numbers("I", len(links))
    for parent, child, pose in links:
        message.header(stamp, parent)
        message.text(child)
        _write_pose(message, pose)
    return message.finish()


def odometry_message(robot: LiveRobot) -> bytes:
    """Return a nav_msgs/Odometry. Its covariance grows by `drift` for each metre driven."""
    record, message = robot.record, CdrWriter()
    forward, leftward, yaw_rate = record["forward"], record["leftward"], float(record["yaw_rate"])
    drift, travelled = float(record["odom_drift"]), float(record["travelled"])
    speed = math.hypot(forward, leftward)
    message.header(robot.world.now, frames.ODOM)
    message.text(frames.BASE_FOOTPRINT)
    _write_pose(message, robot.odometry)
    _write_covariance(message, drift * travelled * math.hypot(1, travelled / 2), drift * travelled)
    message.numbers("d", forward, leftward, 0, 0, 0, yaw_rate)
    _write_covariance(message, drift * speed, drift * (speed + abs(yaw_rate)))
    return message.finish()


def scan_message(robot: LiveRobot, running: bool = False) -> bytes | None:
    """Return a sensor_msgs/LaserScan, or None if the lidar's driver would send none now.

    Whoever steps a simulator that is not `running` waits for a scan with each step's stamp. They
    get the one that the robot holds, even if it has been trimmed to nothing.
    """
    sim, record, message = robot.world.sim, robot.record, CdrWriter()
    lidar = sim.scenario.lidar
    first, ranges = as_sent(lidar, sim.scans[0, robot.index])
    if running and not (len(ranges) and record["scan_is_new"]):
        return None
    increment, stamp, duration = lidar.angle_increment, robot.world.sensed_at, 0.0
    if running:
        duration = float(record["scan_duration"])
        stamp -= 1000 * round(1e6 * (float(record["scan_age"]) + duration * (not lidar.clockwise)))
    limits = lidar.driver.claimed_limits(record["lidar_min_range"], record["lidar_range"])
    message.header(stamp, frames.LASER)
    message.numbers("f", first, first + (len(ranges) - 1) * increment, increment)
    message.numbers("f", duration * increment / lidar.field_of_view)  # seconds between beams
    message.numbers("f", record["lidar_period"] or sim.scenario.step)
    message.numbers("f", *limits)
    message.floats(ranges)
    message.numbers("I", 0)  # intensities
    return message.finish()


def episode_message(robot: LiveRobot) -> bytes:
    """Return a socnav_msgs/Episode."""
    sim, record, message = robot.world.sim, robot.record, CdrWriter()
    episode, pose = sim.state.episodes[0], robot.pose
    message.header(robot.world.now, frames.MAP)
    message.text(sim.scenario.name)
    message.numbers("Q", episode["seed"], episode["number"])
    message.numbers("B", robot.outcome)
    message.numbers("d", int(episode["tick"]) * sim.tick_seconds, record["travelled"])
    message.numbers("d", math.dist(pose[:2], robot.goal), record["closest_gap"])
    contacts = record["human_contacts"], record["obstacle_contacts"], record["robot_contacts"]
    message.numbers("I", *contacts)
    message.numbers("d", *pose)
    message.numbers("B", record["contact"], bool(record["arrived"]))
    message.numbers("f", *record["pose_error"], *record["sweep_motion"], *record["since_scan"])
    message.numbers("d", record["human_delay"] if sim.scenario.has_natural_crowd else math.nan)
    message.numbers("I", record["human_stops"])
    return message.finish()


def _write_pose(message: CdrWriter, pose: Pose2D) -> None:
    message.numbers("d", pose.x, pose.y, 0, 0, 0, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2))


def _write_covariance(message: CdrWriter, linear_error: float, yaw_error: float) -> None:
    covariance = list(_DIAGONAL)
    covariance[0] = covariance[7] = _LEAST_VARIANCE + linear_error**2
    covariance[35] += yaw_error**2
    message.numbers("d", *covariance)


def as_sent(lidar: Lidar, ranges: NDArray[np.float32]) -> tuple[float, NDArray[np.float32]]:
    """Return the angle of the first beam in the scan's frame, and the ranges from there on."""
    driver, increment = lidar.driver, lidar.angle_increment
    first = lidar.angle_min - math.remainder(lidar.yaw, math.tau)
    if lidar.full_circle:
        seam = lidar.angle_min if driver.angle_min is None else driver.angle_min
        first += lidar.first_beam * increment
        first += math.tau * round((seam - first) / math.tau)
        ranges = np.roll(ranges, -lidar.first_beam) if lidar.first_beam else ranges
    if driver.trims:
        (returns,) = (ranges < np.inf).nonzero()
        start, end = (returns[0], returns[-1] + 1) if len(returns) else (0, 0)
        first, ranges = first + start * increment, ranges[start:end]
    if driver.no_return != "inf":  # such a driver cannot mark blind beams either
        ranges = np.where(ranges < np.inf, ranges, np.float32(driver.no_return))
    return first, ranges
