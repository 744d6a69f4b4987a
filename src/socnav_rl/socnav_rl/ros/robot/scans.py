"""From a LaserScan of any driver to a clean scan in the robot's frame."""

import cmath
import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.mounts import Mount
from socnav_rl.ros.robot.readings import Scan
from socnav_rl.tasks.navigation.cleaning import clean_scan, deskew
from socnav_rl.tasks.navigation.policy_io import MOST_BEAMS, PolicyIO
from socnav_sim.compute.progress import compile_progress
from socnav_sim.engine.compiler import driver
from socnav_sim.engine.geometry import INFINITY
from socnav_sim.engine.sensors.lidar import Beams
from socnav_sim.engine.state import Array
from socnav_sim.ros.messages.frames import Pose2D

_LONGEST_SWEEP = 0.5  # seconds; a longer one is a mistake in `time_increment`
_MOST_MIN_RANGE = 5.0  # metres
_ROUNDING = 1e-3  # radians
_STILL = Pose2D()


class CleanScan(NamedTuple):
    """A clean scan in the robot's frame."""

    ranges: NDArray[np.float32]  # +inf for open ground, -inf for too near, NaN for blind
    beams: Beams
    mount: Mount
    min_range: float
    max_range: float
    measured: NDArray[np.float32]  # the same ranges, but +inf where a gap has been closed

    def transformed(self, pose: Pose2D) -> "CleanScan":
        """Return it in a frame in which the robot that made it had `pose`."""
        if pose == _STILL:
            return self
        directions = (self.beams.cos + 1j * self.beams.sin) * cmath.exp(1j * pose.yaw)
        beams = self.beams._replace(cos=directions.real, sin=directions.imag)
        return self._replace(beams=beams, mount=self.mount.transformed(pose))


def is_usable(scan: Scan) -> bool:
    """Return whether a scan has beams, not too many, and angles and limits that make sense."""
    spread = abs(scan.angle_increment) * len(scan.ranges)
    finite = math.isfinite(scan.angle_min) and abs(scan.range_min) <= _MOST_MIN_RANGE
    return finite and len(scan.ranges) <= MOST_BEAMS and 0 < spread < 2 * math.tau


def duration_of(scan: Scan) -> float:
    """Return the seconds from a scan's first beam to its last, or 0 if the driver does not say."""
    seconds = abs(scan.time_increment) * len(scan.ranges)
    return seconds if seconds < _LONGEST_SWEEP else 0.0


def clean_laser_scan(
    scan: Scan, mount: Mount, model: RobotModel, motion: Pose2D = _STILL
) -> CleanScan:
    """Clean a scan whose frame has `mount` on a robot that moved by `motion` during the sweep."""
    first, raw = _untrimmed(scan, model)
    beams, shadows = _beams(len(raw), first, scan.angle_increment, mount.x_axis, mount.y_axis)
    robots = model.robots.copy()
    robot, reach = robots[0, 0], scan.range_max if scan.range_max > scan.range_min else math.inf
    # Some drivers claim limits of 0 and 100 m, so the robot's own description counts too.
    least = max(scan.range_min, float(robot["lidar_min_range"]))
    most = min(reach, float(robot["lidar_range"]))
    # A beam of -inf is nearer than the scan's own limit, which may put it inside the robot.
    nearest = scan.range_min if scan.range_min > 0 else least
    robot["lidar_min_range"], robot["lidar_range"] = nearest, reach

    lidar = Pose2D(mount.x, mount.y)
    moved = motion @ lidar
    skew = np.array([moved.x - lidar.x, moved.y - lidar.y, motion.yaw], np.float32)
    clockwise = model.clockwise or scan.time_increment < 0
    ranges = np.empty((4, len(raw)), np.float32)
    place = np.float32(mount.x), np.float32(mount.y)
    _clean(robots, *place, beams, skew, clockwise, np.array(raw, np.float32), ranges)
    return CleanScan(ranges[0] * shadows, beams, mount, least, most, ranges[1] * shadows)


def prepare_cleaning(model: RobotModel) -> None:
    """Compile the clean scan now, and not when the first scan comes."""
    with compile_progress():
        clean_laser_scan(Scan(0, "", 0.0, 1.0, 0.0, 1.0, np.zeros(2, np.float32)), Mount(), model)


@driver
def _clean(
    robots: Array, x: float, y: float, beams: Beams, skew: Array, clockwise: bool, raw: Array,
    out: Array,
) -> None:  # fmt: skip
    """Write the clean and the measured ranges in two rows of `out`, with two more to work in."""
    clean_scan(robots[0, 0], x, y, beams, raw, out[2], True)
    clean_scan(robots[0, 0], x, y, beams, raw, out[3], False)
    for i in range(len(raw)):
        out[3, i] = INFINITY if math.isnan(out[3, i]) and not math.isnan(out[2, i]) else out[3, i]
    for row in range(2):
        deskew(beams, skew, clockwise, out[2 + row], out[row])


def _untrimmed(scan: Scan, model: RobotModel) -> tuple[float, NDArray[np.float32]]:
    """Return the first angle and the ranges of a scan, with any ends that its driver cut off.

    A lidar that does not see all round looks along its frame's x axis, or from it over half a turn.
    Other views of a lidar that should see all round begin and end at the outermost returns.
    """
    first, increment, count = scan.angle_min, scan.angle_increment, len(scan.ranges)
    last = first + increment * (count - 1)
    half_turn = abs(first) < _ROUNDING and last < math.pi + _ROUNDING
    partial = model.field_of_view < math.tau - _ROUNDING or first < -_ROUNDING or half_turn
    if partial or not count < math.tau / increment - 0.5 < MOST_BEAMS:
        return first, scan.ranges
    ranges = np.full(round(math.tau / increment), np.inf, np.float32)
    before = min(max(round(first / increment), 0), len(ranges) - count)
    ranges[before : before + count] = scan.ranges
    return first - before * increment, ranges


@lru_cache(maxsize=16)
def _beams(
    count: int, first: float, increment: float, x_axis: complex, y_axis: complex
) -> tuple[Beams, NDArray[np.float32]]:
    """Return the beams' directions, and the length on the floor of a metre of each."""
    angles = first + increment * np.arange(count)
    directions = np.cos(angles) * x_axis + np.sin(angles) * y_axis
    shadows = np.maximum(abs(directions), 1e-6)
    cos, sin = ((part / shadows).astype(np.float32) for part in (directions.real, directions.imag))
    unused: Any = np.float32(0)  # by all but the simulated lidar
    return Beams(cos, sin, unused, unused), shadows.astype(np.float32)


def fill_percept(
    policy_io: PolicyIO, robots: Array, tick: float, sweep: CleanScan, tracks: Array, modes: Array
) -> None:
    """Fill in a one robot's Percept. `tick` is the unit of the robot's delay."""
    policy_io.sense(sweep.ranges[None, None], sweep.beams, tracks[None, None])
    policy_io.read_robots(robots, tick, modes)
    sense = policy_io.senses[0, 0]
    sense["laser_x"], sense["laser_y"] = sweep.mount.x, sweep.mount.y
    sense["min_range"] = sweep.min_range
