"""Who may drive the robot, and why nobody may. It needs no ROS; times are those of arrival."""

import math
import secrets
from typing import NamedTuple

from socnav_rl.ros.robot.odometry import STOP
from socnav_sim.ros.messages.frames import Velocity

TAKEOVERS = {
    "estop": "the emergency stop is pressed",
    "yielding": "another node commands the base",
    "joystick": "the joystick has taken over",
}
READY_STATES = ("no_goal", "arrived", "driving")  # the states in which a new goal is driven to

_LOOKING_AROUND = 0.0, 0.0, 0.6
_COURTESY = 1.0  # seconds of another node's silence after which it has finished

LIDAR = "lidar"

_RANKS = {"tracks": 2, "detections": 1, LIDAR: 0}


class PolicyCommand(NamedTuple):
    """What the policy node asks for: socnav_msgs/Wish."""

    permit: int
    velocity: Velocity | None  # None while it has no goal
    arrived: bool = False
    lack: str = ""


class GuardDecision(NamedTuple):
    """The guard's state. Only with a velocity may the robot move."""

    state: str
    detail: str
    velocity: Velocity | None = None


class CommandArbiter:
    """Hears the policy node, the joystick, the emergency stop and other commanders of the base.

    A wish counts only if it carries the `permit`, which the policy node notes when a goal comes.
    Drawing another permit thus cancels the goal, whatever messages are lost or late, and a guard
    that has just started obeys no earlier goal.
    """

    def __init__(self, timeout: float, patience: float) -> None:
        self._timeout, self._patience = timeout, patience
        self.permit = secrets.randbits(64)
        self._wish, self._stick = PolicyCommand(0, None), STOP
        self._heard = dict.fromkeys(("wish", "stick", "estop", "rival"), -math.inf)
        self._pressed, self._stick_locked = False, ""  # the latter says why
        self._takeover: str | None = None
        self._causes = dict(TAKEOVERS)
        self._sound_at = -math.inf  # when there was last no fault, or no goal
        self._cancelled, self._looking = "", False

    @property
    def permit_known(self) -> bool:
        """Whether the policy node knows the present permit."""
        return self._wish.permit == self.permit

    @property
    def requested(self) -> Velocity | None:
        """What the policy or the joystick asks for, whether or not it is allowed."""
        velocity = self._stick if self._takeover == "joystick" else self._wish.velocity
        return velocity if velocity and all(map(math.isfinite, velocity)) else None

    def cancel(self, cause: str, lock_joystick: bool = False) -> None:
        """End the goal. With `lock_joystick`, a joystick must be let go before it drives again."""
        if self._has_goal:
            self._cancelled = f"; the last was cancelled: {cause}"
        if lock_joystick:
            self._stick_locked = cause
        self.permit = secrets.randbits(64)

    def on_policy_command(self, now: float, wish: PolicyCommand) -> None:
        self._wish, self._heard["wish"] = wish, now
        if self._has_goal:
            self._cancelled = ""

    def on_joystick(self, now: float, velocity: Velocity) -> None:
        self._stick, self._heard["stick"] = velocity, now

    def on_estop(self, now: float, cause: str | None) -> None:
        """Note why the robot must stand, with any advice after a semicolon; None releases it."""
        self._pressed = cause is not None
        if cause is not None:
            self._heard["estop"], self._causes["estop"] = now, cause

    def on_other_commander(self, now: float, cause: str = TAKEOVERS["yielding"]) -> None:
        self._heard["rival"], self._causes["yielding"] = now, cause

    def decide(
        self, now: float, fault: GuardDecision | None, may_turn: bool = False
    ) -> GuardDecision:
        """Decide, given what is wrong with the robot's own inputs, if anything.

        With `may_turn`, that fault still lets a joystick turn the robot on the spot, and a goal
        that is given while it lasts makes the robot turn to look around.
        """
        takeover = self._who_takes_over(now)
        if takeover != self._takeover:  # on leaving too, so that no goal given meanwhile survives
            self.cancel(self._causes[takeover or self._takeover or ""].partition(";")[0])
            self._takeover = takeover
        if takeover == "joystick":
            decision = self._by_joystick()
            if fault and may_turn and decision.velocity and decision.velocity[2]:
                return fault._replace(velocity=(0.0, 0.0, decision.velocity[2]))
            return fault or decision
        if takeover is not None:
            return GuardDecision(takeover, self._causes[takeover])

        fault = fault or self._policys_fault(now)
        waited = now - self._sound_at
        if self._has_goal and waited > self._patience + (0 if fault else self._timeout):
            self.cancel(fault.detail if fault else "the robot has stood for too long")
        if fault is None or not self._has_goal:
            self._sound_at = now
        self._looking = may_turn and (self._looking or not self._has_goal)
        if fault and self._looking and self._has_goal and not self._policys_fault(now):
            return fault._replace(velocity=_LOOKING_AROUND)
        return fault or self._by_policy()

    @property
    def _has_goal(self) -> bool:
        return self.permit_known and self._wish.velocity is not None

    def _recent(self, what: str, now: float) -> bool:
        return now - self._heard[what] < self._timeout

    def _who_takes_over(self, now: float) -> str | None:
        steering = self._recent("stick", now)
        # A press outlasts a quick release, or two buttons that disagree would let the robot creep.
        if self._pressed or self._recent("estop", now):
            self._stick_locked = "the emergency stop has been pressed"
            return "estop"
        if not steering or self._stick == STOP:
            self._stick_locked = ""
        if now - self._heard["rival"] < _COURTESY:
            return "yielding"
        return "joystick" if steering else None

    def _by_joystick(self) -> GuardDecision:
        if self._stick_locked:
            return GuardDecision("joystick", f"{self._stick_locked}; let go of the joystick once")
        if not all(map(math.isfinite, self._stick)):
            return GuardDecision("not_finite", "the joystick's command is not finite")
        return GuardDecision("joystick", TAKEOVERS["joystick"], self._stick)

    def _policys_fault(self, now: float) -> GuardDecision | None:
        if not self._recent("wish", now):
            return GuardDecision(
                "policy_silent", "the policy node is silent, or has not started yet"
            )
        return GuardDecision("policy_waiting", self._wish.lack) if self._wish.lack else None

    def _by_policy(self) -> GuardDecision:
        velocity = self._wish.velocity if self.permit_known else None
        if velocity is not None and all(map(math.isfinite, velocity)):
            return GuardDecision("driving", "driving to the goal", velocity)
        if velocity is not None:
            decision = GuardDecision("not_finite", "the policy's output is not finite")
            self.cancel(decision.detail)
            return decision
        if self._wish.arrived:
            return GuardDecision("arrived", "arrived; waiting for the next goal")
        return GuardDecision("no_goal", f"waiting for a goal{self._cancelled}")


def is_worse(source: str, other: str) -> bool:
    """Return whether a source tells less of people than another. An unknown one is neither."""
    return source in _RANKS and other in _RANKS and _RANKS[source] < _RANKS[other]


def describe_source(source: str) -> str:
    return f"{'the lidar alone' if source == LIDAR else source} for people"
