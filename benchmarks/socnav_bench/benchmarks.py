"""The CrowdNav benchmarks, through Gymnasium."""

from collections.abc import Iterator

import gymnasium as gym
import numpy as np

import socnav_rl  # noqa: F401 - registers the ids
from socnav_bench.driving import Work, playing
from socnav_bench.rows import Inputs, Row
from socnav_bench.timing import peer_rows

_WORLDS = 4096
_SETTLING = 100  # steps, after which episodes end at an even rate
_ACROSS = np.array([0.1, 0.7, 0], np.float32)


def batch(name: str, worlds: int, threads: int = 1) -> Work:
    """Return the step of a batch that is well under way."""
    envs = gym.make_vec("SocNav-v0", worlds, scenario=name, threads=threads)
    actions = np.tile(_ACROSS, (worlds, 1))
    return playing(envs, lambda _: actions).after(_SETTLING)


def benchmarks(inputs: Inputs) -> Iterator[Row]:
    """Our steps include observation, reward and resets; the peer's have no resets."""
    for name, people in (("crowdnav", 5), ("crowdnav_pp", 20)):
        env = gym.make("SocNav-v0", scenario=name)
        yield Row(f"`{name}`, one world", playing(env, lambda _: _ACROSS).rate())
        yield Row(f"`{name}`, {_WORLDS:,} worlds", batch(name, _WORLDS).rate(2.0))
        yield from peer_rows("social_jym_crossing", inputs.peers, people)
