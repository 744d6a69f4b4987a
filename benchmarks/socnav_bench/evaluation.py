"""Scoring policies, and running their files."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from socnav_bench.driving import Work
from socnav_bench.rows import Inputs, Row, require
from socnav_bench.timing import seconds_of
from socnav_rl.evaluate import report, tables
from socnav_rl.evaluate.choice import home_of, make_arena
from socnav_rl.evaluate.study import Study, compare
from socnav_rl.policies.choice import resolve
from socnav_rl.policies.runner import load_policy

_SHIPPED = ("office", "crowdnav_pp", "exp2_no_sngnn", "peekaboo")
_BATCH = 1024


def score(policy: str, scenario: str, episodes: int, threads: int = 1, **options: Any) -> Study:
    """Do what `socnav eval` does, up to the estimates."""
    resolved = resolve(policy)
    arena = make_arena(scenario, episodes, [resolved], threads=threads)
    study = compare(arena, [(policy, resolved)], range(episodes), **options)
    study.summary()
    return study


def scoring(policy: str, scenario: str, episodes: int, threads: int = 1) -> Work:
    """Return a whole evaluation as one call."""
    return Work(partial(score, policy, scenario, episodes, threads), episodes)


def evaluation(_: Inputs) -> Iterator[Row]:
    """Whole evaluations, with the making of their worlds and the wait for the last episodes."""
    for name in ("orca", "sfm", "dwa", "office"):
        yield _row(name, "office", 200)
    yield _row("orca", "crowdnav_pp", 10_000)
    yield _row("crowdnav_pp", "crowdnav_pp", 500)
    yield _row("exp2_no_sngnn", "exp2_no_sngnn", 500)
    for name in ("scripted", "peekaboo"):
        yield _row(name, "peekaboo", 200)
    study = score("orca", "crowdnav_pp", 1000, tracked=True)
    for title, write in (("HTML report", report.as_html), ("CSV", tables.as_csv)):
        yield Row(f"The {title} of 1,000 episodes", 1e3 * seconds_of(partial(write, study)), "ms")
    require("pyrvo", "rvo2")
    yield _row("rvo2", "office", 50)


def _row(policy: str, scenario: str, episodes: int) -> Row:
    score(policy, scenario, 1)
    seconds = seconds_of(scoring(policy, scenario, episodes).call, seconds=0)
    work = f"`{policy}` on `{scenario}`"
    return Row(work, episodes / seconds, "episodes/s", note=f"{episodes:,} in {seconds:.1f} s")


def policies(_: Inputs) -> Iterator[Row]:
    """The shipped policy files, on observations of their own task."""
    yield Row("Loading `office`", 1e3 * seconds_of(partial(load_policy, "office")), "ms")
    for name in _SHIPPED:
        yield Row(f"`{name}`, one observation", acting(name, 1).rate(), "actions/s")
        yield Row(f"`{name}`, {_BATCH:,} at once", acting(name, _BATCH).rate(), "actions/s")


def acting(name: str, rows: int, threads: int = 1) -> Work:
    """Return the call of a shipped policy on so many observations."""
    policy = resolve(name)
    arena = policy.arena_like(make_arena(home_of([policy])[0], 64, [policy], threads=1))
    arena.seeds[:] = range(arena.worlds)
    arena.begin(np.ones(arena.worlds, np.bool_))
    chosen, seen = np.arange(rows) % arena.worlds if rows > 1 else 0, arena.observations
    seen = (
        {key: each[chosen] for key, each in seen.items()}
        if isinstance(seen, dict)
        else seen[chosen]
    )
    return Work(partial(load_policy(name, threads), seen), rows)
