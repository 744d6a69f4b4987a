"""Checks of a policy against a robot, as the policy node makes them."""

from typing import TYPE_CHECKING

from socnav_cli.doctor.findings import Finding
from socnav_rl.policies.card import PolicyError
from socnav_rl.ros.policy.fit import REMEDY, fit_robot, load_for_robot
from socnav_rl.ros.robot_io.parameters import RobotParameters

if TYPE_CHECKING:
    from socnav_msgs.msg import RobotProfile

_RETRAIN = "name another --policy, or train one with `socnav train ppo --robot NAME|FILE`"


def check_policy(settings: RobotParameters, profile: "RobotProfile | None") -> Finding:
    try:
        runner = load_for_robot(settings)
        held = [] if profile is None else fit_robot(runner, profile, settings).held
    except PolicyError as error:
        return Finding("error", "policy", str(error).removesuffix(f". {REMEDY}"), _RETRAIN)
    card = runner.card
    made = f"{runner.source} is for a {card.drive} drive, at {1 / card.period:.3g} Hz"
    if profile is None:
        return Finding("note", "policy", made, "add --robot NAME|FILE to hold it against a robot")
    if held:
        text = f"{made}; the robot will be held to its trained limits: {'; '.join(held)}"
        return Finding("note", "policy", text)
    return Finding("ok", "policy", f"{made}, and was trained on robots like this one")
