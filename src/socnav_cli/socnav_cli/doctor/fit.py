"""Checks whether a policy can drive a robot, with the same code as the policy node."""

from typing import TYPE_CHECKING

from socnav_cli.doctor.findings import Finding
from socnav_rl.ros.errors import as_sentence
from socnav_rl.ros.policy.fit import RobotPolicy, fit_robot
from socnav_rl.ros.robot.scans import single_robot_io
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.errors import SocNavError

if TYPE_CHECKING:
    from socnav_msgs.msg import RobotProfile


def check_policy(settings: RobotParameters, profile: "RobotProfile | None") -> Finding:
    try:
        policy = RobotPolicy(settings)
        card = policy.card
        held = [] if profile is None else fit_robot(policy, profile, settings).held
        if profile is not None and not policy.has_card:  # only binding shows whether it fits
            policy.bind(single_robot_io(card.settings, card.period), profile.holonomic)
    except SocNavError as error:
        fix = as_sentence(error.remedy or "choose another --policy")
        return Finding("error", "policy", error.cause, fix)
    kind = f"is for a {card.drive} drive" if policy.has_card else "gets the default observation"
    text = f"The policy {policy.source} {kind} at {1 / card.period:.3g} Hz."
    if profile is None:
        return Finding("note", "policy", text, "To check it for a robot, add --robot NAME|FILE.")
    if not policy.has_card:
        text = f"{text} It states no limits of its own, so it may use all of this robot's."
        return Finding("note", "policy", text)
    if held:
        text = f"{text} The robot will be held to the limits of training: {'; '.join(held)}."
        return Finding("note", "policy", text)
    return Finding("ok", "policy", f"{text} It was trained on robots like this one.")
