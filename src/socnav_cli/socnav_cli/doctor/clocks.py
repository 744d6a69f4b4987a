"""Checks of stamps, `clock` and `use_sim_time`."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from socnav_cli.doctor.findings import Finding
from socnav_cli.doctor.streams import CLOCKS_APART, SYNCHRONISE, stray_stamps
from socnav_cli.doctor.survey import Heard, Survey, nodes_of, seconds_of
from socnav_rl.ros.robot.ages import SAME_CLOCK


def check_clocks(survey: Survey) -> Iterator[Finding]:
    yield from _check_followers(survey)
    yield from _check_senders(survey)
    name, sources = survey.link.name("clock"), survey.publishers("clock")
    ticks = [seconds_of(each.message.clock) for each in survey.heard["clock"]]
    if not sources and survey.link.node.get_parameter("use_sim_time").value:
        text = f"use_sim_time is given, but nobody publishes {name}"
        yield Finding("error", "clock", text, "leave it out on a real robot")
    elif len(sources) > 1:
        text = f"{name} has {len(sources)} publishers ({nodes_of(sources)}), so time jumps about"
        yield Finding("error", "clock", text, "keep one simulator or bag player")
    elif sources and len(set(ticks)) < 2:
        yield Finding("error", "clock", f"{name} stands still", "resume the simulator")
    elif offsets := _offsets(survey, simulated=bool(sources)):
        yield _check_offsets(offsets, name if sources else None)


def _check_followers(survey: Survey) -> Iterator[Finding]:
    """A node shows that it has `use_sim_time` by subscribing to a clock."""
    home = survey.link.node.get_namespace().rstrip("/")
    for topic in dict.fromkeys((survey.link.name("clock"), "/clock")):
        followers = survey.link.listeners(topic)
        waiting = [each for each in followers if f"{each.node_namespace}/".startswith(f"{home}/")]
        if waiting and not survey.publishers(topic):
            text = f"use_sim_time is set on {nodes_of(waiting)}, but nobody publishes {topic}"
            fix = "set use_sim_time:=false"
            if survey.publishers("clock"):
                fix = f"remap /clock:={survey.link.name('clock')}"
            yield Finding("error", "clock", text, fix)


def _check_senders(survey: Survey) -> Iterator[Finding]:
    """Goals and stops have no useful stamp, but DDS tells when their senders sent them."""
    for (topic, sender), lead in survey.sender_leads.items():
        if abs(lead) > CLOCKS_APART:
            who = survey.link.publishers(topic).get(sender) or "a node"
            text = (
                f"the clock of {who}, which publishes {survey.link.name(topic)}, is "
                f"{abs(lead):,.1f} s {'fast' if lead > 0 else 'slow'}. SocNav takes its messages, "
                "but TF and RViz there will fail"
            )
            yield Finding("warning", "clock", text, SYNCHRONISE)


def _offsets(survey: Survey, simulated: bool) -> dict[str, float]:
    """Return by how much the stamps of each topic and moving transform are ahead of the clock."""
    found = defaultdict(list)

    def note(what: str, heard: Heard) -> None:
        if (now := heard.simulated if simulated else heard.wall) is not None:
            found[what].append(heard.message.stamp / 1e9 - now)

    for topic in ("scan", "odom"):
        for heard in survey.heard[topic]:
            note(topic, heard)
    for heard in survey.heard["tf"]:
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
