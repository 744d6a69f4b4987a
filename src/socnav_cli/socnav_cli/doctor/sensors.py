"""Checks of a robot's sensors, for a live graph and for a recording. Needs no ROS."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from socnav_cli.doctor.findings import Finding, Level
from socnav_cli.doctor.lidar import LidarChecks
from socnav_cli.doctor.motion import MotionChecks
from socnav_rl.ros.errors import GraphError, Problem, as_sentence
from socnav_rl.ros.guard.monitor import InputFault, ScanMonitor
from socnav_rl.ros.guard.velocity_limiter import MotionEstimate, VelocityLimiter
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.readings import OdometryReading, Scan
from socnav_rl.ros.robot.scans import CleanScan
from socnav_rl.ros.robot.source import SAME_CLOCK
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_rl.tasks.navigation.policy_io import MOST_BEAMS
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.frames import Pose2D

CAUSES = {  # of a BlockReason; the keys are those of `socnav bag --json`
    "obstacle": "something is in the way",
    "remembered": "a surface from an earlier scan or from the map is in the way",
    "blind": "the lidar is blind ahead",
    "scan": "the scan has a fault",
    "odometry": "the odometry has a fault",
    "transform": "TF has a fault",
    "estop": "an emergency stop is pressed",
}
SYNCHRONISE = "Synchronise the computers' clocks, for example with chrony."
MAX_STAMP_OFFSET = 0.25  # seconds; a sweep can take nearly this long

_MAX_TF_OFFSET = 1.5  # seconds; AMCL stamps its transform a second ahead
_MAX_LATE_SHARE = 0.25  # share of late messages with which the robot would hardly move
_ERROR_SHARE = 0.1  # share of the scans from which a fault is an error
_PERMANENT_SHARE = 0.9  # share of the scans from which an obstacle is not just passing by
_LONG_AGO = 60.0  # seconds, after which no command is still in flight
_SUBJECTS = {"scan": "lidar", "odometry": "odom", "transform": "TF"}  # by the guard's state
_USABLE = {
    "scan": f"up to {MOST_BEAMS} beams, with finite angles that span at most a turn",
    "odom": "a finite pose and velocity",
}
_MISSING_TF: dict[str, tuple[Level, str]] = {
    "odom": ("warning", "Make the base's driver publish it, or RViz cannot place the robot."),
    "scan": ("error", "Publish the lidar's pose, with robot_state_publisher or as static TF."),
    "map": ("error", "Start AMCL and give it the robot's pose, or start SLAM."),
}


class TopicStatistics:
    """The rate and the ages of the messages on `scan` or `odom`. Times are seconds."""

    def __init__(self, topic: str, timeout: float) -> None:
        self._topic, self._timeout = topic, timeout
        self.count, self._stamp, self._stamps_change = 0, 0, False
        self._ages, self._accepted = array("d"), array("d")

    def add(self, stamp: int, now: float, age: float, accepted: bool) -> None:
        """Count a message, with its age on arrival and whether the guard would accept it."""
        self._stamps_change |= self.count > 0 and stamp != self._stamp
        self.count, self._stamp = self.count + 1, stamp
        self._ages.append(age)
        if accepted:
            self._accepted.append(now)

    def check(self, name: str, began: float, ended: float) -> Finding:
        """Check the messages that arrived between two times against the guard's timeout."""
        topic, timeout, span = self._topic, self._timeout, max(ended - began, 1e-3)
        if not self.count:
            fix = "Check that the device is on, the simulator is running, and UDP is not blocked."
            return Finding("error", topic, f"No message arrived on {name} in {span:.1f} s.", fix)
        if self.count > 1 and not self._stamps_change:
            text = f"The stamp on {name} never changes, so its messages count as stale."
            return Finding("error", topic, text, "Make the driver stamp each message.")
        ages = np.array(self._ages)
        if late := np.mean(ages >= timeout):
            text = (
                f"{late:.0%} of the messages on {name} are too old on arrival: up to "
                f"{ages.max():.2f} s by their stamps. The guard drops those over {timeout:g} s."
            )
            fix = (
                "To remove a backlog, shorten the queues of the driver and of any filter or "
                "bridge, and run SocNav on the robot. If the stamps are wrong, synchronise the "
                "computers' clocks."
            )
            return Finding("error" if late >= _MAX_LATE_SHARE else "warning", topic, text, fix)
        if not self._accepted:
            text = f"No message on {name} is usable."
            return Finding("error", topic, text, f"Make the driver send {_USABLE[topic]}.")
        arrivals = [each for each in self._accepted if each >= began]
        rate, gap = len(arrivals) / span, np.diff([began, *arrivals, ended]).max()
        measured = f"{name} arrives at {rate:.3g} Hz, with gaps of up to {gap:.2f} s."
        stops = f"{measured} The guard stops the robot after {timeout:g} s."
        if rate * timeout < 1:
            fix = f"Publish it at {math.ceil(2 / timeout)} Hz or more."
            return Finding("error", topic, stops, fix)
        if gap > timeout:
            return Finding("warning", topic, stops, "Run SocNav on the robot, or fix the network.")
        if (age := float(np.median(ages))) > MAX_STAMP_OFFSET:
            text = f"{measured} It is {age:.2f} s old on arrival, so the guard drives more slowly."
            return Finding("warning", topic, text, "Shorten the queues that it passes through.")
        return Finding("ok", topic, measured)


def check_stamps(offsets: Mapping[str, Sequence[float]], clock: str, fix: str) -> Finding:
    """Check the seconds by which each topic's or transform's stamps were ahead of `clock`."""
    # Only a few are listed, and this order puts scan and odom before TF.
    medians = {source: median(offsets[source]) for source in sorted(offsets, reverse=True)}
    wrong = [
        f"{source} by {offset:+,.1f} s"
        for source, offset in medians.items()
        if abs(offset) > (MAX_STAMP_OFFSET if source in _USABLE else _MAX_TF_OFFSET)
    ]
    if not wrong:
        return Finding("ok", "clock", f"The stamps agree with {clock}.")
    text = (
        f"The stamps differ from {clock}: {', '.join(wrong[:4])}. Either the messages are late, or "
        f"another clock stamps them. On a robot, the guard treats stamps up to {SAME_CLOCK:g} s "
        "behind as late messages, and TF, RViz and AMCL need one clock."
    )
    return Finding("warning", "clock", text, fix)


def stock_lidar_note(base: str, laser: str) -> Finding:
    text = f"TF has no {base} → {laser}, so the lidar's pose on a stock robot is used."
    return Finding("note", "TF", text, "If the lidar has been moved, publish its pose in TF.")


def _finding(level: Level, subject: str, cause: str, remedy: str) -> Finding:
    return Finding(level, subject, as_sentence(cause), as_sentence(remedy))


class BlockReason(NamedTuple):
    """Why the guard allows no forward motion."""

    cause: str  # a key of CAUSES
    detail: str


class SensorChecks:
    """Passes each message to the guard's own cache and monitor, and counts the faults they find.

    Call `check_scan` after each scan, and `findings` at the end. Without `has_odometry`, the
    odometry is a placeholder and is not checked.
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
        self.topics = {name: TopicStatistics(name, settings.timeout) for name in ("scan", "odom")}
        self.motion, self._lidar = MotionChecks(sensors), LidarChecks(sensors, monitor)
        self.ready = False  # a scan, the odometry and the lidar's pose have all been received
        self._limiter, self._limiter_time = VelocityLimiter(), 0.0
        self._checked, self._blocked = 0, Counter[str]()
        self._faults: dict[tuple[str, str], tuple[InputFault, int]] = {}
        self._last_fault: InputFault | None = None
        self._last_scan: Scan | None = None
        self._frozen = False
        self._tf_mismatch: Problem | None = None
        self._connected: set[tuple[str, str]] = set()
        self._interrupted: set[tuple[str, str]] = set()
        self._buttons: dict[str, dict[Hashable, bool]] = defaultdict(dict)
        self._conflicting: set[str] = set()

    def add_scan(self, scan: Scan, sent: int | None = None) -> None:
        self.sensors.add_scan(scan, sent)
        self._count("scan", scan)

    def add_odometry(self, message: OdometryReading, sent: int | None = None) -> None:
        self.sensors.add_odometry(message, sent)
        if self._count("odom", message):
            self.motion.add(message)

    def add_stop(self, name: str, sender: Hashable, pressed: bool) -> None:
        """Add a message from an emergency stop's topic."""
        buttons = self._buttons[name]
        buttons[sender] = pressed
        if len(set(buttons.values())) > 1:
            self._conflicting.add(name)

    def check_scan(self) -> BlockReason | None:
        """Return what would keep a robot that stands here from driving straight ahead."""
        sensors, monitor = self.sensors, self.monitor
        fault = self._last_fault = monitor.fault() or monitor.cover_fault()
        arriving = sensors.missing_input() is None
        if arriving and (fault is None or fault.state != "transform"):
            self.ready = True
            if sensors.latest["scan"] is not self._last_scan:
                self._last_scan = sensors.latest["scan"]
                self._lidar.add(sensors.latest["scan"], sensors.clean_scan())
        if self.ready:
            self._checked += 1
            self._check_transforms()
        if fault is not None:
            if self.ready and arriving:  # `topics` reports missing messages
                key = fault.state, fault.remedy
                self._faults[key] = fault, self._faults.get(key, (fault, 0))[1] + 1
                self._frozen |= fault.state == "scan" and monitor.is_frozen
            return BlockReason(fault.state, fault.cause)
        if cause := self._block_cause():
            self._blocked[cause] += 1
        for name, buttons in self._buttons.items():
            if any(buttons.values()):
                return BlockReason("estop", f"the emergency stop on {name} is pressed")
        return BlockReason(cause, CAUSES[cause]) if cause else None

    def chains(self) -> dict[str, tuple[str, str]]:
        """Return the pairs of frames that TF must connect, by the topic that needs each."""
        sensors, occupancy = self.sensors, self.monitor.map
        if "odom" not in sensors.latest or not self._has_odometry:
            return {}
        chains = {"odom": (sensors.odom_frame, sensors.base)}
        if "scan" in sensors.latest:
            chains["scan"] = sensors.base, sensors.laser
        if occupancy is not None:
            chains["map"] = occupancy.frame or frames.MAP, sensors.odom_frame
        return chains

    def findings(self, how_to_move: str) -> Iterator[Finding]:
        """Yield all findings but those of `topics` and `chains`, which the caller selects.

        `how_to_move` is the fix to suggest if the robot never moved.
        """
        fault, checked = self._last_fault, self._checked
        if not self.ready and fault and fault.state == "transform" and self._is_connected("scan"):
            yield _finding("error", "TF", fault.cause, fault.remedy)
        for fault, count in self._faults.values():
            level: Level = "error" if count >= _ERROR_SHARE * checked else "warning"
            text = f"{fault.cause}. That stops the robot in {count} of {checked} scans"
            yield _finding(level, _SUBJECTS.get(fault.state, fault.state), text, fault.remedy)
        if self._lidar.scans:
            yield from self._check_view()
            yield from self._lidar.check(self._settings.open_ground, self._frozen)
            yield from (Finding("note", "driver", text) for text in self._lidar.driver_notes())
        if self._has_odometry:
            yield from self.motion.check()
        if self._has_odometry and self.ready and not self.motion.moved:
            text = (
                "The odometry showed no motion. Frozen scans or odometry, a missing twist and "
                "commands that the base ignores show only while the robot is driven."
            )
            yield Finding("note", "motion", text, how_to_move)
        if self._tf_mismatch:
            yield _finding("error" if self.monitor.map else "warning", "TF", *self._tf_mismatch)
        for name in sorted(self._conflicting):
            text = (
                f"The publishers of {name} disagree. Each holds its own stop, which a false from "
                "another publisher does not release."
            )
            level = "error" if any(self._buttons[name].values()) else "warning"
            yield Finding(level, "stop", text, "Publish false from the node that published true.")

    def check_chain(self, topic: str) -> Finding:
        """Check one of the `chains`."""
        sensors, chain = self.sensors, self.chains()[topic]
        link = " → ".join(chain)
        try:
            sensors.tf.lookup(*chain)
        except GraphError as error:
            if topic == "scan" and self.ready:
                return stock_lidar_note(*chain)
            level, fix = _MISSING_TF[topic]
            return _finding(level, "TF", str(error), fix)
        if chain in self._interrupted:
            text = f"The transform {link} pauses for over {sensors.stale_after:g} s."
            fix = "Publish it more often, or on tf_static if it never changes."
            return Finding("warning", "TF", text, fix)
        return Finding("ok", "TF", link)

    def _count(self, topic: str, message: Scan | OdometryReading) -> bool:
        sensors = self.sensors
        accepted, age = sensors.latest.get(topic) is message, sensors.ages.get(topic, 0.0)
        self.topics[topic].add(message.stamp, sensors.source.now(), age, accepted)
        return accepted

    def _is_connected(self, topic: str) -> bool:
        return topic not in self.chains() or self.check_chain(topic).level != "error"

    def _check_transforms(self) -> None:
        sensors = self.sensors
        for chain in self.chains().values():
            try:
                sensors.tf.require_fresh(*chain, sensors.stale_after)
                self._connected.add(chain)
            except GraphError:
                self._interrupted |= {chain} & self._connected
        self._tf_mismatch = sensors.odom_tf_mismatch() if self._has_odometry else None

    def _block_cause(self) -> str | None:
        """Return the key of CAUSES that blocks the way, by trying scans with less in them."""
        scan = self.monitor.scan
        assert scan is not None
        if self._may_start(scan):
            return None
        clean = self.sensors.clean_scan()
        empty = np.where(np.isnan(clean.ranges), clean.ranges, np.float32(np.inf))
        if not self._may_start(clean._replace(ranges=empty)):
            return "blind"
        return "remembered" if self._may_start(clean) else "obstacle"

    def _may_start(self, scan: CleanScan) -> bool:
        """Return whether the guard's limiter lets a standing robot drive straight ahead."""
        limiter, model = self._limiter, self.sensors.model
        limiter.halt(self._limiter_time)
        self._limiter_time += _LONG_AGO
        ahead = float(model.robot["max_speed"]), 0.0, 0.0
        limiter.limit(self._limiter_time, ahead, model, scan, [MotionEstimate(STOP, Pose2D())], 0.0)
        return limiter.command[0] > 0

    def _check_view(self) -> Iterator[Finding]:
        summary, checked = self._lidar.summary, self._checked
        if (blind := self._blocked["blind"]) >= _ERROR_SHARE * checked:
            text = (
                f"{summary} In {blind} of {checked} scans, the lidar is blind somewhere within 45° "
                "of ahead, so the guard will not drive."
            )
            fix = "Check the lidar's pose in TF, and move the robot's own parts out of its view."
            yield Finding("error", "lidar", text, fix)
        elif self._blocked["obstacle"] >= _PERMANENT_SHARE * checked:
            text = f"{summary} Something stays so near that the guard will not drive forwards."
            fix = (
                "Move the object or the robot. If it is a part of the robot, use a robot file "
                "whose `radius` includes it with room to spare."
            )
            yield Finding("warning", "lidar", text, fix)
        elif not any(fault.state == "scan" for fault, _ in self._faults.values()):
            yield Finding("ok", "lidar", summary)
