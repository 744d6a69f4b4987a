"""`SocNavGym-v1` on SocNavGym's experiments, with random actions and resets."""

import dataclasses
import json
import math
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import yaml

from socnav_bench.driving import Work, playing, playing_for_sb3
from socnav_bench.rows import Inputs, Row, UnavailableError, require
from socnav_bench.timing import peer_rows
from socnav_rl.socnavgym.sngnn.weights import WeightsError
from socnav_sim.resources import CONFIG
from socnavgym import wrappers

DSRNN, SNGNN = (CONFIG / "socnavgym" / f"exp2_{name}_sngnn.yaml" for name in ("no", "with"))
WRAPPERS = {
    "DiscreteActions": (),
    "NoisyObservations": (0.0, 0.1),
    "PartialObservations": (math.pi, 4.0),
    "WorldFrameObservations": (),
}
EPISODE = 201  # steps, with the restart; most episodes of random actions last as long

_WORLDS, _COSTLY_WORLDS = 1024, 64
_CROWDED = {
    **dict.fromkeys(("min_dynamic_humans", "max_dynamic_humans"), 20),
    **dict.fromkeys(("min_tables", "max_tables", "min_plants", "max_plants"), 4),
    **dict.fromkeys(("min_map_x", "max_map_x", "min_map_y", "max_map_y"), 24),
}
_REWARD = """
from socnavgym.envs.rewards import RewardAPI

class Reward(RewardAPI):
    def compute_reward(self, action, prev_obs, curr_obs):
        if self.check_reached_goal():
            return 1.0
        if self.check_collision() or self.check_out_of_map() or self.check_timeout():
            return -1.0
        return -0.01 / min(abs(each.x) + abs(each.y) for each in curr_obs.values())
"""


def single(config: Path = DSRNN, **options: Any) -> Any:
    return gym.make("SocNavGym-v1", config=config, **options)


def batch(worlds: int, config: Path = DSRNN, threads: int = 1, **options: Any) -> Any:
    try:
        return gym.make_vec("SocNavGym-v1", worlds, config=config, threads=threads, **options)
    except WeightsError as error:
        raise UnavailableError(str(error)) from None


def original(inputs: Inputs, **jobs: tuple[Any, ...]) -> Callable[[str], list[Row]]:
    """Time SocNavGym once on all the jobs of its script, and return each one's rows by name."""
    rows = list(peer_rows("socnavgym_steps", inputs.peers, json.dumps(jobs, default=str)))
    units = {"reset": "resets/s", "render": "frames/s"}
    return lambda name: [
        dataclasses.replace(row, work="one world", unit=units.get(name, row.unit))
        for row in rows
        if row.work == name
    ]


def socnavgym(inputs: Inputs) -> Iterator[Row]:
    """The environment beside SocNavGym's own, on a small room and a crowded one."""
    with tempfile.TemporaryDirectory() as folder:
        crowded = _config(Path(folder), **_CROWDED)
        peer = original(
            inputs,
            step=(DSRNN, "step"),
            reset=(DSRNN, "reset"),
            lookahead=(DSRNN, "lookahead"),
            crowded=(crowded, "step"),
        )
        env = single()
        yield Row("exp2, one world", playing(env).rate())
        yield from peer("step")
        for worlds in (16, _WORLDS, 4096):
            rate = playing(batch(worlds)).in_runs_of(EPISODE).rate()
            yield Row(f"exp2, {worlds:,} worlds", rate)
            yield from peer("step") * (worlds == _WORLDS)
        yield Row("exp2, `reset`", Work(env.reset).rate(), "resets/s")
        yield from peer("reset")
        look_ahead = Work(lambda: env.one_step_lookahead([1, 0, 0]))
        yield Row("exp2, `one_step_lookahead`", look_ahead.rate())
        yield from peer("lookahead")
        yield Row("A room of 24 m with 26 people, one world", playing(single(crowded)).rate())
        yield from peer("crowded")
        yield Row("The same, 64 worlds", playing(batch(64, crowded)).in_runs_of(EPISODE).rate())


def wrapped(inputs: Inputs) -> Iterator[Row]:
    """What each wrapper, and the Stable-Baselines3 adapter, leave of exp2's speed."""
    peer = original(inputs, **{name: (DSRNN, name, *given) for name, given in WRAPPERS.items()})
    for name, given in WRAPPERS.items():
        wrap = getattr(wrappers, name)
        yield Row(f"`{name}`, one world", playing(wrap(single(), *given)).rate())
        yield from peer(name)
        rate = playing(wrap(batch(_WORLDS), *given)).in_runs_of(EPISODE).rate()
        yield Row(f"`{name}`, {_WORLDS:,} worlds", rate)
    require("stable_baselines3", "train")
    for worlds in (16, _WORLDS):
        envs = wrappers.DiscreteActions(batch(worlds, autoreset_mode="SameStep"))
        rate = playing_for_sb3(envs).in_runs_of(EPISODE).rate()
        yield Row(f"Stable-Baselines3 `VecEnv`, {worlds:,} worlds", rate)


def rewards(inputs: Inputs) -> Iterator[Row]:
    """exp2 with the rewards that cost more than its step."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "reward.py")).write_text(_REWARD)
        custom = _config(Path(folder), reward_file=str(file))
        for title, config in (("A reward file in Python", custom), ("SNGNN", SNGNN)):
            envs = batch(_COSTLY_WORLDS, config)
            yield Row(f"{title}, one world", playing(single(config)).rate())
            yield from original(inputs, step=(config, "step"))("step")
            yield Row(f"{title}, {_COSTLY_WORLDS} worlds", playing(envs).after(10).rate())


def _config(folder: Path, **env: Any) -> Path:
    fields, path = yaml.safe_load(DSRNN.read_text()), folder / "config.yaml"
    fields["env"] |= env
    path.write_text(yaml.safe_dump(fields))
    return path
