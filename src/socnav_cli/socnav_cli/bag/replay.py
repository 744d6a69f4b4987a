"""Feeds a recording to the guard, the policy and the doctor's checks, message by message."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from statistics import median
from typing import NamedTuple

from socnav_cli.bag.mounting import find_mounting
from socnav_cli.bag.preview import PolicyPreview, profile_of
from socnav_cli.bag.reader import (
    ODOMETRY,
    SCAN,
    STAMPED_TWIST,
    BagReader,
    RecordedMessage,
    RecordedTopic,
)
from socnav_cli.doctor.findings import Finding
from socnav_cli.doctor.fit import check_policy
from socnav_cli.doctor.sensors import SYNCHRONISE, BlockReason, SensorChecks, stray_stamps
from socnav_rl.policies.card import PolicyError
from socnav_rl.ros.guard.monitor import ScanMonitor
from socnav_rl.ros.policy.fit import load_for_robot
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
from socnav_rl.ros.robot.source import SAME_CLOCK
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.cdr import CdrReader, MalformedMessageError
from socnav_sim.ros.messages.frames import Pose2D, Velocity

_SETTLING = 1.0  # seconds of scans in which the recorder may still be finding the other topics
_FAULTS = ("scan", "odometry", "transform", "estop")

_CLOCK_SET = 10**9  # nanoseconds by which stamps outrun the recorder, only if their clock was set


class ReplayClock:
    """Keeps the robot's own time, since the recorder's clock may be another and at another pace.

    Time follows the stamps that are given to `follow`. Between those it passes as it did for the
    recorder, so that a topic which falls silent is noticed. Times are nanoseconds.
    """

    def __init__(self, topics: Mapping[str, RecordedTopic]) -> None:
        self._topics = topics
        self._stamp: int | None = None
        self._recorded: int | None = None
        self._at_stamp = self._since_stamp = self._now = 0

    def advance(self, recorded: int) -> None:
        """Move on to the time at which a message was recorded."""
        if self._recorded is not None:
            self._since_stamp += max(recorded - self._recorded, 0)
        self._recorded = recorded

    def follow(self, stamp: int) -> None:
        """Set the time by the stamp of the message that has just come."""
        if stamp == self._stamp:
            return
        step = 0 if self._stamp is None else stamp - self._stamp
        self._at_stamp += step if 0 < step < self._since_stamp + _CLOCK_SET else self._since_stamp
        self._stamp, self._since_stamp = stamp, 0

    def now(self) -> float:
        self._now = max(self._now, self._at_stamp + self._since_stamp)
        return self._now / 1e9

    def date(self) -> int:
        return (self._stamp or 0) + self._since_stamp

    def name(self, topic: str) -> str:
        return self._topics[topic].name if topic in self._topics else f"/{topic}"

    def offered(self, topic: str) -> bool:  # noqa: ARG002
        return True


class ScanResult(NamedTuple):
    """What came of one scan."""

    time: float  # seconds since the first scan
    block: BlockReason | None
    seen: bool  # the scan is usable, and its place on the robot is known
    wish: Velocity | None  # the policy's, if it ran
    command: Velocity  # what the guard makes of that


class BagReplay:
    """A dry run on a recorded robot, which moves as it did and not as it is told."""

    def __init__(
        self,
        recording: BagReader,
        topics: Mapping[str, RecordedTopic],
        model: RobotModel,
        settings: RobotParameters,
    ) -> None:
        self._recording, self.topics, self._settings = recording, topics, settings
        self._roles = {topic: role for role, topic in topics.items()}
        self._has_odometry, runner = "odom" in topics, load_for_robot(settings)
        self._mounting = find_mounting(recording, topics, model, ReplayClock(topics))
        self._timeline = ReplayClock(topics)
        self.sensors = SensorCache(self._timeline, settings.timeout)
        self.sensors.model = model
        self.sensors.tf.add(filter(None, (*self._mounting.static, self._mounting.assumed)), True)
        self.monitor = ScanMonitor(self.sensors, has_odometry=self._has_odometry)
        self._checks = SensorChecks(self.sensors, self.monitor, settings, self._has_odometry)
        self._driver: PolicyPreview | None = None
        with suppress(PolicyError):  # the findings say why it cannot drive this robot
            self._driver = PolicyPreview(runner, self.sensors, self.monitor, settings)
        self._simulated: int | None = None  # by the latest `clock`
        self._leads = {"scan": array("d"), "odom": array("d")}  # of stamps over the recorder
        self._unreadable: Counter[str] = Counter()
        self._began: float | None = None
        self._settled = self._ended = 0.0

    def moments(self) -> Iterator[ScanResult]:
        for message in self._recording.messages(self._roles):
            role = self._roles[message.topic]
            try:
                self._take(role, message)
            except MalformedMessageError:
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

    def _take(self, role: str, message: RecordedMessage) -> None:
        checks, timeline, data = self._checks, self._timeline, message.data
        if role == "clock":
            seconds, nanoseconds = CdrReader(data, headed=False).numbers("i", 2)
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
            checks.add_scan(scan)
        elif role == "odom":
            odometry = read_odometry(data)
            self._note_lead(role, odometry.stamp, message)
            timeline.follow(odometry.stamp)
            checks.add_odometry(odometry)
        elif role in ("tf", "tf_static"):
            transforms = self._mounting.without_rivals(read_transforms(data))
            self.sensors.tf.add(transforms, static=role == "tf_static")
        elif role == "map":
            self.monitor.map = read_grid(data) if self._has_odometry else None
        elif role == "cmd_vel":
            twist = CdrReader(data, headed=message.topic.kind == STAMPED_TWIST).numbers("d", 6)
            checks.motion.add_command((twist[0], twist[1], twist[5]))
        elif role != "clock":
            (pressed,) = CdrReader(data, headed=False).numbers("?", 1)
            checks.add_stop(message.topic.name, message.sender, pressed)

    def _note_lead(self, role: str, stamp: int, message: RecordedMessage) -> None:
        recorded = message.time if self._simulated is None else self._simulated
        self._leads[role].append((stamp - recorded) / 1e9)

    def _judge(self) -> Iterator[ScanResult]:
        now, driver = self._timeline.now(), self._driver
        self._began, self._ended = now if self._began is None else self._began, now
        block = self._checks.judge()
        if not self._checks.ready and now - self._began < _SETTLING:
            self._settled = now
            return
        seen = self.sensors.missing_input() is None and not (block and block.cause == "transform")
        wish, command = None, STOP
        if driver is not None and block is not None and block.cause in _FAULTS:
            driver.pause()
        elif driver is not None:
            driver.step()
            wish, command = driver.wish, driver.command
        yield ScanResult(now - self._began, block, seen, wish, command)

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
