"""Worlds that come from files: maps of buildings, and recorded crowds."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from socnav_bench.driving import Work, circling
from socnav_bench.rows import Inputs, Row
from socnav_bench.samples import ROOM, draw_building, record_crowd
from socnav_bench.task import batch
from socnav_bench.timing import seconds_of
from socnav_sim import Simulation

_WORLDS, _PEOPLE = 16, 20


def maps(inputs: Inputs) -> Iterator[Row]:
    """Drawn buildings and the user's, each with `office`'s robot and twenty people."""
    Simulation("office")  # so that the first map does not pay for loading the engine
    with tempfile.TemporaryDirectory() as folder:
        for columns, rows in ((4, 3), (10, 8)):
            title = f"{columns * rows} rooms, {ROOM * columns} × {ROOM * rows} m"
            yield from _map_rows(title, draw_building(Path(folder), columns, rows))
    for path in inputs.maps:
        yield from _map_rows(f"`{path.stem}`", path)


def _map_rows(title: str, path: Path) -> Iterator[Row]:
    place: dict[str, Any] = {"map": path, "humans": _PEOPLE}
    yield Row(f"{title}: loading", seconds_of(partial(Simulation, **place)), "s")
    sim = Simulation(worlds=_WORLDS, threads=1, **place)
    yield Row(f"{title}: {_WORLDS} worlds", circling(sim).after(100).rate())
    yield Row(f"{title}: `reset`", Work(sim.reset, _WORLDS).rate(), "resets/s")
    yield Row(f"{title}: `SocNav-v0`, {_WORLDS} worlds", batch(_WORLDS, **place).rate())


def replay(inputs: Inputs) -> Iterator[Row]:
    """Made-up recordings and the user's, with a robot, its scan and its tracks."""
    with tempfile.TemporaryDirectory() as folder:
        for people, rows in ((20, 10_000), (1000, 500_000)):
            title = f"{people:,} people at once, {rows:,} rows"
            yield from _replay_rows(title, record_crowd(Path(folder), people, rows))
    for path in inputs.recordings:
        yield from _replay_rows(f"`{path.stem}`", path)


def _replay_rows(title: str, scenario: Any) -> Iterator[Row]:
    sim = Simulation(scenario, _WORLDS, threads=1)
    yield Row(f"{title}: loading", seconds_of(partial(Simulation, scenario)), "s")
    yield Row(f"{title}: {_WORLDS} worlds", circling(sim).rate())
    yield Row(f"{title}: `reset`", Work(sim.reset, _WORLDS).rate(), "resets/s")
