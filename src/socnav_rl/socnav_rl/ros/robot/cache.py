"""The latest `scan`, `odom` and TF of a robot, brought to one time and frame."""

import math
from typing import Any, NamedTuple

from socnav_rl.ros.errors import Problem
from socnav_rl.ros.robot.model import RobotModel, note_motion
from socnav_rl.ros.robot.mounts import Mount
from socnav_rl.ros.robot.odometry import OdometryHistory, separation
from socnav_rl.ros.robot.readings import OdometryReading, Scan
from socnav_rl.ros.robot.scans import (
    CleanScan,
    clean_laser_scan,
    duration_of,
    is_usable,
    prepare_cleaning,
)
from socnav_rl.ros.robot.source import MessageAges, MessageSource
from socnav_rl.ros.robot.transforms import TransformTree
from socnav_sim.engine.state import Array
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.frames import Pose2D, Velocity
from socnav_sim.scenario import load_scenario

STALE = 0.5  # seconds; a TurtleBot 3's scans can pause for 0.4
FARTHEST = 1e8  # metres; a coordinate beyond this is garbage

_MAX_SPEED = 100.0  # m/s; odometry that reports more is garbage
_MAX_REORDERING = 0.25e9  # nanoseconds by which one message may overtake another
_MAX_TF_MISMATCH = 0.3  # metres or radians
_WAIT_FOR_TF = 2.0  # seconds of scans without TF, after which the stock lidar's pose is used


class GoalPoint(NamedTuple):
    """A goal's position in metres. An empty `frame` means the odometry frame."""

    x: float
    y: float
    frame: str = ""


class SensorCache:
    """Keeps each topic's latest usable message. Stamps are nanoseconds on the odometry's clock.

    A message is dropped if its values are invalid, if it repeats the previous stamp, or if it is
    `stale_after` seconds old on arrival. `latency` is the part of a message's age that the robot's
    delay already includes. Set `model` as soon as the robot is known.
    """

    def __init__(
        self, source: MessageSource, stale_after: float = STALE, latency: float = 0.0
    ) -> None:
        self.source, self.stale_after, self._latency = source, stale_after, latency
        self.model = RobotModel.of(load_scenario({}))
        self.tf, self.odometry = TransformTree(source), OdometryHistory()
        self.latest: dict[str, Any] = {}
        self.ages: dict[str, float] = {}  # seconds, of the last `scan` and `odom`, even if dropped
        self.scanned = 0  # the stamp at which the latest scan's sweep ended
        self._arrivals: dict[str, float] = {}
        self._age_meters = {"scan": MessageAges(), "odom": MessageAges()}
        self._start, self._clock_lead, self._first_scan_at = Pose2D(), 0, math.inf
        self._sweep_seconds = 0.0
        self._cleaned: tuple[Any, CleanScan] | None = None
        prepare_cleaning(self.model)

    @property
    def stamp(self) -> int:
        """The stamp of the latest odometry."""
        return self.odometry.stamp

    @property
    def present(self) -> int:
        """The later of the odometry's and the scan's stamps."""
        return max(self.stamp, self.scanned)

    @property
    def clock(self) -> int:
        """The robot's clock now, extrapolated from the latest odometry."""
        return self._clock_at(self.source.now())

    @property
    def scan_lead(self) -> int:
        """How far the scan's stamp was ahead of `clock` on arrival, or 0 if it was not."""
        return max(self.scanned - self._clock_at(self._arrivals["scan"]), 0)

    @property
    def velocity(self) -> Velocity:
        return self.odometry.velocity

    @property
    def base(self) -> str:
        return str(self.latest["odom"].base or frames.BASE_LINK)

    @property
    def odom_frame(self) -> str:
        return str(self.latest["odom"].frame or frames.ODOM)

    @property
    def laser(self) -> str:
        return str(self.latest["scan"].frame)

    def add_odometry(self, message: OdometryReading, sent: int | None = None) -> None:
        """Add an odometry message. `sent` is the sender's clock when it was sent."""
        stamp, _, _, pose, velocity = message
        usable = all(abs(part) < FARTHEST for part in (*pose, velocity[2]))
        if not (usable and math.hypot(*velocity[:2]) < _MAX_SPEED):
            return
        if self.odometry.poses and 0 <= self.stamp - stamp < _MAX_REORDERING:
            return
        if (age := self._age("odom", stamp, sent)) >= self.stale_after:
            return
        if not self.odometry.poses or stamp < self.stamp:  # the clock jumped back
            self.scanned = stamp
        self.odometry.add(stamp, pose, velocity)
        self._clock_lead = round(age * 1e9)
        self.keep("odom", message)

    def add_scan(self, scan: Scan, sent: int | None = None) -> None:
        """Add a scan. `sent` is the sender's clock when it was sent."""
        last = self.latest.get("scan")
        if not is_usable(scan) or (last is not None and last.stamp == scan.stamp):
            return
        robots_clock = self.clock if self.fresh("odom") else None
        if (age := self._age("scan", scan.stamp, sent, robots_clock)) >= self.stale_after:
            return
        self.scanned, self._sweep_seconds = self.date(scan.stamp, age), duration_of(scan)
        if not self.model.clockwise and age > self._sweep_seconds / 2:  # stamped at its start
            self.scanned += round(min(age, self._sweep_seconds) * 1e9)
        elif not self.model.clockwise:  # stamped at its end, and the beams' order is unknown
            self.scanned -= round(self._sweep_seconds / 2 * 1e9)
            self._sweep_seconds = 0.0
        self._first_scan_at = min(self._first_scan_at, self.source.now())
        self.keep("scan", scan)

    def keep(self, topic: str, message: Any) -> None:
        """Store a topic's latest message, and its time of arrival."""
        self.latest[topic], self._arrivals[topic] = message, self.source.now()

    def fresh(self, topic: str) -> bool:
        return self.source.now() - self._arrivals.get(topic, -math.inf) < self.stale_after

    def missing_input(self, *topics: str) -> str | None:
        """Return a message if `scan`, `odom` or any of `topics` is not arriving."""
        problem = self.check_topics("scan", "odom", *topics)
        return None if problem is None else str(problem)

    def check_topics(self, *topics: str) -> Problem | None:
        """Return why some of these topics have no fresh message, or None if all have one."""
        silent = [topic for topic in topics if not self.fresh(topic)]
        if not silent:
            return None
        names, timeout = " or ".join(map(self.source.name, silent)), f"{self.stale_after:g} s"
        if not any(map(self.source.offered, silent)):
            remedy = "start the robot or the simulator, with the same ROS_DOMAIN_ID"
            return Problem(f"nobody publishes {names}", remedy)
        for topic in silent:
            if self.ages.get(topic, 0.0) >= self.stale_after:
                return Problem(
                    f"messages on {self.source.name(topic)} are over {timeout} old on arrival",
                    "remove the backlog, or synchronise the clock that stamps them",
                )
        if self._arrivals.keys().isdisjoint(silent):
            return Problem(f"no usable message has arrived on {names} yet")
        cause = f"no new, usable message has arrived on {names} for {timeout}"
        return Problem(cause, "check that the publisher is still running")

    def odom_tf_mismatch(self) -> Problem | None:
        """Report if TF follows another odometry, such as a filter's, which would misplace goals."""
        stamp = self.tf.stamp(self.odom_frame, self.base)
        if stamp is None or abs(stamp - self.stamp) > _MAX_REORDERING:
            return None
        by_tf = self.tf.pose(self.odom_frame, self.base)
        if separation(self.odom_pose_at(stamp), by_tf) < _MAX_TF_MISMATCH:
            return None
        return Problem(
            f"{self.source.name('odom')} and TF disagree on the pose of {self.base!r}, by over "
            f"{_MAX_TF_MISMATCH:g} m or rad",
            "remap `odom` to the odometry that TF follows, such as odometry/filtered",
        )

    def date(self, stamp: int, age: float = 0.0) -> int:
        """Return the stamp of a message that has just arrived, on the odometry's clock.

        A stamp that is far from that clock is replaced by the present minus `age`, in seconds.
        """
        if not self.odometry.poses:
            return stamp
        made = self.clock - round(age * 1e9)
        return stamp if -_MAX_REORDERING < made - stamp < 1e9 * self.stale_after else made

    def begin(self) -> None:
        """Start an episode: the odometry that the policy sees counts from here."""
        self._start = self.odometry.pose_at(self.present)

    def odom_pose_at(self, stamp: int) -> Pose2D:
        """Return the robot's pose in the odometry frame at a stamp."""
        return self.odometry.origin @ self.odometry.pose_at(stamp)

    def robots(self, world: str) -> Array:
        """Return ROBOT records of shape (1, 1), with the present pose in the frame `world`."""
        robots, continuous = self.model.robots.copy(), self.odometry.pose_at(self.present)
        pose = self.tf.pose(world, self.odom_frame) @ self.odometry.origin @ continuous
        note_motion(robots, self.velocity, self._start.inverse() @ continuous, pose)
        return robots

    def lidar_mount(self) -> Mount:
        """Return the lidar's pose on the robot, or raise a `GraphError` if it is unknown.

        The stock robot's pose is used only if TF does not know the scan's frame at all.
        """
        stock = self.laser.rpartition("/")[2] == self.model.lidar_frame != ""
        waited = self.source.now() - self._first_scan_at > _WAIT_FOR_TF
        if stock and waited and not self.tf.has_parent(self.laser):
            return Mount.upright(self.model.lidar_pose)
        self.tf.require_fresh(self.base, self.laser, self.stale_after)
        return self.tf.mount(self.base, self.laser)

    def clean_scan(self) -> CleanScan:
        """Return the latest scan, in the robot's frame at the end of its sweep."""
        scan, mount = self.latest["scan"], self.lidar_mount()
        key = self._arrivals["scan"], scan.stamp, mount, self.model
        if self._cleaned is None or self._cleaned[0] != key:
            began = self.odometry.pose_at(self.scanned - round(self._sweep_seconds * 1e9))
            motion = began.inverse() @ self.odometry.pose_at(self.scanned)
            clean = clean_laser_scan(
                scan, mount, self.model, motion if self._sweep_seconds else Pose2D()
            )
            self._cleaned = key, clean
        return self._cleaned[1]

    def current_scan(self) -> CleanScan:
        """Return the latest scan, in the robot's frame at `present`."""
        if self.scanned == self.present:
            return self.clean_scan()
        now, then = map(self.odometry.pose_at, (self.present, self.scanned))
        return self.clean_scan().transformed(now.inverse() @ then)

    def in_odom(self, frame: str, stamp: int) -> Mount:
        """Return a frame's pose in the odometry frame at a stamp.

        A frame on the robot is placed by the odometry messages, so TF need not link it to `odom`.
        """
        frame = frame or self.odom_frame
        if frame != self.odom_frame and self.tf.carries(self.base, frame):
            return self.tf.mount(self.base, frame).transformed(self.odom_pose_at(stamp))
        return self.tf.mount(self.odom_frame, frame)

    def fixed_goal(self, goal: GoalPoint, world: str) -> GoalPoint:
        """Return the goal in a frame that does not move with the robot."""
        if goal.frame in ("", frames.MAP, world) or self.tf.carries(goal.frame, self.odom_frame):
            return goal
        return GoalPoint(*self.in_odom(goal.frame, self.present).locate(goal.x, goal.y))

    def locate(self, goal: GoalPoint, world: str) -> tuple[float, float]:
        """Return the position of a goal from `fixed_goal` in the frame `world`."""
        return self.tf.mount(world, goal.frame or self.odom_frame).locate(goal.x, goal.y)

    def _age(self, topic: str, stamp: int, *clocks: int | None) -> float:
        age = self._age_meters[topic].measure(stamp, self.source.date(), *clocks)
        self.ages[topic] = max(age - self._latency, 0.0)
        return self.ages[topic]

    def _clock_at(self, now: float) -> int:
        return self.stamp + self._clock_lead + round((now - self._arrivals["odom"]) * 1e9)
