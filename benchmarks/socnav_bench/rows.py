"""What a suite is given, and what it gives back."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from socnav_sim.errors import how_to_install

WALL_CLOCK = "wall clock"


class Inputs(NamedTuple):
    """Interpreters that may hold peers, and the user's own files to time beside ours."""

    peers: tuple[Path, ...] = ()
    maps: tuple[Path, ...] = ()
    recordings: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Row:
    """One measurement. More is better if its unit ends in "/s", and otherwise less is.

    A row that names a `peer`, or is a `floor`, follows the row of ours that it is compared with,
    in the same unit. A floor is the bare cost of what the work cannot do without.
    `megabytes` is the peak of the suite's process since the row before, unless the suite sets it.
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
    """Skip the rest of a suite unless a module of one of our extras is installed."""
    if find_spec(module) is None:
        raise UnavailableError(f"it needs the `{extra}` extra; {how_to_install(extra)}")
