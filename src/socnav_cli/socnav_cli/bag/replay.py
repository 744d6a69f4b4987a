"""Feeds a recording to the guard, the policy and the doctor's checks, one message at a time."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from socnav_cli.bag.mounting import find_mounting
from socnav_cli.bag.preview import PolicyPreview, profile_of
from socnav_cli.bag.reader import STAMPED_TWIST, BagReader, RecordedMessage, RecordedTopic
from socnav_cli.doctor.findings import Finding
from socnav_cli.doctor.fit import check_policy
from socnav_cli.doctor.sensors import SYNCHRONISE, BlockReason, SensorChecks, check_stamps
from socnav_rl.ros.guard.monitor import ScanMonitor
from socnav_rl.ros.policy.fit import RobotPolicy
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
from socnav_sim.errors import SocNavError
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.cdr import CdrReader, MalformedMessageError
from socnav_sim.ros.messages.frames import Pose2D, Velocity

_SETTLING = 1.0  # seconds of scans in which the recorder may still be finding the other topics
_FAULTS = ("scan", "odometry", "transform", "estop")  # causes that pause the policy
_CLOCK_SET = 10**9  # nanoseconds; if stamps outrun the recorder by this, their clock was set


class ReplayClock:
    """The `MessageSource` of a recording. Stamps and recording times are nanoseconds.

    Time follows the robot's stamps, since the recorder's clock may differ in offset and pace.
    Between two stamps it passes as it did for the recorder, so that a silent topic is noticed.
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
        """Set the time from the stamp of the message that has just arrived."""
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
    """What the guard and the policy made of one scan."""

    time: float  # seconds since the first scan
    block: BlockReason | None
    usable: bool  # the scan is valid, and the lidar's pose is known
    requested: Velocity | None  # by the policy, if it ran
    command: Velocity  # what the guard would send


class BagReplay:
    """A dry run on a recorded robot, which moves as recorded and ignores the commands."""

    def __init__(
        self,
        recording: BagReader,
        topics: Mapping[str, RecordedTopic],
        model: RobotModel,
        settings: RobotParameters,
    ) -> None:
        self._recording, self.topics, self._settings = recording, topics, settings
        self._roles = {topic: role for role, topic in topics.items()}
        self._has_odometry, policy = "odom" in topics, RobotPolicy(settings)
        self._mounting = find_mounting(recording, topics, model, ReplayClock(topics))
        self._clock = ReplayClock(topics)
        self.sensors = SensorCache(self._clock, settings.timeout)
        self.sensors.model = model
        self.sensors.tf.add(filter(None, (*self._mounting.static, self._mounting.assumed)), True)
        self.monitor = ScanMonitor(self.sensors, has_odometry=self._has_odometry)
        self._checks = SensorChecks(self.sensors, self.monitor, settings, self._has_odometry)
        self._preview: PolicyPreview | None = None
        with suppress(SocNavError):  # the findings say why it cannot drive this robot
            self._preview = PolicyPreview(policy, self.sensors, self.monitor, settings)
        self._simulated: int | None = None  # by the latest `clock`
        # Stamps minus recording times, in seconds.
        self._offsets = defaultdict[str, "array[float]"](lambda: array("d"))
        self._unreadable: Counter[str] = Counter()
        self._began: float | None = None
        self._settled = self._ended = 0.0

    def results(self) -> Iterator[ScanResult]:
        for message in self._recording.messages(self._roles):
            role = self._roles[message.topic]
            try:
                self._dispatch(role, message)
            except MalformedMessageError:
                self._unreadable[role] += 1
                continue
            if role == "scan" and (result := self._check_scan()):
                yield result

    def findings(self) -> Iterator[Finding]:
        """Yield the doctor's findings. Call this after the last of the `results`."""
        checks, assumed = self._checks, self._mounting.finding
        for role in ("scan", "odom"):
            if role in self.topics:
                yield from self._check_topic(role)
        for role, count in self._unreadable.items():
            text = f"{count} messages on {self.topics[role].name} are damaged, and were skipped."
            yield Finding("warning", role, text, "Record it again.")
        yield from checks.findings("Record the robot while it drives, including cmd_vel.")
        if assumed:
            yield assumed
        for needed_by in checks.chains():
            if needed_by != "scan" and "tf" not in self.topics:
                continue  # the robot may have had TF that was not recorded
            if needed_by != "scan" or not assumed:
                yield checks.check_chain(needed_by)
        clock = "the recorder's clock" if self._simulated is None else self.topics["clock"].name
        yield check_stamps(self._offsets, clock, SYNCHRONISE)
        yield check_policy(self._settings, profile_of(self.sensors.model))

    def _dispatch(self, role: str, message: RecordedMessage) -> None:
        checks, clock, data = self._checks, self._clock, message.data
        if role == "clock":
            seconds, nanoseconds = CdrReader(data, headed=False).numbers("i", 2)
            self._simulated = seconds * 10**9 + nanoseconds
        if "clock" not in self.topics or self._simulated is not None:
            clock.advance(message.time if self._simulated is None else self._simulated)
        if role == "scan":
            scan = read_scan(data)
            self._record_offset(role, scan.stamp, message)
            if not self._has_odometry:
                clock.follow(scan.stamp)
                base = self._mounting.base
                standing = OdometryReading(clock.date(), frames.ODOM, base, Pose2D(), STOP)
                self.sensors.add_odometry(standing)
            checks.add_scan(scan)
        elif role == "odom":
            odometry = read_odometry(data)
            self._record_offset(role, odometry.stamp, message)
            clock.follow(odometry.stamp)
            checks.add_odometry(odometry)
        elif role in ("tf", "tf_static"):
            transforms = self._mounting.without_conflicts(read_transforms(data))
            self.sensors.tf.add(transforms, static=role == "tf_static")
        elif role == "map":
            self.monitor.map = read_grid(data) if self._has_odometry else None
        elif role == "cmd_vel":
            twist = CdrReader(data, headed=message.topic.kind == STAMPED_TWIST).numbers("d", 6)
            checks.motion.add_command((twist[0], twist[1], twist[5]))
        elif role != "clock":
            (pressed,) = CdrReader(data, headed=False).numbers("?", 1)
            checks.add_stop(message.topic.name, message.sender, pressed)

    def _record_offset(self, role: str, stamp: int, message: RecordedMessage) -> None:
        recorded = message.time if self._simulated is None else self._simulated
        self._offsets[role].append((stamp - recorded) / 1e9)

    def _check_scan(self) -> ScanResult | None:
        now, preview = self._clock.now(), self._preview
        self._began, self._ended = now if self._began is None else self._began, now
        block = self._checks.check_scan()
        if not self._checks.ready and now - self._began < _SETTLING:
            self._settled = now
            return None
        usable = self.sensors.missing_input() is None and not (block and block.cause == "transform")
        requested, command = None, STOP
        if preview is not None and block is not None and block.cause in _FAULTS:
            preview.pause()
        elif preview is not None:
            preview.step()
            requested, command = preview.requested, preview.command
        return ScanResult(now - self._began, block, usable, requested, command)

    def _check_topic(self, role: str) -> Iterator[Finding]:
        topic = self.topics[role]
        if others := [each.name for each in self._recording.topics(topic.kind) if each != topic]:
            text = f"{topic.name} is used, not {' or '.join(others)}."
            yield Finding("note", role, text, f"Choose another with --{role} TOPIC.")
        began = max(self._began or 0.0, self._settled)
        ended = self._clock.now() if role == "scan" else self._ended
        yield self._checks.topics[role].check(topic.name, began, ended)
