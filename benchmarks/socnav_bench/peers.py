"""Times another simulator, in that simulator's own interpreter: `peers.py NAME [ARGUMENT...]`.

It imports nothing of SocNav. It prints a JSON list of [peer, work, rate], or exits with status 3
if the peer is not installed.
"""

import importlib.util
import json
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

Rows = Iterator[tuple[str, str, float]]  # the peer, the work and its rate

DISC = {"name": "circle", "radius": 0.25}
IR_SIM_WORLD = {
    "world": {"height": 16, "width": 21, "step_time": 0.1, "collision_mode": "unobstructed"},
    "robot": [
        {
            "kinematics": {"name": "diff"},
            "shape": DISC,
            "state": [10, 1, 1.57],
            "goal": [10, 15, 0],
            "behavior": {"name": "dash"},
            "sensors": [{"name": "lidar2d", "range_max": 12, "angle_range": 6.28, "number": 360}],
        }
    ],
    "obstacle": [
        {
            "number": 20,
            "distribution": {"name": "circle", "radius": 6, "center": [10, 8]},
            "kinematics": {"name": "omni"},
            "shape": DISC,
            "group_behavior": {
                "name": "orca",
                "wander": True,
                "range_low": [1, 1, -3.14],
                "range_high": [20, 15, 3.14],
            },
        }
    ],
}


def require(module: str) -> None:
    """Exit with status 3 if the peer is not installed here."""
    if importlib.util.find_spec(module) is None:
        sys.exit(3)


def best_rate(
    call: Callable[[], object], count: int = 1, seconds: float = 1.0, max_calls: float = math.inf
) -> float:
    """Return `count` times the calls per CPU second, in the best of five short rounds."""
    call()
    call()  # JAX compiles twice
    rates = []
    for _ in range(5):
        calls, start = 0, time.process_time()
        while (elapsed := time.process_time() - start) < seconds / 5 and calls < max_calls:
            call()
            calls += 1
        rates.append(count * calls / elapsed)
    return max(rates)


def ir_sim_lidar() -> Rows:
    """IR-SIM with twenty ORCA agents and a 360-ray lidar, in an empty world."""
    require("irsim")
    import irsim

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "world.yaml")
        path.write_text(json.dumps(IR_SIM_WORLD))
        env = irsim.make(str(path), display=False, disable_all_plot=True, log_level="ERROR")
    yield "IR-SIM", "20 people, 360 rays, no walls", best_rate(env.step)


def rvo2_crowd(scene_file: str) -> Rows:
    """RVO2 on a given crowd: motion only."""
    require("pyrvo")
    import pyrvo

    scene = json.loads(Path(scene_file).read_text())
    sim = pyrvo.RVOSimulator()
    sim.set_time_step(scene["step"])
    sim.set_agent_defaults(scene["range"], scene["neighbours"], scene["horizon"], 1.0, 0.3, 1.0)
    for i, (x, y, vx, vy, want_x, want_y, radius, top_speed) in enumerate(scene["people"]):
        sim.add_agent((x, y))
        sim.set_agent_radius(i, radius)
        sim.set_agent_max_speed(i, top_speed)
        sim.set_agent_velocity(i, (vx, vy))
        sim.set_agent_pref_velocity(i, (want_x, want_y))
    # RVO2's agents never replan, so only a few steps are comparable with SocNav's.
    yield "RVO2", "the same crowd, motion only", best_rate(sim.do_step, seconds=2, max_calls=20)


def social_jym_crossing(count: str) -> Rows:
    """social-jym's batched circle crossing, with ORCA and with its faster social force."""
    require("socialjym")
    from socialjym.envs.socialnav import SocialNav
    from socialjym.utils.rewards.socialnav_rewards.reward1 import Reward1

    people = int(count)
    for model, title in (("orca", "ORCA"), ("sfm", "social force")):
        worlds = 512 if model == "orca" and people > 5 else 4096  # otherwise a step takes seconds
        env = SocialNav(
            0.3, 0.25, 0.25, "circular_crossing", people, Reward1(), humans_policy=model
        )
        work = f"{people} people, {title}, {worlds:,} worlds"
        yield "social-jym", work, _time_social_jym(env, worlds, [0.3, 0.1], key_arguments=1)


def _time_social_jym(env: Any, worlds: int, action: list[float], key_arguments: int) -> float:
    """Return a batch's steps per second. Its `batch_step` takes that many arrays of random keys."""
    import jax

    state, keys, _, info, _ = env.batch_reset(jax.random.split(jax.random.PRNGKey(0), worlds))
    arguments = jax.numpy.tile(jax.numpy.array(action), (worlds, 1)), *[keys] * key_arguments

    def step() -> None:
        nonlocal state, info
        state, observation, info, *_ = env.batch_step(state, info, *arguments)
        jax.block_until_ready((state, observation))

    return best_rate(step, worlds)


def social_jym_lidar() -> Rows:
    """social-jym's lidar environment, batched, which is the nearest that it has to `office`."""
    require("socialjym")
    from socialjym.envs.lasernav import LaserNav
    from socialjym.utils.rewards.lasernav_rewards.reward1 import Reward1

    for people_step in (0.01, 0.1):  # its default, and SocNav's
        env = LaserNav(
            0.3, 0.1, people_step, "circular_crossing", 20, 5, Reward1(0.3), lidar_num_rays=360
        )
        rate = _time_social_jym(env, 256, [0.4, 0.5], key_arguments=2)
        yield "social-jym", f"20 people, 360 rays, people every {people_step} s", rate


def socnavgym_steps(jobs: str) -> Rows:
    """SocNavGym at each of the given jobs: a config, and what to call or which wrapper to step."""
    try:  # SocNav has the same import name
        name = f"SocNavGym {version('socnavgym')}"
    except PackageNotFoundError:
        sys.exit(3)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # its SNGNN writes to the working folder
        for key, job in json.loads(jobs).items():
            yield name, key, best_rate(_socnavgym_call(*job), seconds=1.5)


def _socnavgym_call(config: str, kind: str, *arguments: float) -> Callable[[], object]:
    import gym

    from socnavgym import wrappers

    env: Any = gym.make("SocNavGym-v1", config=config, disable_env_checker=True)
    if hasattr(wrappers, kind):
        env = getattr(wrappers, kind)(env, *arguments)
    env.reset(seed=0)
    if kind == "render":
        import cv2

        for window in ("namedWindow", "resizeWindow", "imshow", "waitKey"):  # only time its drawing
            setattr(cv2, window, lambda *_: 0)

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
        if terminated or truncated:
            env.reset()

    def frame() -> None:
        step()
        env.render()

    calls: dict[str, Callable[[], object]] = {
        "reset": env.reset,
        "lookahead": lambda: env.unwrapped.one_step_lookahead([1.0, 0.0, 0.0]),
        "render": frame,
    }
    return calls.get(kind, step)


def vmas_navigation() -> Rows:
    """VMAS's `navigation`, with 2 agents and 9 rays, at the best of several batch sizes."""
    require("vmas")
    import vmas

    rates = {}
    for batch in (1024, 4096, 16384, 65536):
        env = vmas.make_env("navigation", batch, device="cpu", n_agents=2, n_lidar_rays=9, seed=0)
        step = partial(env.step, env.get_random_actions())
        rates[batch] = best_rate(step, 2 * batch)
    best = max(rates, key=rates.__getitem__)
    yield "VMAS", f"navigation, at its best batch of {best:,}", rates[best]


if __name__ == "__main__":
    print(json.dumps(list(globals()[sys.argv[1]](*sys.argv[2:]))))
