"""Which arguments a launch file takes.

`ros2` runs in the system's Python, so this imports no library but PyYAML, which ROS brings.
"""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

import yaml

from socnav_sim.errors import UsageError

# Settings that launch itself reads from the command line.
_LAUNCH_SETTINGS = (
    *("launch-prefix", "launch-prefix-filter", "emulate_tty"),
    *("sigterm_timeout", "sigkill_timeout", "ros_namespace"),
)
_SAFETY_LIMITS = ("dry_run", "max_speed")


class NodeParameter(NamedTuple):
    """A parameter that a launch argument of the same name sets."""

    description: str
    is_text: bool  # text is never parsed, since a scenario may be called 2024


def read_parameters(file: Path) -> dict[str, NodeParameter]:
    """Return the single values in a shipped parameter file, each described by its comment."""
    text = file.read_text(encoding="utf-8")
    comments = dict(re.findall(r"^ +(\w+): .*? # (.+)$", text, re.MULTILINE))
    return {
        name: NodeParameter(comments.get(name, f"See {file.name}"), isinstance(value, str))
        for name, value in yaml.safe_load(text)["/**"]["ros__parameters"].items()
        if not isinstance(value, dict)
    }


def refuse_unknown(known: Collection[str], given: Iterable[str], inherited: Iterable[str]) -> None:
    """Launch ignores an unknown argument, so `dry:=true` would drive the robot.

    `given` are the names passed to this file. `inherited` are those of the files that include it,
    which may use them otherwise, so they are refused only if they resemble a safety limit.
    """
    for name in given:
        if name not in known and name not in _LAUNCH_SETTINGS:
            meant = _similar(name, known, 0.6)
            remedy = f"did you mean {meant!r}?" if meant else f"there are {', '.join(known)}"
            raise UsageError(f"there is no argument {name!r}; {remedy}")
    limits = [name for name in _SAFETY_LIMITS if name in known]
    for name in inherited:
        if name not in known and (meant := _similar(name, limits, 0.85)):
            raise UsageError(f"there is no argument {name!r}; did you mean {meant!r}?")


def _similar(name: str, known: Collection[str], cutoff: float) -> str | None:
    word = name.lower()
    close = get_close_matches(word, list(known), 1, cutoff)
    return next(iter(close or [each for each in known if each.startswith(f"{word}_")]), None)
