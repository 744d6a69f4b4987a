import copy
import importlib
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import socnav_rl  # noqa: F401
from socnav_sim.errors import UsageError

ARGUMENTS = {"SocNavGym-v1": {"config": "exp1_no_sngnn"}}
IN_PROCESS = ["SocNav-v0", "SocNavGym-v1"]


@pytest.fixture(params=IN_PROCESS)
def make(request):
    name, arguments = request.param, ARGUMENTS.get(request.param, {})
    return lambda maker=gym.make, **options: maker(name, **arguments, **options)


def test_gymnasiums_checker_passes(make, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(make())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_stable_baselines_checker_passes(make):
    env = make()
    if hasattr(env, "set_padded_observations"):
        env.set_padded_observations(True)
    pytest.importorskip("stable_baselines3.common.env_checker").check_env(env)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike_and_apart(make, clone, batched):
    options = {"maker": gym.make_vec, "num_envs": 2} if batched else {}
    env = make(render_mode="rgb_array", **options)
    env.reset(seed=3)
    action = np.broadcast_to(0.5 * env.action_space.high, env.action_space.shape)
    env.step(action)
    env.render()
    twin = clone(env)
    ours, theirs = ([e.step(action) for _ in range(4)] + [e.reset()] for e in (env, twin))
    assert data_equivalence(ours, theirs, exact=True)
    assert data_equivalence(env.render(), twin.render(), exact=True)


def test_registering_imports_nothing_heavy():
    code = "import sys, socnav_rl; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "pydantic", "pygame", "pettingzoo", "torch", "rclpy"} & set(imported)


@pytest.mark.parametrize(
    ("maker", "argument", "advice"),
    [
        (gym.make, "device", r"gym\.make_vec"),
        (gym.make, "seed", r"reset\(seed"),
        (gym.make, "rendermode", "did you mean 'render_mode'"),
        (gym.make_vec, "n_threads", "did you mean 'threads'"),
        (gym.make_vec, "robots", "parallel_env"),
    ],
)
def test_a_wrong_keyword_is_told_where_it_belongs(make, maker, argument, advice):
    with pytest.raises(UsageError, match=f"^{argument}: .*{advice}"):
        make(maker, **{argument: 2})


def test_an_empty_batch_is_refused_by_the_arguments_own_name(make):
    with pytest.raises(UsageError, match="num_envs: expected a whole number from 1"):
        make(gym.make_vec, num_envs=0)


def test_the_sb3_adapter_says_which_extra_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3.common.monitor", None)
    monkeypatch.delitem(sys.modules, "socnav_rl.envs.sb3", raising=False)
    with pytest.raises(ModuleNotFoundError, match=r"pip install -e '\.\[train\]'"):
        importlib.import_module("socnav_rl.envs.sb3")
