"""Converts a LaserScan from any driver to a clean scan in the robot's frame."""

import cmath
import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.mounts import Mount
from socnav_rl.ros.robot.readings import Scan
from socnav_rl.tasks.navigation.cleaning import clean_scan, deskew, is_skewed
from socnav_rl.tasks.navigation.percept import PerceptScratch, allocate_percept_scratch
from socnav_rl.tasks.navigation.policy_io import MOST_BEAMS, PolicyIO
from socnav_sim.engine.compiler import driver
from socnav_sim.engine.geometry import INFINITY
from socnav_sim.engine.sensors.lidar import Beams
from socnav_sim.engine.state import OBSTACLE, Array
from socnav_sim.planning import plan_around
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.scenario.sections.task import TaskSettings

_LONGEST_SWEEP = 0.5  # seconds; a longer sweep means that `time_increment` is wrong
_MAX_RANGE_MIN = 5.0  # metres
_ROUNDING = 1e-3  # radians
_STILL = Pose2D()


class CleanScan(NamedTuple):
    """A scan in the robot's frame, with the driver's quirks removed. Arrays have shape (beams,)."""

    ranges: NDArray[np.float32]  # metres; +inf for no return, -inf for too near, NaN for blind
    beams: Beams
    mount: Mount
    min_range: float
    max_range: float
    measured: NDArray[np.float32]  # like `ranges`, but +inf where a small gap was filled in

    def transformed(self, pose: Pose2D) -> "CleanScan":
        """Return this scan in another frame, in which the robot had `pose` when it scanned."""
        if pose == _STILL:
            return self
        directions = (self.beams.cos + 1j * self.beams.sin) * cmath.exp(1j * pose.yaw)
        beams = self.beams._replace(cos=directions.real, sin=directions.imag)
        return self._replace(beams=beams, mount=self.mount.transformed(pose))


def is_usable(scan: Scan) -> bool:
    """Return whether a scan has a plausible number of beams, angles and `range_min`."""
    spread = abs(scan.angle_increment) * len(scan.ranges)
    finite = math.isfinite(scan.angle_min) and abs(scan.range_min) <= _MAX_RANGE_MIN
    return finite and len(scan.ranges) <= MOST_BEAMS and 0 < spread < 2 * math.tau


def duration_of(scan: Scan) -> float:
    """Return the seconds from a scan's first beam to its last, or 0 if the driver does not say."""
    seconds = abs(scan.time_increment) * len(scan.ranges)
    return seconds if seconds < _LONGEST_SWEEP else 0.0


def clean_laser_scan(
    scan: Scan,
    mount: Mount,
    model: RobotModel,
    motion: Pose2D = _STILL,
    since: Pose2D = _STILL,
    first_beam: int = 0,
) -> CleanScan:
    """Clean a scan whose frame is `mount` on the robot.

    The robot made `motion` during the sweep, which ran from or to `first_beam`, and then `since`.
    """
    first, raw = _untrimmed(scan, model)
    beams, projected = _beams(len(raw), first, scan.angle_increment, mount.x_axis, mount.y_axis)
    robots = model.robots.copy()
    robot, reach = robots[0, 0], scan.range_max if scan.range_max > scan.range_min else math.inf
    # Some drivers claim limits of 0 and 100 m, so the robot's description limits the range too.
    min_range = max(scan.range_min, float(robot["lidar_min_range"]))
    max_range = min(reach, float(robot["lidar_range"]))
    # A range of -inf is nearer than the scan's `range_min`, which may be inside the robot.
    nearest = scan.range_min if scan.range_min > 0 else min_range
    robot["lidar_min_range"], robot["lidar_range"] = nearest, reach
    robot["sweep_motion"], robot["since_scan"] = motion, since
    robot["lidar_clockwise"] = model.clockwise or scan.time_increment < 0
    robot["lidar_first_beam"] = first_beam

    ranges, scratch = np.empty((2, len(raw)), np.float32), allocate_percept_scratch(len(raw), 0)
    place = np.float32(mount.x), np.float32(mount.y)
    _clean(robots, *place, beams, scratch, np.array(raw, np.float32), ranges)
    return CleanScan(
        ranges[0] * projected, beams, mount, min_range, max_range, ranges[1] * projected
    )


def prepare_cleaning(model: RobotModel) -> None:
    """Compile the cleaning code now, so that the first scan is not delayed."""
    clean_laser_scan(Scan(0, "", 0.0, 1.0, 0.0, 1.0, np.zeros(2, np.float32)), Mount(), model)


@driver
def _clean(
    robots: Array, x: float, y: float, beams: Beams, scratch: PerceptScratch,
    raw: NDArray[np.float32], out: NDArray[np.float32],
) -> None:  # fmt: skip
    """Write the clean ranges to `out[0]`, and the measured ones to `out[1]`."""
    robot = robots[0, 0]
    for row in range(2):
        clean_scan(robot, x, y, beams, raw, out[row], row == 0)
    for i in range(len(raw)):
        out[1, i] = INFINITY if math.isnan(out[1, i]) and not math.isnan(out[0, i]) else out[1, i]
    for row in range(2 * (len(raw) > 1 and is_skewed(robot))):
        deskew(robot, x, y, beams, scratch, out[row])


def _untrimmed(scan: Scan, model: RobotModel) -> tuple[float, NDArray[np.float32]]:
    """Return a scan's first angle and ranges, with any ends that the driver trimmed restored.

    Some drivers of 360° lidars drop the beams before the first return and after the last. A scan
    that starts at a negative angle, or covers 0 to π, is taken to be the lidar's whole view.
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
    """Return the beams' directions, and the length of a metre of each projected on the floor."""
    angles = first + increment * np.arange(count)
    directions = np.cos(angles) * x_axis + np.sin(angles) * y_axis
    projected = np.maximum(abs(directions), 1e-6)
    cos, sin = (
        (part / projected).astype(np.float32) for part in (directions.real, directions.imag)
    )
    unused: Any = np.float32(0)  # only the simulated lidar reads these fields
    return Beams(cos, sin, unused, unused), projected.astype(np.float32)


def single_robot_io(settings: TaskSettings, period: float) -> PolicyIO:
    """Return the Percept, observation and limiter of one robot that has no map."""
    return PolicyIO(settings, (1, 1), period, True, plan_around(np.zeros(0, OBSTACLE), 1.0))


def fill_percept(
    policy_io: PolicyIO,
    robots: Array,
    tick: float,
    scan: CleanScan,
    tracks: Array,
    modes: NDArray[np.uint8],
) -> None:
    """Fill in the Percept of a single robot.

    `robots` are ROBOT records of shape (1, 1), whose delay is in ticks of `tick` seconds. `tracks`
    are TRACK records of shape (people,), in the robot's frame. `modes` has shape (1,).
    """
    policy_io.set_sensors(scan.ranges[None, None], scan.beams, tracks[None, None])
    policy_io.read_robots(robots, tick, modes)
    ego = policy_io.ego_states[0, 0]
    ego["laser_x"], ego["laser_y"] = scan.mount.x, scan.mount.y
    ego["min_range"] = scan.min_range
