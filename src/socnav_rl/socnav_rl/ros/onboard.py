"""What any robot has: `scan`, `odom` and TF."""

import math
from collections import deque
from itertools import pairwise
from typing import Any, NamedTuple

from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import RobotProfile

from socnav_rl.ros import percepts
from socnav_rl.ros.link import Mailbox
from socnav_rl.ros.percepts import Mount, Sweep
from socnav_rl.ros.robot.readings import Reckoning, Scan, read_odometry, read_scan
from socnav_rl.ros.robot.transforms import Transforms
from socnav_rl.tasks.navigation.pilot import MOST_BEAMS
from socnav_sim.engine.state import Array
from socnav_sim.ros import frames, qos
from socnav_sim.ros.conversions import Velocity, nanoseconds_of
from socnav_sim.ros.frames import Pose2D

STALE = 0.5  # seconds; a TurtleBot 3's scans can pause for 0.4

_TRAIL = 200  # odometry messages kept, to find where a scan was taken
_DISORDER = 0.25e9  # nanoseconds by which one message may overtake another
_DISCORD = 0.3  # metres or radians
_LEAP = 0.5  # metres or radians between two poses, beyond what twice the velocity explains
_LONGEST_COAST = 1.0  # seconds that a robot can go on moving when its odometry has fallen silent
_FASTEST, _FARTHEST = 100.0, 1e8  # of a velocity and a position that odometry can mean


class Goal(NamedTuple):
    """A position. With no frame, it is in that of the odometry."""

    x: float
    y: float
    frame: str = ""


class Onboard:
    """Keeps the latest of each topic. Age counts from arrival, since robots' clocks disagree.

    A message that is unusable, or that repeats its predecessor's stamp, has not arrived. Stamps
    are nanoseconds on the odometry's clock.
    """

    def __init__(self, link: Mailbox, stale_after: float = STALE) -> None:
        self._link, self.stale_after = link, stale_after
        self.latest: dict[str, Any] = {}
        self._arrivals: dict[str, float] = {}
        self._trail: deque[tuple[int, Pose2D]] = deque(maxlen=_TRAIL)
        self._start, self.scanned = Pose2D(), 0
        self._at_rest: tuple[RobotProfile, Array] | None = None
        self.leaps = 0  # of the odometry's pose, as when a base starts again
        # Topics are taken in this order, so all that was sent before a scan is taken with it.
        link.subscribe(LaserScan, "scan", qos.ANY_STREAM, self._on_scan, raw=True)
        link.subscribe(Odometry, "odom", qos.ANY_STREAM, self._on_odometry, raw=True)
        self.tf = Transforms(link)

    @property
    def stamp(self) -> int:
        """That of the latest odometry."""
        return self._trail[-1][0]

    @property
    def present(self) -> int:
        """The latest instant that the odometry or the scan tells of."""
        return max(self.stamp, self.scanned)

    @property
    def clock(self) -> int:
        """What the robot's clock says now."""
        return self.stamp + round((self._link.now() - self._arrivals["odom"]) * 1e9)

    @property
    def scan_lead(self) -> int:
        """By how much the scan's stamp was ahead of that clock when it came, if at all."""
        since_odometry = self._arrivals["scan"] - self._arrivals["odom"]
        return max(self.scanned - self.stamp - round(since_odometry * 1e9), 0)

    @property
    def velocity(self) -> Velocity:
        odometry: Reckoning = self.latest["odom"]
        return odometry.velocity

    @property
    def base(self) -> str:
        return str(self.latest["odom"].base or frames.BASE_LINK)

    @property
    def odom_frame(self) -> str:
        return str(self.latest["odom"].frame or frames.ODOM)

    @property
    def laser(self) -> str:
        return str(self.latest["scan"].frame)

    def stamp_on(self, topic: str) -> int:
        """Return the stamp of a topic's latest message; -1 if there is none."""
        if (message := self.latest.get(topic)) is None:
            return -1
        if isinstance(message, Reckoning | Scan):
            return message.stamp
        return nanoseconds_of(message.header.stamp)

    def keep(self, topic: str, message: Any) -> None:
        self.latest[topic], self._arrivals[topic] = message, self._link.now()

    def fresh(self, topic: str) -> bool:
        return self._link.now() - self._arrivals.get(topic, -math.inf) < self.stale_after

    def silence(self, *topics: str) -> str | None:
        """Say which of `scan`, `odom` and `topics` are not arriving."""
        return self.silence_of("scan", "odom", *topics)

    def silence_of(self, *topics: str) -> str | None:
        silent = [topic for topic in topics if not self.fresh(topic)]
        if not silent:
            return None
        names = " or ".join(map(self._link.name, silent))
        if not any(map(self._link.offered, silent)):
            return f"nobody publishes {names}; is the robot or simulator running in this domain?"
        if self._arrivals.keys().isdisjoint(silent):
            return f"nothing usable has arrived on {names} yet"
        return f"nothing new and usable arrives on {names}; the publisher stalled or died"

    def discord(self) -> str | None:
        """Say so if TF follows another odometry, such as a filter's: the map would lie askew."""
        stamp = self.tf.stamp(self.odom_frame, self.base)
        if stamp is None or abs(stamp - self.stamp) > _DISORDER:
            return None
        x, y, yaw = self.reckoned(stamp).inverse() @ self.tf.pose(self.odom_frame, self.base)
        if max(math.hypot(x, y), abs(yaw)) < _DISCORD:
            return None
        return (
            f"{self._link.name('odom')} and TF disagree on where {self.base!r} is; remap `odom` to "
            "the odometry that TF follows, such as odometry/filtered"
        )

    def date(self, stamp: int) -> int:
        """Return when a message that has just come was made: now, if its clock is another."""
        if not self._trail or -_DISORDER < self.clock - stamp < 1e9 * self.stale_after:
            return stamp
        return self.clock

    def begin(self) -> None:
        """Start an episode: dead reckoning counts from here."""
        self._start = self.reckoned(self.present)

    def reckoned(self, stamp: int) -> Pose2D:
        """Return the pose by odometry at any time, between its messages or after them."""
        latest, pose = self._trail[-1]
        if stamp > latest:
            forward, leftward, turn = (part * (stamp - latest) / 1e9 for part in self.velocity)
            return pose @ Pose2D(yaw=turn / 2) @ Pose2D(forward, leftward, turn / 2)
        if stamp == latest:
            return pose
        for (later, after), (earlier, before) in pairwise(reversed(self._trail)):
            if earlier <= stamp:
                share = (stamp - earlier) / (later - earlier)
                return before @ Pose2D(*(share * part for part in before.inverse() @ after))
        return self._trail[0][1]

    def robots(self, profile: RobotProfile, world: str) -> Array:
        """Return a batch of one ROBOT record, with the present pose in the frame `world`."""
        if self._at_rest is None or self._at_rest[0] is not profile:
            self._at_rest = profile, percepts.robots_of(profile)
        robots, reckoned = self._at_rest[1].copy(), self.reckoned(self.present)
        pose = self.tf.pose(world, self.odom_frame) @ reckoned
        velocity = self.velocity
        percepts.note_motion(robots, velocity, self._start.inverse() @ reckoned, pose)
        return robots

    def sweep(self, stamp: int | None = None) -> Sweep:
        """Return the scan as seen from where the robot was then, or else is at present."""
        scan, stamp = self.latest["scan"], self.present if stamp is None else stamp
        mount = self.tf.mount(self.base, scan.frame)
        if self.scanned != stamp:
            mount = mount.carried(self.reckoned(stamp).inverse() @ self.reckoned(self.scanned))
        return percepts.sweep_of(scan, mount)

    def in_odom(self, frame: str, stamp: int) -> Mount:
        """Return where a frame lay in that of the odometry. One on the robot needs no TF to it."""
        frame = frame or self.odom_frame
        if frame != self.odom_frame and self.tf.carries(self.base, frame):
            return self.tf.mount(self.base, frame).carried(self.reckoned(stamp))
        return self.tf.mount(self.odom_frame, frame)

    def pinned(self, goal: Goal, world: str) -> Goal:
        """Return a goal that stays put, even if its frame moves with the robot."""
        if goal.frame in ("", frames.MAP, world) or self.tf.carries(goal.frame, self.odom_frame):
            return goal
        return Goal(*self.in_odom(goal.frame, self.present).locate(goal.x, goal.y))

    def locate(self, goal: Goal, world: str) -> tuple[float, float]:
        """Return a pinned goal in the frame `world`."""
        return self.tf.mount(world, goal.frame or self.odom_frame).locate(goal.x, goal.y)

    def _on_odometry(self, data: bytes) -> None:
        stamp, _, _, pose, velocity = message = read_odometry(data)
        usable = all(abs(part) < _FARTHEST for part in pose) and all(
            abs(part) < _FASTEST for part in velocity
        )
        if not usable or (self._trail and 0 <= self.stamp - stamp < _DISORDER):
            return
        if self._trail and self._is_leap(stamp, pose, velocity):
            self.leaps += 1
            self._trail.clear()  # or the scan would be carried along, away from the robot
        if self._trail and stamp < self.stamp:  # the clock has been wound back
            self._trail.clear()
        if not self._trail:
            self.scanned = stamp
        self._trail.append((stamp, pose))
        self.keep("odom", message)

    def _is_leap(self, stamp: int, pose: Pose2D, velocity: Velocity) -> bool:
        seconds = min(abs(stamp - self.stamp) / 1e9, _LONGEST_COAST)
        x, y, yaw = self._trail[-1][1].inverse() @ pose
        speed = max(math.hypot(*each[:2]) for each in (velocity, self.velocity))
        yaw_rate = max(abs(each[2]) for each in (velocity, self.velocity))
        shift, turn = math.hypot(x, y), abs(math.remainder(yaw, math.tau))
        return max(shift - 2 * speed * seconds, turn - 2 * yaw_rate * seconds) > _LEAP

    def _on_scan(self, data: bytes) -> None:
        scan, last = read_scan(data), self.latest.get("scan")
        spread = abs(scan.angle_increment) * len(scan.ranges)
        repeated = last is not None and last.stamp == scan.stamp
        usable = len(scan.ranges) <= MOST_BEAMS and 0 < spread < 2 * math.tau
        if usable and math.isfinite(scan.angle_min + scan.range_min) and not repeated:
            self.scanned = self.date(scan.stamp)
            self.keep("scan", scan)


def goal_of(message: Any) -> Goal | None:
    """Return the goal of a PoseStamped, if it is anywhere."""
    position = message.pose.position
    if not (abs(position.x) < _FARTHEST and abs(position.y) < _FARTHEST):
        return None
    return Goal(position.x, position.y, message.header.frame_id.removeprefix("/"))
