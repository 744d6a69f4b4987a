"""What a second core gives."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from socnav_bench import benchmarks, peekaboo, socnavgym, task, training
from socnav_bench.driving import Work, playing
from socnav_bench.evaluation import acting, scoring
from socnav_bench.rows import Inputs, Row, UnavailableError, require
from socnav_bench.simulator import offices
from socnav_bench.timing import seconds_of
from socnav_sim.compute.workers import available_cores
from socnavgym import wrappers


def cores(_: Inputs) -> Iterator[Row]:
    """Each batched path on two threads, by the wall clock, beside the same on one."""
    if available_cores() < 2:
        raise UnavailableError("it needs two cores")
    yield _twofold("`Simulation`, 512 `office`s", partial(offices, 512))
    yield _twofold("`SocNav-v0`, 512 `office`s", partial(task.batch, 512))
    for name in ("crowdnav", "crowdnav_pp"):
        yield _twofold(f"`{name}`, 4,096 worlds", partial(benchmarks.batch, name, 4096))
    yield _twofold("exp2, 4,096 worlds", _exp2)
    lenses = "NoisyObservations", "PartialObservations"
    yield _twofold("The same, with noisy and partial observations", lambda n: _exp2(n, *lenses))
    yield _twofold(
        "Peekaboo, 4,096 games", partial(peekaboo.batch, "four_rooms", 4096), peekaboo.UNIT
    )
    yield _twofold(
        "The `office` policy, 1,024 at once", partial(acting, "office", 1024), "actions/s"
    )
    for policy, scenario, episodes in (("orca", "crowdnav_pp", 3000), ("office", "office", 300)):
        make = partial(scoring, policy, scenario, episodes)
        yield _twofold(f"Scoring `{policy}` on `{scenario}`", make, "episodes/s")
    yield _twofold("SNGNN, 256 worlds", _sngnn)
    require("stable_baselines3", "train")
    one, two = (
        training.learning_rate(training.ppo("crowdnav_pp", threads), clock=time.perf_counter)
        for threads in (1, 2)
    )
    yield _row("`ppo` on `crowdnav_pp`", one, two)


def _twofold(title: str, make: Callable[[int], Work], unit: str = "steps/s") -> Row:
    """Time one thread and two in turns, so that both meet the same machine."""
    works = make(1), make(2)
    turns = [[seconds_of(work.call, 0.4, time.perf_counter) for work in works] for _ in range(2)]
    one, two = (works[0].size / min(seconds) for seconds in zip(*turns, strict=True))
    return _row(title, one, two, unit)


def _row(title: str, one: float, two: float, unit: str = "steps/s") -> Row:
    return Row(title, two, unit, note=f"{two / one:.2f}x one core")


def _exp2(threads: int, *lenses: str) -> Work:
    envs = socnavgym.batch(4096, threads=threads)
    for name in lenses:
        envs = getattr(wrappers, name)(envs, *socnavgym.WRAPPERS[name])
    return playing(envs).in_runs_of(socnavgym.EPISODE)


def _sngnn(threads: int) -> Work:
    return playing(socnavgym.batch(256, socnavgym.SNGNN, threads)).after(5)
