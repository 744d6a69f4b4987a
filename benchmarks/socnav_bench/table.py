"""The results of a run: for the terminal, as Markdown and as JSON."""

import json
import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

from socnav_bench.rows import Row
from socnav_bench.suites import SUITES
from socnav_sim.compute.workers import available_cores

_FORMAT = 1
_HEAD = "| Work | Figure | Unit | Peak MB | Note |\n|---|--:|---|--:|---|"


@dataclass
class Section:
    """One suite's rows, each with our ratio to it if it is a peer or a floor."""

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
        """Say why the suite stopped short, if it did."""
        if self.skipped:
            return f"{'The rest is skipped' if self.rows else 'Skipped'}: {self.skipped}"
        return self.failed and f"Failed: {self.failed}"


def as_line(row: Row, ratio: float | None) -> str:
    work, figure, unit, memory, note = _cells(row, ratio)
    work, memory = "  " * (not row.is_ours) + work, memory and f"{memory} MB"
    return f"  {work:<68} {figure:>11} {unit:<13} {memory:>8}  {note}".rstrip()


def as_markdown(sections: Sequence[Section]) -> str:
    minutes = sum(section.seconds for section in sections) / 60
    parts = [f"{machine()}. The run took {minutes:.1f} minutes."]
    for section in sections:
        parts.append(f"### {SUITES[section.suite].title} (`{section.suite}`)")
        if section.rows:
            parts.append("\n".join([_HEAD, *(_markdown_row(*each) for each in section.rows)]))
        parts.append(section.ending)
    return "\n\n".join(filter(None, parts)) + "\n"


def as_json(sections: Sequence[Section]) -> str:
    suites = [
        asdict(section) | {"rows": [asdict(row) | {"ratio": ratio} for row, ratio in section.rows]}
        for section in sections
    ]
    return json.dumps({"version": _FORMAT, "machine": machine(), "suites": suites}, indent=2) + "\n"


def machine() -> str:
    """Name the hardware and the software that decide speed."""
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
