"""What ten times the input costs, and what a second core gives."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from socnav_cli.bench import benchmarks, evaluation, peekaboo, socnavgym, task, training
from socnav_cli.bench.driving import Work, circling, playing
from socnav_cli.bench.memory import forget_peak, peak_megabytes
from socnav_cli.bench.rows import Inputs, Row, UnavailableError, require
from socnav_cli.bench.samples import draw_building, record_crowd
from socnav_cli.bench.timing import seconds_of
from socnav_sim import Simulation, load_scenario
from socnav_sim.scenario.loading import changed
from socnav_sim.workers import available_cores
from socnavgym import wrappers


def scaling(_: Inputs) -> Iterator[Row]:
    """Time is that of one call. Memory is what the process gains in making and calling it."""
    yield _tenfold("People on `plaza`", 10_000, _plaza)
    yield _tenfold("People on the same floor, in 64 `office`s", 15, lambda n: _office(64, humans=n))
    yield _tenfold("Robots in each of 64 `office`s", 2, lambda n: _office(64, robots=n))
    yield _tenfold("Beams in each of 64 `office`s", 1000, lambda n: _office(64, beams=n))
    yield _tenfold("Worlds of `office`", 100, _office)
    yield _tenfold("Worlds of `crowdnav`", 2000, partial(benchmarks.batch, "crowdnav"))
    yield _tenfold("Worlds of exp2", 1000, lambda n: playing(socnavgym.batch(n)).after(10))
    yield _tenfold("Games of Peekaboo", 2000, partial(peekaboo.batch, "four_rooms"))
    with tempfile.TemporaryDirectory() as folder:
        maps = {n: draw_building(Path(folder), *size) for n, size in ((8, (4, 2)), (80, (10, 8)))}
        yield _tenfold("Rooms of a map, loading", 8, lambda n: _loading(map=maps[n]))
        yield _tenfold("Rooms of a map, stepping", 8, lambda n: _office(64, map=maps[n]))
        crowds = {n: record_crowd(Path(folder), 100, n) for n in (50_000, 500_000)}
        yield _tenfold("Rows of a recording, loading", 50_000, lambda n: _loading(crowds[n]))
    yield _tenfold("Episodes of `orca` on `crowdnav`", 5000, partial(_scoring, "crowdnav"))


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


def _office(worlds: int, threads: int = 1, beams: int = 360, **changes: Any) -> Work:
    scenario = changed(load_scenario("office", **changes), "lidar", beams=beams)
    return circling(Simulation(scenario, worlds, threads=threads)).after(50)


def _loading(*scenario: Any, **changes: Any) -> Work:
    return Work(partial(Simulation, *scenario, **changes))


def _scoring(scenario: str, episodes: int, threads: int = 1, policy: str = "orca") -> Work:
    return Work(partial(evaluation.score, policy, scenario, episodes, threads), episodes)


def cores(_: Inputs) -> Iterator[Row]:
    """Each batched path on two threads, by the wall clock, in turns with the same on one."""
    if available_cores() < 2:
        raise UnavailableError("it needs two cores")
    yield _twofold("`Simulation`, 512 `office`s", partial(_office, 512))
    yield _twofold("`SocNav-v0`, 512 `office`s", partial(task.batch, 512))
    for name in ("crowdnav", "crowdnav_pp"):
        yield _twofold(f"`{name}`, 4,096 worlds", partial(benchmarks.batch, name, 4096))
    yield _twofold("exp2, 4,096 worlds", _exp2)
    yield _twofold("The same, with noisy and partial observations", partial(_exp2, wrapped=True))
    yield _twofold(
        "Peekaboo, 4,096 games", partial(peekaboo.batch, "four_rooms", 4096), peekaboo.UNIT
    )
    yield _twofold("The `office` policy, 1,024 at once", partial(evaluation.acting, "office", 1024))
    for policy, scenario, episodes in (("orca", "crowdnav_pp", 3000), ("office", "office", 300)):
        make = partial(_scoring, scenario, episodes, policy=policy)
        yield _twofold(f"Scoring `{policy}` on `{scenario}`", make, "episodes/s")
    yield _twofold("SNGNN, 256 worlds", partial(_exp2, worlds=256, config=socnavgym.SNGNN))
    require("stable_baselines3", "train")
    one, two = (
        training.learning_rate(training.ppo("crowdnav_pp", threads), clock=time.perf_counter)
        for threads in (1, 2)
    )
    yield Row("`ppo` on `crowdnav_pp`", two, note=f"{two / one:.2f}x one core")


def _twofold(title: str, make: Callable[[int], Work], unit: str = "steps/s") -> Row:
    works = make(1), make(2)
    turns = [[seconds_of(work.call, 0.4, time.perf_counter) for work in works] for _ in range(2)]
    one, two = map(min, zip(*turns, strict=True))
    return Row(title, works[1].size / two, unit, note=f"{one / two:.2f}x one core")


def _exp2(threads: int, worlds: int = 4096, wrapped: bool = False, **options: Any) -> Work:
    envs = socnavgym.batch(worlds, threads=threads, **options)
    for name in ("NoisyObservations", "PartialObservations") * wrapped:
        envs = getattr(wrappers, name)(envs, *socnavgym.WRAPPERS[name])
    return playing(envs).after(5)
