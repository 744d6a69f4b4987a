"""Checks of a policy against a robot, as the policy node makes them."""

from socnav_msgs.msg import RobotProfile

from socnav_cli.doctor.findings import Finding
from socnav_rl.policies.card import PolicyError
from socnav_rl.ros.parameters import Settings
from socnav_rl.ros.policy.node import load_for_robot, misfits_of

_RETRAIN = "train one for this robot, with `socnav train ppo --robot NAME|FILE`"


def check_policy(settings: Settings, profile: RobotProfile | None) -> Finding:
    try:
        runner = load_for_robot(settings)
        misfits = [] if profile is None else misfits_of(runner, profile)
    except PolicyError as error:
        return Finding("error", "policy", str(error), f"name another --policy, or {_RETRAIN}")
    card = runner.card
    made = f"{runner.source} is for a {card.drive} drive, at {1 / card.period:.3g} Hz"
    if profile is None:
        return Finding("note", "policy", made, "add --robot NAME|FILE to hold it against a robot")
    if misfits:
        text = f"{runner.source} may drive this robot badly: {'; '.join(misfits)}"
        fix = f"score it with `socnav eval --policy NAME|FILE --robot NAME|FILE`, or {_RETRAIN}"
        return Finding("warning", "policy", text, fix)
    return Finding("ok", "policy", f"{made}, and was trained on robots like this one")
