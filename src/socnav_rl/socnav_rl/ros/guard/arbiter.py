"""Chooses whose command the robot follows, as twist_mux does, and says why it follows none."""

import math
import secrets
from typing import NamedTuple

from socnav_rl.ros.errors import Problem
from socnav_rl.ros.guard.monitor import InputFault
from socnav_rl.ros.robot.odometry import STOP
from socnav_sim.ros.messages.frames import Velocity

TAKEOVERS = {  # the states that cancel the goal, with their usual causes
    "estop": "the emergency stop is pressed",
    "yielding": "another node is commanding the base",
    "joystick": "the joystick has taken over",
}
READY_STATES = ("no_goal", "arrived", "driving")  # the robot would set off for a new goal

LIDAR = "lidar"  # the `people` field of Wish and GuardStatus, if there is no tracker or detector

_SOURCE_RANKS = {"tracks": 2, "detections": 1, LIDAR: 0}
_LOOK_AROUND = 0.0, 0.0, 0.6  # a turn on the spot, which tests the lidar
_YIELD_FOR = 1.0  # seconds after another node's last command


class PolicyCommand(NamedTuple):
    """What the policy node asks for in a socnav_msgs/Wish."""

    permit: int
    velocity: Velocity | None  # None while there is no goal
    arrived: bool = False
    waiting_for: str = ""  # why the policy cannot drive at present


class GuardDecision(NamedTuple):
    """The guard's state and its explanation. The robot may move only if `velocity` is set."""

    state: str
    detail: str
    velocity: Velocity | None = None


class CommandArbiter:
    """Ranks the emergency stop, other nodes that command the base, the joystick and the policy.

    The policy's command counts only if it carries the current `permit`, which the policy node
    copies when it accepts a goal. Drawing a new permit therefore cancels the goal even if messages
    are lost or late, and a guard that has just started follows no earlier goal.

    Times are seconds of arrival. An input expires after `timeout`, and a fault that lasts for
    `patience` cancels the goal.
    """

    def __init__(self, timeout: float, patience: float) -> None:
        self._timeout, self._patience = timeout, patience
        self.permit = secrets.randbits(64)
        self._policy, self._joystick = PolicyCommand(0, None), STOP
        self._arrivals = dict.fromkeys(("policy", *TAKEOVERS), -math.inf)
        self._estop_pressed = False
        self._joystick_lock = ""  # why the joystick must be released before it drives again
        self._takeover: str | None = None
        self._reasons = {state: Problem(cause) for state, cause in TAKEOVERS.items()}
        self._fault_free_at = -math.inf  # when there was last no fault, or no goal
        self._cancellation, self._may_look_around = "", False

    @property
    def permit_known(self) -> bool:
        """Whether the policy node has the current permit."""
        return self._policy.permit == self.permit

    @property
    def requested(self) -> Velocity | None:
        """The velocity that the policy or the joystick asks for, whether or not it is allowed."""
        velocity = self._joystick if self._takeover == "joystick" else self._policy.velocity
        return velocity if velocity and all(map(math.isfinite, velocity)) else None

    def cancel(self, cause: str, lock_joystick: bool = False) -> None:
        """Cancel the goal. With `lock_joystick`, the joystick must be released to drive again."""
        if self._has_goal:
            self._cancellation = str(Problem(f"goal cancelled: {cause}", "send the goal again"))
        if lock_joystick:
            self._joystick_lock = cause
        self.permit = secrets.randbits(64)

    def on_policy_command(self, now: float, command: PolicyCommand) -> None:
        self._policy, self._arrivals["policy"] = command, now
        if self._has_goal:
            self._cancellation = ""

    def on_joystick(self, now: float, velocity: Velocity) -> None:
        self._joystick, self._arrivals["joystick"] = velocity, now

    def on_estop(self, now: float, reason: Problem | None) -> None:
        """Press the emergency stop for a reason, or release it with None."""
        self._estop_pressed = reason is not None
        if reason is not None:
            self._arrivals["estop"], self._reasons["estop"] = now, reason

    def on_other_commander(self, now: float, cause: str = TAKEOVERS["yielding"]) -> None:
        """Note that another node has sent the base a command."""
        self._arrivals["yielding"], self._reasons["yielding"] = now, Problem(cause)

    def decide(self, now: float, fault: InputFault | None) -> GuardDecision:
        """Return the guard's decision, given the fault of the robot's inputs if there is one.

        A fault with `may_turn` still lets the joystick turn the robot on the spot. A goal that is
        sent during such a fault makes the robot turn to look around.
        """
        takeover, may_turn = self._current_takeover(now), fault is not None and fault.may_turn
        # The end of a takeover cancels too, so that no goal sent during it is driven to.
        if takeover != self._takeover:
            self.cancel(self._reasons[takeover or self._takeover or ""].cause)
            self._takeover = takeover
        if takeover == "joystick":
            decision = self._joystick_decision()
            if fault and may_turn and decision.velocity and decision.velocity[2]:
                return GuardDecision(fault.state, fault.detail, (0.0, 0.0, decision.velocity[2]))
            return GuardDecision(fault.state, fault.detail) if fault else decision
        if takeover is not None:
            return GuardDecision(takeover, str(self._reasons[takeover]))

        fault = fault or self._policy_fault(now)
        waited = now - self._fault_free_at
        if self._has_goal and waited > self._patience + (0 if fault else self._timeout):
            self.cancel(fault.cause if fault else f"the robot was held up for {waited:.1f} s")
        if fault is None or not self._has_goal:
            self._fault_free_at = now
        self._may_look_around = may_turn and (self._may_look_around or not self._has_goal)
        if fault is None:
            return self._policy_decision()
        looking = self._may_look_around and self._has_goal and not self._policy_fault(now)
        return GuardDecision(fault.state, fault.detail, _LOOK_AROUND if looking else None)

    @property
    def _has_goal(self) -> bool:
        return self.permit_known and self._policy.velocity is not None

    def _is_recent(self, sender: str, now: float) -> bool:
        return now - self._arrivals[sender] < self._timeout

    def _current_takeover(self, now: float) -> str | None:
        steering = self._is_recent("joystick", now)
        # A press holds for `timeout`. If not, two buttons that disagree would let the robot creep.
        if self._estop_pressed or self._is_recent("estop", now):
            self._joystick_lock = "the emergency stop was pressed"
            return "estop"
        if not steering or self._joystick == STOP:
            self._joystick_lock = ""
        if now - self._arrivals["yielding"] < _YIELD_FOR:
            return "yielding"
        return "joystick" if steering else None

    def _joystick_decision(self) -> GuardDecision:
        if self._joystick_lock:
            locked = Problem(self._joystick_lock, "to drive again, first let go of the joystick")
            return GuardDecision("joystick", str(locked))
        if not all(map(math.isfinite, self._joystick)):
            return GuardDecision("not_finite", "The joystick's command is not finite.")
        return GuardDecision("joystick", str(self._reasons["joystick"]), self._joystick)

    def _policy_fault(self, now: float) -> InputFault | None:
        if not self._is_recent("policy", now):
            cause = f"the policy node has sent nothing for {self._timeout:g} s"
            return InputFault("policy_silent", cause, "start it, or wait until it is ready")
        waiting_for = self._policy.waiting_for
        return InputFault("policy_waiting", waiting_for) if waiting_for else None

    def _policy_decision(self) -> GuardDecision:
        velocity = self._policy.velocity if self.permit_known else None
        if velocity is not None and all(map(math.isfinite, velocity)):
            return GuardDecision("driving", "Driving to the goal.", velocity)
        if velocity is not None:
            self.cancel("the policy's output is not finite")
            return GuardDecision("not_finite", "The policy's output is not finite.")
        if self._policy.arrived:
            return GuardDecision("arrived", "Arrived. Waiting for the next goal.")
        return GuardDecision("no_goal", self._cancellation or "Waiting for a goal.")


def is_worse(source: str, other: str) -> bool:
    """Return whether one source of people ranks below another. False if either is unknown."""
    ranks = _SOURCE_RANKS
    return source in ranks and other in ranks and ranks[source] < ranks[other]


def describe_source(source: str) -> str:
    return f"{'the lidar alone' if source == LIDAR else source} for people"
