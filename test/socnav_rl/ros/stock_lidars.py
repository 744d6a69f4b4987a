"""The scans of the presets' lidars, as their Jazzy drivers send them. It imports nothing of SocNav.

The facts are from ROBOTIS's three lidar drivers, rplidar_ros and urg_node. Rates are estimates.
Each driver is given `measure`, which takes angles in the order of measuring and returns ranges,
with +inf where nothing returns; the seconds of this turn; and a generator, if there is noise.
"""

import array
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sensor_msgs.msg import LaserScan


def lds_01(measure, seconds, chance):
    ranges = measure(np.radians(np.arange(360))[::-1])[::-1]
    ranges[ranges == np.inf] = 0
    return scan_of(ranges, 0.0, math.radians(1), 0.12, 3.5, seconds, seconds / 360)


def lds_02(measure, seconds, chance):
    step = math.tau / (2300 * seconds)
    angles = np.arange(seconds * 1e3 % 1 * step, math.tau, step)
    ranges = measure(angles[::-1])[::-1]
    if not len(returns := np.flatnonzero(ranges < np.inf)):
        return None
    ranges = np.where(ranges < np.inf, ranges, np.nan)[returns[0] : returns[-1] + 1]
    return scan_of(ranges, angles[returns[0]], step, 0.0, 100.0, seconds, seconds / len(ranges))


def lds_03(measure, seconds, chance):
    count = round(4000 * seconds)
    ranges = measure(np.arange(count - 1)[::-1] * math.tau / count)[::-1]
    ranges[ranges == np.inf] = np.nan
    scan = scan_of(ranges, 0.0, math.tau / count, 0.1, 100.0, seconds, seconds / (count - 1))
    scan.angle_max = math.tau
    return scan


def rplidar_a1(posts, measure, seconds, chance):
    """`posts` gives what the lidar reports of a TurtleBot 4's tower, for a post's distance."""
    angles = np.linspace(-3.12414, math.pi, 720)
    ranges = measure(angles[::-1])[::-1]
    bearings = abs(np.angle(1j * np.exp(1j * angles), deg=True))
    for bearing, width, distance in ((58.3, 5, 0.128), (111.7, 7, 0.092)):
        ranges[abs(bearings - bearing) < width / 2] = posts(distance)
    return scan_of(ranges, angles[0], angles[1] - angles[0], 0.15, 12.0, seconds, seconds / 719)


def hokuyo_ust(measure, seconds, chance):
    angles = np.radians(np.linspace(-135, 135, 1081))
    ranges = measure(angles)
    codes = np.resize([65.533] * 7 + [np.nan, 0.004, 65.533, 0.007], 1081)
    ranges = np.where(ranges < np.inf, ranges, chance.permutation(codes) if chance else codes)
    ranges[640] = 0.004  # 25 degrees off ahead, in every scan
    return scan_of(ranges, angles[0], angles[1] - angles[0], 0.02, 30.0, 0.025, 0.025 / 1440)


def scan_of(ranges, first, step, least, most, seconds, between):
    return LaserScan(
        angle_min=float(first),
        angle_max=float(first + step * (len(ranges) - 1)),
        angle_increment=float(step),
        time_increment=between,
        scan_time=seconds,
        range_min=least,
        range_max=most,
        ranges=array.array("f", ranges.astype(np.float32).tobytes()),
    )


@dataclass(frozen=True)
class Lidar:
    driver: Callable
    rate: float
    reach: float  # metres, beyond which nothing returns
    sweep: float | None = (
        None  # seconds, if it stamps the first beam; else it stamps the turn's end
    )


LIDARS = {
    "LDS-01": Lidar(lds_01, 5.0, 3.5),
    "LDS-02": Lidar(lds_02, 5.03, 8.0),
    "LDS-03": Lidar(lds_03, 10.0, 12.0),
    "A1, posts +inf": Lidar(partial(rplidar_a1, lambda _: np.inf), 7.7, 12.0),
    "A1, posts measured": Lidar(partial(rplidar_a1, float), 7.7, 12.0),
    "A1, posts -inf": Lidar(partial(rplidar_a1, lambda _: -np.inf), 7.7, 12.0),
    "UST-10": Lidar(hokuyo_ust, 40.0, 10.0, 0.025 * 0.75),
}
