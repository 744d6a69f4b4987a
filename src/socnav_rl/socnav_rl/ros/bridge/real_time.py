"""Real time: any simulator or robot that offers `scan`, `odom` and `cmd_vel`."""

import math
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from socnav_msgs.msg import RobotProfile
from socnav_msgs.srv import Reset

from socnav_rl.ros.bridge.brake import BrakeProcess
from socnav_rl.ros.bridge.plant import ResetHook, ResetRequest, Resetter, behind, nothing_on
from socnav_rl.ros.bridge.sensors import TaskSensors
from socnav_rl.ros.errors import GraphError, NoGoalError
from socnav_rl.ros.guard.monitor import ScanMonitor
from socnav_rl.ros.robot.cache import STALE, GoalPoint
from socnav_rl.ros.robot_io.body import base_of, load_profile
from socnav_rl.ros.robot_io.client import GraphClient, WaitCheck
from socnav_rl.ros.robot_io.cmd_vel import CmdVelPublisher
from socnav_rl.ros.robot_io.percepts import SensorSnapshot
from socnav_sim.errors import UsageError
from socnav_sim.ros.messages.conversions import Velocity, nanoseconds_of
from socnav_sim.ros.runtime import qos
from socnav_sim.scenario.loading import load_preset, load_scenario, require_stopping_parameters

# Seconds on the wall clock.
_WATCH_PERIOD = 0.02
_REPEAT_PERIOD = 0.03  # of a command, for a base with a timeout of its own
_STRAGGLERS = 0.003  # for the messages that are sent along with the odometry
_SERVICE_DISCOVERY = 1.0
_BRAKE_START = 30.0

_EARLY = 0.05  # share of a step by which odometry may precede its end and still count


class RealTime:
    """A step lasts by the stamps of the odometry, so a simulator may run at any speed.

    A thread takes the messages, and stops the robot when one lacks or the caller falls silent.
    """

    def __init__(
        self, link: GraphClient, wish: ResetRequest, hook: ResetHook | None, needs: tuple[str, ...]
    ) -> None:
        self._link, self._wish, self._hook, self._needs = link, wish, hook, needs
        self._streams = [topic for topic in needs if topic != "obstacles"]
        self._resetter = Resetter(link, wish)
        link.use_stock_names(base_of(wish.robot))
        self._sensors = TaskSensors(link)
        self._monitor = ScanMonitor(self._sensors, open_ground=True)
        self._wheels = CmdVelPublisher(link, offered=qos.REPEATED_COMMANDS)
        self._command: Velocity | None = None  # None while stopped
        self._brake: BrakeProcess | None = None
        self._lapses_at = self._sent_at = 0.0
        self._base, self._due = "", 0
        self._news, self._closing = threading.Condition(), False
        self._watcher = threading.Thread(target=self._watch, name="socnav-bridge", daemon=True)
        self._watcher.start()

    def connect(self) -> None:
        sensors, wish = self._sensors, self._wish
        self._await(lambda: None if "odom" in sensors.latest else sensors.missing_input())
        self._await(self._wheels.missing_subscriber)
        self._await(self._undelivered)
        self._await(self._unsafe)
        simulated = "profile" in sensors.latest
        if not simulated:  # SocNav's simulator stops the robot by itself when the bridge dies
            self._require_figures()
            self._brake = brake = BrakeProcess(self._link.name("cmd_vel"), self._link.network)
            self._link.wait_until(brake.unready, time.sleep, _BRAKE_START)
        self._resettable = simulated and self._resetter.client.wait_for_service(_SERVICE_DISCOVERY)
        self._told = self._resettable or (simulated and wish.robot is wish.scenario is None)
        if self._resettable:
            self._adopt(self._resetter.configure().robots[0])
        elif self._told:
            self._adopt(sensors.latest["profile"])
        else:
            profile = load_profile(wish.robot, wish.scenario)
            profile.sees_legs |= wish.robot is None  # nobody has said how high its lidar is
            self._adopt(profile)
        self._await(self._lacking)

    def reset(self, seed: int | None, goal: Any) -> SensorSnapshot:
        self.stop()
        sensors, since = self._sensors, 0
        if self._hook is not None:
            hooked = self._hook(seed)
            goal = hooked if goal is None else goal
            self._await_news()
            self._await_news()  # the first may have been on their way
        elif self._resettable:
            since = self._await_episode(self._resetter.reset(seed))
        with self._news:
            self._monitor.forget()
            if goal is not None:
                sensors.goal = _goal(goal)
            self._await(lambda: self._lacking(since))
            self._await_goal()
            self._await(self._lacking)
            if self._told:
                self._adopt(sensors.latest["profile"])
            sensors.begin()
            return self._observe()

    def news(self) -> SensorSnapshot:
        with self._news:
            return self._present()

    def step(self, command: Velocity, seconds: float) -> SensorSnapshot:
        sensors, length = self._sensors, round(seconds * 1e9)
        with self._news:
            began = sensors.stamp
            # Steps keep their rhythm, unless that would leave a late command too little time.
            on_time = 0 <= began - self._due + _EARLY * length <= length / 2
            self._due = (self._due if on_time else began) + length
            self._command, self._lapses_at = command, math.inf
            self._send()
            while began <= (stamp := sensors.stamp) < self._due - _EARLY * length:
                self._await(lambda: self._lacking() or self._unchanged(stamp))
        time.sleep(_STRAGGLERS)
        with self._news:
            self._lapses_at = time.monotonic() + STALE
            return self._present()

    def stop(self) -> None:
        with self._news:
            self._command = None
            self._wheels.stop(self._base)

    def halted(self) -> bool:
        return self._command is None

    def finish(self) -> None:
        """A goal serves one episode, so that a robot never sets off again by itself."""
        with self._news:
            self.stop()
            self._sensors.goal = None

    def close(self) -> None:
        self.stop()
        self._closing = True
        self._watcher.join()
        self._wheels.flush()
        if self._brake is not None:
            self._brake.close()

    def _adopt(self, profile: RobotProfile) -> None:
        self.profile = profile
        self._sensors.describe(profile)
        self._sensors.stale_after = max(STALE, 1.5 * profile.step) if self._told else STALE

    def _present(self) -> SensorSnapshot:
        """Return how the running episode stands. A simulator sends a profile as each begins."""
        self._await(self._lacking)
        if self._resettable and self._sensors.latest["profile"].header != self.profile.header:
            raise GraphError(
                f"{self._link.name('profile')}: somebody else has reset or restarted the simulator"
            )
        return self._moment()

    def _moment(self) -> SensorSnapshot:
        """Its scan is the one that the guard would believe."""
        sensors, sweep, made_at = (
            self._sensors,
            self._monitor.scan,
            self._monitor.scan_pose.odometry,
        )
        moment, here = sensors.moment(self.profile), sensors.odometry.pose_at(sensors.present)
        assert sweep is not None
        moment.sweep = sweep if made_at == here else sweep.transformed(here.inverse() @ made_at)
        return moment

    def _observe(self) -> SensorSnapshot:
        moment = self._moment()
        self._base, self._due = moment.base, moment.stamp
        return moment

    def _await(self, complaint: WaitCheck) -> None:
        with self._news:
            self._link.wait_until(complaint, self._news.wait)

    def _await_news(self) -> None:
        """Wait for another scan and another odometry message."""
        latest = self._sensors.latest
        before = {topic: latest[topic] for topic in ("scan", "odom")}

        def complaint() -> str | None:
            unchanged = [topic for topic, message in before.items() if latest[topic] is message]
            return nothing_on(self._link, unchanged[0]) if unchanged else None

        self._await(complaint)

    def _await_episode(self, reply: Reset.Response) -> int:
        """Wait for the messages of a simulator's new episode, and return its first stamp."""
        self._await(lambda: behind(self._link, self._sensors, reply))
        time.sleep(_STRAGGLERS)
        return nanoseconds_of(reply.stamp)

    def _await_goal(self) -> None:
        topics = f"{self._link.name('goal_pose')} or {self._link.name('goal')}"
        lack = f"no goal has come on {topics}; publish one, or give `reset` or its hook one"
        with suppress(GraphError):
            return self._await(lambda: lack if self._sensors.goal is None else None)
        raise NoGoalError(lack)

    def _lacking(self, since: int = 0) -> str | None:
        if self._brake is not None and (unready := self._brake.unready()):
            return unready
        sensors = self._sensors
        if lack := sensors.missing_input(*self._streams) or sensors.unconnected(since):
            return lack
        return (
            fault.detail if (fault := self._monitor.fault()) else self._wheels.missing_subscriber()
        )

    def _unsafe(self) -> str | None:
        """Say why a robot may not be driven, unless it proves to be SocNav's simulator."""
        if "profile" in self._sensors.latest:
            return None
        if "humans" in self._needs:
            if self._link.name("cmd_vel").endswith("/joy_vel"):
                return None
            return (
                "SocNavGym's task has no limiter, so it drives another robot only through the "
                "guard; run `socnav deploy`, and remap cmd_vel to joy_vel"
            )
        if self._wish.robot is None and not Path(self._wish.scenario or "").is_file():
            return (
                "the robot's size and limits are unknown; set `robot` to a preset or a file, or "
                f"start a simulator that publishes {self._link.name('profile')}"
            )
        return None

    def _require_figures(self) -> None:
        """The limiter must not count on default figures. SocNavGym's task has the guard instead."""
        if self._wish.robot is not None:
            load_preset(self._wish.robot, real=True)
        elif "humans" not in self._needs:
            scenario = load_scenario(self._wish.scenario or {})
            require_stopping_parameters(scenario.robot, scenario.source)

    def _undelivered(self) -> str | None:
        for topic in ("profile", "obstacles"):
            expected = topic in self._needs or self._link.offered(topic)
            if expected and topic not in self._sensors.latest:
                return nothing_on(self._link, topic)
        return None

    def _unchanged(self, stamp: int) -> str | None:
        return nothing_on(self._link, "odom") if self._sensors.stamp == stamp else None

    def _send(self) -> None:
        assert self._command is not None
        if self._brake is not None:
            self._brake.report(driving=True)
        self._wheels.send(self._command, self._base, self._sensors.clock)
        self._sent_at = time.monotonic()

    def _watch(self) -> None:
        try:
            while not self._closing:
                self._link.wait_for_messages(_WATCH_PERIOD)
                with self._news:
                    self._link.take()
                    self._news.notify_all()
                    if self._brake is not None:
                        self._brake.report(driving=self._command is not None)
                    if self._command is None:
                        continue
                    now = time.monotonic()
                    if now > self._lapses_at or self._lacking():
                        self.stop()
                    elif now > self._sent_at + _REPEAT_PERIOD:
                        self._send()
        finally:
            self.stop()


def _goal(given: Any) -> GoalPoint:
    try:
        x, y, *frame = given
        goal = GoalPoint(float(x), float(y), *map(str, frame))
        if math.isfinite(goal.x) and math.isfinite(goal.y):
            return goal
    except (TypeError, ValueError):
        pass
    raise UsageError(f"goal: expected (x, y) or (x, y, frame), got {given!r}")
