"""`SocNav-v0`, with its limiter, observation, reward and resets."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from socnav_bench.driving import Work, circling, playing, playing_for_sb3, playing_together
from socnav_bench.rows import Inputs, Row, require
from socnav_rl import parallel_env
from socnav_rl.tasks.navigation.observation import OWN
from socnav_sim import Simulation, load_scenario
from socnav_sim.engine.state import Array
from socnav_sim.scenario.loading import changed

_AHEAD = slice(len(OWN), len(OWN) + 2)  # the cosine and sine of the look-ahead point's bearing
_GAINS = np.array([1, 2], np.float32)
_SETTLING = 200  # steps, after which episodes end at an even rate
_WORLDS = 64
_EXTENSIONS = """
from socnav_sim.extend import norm

def steer(person, others, robots, walls, seconds):
    share = 1.0
    for other in others:
        share *= min(norm(other.x - person.x, other.y - person.y), 1.0)
    return share * person.want_vx, share * person.want_vy

def nearness(robot, people, outcome, seconds):
    total = 0.0
    for person in people:
        total += seconds / (1.0 + norm(person.x - robot.x, person.y - robot.y))
    return total
"""


def follow_path(observations: Array) -> Array:
    """Drive at the look-ahead point, so that episodes end about as often as in training."""
    return observations[..., _AHEAD] * _GAINS


def batch(worlds: int, threads: int = 1, **arguments: Any) -> Work:
    """Return the step of a batch that is well under way."""
    envs = gym.make_vec("SocNav-v0", worlds, threads=threads, **arguments)
    return playing(envs, follow_path).after(_SETTLING)


def task(_: Inputs) -> Iterator[Row]:
    """Every face of the task on `office`, driven along the planned path."""
    env = gym.make("SocNav-v0")
    yield Row("One world", playing(env, follow_path).rate(2.0))
    yield Row("One world, `reset`", Work(env.reset).rate(), "resets/s")
    for worlds in (8, _WORLDS, 256):
        yield Row(f"{worlds} worlds", batch(worlds).rate(2.0))
    engine = circling(Simulation("office", 256, threads=1, randomise=True)).after(100)
    yield Row("the simulator alone, with no resets", engine.rate(), floor=True)
    for robots in (4, 16):
        rate = playing_together(parallel_env(robots=robots), follow_path).rate(2.0)
        yield Row(f"PettingZoo, {robots} robots", rate)
    yield from _extended()
    require("stable_baselines3", "train")
    envs = gym.make_vec("SocNav-v0", _WORLDS, threads=1, autoreset_mode="SameStep")
    rate = playing_for_sb3(envs, follow_path).after(_SETTLING).rate()
    yield Row(f"Stable-Baselines3 `VecEnv`, {_WORLDS} worlds", rate)


def _extended() -> Iterator[Row]:
    office = load_scenario("office")
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "extensions.py")).write_text(_EXTENSIONS)
        terms = {"nearness": {"function": f"{file}:nearness"}}
        for title, scenario in (
            ("reward term", changed(office, "task", terms=terms)),
            ("crowd model", changed(office, "humans", model=f"{file}:steer")),
        ):
            rate = batch(_WORLDS, scenario=scenario).rate()
            yield Row(f"A user's compiled {title}, {_WORLDS} worlds", rate)
