"""The checks of a live graph, made with the arguments that the nodes would get."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import median
from typing import Any

from socnav_cli.doctor import fit, wiring
from socnav_cli.doctor.findings import Finding
from socnav_cli.doctor.listener import NAME, GraphListener, ReceivedMessage, nodes_of, seconds_of
from socnav_cli.doctor.sensors import CLOCKS_APART, SYNCHRONISE, stray_stamps
from socnav_rl.ros.guard.arbiter import READY_STATES
from socnav_rl.ros.robot.source import SAME_CLOCK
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
    """Listen and judge. That there is no robot is an error only if one is `expected`."""
    stops = wiring.watch_stops(listener)
    listener.listen(seconds)
    stops.update()
    yield from wiring.check_stops(stops)
    if not listener.finds_robot():
        yield wiring.no_robot(listener, "error" if expected else "note")
    else:
        yield from wiring.check_inputs(listener)
        yield from _check_senses(listener)
        yield from check_clocks(listener)
        yield from wiring.check_base(listener)
        if listener.body.profile is None:
            text = "the robot's size and limits are unknown, so the guard will not drive"
            yield Finding("error", "robot", text, "add --robot NAME|FILE")
    yield fit.check_policy(listener.settings, listener.body.profile)
    if (status := listener.last("guard/status")) is not None:
        level: Any = "ok" if status.state in READY_STATES else "note"
        yield Finding(level, "guard", f"it runs, and says: {status.detail}")


def _check_senses(listener: GraphListener) -> Iterator[Finding]:
    senses, name = listener.senses, listener.link.name
    for topic, stream in senses.streams.items():
        if listener.publishers(topic):
            yield stream.check(name(topic), listener.began, listener.ended)
    yield from senses.findings()
    tf_is_global = not listener.publishers("tf_static") and listener.publishers("/tf_static")
    for finding in map(senses.check_chain, senses.chains()):
        if tf_is_global and finding.level == "error":
            fix = "if the robot's TF is global, add --ros-args -r tf:=/tf -r tf_static:=/tf_static"
            yield finding._replace(fix=f"{finding.fix}; {fix}")
        else:
            yield finding
    if not (listener.publishers("map") or listener.publishers("plan")):
        text = f"there is no {name('map')}, so the robot heads straight for its goal"
        yield Finding("note", "map", text, "for ways round walls, start SLAM or a map server")
    if senses.ready and not senses.motion.moved:
        text = (
            "the odometry showed no motion. Frozen scans or odometry, a missing twist and commands "
            "that the base ignores show only while the robot is driven"
        )
        fix = "run the doctor with --seconds 20, and drive the robot by hand meanwhile"
        yield Finding("note", "motion", text, fix)


def check_clocks(listener: GraphListener) -> Iterator[Finding]:
    yield from _check_followers(listener)
    yield from _check_senders(listener)
    name, sources = listener.link.name("clock"), listener.publishers("clock")
    ticks = [seconds_of(each.message.clock) for each in listener.heard["clock"]]
    if not sources and listener.link.node.get_parameter("use_sim_time").value:
        text = f"use_sim_time is given, but nobody publishes {name}"
        yield Finding("error", "clock", text, "leave it out on a real robot")
    elif len(sources) > 1:
        text = f"{name} has {len(sources)} publishers ({nodes_of(sources)}), so time jumps about"
        yield Finding("error", "clock", text, "keep one simulator or bag player")
    elif sources and len(set(ticks)) < 2:
        yield Finding("error", "clock", f"{name} stands still", "resume the simulator")
    elif offsets := _offsets(listener, simulated=bool(sources)):
        yield _check_offsets(offsets, name if sources else None)


def _check_followers(listener: GraphListener) -> Iterator[Finding]:
    """A node shows that it has `use_sim_time` by subscribing to a clock."""
    home = listener.link.node.get_namespace().rstrip("/")
    for topic in dict.fromkeys((listener.link.name("clock"), "/clock")):
        followers = listener.link.listeners(topic)
        waiting = [each for each in followers if f"{each.node_namespace}/".startswith(f"{home}/")]
        if waiting and not listener.publishers(topic):
            text = f"use_sim_time is set on {nodes_of(waiting)}, but nobody publishes {topic}"
            fix = "set use_sim_time:=false"
            if listener.publishers("clock"):
                fix = f"remap /clock:={listener.link.name('clock')}"
            yield Finding("error", "clock", text, fix)


def _check_senders(listener: GraphListener) -> Iterator[Finding]:
    """Goals and stops have no useful stamp, but DDS tells when their senders sent them."""
    for (topic, sender), lead in listener.sender_leads.items():
        if abs(lead) > CLOCKS_APART:
            who = listener.link.publishers(topic).get(sender) or "a node"
            text = (
                f"the clock of {who}, which publishes {listener.link.name(topic)}, is "
                f"{abs(lead):,.1f} s {'fast' if lead > 0 else 'slow'}. SocNav takes its messages, "
                "but TF and RViz there will fail"
            )
            yield Finding("warning", "clock", text, SYNCHRONISE)


def _offsets(listener: GraphListener, simulated: bool) -> dict[str, float]:
    """Return by how much the stamps of each topic and moving transform are ahead of the clock."""
    found = defaultdict(list)

    def note(what: str, heard: ReceivedMessage) -> None:
        if (now := heard.simulated if simulated else heard.wall) is not None:
            found[what].append(heard.message.stamp / 1e9 - now)

    for topic in ("scan", "odom"):
        for heard in listener.heard[topic]:
            note(topic, heard)
    for heard in listener.heard["tf"]:
        note(f"TF to {heard.message.child}", heard)
    return {what: median(offsets) for what, offsets in found.items()}


def _check_offsets(offsets: dict[str, float], clock: str | None) -> Finding:
    reference = clock or "this computer's clock"
    if not (strays := stray_stamps(offsets)):
        return Finding("ok", "clock", f"stamps agree with {reference}")
    text = (
        f"stamps differ from {reference}: {strays}. Either the messages are late, or they are "
        f"stamped by another clock. The guard takes up to {SAME_CLOCK:g} s behind as late, and TF, "
        "RViz and AMCL need one clock"
    )
    fix = "set use_sim_time:=true on their publishers" if clock else SYNCHRONISE
    return Finding("warning", "clock", text, fix)
