"""Peekaboo under random actions: batched, through PettingZoo, through ML-Agents and over ROS."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib.util import find_spec
from itertools import cycle
from typing import Any

import numpy as np

from socnav_cli.bench.rows import Inputs, Row
from socnav_cli.bench.timing import peer_rows, rate_of
from socnav_rl.peekaboo import build_path, parallel_env, vector_env
from socnav_sim.errors import SocNavError
from socnav_sim.peekaboo import shipped_maps
from socnav_sim.peekaboo.state import BRANCHES

_UNIT = "agent-steps/s"
_WALL_CLOCK = "wall clock"


def peekaboo(inputs: Inputs) -> Iterator[Row]:
    """Our step includes masks, the global state and restarts; VMAS's has none of them."""
    for name in sorted(set(shipped_maps()) - {"four_rooms"}):
        yield _vector_row(name, 1024)
    rows = [_vector_row("four_rooms", games) for games in (1024, 4096, 16384, 65536)]
    yield from sorted(rows, key=lambda row: row.figure)  # so that best meets best
    yield from peer_rows("vmas_navigation", inputs.peers, unit=_UNIT)
    yield Row("peekaboo, PettingZoo", rate_of(_stepper(parallel_env())))
    if find_spec("mlagents_envs"):
        with closing(parallel_env(executable=build_path())) as env:
            rate = rate_of(_stepper(env), seconds=3.0, clock=time.perf_counter)
        yield Row("peekaboo, PettingZoo over ML-Agents, 2 processes", rate, note=_WALL_CLOCK)
        if find_spec("rclpy"):
            yield Row("peekaboo, lockstep over ROS, 3 processes", _bridge_rate(), note=_WALL_CLOCK)


def _vector_row(name: str, games: int) -> Row:
    envs = vector_env(num_envs=games, map=name, threads=1)
    envs.reset(seed=0)
    chance = np.random.default_rng(0)
    pool = list(chance.integers(0, BRANCHES, (32, games, envs.num_agents, len(BRANCHES))))
    actions = cycle([pool[i] for i in chance.integers(len(pool), size=100_000)])
    for _ in range(100):  # agents start clear of walls, which is cheaper than what follows
        envs.step(next(actions))
    rate = rate_of(lambda: envs.step(next(actions)), games * envs.num_agents, seconds=2.0)
    return Row(f"peekaboo, {name}, {games:,} games", rate, _UNIT)


def _stepper(env: Any) -> Callable[[], object]:
    env.reset(seed=0)
    choices = np.random.default_rng(0).integers(0, BRANCHES, (1000, len(env.agents), 4))
    actions = cycle([dict(zip(env.agents, step, strict=True)) for step in choices])
    return lambda: env.step(next(actions)) if env.agents else env.reset()


def _bridge_rate() -> float:
    # In a process of its own, since starting ROS may restart the interpreter.
    command = [sys.executable, "-m", "socnav_cli.bench.peekaboo_bridge"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or [f"status {done.returncode}"])[-1]
        raise SocNavError(f"the bridge's benchmark failed: {cause}")
    return float(done.stdout.split()[-1])
