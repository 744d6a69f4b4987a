import pickle

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import socnav_rl
from socnav_sim.errors import UsageError

OTHER = {"start": [-2, 0], "yaw": 0, "goal": [4, 0]}
QUEUE = {"robot": {"count": 2, "start": [0, 0], "goal": [1, 0], "others": [OTHER]}}


@pytest.mark.filterwarnings("error::UserWarning")
def test_pettingzoos_checks_pass():
    parallel_api_test(socnav_rl.parallel_env(robots=4, time_limit=20), num_cycles=300)
    parallel_seed_test(lambda: socnav_rl.parallel_env(robots=3))


def test_a_robot_that_finishes_waits_in_the_way_of_the_rest():
    env = socnav_rl.parallel_env(QUEUE, randomise=False, time_limit=8)
    env.reset(seed=0)
    endings = {}
    while agents := env.agents:
        _, rewards, terminated, truncated, infos = env.step({name: [1, 0] for name in agents})
        assert list(rewards) == agents
        endings |= {name: infos[name] for name in agents if terminated[name] or truncated[name]}
    assert endings["robot_0"]["is_success"] and endings["robot_0"]["elapsed"] < 2
    assert endings["robot_1"]["timeout"] and endings["robot_1"]["limited"]
    first, second = env.state()[:22].reshape(2, 11)
    assert first[0] == pytest.approx(1, abs=0.3) and 0.5 < first[0] - second[0] < 0.8
    assert first[2] == 0 and first[-1] == second[-1] == 1
    assert env.state() in env.state_space
    with pytest.raises(UsageError, match="reset"):
        env.step({})


def test_a_copy_renders_and_steps_alike():
    env = socnav_rl.parallel_env(robots=2, render_mode="rgb_array")
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env))
    for each in (env, twin):
        each.step({name: [1, 1] for name in each.agents})
    assert np.array_equal(env.state(), twin.state()) and np.array_equal(env.render(), twin.render())


@pytest.mark.parametrize("second", [{}, {"robot_1": [0]}, {"robot_1": [0, 0], "robot_2": [0, 0]}])
def test_missing_or_wrong_actions_are_refused(second):
    env = socnav_rl.parallel_env(QUEUE)
    env.reset()
    with pytest.raises(UsageError, match="robot_1"):
        env.step({"robot_0": [0, 0]} | second)


def test_a_misspelt_argument_gets_a_suggestion():
    with pytest.raises(UsageError, match=r"robotz: unknown argument; did you mean 'robots?'"):
        socnav_rl.parallel_env(robotz=2)
