"""Checks of who publishes and subscribes to what, with which type and quality of service."""

from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from geometry_msgs.msg import PoseArray, PoseStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.qos import QoSCompatibility, QoSProfile, qos_check_compatible
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import Humans
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from socnav_cli.doctor.findings import Finding, Level
from socnav_cli.doctor.listener import OWN_NODES, GraphListener, nodes_of, type_name
from socnav_rl.ros.guard.stop_inputs import StopInputs
from socnav_rl.ros.robot_io.body import base_of
from socnav_rl.ros.robot_io.cmd_vel import COMMAND_TYPES
from socnav_sim.ros.runtime import qos
from socnav_sim.scenario import shipped_scenarios
from socnav_sim.scenario.sections.robot import Base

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

_CLEARPATH_WHEELS = "/platform/cmd_vel"  # twist_mux's output, even while that is not running


def no_robot(listener: GraphListener, level: Level) -> Finding:
    text = f"nobody publishes {listener.link.name('scan')} or {listener.link.name('odom')}"
    homes, fix = namespaces_of_robots(listener), _finding_input(listener, "odom")
    if homes and listener.link.node.get_namespace() not in homes:
        fix = f"if it is elsewhere, add --namespace {' or '.join(homes[:_MOST_HINTS])}"
    return Finding(level, "robot", text, fix)


def check_inputs(listener: GraphListener) -> Iterator[Finding]:
    for topic in ("scan", "odom"):
        yield from _check_sources(listener, topic)
    inputs = _INPUTS | dict.fromkeys(listener.stock.stops, _INPUTS["estop"])
    for topic, (kind, wanted) in inputs.items():
        name = listener.link.name(topic)
        for each in listener.publishers(topic):
            who = nodes_of([each])
            if each.topic_type != type_name(kind):
                text = f"{who} publishes {name} as {each.topic_type}, which SocNav cannot hear"
                yield Finding("error", topic, text, f"publish {type_name(kind)} there")
            elif cause := _mismatch(each.qos_profile, wanted):
                text = f"SocNav cannot hear {who} on {name}: {cause}"
                yield Finding("error", topic, text, f"publish it {_described(wanted)}")


def check_base(listener: GraphListener) -> Iterator[Finding]:
    name, subscribers = listener.link.name("cmd_vel"), listener.bases()
    bases = [each for each in subscribers if each.topic_type in COMMAND_TYPES.values()]
    if not bases:
        taken_on = [
            topic for topic in listener.topics_of(Twist, TwistStamped) if listener.bases(topic)
        ]
        others = [topic for topic in taken_on if not is_behind_mux(listener, topic)]
        text = f"nobody subscribes to {name} with Twist or TwistStamped"
        fix = _renaming(listener, "cmd_vel", others)
        if taken_on and not others:
            fix = "start the robot's twist_mux, or remap cmd_vel to its input of least priority"
        yield Finding("error", "cmd_vel", text, fix)
        return
    yield from check_mux(listener)
    for base in bases:
        if cause := _mismatch(qos.STREAM, base.qos_profile):
            text = f"{nodes_of([base])} cannot hear the guard on {name}: {cause}"
            yield Finding("error", "cmd_vel", text, "subscribe there with ROS's default QoS")
        else:
            yield Finding("ok", "cmd_vel", f"{nodes_of([base])} takes {_short(base)}")
    taken = {each.topic_type for each in bases}
    forced = COMMAND_TYPES.get(listener.settings.command_type)
    if forced and forced not in taken:
        text = f"command_type is {listener.settings.command_type}, which the base does not take"
        yield Finding("error", "cmd_vel", text, "set it to auto")
    elif len(taken) > 1 and not forced:
        text = f"{name} has subscribers of both types, and the guard sends only one"
        fix = "set the guard's command_type to the base's: twist or stamped"
        yield Finding("warning", "cmd_vel", text, fix)
    for each in listener.publishers("cmd_vel"):
        if each.topic_type not in taken:
            yield _unheeded(each, bases[0])
    yield from _check_rivals(listener, [e for e in listener.rivals() if e.topic_type in taken])


def _check_sources(listener: GraphListener, topic: str) -> Iterator[Finding]:
    name, publishers = listener.link.name(topic), listener.publishers(topic)
    if not publishers:
        yield Finding("error", topic, f"nobody publishes {name}", _finding_input(listener, topic))
    elif len(publishers) > 1:
        text = f"{name} has {len(publishers)} publishers ({nodes_of(publishers)}), which get mixed"
        fix = "keep one; give each robot or simulator its own namespace or ROS_DOMAIN_ID"
        yield Finding("error", topic, text, fix)


def _finding_input(listener: GraphListener, topic: str) -> str:
    """Say how to reach a missing input, among the topics that are published with its type."""
    if presets := presets_for(listener, topic):
        return f"add --robot {' or '.join(presets)}, or copy its `base` section to your robot file"
    others = [each for each in listener.topics_of(_INPUTS[topic][0]) if listener.publishers(each)]
    return _renaming(listener, topic, others)


def _renaming(listener: GraphListener, topic: str, others: list[str]) -> str:
    """Say how to reach a missing topic. One in another namespace may be another robot's."""
    home = listener.link.node.get_namespace().rstrip("/")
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


def _check_rivals(listener: GraphListener, rivals: list[Any]) -> Iterator[Finding]:
    if not rivals:
        return
    fix = "stop it, or remap a joystick's cmd_vel to joy_vel, which passes through the guard"
    if (status := listener.last("guard/status")) is not None:  # its own commands are among them
        commanding = status.state == "yielding"
    else:
        commanding = bool(listener.heard["cmd_vel"])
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


def is_behind_mux(listener: GraphListener, topic: str) -> bool:
    """Return whether commands on a topic would get past a multiplexer's stops and priorities."""
    name = listener.link.name(topic)
    takeovers = tuple(f"/{each}" for base in _presets().values() for each in base.takeovers)
    from_mux = any("mux" in each.node_name for each in listener.publishers(topic))
    return from_mux or name.endswith((_CLEARPATH_WHEELS, *takeovers))


def namespaces_of_robots(listener: GraphListener) -> list[str]:
    """Return the namespace of each robot whose odometry is published."""
    found = set()
    for topic in filter(listener.publishers, listener.topics_of(Odometry)):
        path = PurePosixPath(topic)
        safe = [each for each in path.parents if not is_behind_mux(listener, str(each / "cmd_vel"))]
        driven = [each for each in safe if listener.bases(str(each / "cmd_vel"))]
        if driven or (safe and path.name == "odom"):
            found.add(str((driven or safe)[0]))
    return sorted(found)


def presets_for(listener: GraphListener, topic: str) -> list[str]:
    """Return the presets under whose own name `scan` or `odom` is published."""
    return [name for name, base in _presets().items() if listener.publishers(getattr(base, topic))]


def check_mux(listener: GraphListener) -> Iterator[Finding]:
    link = listener.link
    if is_behind_mux(listener, "cmd_vel"):
        text = f"commands on {link.name('cmd_vel')} would bypass twist_mux's stops and priorities"
        fix = "use the robot's own --namespace, and the mux's input of least priority as cmd_vel"
        yield Finding("error", "cmd_vel", text, fix)
        return
    known = {
        *map(link.name, ("cmd_vel", "estop", *listener.stock.stops, *listener.stock.takeovers))
    }
    muxes = [each for each in listener.bases() if "mux" in each.node_name]
    for key, kinds in (("stops", {"std_msgs/msg/Bool"}), ("takeovers", {*COMMAND_TYPES.values()})):
        inputs = [
            topic
            for topic, types in link.node.get_topic_names_and_types()
            if muxes and topic not in known and kinds.intersection(types)
            if any(nodes_of([each]) == nodes_of(muxes[:1]) for each in listener.bases(topic))
        ]
        if inputs:
            text = f"{nodes_of(muxes[:1])} also obeys {', '.join(inputs)}, unseen by the guard"
            yield Finding("warning", "cmd_vel", text, f"list that in the robot file's base.{key}")


def watch_stops(listener: GraphListener) -> StopInputs:
    return StopInputs(listener.link, listener.stock, lambda _: None, lambda _: None)


def check_stops(stops: StopInputs) -> Iterator[Finding]:
    if (problem := stops.cause()) is not None:
        level: Level = "warning" if stops.button_held else "error"
        yield Finding(level, "stop", *problem)


@cache
def _presets() -> dict[str, Base]:
    return {name: base_of(name) for name in shipped_scenarios("robots")}
