"""The policy's node. It commands nothing: the guard decides what becomes of its wishes."""

import math
import os
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any

from geometry_msgs.msg import PoseStamped
from socnav_msgs.msg import GuardStatus, RobotProfile, Wish
from std_msgs.msg import Empty

from socnav_rl.policies.card import NAVIGATION, PolicyError
from socnav_rl.policies.runner import Runner, load_policy
from socnav_rl.ros.body import Body
from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.guard.warden import STOP, TAKEOVERS, Velocity
from socnav_rl.ros.onboard import goal_of
from socnav_rl.ros.parameters import Settings
from socnav_rl.ros.policy.cadence import Cadence
from socnav_rl.ros.policy.navigator import Navigator
from socnav_rl.ros.policy.reports import Reports
from socnav_rl.ros.precedence import Precedence
from socnav_rl.ros.station import Station
from socnav_rl.ros.topic_names import base_of
from socnav_rl.ros.wheels import fill_twist
from socnav_rl.tasks.navigation.percept import BODY_FIELDS
from socnav_sim.ros import qos
from socnav_sim.ros.conversions import velocity_of
from socnav_sim.ros.parameters import declare_parameters
from socnav_sim.ros.process import Interruption, open_node
from socnav_sim.scenario.documents import validate

_HEARTBEAT = 0.09  # seconds between wishes while it takes no steps
_HELD_UP = "the policy node has been held up"


def main() -> None:
    run(sys.argv, {})


def run(arguments: Sequence[str], overrides: Mapping[str, Any]) -> None:
    """Run until interrupted. `overrides` are parameters that win over the ROS arguments."""
    validate(Settings, dict(overrides), "parameters")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        interruption = Interruption()
        node = stack.enter_context(open_node("policy", arguments, overrides))
        settings = declare_parameters(node, Settings)
        runner = load_for_robot(settings)
        station = stack.enter_context(closing(Station(node)))
        driver = stack.enter_context(closing(Driver(station, settings, runner)))
        node.get_logger().info(f"Ready: {runner.source}; goals go to {station.name('goal_pose')}")
        station.serve(driver.act, interruption)


def load_for_robot(settings: Settings) -> Runner:
    runner = load_policy(settings.policy)
    runner.check(NAVIGATION)
    if 1.5 * runner.card.period > settings.timeout:
        raise PolicyError(
            f"{runner.source}: it acts only every {runner.card.period:g} s, which is too seldom "
            f"for a `timeout` of {settings.timeout:g} s"
        )
    return runner


def misfits_of(runner: Runner, profile: RobotProfile) -> list[str]:
    """Refuse a policy for another drive, and say which limits lie outside its training."""
    runner.check(NAVIGATION, drive="holonomic" if profile.holonomic else "differential")
    limits = {name: getattr(profile, name) for name in BODY_FIELDS}
    return runner.card.unfamiliar(limits | {"delay": profile.delay_ticks * profile.tick})


class Driver:
    """Takes goals, and steps the policy until one is reached or the guard cancels it."""

    def __init__(self, station: Station, settings: Settings, runner: Runner) -> None:
        self._station, self._runner, self._log = station, runner, station.node.get_logger()
        station.use_stock_names(base_of(settings.robot))
        self._body, self._fitted, self._misfits = Body(station, settings), None, [""]
        self._check_fit()
        self._navigator = Navigator(station, settings, runner.card)
        runner([0.0] * self._navigator.pilot.size)  # since the first call is slow
        self._cadence, self._reports = Cadence(runner.card.period), Reports(station.node)
        self._wish = Wish(period=runner.card.period)
        self._guard: GuardStatus | None = None
        self._order: PoseStamped | None = None
        self._precedence, self._cancelled, self._afresh = Precedence(), False, True
        self._told: object = None
        self._told_at = self._woke_at = -math.inf
        self._timeout, self._acted_at = settings.timeout, math.inf
        self._wishes = station.advertise(Wish, "policy/wish", qos.STREAM)
        station.subscribe(GuardStatus, "guard/status", qos.ANY_STREAM, self._on_status)
        # Cancellations are taken first, so that a goal that came before one is not left for later.
        # They are all alike, so none may be sifted out as another's twin.
        for profile in (qos.ANY_STREAM, qos.STREAM):
            station.subscribe(Empty, "cancel_goal", profile, self._on_cancellation)
        station.subscribe_surely(PoseStamped, "goal_pose", self._on_goal)

    def act(self) -> None:
        """Take a step if one is due, and otherwise tell the guard how things stand."""
        self._check_fit()
        backlog = self._backlog()
        self._follow_orders(backlog)
        navigator, profile = self._navigator, self._body.profile
        lack = backlog or (self._body.unknown if profile is None else navigator.lack(profile))
        try:
            if lack is None and navigator.goal is not None and self._step(profile):
                return
        except GraphError as error:
            lack = str(error)
        if lack is not None or navigator.goal is None:
            self._afresh = True
            self._wait(lack or "")

    def close(self) -> None:
        self._end(Wish.IDLE)
        self._send(STOP, "the policy node has shut down")
        self._navigator.floor.close()

    def _check_fit(self) -> None:
        if (profile := self._body.profile) is self._fitted:
            return
        misfits = misfits_of(self._runner, profile)
        if misfits and misfits != self._misfits:
            self._log.warning(f"The policy may drive this robot badly: {'; '.join(misfits)}")
        self._fitted, self._misfits = profile, misfits

    def _backlog(self) -> str | None:
        """Say so while messages may be ones that have waited for this process.

        They look new, and an emergency stop may have come and gone since a goal among them.
        """
        now = self._station.now()
        if now - self._acted_at > self._timeout and not self._station.simulated:
            self._woke_at = now
        self._acted_at = now
        return _HELD_UP if now - self._woke_at < self._timeout else None

    def _follow_orders(self, backlog: str | None) -> None:
        order, self._order = self._order, None
        cancelled, self._cancelled = self._cancelled, False
        if self._guard is not None and self._guard.permit != self._wish.permit:
            self._wish.permit = self._guard.permit
            self._end(Wish.IDLE)
        if cancelled:
            self._end(Wish.IDLE)
        elif order is not None:
            self._take_goal(order, backlog)

    def _take_goal(self, message: PoseStamped, backlog: str | None) -> None:
        goal, refusal = goal_of(message), "the guard has not been heard from"
        if self._guard is not None:
            refusal = backlog or TAKEOVERS.get(self._guard.state, "")
        if goal is None or refusal:
            self._log.warning(f"A goal is refused: {refusal or 'its position is not finite'}")
            self._end(Wish.IDLE)
            return
        self._navigator.head_for(goal)
        self._wish.goal, self._wish.state, self._afresh = self._wish.goal + 1, Wish.DRIVING, True
        self._log.info(f"Goal {self._wish.goal}: ({goal.x:.2f}, {goal.y:.2f}) in {goal.frame!r}")

    def _end(self, state: int) -> None:
        self._navigator.head_for(None)
        self._wish.state = state

    def _step(self, profile: RobotProfile) -> bool:
        navigator, onboard = self._navigator, self._navigator.onboard
        if self._afresh:
            self._cadence.restart()
        if not self._cadence.take(onboard.clock / 1e9, onboard.stamp_on("scan") / 1e9):
            return False
        robots = navigator.locate(profile)
        if robots["arrived"].item():
            self._end(Wish.ARRIVED)
            return False
        assert self._guard is not None
        sent = velocity_of(self._guard.command)
        observation = navigator.observe(robots, profile.tick, sent, self._afresh)
        forward, leftward, turn = self._runner(observation, drive="holonomic").tolist()
        speed, self._afresh = profile.max_speed, False
        self._send((forward * speed, leftward * speed, turn * profile.max_yaw_rate), "")
        os.sched_yield()  # the guard may be waiting for this very core
        self._reports.observed(observation, navigator.pilot.layout, robots, navigator.world)
        return True

    def _wait(self, lack: str) -> None:
        wish = self._wish
        changed = (wish.permit, wish.goal, wish.state, lack) != self._told
        if changed or self._station.now() - self._told_at >= _HEARTBEAT:
            self._send(STOP, lack)
            self._reports.erase()

    def _send(self, velocity: Velocity, lack: str) -> None:
        wish = self._wish
        wish.lack = lack
        fill_twist(wish.velocity, velocity)
        self._wishes.publish(wish)
        self._told, self._told_at = (wish.permit, wish.goal, wish.state, lack), self._station.now()

    def _on_status(self, message: GuardStatus) -> None:
        if self._guard is not None and message.permit != self._guard.permit:
            self._note_order()  # the guard's cancellation
        self._guard = message

    def _on_cancellation(self, _: Empty) -> None:
        self._note_order()
        self._cancelled = True

    def _on_goal(self, message: PoseStamped) -> None:
        if self._note_order():
            self._order = message
        else:
            complaint = "A goal is ignored: by its sender's clock, a stop or a goal came after it"
            self._log.warning(complaint, throttle_duration_sec=1)

    def _note_order(self) -> bool:
        return self._precedence.note(self._station.sent_at, time.monotonic())
