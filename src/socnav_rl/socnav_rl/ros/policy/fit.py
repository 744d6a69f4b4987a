"""Holding a robot to the limits that a policy was trained with, or else refusing it."""

import copy
import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from socnav_rl.policies.base import PolicyError
from socnav_rl.policies.choice import load_policy
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_rl.tasks.navigation.interface import NavigationCard, NavigationInterface
from socnav_rl.tasks.navigation.observation import observation_layout
from socnav_rl.tasks.navigation.percept import BODY_FIELDS
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_rl.tasks.registry import NAVIGATION
from socnav_sim.ros.messages.frames import Velocity
from socnav_sim.scenario.sections.task import TaskSettings

if TYPE_CHECKING:  # `socnav bag` has no ROS, and gives an object with the same fields
    from socnav_msgs.msg import RobotProfile

# A robot can act as a wider, slower, weaker or later one, but not the other way round. Too low a
# top speed is no reason to refuse, since driving more slowly only leaves more room.
_REFUSED_ABOVE = ("radius", "delay")
_REFUSED_BELOW = ("max_yaw_rate", "max_acceleration", "max_yaw_acceleration")


class Fit(NamedTuple):
    """A robot as its policy is to see it and drive it."""

    robot: "RobotProfile"
    shown: "RobotProfile"  # with every limit within those of training
    held: list[str]  # says where the two differ

    def velocity(self, action: Velocity, sent: Velocity, period: float) -> Velocity:
        """Return the command for an action, given the last one that the guard let through."""
        robot, shown = self.robot, self.shown
        speed = min(robot.max_speed, shown.max_speed)
        forward, leftward = action[0] * speed, action[1] * speed
        yaw_rate = action[2] * shown.max_yaw_rate
        if shown.max_reverse_speed < robot.max_reverse_speed:
            forward = max(forward, -shown.max_reverse_speed)
        if shown.max_acceleration < robot.max_acceleration:
            share = _share(
                math.dist((forward, leftward), sent[:2]), shown.max_acceleration * period
            )
            forward = sent[0] + share * (forward - sent[0])
            leftward = sent[1] + share * (leftward - sent[1])
        if shown.max_yaw_acceleration < robot.max_yaw_acceleration:
            share = _share(abs(yaw_rate - sent[2]), shown.max_yaw_acceleration * period)
            yaw_rate = sent[2] + share * (yaw_rate - sent[2])
        return forward, leftward, yaw_rate


class RobotPolicy:
    """Any policy, as the policy node and `socnav bag` run it on one robot.

    One that has no card is shown the default observation ten times a second, and drives any robot.
    """

    def __init__(self, settings: RobotParameters) -> None:
        self._loaded = self._bound = load_policy(settings.policy)
        self.source, self.card = self._loaded.source, self._loaded.card or _default_card()
        self.has_card = self._loaded.card is not None
        if (task := self._loaded.needs_task) not in (None, NAVIGATION):
            raise PolicyError(f"{self.source}: made for {task}, not {NAVIGATION}")
        self.check()
        if 1.5 * self.card.period > settings.timeout:
            raise PolicyError(
                f"{self.source}: it acts only every {self.card.period:g} s, which is too seldom "
                f"for a `timeout` of {settings.timeout:g} s"
            )

    def check(self, drive: str | None = None) -> None:
        """Raise a `PolicyError` unless it can drive a real robot with this drive, or with any."""
        if cause := self.card.mismatch(NAVIGATION, drive=drive):
            raise PolicyError(f"{self.source}: {cause}")

    def bind(self, policy_io: PolicyIO, holonomic: bool) -> None:
        """Act for the robot of `policy_io` from now on."""
        self._bound = self._loaded.bind(NavigationInterface(policy_io, holonomic, self.card.period))
        if self._loaded.releases_gil:  # compiled code is slow at its first call
            self.act(np.zeros(policy_io.size, np.float32), restarted=True)

    def act(self, observation: NDArray[np.float32], restarted: bool) -> Velocity:
        """Return the forward, leftward and turning shares. A restart clears the policy's memory."""
        if restarted:
            self._bound.reset()
        if not np.isfinite(action := self._bound(observation)).all():
            return math.nan, math.nan, math.nan  # the guard then stops; clipping would hide it
        forward, *leftward, turn = np.clip(action, -1, 1).tolist()
        return forward, sum(leftward, 0.0), turn


def _default_card() -> NavigationCard:
    usual = TaskSettings()
    return NavigationCard(
        task=NAVIGATION,
        layout=dict(observation_layout(usual.sectors, usual.people)),
        look_ahead=usual.look_ahead,
        drive="differential",
        period=0.1,
    )


def fit_robot(policy: RobotPolicy, robot: "RobotProfile", settings: RobotParameters) -> Fit:
    """Raise a `PolicyError` for another drive, or for a limit to which the robot cannot be held."""
    policy.check("holonomic" if robot.holonomic else "differential")
    card, link_ticks = policy.card, round(settings.extra_delay / robot.tick)
    limits = {name: getattr(robot, name) for name in BODY_FIELDS}
    # The link's delay does not count, since the forecast takes out what exceeds training.
    limits["delay"] = (robot.delay_ticks - link_ticks) * robot.tick
    outside, shown = card.unfamiliar(limits), copy.copy(robot)
    if "delay" in outside and abs(outside["delay"][0] - limits["delay"]) < 0.51 * robot.tick:
        del outside["delay"]  # a profile rounds its delay to whole ticks
    refusals = {}
    for name, (nearest, text) in outside.items():
        if name in (_REFUSED_ABOVE if limits[name] > nearest else _REFUSED_BELOW):
            refusals[name] = text
        if name == "delay":
            shown.delay_ticks = round(nearest / robot.tick) + link_ticks
        else:
            setattr(shown, name, float(nearest))

    if "max_acceleration" in refusals:
        # A weak brake does for a robot so slow that it still stops as soon as the policy expects.
        slowest = card.limits.get("max_speed", (0.0,))[0]
        usable = slowest * robot.max_acceleration / shown.max_acceleration
        refusals["max_acceleration"] += f" (enough for a max_speed under {usable:.2g} m/s)"
        if robot.max_speed <= usable:
            del refusals["max_acceleration"]
    if refusals:
        causes = "; ".join(refusals.values())
        remedy = "choose another policy, or train one with `socnav train ppo --robot NAME|FILE`"
        raise PolicyError(f"{policy.source} cannot drive this robot: {causes}", remedy)
    return Fit(robot, shown, [text for _, text in outside.values()])


def _share(change: float, most: float) -> float:
    return most / change if change > most else 1.0
