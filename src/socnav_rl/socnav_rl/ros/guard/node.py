"""The guard's node, which alone commands the base."""

import math
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any

from geometry_msgs.msg import Twist
from socnav_msgs import msg

from socnav_rl.ros.body import Body
from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.guard.governor import Governor
from socnav_rl.ros.guard.repeats import Repeats
from socnav_rl.ros.guard.reports import Reports
from socnav_rl.ros.guard.sight import blindness, require_on_robot
from socnav_rl.ros.guard.stop_inputs import StopInputs
from socnav_rl.ros.guard.warden import AT_EASE, STOP, Velocity, Verdict, Warden, Wish
from socnav_rl.ros.guard.zeros import Zeros
from socnav_rl.ros.onboard import Onboard
from socnav_rl.ros.parameters import Settings
from socnav_rl.ros.station import Station
from socnav_rl.ros.topic_names import base_of
from socnav_rl.ros.wheels import Wheels, twist_message
from socnav_sim.ros import frames, qos
from socnav_sim.ros.conversions import header, velocity_of
from socnav_sim.ros.parameters import declare_parameters
from socnav_sim.ros.process import Interruption, open_node
from socnav_sim.scenario.documents import validate

_STANDING = 0.03, 0.03, 0.1  # below which a velocity is the odometry's noise
_BLOCKED_AFTER = 1.0  # seconds
_PERIODS = 0.02, 0.5  # the least and the greatest that a wish can name


def main() -> None:
    run(sys.argv, {})


def run(arguments: Sequence[str], overrides: Mapping[str, Any]) -> None:
    """Guard until interrupted. `overrides` are parameters that win over the ROS arguments."""
    validate(Settings, dict(overrides), "parameters")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        interruption = Interruption()
        for number in (signal.SIGQUIT, signal.SIGTSTP):  # a suspended guard could stop nothing
            signal.signal(number, signal.getsignal(signal.SIGTERM))
        node = stack.enter_context(open_node("guard", arguments, overrides))
        settings = declare_parameters(node, Settings)
        station = stack.enter_context(closing(Station(node)))
        guard = stack.enter_context(closing(Guard(station, settings)))
        drives = "a dry run, which sends nothing to" if settings.dry_run else "guarding"
        node.get_logger().info(f"Ready: {drives} {station.name('cmd_vel')}")
        station.serve(guard.act, interruption)


class Guard:
    """Takes the warden's verdict through the governor to the wheels."""

    def __init__(self, station: Station, settings: Settings) -> None:
        self._station, self._settings = station, settings
        station.use_stock_names(base := base_of(settings.robot))
        # Wishes are taken first, so that the scan that led to one is taken with it.
        station.subscribe(msg.Wish, "policy/wish", qos.ANY_STREAM, self._on_wish)
        self._body, self._governor = Body(station, settings), Governor()
        self._warden, self._zeros = Warden(settings.timeout, settings.patience), Zeros()
        self._onboard, self._reports = Onboard(station, settings.timeout), Reports(station.node)
        self._wheels, self._repeats = None, Repeats()
        if not settings.dry_run:
            self._wheels = Wheels(station, settings.command_type, self._on_rival)
        self._verdict = Verdict("", "")
        self._told: object = None
        self._people = ""
        self._goal, self._asked, self._free_at = 0, False, 0.0
        self._sighted: tuple[Any, str | None] = None, None
        station.subscribe(Twist, "joy_vel", qos.ANY_STREAM, self._on_joystick)
        self._stops = StopInputs(
            station,
            base,
            lambda cause: self._warden.hear_estop(station.now(), cause),
            lambda cause: self._warden.hear_rival(station.now(), cause),
        )

    def act(self) -> None:
        """Decide on what has arrived, and on what has not."""
        self._stops.update()
        now, last = self._station.now(), self._verdict
        deafness = None if self._wheels is None else self._wheels.deafness()
        self._verdict = verdict = self._warden.judge(now, self._fault(deafness))
        if verdict.state == "estop" and last.state != "estop":
            self._zeros.renew()
        elif verdict.state == "yielding":
            self._zeros.give_way()

        commanded = False
        if verdict.velocity is None:
            self._stop(heard=not deafness)
        elif self._asked or last.velocity is None or self._governor.overdue(self._robots_time):
            self._drive(verdict.velocity)
            self._repeats.note(now, self._governor.period)
            commanded = True
        elif self._settings.extra_delay and self._repeats.take(now):
            self._send_command()
        self._asked = False
        self._report(now, commanded)

    def close(self) -> None:
        """Leave the robot stopped, whatever has ended the guard."""
        if self._wheels is not None and self._verdict.state != "yielding":
            self._wheels.stop(self._frame)
            self._wheels.flush()
        self._verdict = Verdict("shutdown", "the guard has shut down")
        self._governor.halt(0.0)
        self._report(0.0, commanded=True)

    @property
    def _frame(self) -> str:
        return self._onboard.base if "odom" in self._onboard.latest else frames.MAP

    @property
    def _robots_time(self) -> float:
        return self._onboard.clock / 1e9 if "odom" in self._onboard.latest else 0.0

    def _fault(self, deafness: str | None) -> Verdict | None:
        onboard, profile, timeout = self._onboard, self._body.profile, self._settings.timeout
        lacks = {
            "clock": self._station.standstill(timeout),
            "no_robot": None if profile else self._body.unknown,
            "odometry": onboard.silence_of("odom"),
            "scan": onboard.silence_of("scan") or self._blindness(),
            "no_base": deafness,
        }
        for state, lack in lacks.items():
            if lack is not None:
                return Verdict(state, lack)
        try:
            onboard.tf.require_fresh(onboard.base, onboard.laser, timeout)
            assert profile is not None
            require_on_robot(onboard, profile.radius)
        except GraphError as error:
            return Verdict("transform", str(error))
        return None

    def _blindness(self) -> str | None:
        if (scan := self._onboard.latest["scan"]) is not self._sighted[0]:
            self._sighted = scan, blindness(scan, self._settings.open_ground)
        return self._sighted[1] and f"{self._station.name('scan')} {self._sighted[1]}"

    def _drive(self, wished: Velocity) -> None:
        onboard, profile, clock = self._onboard, self._body.profile, self._onboard.clock
        assert profile is not None
        # The limiter sets out from the odometry's instant, since the robot may have sped up since.
        robots, age = onboard.robots(profile, onboard.odom_frame), (clock - onboard.stamp) / 1e9
        # A stamp from the future would have the scan made farther along, and so make room.
        sweep = onboard.sweep(onboard.stamp + onboard.scan_lead)
        self._governor.limit(clock / 1e9, wished, robots, profile.tick, sweep, age)
        self._send_command()
        self._zeros.note_driving()

    def _send_command(self) -> None:
        if self._wheels is not None:
            self._wheels.send(self._governor.command, self._onboard.base, self._onboard.clock)

    def _stop(self, heard: bool) -> None:
        onboard = self._onboard
        self._governor.halt(self._robots_time)
        standing = onboard.fresh("odom") and all(
            abs(part) < noise for part, noise in zip(onboard.velocity, _STANDING, strict=True)
        )
        if self._wheels is not None and heard and self._zeros.take(time.monotonic(), standing):
            self._wheels.send(STOP, self._frame, 0)

    def _report(self, now: float, commanded: bool) -> None:
        (state, detail, _), governor, warden = self._verdict, self._governor, self._warden
        ready = state in AT_EASE and warden.agreed
        if not governor.limited or any(governor.command[:2]):
            self._free_at = now
        elif now - self._free_at > _BLOCKED_AFTER and state == "driving":
            state, detail = "blocked", "something is in the way, or the lidar cannot see the way"
        told = state, detail, ready, self._goal, warden.permit, self._people
        if not (commanded or told != self._told or self._reports.due):
            return
        self._told = told
        status = msg.GuardStatus(
            header=header(self._frame, round(self._robots_time * 1e9)),
            state=state,
            detail=detail,
            command=twist_message(governor.command),
            limited=governor.limited,
            ready=ready,
            dry_run=self._settings.dry_run,
            goal=self._goal,
            permit=warden.permit,
            people=self._people,
        )
        self._reports.send(status)

    def _on_wish(self, message: msg.Wish) -> None:
        velocity = velocity_of(message.velocity) if message.state == msg.Wish.DRIVING else None
        wish = Wish(message.permit, velocity, message.state == msg.Wish.ARRIVED, message.lack)
        self._warden.hear_wish(self._station.now(), wish)
        self._goal, self._people, self._asked = message.goal, message.people, True
        if math.isfinite(message.period):
            self._governor.period = min(max(message.period, _PERIODS[0]), _PERIODS[1])

    def _on_joystick(self, message: Twist) -> None:
        self._warden.hear_joystick(self._station.now(), velocity_of(message))
        self._asked = True

    def _on_rival(self, command: Velocity) -> None:
        self._warden.hear_rival(self._station.now())
        if self._stops.button_held and command != STOP:
            self._zeros.renew()
