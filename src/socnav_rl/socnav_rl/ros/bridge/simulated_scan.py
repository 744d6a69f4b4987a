"""Recovering the engine's own scan from the message in which the simulator imitates a driver."""

import math

import numpy as np
from socnav_msgs.msg import RobotProfile

from socnav_rl.ros.robot.readings import Scan

_ROUNDING = 1e-4  # radians; the engine decides in float32 which beams are blind


def as_simulated(scan: Scan, profile: RobotProfile) -> Scan:
    """Return a scan with every beam, in the robot's axes, and marked as `Simulation.scans` is."""
    increment = profile.angle_increment
    count = round(profile.lidar_field_of_view / increment)
    count += profile.lidar_field_of_view < math.tau  # a full circle has no beam at its end
    yaw = math.remainder(profile.lidar_yaw, math.tau)
    start = round((scan.angle_min + yaw - profile.angle_min) / increment)
    ranges = np.full(count, np.nan, np.float32)
    ranges[(start + np.arange(len(scan.ranges))) % count] = scan.ranges

    least, most = profile.lidar_min_range, profile.lidar_range
    read = np.isinf(ranges) | ((ranges > 0) & (ranges >= least) & (ranges <= most))
    if not read.all():
        angles = profile.angle_min + increment * np.arange(count)
        aside = abs((angles - profile.blind_centre + math.pi) % math.tau - math.pi)
        blind = (aside < profile.blind_width / 2 + _ROUNDING) & (profile.blind_width > 0)
        ranges[~read] = np.where(blind[~read], np.nan, np.inf)
    return scan._replace(
        angle_min=profile.angle_min,
        angle_increment=increment,
        range_min=least,
        range_max=most,
        ranges=ranges,
    )
