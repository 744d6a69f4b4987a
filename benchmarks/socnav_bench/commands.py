"""Start-up and `socnav bag`: each row is a whole process, from its start to its exit."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from socnav_bench.processes import ChildProcesses
from socnav_bench.results import WALL_CLOCK, Row, SuiteInputs, require
from socnav_bench.timing import peak_megabytes
from socnav_cli import runtime
from socnav_sim.errors import SocNavError

_ROUNDS = 3
_SOCNAV = ("-m", "socnav_cli")
_PIPED: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
_GYM = """import gymnasium, socnav_rl
env = gymnasium.make({})
env.reset(seed=0)
env.step(env.action_space.sample())"""
_PEEKABOO = """import socnav_rl.peekaboo
env = socnav_rl.peekaboo.parallel_env(map="four_rooms")
env.reset(seed=0)
env.step({agent: env.action_space(agent).sample() for agent in env.agents})"""

FIRST_STEPS = {
    "`Simulation`": "import socnav_sim; socnav_sim.Simulation('office').step()",
    "`SocNav-v0`": _GYM.format("'SocNav-v0', scenario='office'"),
    "`crowdnav`": _GYM.format("'SocNav-v0', scenario='crowdnav'"),
    "`SocNavGym-v1`": _GYM.format("'SocNavGym-v1', config='exp2_no_sngnn'"),
    "Peekaboo": _PEEKABOO,
}


def start(_: SuiteInputs) -> Iterator[Row]:
    """Warm starts use the installed compiler cache. Each first compile starts with an empty one."""
    yield _best("`socnav --help`", *_SOCNAV, "--help")
    yield _floor("Python alone", "")
    yield _best("`socnav train ppo --help`", *_SOCNAV, "train", "ppo", "--help")
    yield _best("`import socnav_rl`", "-c", "import socnav_rl")
    yield _floor("importing Gymnasium", "import gymnasium")
    bare = _floor("importing Numba", "import numba")
    for title, code in FIRST_STEPS.items():
        yield _best(f"Import and first step: {title}", "-c", code)
        yield bare
    yield _first_compile("`SocNavGym-v1`", "-c", FIRST_STEPS["`SocNavGym-v1`"])
    policies = [f"--policy={name}" for name in ("office", "orca", "sfm", "dwa")]
    yield _first_compile(
        "`socnav eval`, four policies on `office`", *_SOCNAV, "eval", "--episodes=1", *policies
    )
    yield from _first_simulator()


def bag(_: SuiteInputs) -> Iterator[Row]:
    """`socnav bag` with the guard and the `office` policy, on a short and a long recording."""
    from socnav_bench.samples import record_bag, scratch_folder  # not for `start`, to stay small

    for minutes, measure in ((1, _best), (30, process_row)):  # the first also warms the cache
        path = record_bag(scratch_folder(), "jackal", scans := 600 * minutes)
        work = f"`socnav bag`, {minutes} min of a Jackal, {scans:,} scans"
        row = measure(work, *_SOCNAV, "bag", str(path), "--robot=jackal")
        yield replace(row, note=f"{60 * minutes / row.figure:,.0f}x real time")


def process_row(work: str, *arguments: str, variables: Mapping[str, str] | None = None) -> Row:
    """Run Python with these arguments, and return its processor time and peak memory."""
    with ChildProcesses() as children:
        process = children.start(*arguments, variables=variables, **_PIPED)
        printed = "".join(process.stdout or ())
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise _failure(work, printed)
    megabytes = usage.ru_maxrss * 1024 / 1e6 if sys.platform == "linux" else 0
    return Row(work, usage.ru_utime + usage.ru_stime, "s", megabytes=megabytes)


def _best(work: str, *arguments: str) -> Row:
    rounds = [process_row(work, *arguments) for _ in range(_ROUNDS)]
    return min(rounds, key=lambda row: row.figure)


def _floor(work: str, code: str) -> Row:
    """Leave out memory, since Linux never reports a child's peak below its parent's size."""
    return replace(_best(work, "-c", code), floor=True, megabytes=None)


def _first_compile(title: str, *arguments: str) -> Row:
    with _empty_caches() as variables:
        return process_row(f"First compile: {title}", *arguments, variables=variables)


def _first_simulator() -> Iterator[Row]:
    """The embedded runtime builds its messages on every core, so use the wall clock."""
    require("rclpy", "ros")
    work = "First compile: `socnav sim`"
    work += ", with its messages" if runtime.kind() == "embedded" else ""
    command = *_SOCNAV, "sim", "--headless", f"--namespace=bench_{os.getpid()}"
    began, line = time.monotonic(), ""
    with _empty_caches() as variables, ChildProcesses() as children:
        process = children.start(*command, variables=variables, **_PIPED)
        for line in process.stdout or ():
            if "Ready:" in line:
                seconds, peak = time.monotonic() - began, peak_megabytes(process.pid)
                yield Row(work, seconds, "s", note=WALL_CLOCK, megabytes=peak)
                return
    raise _failure(work, line)


@contextmanager
def _empty_caches() -> Iterator[Mapping[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        yield {"NUMBA_CACHE_DIR": folder, "XDG_CACHE_HOME": folder}


def _failure(work: str, printed: str) -> SocNavError:
    last_line = printed.strip().rpartition("\n")[2]
    return SocNavError(f"{work}: {last_line or 'the process failed with no output'}")
