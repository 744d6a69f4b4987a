"""The list of suites, the rows that they yield, and the table as text, Markdown and JSON."""

import json
import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from socnav_sim.errors import how_to_install

WALL_CLOCK = "wall clock"

_FORMAT = 1
_HEAD = "| Work | Figure | Unit | Peak MB | Note |\n|---|--:|---|--:|---|"


class Suite(NamedTuple):
    """A function with the suite's name, in `module`, which takes `SuiteInputs` and yields rows."""

    module: str
    title: str


SUITES = {
    "plaza": Suite("simulator", "One large crowd"),
    "office": Suite("simulator", "Buildings"),
    "task": Suite("environments", "SocNav-v0"),
    "benchmarks": Suite("environments", "The CrowdNav benchmarks"),
    "socnavgym": Suite("environments", "SocNavGym-v1"),
    "wrapped": Suite("environments", "SocNavGym's wrappers"),
    "rewards": Suite("environments", "SocNavGym's costly rewards"),
    "peekaboo": Suite("environments", "Peekaboo"),
    "maps": Suite("simulator", "Maps"),
    "replay": Suite("simulator", "Recorded crowds"),
    "pictures": Suite("pictures", "Pictures and video"),
    "evaluation": Suite("learning", "Evaluation"),
    "policies": Suite("learning", "Policy files"),
    "training": Suite("learning", "Training"),
    "scaling": Suite("scaling", "Ten times the input"),
    "cores": Suite("scaling", "Two cores"),
    "node": Suite("ros.nodes", "The simulator node"),
    "bridge": Suite("ros.nodes", "The Gym bridge"),
    "mlagents": Suite("mlagents", "Peekaboo over ML-Agents"),
    "peekaboo_bridge": Suite("ros.nodes", "The Peekaboo bridge"),
    "deploy": Suite("ros.deploy", "The policy node and the guard"),
    "bag": Suite("commands", "Replaying a bag"),
    "start": Suite("commands", "Starting up"),
    "cuda": Suite("environments", "On the GPU"),
}


class SuiteInputs(NamedTuple):
    """Python interpreters that may have peers installed, and the user's own files to time."""

    peers: tuple[Path, ...] = ()
    maps: tuple[Path, ...] = ()
    recordings: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Row:
    """One measurement. Higher is better if its unit ends in "/s"; otherwise lower is better.

    A row that names a `peer`, or is a `floor`, follows the SocNav row that it is compared with,
    and has the same unit. A floor is the cost of only the unavoidable part of the work.
    `megabytes` is the process's peak memory since the previous row, unless the suite sets it.
    """

    work: str
    figure: float
    unit: str = "steps/s"
    peer: str | None = None
    note: str = ""
    floor: bool = False
    megabytes: float | None = None

    @property
    def is_ours(self) -> bool:
        return self.peer is None and not self.floor

    def times_as_good_as(self, other: "Row") -> float:
        ratio = self.figure / other.figure
        return ratio if self.unit.endswith("/s") else 1 / ratio


class UnavailableError(Exception):
    """The rest of a suite cannot run on this install. The message says what it needs."""


def require(module: str, extra: str) -> None:
    """Skip the rest of a suite unless `module`, which comes with that pip extra, is installed."""
    if find_spec(module) is None:
        raise UnavailableError(f"it needs the `{extra}` extra; {how_to_install(extra)}")


@dataclass
class SuiteResult:
    """One suite's rows, each with SocNav's ratio to it if it is a peer or a floor."""

    suite: str
    rows: list[tuple[Row, float | None]] = field(default_factory=list)
    skipped: str = ""
    failed: str = ""
    seconds: float = 0.0

    def add(self, row: Row) -> None:
        ours = [each for each, _ in self.rows if each.is_ours]
        self.rows.append((row, None if row.is_ours else ours[-1].times_as_good_as(row)))

    @property
    def ending(self) -> str:
        """Why the suite ended early, or an empty string."""
        if self.skipped:
            return f"{'The rest is skipped' if self.rows else 'Skipped'}: {self.skipped}"
        return self.failed and f"Failed: {self.failed}"


def as_line(row: Row, ratio: float | None) -> str:
    work, figure, unit, memory, note = _cells(row, ratio)
    work, memory = "  " * (not row.is_ours) + work, memory and f"{memory} MB"
    return f"  {work:<68} {figure:>11} {unit:<13} {memory:>8}  {note}".rstrip()


def as_markdown(results: Sequence[SuiteResult]) -> str:
    minutes = sum(result.seconds for result in results) / 60
    parts = [f"{machine()}. The run took {minutes:.1f} minutes."]
    for result in results:
        parts.append(f"### {SUITES[result.suite].title} (`{result.suite}`)")
        if result.rows:
            parts.append("\n".join([_HEAD, *(_markdown_row(*each) for each in result.rows)]))
        parts.append(result.ending)
    return "\n\n".join(filter(None, parts)) + "\n"


def as_json(results: Sequence[SuiteResult]) -> str:
    suites = [
        asdict(result) | {"rows": [asdict(row) | {"ratio": ratio} for row, ratio in result.rows]}
        for result in results
    ]
    return json.dumps({"version": _FORMAT, "machine": machine(), "suites": suites}, indent=2) + "\n"


def machine() -> str:
    """Describe the hardware and the software versions that affect speed."""
    from socnav_sim.compute.workers import available_cores  # it imports Numba

    processor, system = platform.processor() or platform.machine(), platform.system()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())[0]
    with suppress(OSError):
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return (
        f"{processor}, cores: {available_cores()}; {system}; Python {platform.python_version()}, "
        f"NumPy {version('numpy')}, Numba {version('numba')}, SocNav {version('socnav')}"
    )


def _markdown_row(row: Row, ratio: float | None) -> str:
    work, *rest = (re.sub(r"[|<*\[]", r"\\\g<0>", cell) for cell in _cells(row, ratio))
    return f"| {' | '.join([work if row.is_ours else f'↳ {work}', *rest])} |"


def _cells(row: Row, ratio: float | None) -> tuple[str, str, str, str, str]:
    work, notes = row.work, [row.note]
    if ratio is not None:
        work = f"{'Floor' if row.floor else row.peer}: {work}"
        notes.insert(0, f"SocNav is {_number(ratio)}x")
    memory = f"{row.megabytes:,.0f}" if row.megabytes else ""
    return work, _number(row.figure), row.unit, memory, "; ".join(filter(None, notes))


def _number(value: float) -> str:
    decimals = sum(value < limit for limit in (100, 10, 0.1))
    return f"{value:,.{decimals}f}"
