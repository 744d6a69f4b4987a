"""`SocNavGym-v1` on SocNavGym's second experiment, with random actions and resets."""

import dataclasses
import importlib.util
import itertools
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym

from socnav_cli.bench.rows import Inputs, Row
from socnav_cli.bench.timing import peer_rows, rate_of
from socnav_sim.errors import SocNavError
from socnav_sim.resources import CONFIG
from socnav_sim.scenario import load_scenario
from socnav_sim.workers import available_cores
from socnavgym import wrappers

DSRNN, SNGNN = (CONFIG / "socnavgym" / f"exp2_{name}_sngnn.yaml" for name in ("no", "with"))
WORLDS = 1024

_WRAPPERS: dict[str, Callable[[Any], Any]] = {
    "DiscreteActions": wrappers.DiscreteActions,
    "NoisyObservations": lambda env: wrappers.NoisyObservations(env, 0.0, 0.1),
    "PartialObservations": lambda env: wrappers.PartialObservations(env, math.pi, 4.0),
    "WorldFrameObservations": wrappers.WorldFrameObservations,
}
_REWARD = """
from socnavgym.envs.rewards import RewardAPI

class Reward(RewardAPI):
    def compute_reward(self, action, prev_obs, curr_obs):
        if self.check_reached():
            return 1.0
        if self.check_collision() or self.check_out_of_map() or self.check_timeout():
            return -1.0
        return -0.01 / min(abs(each.x) + abs(each.y) for each in curr_obs.values())
"""
_MEMORY = """
import pathlib, re, sys, gymnasium, socnav_rl
envs = gymnasium.make_vec("SocNavGym-v1", 4096, config=sys.argv[1])
for _ in range(50):
    result = envs.step(envs.action_space.sample())
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def socnavgym(inputs: Inputs) -> Iterator[Row]:
    """The environment beside SocNavGym's own, and then what each addition to it costs."""
    yield Row("SocNavGym-v1, one world", _rate(_single()))
    original = list(peer_rows("socnavgym_steps", inputs.peers, DSRNN, 100))
    yield from original
    yield Row(f"SocNavGym-v1, {WORLDS:,} worlds", _rate(_batch()))
    yield from (dataclasses.replace(row, work="one world") for row in original)
    if available_cores() > 1:
        one, two = (_rate(_batch(4096, threads=n), time.perf_counter) for n in (1, 2))
        yield Row("SocNavGym-v1, 4,096 worlds, two cores", two, note=f"{two / one:.2f}x one core")
    if sys.platform == "linux":
        peak = subprocess.check_output([sys.executable, "-c", _MEMORY, DSRNN])
        yield Row("SocNavGym-v1, 4,096 worlds, the process at its peak", int(peak) / 1e3, "MB")
    try:
        yield Row("SNGNN reward, one world", _rate(_single(SNGNN)))
    except SocNavError as error:  # its weights are missing, which should not end the table
        print(error, file=sys.stderr)
    else:
        yield from peer_rows("socnavgym_steps", inputs.peers, SNGNN, 8)
    yield from _additions()


def _additions() -> Iterator[Row]:
    for name, wrap in _WRAPPERS.items():
        yield Row(f"{name}, one world", _rate(wrap(_single())))
        yield Row(f"{name}, {WORLDS:,} worlds", _rate(wrap(_batch())))
    if importlib.util.find_spec("stable_baselines3"):
        from socnav_rl.envs.sb3 import SB3VecEnv

        envs = wrappers.DiscreteActions(_batch(autoreset_mode="SameStep"))
        adapter, actions = SB3VecEnv(envs), _actions(envs)  # type: ignore[arg-type]
        rate = rate_of(lambda: adapter.step(next(actions)), WORLDS)
        yield Row(f"Stable-Baselines3 VecEnv, {WORLDS:,} worlds", rate)
    with tempfile.TemporaryDirectory() as folder:
        config: Any = load_scenario(DSRNN).socnavgym
        fields, file = config.model_dump(), Path(folder, "reward.py")
        fields["env"]["reward_file"] = str(file)
        file.write_text(_REWARD)
        yield Row("a reward file, one world", _rate(_single(fields)))
    env = _single(render_mode="rgb_array")
    yield Row("one_step_lookahead", rate_of(lambda: env.one_step_lookahead([1, 0, 0])))
    step = _stepper(env)
    yield Row(
        "a step and its picture, 1,000 pixels square", rate_of(lambda: (step(), env.render()))
    )


def _single(config: Any = DSRNN, **options: Any) -> Any:
    return gym.make("SocNavGym-v1", config=config, **options)


def _batch(worlds: int = WORLDS, threads: int = 1, **options: Any) -> Any:
    return gym.make_vec("SocNavGym-v1", worlds, config=DSRNN, threads=threads, **options)


def _actions(env: Any) -> Iterator[Any]:
    env.action_space.seed(0)
    return itertools.cycle([env.action_space.sample() for _ in range(101)])


def _stepper(env: Any) -> Callable[[], object]:
    actions, batched = _actions(env), isinstance(env, gym.vector.VectorEnv)
    env.reset(seed=0)

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(next(actions))
        if not batched and (terminated or truncated):
            env.reset()

    return step


def _rate(env: Any, clock: Callable[[], float] = time.process_time) -> float:
    """Time rounds that are long enough to hold their share of resets."""
    worlds = getattr(env, "num_envs", 1)
    step, steps = _stepper(env), 1 if worlds == 1 else 201
    return rate_of(lambda: [step() for _ in range(steps)], worlds * steps, clock=clock)
