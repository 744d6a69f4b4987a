"""A GPU plays the same episodes as the CPU, through each interface."""

import copy
import importlib
import inspect
import pkgutil

import gymnasium as gym
import numpy as np
import pytest
import torch
import yaml
from PIL import Image

from socnav_rl import parallel_env
from socnav_rl.peekaboo import vector_env
from socnav_sim import Simulation
from socnav_sim.engine.compiler import Driver
from socnav_sim.errors import ScenarioError, UsageError
from socnav_sim.gpu import kernels
from socnav_sim.peekaboo import Game

WORLDS = 70  # more than the stand-in has threads, and no multiple of a block
ANGLES = "yaw", "gaze", "goal_yaw", "watching"


def assert_agree(gpu, ours, theirs):
    """Compare nested results, whose arrays have the world first.

    A real GPU has its own sines, and a last digit can change a decision, or turn pi into -pi. So
    there a few worlds may part ways, and angles are compared as directions.
    """
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_agree(gpu, *pair)
    elif theirs.dtype.names:
        for name in theirs.dtype.names:
            pair = ours[name], theirs[name]
            assert_agree(gpu, *(np.exp(1j * a) if name in ANGLES else a for a in pair))
    else:
        ours = gpu.fetch(ours)
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        tolerance, share = (1e-5, 1.0) if gpu.name == "cpu" else (1e-2, 0.8)
        close = np.isclose(ours, theirs, tolerance, tolerance, equal_nan=True)
        assert close.reshape(len(close), -1).all(axis=1).mean() >= share


def assert_play_alike(gpu, make, steps=12):
    """Return the environment on the GPU, once it has played, and restarted, as on the CPU."""
    ours, theirs = make(device=gpu), make()
    assert_agree(gpu, ours.reset(seed=3), theirs.reset(seed=3))
    theirs.action_space.seed(0)
    ended = 0
    for _ in range(steps):
        actions = theirs.action_space.sample()
        result, expected = ours.step(gpu.take(actions)), theirs.step(actions)
        assert all(gpu.reaches(each) and torch.is_tensor(each) for each in result[1:4])
        # These keys are there only if some world restarts, on which a real GPU may differ.
        for key in (result[4].keys() ^ expected[4].keys()) if gpu.name != "cpu" else ():
            result[4].pop(key, None), expected[4].pop(key, None)
        assert_agree(gpu, result, expected)
        ended += (expected[2] | expected[3]).sum()
    assert ended >= WORLDS
    some = np.arange(WORLDS) % 3 == 0
    assert_agree(
        gpu,
        ours.reset(seed=9, options={"reset_mask": gpu.take(some)}),
        theirs.reset(seed=9, options={"reset_mask": some}),
    )
    return ours


@pytest.fixture
def scenarios(tmp_path):
    """The arguments of a simulation for each set of rules, and for a map."""
    (tmp_path / "walks.txt").write_text("0 1 0 0\n90 1 9 8\n0 2 9 0\n90 2 0 7\n")
    (tmp_path / "replay.yaml").write_text("replay: {file: walks.txt, frame_rate: 10}")
    floor = np.pad(np.full((100, 160), 254, np.uint8), 2)
    floor[:70, 80:84] = 0
    Image.fromarray(floor).save(tmp_path / "floor.pgm")
    (tmp_path / "floor.yaml").write_text(
        "{image: floor.pgm, resolution: 0.1, origin: [0, 0, 0], negate: 0, "
        "occupied_thresh: 0.65, free_thresh: 0.2}"
    )
    return {
        "office": {"scenario": "office", "robots": 2, "randomise": True},
        "plaza": {"scenario": "plaza", "humans": 150, "robot": "turtlebot4"},
        "map": {"map": tmp_path / "floor.yaml", "humans": 6},
        "scripts": {"scenario": "queue"},
        "replay": {"scenario": tmp_path / "replay.yaml"},
        "crowdnav": {"scenario": "crowdnav_pp"},
        "socnavgym": {"scenario": "exp3_no_sngnn"},
    }


@pytest.mark.parametrize(
    "name", ["office", "plaza", "map", "scripts", "replay", "crowdnav", "socnavgym"]
)
def test_simulation_steps_alike(gpu, scenarios, name):
    ours, theirs = (Simulation(**scenarios[name], worlds=20, device=each) for each in (gpu, "cpu"))
    chance = np.random.default_rng(0)
    for step in range(8):
        commands = chance.uniform(-1, 1, (*theirs.robots.shape, 3))
        ours.step(gpu.take(commands) if step % 2 else commands)
        theirs.step(commands)
        if step == 4:
            ours.reset(worlds=[1, 7]), theirs.reset(worlds=[1, 7])
        assert_agree(gpu, *((s.humans, s.robots, s.tracks, s.scans) for s in (ours, theirs)))
    assert np.hypot(ours.humans.vx, ours.humans.vy).max() > 0.1


@pytest.mark.parametrize("scenario", ["office", "crowdnav", "crowdnav_pp"])
def test_the_robots_task_plays_alike(gpu, scenario):
    limit = 0.8 if scenario == "office" else 3.0
    assert_play_alike(
        gpu,
        lambda **on: gym.make_vec("SocNav-v0", WORLDS, scenario=scenario, time_limit=limit, **on),
    )


def test_the_benchmarks_own_robot_steers_alike(gpu):
    actions = []
    for device in (gpu, "cpu"):
        envs = gym.make_vec("SocNav-v0", WORLDS, scenario="crowdnav_pp", device=device)
        envs.reset(seed=0)
        actions.append(envs.task.baselines()["orca"]()())
    assert_agree(gpu, *actions)
    assert abs(actions[1]).max() > 0.5


@pytest.mark.parametrize("name", ["exp2_no_sngnn", "exp3_no_sngnn"])
def test_socnavgyms_task_plays_alike(gpu, repository, name):
    config = yaml.safe_load((repository / f"config/socnavgym/{name}.yaml").read_text())
    config["episode"]["episode_length"] = 8
    assert_play_alike(gpu, lambda **on: gym.make_vec("SocNavGym-v1", WORLDS, config=config, **on))


@pytest.mark.parametrize("name", ["four_rooms", "blocked_door", "hurdles", "two_teams", "crowd"])
def test_peekaboo_plays_alike(gpu, name):
    assert_play_alike(gpu, lambda **on: vector_env(WORLDS, name, max_steps=25, **on), steps=30)


def test_a_tensor_of_the_state_is_no_copy(gpu):
    sim = Simulation("office", worlds=3, device=gpu)
    scans, xs = gpu.view(sim.scans), gpu.view(sim.humans.x)
    sim.step()
    assert scans.data_ptr() == sim.scans.ctypes.data
    assert (gpu.fetch(xs) == sim.humans.x).all()
    assert (gpu.fetch(gpu.view(sim.humans)["x"]) == sim.humans.x).all()
    with pytest.raises(UsageError, match="live arrays"):
        gpu.view(sim.scans + 1)


def test_worlds_can_be_edited_saved_and_drawn(gpu):
    sim = Simulation("crowdnav", worlds=2, device=gpu)
    saved = sim.save(0)
    sim.step()
    after = sim.humans.x[0].copy()
    sim.restore(saved, 1)
    sim.step()
    assert (sim.humans.x[1] == after).all()
    person = sim.add_human(0.0, 0.0)
    sim.step()
    assert sim.humans.active[0, person]

    game = Game(worlds=2, device=gpu)
    saved, forward = game.save(), np.ones((2, 2, 4), int)
    first = game.step(forward).sight.observations
    game.restore(saved)
    assert game.step(forward).sight.observations.equal(first)
    for envs in (
        gym.make_vec("SocNav-v0", 1, scenario="crowdnav", render_mode="rgb_array", device=gpu),
        gym.make_vec(
            "SocNavGym-v1", 1, config="exp2_no_sngnn", render_mode="rgb_array", device=gpu
        ),
        vector_env(1, render_mode="rgb_array", device=gpu),
    ):
        envs.reset(seed=0)
        envs.step(envs.action_space.sample())
        assert envs.render()[0].std() > 0


def test_faults_are_reported_as_on_the_cpu(gpu):
    envs = gym.make_vec("SocNav-v0", 4, scenario="crowdnav", device=gpu)
    actions = gpu.zeros((4, 3), np.float32)
    actions[2, 1] = np.nan
    with pytest.raises(UsageError, match=r"NaN, at \[2, 1\]"):
        envs.step(actions)
    with pytest.raises(UsageError, match=r"shape \(4, 3\) \(forward, .*\), got \(3,\)"):
        envs.step(actions[0])
    with pytest.raises(UsageError, match="environment 2"):
        gym.make_vec("SocNavGym-v1", 4, config="exp2_no_sngnn", device=gpu).step(actions)
    with pytest.raises(UsageError, match=r"got \[7, 7, 7, 7\]"):
        vector_env(2, device=gpu).step(gpu.full((2, 2, 4), 7, np.int64))
    with pytest.raises(UsageError, match="actions: expected whole numbers"):
        vector_env(2, device=gpu).step("left")
    with pytest.raises(UsageError, match="commands: expected numbers"):
        Simulation(device=gpu).step("ahead")
    with pytest.raises(ScenarioError, match="people fit"):
        Simulation({"world": {"shape": "square", "width": 3}}, humans=20, device=gpu)


def test_what_runs_only_on_the_cpu_is_refused(gpu, examples):
    from socnav_rl.envs.sb3 import SB3VecEnv
    from socnavgym.wrappers import DiscreteActions, WorldFrameObservations

    term = {"task": {"terms": {"rush": {"function": f"{examples}/rushing.py:rushing"}}}}
    model = {"humans": {"model": f"{examples}/keep_right.py:keep_right"}}
    envs = gym.make_vec("SocNavGym-v1", 2, config="exp2_no_sngnn", device=gpu)
    for attempt in (
        lambda: gym.make_vec("SocNavGym-v1", 2, config="exp2_with_sngnn", device=gpu),
        lambda: gym.make_vec("SocNav-v0", 2, autoreset_mode="SameStep", device=gpu),
        lambda: gym.make_vec("SocNav-v0", 2, scenario=term, device=gpu),
        lambda: Simulation(model, device=gpu),
        lambda: parallel_env(device=gpu),
        lambda: SB3VecEnv(vector_env(2, device=gpu)),
        lambda: DiscreteActions(envs),
        lambda: WorldFrameObservations(envs),
        lambda: copy.deepcopy(envs),
    ):
        with pytest.raises(UsageError, match="works only with device='cpu'"):
            attempt()


def test_every_driver_over_worlds_compiles_to_ptx(stand_in, scenarios):
    for arguments in scenarios.values():
        Simulation(**arguments, device=stand_in)
    gym.make_vec("SocNav-v0", 1, device=stand_in)
    gym.make_vec("SocNav-v0", 1, scenario="crowdnav", device=stand_in).task.baselines()["orca"]()()
    gym.make_vec("SocNavGym-v1", 1, config="exp2_no_sngnn", device=stand_in)
    vector_env(1, device=stand_in)

    drivers = {
        each
        for package in (
            "socnav_sim.engine",
            "socnav_sim.rules",
            "socnav_sim.peekaboo",
            "socnav_rl.tasks",
            "socnav_rl.socnavgym.kernels",
        )
        for module in pkgutil.walk_packages(
            importlib.import_module(package).__path__, f"{package}."
        )
        for each in vars(importlib.import_module(module.name)).values()
        if isinstance(each, Driver) and "end" in inspect.signature(each.function).parameters
    }
    left_out = drivers - {driver for driver, _ in stand_in.ptx}
    users, evaluation = {"steer_crowd", "score_term"}, {"_sample", "find_walls", "steer_by_dwa"}
    evaluation |= {"steer_by_orca", "steer_by_force"}  # the baselines, which run on the CPU
    assert {each.function.__name__ for each in left_out} == users | evaluation
    for ptx in stand_in.ptx.values():
        assert ".target sm_90" in ptx and ".extern" not in ptx
        assert "mul.f32" not in ptx  # which, unlike mul.rn.f32, may be fused


def test_machine_code_is_assembled_and_kept(stand_in, monkeypatch, tmp_path):
    Game(device=stand_in)
    driver, signature = next(
        key for key in stand_in.ptx if key[0].function.__name__ == "find_invalid"
    )
    monkeypatch.setattr(kernels, "writable_folder", lambda: tmp_path)
    code = kernels.machine_code(driver, signature, (8, 6))
    assert code.startswith(b"\x7fELF") and kernels.ENTRY.encode() in code
    monkeypatch.setattr(kernels, "llvm_of", None)
    assert kernels.machine_code(driver, signature, (8, 6)) == code
