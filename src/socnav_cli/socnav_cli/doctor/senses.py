"""The checks of a robot's senses, for a live graph and for a recording. It needs no ROS."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from socnav_cli.doctor.findings import Finding, Level
from socnav_cli.doctor.lidar import LidarChecks
from socnav_cli.doctor.motion import MotionChecks
from socnav_cli.doctor.streams import Stream
from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.guard.monitor import Fault, ScanMonitor
from socnav_rl.ros.guard.velocity_limiter import Belief, VelocityLimiter
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.readings import OdometryReading, Scan
from socnav_rl.ros.robot.scans import Sweep
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.frames import Pose2D

CAUSES = {
    "obstacle": "something is in the way",
    "remembered": "a surface that it has seen, or that the map has, is in the way",
    "blind": "the lidar cannot see the way",
    "scan": "a fault of the scan",
    "odometry": "a fault of the odometry",
    "transform": "a fault of TF",
    "estop": "an emergency stop",
}

_SUBJECTS = {"scan": "lidar", "odometry": "odom", "transform": "TF"}
_OFTEN = 0.1  # share of the scans, from which a fault is an error
_ALWAYS = 0.9  # share of the scans, from which an obstacle is no passer-by
_LONG_AGO = 60.0  # seconds, after which no command is still on its way
_WITHOUT: dict[str, tuple[Level, str]] = {
    "odom": ("warning", "make the base's driver publish it, or RViz cannot place robot and goals"),
    "scan": ("error", "publish the lidar's pose, with robot_state_publisher or as static TF"),
    "map": ("error", "start AMCL and give it the robot's pose, or start SLAM"),
}


class Block(NamedTuple):
    """Why the guard allows no forward motion."""

    cause: str  # a key of CAUSES
    detail: str


class SenseChecks:
    """Passes each message on to the guard's own cache and monitor, and notes what they make of it.

    Call `judge` after each scan, and `findings` at the end. Without `has_odometry`, the odometry
    is made up and is not judged.
    """

    def __init__(
        self,
        sensors: SensorCache,
        monitor: ScanMonitor,
        settings: RobotParameters,
        has_odometry: bool = True,
    ) -> None:
        self.sensors, self.monitor, self._settings = sensors, monitor, settings
        self._has_odometry = has_odometry
        self.streams = {topic: Stream(topic, settings.timeout) for topic in ("scan", "odom")}
        self.motion, self._lidar = MotionChecks(sensors), LidarChecks(sensors, monitor)
        self.ready = False  # a scan, the odometry and the lidar's pose have all been known
        self._governor, self._governor_time = VelocityLimiter(), 0.0
        self._judged, self._hindered = 0, Counter[str]()
        self._faults: dict[tuple[str, str], tuple[Fault, int]] = {}
        self._last_fault: Fault | None = None
        self._last_scan: Scan | None = None
        self._discord: str | None = None
        self._joined: set[tuple[str, str]] = set()
        self._lapses: set[tuple[str, str]] = set()
        self._buttons: dict[str, dict[Hashable, bool]] = defaultdict(dict)
        self._disputed: set[str] = set()

    def hear_scan(self, scan: Scan, sent: int | None = None) -> None:
        self.sensors.add_scan(scan, sent)
        self._count("scan", scan)

    def hear_odometry(self, message: OdometryReading, sent: int | None = None) -> None:
        self.sensors.add_odometry(message, sent)
        if self._count("odom", message):
            self.motion.add(message)

    def hear_stop(self, name: str, sender: Hashable, pressed: bool) -> None:
        """Take a message of an emergency stop's topic."""
        buttons = self._buttons[name]
        buttons[sender] = pressed
        if len(set(buttons.values())) > 1:
            self._disputed.add(name)

    def judge(self) -> Block | None:
        """Return what would keep a robot that stands here from setting off straight ahead."""
        sensors, monitor = self.sensors, self.monitor
        fault = self._last_fault = monitor.fault() or monitor.cover()
        arriving = sensors.silence() is None
        if arriving and (fault is None or fault.state != "transform"):
            self.ready = True
            if sensors.latest["scan"] is not self._last_scan:
                self._last_scan = sensors.latest["scan"]
                self._lidar.add(sensors.latest["scan"], sensors.clean_scan())
        if self.ready:
            self._judged += 1
            self._follow_transforms()
        if fault is not None:
            if self.ready and arriving:  # the streams tell of silence
                key = fault.state, fault.remedy
                self._faults[key] = fault, self._faults.get(key, (fault, 0))[1] + 1
            return Block(fault.state, fault.cause)
        if cause := self._hindrance():
            self._hindered[cause] += 1
        for name, buttons in self._buttons.items():
            if any(buttons.values()):
                return Block("estop", f"the emergency stop on {name} is pressed")
        return Block(cause, CAUSES[cause]) if cause else None

    def chains(self) -> dict[str, tuple[str, str]]:
        """Return the pairs of frames that TF should join, by what needs them."""
        sensors, floor = self.sensors, self.monitor.floor
        if "odom" not in sensors.latest or not self._has_odometry:
            return {}
        chains = {"odom": (sensors.odom_frame, sensors.base)}
        if "scan" in sensors.latest:
            chains["scan"] = sensors.base, sensors.laser
        if floor is not None:
            chains["map"] = floor.frame or frames.MAP, sensors.odom_frame
        return chains

    def findings(self) -> Iterator[Finding]:
        """Judge everything but the streams and the chains of TF."""
        fault, judged = self._last_fault, self._judged
        if not self.ready and fault and fault.state == "transform" and self._is_joined("scan"):
            yield Finding("error", "TF", fault.cause, fault.remedy)
        for fault, count in self._faults.values():
            level: Level = "error" if count >= _OFTEN * judged else "warning"
            text = f"{fault.cause}; that stops the robot in {count} of {judged} scans"
            yield Finding(level, _SUBJECTS.get(fault.state, fault.state), text, fault.remedy)
        if self._lidar.scans:
            yield from self._check_view()
            frozen = any("frozen" in fault.cause for fault, _ in self._faults.values())
            yield from self._lidar.check(self._settings.open_ground, frozen)
            yield from self._lidar.habits()
        if self._has_odometry:
            yield from self.motion.check()
        if self._discord:
            cause, _, remedy = self._discord.partition("; ")
            yield Finding("error" if self.monitor.floor else "warning", "TF", cause, remedy)
        yield from self._check_stops()

    def check_chain(self, need: str) -> Finding:
        """Judge one of the `chains`."""
        sensors, chain = self.sensors, self.chains()[need]
        joined = " → ".join(chain)
        try:
            sensors.tf.lookup(*chain)
        except GraphError as error:
            if need == "scan" and self.ready:
                text = f"TF has no {joined}, so the lidar's pose on a stock robot is used"
                return Finding("note", "TF", text, "if it has been moved, publish its pose in TF")
            level, fix = _WITHOUT[need]
            return Finding(level, "TF", str(error), fix)
        if chain in self._lapses:
            text = f"{joined} pauses for over {sensors.stale_after:g} s"
            fix = "publish it more often, or as static if it is fixed"
            return Finding("warning", "TF", text, fix)
        return Finding("ok", "TF", joined)

    def _count(self, topic: str, message: Scan | OdometryReading) -> bool:
        sensors = self.sensors
        accepted, age = sensors.latest.get(topic) is message, sensors.ages.get(topic, 0.0)
        self.streams[topic].add(message.stamp, sensors.graph.now(), age, accepted)
        return accepted

    def _is_joined(self, need: str) -> bool:
        return need not in self.chains() or self.check_chain(need).level != "error"

    def _follow_transforms(self) -> None:
        sensors = self.sensors
        for chain in self.chains().values():
            try:
                sensors.tf.require_fresh(*chain, sensors.stale_after)
                self._joined.add(chain)
            except GraphError:
                self._lapses |= {chain} & self._joined
        self._discord = sensors.discord() if self._has_odometry else None

    def _hindrance(self) -> str | None:
        sweep = self.monitor.sweep
        assert sweep is not None
        if self._may_set_off(sweep):
            return None
        clean = self.sensors.clean_scan()
        nothing = np.where(np.isnan(clean.ranges), clean.ranges, np.float32(np.inf))
        if not self._may_set_off(clean._replace(ranges=nothing)):
            return "blind"
        return "remembered" if self._may_set_off(clean) else "obstacle"

    def _may_set_off(self, sweep: Sweep) -> bool:
        governor, model = self._governor, self.sensors.model
        governor.halt(self._governor_time)
        self._governor_time += _LONG_AGO
        ahead = float(model.robot["max_speed"]), 0.0, 0.0
        governor.limit(self._governor_time, ahead, model, sweep, [Belief(STOP, Pose2D())], 0.0)
        return governor.command[0] > 0

    def _check_view(self) -> Iterator[Finding]:
        seen, judged = self._lidar.summary, self._judged
        if (blind := self._hindered["blind"]) >= _OFTEN * judged:
            text = (
                f"{seen}; in {blind} of {judged} scans it is blind somewhere within 45° of ahead, "
                "so the guard will not drive"
            )
            fix = "check the lidar's pose in TF, and clear its view of the robot's own parts"
            yield Finding("error", "lidar", text, fix)
        elif self._hindered["obstacle"] >= _ALWAYS * judged:
            text = f"{seen}; something stays so near that the guard will not drive forwards"
            fix = (
                "move it or the robot; if it is a part of the robot, give a robot file whose "
                "`radius` takes it well in"
            )
            yield Finding("warning", "lidar", text, fix)
        elif not any(fault.state == "scan" for fault, _ in self._faults.values()):
            yield Finding("ok", "lidar", seen)

    def _check_stops(self) -> Iterator[Finding]:
        for name in sorted(self._disputed):
            text = (
                f"the publishers of {name} disagree; each holds its own stop, and another's false "
                "does not release it"
            )
            level: Level = "error" if any(self._buttons[name].values()) else "warning"
            yield Finding(level, "stop", text, "send false from the node that sent true")
