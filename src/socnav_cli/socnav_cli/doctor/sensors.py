"""The checks of a robot's senses, for a live graph and for a recording. It needs no ROS."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from socnav_cli.doctor.findings import Finding, Level
from socnav_cli.doctor.lidar import LidarChecks
from socnav_cli.doctor.motion import MotionChecks
from socnav_rl.ros.errors import GraphError, Problem
from socnav_rl.ros.guard.monitor import InputFault, ScanMonitor
from socnav_rl.ros.guard.velocity_limiter import MotionEstimate, VelocityLimiter
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.readings import OdometryReading, Scan
from socnav_rl.ros.robot.scans import CleanScan
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_rl.tasks.navigation.policy_io import MOST_BEAMS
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

SYNCHRONISE = "synchronise the computers' clocks, as with chrony"
CLOCKS_APART = 0.25  # seconds; a sweep can take nearly this long

_TRANSFORMS_APART = 1.5  # seconds; AMCL dates its transform a second ahead
_LATE = 0.25  # share of the messages, from which the robot would hardly move
_USABLE = {
    "scan": f"up to {MOST_BEAMS} beams, with finite angles that span at most a turn",
    "odom": "a finite pose and velocity",
}


class TopicStatistics:
    """Counts the messages of one topic. Times are seconds."""

    def __init__(self, topic: str, timeout: float) -> None:
        self._topic, self._timeout = topic, timeout
        self.count, self._stamp, self._stamps_change = 0, 0, False
        self._ages, self._accepted = array("d"), array("d")

    def add(self, stamp: int, now: float, age: float, accepted: bool) -> None:
        """Note a message, with how old it was on arrival and whether the guard would take it."""
        self._stamps_change |= self.count > 0 and stamp != self._stamp
        self.count, self._stamp = self.count + 1, stamp
        self._ages.append(age)
        if accepted:
            self._accepted.append(now)

    def check(self, name: str, began: float, ended: float) -> Finding:
        """Judge what came between two times against the guard's timeout."""
        topic, timeout, span = self._topic, self._timeout, max(ended - began, 1e-3)
        if not self.count:
            fix = "see that the device is on, the simulator not paused, and no firewall drops UDP"
            return Finding("error", topic, f"nothing came on {name} in {span:.1f} s", fix)
        if self.count > 1 and not self._stamps_change:
            text = f"the stamp on {name} never changes, so it counts as stale"
            return Finding("error", topic, text, "make its driver stamp each message with its time")
        ages = np.array(self._ages)
        if late := np.mean(ages >= timeout):
            text = (
                f"{late:.0%} of the messages on {name} are too old when they arrive, by their "
                f"stamps up to {ages.max():.2f} s; the guard drops those over {timeout:g} s"
            )
            fix = (
                "remove the backlog: shorten the queues of the driver and of any filter or bridge, "
                f"and run SocNav on the robot. If the stamps are wrong, {SYNCHRONISE}"
            )
            return Finding("error" if late >= _LATE else "warning", topic, text, fix)
        if not self._accepted:
            text = f"nothing usable comes on {name}"
            return Finding("error", topic, text, f"make its driver send {_USABLE[topic]}")
        arrivals = [each for each in self._accepted if each >= began]
        rate, gap = len(arrivals) / span, np.diff([began, *arrivals, ended]).max()
        measured = f"{name} comes at {rate:.3g} Hz, with gaps of up to {gap:.2f} s"
        stops = f"{measured}; the guard stops after {timeout:g} s"
        if rate * timeout < 1:
            fix = f"publish it at {math.ceil(2 / timeout)} Hz or more"
            return Finding("error", topic, stops, fix)
        if gap > timeout:
            return Finding("warning", topic, stops, "run SocNav on the robot, or mend the network")
        if (age := float(np.median(ages))) > CLOCKS_APART:
            text = f"{measured}, but is {age:.2f} s old on arrival, so the guard drives more slowly"
            return Finding("warning", topic, text, "shorten the queues that it passes through")
        return Finding("ok", topic, measured)


def stray_stamps(offsets: Mapping[str, float]) -> str:
    """List the topics and transforms whose stamps are ahead of a clock, or behind it, by much."""
    strays = [
        f"{what} by {offset:+,.1f} s"
        for what, offset in offsets.items()
        if abs(offset) > (CLOCKS_APART if what in _USABLE else _TRANSFORMS_APART)
    ]
    return ", ".join(strays[:4])


class BlockReason(NamedTuple):
    """Why the guard allows no forward motion."""

    cause: str  # a key of CAUSES
    detail: str


class SensorChecks:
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
        self.streams = {
            topic: TopicStatistics(topic, settings.timeout) for topic in ("scan", "odom")
        }
        self.motion, self._lidar = MotionChecks(sensors), LidarChecks(sensors, monitor)
        self.ready = False  # a scan, the odometry and the lidar's pose have all been known
        self._limiter, self._limiter_time = VelocityLimiter(), 0.0
        self._judged, self._hindered = 0, Counter[str]()
        self._faults: dict[tuple[str, str], tuple[InputFault, int]] = {}
        self._last_fault: InputFault | None = None
        self._last_scan: Scan | None = None
        self._discord: Problem | None = None
        self._joined: set[tuple[str, str]] = set()
        self._lapses: set[tuple[str, str]] = set()
        self._buttons: dict[str, dict[Hashable, bool]] = defaultdict(dict)
        self._disputed: set[str] = set()

    def add_scan(self, scan: Scan, sent: int | None = None) -> None:
        self.sensors.add_scan(scan, sent)
        self._count("scan", scan)

    def add_odometry(self, message: OdometryReading, sent: int | None = None) -> None:
        self.sensors.add_odometry(message, sent)
        if self._count("odom", message):
            self.motion.add(message)

    def add_stop(self, name: str, sender: Hashable, pressed: bool) -> None:
        """Take a message of an emergency stop's topic."""
        buttons = self._buttons[name]
        buttons[sender] = pressed
        if len(set(buttons.values())) > 1:
            self._disputed.add(name)

    def judge(self) -> BlockReason | None:
        """Return what would keep a robot that stands here from setting off straight ahead."""
        sensors, monitor = self.sensors, self.monitor
        fault = self._last_fault = monitor.fault() or monitor.cover_fault()
        arriving = sensors.missing_input() is None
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
            return BlockReason(fault.state, fault.cause)
        if cause := self._hindrance():
            self._hindered[cause] += 1
        for name, buttons in self._buttons.items():
            if any(buttons.values()):
                return BlockReason("estop", f"the emergency stop on {name} is pressed")
        return BlockReason(cause, CAUSES[cause]) if cause else None

    def chains(self) -> dict[str, tuple[str, str]]:
        """Return the pairs of frames that TF should join, by what needs them."""
        sensors, floor = self.sensors, self.monitor.map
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
            cause, remedy = self._discord
            yield Finding("error" if self.monitor.map else "warning", "TF", cause, remedy)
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
        self.streams[topic].add(message.stamp, sensors.source.now(), age, accepted)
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
        self._discord = sensors.odom_tf_mismatch() if self._has_odometry else None

    def _hindrance(self) -> str | None:
        sweep = self.monitor.scan
        assert sweep is not None
        if self._may_set_off(sweep):
            return None
        clean = self.sensors.clean_scan()
        nothing = np.where(np.isnan(clean.ranges), clean.ranges, np.float32(np.inf))
        if not self._may_set_off(clean._replace(ranges=nothing)):
            return "blind"
        return "remembered" if self._may_set_off(clean) else "obstacle"

    def _may_set_off(self, sweep: CleanScan) -> bool:
        limiter, model = self._limiter, self.sensors.model
        limiter.halt(self._limiter_time)
        self._limiter_time += _LONG_AGO
        ahead = float(model.robot["max_speed"]), 0.0, 0.0
        limiter.limit(
            self._limiter_time, ahead, model, sweep, [MotionEstimate(STOP, Pose2D())], 0.0
        )
        return limiter.command[0] > 0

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
