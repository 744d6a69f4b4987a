"""Feeds a recording to the guard, the policy and the doctor's checks, message by message."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from statistics import median
from typing import NamedTuple

from socnav_cli.bag.driver import Driver, profile_of
from socnav_cli.bag.mounting import find_mounting
from socnav_cli.bag.recording import Message, Recording, Topic
from socnav_cli.bag.timeline import Timeline
from socnav_cli.bag.topics import ODOMETRY, SCAN, STAMPED_TWIST
from socnav_cli.doctor.findings import Finding
from socnav_cli.doctor.fit import check_policy
from socnav_cli.doctor.senses import Block, SenseChecks
from socnav_cli.doctor.streams import SYNCHRONISE, stray_stamps
from socnav_rl.policies.card import PolicyError
from socnav_rl.ros.guard.monitor import ScanMonitor
from socnav_rl.ros.policy.fit import load_for_robot
from socnav_rl.ros.robot.ages import SAME_CLOCK
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.readings import (
    OdometryReading,
    read_grid,
    read_odometry,
    read_scan,
    read_transforms,
)
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.cdr import Reader, WireError
from socnav_sim.ros.messages.frames import Pose2D, Velocity

_SETTLING = 1.0  # seconds of scans in which the recorder may still be finding the other topics
_FAULTS = ("scan", "odometry", "transform", "estop")


class Moment(NamedTuple):
    """What came of one scan."""

    time: float  # seconds since the first scan
    block: Block | None
    seen: bool  # the scan is usable, and its place on the robot is known
    wish: Velocity | None  # the policy's, if it ran
    command: Velocity  # what the guard makes of that


class Replay:
    """A dry run on a recorded robot, which moves as it did and not as it is told."""

    def __init__(
        self,
        recording: Recording,
        topics: Mapping[str, Topic],
        model: RobotModel,
        settings: RobotParameters,
    ) -> None:
        self._recording, self.topics, self._settings = recording, topics, settings
        self._roles = {topic: role for role, topic in topics.items()}
        self._has_odometry, runner = "odom" in topics, load_for_robot(settings)
        self._mounting = find_mounting(recording, topics, model)
        self._timeline = Timeline(topics)
        self.sensors = SensorCache(self._timeline, settings.timeout)
        self.sensors.model = model
        self.sensors.tf.add(filter(None, (*self._mounting.static, self._mounting.assumed)), True)
        self.monitor = ScanMonitor(self.sensors, has_odometry=self._has_odometry)
        self._checks = SenseChecks(self.sensors, self.monitor, settings, self._has_odometry)
        self._driver: Driver | None = None
        with suppress(PolicyError):  # the findings say why it cannot drive this robot
            self._driver = Driver(runner, self.sensors, self.monitor, settings)
        self._simulated: int | None = None  # by the latest `clock`
        self._leads = {"scan": array("d"), "odom": array("d")}  # of stamps over the recorder
        self._unreadable: Counter[str] = Counter()
        self._began: float | None = None
        self._settled = self._ended = 0.0

    def moments(self) -> Iterator[Moment]:
        for message in self._recording.messages(self._roles):
            role = self._roles[message.topic]
            try:
                self._take(role, message)
            except WireError:
                self._unreadable[role] += 1
                continue
            if role == "scan":
                yield from self._judge()

    def findings(self) -> Iterator[Finding]:
        """Call it after the last moment."""
        checks, assumed = self._checks, self._mounting.finding
        for role, kind in (("scan", SCAN), ("odom", ODOMETRY)):
            if role in self.topics:
                yield from self._check_stream(role, kind)
        for role, count in self._unreadable.items():
            text = f"{count} messages on {self.topics[role].name} are damaged, and were left out"
            yield Finding("warning", role, text, "record it again")
        yield from checks.findings()
        if assumed:
            yield assumed
        for need in checks.chains():
            if need != "scan" and "tf" not in self.topics:
                continue  # the robot may well have had it
            if need != "scan" or not assumed:
                yield checks.check_chain(need)
        if self._has_odometry and checks.ready and not checks.motion.moved:
            text = "the odometry shows no motion, and some faults show only while the robot moves"
            yield Finding("note", "motion", text, "record a drive, with cmd_vel")
        yield self._check_clock()
        yield check_policy(self._settings, profile_of(self.sensors.model))

    def _take(self, role: str, message: Message) -> None:
        checks, timeline, data = self._checks, self._timeline, message.data
        if role == "clock":
            seconds, nanoseconds = Reader(data, headed=False).numbers("i", 2)
            self._simulated = seconds * 10**9 + nanoseconds
        if "clock" not in self.topics or self._simulated is not None:
            timeline.advance(message.time if self._simulated is None else self._simulated)
        if role == "scan":
            scan = read_scan(data)
            self._note_lead(role, scan.stamp, message)
            if not self._has_odometry:
                timeline.follow(scan.stamp)
                base = self._mounting.base
                standing = OdometryReading(timeline.date(), frames.ODOM, base, Pose2D(), STOP)
                self.sensors.add_odometry(standing)
            checks.hear_scan(scan)
        elif role == "odom":
            odometry = read_odometry(data)
            self._note_lead(role, odometry.stamp, message)
            timeline.follow(odometry.stamp)
            checks.hear_odometry(odometry)
        elif role in ("tf", "tf_static"):
            transforms = self._mounting.without_rivals(read_transforms(data))
            self.sensors.tf.add(transforms, static=role == "tf_static")
        elif role == "map":
            self.monitor.floor = read_grid(data) if self._has_odometry else None
        elif role == "cmd_vel":
            twist = Reader(data, headed=message.topic.kind == STAMPED_TWIST).numbers("d", 6)
            checks.motion.hear_command((twist[0], twist[1], twist[5]))
        elif role != "clock":
            (pressed,) = Reader(data, headed=False).numbers("?", 1)
            checks.hear_stop(message.topic.name, message.sender, pressed)

    def _note_lead(self, role: str, stamp: int, message: Message) -> None:
        recorded = message.time if self._simulated is None else self._simulated
        self._leads[role].append((stamp - recorded) / 1e9)

    def _judge(self) -> Iterator[Moment]:
        now, driver = self._timeline.now(), self._driver
        self._began, self._ended = now if self._began is None else self._began, now
        block = self._checks.judge()
        if not self._checks.ready and now - self._began < _SETTLING:
            self._settled = now
            return
        seen = self.sensors.silence() is None and not (block and block.cause == "transform")
        wish, command = None, STOP
        if driver is not None and block is not None and block.cause in _FAULTS:
            driver.pause()
        elif driver is not None:
            driver.step()
            wish, command = driver.wish, driver.command
        yield Moment(now - self._began, block, seen, wish, command)

    def _check_stream(self, role: str, kind: str) -> Iterator[Finding]:
        topic = self.topics[role]
        if others := [each.name for each in self._recording.topics(kind) if each != topic]:
            text = f"{topic.name} is used, and not {' or '.join(others)}"
            yield Finding("note", role, text, f"choose another with --{role} TOPIC")
        began = max(self._began or 0.0, self._settled)
        ended = self._timeline.now() if role == "scan" else self._ended
        yield self._checks.streams[role].check(topic.name, began, ended)

    def _check_clock(self) -> Finding:
        clock = "the recorder's clock" if self._simulated is None else self.topics["clock"].name
        leads = {role: median(each) for role, each in self._leads.items() if each}
        if not (strays := stray_stamps(leads)):
            return Finding("ok", "clock", f"stamps agree with {clock}")
        text = (
            f"stamps differ from {clock}: {strays}. The replay goes by the stamps, but on the "
            f"robot, the guard stops at {self._settings.timeout:g} to {SAME_CLOCK:g} s behind"
        )
        return Finding("warning", "clock", text, SYNCHRONISE)
