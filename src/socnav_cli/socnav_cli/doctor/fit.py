"""Checks whether a policy can drive a robot, with the same code as the policy node."""

from typing import TYPE_CHECKING

from socnav_cli.doctor.findings import Finding
from socnav_rl.policies.base import PolicyError
from socnav_rl.ros.policy.fit import REMEDY, RobotPolicy, fit_robot
from socnav_rl.ros.robot_io.parameters import RobotParameters

if TYPE_CHECKING:
    from socnav_msgs.msg import RobotProfile

_RETRAIN = "Choose another --policy, or train one with `socnav train ppo --robot NAME|FILE`."


def check_policy(settings: RobotParameters, profile: "RobotProfile | None") -> Finding:
    try:
        runner = RobotPolicy(settings)
        held = [] if profile is None else fit_robot(runner, profile, settings).held
    except PolicyError as error:
        return Finding("error", "policy", str(error).removesuffix(f". {REMEDY}"), _RETRAIN)
    card = runner.card
    policy = f"The policy {runner.source} is for a {card.drive} drive at {1 / card.period:.3g} Hz."
    if profile is None:
        return Finding("note", "policy", policy, "To check it for a robot, add --robot NAME|FILE.")
    if held:
        text = f"{policy} The robot will be held to the limits of training: {'; '.join(held)}."
        return Finding("note", "policy", text)
    return Finding("ok", "policy", f"{policy} It was trained on robots like this one.")
