"""The robot and its scan as they will be when a slow link has delivered the next command."""

import cmath
import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from socnav_rl.ros.robot.mounts import Mount
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.scans import CleanScan
from socnav_rl.ros.robot_io.sensors import SensorSubscriptions
from socnav_rl.tasks.navigation.policy_io import MOST_BEAMS
from socnav_rl.tracking import PeopleTracker
from socnav_sim.engine.state import Array
from socnav_sim.ros.messages.frames import Pose2D, Velocity

_MOST_IN_FLIGHT = 100  # commands; more than the longest delay holds at the shortest period

Points = NDArray[np.complex128]

_REACH = 5.0  # metres, beyond which nobody matters and few beams meet them
_APART = 0.2  # metres between neighbouring returns, which parts one thing from the next
_WIDEST = 0.9  # two people, shoulder to shoulder
_FEWEST_RETURNS = 3
_SAME_THING = 0.3  # metres between a thing and its track
_LAG = 0.15  # seconds more to look ahead, since a tracked velocity trails the true one
_WALKING = 0.25, 2.5  # metres a second; outside these, an outline has merely changed


class MovingObstacles:
    """Follows from scan to scan whatever is no wider than people, and stands clear of the rest."""

    def __init__(self) -> None:
        self._tracker = PeopleTracker()

    def advance(
        self, seconds: float, lidar: complex, directions: Points, ranges: NDArray[np.float32],
        lead: float,
    ) -> tuple[Points, NDArray[np.float32]]:  # fmt: skip
        """Return the directions and ranges that a scan made at `seconds` would have `lead` later.

        The lidar's place and directions are in a fixed frame. A mover's own beams get what lies
        beside it, and further beams are added for where it will be.
        """
        things = person_sized_clusters(lidar, directions, ranges)
        centres = np.array([points.mean() for _, points in things], complex)
        velocities = self._velocities(seconds, lidar, centres)

        later, moved = ranges.copy(), [centres[:0]]
        for (beams, points), velocity in zip(things, velocities, strict=True):
            if _WALKING[0] < abs(velocity) < _WALKING[1]:
                _vacate(later, ranges, beams)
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
        return np.where(gaps.min(axis=1) < _SAME_THING, velocities, 0j)


def person_sized_clusters(
    lidar: complex, directions: Points, ranges: NDArray[np.float32]
) -> list[tuple[NDArray[np.intp], Points]]:
    """Return the beams and points of each thing that is no wider than people, and stands clear."""
    (near,) = np.nonzero((ranges > 0) & (ranges < _REACH))
    points = lidar + ranges[near] * directions[near]
    runs = [each for each in _clusters(points) if _stands_clear(ranges, near[each])]
    return [(near[each], points[each]) for each in runs]


def _clusters(points: Points) -> list[NDArray[np.intp]]:
    """Return the indices of each narrow run of points. The last may go on into the first."""
    (firsts,) = np.nonzero(abs(points - np.roll(points, 1)) > _APART)
    ends = np.append(firsts[1:], firsts[:1] + len(points))
    narrow = abs(points[(ends - 1) % max(len(points), 1)] - points[firsts]) < _WIDEST
    chosen = narrow & (ends - firsts >= _FEWEST_RETURNS)
    runs = zip(firsts[chosen], ends[chosen], strict=True)
    return [np.arange(first, end) % len(points) for first, end in runs]


def _beside(ranges: NDArray[np.float32], beams: NDArray[np.intp]) -> tuple[float, float]:
    """Return the ranges just before and after a run of beams."""
    return float(ranges[beams[0] - 1]), float(ranges[(beams[-1] + 1) % len(ranges)])


def _stands_clear(ranges: NDArray[np.float32], beams: NDArray[np.intp]) -> bool:
    """A glimpse of a wall between two nearer things would move with their shadows."""
    before, after = _beside(ranges, beams)
    return not (before < ranges[beams[0]] and after < ranges[beams[-1]])


def _vacate(
    later: NDArray[np.float32], ranges: NDArray[np.float32], beams: NDArray[np.intp]
) -> None:
    halves = beams[: len(beams) // 2], beams[len(beams) // 2 :]
    for half, behind in zip(halves, _beside(ranges, beams), strict=True):
        if not math.isnan(behind):
            later[half] = np.maximum(ranges[half], behind)


class DelayCompensator:
    """Takes the link's delay out of what a policy sees, as a Smith predictor does.

    A policy that is given people's velocities does better when it is told of the delay, and allows
    for it as it did in training. So for that one, only what exceeds `trained` seconds is taken out.
    """

    def __init__(
        self, onboard: SensorSubscriptions, period: float, lead: float, trained: float
    ) -> None:
        self._onboard, self._period, self._lead, self._trained = onboard, period, lead, trained
        self._movers = MovingObstacles()
        self._sent: deque[Velocity] = deque(maxlen=_MOST_IN_FLIGHT)  # the latest first

    def note(self, sent: Velocity, afresh: bool) -> None:
        """Note the command of the last step."""
        if afresh:
            self._sent.clear()
        self._sent.appendleft(sent)

    def advance(self, robots: Array, tracks: Array, tick: float) -> CleanScan:
        """Move a batch of one ROBOT record and its tracks on, and return the scan by then."""
        robot, ticks = robots[0, 0], round(self._lead / tick)
        if robot["tracker_range"]:
            ticks = round(min(ticks, max(robot["delay_ticks"] - self._trained / tick, 0)))
        if not ticks:
            return self._onboard.current_scan()
        motion, velocity = self._coast(int(robot["delay_ticks"]), ticks, tick)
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
        return self._sweep(motion, ticks * tick)

    def _coast(self, delay: int, ticks: int, tick: float) -> tuple[Pose2D, Velocity]:
        """Follow the commands that are on their way. The guard has bounded their acceleration."""
        motion, velocity = Pose2D(), self._onboard.velocity
        for left in range(delay, delay - ticks, -1):
            age = int((left - 0.5) * tick / self._period)
            velocity = self._sent[age] if age < len(self._sent) else STOP
            motion @= Pose2D(*(tick * part for part in velocity))
        return motion, velocity

    def _sweep(self, motion: Pose2D, lead: float) -> CleanScan:
        onboard = self._onboard
        sweep, pose = onboard.current_scan(), onboard.odom_pose_at(onboard.present)
        lidar = Pose2D(sweep.mount.x, sweep.mount.y)
        directions, ranges = self._movers.advance(
            onboard.scanned / 1e9,
            complex(*(pose @ lidar)[:2]),
            (sweep.beams.cos + 1j * sweep.beams.sin) * cmath.exp(1j * pose.yaw),
            sweep.ranges,
            lead + (onboard.present - onboard.scanned) / 1e9,
        )
        directions = (directions * cmath.exp(-1j * (pose.yaw + motion.yaw))).astype(np.complex64)
        beams = sweep.beams._replace(cos=directions.real, sin=directions.imag)
        return sweep._replace(
            ranges=ranges, beams=beams, mount=Mount(*(motion.inverse() @ lidar)[:2])
        )
