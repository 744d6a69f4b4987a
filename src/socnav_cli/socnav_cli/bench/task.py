"""`SocNav-v0` on `office`, with its limiter, observation, reward and resets."""

from collections.abc import Iterator

import numpy as np

from socnav_cli.bench.rows import Inputs, Row
from socnav_cli.bench.timing import rate_of
from socnav_rl.envs.navigation.parallel import SocNavParallelEnv
from socnav_rl.envs.navigation.single import SocNavEnv
from socnav_rl.envs.navigation.vector import SocNavVectorEnv
from socnav_rl.tasks.navigation.observation import OWN
from socnav_sim.engine.state import Array

_AHEAD = slice(len(OWN), len(OWN) + 2)  # the cosine and sine of the look-ahead point's bearing
_GAINS = np.array([1, 2], np.float32)
_WORLDS, _ROBOTS = 256, 4


def _follow_path(observations: Array) -> Array:
    """Drive at the look-ahead point, so that episodes end about as often as in training."""
    return observations[..., _AHEAD] * _GAINS


def task(_: Inputs) -> Iterator[Row]:
    """Every face of the task, driven along the planned path."""
    yield _batched()
    yield _single()
    yield _parallel()


def _batched() -> Row:
    envs = SocNavVectorEnv(_WORLDS, threads=1, autoreset_mode="SameStep")
    observations, _ = envs.reset(seed=0)
    steps = endings = 0

    def step() -> None:
        nonlocal observations, steps, endings
        observations, _, terminated, truncated, _ = envs.step(_follow_path(observations))
        steps, endings = steps + _WORLDS, endings + int((terminated | truncated).sum())

    for _step in range(300):  # until the episodes no longer run in unison
        step()
    rate, note = rate_of(step, _WORLDS, seconds=3.0), f"{steps / endings:.0f} steps an episode"
    return Row(f"SocNav-v0, office, {_WORLDS} worlds", rate, note=note)


def _single() -> Row:
    env = SocNavEnv()
    observation, _ = env.reset(seed=0)

    def step() -> None:
        nonlocal observation
        observation, _, terminated, truncated, _ = env.step(_follow_path(observation))
        if terminated or truncated:
            observation, _ = env.reset()

    return Row("SocNav-v0, office, single", rate_of(step, seconds=2.0))


def _parallel() -> Row:
    env = SocNavParallelEnv(robots=_ROBOTS)
    observations, _ = env.reset(seed=0)

    def step() -> None:
        nonlocal observations
        observations = env.step({name: _follow_path(observations[name]) for name in env.agents})[0]
        if not env.agents:
            observations, _ = env.reset()

    return Row(f"PettingZoo, office, {_ROBOTS} robots", rate_of(step, seconds=2.0))
