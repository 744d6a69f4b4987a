"""Peekaboo under random actions: batched, and through PettingZoo."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from socnav_bench.driving import Work, playing, playing_together
from socnav_bench.rows import Inputs, Row
from socnav_bench.timing import peer_rows
from socnav_rl.peekaboo import parallel_env, vector_env
from socnav_sim.peekaboo import shipped_maps
from socnav_sim.peekaboo.state import BRANCHES

UNIT = "agent-steps/s"

_SETTLING = 100  # steps; agents start clear of walls, which is cheaper than what follows
_SPARE = 1000  # rows of actions, so that each step can take another window of them


def batch(name: str, games: int, threads: int = 1) -> Work:
    """Return the step of a batch that is well under way, counted for each agent."""
    envs = vector_env(num_envs=games, map=name, threads=threads)
    chance = np.random.default_rng(0)
    pool = chance.integers(0, BRANCHES, (games + _SPARE, envs.num_agents, len(BRANCHES)))
    actions = cycle([pool[i : i + games] for i in chance.integers(_SPARE, size=10_007)])
    step = playing(envs, lambda _: next(actions)).call
    return Work(step, games * envs.num_agents).after(_SETTLING)


def peekaboo(inputs: Inputs) -> Iterator[Row]:
    """Our step includes masks, the global state and restarts; VMAS's has none of them."""
    yield Row("`four_rooms`, one game through PettingZoo", playing_together(parallel_env()).rate())
    for name in sorted(set(shipped_maps()) - {"four_rooms"}):
        yield _row(name, 1024)
    for games in (16, 65536, 1024):
        yield _row("four_rooms", games)
    yield from peer_rows("vmas_navigation", inputs.peers, unit=UNIT)


def _row(name: str, games: int) -> Row:
    return Row(f"`{name}`, {games:,} games", batch(name, games).rate(), UNIT)
