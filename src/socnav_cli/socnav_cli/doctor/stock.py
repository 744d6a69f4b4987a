"""Checks of a stock robot's own topics: its namespace, its twist_mux and its stops."""

from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath

from nav_msgs.msg import Odometry

from socnav_cli.doctor.findings import Finding, Level
from socnav_cli.doctor.survey import Survey, nodes_of
from socnav_rl.ros.guard.stop_inputs import StopInputs
from socnav_rl.ros.robot_io.cmd_vel import COMMAND_TYPES
from socnav_rl.ros.robot_io.topic_names import base_of
from socnav_sim.scenario import shipped_scenarios
from socnav_sim.scenario.sections.hardware import Base

_CLEARPATH_WHEELS = "/platform/cmd_vel"  # twist_mux's output, even while that is not running


def is_behind_mux(survey: Survey, topic: str) -> bool:
    """Return whether commands on a topic would get past a multiplexer's stops and priorities."""
    name = survey.link.name(topic)
    takeovers = tuple(f"/{each}" for base in _presets().values() for each in base.takeovers)
    from_mux = any("mux" in each.node_name for each in survey.publishers(topic))
    return from_mux or name.endswith((_CLEARPATH_WHEELS, *takeovers))


def namespaces_of_robots(survey: Survey) -> list[str]:
    """Return the namespace of each robot whose odometry is published."""
    found = set()
    for topic in filter(survey.publishers, survey.topics_of(Odometry)):
        path = PurePosixPath(topic)
        safe = [each for each in path.parents if not is_behind_mux(survey, str(each / "cmd_vel"))]
        driven = [each for each in safe if survey.bases(str(each / "cmd_vel"))]
        if driven or (safe and path.name == "odom"):
            found.add(str((driven or safe)[0]))
    return sorted(found)


def presets_for(survey: Survey, topic: str) -> list[str]:
    """Return the presets under whose own name `scan` or `odom` is published."""
    return [name for name, base in _presets().items() if survey.publishers(getattr(base, topic))]


def check_mux(survey: Survey) -> Iterator[Finding]:
    link = survey.link
    if is_behind_mux(survey, "cmd_vel"):
        text = f"commands on {link.name('cmd_vel')} would bypass twist_mux's stops and priorities"
        fix = "use the robot's own --namespace, and the mux's input of least priority as cmd_vel"
        yield Finding("error", "cmd_vel", text, fix)
        return
    known = {*map(link.name, ("cmd_vel", "estop", *survey.stock.stops, *survey.stock.takeovers))}
    muxes = [each for each in survey.bases() if "mux" in each.node_name]
    for key, kinds in (("stops", {"std_msgs/msg/Bool"}), ("takeovers", {*COMMAND_TYPES.values()})):
        inputs = [
            topic
            for topic, types in link.node.get_topic_names_and_types()
            if muxes and topic not in known and kinds.intersection(types)
            if any(nodes_of([each]) == nodes_of(muxes[:1]) for each in survey.bases(topic))
        ]
        if inputs:
            text = f"{nodes_of(muxes[:1])} also obeys {', '.join(inputs)}, unseen by the guard"
            yield Finding("warning", "cmd_vel", text, f"list that in the robot file's base.{key}")


def watch_stops(survey: Survey) -> StopInputs:
    return StopInputs(survey.link, survey.stock, lambda _: None, lambda _: None)


def check_stops(stops: StopInputs) -> Iterator[Finding]:
    if (cause := stops.cause()) is not None:
        text, _, fix = cause.partition("; ")
        level: Level = "warning" if stops.button_held else "error"
        yield Finding(level, "stop", text, fix or "move the robot clear")


@cache
def _presets() -> dict[str, Base]:
    return {name: base_of(name) for name in shipped_scenarios("robots")}
