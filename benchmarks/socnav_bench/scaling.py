"""How cost grows with ten times the input, and how much a second core helps."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from socnav_bench.environments import (
    AGENT_STEPS,
    SNGNN,
    WRAPPERS,
    crowdnav_batch,
    navigation_batch,
    peekaboo_batch,
    socnavgym_envs,
    whole_episodes,
)
from socnav_bench.learning import acting, ppo, scoring, training_speed
from socnav_bench.results import Row, SuiteInputs, UnavailableError, require
from socnav_bench.samples import draw_building, record_crowd, scratch_folder
from socnav_bench.simulator import offices
from socnav_bench.timing import peak_megabytes, reset_peak, seconds_of
from socnav_bench.workloads import Workload, env_steps
from socnav_sim import Simulation
from socnav_sim.compute.workers import available_cores
from socnavgym import wrappers


def scaling(_: SuiteInputs) -> Iterator[Row]:
    """Compare the time of one call, and the memory that building and calling a workload adds."""
    yield _tenfold("People on `plaza`", 10_000, _plaza)
    yield _tenfold("People on the same floor, in 64 `office`s", 15, lambda n: offices(64, humans=n))
    yield _tenfold("Robots in each of 64 `office`s", 2, lambda n: offices(64, robots=n))
    yield _tenfold("Beams in each of 64 `office`s", 1000, lambda n: offices(64, beams=n))
    yield _tenfold("Worlds of `office`", 100, offices)
    yield _tenfold("Worlds of `crowdnav`", 2000, partial(crowdnav_batch, "crowdnav"))
    yield _tenfold("Worlds of exp2", 1000, lambda n: env_steps(socnavgym_envs(n)).after(10))
    yield _tenfold("Games of Peekaboo", 2000, partial(peekaboo_batch, "four_rooms"))
    maps = {n: draw_building(scratch_folder(), *size) for n, size in ((8, (4, 2)), (80, (10, 8)))}
    yield _tenfold("Rooms of a map, loading", 8, lambda n: _loading(map=maps[n], humans=20))
    yield _tenfold("Rooms of a map, stepping", 8, lambda n: offices(64, map=maps[n], humans=20))
    crowds = {n: record_crowd(scratch_folder(), 100, n) for n in (50_000, 500_000)}
    yield _tenfold("Rows of a recording, loading", 50_000, lambda n: _loading(crowds[n]))
    yield _tenfold("Episodes of `orca` on `crowdnav`", 5000, partial(scoring, "orca", "crowdnav"))


def _tenfold(title: str, size: int, make: Callable[[int], Workload]) -> Row:
    make(size).call()  # so that code is loaded before memory is counted
    (short, small), (long, large) = (_cost(make, n) for n in (size, 10 * size))
    note = f"{large / small:.1f}x the memory, {small:,.1f} to {large:,.1f} MB" if small else ""
    work = f"{title}: {size:,} to {10 * size:,}"
    return Row(work, long / short, "x the time", note=note, megabytes=0)


def _cost(make: Callable[[int], Workload], size: int) -> tuple[float, float]:
    """Return the seconds of one call, and the megabytes by which the process grows."""
    reset_peak()
    before, work = peak_megabytes() or 0, make(size)
    return seconds_of(work.call, 0.7), (peak_megabytes() or 0) - before


def _plaza(people: int) -> Workload:
    return Workload(Simulation("plaza", humans=people).step).after(10)


def _loading(*scenario: Any, **changes: Any) -> Workload:
    return Workload(partial(Simulation, *scenario, **changes))


def cores(_: SuiteInputs) -> Iterator[Row]:
    """Compare two threads with one on each batched interface, by the wall clock."""
    if available_cores() < 2:
        raise UnavailableError("it needs two cores")
    yield _two_threads("`Simulation`, 512 `office`s", partial(offices, 512))
    yield _two_threads("`SocNav-v0`, 512 `office`s", partial(navigation_batch, 512))
    for name in ("crowdnav", "crowdnav_pp"):
        yield _two_threads(f"`{name}`, 4,096 worlds", partial(crowdnav_batch, name, 4096))
    yield _two_threads("exp2, 4,096 worlds", _exp2)
    wrapped = partial(_exp2, wrapper_names=("NoisyObservations", "PartialObservations"))
    yield _two_threads("The same, with noisy and partial observations", wrapped)
    games = partial(peekaboo_batch, "four_rooms", 4096)
    yield _two_threads("Peekaboo, 4,096 games", games, AGENT_STEPS)
    actions = partial(acting, "office", 1024)
    yield _two_threads("The `office` policy, 1,024 at once", actions, "actions/s")
    for policy, scenario, episodes in (("orca", "crowdnav_pp", 3000), ("office", "office", 300)):
        make = partial(scoring, policy, scenario, episodes)
        yield _two_threads(f"Scoring `{policy}` on `{scenario}`", make, "episodes/s")
    yield _two_threads("SNGNN, 256 worlds", _sngnn)
    require("stable_baselines3", "train")
    one, two = (training_speed(ppo("crowdnav_pp", n), clock=time.perf_counter) for n in (1, 2))
    yield _row("`ppo` on `crowdnav_pp`", one, two)


def _two_threads(title: str, make: Callable[[int], Workload], unit: str = "steps/s") -> Row:
    """Time one thread and two alternately, so that other load affects both equally."""
    works = make(1), make(2)
    turns = [[seconds_of(work.call, 0.4, time.perf_counter) for work in works] for _ in range(2)]
    one, two = (works[0].size / min(seconds) for seconds in zip(*turns, strict=True))
    return _row(title, one, two, unit)


def _row(title: str, one: float, two: float, unit: str = "steps/s") -> Row:
    return Row(title, two, unit, note=f"{two / one:.2f}x one core")


def _exp2(threads: int, wrapper_names: Sequence[str] = ()) -> Workload:
    envs = socnavgym_envs(4096, threads=threads)
    for name in wrapper_names:
        envs = getattr(wrappers, name)(envs, *WRAPPERS[name])
    return whole_episodes(envs)


def _sngnn(threads: int) -> Workload:
    return env_steps(socnavgym_envs(256, SNGNN, threads)).after(5)
