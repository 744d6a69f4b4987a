"""One run of `socnav bag`, from the recording to the report and the files."""

import json
from collections.abc import Iterable
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import track

from socnav_cli.bag.recording import BagError, Recording
from socnav_cli.bag.replay import Moment, Replay
from socnav_cli.bag.summary import FORMAT_VERSION, Summary
from socnav_cli.bag.topics import choose_topics
from socnav_cli.bag.tracks import Walkers
from socnav_cli.doctor.findings import Report
from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.files.atomic import write_atomically
from socnav_sim.scenario import load_scenario
from socnav_sim.scenario.loading import load_preset


class Outputs(NamedTuple):
    """The files to write, named for their flags."""

    json: Path | None = None
    tracks: Path | None = None
    video: Path | None = None


def run_bag(
    path: Path, robot: str, policy: str, scan: str | None, odom: str | None, outputs: Outputs
) -> None:
    base = load_preset(robot, real=True).base
    model = RobotModel.of(load_scenario({}, robot=robot, randomise=False))
    settings = RobotParameters.model_validate({"robot": robot, "policy": policy})
    with closing(Recording(path)) as recording:
        topics = choose_topics(recording, base, scan, odom)
        replay, console = Replay(recording, topics, model, settings), Console(stderr=True)
        moments = track(
            replay.moments(),
            "Replaying scans",
            recording.counts[topics["scan"]],
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        summary = _play(path, replay, moments, outputs)
        findings = list(replay.findings())

    if outputs.json:
        document = {
            "format_version": FORMAT_VERSION,
            "version": version("socnav"),
            "bag": str(path),
            "robot": robot,
            "policy": policy,
            "topics": {role: topic.name for role, topic in topics.items()},
            **summary.as_json(),
            "findings": [finding._asdict() for finding in findings],
        }
        write_atomically(outputs.json, f"{json.dumps(document, indent=2)}\n".encode())
    report = Report()
    report.add("Findings", findings)
    report.tell("The guard", summary.guard_lines())
    report.tell("The policy", [summary.policy_line()])
    report.conclude()


def _play(path: Path, replay: Replay, moments: Iterable[Moment], outputs: Outputs) -> Summary:
    summary, walkers, film = Summary(), Walkers(), None
    with ExitStack() as stack:
        if outputs.video:
            from socnav_sim.render.video import VideoWriter  # first, as it quietens pygame

            from socnav_cli.bag.film import FPS, Film  # isort: skip

            film = Film(stack.enter_context(VideoWriter(outputs.video, FPS)), replay)
        for moment in moments:
            summary.add(moment)
            if moment.seen and (outputs.tracks or film):
                walkers.update(replay.sensors)
            if film:
                film.add(moment, walkers.positions)
        if not summary.scans:
            reason = replay.monitor.fault()
            raise BagError(
                f"{path}: it ends before the guard could judge a scan"
                + (f": {reason.cause!r}" if reason else "")
            )
    if outputs.tracks:
        write_atomically(outputs.tracks, bytes(walkers.csv))
    return summary
