"""One run of `socnav bag`: it replays the recording, prints the summary and writes the files."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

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

_MAX_INTERVALS_SHOWN = 5


class ReplaySummary:
    """The totals of a replay, as text and as JSON."""

    def __init__(self) -> None:
        self.scans, self.seconds = 0, 0.0
        self._causes: Counter[str] = Counter()
        self._intervals: list[dict[str, Any]] = []  # in which one cause blocks every scan
        self._last_cause: str | None = None
        self._steps, self._speed_sum, self._turn_sum, self._allowed_sum = 0, 0.0, 0.0, 0.0

    @property
    def blocked_share(self) -> float:
        return self._causes.total() / self.scans

    def add(self, result: ScanResult) -> None:
        self.scans, self.seconds = self.scans + 1, round(result.time, 3)
        cause = result.block and result.block.cause
        if cause:
            self._causes[cause] += 1
            if cause != self._last_cause:
                self._intervals.append({"cause": cause, "start": self.seconds})
            self._intervals[-1]["end"] = self.seconds
        self._last_cause = cause
        if result.requested is not None:
            self._steps += 1
            self._speed_sum += result.requested[0]
            self._turn_sum += abs(result.requested[2])
            self._allowed_sum += result.command[0]

    def as_json(self) -> dict[str, Any]:
        return {
            "scans": self.scans,
            "seconds": self.seconds,
            "blocked_share": self.blocked_share,
            "blocked_by": {cause: self._causes[cause] / self.scans for cause in CAUSES},
            "blocked_spells": self._intervals,
            "driving": self._driving(),
        }

    def guard_lines(self) -> Iterator[str]:
        yield (
            f"It would allow no forward motion in {self.blocked_share:.1%} of {self.scans} scans, "
            f"over {self.seconds:.1f} s."
        )
        for cause, count in self._causes.most_common():
            intervals = [each for each in self._intervals if each["cause"] == cause]
            longest = sorted(intervals, key=lambda each: each["start"] - each["end"])
            shown = sorted(longest[:_MAX_INTERVALS_SHOWN], key=lambda each: each["start"])
            when = ", ".join(f"{each['start']:.1f}–{each['end']:.1f} s" for each in shown)
            more = f", and {len(longest) - len(shown)} more" if len(longest) > len(shown) else ""
            yield f"{count / self.scans:6.1%}  {CAUSES[cause]}: {when}{more}"

    def policy_line(self) -> str:
        if (driving := self._driving()) is None:
            return "The policy never ran. The findings say why."
        return (
            f"With a goal {GOAL_AHEAD:g} m ahead, it would ask for {driving['wished_speed']:.2f} "
            f"m/s and turn at {driving['wished_turn_rate']:.2f} rad/s on average. The guard would "
            f"send {driving['allowed_speed']:.2f} m/s."
        )

    def _driving(self) -> dict[str, float] | None:
        if not self._steps:
            return None
        return {
            "wished_speed": self._speed_sum / self._steps,
            "wished_turn_rate": self._turn_sum / self._steps,
            "allowed_speed": self._allowed_sum / self._steps,
        }


def run_bag(
    path: Path, robot: str, policy: str, scan: str | None, odom: str | None, files: dict[str, Path]
) -> None:
    """Run the command. `files` has any of the outputs `json`, `tracks` and `video`."""
    base = load_preset(robot, real=True).base
    model = RobotModel.of(load_scenario({}, robot=robot, randomise=False))
    settings = RobotParameters.model_validate({"robot": robot, "policy": policy})
    with closing(BagReader(path)) as recording:
        topics = choose_topics(recording, base, scan, odom)
        replay, console = BagReplay(recording, topics, model, settings), Console(stderr=True)
        results = track(
            replay.results(),
            "Replaying scans",
            recording.counts[topics["scan"]],
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        summary = _play(path, replay, results, files)
        findings = list(replay.findings())

    if "json" in files:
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
        write_atomically(files["json"], f"{json.dumps(document, indent=2)}\n".encode())
    report = FindingPrinter()
    report.add("Findings", findings)
    report.add_text("The guard", summary.guard_lines())
    report.add_text("The policy", [summary.policy_line()])
    report.finish()


def _play(
    path: Path, replay: BagReplay, results: Iterable[ScanResult], files: dict[str, Path]
) -> ReplaySummary:
    summary, walkers, video = ReplaySummary(), WalkerTracks(), None
    with ExitStack() as stack:
        if "video" in files:
            from socnav_sim.render.video import VideoWriter  # first, to silence pygame

            from socnav_cli.bag.video import FPS, ReplayVideo  # isort: skip

            video = ReplayVideo(stack.enter_context(VideoWriter(files["video"], FPS)), replay)
        for result in results:
            summary.add(result)
            if result.usable and ("tracks" in files or video):
                walkers.update(replay.sensors)
            if video:
                video.add(result, walkers.positions)
        if not summary.scans:
            reason = replay.monitor.fault()
            raise BagError(
                f"{path}: the recording ends before the guard could check any scan"
                + (f": {reason.cause!r}" if reason else "")
            )
    if "tracks" in files:
        write_atomically(files["tracks"], bytes(walkers.csv))
    return summary
