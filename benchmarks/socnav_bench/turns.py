"""Work that crosses from one process to another, timed by the wall clock beside its floor."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from socnav_bench.rows import WALL_CLOCK, Row
from socnav_bench.timing import rate_in_round

_ROUNDS = 10


class Floor(NamedTuple):
    """The bare exchange that a step cannot do without."""

    work: str
    call: Callable[[], object]


def rates_in_turns(seconds: float, *calls: Callable[[], object]) -> list[float]:
    """Return each one's calls per second at its best. They take turns, so all meet one machine."""
    rounds = [
        [rate_in_round(call, seconds / _ROUNDS, time.perf_counter) for call in calls]
        for _ in range(_ROUNDS)
    ]
    return [max(rates) for rates in zip(*rounds, strict=True)]


def rows_in_turns(
    work: str,
    step: Callable[[], object],
    floor: Floor,
    seconds: float = 1.0,
    megabytes: Callable[[], float | None] = lambda: None,
) -> Iterator[Row]:
    """Yield our row and the floor's, having given each `seconds`."""
    ours, bare = rates_in_turns(seconds, step, floor.call)
    yield Row(work, ours, note=WALL_CLOCK, megabytes=megabytes())
    yield Row(floor.work, bare, floor=True)
