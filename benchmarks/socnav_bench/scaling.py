"""What ten times the input costs."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from socnav_bench import benchmarks, peekaboo, socnavgym
from socnav_bench.driving import Work, playing
from socnav_bench.evaluation import scoring
from socnav_bench.memory import forget_peak, peak_megabytes
from socnav_bench.rows import Inputs, Row
from socnav_bench.samples import draw_building, record_crowd
from socnav_bench.simulator import offices
from socnav_bench.timing import seconds_of
from socnav_sim import Simulation


def scaling(_: Inputs) -> Iterator[Row]:
    """Time is that of one call. Memory is what the process gains in making and calling it."""
    yield _tenfold("People on `plaza`", 10_000, _plaza)
    yield _tenfold("People on the same floor, in 64 `office`s", 15, lambda n: offices(64, humans=n))
    yield _tenfold("Robots in each of 64 `office`s", 2, lambda n: offices(64, robots=n))
    yield _tenfold("Beams in each of 64 `office`s", 1000, lambda n: offices(64, beams=n))
    yield _tenfold("Worlds of `office`", 100, offices)
    yield _tenfold("Worlds of `crowdnav`", 2000, partial(benchmarks.batch, "crowdnav"))
    yield _tenfold("Worlds of exp2", 1000, lambda n: playing(socnavgym.batch(n)).after(10))
    yield _tenfold("Games of Peekaboo", 2000, partial(peekaboo.batch, "four_rooms"))
    with tempfile.TemporaryDirectory() as folder:
        maps = {n: draw_building(Path(folder), *size) for n, size in ((8, (4, 2)), (80, (10, 8)))}
        yield _tenfold("Rooms of a map, loading", 8, lambda n: _loading(map=maps[n], humans=20))
        yield _tenfold("Rooms of a map, stepping", 8, lambda n: offices(64, map=maps[n], humans=20))
        crowds = {n: record_crowd(Path(folder), 100, n) for n in (50_000, 500_000)}
        yield _tenfold("Rows of a recording, loading", 50_000, lambda n: _loading(crowds[n]))
    yield _tenfold("Episodes of `orca` on `crowdnav`", 5000, partial(scoring, "orca", "crowdnav"))


def _tenfold(title: str, size: int, make: Callable[[int], Work]) -> Row:
    make(size).call()  # so that code is loaded before memory is counted
    (short, small), (long, large) = (_cost(make, n) for n in (size, 10 * size))
    note = f"{large / small:.1f}x the memory, {small:,.1f} to {large:,.1f} MB" if small else ""
    work = f"{title}: {size:,} to {10 * size:,}"
    return Row(work, long / short, "x the time", note=note, megabytes=0)


def _cost(make: Callable[[int], Work], size: int) -> tuple[float, float]:
    forget_peak()
    before, work = peak_megabytes() or 0, make(size)
    return seconds_of(work.call, 0.7), (peak_megabytes() or 0) - before


def _plaza(people: int) -> Work:
    return Work(Simulation("plaza", humans=people).step).after(10)


def _loading(*scenario: Any, **changes: Any) -> Work:
    return Work(partial(Simulation, *scenario, **changes))
