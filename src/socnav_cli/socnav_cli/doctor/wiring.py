"""Checks of the publishers and subscribers: their names, types and QoS, and a base's twist_mux."""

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
from socnav_rl.ros.errors import as_sentence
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
_MAX_HINTS = 4
_INFINITE = 10**18  # nanoseconds
_START_DRIVER = (
    "Start the robot's driver. If it is running, use its ROS_DOMAIN_ID and RMW_IMPLEMENTATION, and "
    "a ROS_AUTOMATIC_DISCOVERY_RANGE that reaches it."
)
_CLEARPATH_WHEELS = "/platform/cmd_vel"  # twist_mux's output, even if twist_mux is not running


def no_robot(listener: GraphListener, level: Level) -> Finding:
    text = f"Nobody publishes {listener.graph.name('scan')} or {listener.graph.name('odom')}."
    namespaces, fix = _robot_namespaces(listener), _fix_for_missing_input(listener, "odom")
    if namespaces and listener.graph.node.get_namespace() not in namespaces:
        fix = f"Add --namespace {' or '.join(namespaces[:_MAX_HINTS])} if that is your robot."
    return Finding(level, "robot", text, fix)


def check_inputs(listener: GraphListener) -> Iterator[Finding]:
    for topic in ("scan", "odom"):
        yield from _check_sources(listener, topic)
    inputs = _INPUTS | dict.fromkeys(listener.stock.stops, _INPUTS["estop"])
    for topic, (kind, wanted) in inputs.items():
        name = listener.graph.name(topic)
        for each in listener.publishers(topic):
            who = nodes_of([each])
            if each.topic_type != type_name(kind):
                text = f"{who} publishes {name} as {each.topic_type}, which SocNav cannot read."
                yield Finding("error", topic, text, f"Publish {type_name(kind)} on that topic.")
            elif cause := _qos_mismatch(each.qos_profile, wanted):
                text = f"SocNav cannot receive {name} from {who}, because of its QoS: {cause}."
                yield Finding("error", topic, text, f"Publish it as {_qos_names(wanted)}.")


def check_base(listener: GraphListener) -> Iterator[Finding]:
    name, subscribers = listener.graph.name("cmd_vel"), listener.bases()
    bases = [each for each in subscribers if each.topic_type in COMMAND_TYPES.values()]
    if not bases:
        subscribed = list(filter(listener.bases, _own_topics(listener, Twist, TwistStamped)))
        others = [topic for topic in subscribed if not _is_behind_mux(listener, topic)]
        text = f"Nobody subscribes to {name} with Twist or TwistStamped."
        fix = _fix_by_remapping("cmd_vel", others)
        if subscribed and not others:
            fix = "Start the robot's twist_mux, or remap cmd_vel to its lowest-priority input."
        yield Finding("error", "cmd_vel", text, fix)
        return
    yield from _check_mux(listener)
    for base in bases:
        if cause := _qos_mismatch(qos.STREAM, base.qos_profile):
            text = f"{nodes_of([base])} cannot receive the guard's {name}, because of QoS: {cause}."
            yield Finding("error", "cmd_vel", text, "Subscribe with ROS's default QoS.")
        else:
            yield Finding("ok", "cmd_vel", f"{nodes_of([base])} takes {_short_type(base)}.")
    base_types = {each.topic_type for each in bases}
    command_type = listener.settings.command_type
    forced = COMMAND_TYPES.get(command_type)
    if forced and forced not in base_types:
        text = f"The command_type is {command_type}, which the base does not take."
        yield Finding("error", "cmd_vel", text, "Set command_type to auto.")
    elif len(base_types) > 1 and not forced:
        text = f"{name} has subscribers of both types, and the guard sends only one."
        fix = "Set the guard's command_type to the base's type: twist or stamped."
        yield Finding("warning", "cmd_vel", text, fix)
    for each in listener.publishers("cmd_vel"):
        if each.topic_type not in base_types:
            yield _wrong_type(each, bases[0])
    publishers = [each for each in listener.publishers("cmd_vel") if each.topic_type in base_types]
    if others := [each for each in publishers if each.node_name not in OWN_NODES]:
        yield _other_publishers(listener, others)


def _check_sources(listener: GraphListener, topic: str) -> Iterator[Finding]:
    name, publishers = listener.graph.name(topic), listener.publishers(topic)
    if not publishers:
        fix = _fix_for_missing_input(listener, topic)
        yield Finding("error", topic, f"Nobody publishes {name}.", fix)
    elif len(publishers) > 1:
        text = f"{name} has {len(publishers)} publishers ({nodes_of(publishers)}), which get mixed."
        fix = "Keep only one. Give each robot or simulator its own namespace or ROS_DOMAIN_ID."
        yield Finding("error", topic, text, fix)


def _fix_for_missing_input(listener: GraphListener, topic: str) -> str:
    """Suggest a preset or a remapping for a missing input, from the topics of its type."""
    stock_names = {preset: getattr(base, topic) for preset, base in _presets().items()}
    if presets := [preset for preset, name in stock_names.items() if listener.publishers(name)]:
        return f"Add --robot {' or '.join(presets)}, or copy its `base` section to your robot file."
    others = list(filter(listener.publishers, _own_topics(listener, _INPUTS[topic][0])))
    return _fix_by_remapping(topic, others)


def _own_topics(listener: GraphListener, *kinds: type) -> list[str]:
    """Return the topics of these types in the robot's namespace. Others may be other robots'."""
    home = listener.graph.node.get_namespace().rstrip("/")
    return [each for each in listener.topics_of(*kinds) if each.startswith(f"{home}/")]


def _fix_by_remapping(topic: str, others: list[str]) -> str:
    choices = [f"`--ros-args -r {topic}:={each}`" for each in others[:_MAX_HINTS]]
    return f"If it has another name, add {' or '.join(choices)}." if choices else _START_DRIVER


def _wrong_type(publisher: Any, base: Any) -> Finding:
    own, who = publisher.node_name in OWN_NODES, nodes_of([publisher])
    text = f"{who} sends {_short_type(publisher)}, but the base takes only {_short_type(base)}."
    if own:
        return Finding("error", "cmd_vel", text, "Set command_type to auto, and restart it.")
    stamped = str(base.topic_type == COMMAND_TYPES["stamped"]).lower()
    fix = f"Set Nav2's enable_stamped_cmd_vel or a joystick's publish_stamped_twist to {stamped}."
    return Finding("warning", "cmd_vel", text, fix)


def _other_publishers(listener: GraphListener, others: list[Any]) -> Finding:
    fix = "Stop that node. For a joystick, remap cmd_vel to joy_vel, which goes through the guard."
    status = listener.guard_status  # a running guard's own commands are on cmd_vel too
    commanding = listener.commanded if status is None else status.state == "yielding"
    if commanding:
        text = f"The base is being commanded by {nodes_of(others)}, so the guard will not drive."
        return Finding("error", "cmd_vel", text, fix)
    text = f"{nodes_of(others)} can command the base too. The guard yields whenever it does."
    return Finding("warning", "cmd_vel", text, fix)


def _qos_mismatch(offered: QoSProfile, wanted: QoSProfile) -> str | None:
    verdict, reason = qos_check_compatible(_comparable(offered), _comparable(wanted))
    if verdict != QoSCompatibility.ERROR:
        return None
    return str(reason).replace("ERROR: ", " ").strip(" ;").lower()


def _comparable(profile: QoSProfile) -> QoSProfile:
    """Drop infinite durations, which `qos_check_compatible` misreads in discovery's form."""
    names = ("deadline", "liveliness_lease_duration")
    durations = {name: getattr(profile, name) for name in names}
    finite = {name: each for name, each in durations.items() if each.nanoseconds < _INFINITE}
    return QoSProfile(
        depth=1, reliability=profile.reliability, durability=profile.durability, **finite
    )


def _qos_names(profile: QoSProfile) -> str:
    policies = profile.reliability, profile.durability
    return " and ".join(policy.short_key for policy in policies)


def _short_type(endpoint: Any) -> str:
    return str(endpoint.topic_type).rpartition("/")[2]


def _is_behind_mux(listener: GraphListener, topic: str) -> bool:
    """Return whether commands on a topic would bypass a multiplexer's stops and priorities."""
    name = listener.graph.name(topic)
    takeovers = tuple(f"/{each}" for base in _presets().values() for each in base.takeovers)
    from_mux = any("mux" in each.node_name for each in listener.publishers(topic))
    return from_mux or name.endswith((_CLEARPATH_WHEELS, *takeovers))


def _robot_namespaces(listener: GraphListener) -> list[str]:
    """Return the namespace of each robot whose odometry is published."""
    found = set()
    for topic in filter(listener.publishers, listener.topics_of(Odometry)):
        path = PurePosixPath(topic)
        safe = [ns for ns in path.parents if not _is_behind_mux(listener, str(ns / "cmd_vel"))]
        driven = [ns for ns in safe if listener.bases(str(ns / "cmd_vel"))]
        if driven or (safe and path.name == "odom"):
            found.add(str((driven or safe)[0]))
    return sorted(found)


def _check_mux(listener: GraphListener) -> Iterator[Finding]:
    graph, stock = listener.graph, listener.stock
    if _is_behind_mux(listener, "cmd_vel"):
        text = f"Commands on {graph.name('cmd_vel')} would bypass twist_mux's stops and priorities."
        fix = "Use the robot's own --namespace, and the mux's lowest-priority input as cmd_vel."
        yield Finding("error", "cmd_vel", text, fix)
        return
    known = set(map(graph.name, ("cmd_vel", "estop", *stock.stops, *stock.takeovers)))
    muxes = [each for each in listener.bases() if "mux" in each.node_name]
    for key, kinds in (("stops", {"std_msgs/msg/Bool"}), ("takeovers", {*COMMAND_TYPES.values()})):
        inputs = [
            topic
            for topic, types in graph.node.get_topic_names_and_types()
            if muxes and topic not in known and kinds.intersection(types)
            if any(nodes_of([each]) == nodes_of(muxes[:1]) for each in listener.bases(topic))
        ]
        if inputs:
            text = f"{nodes_of(muxes[:1])} also obeys {', '.join(inputs)}, unknown to the guard."
            yield Finding("warning", "cmd_vel", text, f"Add that to the robot file's base.{key}.")


def check_stops(stops: StopInputs) -> Iterator[Finding]:
    if (problem := stops.cause()) is not None:
        level: Level = "warning" if stops.button_held else "error"
        yield Finding(level, "stop", *map(as_sentence, problem))


@cache
def _presets() -> dict[str, Base]:
    return {name: base_of(name) for name in shipped_scenarios("robots")}
