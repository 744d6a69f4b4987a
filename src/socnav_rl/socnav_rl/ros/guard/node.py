"""The guard's node, which alone commands the base."""

import math
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from geometry_msgs.msg import Twist
from nav_msgs.msg import OccupancyGrid
from socnav_msgs import msg

from socnav_rl.ros.guard.arbiter import READY_STATES, GuardDecision, PolicyCommand
from socnav_rl.ros.guard.core import GuardCore, StopBurst
from socnav_rl.ros.guard.monitor import InputFault
from socnav_rl.ros.guard.status import StatusPublisher
from socnav_rl.ros.guard.stop_inputs import StopInputs
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.readings import read_grid
from socnav_rl.ros.robot_io.body import ProfileSource, base_of
from socnav_rl.ros.robot_io.cmd_vel import CmdVelPublisher, twist_message
from socnav_rl.ros.robot_io.graph import ClockedGraph
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_rl.ros.robot_io.sensors import SensorSubscriptions
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.conversions import header, velocity_of
from socnav_sim.ros.messages.frames import Velocity
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.node import QUIT_AND_SUSPEND, start_node

_STANDING = 0.03, 0.03, 0.1  # below which a velocity is the odometry's noise
_EARLY = 0.005  # seconds by which a repeat may be early, since the loop wakes every 0.01
_REPEAT_OVER_NETWORK = 0.015  # seconds; a base that misses a command goes on with the last
_PERIODS = 0.02, 0.5  # the least and the greatest that a wish can name


def main() -> None:
    run(sys.argv, {})


def run(arguments: Sequence[str], overrides: Mapping[str, Any]) -> None:
    """Guard until interrupted. `overrides` are parameters that win over the ROS arguments."""
    with start_node(
        "guard", arguments, overrides, RobotParameters, shutdown_signals=QUIT_AND_SUSPEND
    ) as process:
        node, settings = process.node, process.parameters
        station = ClockedGraph(node)
        guard = process.stack.enter_context(closing(Guard(station, settings)))
        drives = "a dry run, which sends nothing to" if settings.dry_run else "guarding"
        node.get_logger().info(f"Ready: {drives} {station.name('cmd_vel')}")
        process.spin(guard.act)


class Guard:
    """Connects the guard's decision to the robot's topics."""

    def __init__(self, station: ClockedGraph, settings: RobotParameters) -> None:
        self._station, self._settings = station, settings
        station.use_stock_names(base := base_of(settings.robot))
        # Wishes are taken first, so that the scan that led to one is taken with it.
        station.subscribe(msg.Wish, "policy/wish", qos.ANY_STREAM, self._on_wish)
        self._body, self._reports = ProfileSource(station, settings), StatusPublisher(station.node)
        self._onboard = SensorSubscriptions(station, settings.timeout, settings.extra_delay / 2)
        self._onboard.describe(self._body.profile)
        self._core, self._stop_burst = GuardCore(self._onboard, settings), StopBurst()
        self._arbiter, self._limiter = self._core.arbiter, self._core.limiter
        self._wheels = None
        if not settings.dry_run:
            self._wheels = CmdVelPublisher(station, settings.command_type, self._on_rival)
        self._repeat_after = min(
            1 / base.command_rate, _REPEAT_OVER_NETWORK if settings.extra_delay else math.inf
        )
        self._told: object = None
        self._goal, self._asked, self._sent_at = 0, False, -math.inf
        self._people = ""
        station.subscribe(OccupancyGrid, "map", qos.LATCHED, self._on_map, raw=True)
        # SocNav's simulator sends one as each episode begins, and a seed repeats its scans exactly.
        station.subscribe(
            msg.RobotProfile, "profile", qos.LATCHED, lambda _: self._core.monitor.forget()
        )
        station.subscribe(Twist, "joy_vel", qos.ANY_STREAM, self._on_joystick)
        self._stops = StopInputs(
            station,
            base,
            lambda cause: self._arbiter.on_estop(station.now(), cause),
            lambda cause: self._arbiter.on_other_commander(station.now(), cause),
        )

    def act(self) -> None:
        """Decide on what has arrived, and on what has not."""
        self._stops.update()
        now, last = self._station.now(), self._core.decision
        deafness = None if self._wheels is None else self._wheels.missing_subscriber()
        self._onboard.describe(self._body.profile)
        no_base = InputFault("no_base", deafness) if deafness else None
        commanded, self._asked = self._core.decide(self._asked, self._lack(), no_base), False
        verdict = self._core.decision
        if verdict.state == "estop" and last.state != "estop":
            self._stop_burst.restart()
        elif verdict.state == "yielding":
            self._stop_burst.hand_over()

        if verdict.velocity is None:
            self._stop(heard=not deafness)
        elif commanded or now - self._sent_at >= self._repeat_after - _EARLY:
            self._send_command()
            self._sent_at = now
            self._stop_burst.note_driving()
        self._report(commanded)

    def close(self) -> None:
        """Leave the robot stopped, whatever has ended the guard."""
        if self._wheels is not None and self._core.decision.state != "yielding":
            self._wheels.stop(self._frame)
            self._wheels.flush()
        self._core.decision = GuardDecision("shutdown", "the guard has shut down")
        self._limiter.halt(0.0)
        self._report(commanded=True)

    @property
    def _frame(self) -> str:
        return self._onboard.base if "odom" in self._onboard.latest else frames.MAP

    def _lack(self) -> InputFault | None:
        if standstill := self._station.stalled_clock(self._settings.timeout):
            return InputFault("clock", standstill)
        return None if self._body.profile else InputFault("no_robot", self._body.unknown)

    def _send_command(self) -> None:
        if self._wheels is not None:
            self._wheels.send(self._limiter.command, self._onboard.base, self._onboard.clock)

    def _stop(self, heard: bool) -> None:
        onboard = self._onboard
        standing = onboard.fresh("odom") and all(
            abs(part) < noise for part, noise in zip(onboard.velocity, _STANDING, strict=True)
        )
        if self._wheels is not None and heard and self._stop_burst.take(time.monotonic(), standing):
            self._wheels.send(STOP, self._frame, 0)

    def _report(self, commanded: bool) -> None:
        (state, detail), limiter, arbiter = self._core.status(), self._limiter, self._arbiter
        ready = self._core.decision.state in READY_STATES and arbiter.permit_known
        told = state, detail, ready, self._goal, arbiter.permit, self._people
        if not (commanded or told != self._told or self._reports.due):
            return
        self._told = told
        status = msg.GuardStatus(
            header=header(self._frame, round(self._core.time * 1e9)),
            state=state,
            detail=detail,
            command=twist_message(limiter.command),
            limited=limiter.limited,
            ready=ready,
            dry_run=self._settings.dry_run,
            goal=self._goal,
            permit=arbiter.permit,
            people=self._people,
        )
        self._reports.send(status)

    def _on_wish(self, message: msg.Wish) -> None:
        velocity = velocity_of(message.velocity) if message.state == msg.Wish.DRIVING else None
        wish = PolicyCommand(
            message.permit, velocity, message.state == msg.Wish.ARRIVED, message.lack
        )
        self._arbiter.on_policy_command(self._station.now(), wish)
        self._goal, self._people, self._asked = message.goal, message.people, True
        if math.isfinite(message.period):
            self._limiter.period = min(max(message.period, _PERIODS[0]), _PERIODS[1])

    def _on_map(self, data: bytes) -> None:
        self._core.monitor.map = read_grid(data)

    def _on_joystick(self, message: Twist) -> None:
        self._arbiter.on_joystick(self._station.now(), velocity_of(message))
        self._asked = True

    def _on_rival(self, command: Velocity) -> None:
        self._arbiter.on_other_commander(self._station.now())
        if self._stops.button_held and command != STOP:
            self._stop_burst.restart()
