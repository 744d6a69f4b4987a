"""The Gymnasium and PettingZoo environments. Steps include observation, reward and resets."""

import dataclasses
import json
import math
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import yaml
from numpy.typing import NDArray

import socnav_rl
from socnav_bench.processes import peer_rows
from socnav_bench.results import WALL_CLOCK, Row, SuiteInputs, UnavailableError, require
from socnav_bench.samples import scratch_folder
from socnav_bench.workloads import Workload, circling, env_steps, parallel_steps, sb3_steps
from socnav_rl.peekaboo import parallel_env, vector_env
from socnav_rl.socnavgym.sngnn.weights import WeightsError
from socnav_rl.tasks.navigation.observation import OWN
from socnav_sim import Simulation, load_scenario
from socnav_sim.compute.devices import Device
from socnav_sim.device_choice import device_of
from socnav_sim.peekaboo import shipped_maps
from socnav_sim.peekaboo.state import BRANCHES
from socnav_sim.resources import CONFIG
from socnav_sim.scenario.loading import changed
from socnavgym import wrappers

_AHEAD = slice(len(OWN), len(OWN) + 2)  # the cosine and sine of the look-ahead point's bearing
_GAINS = np.array([1, 2], np.float32)  # from those to forward speed and yaw rate
_OFFICE_WARM_UP = 200  # steps, after which episodes end at an even rate
_OFFICES = 64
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

_WARM_UP = 100  # steps, after which episodes end at an even rate
_ACROSS = np.array([0.1, 0.7, 0], np.float32)  # the action that crosses CrowdNav's circle

DSRNN, SNGNN = (CONFIG / "socnavgym" / f"exp2_{name}_sngnn.yaml" for name in ("no", "with"))
WRAPPERS = {
    "DiscreteActions": (),
    "NoisyObservations": (0.0, 0.1),
    "PartialObservations": (math.pi, 4.0),
    "WorldFrameObservations": (),
}
_EPISODE = 201  # steps in most episodes of random actions, including the reset

_ROOMS, _COSTLY_ROOMS = 1024, 64  # worlds in a batch, and in one with a slow reward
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

AGENT_STEPS = "agent-steps/s"
_SPARE = 1000  # extra rows of actions, so that each step can use a different slice


def follow_path(observations: NDArray[np.float32]) -> NDArray[np.float32]:
    """Map (..., features) observations to (..., 2) actions that follow the planned path."""
    return observations[..., _AHEAD] * _GAINS


def navigation_batch(worlds: int, threads: int = 1, **arguments: Any) -> Workload:
    """Return the step of a warmed-up vector environment."""
    envs = gym.make_vec("SocNav-v0", worlds, threads=threads, **arguments)
    return env_steps(envs, follow_path).after(_OFFICE_WARM_UP)


def task(_: SuiteInputs) -> Iterator[Row]:
    """Each interface of `SocNav-v0`. Following the path ends episodes as often as training does."""
    env = gym.make("SocNav-v0")
    yield Row("One world", env_steps(env, follow_path).rate(2.0))
    yield Row("One world, `reset`", Workload(env.reset).rate(), "resets/s")
    for worlds in (8, _OFFICES, 256):
        yield Row(f"{worlds} worlds", navigation_batch(worlds).rate(2.0))
    engine = circling(Simulation("office", 256, threads=1, randomise=True)).after(100)
    yield Row("the simulator alone, with no resets", engine.rate(), floor=True)
    for robots in (4, 16):
        rate = parallel_steps(socnav_rl.parallel_env(robots=robots), follow_path).rate(2.0)
        yield Row(f"PettingZoo, {robots} robots", rate)
    yield from _extended()
    require("stable_baselines3", "train")
    envs = gym.make_vec("SocNav-v0", _OFFICES, threads=1, autoreset_mode="SameStep")
    rate = sb3_steps(envs, follow_path).after(_OFFICE_WARM_UP).rate()
    yield Row(f"Stable-Baselines3 `VecEnv`, {_OFFICES} worlds", rate)


def _extended() -> Iterator[Row]:
    office = load_scenario("office")
    (file := scratch_folder() / "extensions.py").write_text(_EXTENSIONS)
    terms = {"nearness": {"function": f"{file}:nearness"}}
    for title, scenario in (
        ("reward term", changed(office, "task", terms=terms)),
        ("crowd model", changed(office, "humans", model=f"{file}:steer")),
    ):
        rate = navigation_batch(_OFFICES, scenario=scenario).rate()
        yield Row(f"A user's compiled {title}, {_OFFICES} worlds", rate)


def crowdnav_batch(name: str, worlds: int, threads: int = 1) -> Workload:
    """Return the step of a warmed-up vector environment."""
    envs = gym.make_vec("SocNav-v0", worlds, scenario=name, threads=threads)
    actions = np.tile(_ACROSS, (worlds, 1))
    return env_steps(envs, lambda _: actions).after(_WARM_UP)


def benchmarks(inputs: SuiteInputs) -> Iterator[Row]:
    """The CrowdNav benchmarks. The peer's steps have no resets."""
    for name, people in (("crowdnav", 5), ("crowdnav_pp", 20)):
        env = gym.make("SocNav-v0", scenario=name)
        yield Row(f"`{name}`, one world", env_steps(env, lambda _: _ACROSS).rate())
        yield Row(f"`{name}`, 4,096 worlds", crowdnav_batch(name, 4096).rate(2.0))
        yield from peer_rows("social_jym_crossing", inputs.peers, people)


def socnavgym_env(config: Path = DSRNN, **options: Any) -> Any:
    return gym.make("SocNavGym-v1", config=config, **options)


def socnavgym_envs(worlds: int, config: Path = DSRNN, threads: int = 1, **options: Any) -> Any:
    try:
        return gym.make_vec("SocNavGym-v1", worlds, config=config, threads=threads, **options)
    except WeightsError as error:
        raise UnavailableError(str(error)) from None


def whole_episodes(envs: Any) -> Workload:
    """Step a batch of `SocNavGym-v1` for an episode in each call, so that resets are timed too."""
    return env_steps(envs).in_runs_of(_EPISODE)


def upstream_rows(inputs: SuiteInputs, **jobs: tuple[Any, ...]) -> Callable[[str], list[Row]]:
    """Time the original SocNavGym on all `jobs`, and return a lookup of each job's rows by name."""
    rows = list(peer_rows("socnavgym_steps", inputs.peers, json.dumps(jobs, default=str)))
    units = {"reset": "resets/s", "render": "frames/s"}
    return lambda name: [
        dataclasses.replace(row, work="one world", unit=units.get(name, row.unit))
        for row in rows
        if row.work == name
    ]


def socnavgym(inputs: SuiteInputs) -> Iterator[Row]:
    """`SocNavGym-v1` and the original, with random actions, in a small room and a crowded one."""
    crowded = _config(**_CROWDED)
    peer = upstream_rows(
        inputs,
        step=(DSRNN, "step"),
        reset=(DSRNN, "reset"),
        lookahead=(DSRNN, "lookahead"),
        crowded=(crowded, "step"),
    )
    env = socnavgym_env()
    yield Row("exp2, one world", env_steps(env).rate())
    yield from peer("step")
    for worlds in (16, _ROOMS, 4096):
        yield Row(f"exp2, {worlds:,} worlds", whole_episodes(socnavgym_envs(worlds)).rate())
        if worlds == _ROOMS:
            yield from peer("step")
    yield Row("exp2, `reset`", Workload(env.reset).rate(), "resets/s")
    yield from peer("reset")
    look_ahead = Workload(lambda: env.one_step_lookahead([1, 0, 0]))
    yield Row("exp2, `one_step_lookahead`", look_ahead.rate())
    yield from peer("lookahead")
    yield Row("A room of 24 m with 26 people, one world", env_steps(socnavgym_env(crowded)).rate())
    yield from peer("crowded")
    yield Row("The same, 64 worlds", whole_episodes(socnavgym_envs(64, crowded)).rate())


def wrapped(inputs: SuiteInputs) -> Iterator[Row]:
    """The speed of exp2 through each wrapper, and through the Stable-Baselines3 adapter."""
    jobs = {name: (DSRNN, name, *given) for name, given in WRAPPERS.items()}
    peer = upstream_rows(inputs, **jobs)
    for name, given in WRAPPERS.items():
        wrap = getattr(wrappers, name)
        yield Row(f"`{name}`, one world", env_steps(wrap(socnavgym_env(), *given)).rate())
        yield from peer(name)
        rate = whole_episodes(wrap(socnavgym_envs(_ROOMS), *given)).rate()
        yield Row(f"`{name}`, {_ROOMS:,} worlds", rate)
    require("stable_baselines3", "train")
    for worlds in (16, _ROOMS):
        envs = wrappers.DiscreteActions(socnavgym_envs(worlds, autoreset_mode="SameStep"))
        rate = sb3_steps(envs).in_runs_of(_EPISODE).rate()
        yield Row(f"Stable-Baselines3 `VecEnv`, {worlds:,} worlds", rate)


def rewards(inputs: SuiteInputs) -> Iterator[Row]:
    """exp2 with the rewards that cost more than its step."""
    (file := scratch_folder() / "reward.py").write_text(_REWARD)
    custom = _config(reward_file=str(file))
    for title, config in (("A reward file in Python", custom), ("SNGNN", SNGNN)):
        envs = socnavgym_envs(_COSTLY_ROOMS, config)
        yield Row(f"{title}, one world", env_steps(socnavgym_env(config)).rate())
        yield from upstream_rows(inputs, step=(config, "step"))("step")
        yield Row(f"{title}, {_COSTLY_ROOMS} worlds", env_steps(envs).after(10).rate())


def _config(**env: Any) -> Path:
    """Write exp2's config with some keys of its `env` section changed."""
    fields, path = yaml.safe_load(DSRNN.read_text()), scratch_folder() / "config.yaml"
    fields["env"] |= env
    path.write_text(yaml.safe_dump(fields))
    return path


def peekaboo_batch(name: str, games: int, threads: int = 1) -> Workload:
    """Return the step of a warmed-up batch of games, counted in agent-steps."""
    envs = vector_env(num_envs=games, map=name, threads=threads)
    rng = np.random.default_rng(0)
    pool = rng.integers(0, BRANCHES, (games + _SPARE, envs.num_agents, len(BRANCHES)))
    actions = cycle([pool[i : i + games] for i in rng.integers(_SPARE, size=10_007)])
    step = env_steps(envs, lambda _: next(actions)).call
    return Workload(step, games * envs.num_agents).after(_WARM_UP)


def peekaboo(inputs: SuiteInputs) -> Iterator[Row]:
    """Peekaboo with random actions. A step has masks, global state and resets; VMAS's has not."""
    yield Row("`four_rooms`, one game through PettingZoo", parallel_steps(parallel_env()).rate())
    batches = [(name, 1024) for name in sorted(set(shipped_maps()) - {"four_rooms"})]
    for name, games in (*batches, ("four_rooms", 16), ("four_rooms", 65536), ("four_rooms", 1024)):
        yield Row(f"`{name}`, {games:,} games", peekaboo_batch(name, games).rate(), AGENT_STEPS)
    yield from peer_rows("vmas_navigation", inputs.peers, unit=AGENT_STEPS)


def cuda(_: SuiteInputs) -> Iterator[Row]:
    """Large batches on the GPU, with actions that are already in its memory."""
    return gpu_rows(device_of("cuda"), 2**18)


def gpu_rows(device: Device, worlds: int) -> Iterator[Row]:
    sizes = {"crowdnav": 4 * worlds, "crowdnav_pp": worlds, "office": worlds // 16}
    for name, count in sizes.items():
        envs = gym.make_vec("SocNav-v0", count, scenario=name, device=device)
        yield _gpu_row(f"`{name}`, {count:,} worlds", envs, device)
    envs = gym.make_vec("SocNavGym-v1", worlds, config="exp2_no_sngnn", device=device)
    yield _gpu_row(f"`SocNavGym-v1` on exp2, {worlds:,} worlds", envs, device)
    games = vector_env(worlds, "four_rooms", device=device)
    yield _gpu_row(f"`four_rooms`, {worlds:,} games", games, device, games.num_agents)


def _gpu_row(work: str, envs: Any, device: Device, agents: int = 1) -> Row:
    envs.action_space.seed(0)
    actions = cycle([device.take(envs.action_space.sample()) for _ in range(7)])
    step = Workload(env_steps(envs, lambda _: next(actions)).call, envs.num_envs * agents)
    rate = step.after(_WARM_UP).rate(2.0, time.perf_counter)
    return Row(work, rate, "steps/s" if agents == 1 else AGENT_STEPS, note=WALL_CLOCK)
