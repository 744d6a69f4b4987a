"""The checks of a live graph, made with the arguments that the nodes would get."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from socnav_cli.doctor import clocks, fit, stock, wiring
from socnav_cli.doctor.findings import Finding
from socnav_cli.doctor.survey import NAME, Survey
from socnav_rl.ros.guard.arbiter import AT_EASE
from socnav_rl.ros.robot_io.link import Mailbox
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.ros.runtime.process import open_node
from socnav_sim.ros.simulator.parameters import declare_parameters


@contextmanager
def open_survey(arguments: Sequence[str], overrides: Mapping[str, Any]) -> Iterator[Survey]:
    options = {"start_parameter_services": False, "enable_rosout": False}
    with (
        open_node(f"{NAME}_{os.getpid()}", arguments, overrides, **options) as node,
        closing(Mailbox(node, {})) as link,
    ):
        yield Survey(link, declare_parameters(node, RobotParameters))


def check_graph(survey: Survey, seconds: float, expected: bool) -> Iterator[Finding]:
    """Listen and judge. That there is no robot is an error only if one is `expected`."""
    stops = stock.watch_stops(survey)
    survey.listen(seconds)
    stops.update()
    yield from stock.check_stops(stops)
    if not survey.finds_robot():
        yield wiring.no_robot(survey, "error" if expected else "note")
    else:
        yield from wiring.check_inputs(survey)
        yield from _check_senses(survey)
        yield from clocks.check_clocks(survey)
        yield from wiring.check_base(survey)
        if survey.body.profile is None:
            text = "the robot's size and limits are unknown, so the guard will not drive"
            yield Finding("error", "robot", text, "add --robot NAME|FILE")
    yield fit.check_policy(survey.settings, survey.body.profile)
    if (status := survey.last("guard/status")) is not None:
        level: Any = "ok" if status.state in AT_EASE else "note"
        yield Finding(level, "guard", f"it runs, and says: {status.detail}")


def _check_senses(survey: Survey) -> Iterator[Finding]:
    senses, name = survey.senses, survey.link.name
    for topic, stream in senses.streams.items():
        if survey.publishers(topic):
            yield stream.check(name(topic), survey.began, survey.ended)
    yield from senses.findings()
    tf_is_global = not survey.publishers("tf_static") and survey.publishers("/tf_static")
    for finding in map(senses.check_chain, senses.chains()):
        if tf_is_global and finding.level == "error":
            fix = "if the robot's TF is global, add --ros-args -r tf:=/tf -r tf_static:=/tf_static"
            yield finding._replace(fix=f"{finding.fix}; {fix}")
        else:
            yield finding
    if not (survey.publishers("map") or survey.publishers("plan")):
        text = f"there is no {name('map')}, so the robot heads straight for its goal"
        yield Finding("note", "map", text, "for ways round walls, start SLAM or a map server")
    if senses.ready and not senses.motion.moved:
        text = (
            "the odometry showed no motion. Frozen scans or odometry, a missing twist and commands "
            "that the base ignores show only while the robot is driven"
        )
        fix = "run the doctor with --seconds 20, and drive the robot by hand meanwhile"
        yield Finding("note", "motion", text, fix)
