"""Turning the engine's scan into what the lidar's own driver would send."""

import math

import numpy as np
from numpy.typing import NDArray

from socnav_sim.scenario.sections.robot import Lidar


def as_sent(lidar: Lidar, ranges: NDArray[np.float32]) -> tuple[float, NDArray[np.float32]]:
    """Return the angle of the first beam in the scan's frame, and the ranges from there on."""
    driver, increment = lidar.driver, lidar.angle_increment
    first = lidar.angle_min - math.remainder(lidar.yaw, math.tau)
    if lidar.full_circle:
        seam = lidar.angle_min if driver.angle_min is None else driver.angle_min
        if shift := round((seam - first) / increment):
            first, ranges = first + shift * increment, np.roll(ranges, -shift)
    if driver.trims:
        (returns,) = (ranges < np.inf).nonzero()
        start, end = (returns[0], returns[-1] + 1) if len(returns) else (0, 0)
        first, ranges = first + start * increment, ranges[start:end]
    if driver.no_return != "inf":  # such a driver cannot mark blind beams either
        ranges = np.where(ranges < np.inf, ranges, np.float32(driver.no_return))
    return first, ranges
