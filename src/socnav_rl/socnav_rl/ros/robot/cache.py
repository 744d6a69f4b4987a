"""The latest of what any robot has: `scan`, `odom` and TF."""

import math
from typing import Any, NamedTuple

from socnav_rl.ros.robot.model import RobotModel, note_motion
from socnav_rl.ros.robot.mounts import Mount
from socnav_rl.ros.robot.odometry import OdometryHistory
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
FARTHEST = 1e8  # metres; no pose means a place beyond

_FASTEST = 100.0  # metres a second that odometry can mean
_DISORDER = 0.25e9  # nanoseconds by which one message may overtake another
_DISCORD = 0.3  # metres or radians
_WAIT_FOR_TF = 2.0  # seconds of scans, after which a stock lidar's pose stands in for TF's


class GoalPoint(NamedTuple):
    """A position. With no frame, it is in that of the odometry."""

    x: float
    y: float
    frame: str = ""


class SensorCache:
    """Keeps each topic's latest usable message. Stamps are nanoseconds on the odometry's clock.

    A message is dropped if its values make no sense, if it repeats its predecessor's stamp, or if
    it is `stale_after` seconds old when it arrives. `latency` is the part of a message's age that
    the robot's delay already includes. Set `model` as soon as the robot is known.
    """

    def __init__(
        self, source: MessageSource, stale_after: float = STALE, latency: float = 0.0
    ) -> None:
        self.source, self.stale_after, self._latency = source, stale_after, latency
        self.model = RobotModel.of(load_scenario({}))
        self.tf, self.odometry = TransformTree(source), OdometryHistory()
        self.latest: dict[str, Any] = {}
        self.ages: dict[str, float] = {}  # of the last `scan` and `odom` to come, even if dropped
        self.scanned = 0  # when the latest scan's sweep ended
        self._arrivals: dict[str, float] = {}
        self._meters = {"scan": MessageAges(), "odom": MessageAges()}
        self._start, self._clock_lead, self._first_scan_at = Pose2D(), 0, math.inf
        self._sweep_seconds = 0.0
        self._cleaned: tuple[Any, CleanScan] | None = None
        prepare_cleaning(self.model)

    @property
    def stamp(self) -> int:
        """That of the latest odometry."""
        return self.odometry.stamp

    @property
    def present(self) -> int:
        """The latest instant that the odometry or the scan tells of."""
        return max(self.stamp, self.scanned)

    @property
    def clock(self) -> int:
        """What the robot's clock says now."""
        return self._clock_at(self.source.now())

    @property
    def scan_lead(self) -> int:
        """By how much the scan's stamp was ahead of that clock when it came, if at all."""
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
        """Take an odometry message. `sent` is what its sender's clock said as it left."""
        stamp, _, _, pose, velocity = message
        usable = all(abs(part) < FARTHEST for part in (*pose, velocity[2]))
        if not (usable and math.hypot(*velocity[:2]) < _FASTEST):
            return
        if self.odometry.poses and 0 <= self.stamp - stamp < _DISORDER:
            return
        if (age := self._age("odom", stamp, sent)) >= self.stale_after:
            return
        if not self.odometry.poses or stamp < self.stamp:  # the clock has been wound back
            self.scanned = stamp
        self.odometry.add(stamp, pose, velocity)
        self._clock_lead = round(age * 1e9)
        self.keep("odom", message)

    def add_scan(self, scan: Scan, sent: int | None = None) -> None:
        """Take a scan. `sent` is what its sender's clock said as it left."""
        last = self.latest.get("scan")
        if not is_usable(scan) or (last is not None and last.stamp == scan.stamp):
            return
        robots_clock = self.clock if self.fresh("odom") else None
        if (age := self._age("scan", scan.stamp, sent, robots_clock)) >= self.stale_after:
            return
        self.scanned, self._sweep_seconds = self.date(scan.stamp, age), duration_of(scan)
        if not self.model.clockwise and age > self._sweep_seconds / 2:  # stamped as ROS asks
            self.scanned += round(min(age, self._sweep_seconds) * 1e9)
        elif not self.model.clockwise:  # stamped at its end, with the beams in an unknown order
            self.scanned -= round(self._sweep_seconds / 2 * 1e9)
            self._sweep_seconds = 0.0
        self._first_scan_at = min(self._first_scan_at, self.source.now())
        self.keep("scan", scan)

    def keep(self, topic: str, message: Any) -> None:
        self.latest[topic], self._arrivals[topic] = message, self.source.now()

    def fresh(self, topic: str) -> bool:
        return self.source.now() - self._arrivals.get(topic, -math.inf) < self.stale_after

    def missing_input(self, *topics: str) -> str | None:
        """Say which of `scan`, `odom` and `topics` are not arriving."""
        return self.check_topics("scan", "odom", *topics)

    def check_topics(self, *topics: str) -> str | None:
        silent = [topic for topic in topics if not self.fresh(topic)]
        if not silent:
            return None
        names = " or ".join(map(self.source.name, silent))
        if not any(map(self.source.offered, silent)):
            return f"nobody publishes {names}; is the robot or simulator running in this domain?"
        for topic in silent:
            if self.ages.get(topic, 0.0) >= self.stale_after:
                return (
                    f"messages on {self.source.name(topic)} are over {self.stale_after:g} s old "
                    "on arrival; remove the backlog, or synchronise the clock that stamps them"
                )
        if self._arrivals.keys().isdisjoint(silent):
            return f"nothing usable has arrived on {names} yet"
        return f"nothing new and usable arrives on {names}; the publisher stalled or died"

    def odom_tf_mismatch(self) -> str | None:
        """Report if TF follows another odometry, such as that of a filter."""
        stamp = self.tf.stamp(self.odom_frame, self.base)
        if stamp is None or abs(stamp - self.stamp) > _DISORDER:
            return None
        x, y, yaw = self.odom_pose_at(stamp).inverse() @ self.tf.pose(self.odom_frame, self.base)
        if max(math.hypot(x, y), abs(yaw)) < _DISCORD:
            return None
        return (
            f"{self.source.name('odom')} and TF disagree on where {self.base!r} is; remap `odom` "
            "to the odometry that TF follows, such as odometry/filtered"
        )

    def date(self, stamp: int, age: float = 0.0) -> int:
        """Return when a message that has just come was made, even if its clock is another.

        `age` is how old it is known to be, in seconds.
        """
        if not self.odometry.poses:
            return stamp
        made = self.clock - round(age * 1e9)
        return stamp if -_DISORDER < made - stamp < 1e9 * self.stale_after else made

    def begin(self) -> None:
        """Start an episode: dead reckoning counts from here."""
        self._start = self.odometry.pose_at(self.present)

    def odom_pose_at(self, stamp: int) -> Pose2D:
        """Return the pose in the odometry's frame at any time."""
        return self.odometry.origin @ self.odometry.pose_at(stamp)

    def robots(self, world: str) -> Array:
        """Return a batch of one ROBOT record, with the present pose in the frame `world`."""
        robots, counted = self.model.robots.copy(), self.odometry.pose_at(self.present)
        pose = self.tf.pose(world, self.odom_frame) @ self.odometry.origin @ counted
        note_motion(robots, self.velocity, self._start.inverse() @ counted, pose)
        return robots

    def lidar_mount(self) -> Mount:
        """Return where the lidar is on the robot, or raise a `GraphError` that says why not.

        TF has the last word. A stock lidar's pose serves only where TF knows nothing of its frame.
        """
        stock = self.laser.rpartition("/")[2] == self.model.lidar_frame != ""
        waited = self.source.now() - self._first_scan_at > _WAIT_FOR_TF
        if stock and waited and not self.tf.has_parent(self.laser):
            return Mount.upright(self.model.lidar_pose)
        self.tf.require_fresh(self.base, self.laser, self.stale_after)
        return self.tf.mount(self.base, self.laser)

    def clean_scan(self) -> CleanScan:
        """Return the latest scan, as seen from where the robot was when its sweep ended."""
        scan, mount = self.latest["scan"], self.lidar_mount()
        key = self._arrivals["scan"], scan.stamp, mount, self.model
        if self._cleaned is None or self._cleaned[0] != key:
            began = self.odometry.pose_at(self.scanned - round(self._sweep_seconds * 1e9))
            motion = began.inverse() @ self.odometry.pose_at(self.scanned)
            sweep = clean_laser_scan(
                scan, mount, self.model, motion if self._sweep_seconds else Pose2D()
            )
            self._cleaned = key, sweep
        return self._cleaned[1]

    def current_scan(self) -> CleanScan:
        """Return the latest scan, as seen from where the robot is at present."""
        if self.scanned == self.present:
            return self.clean_scan()
        now, then = map(self.odometry.pose_at, (self.present, self.scanned))
        return self.clean_scan().transformed(now.inverse() @ then)

    def in_odom(self, frame: str, stamp: int) -> Mount:
        """Return where a frame lay in that of the odometry. One on the robot needs no TF to it."""
        frame = frame or self.odom_frame
        if frame != self.odom_frame and self.tf.carries(self.base, frame):
            return self.tf.mount(self.base, frame).transformed(self.odom_pose_at(stamp))
        return self.tf.mount(self.odom_frame, frame)

    def fixed_goal(self, goal: GoalPoint, world: str) -> GoalPoint:
        """Return a goal that stays put, even if its frame moves with the robot."""
        if goal.frame in ("", frames.MAP, world) or self.tf.carries(goal.frame, self.odom_frame):
            return goal
        return GoalPoint(*self.in_odom(goal.frame, self.present).locate(goal.x, goal.y))

    def locate(self, goal: GoalPoint, world: str) -> tuple[float, float]:
        """Return a pinned goal in the frame `world`."""
        return self.tf.mount(world, goal.frame or self.odom_frame).locate(goal.x, goal.y)

    def _age(self, topic: str, stamp: int, *clocks: int | None) -> float:
        age = self._meters[topic].measure(stamp, self.source.date(), *clocks)
        self.ages[topic] = max(age - self._latency, 0.0)
        return self.ages[topic]

    def _clock_at(self, now: float) -> int:
        return self.stamp + self._clock_lead + round((now - self._arrivals["odom"]) * 1e9)
