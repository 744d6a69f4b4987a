"""The presets' robots as their makers' Jazzy drivers present them. It imports nothing of SocNav.

The facts are from ROBOTIS-GIT/turtlebot3 and OpenCR; turtlebot4 and create3_docs; and
clearpath_common, twist_mux and ros2_controllers. Noise, latency and the TurtleBot 3's acceleration
are estimates. Times are nanoseconds.
"""

import cmath
import math
import runpy
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped, TwistStamped
from irobot_create_msgs.msg import DockStatus, WheelStatus
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, Header
from tf2_msgs.msg import TFMessage

LIDARS = runpy.run_path(str(Path(__file__).with_name("stock_lidars.py")))["LIDARS"]
SECOND = 10**9
LATENCY = SECOND // 25  # from a controller to its wheels
STOP = (0.0, 0.0, 0.0)
RELIABLE = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
MUX_INPUTS = {
    "rc_teleop/cmd_vel": 12,
    "joy_teleop/cmd_vel": 10,
    "twist_marker_server/cmd_vel": 8,
    "cmd_vel": 1,
}


def box(west, east, south, north):
    """Return four walls, each from one complex number to another."""
    corners = [
        complex(x, y) for x, y in ((west, south), (east, south), (east, north), (west, north))
    ]
    return list(zip(corners, corners[1:] + corners[:1], strict=True))


PILLARS = [
    wall for x in (-5, 5, 15) for y in (-5, 5) for wall in box(x - 0.2, x + 0.2, y - 0.2, y + 0.2)
]
PLACES = {  # the robot starts at the origin
    "room": box(-1.5, 4.5, -2.5, 2.5),
    "corridor": box(-1, 14, -1, 1),
    "hall": box(-9, 9, -7, 7),
    "large hall": box(-15, 25, -15, 15) + PILLARS,
}


def opencr(forward, leftward, turn):
    forward, turn = (math.trunc(100 * part) / 100 for part in (forward, turn))
    return clamp(forward, 0.211), 0.0, clamp(turn, 2.635)


def create3(forward, leftward, turn):
    share = 0.306 / max(abs(forward) + abs(turn) * 0.233 / 2, 0.306)  # the cap is for each wheel
    return share * forward, 0.0, share * turn


def diff_drive(forward, leftward, turn):
    return clamp(forward, 2.0), 0.0, clamp(turn, 4.0)


def mecanum_drive(forward, leftward, turn):
    return clamp(forward, 1.3), clamp(leftward, 1.3), clamp(turn, 4.0)


def clamp(value, most):
    return min(max(value, -most), most)


@dataclass(frozen=True)
class Model:
    radius: float  # of the circle around it
    limit: Callable
    acceleration: float
    braking: float
    yaw_acceleration: float
    timeout: float  # seconds for which a command holds
    lidars: tuple[str, ...]
    mounts: tuple[tuple[str, float, float, float], ...]  # frame, x, z, yaw; from base to lidar
    base: str = "base_link"
    namespace: str = ""
    scan: str = "scan"
    odom: str = "odom"
    scan_qos: QoSProfile = None
    odom_qos: QoSProfile = None
    command_qos: QoSProfile = None
    odom_rate: int = 20
    control_rate: int = 50
    ros2_control: bool = False  # behind twist_mux, and with a timeout that runs from the stamp
    yaw_wraps: bool = False


CLEARPATH = {
    "lidars": ("UST-10",),
    "scan": "sensors/lidar2d_0/scan",
    "odom": "platform/odom/filtered",
    "odom_rate": 50,
    "ros2_control": True,
}
MODELS = {
    "turtlebot3": Model(
        *(0.113, opencr, 2.5, 2.5, 10.0, math.inf),
        lidars=("LDS-01", "LDS-02", "LDS-03"),
        mounts=(("base_link", 0.0, 0.01, 0.0), ("base_scan", -0.032, 0.172, 0.0)),
        base="base_footprint",
        scan_qos=qos_profile_sensor_data,
        yaw_wraps=True,
    ),
    "turtlebot4": Model(
        *(0.171, create3, 0.9, 0.9, 7.7, 0.5),
        lidars=("A1, posts +inf", "A1, posts measured", "A1, posts -inf"),
        mounts=(("shell_link", 0.0, 0.094, 0.0), ("rplidar_link", -0.04, 0.099, math.pi / 2)),
        odom_qos=LATCHED,
        command_qos=LATEST,
    ),
    "jackal": Model(
        *(0.333, diff_drive, 2.0, 4.0, 4.0, 0.5),
        mounts=(("lidar2d_0_link", 0.12, 0.184, 0.0), ("lidar2d_0_laser", 0.0, 0.047, 0.0)),
        namespace="j100_0001",
        **CLEARPATH,
    ),
    "dingo": Model(
        *(0.43, mecanum_drive, 1.0, 1.0, 2.0, 0.1),
        mounts=(("lidar2d_0_link", 0.16, 0.08, 0.0), ("lidar2d_0_laser", 0.0, 0.047, 0.0)),
        namespace="do150_0001",
        control_rate=20,
        **CLEARPATH,
    ),
}


def header(frame, stamp):
    return Header(frame_id=frame, stamp=Time(sec=stamp // SECOND, nanosec=stamp % SECOND))


def transform(parent, child, stamp, place, z, yaw):
    message = TransformStamped(header=header(parent, stamp), child_frame_id=child)
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, shift.z = place.real, place.imag, z
    turn.z, turn.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return message


class StockRobot:
    """Call `switch_on`, and then `advance` to each `next_report`, taking messages in between.

    `topics` has a node's `advertise` and `subscribe`.
    """

    def __init__(self, topics, model, now):
        self.stock, self.now = model, now
        self._publishers = {
            "scan": topics.advertise(LaserScan, model.scan, model.scan_qos or RELIABLE),
            "odom": topics.advertise(Odometry, model.odom, model.odom_qos or RELIABLE),
            "tf": topics.advertise(TFMessage, "tf", model.odom_qos or RELIABLE),
            "tf_static": topics.advertise(TFMessage, "tf_static", LATCHED),
        }
        if model.limit is create3:
            for topic, kind in (("dock_status", DockStatus), ("wheel_status", WheelStatus)):
                self._publishers[topic] = topics.advertise(kind, topic, LATCHED)
        parents = [model.base, *(mount[0] for mount in model.mounts)]
        fixed = [
            transform(parent, frame, now, complex(x), z, yaw)
            for parent, (frame, x, z, yaw) in zip(parents, model.mounts, strict=False)
        ]
        self._publishers["tf_static"].publish(TFMessage(transforms=fixed))
        self._locked, self._heard = False, dict.fromkeys(MUX_INPUTS.values(), 0)
        if model.ros2_control:
            for topic, priority in MUX_INPUTS.items():
                topics.subscribe(TwistStamped, topic, RELIABLE, partial(self._mux, priority))
            topics.subscribe(Bool, "platform/emergency_stop", LATEST, self._lock)
        else:
            topics.subscribe(TwistStamped, "cmd_vel", model.command_qos or RELIABLE, self._obey)

    @property
    def publishers(self):
        return list(self._publishers.values())

    @property
    def next_report(self):
        return min(self._due["odom"], self._due["scan"])

    def switch_on(self, walls, yaw=0.0, lidar=None, seed=None, **changes):
        """Start at the origin of a place. With a `seed`, its senses are noisy."""
        self.model = replace(self.stock, **changes)
        self.lidar = lidar or LIDARS[self.model.lidars[0]]
        self._starts, ends = np.array(walls).T
        self._spans = ends - self._starts
        self._chance = None if seed is None else np.random.default_rng(seed)
        self.place, self.yaw, self.velocity = 0j, yaw, STOP
        self.trail = [(self.now - SECOND, 0j, yaw), (self.now, 0j, yaw)]
        self.override = None  # a velocity that it keeps to, whatever is commanded
        self.spoilers = {}  # by topic; each returns the message to send instead, or None
        self.expiries = 0  # of commands to move
        self._imu_zero = math.pi - 0.03 - yaw  # so that the first turn to the left wraps
        self._turn = 1 / self.lidar.rate
        self._due = {"control": self.now, "odom": self.now, "scan": self.now + SECOND // 77}
        self.restart_base()

    def restart_base(self):
        self.odom_place, self.odom_yaw, self._counted = 0j, 0.0, (self.place, self.yaw)
        self._command, self._commanded_at = STOP, self.now
        self._target, self._on_the_way = STOP, deque()

    def clearance(self):
        """Return the least gap that there has been between the robot and a wall."""
        offsets = np.array([place for _, place, _ in self.trail])[:, None] - self._starts
        along = np.clip((offsets / self._spans).real, 0, 1)
        return abs(offsets - along * self._spans).min() - self.model.radius

    def advance(self, until):
        """Move on to that time, and publish what falls due."""
        while (due := min(self._due.values())) <= until:
            self._roll(due)
            task = min(self._due, key=self._due.get)
            seconds = {"control": self._control, "odom": self._count, "scan": self._look}[task]()
            self._due[task] += round(seconds * SECOND)
        self._roll(until)

    def _lock(self, message):
        self._locked = message.data

    def _mux(self, priority, message):
        self._heard[priority] = self.now
        first = max(each for each, at in self._heard.items() if self.now - at < SECOND / 2)
        if priority == first and not self._locked:
            self._obey(message)

    def _obey(self, message):
        stamp, twist = message.header.stamp, message.twist
        stamp = stamp.sec * SECOND + stamp.nanosec
        self._commanded_at = stamp if stamp and self.stock.ros2_control else self.now
        self._command = self.stock.limit(twist.linear.x, twist.linear.y, twist.angular.z)

    def _control(self):
        if self.now - self._commanded_at > self.model.timeout * SECOND and any(self._command):
            self._command, self.expiries = STOP, self.expiries + 1
        self._on_the_way.append((self.now + LATENCY, self.override or self._command))
        return 1 / self.model.control_rate

    def _roll(self, until):
        model = self.model
        while self.now < until:
            step = min(until - self.now, SECOND // 100)
            while self._on_the_way and self._on_the_way[0][0] <= self.now:
                self._target = self._on_the_way.popleft()[1]
            seconds, before = step / SECOND, self.velocity
            rates = [
                model.braking if part * (to - part) < 0 else model.acceleration
                for part, to in zip(before[:2], self._target, strict=False)
            ]
            self.velocity = forward, leftward, turn = tuple(
                part + clamp(to - part, rate * seconds)
                for part, to, rate in zip(
                    before, self._target, (*rates, model.yaw_acceleration), strict=True
                )
            )
            midway = cmath.exp(1j * (self.yaw + turn * seconds / 2))
            self.place += complex(forward, leftward) * midway * seconds
            self.yaw, self.now = self.yaw + turn * seconds, self.now + step
            self.trail.append((self.now, self.place, self.yaw))

    def _count(self):
        model, (place, yaw), seconds = self.model, self._counted, 1 / self.model.odom_rate
        self._counted = self.place, self.yaw
        turn = self.yaw - yaw
        step = (self.place - place) * cmath.exp(-1j * (yaw + turn / 2))
        if self._chance:
            step, turn = (
                step * self._chance.normal(1.005, 0.03),
                turn * self._chance.normal(1, 0.01),
            )
        if model.yaw_wraps:
            imu = [math.remainder(each + self._imu_zero, math.tau) for each in (yaw, self.yaw)]
            turn += math.tau * round((imu[1] - imu[0]) / math.tau)
        self.odom_place += step * cmath.exp(1j * (self.odom_yaw + turn / 2))
        self.odom_yaw += turn
        link = transform("odom", model.base, self.now, self.odom_place, 0.0, self.odom_yaw)
        message = Odometry(header=link.header, child_frame_id=model.base)
        pose, twist = message.pose.pose, message.twist.twist
        pose.position.x, pose.position.y = self.odom_place.real, self.odom_place.imag
        pose.orientation = link.transform.rotation
        twist.linear.x, twist.angular.z = step.real / seconds, turn / seconds
        twist.linear.y = step.imag / seconds if model.limit is mecanum_drive else 0.0
        self._send("tf", TFMessage(transforms=[link]))
        self._send("odom", message)
        if model.limit is create3:
            self._send("dock_status", DockStatus(header=link.header))
            self._send("wheel_status", WheelStatus(header=link.header, wheels_enabled=True))
        return seconds

    def _look(self):
        lidar, seconds = self.lidar, self._turn
        scan = lidar.driver(partial(self._measure, lidar.sweep or seconds), seconds, self._chance)
        if scan is not None:
            stamp = self.now - round((lidar.sweep or 0) * SECOND)
            scan.header = header(self.model.mounts[-1][0], stamp)
            self._send("scan", scan)
        if self._chance and not lidar.sweep:
            self._turn = self._chance.normal(1, 0.015) / lidar.rate
        return self._turn

    def _measure(self, seconds, angles):
        """Cast each beam from where the lidar was at its instant of the sweep that ends now."""
        stamps, places, yaws = zip(*self.trail[-80:], strict=True)
        ages, instants = np.array(stamps) - self.now, np.linspace(-seconds, 0, len(angles)) * SECOND
        facing = np.exp(1j * np.interp(instants, ages, yaws))
        _, ahead, _, turned = zip(*self.model.mounts, strict=True)
        origins = np.interp(instants, ages, places) + sum(ahead) * facing
        into_beam = (facing * np.exp(1j * (angles + sum(turned)))).conj()[:, None]
        starts, spans = (self._starts - origins[:, None]) * into_beam, self._spans * into_beam
        with np.errstate(divide="ignore", invalid="ignore"):
            along = -starts.imag / spans.imag
            hits = starts.real + along * spans.real
        ranges = np.where((along >= 0) & (along <= 1) & (hits > 0), hits, np.inf).min(axis=1)
        if self._chance:
            ranges *= self._chance.normal(1, 0.005, len(ranges))
            ranges += self._chance.normal(0, 0.01, len(ranges))
            ranges[self._chance.random(len(ranges)) < 0.02] = np.inf
        return np.where(ranges < self.lidar.reach, ranges.round(3), np.inf)

    def _send(self, topic, message):
        message = self.spoilers.get(topic, lambda message: message)(message)
        if message is not None:
            self._publishers[topic].publish(message)
