"""Runs every check of a live graph, with the arguments that the nodes would get."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from socnav_cli.doctor import fit, wiring
from socnav_cli.doctor.findings import Finding
from socnav_cli.doctor.listener import NAME, OWN_NODES, GraphListener, nodes_of
from socnav_cli.doctor.sensors import MAX_STAMP_OFFSET, SYNCHRONISE, check_stamps
from socnav_rl.ros.guard.arbiter import READY_STATES
from socnav_rl.ros.guard.stop_inputs import StopInputs
from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.ros.runtime.node import declare_parameters, open_node


@contextmanager
def open_listener(
    arguments: Sequence[str], overrides: Mapping[str, Any]
) -> Iterator[GraphListener]:
    options = {"start_parameter_services": False, "enable_rosout": False}
    with open_node(f"{NAME}_{os.getpid()}", arguments, overrides, **options) as node:
        yield GraphListener(LiveGraph(node), declare_parameters(node, RobotParameters))


def check_graph(listener: GraphListener, seconds: float, expected: bool) -> Iterator[Finding]:
    """Listen for `seconds`, and check. A missing robot is an error only if one is `expected`."""
    stops = StopInputs(listener.graph, listener.stock, lambda _: None, lambda _: None)
    listener.listen(seconds)
    stops.update()
    yield from wiring.check_stops(stops)
    if not listener.finds_robot():
        yield wiring.no_robot(listener, "error" if expected else "note")
    else:
        yield from wiring.check_inputs(listener)
        yield from _check_sensors(listener)
        yield from _check_clocks(listener)
        yield from wiring.check_base(listener)
        if listener.body.profile is None:
            text = "The robot's size and limits are unknown, so the guard will not drive."
            yield Finding("error", "robot", text, "Add --robot NAME|FILE.")
    yield fit.check_policy(listener.settings, listener.body.profile)
    if (status := listener.guard_status) is not None:
        text = f"The guard is running, in state {status.state}. {status.detail}"
        yield Finding("ok" if status.state in READY_STATES else "note", "guard", text)


def _check_sensors(listener: GraphListener) -> Iterator[Finding]:
    checks, name = listener.checks, listener.graph.name
    for topic, statistics in checks.topics.items():
        if listener.publishers(topic):
            yield statistics.check(name(topic), listener.began, listener.ended)
    yield from checks.findings("Add --seconds 20, and drive the robot by hand meanwhile.")
    tf_is_global = not listener.publishers("tf_static") and listener.publishers("/tf_static")
    for finding in map(checks.check_chain, checks.chains()):
        if tf_is_global and finding.level == "error":
            fix = "If TF is global, add `--ros-args -r tf:=/tf -r tf_static:=/tf_static`."
            yield finding._replace(fix=f"{finding.fix} {fix}")
        else:
            yield finding
    if not (listener.publishers("map") or listener.publishers("plan")):
        text = f"Nobody publishes {name('map')}, so the robot heads straight for its goal."
        yield Finding("note", "map", text, "To plan around walls, start SLAM or a map server.")


def _check_clocks(listener: GraphListener) -> Iterator[Finding]:
    yield from _check_sim_time_users(listener)
    yield from _check_senders(listener)
    name, sources = listener.graph.name("clock"), listener.publishers("clock")
    if not sources and listener.graph.node.get_parameter("use_sim_time").value:
        text = f"The parameter use_sim_time is set, but nobody publishes {name}."
        yield Finding("error", "clock", text, "Leave it unset on a real robot.")
    elif len(sources) > 1:
        text = f"{name} has {len(sources)} publishers ({nodes_of(sources)}), so time will jump."
        yield Finding("error", "clock", text, "Run only one simulator or bag player.")
    elif sources and not listener.clock_advances:
        yield Finding("error", "clock", f"{name} is not advancing.", "Resume the simulator.")
    elif sources and listener.sim_offsets:
        yield check_stamps(listener.sim_offsets, name, "Set use_sim_time:=true on their nodes.")
    elif not sources and listener.wall_offsets:
        yield check_stamps(listener.wall_offsets, "this computer's clock", SYNCHRONISE)


def _check_sim_time_users(listener: GraphListener) -> Iterator[Finding]:
    """Find nodes that wait for a clock. A node with `use_sim_time` subscribes to one."""
    home = listener.graph.node.get_namespace().rstrip("/")
    for topic in dict.fromkeys((listener.graph.name("clock"), "/clock")):
        users = listener.graph.listeners(topic)
        waiting = [each for each in users if f"{each.node_namespace}/".startswith(f"{home}/")]
        if listener.publishers("clock"):  # SocNav's nodes read that, whatever rclpy subscribes to
            waiting = [each for each in waiting if each.node_name not in (*OWN_NODES, "policy")]
        if waiting and not listener.publishers(topic):
            text = f"Nobody publishes {topic}, but use_sim_time is set on {nodes_of(waiting)}."
            fix = "Set use_sim_time:=false."
            if listener.publishers("clock"):
                fix = f"Remap it with `-r /clock:={listener.graph.name('clock')}`."
            yield Finding("error", "clock", text, fix)


def _check_senders(listener: GraphListener) -> Iterator[Finding]:
    """Check the clocks of the senders of goals and stops, by the time of sending from DDS."""
    for (topic, sender), offset in listener.sender_offsets.items():
        if abs(offset) > MAX_STAMP_OFFSET:
            who = listener.graph.publishers(topic).get(sender) or "a node"
            text = (
                f"The clock of {who}, which publishes {listener.graph.name(topic)}, is "
                f"{abs(offset):,.1f} s {'fast' if offset > 0 else 'slow'}. SocNav accepts its "
                "messages, but TF and RViz on that computer will fail."
            )
            yield Finding("warning", "clock", text, SYNCHRONISE)
