"""Repeatable calls that step a simulation or an environment as a user would, for timing."""

import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from socnav_bench.timing import rate_of
from socnav_sim import Simulation

Act: TypeAlias = Callable[[Any], Any]  # from observations to actions

_CIRCLING = np.array([0.4, 0.0, 0.5], np.float32)


class Workload(NamedTuple):
    """A call that can be repeated indefinitely, and the steps (or other units) in one call."""

    call: Callable[[], object]
    size: int = 1

    def rate(self, seconds: float = 1.0, clock: Callable[[], float] = time.process_time) -> float:
        return rate_of(self.call, self.size, seconds, clock)

    def after(self, calls: int) -> "Workload":
        """Warm up with that many calls, for example until episodes no longer end together."""
        for _ in range(calls):
            self.call()
        return self

    def in_runs_of(self, calls: int) -> "Workload":
        """Group that many calls into one, so that every round includes rare events like resets."""
        return Workload(partial(self.after, calls), calls * self.size)


def circling(sim: Simulation) -> Workload:
    """Step every world, with its robots driving in circles."""
    return Workload(partial(sim.step, np.tile(_CIRCLING, (*sim.robots.shape, 1))), sim.worlds)


def random_actions(space: Any) -> Act:
    """Return a random policy. It samples in advance, since sampling can be slower than a step."""
    space.seed(0)
    pool = [space.sample() for _ in range(31)]
    actions = cycle([pool[i] for i in np.random.default_rng(0).integers(len(pool), size=10_007)])
    return lambda _: next(actions)


def env_steps(env: Any, act: Act | None = None) -> Workload:
    """Step a Gymnasium environment, single or batched, through one episode after another."""
    act, batched = act or random_actions(env.action_space), hasattr(env, "num_envs")
    observation, _ = env.reset(seed=0)

    def step() -> None:
        nonlocal observation
        observation, _, terminated, truncated, _ = env.step(act(observation))
        if not batched and (terminated or truncated):
            observation, _ = env.reset()

    return Workload(step, env.num_envs if batched else 1)


def parallel_steps(env: Any, act: Act | None = None) -> Workload:
    """Step a PettingZoo environment, with the same policy for every agent."""
    observations, _ = env.reset(seed=0)
    act = act or random_actions(env.action_space(env.agents[0]))

    def step() -> None:
        nonlocal observations
        observations = env.step({name: act(observations[name]) for name in env.agents})[0]
        if not env.agents:
            observations, _ = env.reset()

    return Workload(step)


def sb3_steps(envs: Any, act: Act | None = None) -> Workload:
    """Step a vector environment with same-step autoreset through the Stable-Baselines3 adapter."""
    from socnav_rl.envs.sb3 import SB3VecEnv

    act, adapter = act or random_actions(envs.action_space), SB3VecEnv(envs)
    adapter.seed(0)
    observations = adapter.reset()

    def step() -> None:
        nonlocal observations
        observations = adapter.step(act(observations))[0]

    return Workload(step, envs.num_envs)
