"""Predicts the robot and its scan for the time at which a command will arrive over a slow link.

Points are x + iy.
"""

import cmath
import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from socnav_rl.ros.guard.scan_grid import Points
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.mounts import Mount
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.scans import CleanScan
from socnav_rl.tasks.navigation.policy_io import MOST_BEAMS
from socnav_rl.tracking import PeopleTracker
from socnav_sim.engine.state import Array
from socnav_sim.ros.messages.frames import Pose2D, Velocity

_MAX_IN_FLIGHT = 100  # commands; enough for the longest delay at the shortest period


_REACH = 5.0  # metres; people farther away matter little, and few beams hit them
_CLUSTER_GAP = 0.2  # metres between neighbouring returns that separate two clusters
_MAX_WIDTH = 0.9  # metres; two people side by side
_MIN_RETURNS = 3
_MATCH_DISTANCE = 0.3  # metres between a cluster and its track
_LAG = 0.15  # seconds added to the prediction, since a tracked velocity lags the true one
_WALKING = 0.25, 2.5  # m/s; any other speed is only a change of outline


class MovingObstacles:
    """Tracks the person-sized clusters of successive scans, and extrapolates those that walk."""

    def __init__(self) -> None:
        self._tracker = PeopleTracker()

    def advance(
        self, seconds: float, lidar: complex, directions: Points, ranges: NDArray[np.float32],
        lead: float,
    ) -> tuple[Points, NDArray[np.float32]]:  # fmt: skip
        """Return the directions and ranges that a scan taken at `seconds` will have `lead` later.

        `lidar` and `directions`, of shape (beams,), are in a fixed frame. The beams that hit a
        walker get the range of the background beside it, and beams are appended for its new place.
        """
        clusters = person_sized_clusters(lidar, directions, ranges)
        centres = np.array([points.mean() for _, points in clusters], complex)
        velocities = self._velocities(seconds, lidar, centres)

        later, moved = ranges.copy(), [centres[:0]]
        for (beams, points), velocity in zip(clusters, velocities, strict=True):
            if _WALKING[0] < abs(velocity) < _WALKING[1]:
                _fill_background(later, ranges, beams)
                moved.append(points + (lead + _LAG) * velocity - lidar)
        offsets = np.concatenate(moved)
        if len(ranges) + len(offsets) > MOST_BEAMS:
            return directions, ranges
        return (
            np.concatenate([directions, np.exp(1j * np.angle(offsets))]),
            np.concatenate([later, abs(offsets)], dtype=np.float32),
        )

    def _velocities(self, seconds: float, lidar: complex, centres: Points) -> Points:
        positions = np.column_stack([centres.real, centres.imag])
        self._tracker.update(seconds, positions, near=(lidar.real, lidar.imag))
        if not len(tracks := self._tracker.tracks()):
            return np.zeros_like(centres)
        gaps = abs(centres[:, None] - (tracks["x"] + 1j * tracks["y"]))
        velocities = (tracks["vx"] + 1j * tracks["vy"])[gaps.argmin(axis=1)]
        return np.where(gaps.min(axis=1) < _MATCH_DISTANCE, velocities, 0j)


def person_sized_clusters(
    lidar: complex, directions: Points, ranges: NDArray[np.float32]
) -> list[tuple[NDArray[np.intp], Points]]:
    """Return the beam indices and the points of each cluster that could be one or two people."""
    (near,) = np.nonzero((ranges > 0) & (ranges < _REACH))
    points = lidar + ranges[near] * directions[near]
    runs = [each for each in _clusters(points) if _stands_clear(ranges, near[each])]
    return [(near[each], points[each]) for each in runs]


def _clusters(points: Points) -> list[NDArray[np.intp]]:
    """Return the indices of each narrow run of points. The last may wrap round into the first."""
    (firsts,) = np.nonzero(abs(points - np.roll(points, 1)) > _CLUSTER_GAP)
    ends = np.append(firsts[1:], firsts[:1] + len(points))
    narrow = abs(points[(ends - 1) % max(len(points), 1)] - points[firsts]) < _MAX_WIDTH
    chosen = narrow & (ends - firsts >= _MIN_RETURNS)
    runs = zip(firsts[chosen], ends[chosen], strict=True)
    return [np.arange(first, end) % len(points) for first, end in runs]


def _neighbouring_ranges(
    ranges: NDArray[np.float32], beams: NDArray[np.intp]
) -> tuple[float, float]:
    """Return the ranges just before and after a run of beams."""
    return float(ranges[beams[0] - 1]), float(ranges[(beams[-1] + 1) % len(ranges)])


def _stands_clear(ranges: NDArray[np.float32], beams: NDArray[np.intp]) -> bool:
    """Return False for a piece of wall between two nearer objects, which moves as they do."""
    before, after = _neighbouring_ranges(ranges, beams)
    return not (before < ranges[beams[0]] and after < ranges[beams[-1]])


def _fill_background(
    later: NDArray[np.float32], ranges: NDArray[np.float32], beams: NDArray[np.intp]
) -> None:
    halves = beams[: len(beams) // 2], beams[len(beams) // 2 :]
    for half, behind in zip(halves, _neighbouring_ranges(ranges, beams), strict=True):
        if not math.isnan(behind):
            later[half] = np.maximum(ranges[half], behind)


class DelayCompensator:
    """Removes `lead` seconds of network delay from what a policy sees, as a Smith predictor does.

    A policy that has a tracker does better if it is given the delay and allows for it as in
    training. For such a policy, only the delay in excess of `trained` seconds is removed.
    """

    def __init__(self, sensors: SensorCache, period: float, lead: float, trained: float) -> None:
        self._sensors, self._period, self._lead, self._trained = sensors, period, lead, trained
        self._obstacles = MovingObstacles()
        self._sent: deque[Velocity] = deque(maxlen=_MAX_IN_FLIGHT)  # the latest first

    def add_command(self, sent: Velocity, restart: bool) -> None:
        """Record the command of the previous step. `restart` discards the earlier ones."""
        if restart:
            self._sent.clear()
        self._sent.appendleft(sent)

    def advance(self, robots: Array, tracks: Array, tick: float) -> CleanScan:
        """Move ROBOT records (1, 1) and TRACK records ahead in place, and return the scan then."""
        robot, ticks = robots[0, 0], round(self._lead / tick)
        if robot["tracker_range"]:
            ticks = round(min(ticks, max(robot["delay_ticks"] - self._trained / tick, 0)))
        if not ticks:
            return self._sensors.current_scan()
        motion, velocity = self._integrate_commands(int(robot["delay_ticks"]), ticks, tick)
        for names in (["x", "y", "yaw"], ["odom_x", "odom_y", "odom_yaw"]):
            for name, value in zip(names, Pose2D(*robot[names].item()) @ motion, strict=True):
                robot[name] = value
        robot["forward"], robot["leftward"], robot["yaw_rate"] = velocity
        robot["delay_ticks"] -= ticks
        turn = cmath.exp(-1j * motion.yaw)
        velocities = tracks["vx"] + 1j * tracks["vy"]
        places = tracks["x"] + 1j * tracks["y"] + ticks * tick * velocities - complex(*motion[:2])
        places, velocities = places * turn, velocities * turn
        tracks["x"], tracks["y"] = places.real, places.imag
        tracks["vx"], tracks["vy"] = velocities.real, velocities.imag
        return self._predict_scan(motion, ticks * tick)

    def _integrate_commands(self, delay: int, ticks: int, tick: float) -> tuple[Pose2D, Velocity]:
        """Integrate the commands in flight. The guard has already bounded their acceleration."""
        motion, velocity = Pose2D(), self._sensors.velocity
        for left in range(delay, delay - ticks, -1):
            age = int((left - 0.5) * tick / self._period)
            velocity = self._sent[age] if age < len(self._sent) else STOP
            motion @= Pose2D(*(tick * part for part in velocity))
        return motion, velocity

    def _predict_scan(self, motion: Pose2D, lead: float) -> CleanScan:
        sensors = self._sensors
        scan, pose = sensors.current_scan(), sensors.odom_pose_at(sensors.present)
        lidar = Pose2D(scan.mount.x, scan.mount.y)
        directions, ranges = self._obstacles.advance(
            sensors.scanned / 1e9,
            complex(*(pose @ lidar)[:2]),
            (scan.beams.cos + 1j * scan.beams.sin) * cmath.exp(1j * pose.yaw),
            scan.ranges,
            lead + (sensors.present - sensors.scanned) / 1e9,
        )
        directions = (directions * cmath.exp(-1j * (pose.yaw + motion.yaw))).astype(np.complex64)
        beams = scan.beams._replace(cos=directions.real, sin=directions.imag)
        return scan._replace(
            ranges=ranges, beams=beams, mount=Mount(*(motion.inverse() @ lidar)[:2])
        )
