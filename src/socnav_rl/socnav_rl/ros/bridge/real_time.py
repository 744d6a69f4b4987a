"""The bridge in real time: any simulator or robot that offers `scan`, `odom` and `cmd_vel`."""

import math
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from socnav_msgs.msg import RobotProfile

from socnav_rl.ros.bridge.brake import BrakeProcess
from socnav_rl.ros.bridge.plant import Plant, ResetHook, ResetRequest, Resetter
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
_REPEAT_PERIOD = 0.03  # a command is repeated, for bases with a command timeout
_COMPANION_WAIT = 0.003  # wait for the messages that are published along with the odometry
_SERVICE_DISCOVERY = 1.0
_BRAKE_START = 30.0

_EARLY = 0.05  # share of a step by which odometry may precede its end and still count


class RealTime(Plant):
    """A plant whose steps are timed by the odometry's stamps, at any simulation speed.

    A thread takes the messages, and stops the robot if an input is missing or `step` is not called.
    """

    def __init__(
        self,
        graph: GraphClient,
        world: ResetRequest,
        hook: ResetHook | None,
        needs: tuple[str, ...],
    ) -> None:
        self._graph, self._world, self._hook, self._needs = graph, world, hook, needs
        self._streams = [topic for topic in needs if topic != "obstacles"]
        self._resetter = Resetter(graph, world)
        graph.use_stock_names(base_of(world.robot))
        self._sensors = TaskSensors(graph)
        self._monitor = ScanMonitor(self._sensors, open_ground=True)
        self._cmd_vel = CmdVelPublisher(graph, profile=qos.REPEATED_COMMANDS)
        self._command: Velocity | None = None  # None while stopped
        self._brake: BrakeProcess | None = None
        self._expires_at = self._sent_at = 0.0
        self._base, self._due = "", 0
        self._arrived, self._closing = threading.Condition(), False
        self._watcher = threading.Thread(target=self._watch, name="socnav-bridge", daemon=True)
        self._watcher.start()

    def connect(self) -> None:
        sensors, world, needs = self._sensors, self._world, self._needs
        self._wait_until(lambda: None if "odom" in sensors.latest else sensors.missing_input())
        self._wait_until(self._cmd_vel.missing_subscriber)
        self._wait_until(lambda: sensors.missing_latched("profile", "obstacles", required=needs))
        self._wait_until(self._refusal)
        simulated = "profile" in sensors.latest
        if not simulated:  # SocNav's simulator stops the robot by itself when the bridge dies
            self._require_stopping_limits()
            self._brake = brake = BrakeProcess(self._graph.name("cmd_vel"), self._graph.network)
            self._graph.wait_until(brake.missing, time.sleep, _BRAKE_START)
        self._resettable = simulated and self._resetter.client.wait_for_service(_SERVICE_DISCOVERY)
        self._uses_simulators_profile = self._resettable or (
            simulated and world.robot is world.scenario is None
        )
        if self._resettable:
            self._set_profile(self._resetter.configure().robots[0])
        elif self._uses_simulators_profile:
            self._set_profile(sensors.latest["profile"])
        else:
            profile = load_profile(world.robot, world.scenario)
            profile.sees_legs |= world.robot is None  # the lidar's height is unknown
            self._set_profile(profile)
        self._wait_until(self._missing)

    def reset(self, seed: int | None, goal: Any) -> SensorSnapshot:
        self.stop()
        sensors, since = self._sensors, 0
        if self._hook is not None:
            hooked = self._hook(seed)
            goal = hooked if goal is None else goal
            for _ in range(2):  # the first readings may date from before the hook
                self._wait_until(sensors.missing_since("scan", "odom"))
        elif self._resettable:
            reply = self._resetter.reset(seed)
            self._wait_until(lambda: sensors.missing_after_reset(reply))
            time.sleep(_COMPANION_WAIT)
            since = nanoseconds_of(reply.stamp)
        with self._arrived:
            self._monitor.forget()
            if goal is not None:
                sensors.goal = _goal(goal)
            self._wait_until(lambda: self._missing(since))
            self._await_goal()
            self._wait_until(self._missing)
            if self._uses_simulators_profile:
                self._set_profile(sensors.latest["profile"])
            sensors.begin()
            snapshot = self._snapshot()
            self._base, self._due = snapshot.base, snapshot.stamp
            return snapshot

    def current_snapshot(self) -> SensorSnapshot:
        with self._arrived:
            return self._present()

    def step(self, command: Velocity, seconds: float) -> SensorSnapshot:
        sensors, length = self._sensors, round(seconds * 1e9)
        with self._arrived:
            began = sensors.stamp
            # Keep a regular period, unless that would leave a late command too little time.
            on_time = 0 <= began - self._due + _EARLY * length <= length / 2
            self._due = (self._due if on_time else began) + length
            self._command, self._expires_at = command, math.inf
            self._send()
            while began <= (stamp := sensors.stamp) < self._due - _EARLY * length:
                self._wait_until(lambda: self._missing() or self._unchanged(stamp))
        time.sleep(_COMPANION_WAIT)
        with self._arrived:
            self._expires_at = time.monotonic() + STALE
            return self._present()

    def stop(self) -> None:
        with self._arrived:
            self._command = None
            self._cmd_vel.stop(self._base)

    def halted(self) -> bool:
        return self._command is None

    def finish(self) -> None:
        """Stop, and forget the goal, so that a robot never sets off again by itself."""
        with self._arrived:
            self.stop()
            self._sensors.goal = None

    def close(self) -> None:
        self.stop()
        self._closing = True
        self._watcher.join()
        self._cmd_vel.flush()
        if self._brake is not None:
            self._brake.close()

    def _set_profile(self, profile: RobotProfile) -> None:
        self.profile = profile
        self._sensors.set_profile(profile)
        self._sensors.stale_after = (
            max(STALE, 1.5 * profile.step) if self._uses_simulators_profile else STALE
        )

    def _present(self) -> SensorSnapshot:
        """Return the episode's state. A new profile means that the simulator has been reset."""
        self._wait_until(self._missing)
        if self._resettable and self._sensors.latest["profile"].header != self.profile.header:
            raise GraphError(
                f"{self._graph.name('profile')}: somebody else has reset or restarted the simulator"
            )
        return self._snapshot()

    def _snapshot(self) -> SensorSnapshot:
        """Return a snapshot with the scan that the guard would accept."""
        sensors, sweep = self._sensors, self._monitor.scan
        made_at = self._monitor.scan_pose.odometry
        snapshot, here = sensors.snapshot(self.profile), sensors.odometry.pose_at(sensors.present)
        assert sweep is not None
        snapshot.sweep = sweep if made_at == here else sweep.transformed(here.inverse() @ made_at)
        return snapshot

    def _wait_until(self, missing: WaitCheck) -> None:
        with self._arrived:
            self._graph.wait_until(missing, self._arrived.wait)

    def _await_goal(self) -> None:
        topics = f"{self._graph.name('goal_pose')} or {self._graph.name('goal')}"
        reason = f"no goal has come on {topics}; publish one, or give `reset` or its hook one"
        with suppress(GraphError):
            return self._wait_until(lambda: reason if self._sensors.goal is None else None)
        raise NoGoalError(reason)

    def _missing(self, since: int = 0) -> str | None:
        if self._brake is not None and (unready := self._brake.missing()):
            return unready
        sensors = self._sensors
        if reason := sensors.missing_input(*self._streams) or sensors.missing_transform(since):
            return reason
        return (
            fault.detail if (fault := self._monitor.fault()) else self._cmd_vel.missing_subscriber()
        )

    def _refusal(self) -> str | None:
        """Return why the robot must not be driven, if it is not SocNav's simulator."""
        if "profile" in self._sensors.latest:
            return None
        if "humans" in self._needs:
            if self._graph.name("cmd_vel").endswith("/joy_vel"):
                return None
            return (
                "SocNavGym's task has no limiter, so it drives another robot only through the "
                "guard; run `socnav deploy`, and remap cmd_vel to joy_vel"
            )
        if self._world.robot is None and not Path(self._world.scenario or "").is_file():
            return (
                "the robot's size and limits are unknown; set `robot` to a preset or a file, or "
                f"start a simulator that publishes {self._graph.name('profile')}"
            )
        return None

    def _require_stopping_limits(self) -> None:
        """The limiter must not rely on default limits. SocNavGym's task uses the guard instead."""
        if self._world.robot is not None:
            load_preset(self._world.robot, real=True)
        elif "humans" not in self._needs:
            scenario = load_scenario(self._world.scenario or {})
            require_stopping_parameters(scenario.robot, scenario.source)

    def _unchanged(self, stamp: int) -> str | None:
        return self._sensors.silence(["odom"]) if self._sensors.stamp == stamp else None

    def _send(self) -> None:
        assert self._command is not None
        if self._brake is not None:
            self._brake.report(driving=True)
        self._cmd_vel.send(self._command, self._base, self._sensors.clock)
        self._sent_at = time.monotonic()

    def _watch(self) -> None:
        try:
            while not self._closing:
                self._graph.wait_for_messages(_WATCH_PERIOD)
                with self._arrived:
                    self._graph.take()
                    self._arrived.notify_all()
                    if self._brake is not None:
                        self._brake.report(driving=self._command is not None)
                    if self._command is None:
                        continue
                    now = time.monotonic()
                    if now > self._expires_at or self._missing():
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
