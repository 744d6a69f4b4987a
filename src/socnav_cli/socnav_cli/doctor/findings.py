"""The result of a check, and how it is printed."""

import sys
import textwrap
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from rich.console import Console
from rich.text import Text

Level: TypeAlias = Literal["ok", "note", "warning", "error"]

_COLOURS = {"ok": "green", "note": "cyan", "warning": "yellow", "error": "bold red"}


class Finding(NamedTuple):
    """A result, and how to fix it. An error stops SocNav working; a warning may make it worse."""

    level: Level
    subject: str
    text: str
    fix: str = ""


class FindingPrinter:
    """Prints findings as they come, and counts them."""

    def __init__(self) -> None:
        self._console, self._levels = Console(soft_wrap=True), list[str]()

    def add(self, title: str, findings: Iterable[Finding]) -> bool:
        """Print a section, and return whether it is free of errors."""
        self._console.print(Text(title, "bold"))
        before = len(self._levels)
        for finding in findings:
            self._levels.append(finding.level)
            self._show(finding)
        return "error" not in self._levels[before:]

    def add_text(self, title: str, lines: Iterable[str]) -> None:
        """Print a section of plain lines."""
        self._console.print(Text(title, "bold"))
        for line in lines:
            self._console.print(Text(f"  {_printable(line)}"))

    def finish(self) -> int:
        """Print the totals, and return the exit status."""
        errors, warnings = map(self._levels.count, ("error", "warning"))
        self._console.print(Text(f"Errors: {errors}. Warnings: {warnings}.", "bold"))
        return int(errors > 0)

    def _show(self, finding: Finding) -> None:
        console = self._console
        margin = Text.assemble("  ", (f"{finding.level:9}", _COLOURS[finding.level]))
        margin.append(f"{finding.subject:10}")
        # Do not wrap when writing to a pipe or a file.
        width = max(console.width - len(margin), 20) if console.is_terminal else sys.maxsize
        for text in filter(None, (finding.text, finding.fix and f"Fix: {finding.fix}")):
            for line in textwrap.wrap(_printable(text), width, break_on_hyphens=False):
                console.print(margin + Text(line))
                margin = Text(" " * len(margin))


def _printable(text: str) -> str:
    """Replace control characters: names from a ROS graph are untrusted, and go to a terminal."""
    return "".join(each if each.isprintable() else " " for each in text)
