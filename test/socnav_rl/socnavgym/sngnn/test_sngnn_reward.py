import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

ACTION = [1.0, 0.0, 0.1]


def test_reward_is_comfort_and_progress_until_the_ending(config):
    env = gym.make("SocNavGym-v1", config=config)
    env.reset(seed=0)
    for _ in range(40):
        _, reward, terminated, truncated, info = env.step(ACTION)
        if terminated or truncated:
            break
        assert 0 < info["DISCOMFORT_SNGNN"] < 1
        assert info["sngnn_reward"] == pytest.approx(info["DISCOMFORT_SNGNN"] - 1)
        parts = info["sngnn_reward"] + info["distance_reward"] - 1e-5
        assert reward == pytest.approx(parts, abs=1e-6)
    assert abs(reward) == 1 and info["DISCOMFORT_SNGNN"] == info["sngnn_reward"] == 0


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_each_world_of_a_threaded_batch_is_the_single_environment(config, mode):
    config["episode"]["episode_length"] = 6
    envs = gym.make_vec("SocNavGym-v1", num_envs=8, config=config, threads=2, autoreset_mode=mode)
    singles = gym.vector.SyncVectorEnv(
        [lambda: gym.make("SocNavGym-v1", config=padded(config))] * 8, autoreset_mode=mode
    )
    assert len(envs.task.custom_reward.comfort.graphs) == 2
    envs.reset(seed=5), singles.reset(seed=5)
    actions = np.tile(ACTION, (8, 1))
    for _ in range(20):
        assert envs.step(actions)[1].tolist() == singles.step(actions)[1].tolist()


def padded(config):
    return config | {"env": config["env"] | {"get_padded_observations": True}}


def test_a_new_episode_remembers_nothing(config):
    env, runs = gym.make("SocNavGym-v1", config=config), []
    for _ in range(2):
        env.reset(seed=0)
        runs.append([env.step(ACTION)[1] for _ in range(4)])
    assert runs[0] == runs[1]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_alike_without_holding_the_weights(config, made_network, duplicate):
    env = gym.make("SocNavGym-v1", config=config)
    env.reset(seed=0)
    for _ in range(3):
        env.step(ACTION)
    twin = duplicate(env)
    assert [twin.step(ACTION)[1] for _ in range(3)] == [env.step(ACTION)[1] for _ in range(3)]
    assert len(pickle.dumps(env)) < made_network.matrices.nbytes / 10
