"""The guard node: the only node that publishes motion commands to the base."""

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
from socnav_rl.ros.robot.readings import grid_of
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

_STANDING = 0.03, 0.03, 0.1  # m/s, m/s and rad/s; a slower velocity is odometry noise
_EARLY = 0.005  # seconds by which a repeat may be early, since the loop wakes every 0.01
_REPEAT_OVER_NETWORK = 0.015  # seconds; a base that misses a command keeps the last one
_PERIODS = 0.02, 0.5  # seconds; the range of control periods that a policy may declare


def main() -> None:
    run(sys.argv, {})


def run(arguments: Sequence[str], overrides: Mapping[str, Any]) -> None:
    """Run until shutdown. `overrides` are parameters that override the ROS arguments."""
    with start_node(
        "guard", arguments, overrides, RobotParameters, shutdown_signals=QUIT_AND_SUSPEND
    ) as process:
        node, settings = process.node, process.parameters
        graph = ClockedGraph(node)
        guard = process.stack.enter_context(closing(Guard(graph, settings)))
        drives = "a dry run, which sends nothing to" if settings.dry_run else "guarding"
        node.get_logger().info(f"Ready: {drives} {graph.name('cmd_vel')}")
        process.spin(guard.update)


class Guard:
    """Connects the guard's decision to the robot's topics."""

    def __init__(self, graph: ClockedGraph, settings: RobotParameters) -> None:
        self._graph, self._settings = graph, settings
        graph.use_stock_names(base := base_of(settings.robot))
        # Subscribed first and so taken first: the scan that led to a command is then taken with it.
        graph.subscribe(msg.Wish, "policy/wish", qos.ANY_STREAM, self._on_policy_command)
        self._robot, self._status = ProfileSource(graph, settings), StatusPublisher(graph.node)
        self._sensors = SensorSubscriptions(graph, settings.timeout, settings.extra_delay / 2)
        self._sensors.set_profile(self._robot.profile)
        self._core, self._stop_burst = GuardCore(self._sensors, settings), StopBurst()
        self._arbiter, self._limiter = self._core.arbiter, self._core.limiter
        self._cmd_vel = None
        if not settings.dry_run:
            self._cmd_vel = CmdVelPublisher(graph, settings.command_type, self._on_other_command)
        self._repeat_after = 1 / base.command_rate
        if settings.extra_delay:
            self._repeat_after = min(self._repeat_after, _REPEAT_OVER_NETWORK)
        self._goal, self._people = 0, ""  # of the policy's last command, for the status
        self._new_command, self._sent_at = False, -math.inf
        self._published: object = None  # a summary of the last status
        graph.subscribe(OccupancyGrid, "map", qos.LATCHED, self._on_map)
        # SocNav's simulator sends a profile at each reset. The same seed repeats its scans exactly,
        # which must not be mistaken for a frozen lidar.
        graph.subscribe(
            msg.RobotProfile, "profile", qos.LATCHED, lambda _: self._core.monitor.forget()
        )
        graph.subscribe(Twist, "joy_vel", qos.ANY_STREAM, self._on_joystick)
        self._stops = StopInputs(
            graph,
            base,
            lambda cause: self._arbiter.on_estop(graph.now(), cause),
            lambda cause: self._arbiter.on_other_commander(graph.now(), cause),
        )

    def update(self) -> None:
        """Decide on the latest inputs and timeouts, and publish the command and the status."""
        self._stops.update()
        now, last = self._graph.now(), self._core.decision
        no_subscriber = None if self._cmd_vel is None else self._cmd_vel.missing_subscriber()
        self._sensors.set_profile(self._robot.profile)
        no_base = InputFault("no_base", no_subscriber) if no_subscriber else None
        commanded = self._core.decide(self._new_command, self._setup_fault(), no_base)
        decision, self._new_command = self._core.decision, False
        if decision.state == "estop" and last.state != "estop":
            self._stop_burst.restart()
        elif decision.state == "yielding":
            self._stop_burst.hand_over()

        if self._cmd_vel is not None:
            sensors = self._sensors
            if decision.velocity is None:
                if not no_subscriber and self._stop_burst.take(time.monotonic(), self._standing):
                    self._cmd_vel.send(STOP, self._frame, 0)
            elif commanded or now - self._sent_at >= self._repeat_after - _EARLY:
                self._cmd_vel.send(self._limiter.command, sensors.base, sensors.clock)
                self._sent_at = now
                self._stop_burst.note_driving()
        self._publish_status(commanded)

    def close(self) -> None:
        """Leave the robot stopped, whatever has ended the guard."""
        if self._cmd_vel is not None and self._core.decision.state != "yielding":
            self._cmd_vel.stop(self._frame)
            self._cmd_vel.flush()
        self._core.decision = GuardDecision("shutdown", "the guard has shut down")
        self._limiter.halt(0.0)
        self._publish_status(commanded=True)

    @property
    def _frame(self) -> str:
        return self._sensors.base if "odom" in self._sensors.latest else frames.MAP

    @property
    def _standing(self) -> bool:
        pairs = zip(self._sensors.velocity, _STANDING, strict=True)
        return self._sensors.fresh("odom") and all(abs(part) < noise for part, noise in pairs)

    def _setup_fault(self) -> InputFault | None:
        if stalled := self._graph.stalled_clock(self._settings.timeout):
            return InputFault("clock", stalled)
        return None if self._robot.profile else InputFault("no_robot", self._robot.unknown)

    def _publish_status(self, commanded: bool) -> None:
        (state, detail), limiter, arbiter = self._core.status(), self._limiter, self._arbiter
        ready = self._core.decision.state in READY_STATES and arbiter.permit_known
        summary = state, detail, ready, self._goal, arbiter.permit, self._people
        if not (commanded or summary != self._published or self._status.due):
            return
        self._published = summary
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
        self._status.send(status)

    def _on_policy_command(self, message: msg.Wish) -> None:
        velocity = velocity_of(message.velocity) if message.state == msg.Wish.DRIVING else None
        arrived = message.state == msg.Wish.ARRIVED
        command = PolicyCommand(message.permit, velocity, arrived, message.lack)
        self._arbiter.on_policy_command(self._graph.now(), command)
        self._goal, self._people, self._new_command = message.goal, message.people, True
        if math.isfinite(message.period):
            self._limiter.period = min(max(message.period, _PERIODS[0]), _PERIODS[1])

    def _on_map(self, message: OccupancyGrid) -> None:
        self._core.monitor.map = grid_of(message)

    def _on_joystick(self, message: Twist) -> None:
        self._arbiter.on_joystick(self._graph.now(), velocity_of(message))
        self._new_command = True

    def _on_other_command(self, command: Velocity) -> None:
        self._arbiter.on_other_commander(self._graph.now())
        if self._stops.button_held and command != STOP:
            self._stop_burst.restart()
