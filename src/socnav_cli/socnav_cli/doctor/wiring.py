"""Checks of who publishes and subscribes to what, with which type and quality of service."""

from collections.abc import Iterator
from typing import Any

from geometry_msgs.msg import PoseArray, PoseStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.qos import QoSCompatibility, QoSProfile, qos_check_compatible
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import Humans
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from socnav_cli.doctor import stock
from socnav_cli.doctor.findings import Finding, Level
from socnav_cli.doctor.survey import OWN_NODES, Survey, nodes_of, type_name
from socnav_rl.ros.robot_io.cmd_vel import COMMAND_TYPES
from socnav_sim.ros.runtime import qos

_INPUTS = {
    "scan": (LaserScan, qos.ANY_STREAM),
    "odom": (Odometry, qos.ANY_STREAM),
    "tf": (TFMessage, qos.ANY_TRANSFORMS),
    "tf_static": (TFMessage, qos.ALL_LATCHED),
    "map": (OccupancyGrid, qos.LATCHED),
    "plan": (Path, qos.ANY_STREAM),
    "goal_pose": (PoseStamped, qos.ANY_STREAM),
    "tracks": (Humans, qos.ANY_STREAM),
    "detections": (PoseArray, qos.ANY_STREAM),
    "estop": (Bool, qos.ANY_STREAM),
    "joy_vel": (Twist, qos.ANY_STREAM),
}
_MOST_HINTS = 4
_ENDLESS = 10**18  # nanoseconds
_FIND_IT = (
    "start the robot's driver; if it runs, use its ROS_DOMAIN_ID and RMW_IMPLEMENTATION, and "
    "a ROS_AUTOMATIC_DISCOVERY_RANGE that reaches it"
)


def no_robot(survey: Survey, level: Level) -> Finding:
    text = f"nobody publishes {survey.link.name('scan')} or {survey.link.name('odom')}"
    homes, fix = stock.namespaces_of_robots(survey), _finding_input(survey, "odom")
    if homes and survey.link.node.get_namespace() not in homes:
        fix = f"if it is elsewhere, add --namespace {' or '.join(homes[:_MOST_HINTS])}"
    return Finding(level, "robot", text, fix)


def check_inputs(survey: Survey) -> Iterator[Finding]:
    for topic in ("scan", "odom"):
        yield from _check_sources(survey, topic)
    inputs = _INPUTS | dict.fromkeys(survey.stock.stops, _INPUTS["estop"])
    for topic, (kind, wanted) in inputs.items():
        name = survey.link.name(topic)
        for each in survey.publishers(topic):
            who = nodes_of([each])
            if each.topic_type != type_name(kind):
                text = f"{who} publishes {name} as {each.topic_type}, which SocNav cannot hear"
                yield Finding("error", topic, text, f"publish {type_name(kind)} there")
            elif cause := _mismatch(each.qos_profile, wanted):
                text = f"SocNav cannot hear {who} on {name}: {cause}"
                yield Finding("error", topic, text, f"publish it {_described(wanted)}")


def check_base(survey: Survey) -> Iterator[Finding]:
    name, subscribers = survey.link.name("cmd_vel"), survey.bases()
    bases = [each for each in subscribers if each.topic_type in COMMAND_TYPES.values()]
    if not bases:
        taken_on = [topic for topic in survey.topics_of(Twist, TwistStamped) if survey.bases(topic)]
        others = [topic for topic in taken_on if not stock.is_behind_mux(survey, topic)]
        text = f"nobody subscribes to {name} with Twist or TwistStamped"
        fix = _renaming(survey, "cmd_vel", others)
        if taken_on and not others:
            fix = "start the robot's twist_mux, or remap cmd_vel to its input of least priority"
        yield Finding("error", "cmd_vel", text, fix)
        return
    yield from stock.check_mux(survey)
    for base in bases:
        if cause := _mismatch(qos.STREAM, base.qos_profile):
            text = f"{nodes_of([base])} cannot hear the guard on {name}: {cause}"
            yield Finding("error", "cmd_vel", text, "subscribe there with ROS's default QoS")
        else:
            yield Finding("ok", "cmd_vel", f"{nodes_of([base])} takes {_short(base)}")
    taken = {each.topic_type for each in bases}
    forced = COMMAND_TYPES.get(survey.settings.command_type)
    if forced and forced not in taken:
        text = f"command_type is {survey.settings.command_type}, which the base does not take"
        yield Finding("error", "cmd_vel", text, "set it to auto")
    elif len(taken) > 1 and not forced:
        text = f"{name} has subscribers of both types, and the guard sends only one"
        fix = "set the guard's command_type to the base's: twist or stamped"
        yield Finding("warning", "cmd_vel", text, fix)
    for each in survey.publishers("cmd_vel"):
        if each.topic_type not in taken:
            yield _unheeded(each, bases[0])
    yield from _check_rivals(survey, [e for e in survey.rivals() if e.topic_type in taken])


def _check_sources(survey: Survey, topic: str) -> Iterator[Finding]:
    name, publishers = survey.link.name(topic), survey.publishers(topic)
    if not publishers:
        yield Finding("error", topic, f"nobody publishes {name}", _finding_input(survey, topic))
    elif len(publishers) > 1:
        text = f"{name} has {len(publishers)} publishers ({nodes_of(publishers)}), which get mixed"
        fix = "keep one; give each robot or simulator its own namespace or ROS_DOMAIN_ID"
        yield Finding("error", topic, text, fix)


def _finding_input(survey: Survey, topic: str) -> str:
    """Say how to reach a missing input, among the topics that are published with its type."""
    if presets := stock.presets_for(survey, topic):
        return f"add --robot {' or '.join(presets)}, or copy its `base` section to your robot file"
    others = [each for each in survey.topics_of(_INPUTS[topic][0]) if survey.publishers(each)]
    return _renaming(survey, topic, others)


def _renaming(survey: Survey, topic: str, others: list[str]) -> str:
    """Say how to reach a missing topic. One in another namespace may be another robot's."""
    home = survey.link.node.get_namespace().rstrip("/")
    near = [each for each in others if each.startswith(f"{home}/")]
    choices = [f"--ros-args -r {topic}:={each}" for each in near[:_MOST_HINTS]]
    return f"if it has another name, add {' or '.join(choices)}" if choices else _FIND_IT


def _unheeded(publisher: Any, base: Any) -> Finding:
    own, who = publisher.node_name in OWN_NODES, nodes_of([publisher])
    text = f"{who} sends {_short(publisher)}, but the base takes {_short(base)} and ignores it"
    if own:
        return Finding("error", "cmd_vel", text, "set command_type to auto, and start it again")
    stamped = str(base.topic_type == COMMAND_TYPES["stamped"]).lower()
    fix = f"set Nav2's enable_stamped_cmd_vel, or a joystick's publish_stamped_twist, to {stamped}"
    return Finding("warning", "cmd_vel", text, fix)


def _check_rivals(survey: Survey, rivals: list[Any]) -> Iterator[Finding]:
    if not rivals:
        return
    fix = "stop it, or remap a joystick's cmd_vel to joy_vel, which passes through the guard"
    if (status := survey.last("guard/status")) is not None:  # its own commands are among them
        commanding = status.state == "yielding"
    else:
        commanding = bool(survey.heard["cmd_vel"])
    if commanding:
        text = f"the base is being commanded by {nodes_of(rivals)}, to which the guard yields"
        yield Finding("error", "cmd_vel", text, fix)
    else:
        text = f"{nodes_of(rivals)} can command the base too; the guard yields whenever it does"
        yield Finding("warning", "cmd_vel", text, fix)


def _mismatch(offered: QoSProfile, wanted: QoSProfile) -> str | None:
    verdict, reason = qos_check_compatible(_plain(offered), _plain(wanted))
    if verdict != QoSCompatibility.ERROR:
        return None
    return str(reason).replace("ERROR: ", " ").strip(" ;").lower()


def _plain(profile: QoSProfile) -> QoSProfile:
    """Discovery tells of an endless duration in a form that `qos_check_compatible` misreads."""
    names = ("deadline", "liveliness_lease_duration")
    durations = {name: getattr(profile, name) for name in names}
    finite = {name: each for name, each in durations.items() if each.nanoseconds < _ENDLESS}
    return QoSProfile(
        depth=1, reliability=profile.reliability, durability=profile.durability, **finite
    )


def _described(profile: QoSProfile) -> str:
    policies = profile.reliability, profile.durability
    return " and ".join(policy.short_key for policy in policies)


def _short(endpoint: Any) -> str:
    return str(endpoint.topic_type).rpartition("/")[2]
