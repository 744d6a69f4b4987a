"""One run of `socnav bag`, from the recording to the report and the files."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.progress import track

from socnav_cli.bag.preview import GOAL_AHEAD
from socnav_cli.bag.reader import BagError, BagReader, choose_topics
from socnav_cli.bag.replay import BagReplay, ScanResult
from socnav_cli.bag.tracks import WalkerTracks
from socnav_cli.doctor.findings import FindingPrinter
from socnav_cli.doctor.sensors import CAUSES
from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.files.atomic import write_atomically
from socnav_sim.scenario import load_scenario
from socnav_sim.scenario.loading import load_preset

FORMAT_VERSION = 1

_MOST_SPELLS_SHOWN = 5


class ReplaySummary:
    """Adds up moments."""

    def __init__(self) -> None:
        self.scans, self.seconds = 0, 0.0
        self._causes: Counter[str] = Counter()
        self._spells: list[dict[str, Any]] = []  # of scans in a row that one cause blocks
        self._last_cause: str | None = None
        self._wishes, self._wished, self._turned, self._allowed = 0, 0.0, 0.0, 0.0

    @property
    def blocked_share(self) -> float:
        return self._causes.total() / self.scans

    def add(self, moment: ScanResult) -> None:
        self.scans, self.seconds = self.scans + 1, round(moment.time, 3)
        cause = moment.block and moment.block.cause
        if cause:
            self._causes[cause] += 1
            if cause != self._last_cause:
                self._spells.append({"cause": cause, "start": self.seconds})
            self._spells[-1]["end"] = self.seconds
        self._last_cause = cause
        if moment.wish is not None:
            self._wishes += 1
            self._wished += moment.wish[0]
            self._turned += abs(moment.wish[2])
            self._allowed += moment.command[0]

    def as_json(self) -> dict[str, Any]:
        return {
            "scans": self.scans,
            "seconds": self.seconds,
            "blocked_share": self.blocked_share,
            "blocked_by": {cause: self._causes[cause] / self.scans for cause in CAUSES},
            "blocked_spells": self._spells,
            "driving": self._driving(),
        }

    def guard_lines(self) -> Iterator[str]:
        yield (
            f"It would allow no forward motion in {self.blocked_share:.1%} of {self.scans} scans, "
            f"over {self.seconds:.1f} s."
        )
        for cause, count in self._causes.most_common():
            spells = [each for each in self._spells if each["cause"] == cause]
            longest = sorted(spells, key=lambda each: each["start"] - each["end"])
            shown = sorted(longest[:_MOST_SPELLS_SHOWN], key=lambda each: each["start"])
            when = ", ".join(f"{each['start']:.1f}–{each['end']:.1f} s" for each in shown)
            more = f", and {len(spells) - len(shown)} more" if len(spells) > len(shown) else ""
            yield f"{count / self.scans:6.1%}  {CAUSES[cause]}: {when}{more}"

    def policy_line(self) -> str:
        if (driving := self._driving()) is None:
            return "It never got to drive; the findings say why."
        return (
            f"With a goal {GOAL_AHEAD:g} m ahead, it would ask for {driving['wished_speed']:.2f} "
            f"m/s and turn at {driving['wished_turn_rate']:.2f} rad/s on average. The guard would "
            f"send {driving['allowed_speed']:.2f} m/s."
        )

    def _driving(self) -> dict[str, float] | None:
        if not self._wishes:
            return None
        return {
            "wished_speed": self._wished / self._wishes,
            "wished_turn_rate": self._turned / self._wishes,
            "allowed_speed": self._allowed / self._wishes,
        }


class OutputFiles(NamedTuple):
    """The files to write, named for their flags."""

    json: Path | None = None
    tracks: Path | None = None
    video: Path | None = None


def run_bag(
    path: Path, robot: str, policy: str, scan: str | None, odom: str | None, outputs: OutputFiles
) -> None:
    base = load_preset(robot, real=True).base
    model = RobotModel.of(load_scenario({}, robot=robot, randomise=False))
    settings = RobotParameters.model_validate({"robot": robot, "policy": policy})
    with closing(BagReader(path)) as recording:
        topics = choose_topics(recording, base, scan, odom)
        replay, console = BagReplay(recording, topics, model, settings), Console(stderr=True)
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
    report = FindingPrinter()
    report.add("Findings", findings)
    report.tell("The guard", summary.guard_lines())
    report.tell("The policy", [summary.policy_line()])
    report.conclude()


def _play(
    path: Path, replay: BagReplay, moments: Iterable[ScanResult], outputs: OutputFiles
) -> ReplaySummary:
    summary, walkers, film = ReplaySummary(), WalkerTracks(), None
    with ExitStack() as stack:
        if outputs.video:
            from socnav_sim.render.video import VideoWriter  # first, as it quietens pygame

            from socnav_cli.bag.video import FPS, ReplayVideo  # isort: skip

            film = ReplayVideo(stack.enter_context(VideoWriter(outputs.video, FPS)), replay)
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
