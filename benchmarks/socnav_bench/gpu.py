"""The batches that a GPU is for, with actions that are on it already."""

import time
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import gymnasium as gym

from socnav_bench.driving import Work, playing
from socnav_bench.rows import WALL_CLOCK, Inputs, Row
from socnav_rl.peekaboo import vector_env
from socnav_sim.compute.devices import Device, device_of

_SETTLING = 100  # steps, after which episodes end at an even rate


def cuda(_: Inputs) -> Iterator[Row]:
    """Steps include observation, reward and resets."""
    return rows_on(device_of("cuda"), 2**18)


def rows_on(device: Device, worlds: int) -> Iterator[Row]:
    for name, count in (
        ("crowdnav", 4 * worlds),
        ("crowdnav_pp", worlds),
        ("office", worlds // 16),
    ):
        envs = gym.make_vec("SocNav-v0", count, scenario=name, device=device)
        yield _row(f"`{name}`, {count:,} worlds", envs, device)
    envs = gym.make_vec("SocNavGym-v1", worlds, config="exp2_no_sngnn", device=device)
    yield _row(f"`SocNavGym-v1` on exp2, {worlds:,} worlds", envs, device)
    games = vector_env(worlds, "four_rooms", device=device)
    yield _row(f"`four_rooms`, {worlds:,} games", games, device, games.num_agents)


def _row(work: str, envs: Any, device: Device, agents: int = 1) -> Row:
    envs.action_space.seed(0)
    actions = cycle([device.take(envs.action_space.sample()) for _ in range(7)])
    step = Work(playing(envs, lambda _: next(actions)).call, envs.num_envs * agents)
    rate = step.after(_SETTLING).rate(2.0, time.perf_counter)
    return Row(work, rate, "steps/s" if agents == 1 else "agent-steps/s", note=WALL_CLOCK)
