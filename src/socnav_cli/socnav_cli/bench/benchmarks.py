"""The CrowdNav benchmarks, through Gymnasium and through the evaluation."""

import time
from collections.abc import Iterator
from functools import partial

import gymnasium as gym
import numpy as np

from socnav_cli.bench.rows import Inputs, Row
from socnav_cli.bench.timing import peer_rows, rate_of
from socnav_rl.evaluate.navigation import NavigationArena
from socnav_rl.evaluate.study import compare
from socnav_rl.policies.choice import resolve
from socnav_sim import load_scenario

_WORLDS = 4096
_EPISODES = 10_000
_SETTLING = 100  # steps, after which episodes end at an even rate


def benchmarks(inputs: Inputs) -> Iterator[Row]:
    """Our steps include observation, reward and resets; the peer's have no resets."""
    for name, people in (("crowdnav", 5), ("crowdnav_pp", 20)):
        envs = gym.make_vec("SocNav-v0", _WORLDS, scenario=name, threads=1)
        envs.reset(seed=0)
        step = partial(envs.step, np.tile(np.array([0.1, 0.7, 0], np.float32), (_WORLDS, 1)))
        for _ in range(_SETTLING):
            step()
        yield Row(f"{name}, {_WORLDS:,} worlds", rate_of(step, _WORLDS, seconds=3.0))
        yield from peer_rows("social_jym_crossing", inputs.peers, people)

    arena = NavigationArena(load_scenario("crowdnav_pp"), 1024, threads=1)
    orca = [("orca", resolve("orca"))]
    compare(arena, orca, range(arena.worlds))
    start = time.process_time()
    compare(arena, orca, range(_EPISODES)).summary()
    seconds = time.process_time() - start
    note = f"{_EPISODES:,} in {seconds:.1f} s"
    yield Row("crowdnav_pp, scoring orca", _EPISODES / seconds, "episodes/s", note=note)
