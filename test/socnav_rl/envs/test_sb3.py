import doctest

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_equal

from socnav_sim.errors import UsageError
from socnavgym.wrappers import DiscreteActions

pytest.importorskip("stable_baselines3")
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from socnav_rl.envs import sb3
from socnav_rl.envs.sb3 import SB3VecEnv


def single(config="exp2_no_sngnn"):
    return DiscreteActions(gym.make("SocNavGym-v1", config=config))


def batch(config="exp2_no_sngnn", **options):
    return gym.make_vec("SocNavGym-v1", 4, config=config, autoreset_mode="SameStep", **options)


def test_the_example_runs():
    assert doctest.testmod(sb3) == (0, 3)


@pytest.mark.filterwarnings("ignore:.*symmetric")
@pytest.mark.parametrize("experiment", [1, 2, 3])
def test_the_checker_passes(experiment):
    env = single(f"exp{experiment}_no_sngnn")
    check_env(env)
    check_env(env.unwrapped)


def test_it_steps_as_a_dummy_vec_env_of_monitors_does():
    ours, theirs = SB3VecEnv(DiscreteActions(batch())), DummyVecEnv([lambda: Monitor(single())] * 4)
    assert ours.observation_space == theirs.observation_space
    assert ours.seed(5) == theirs.seed(5)
    assert_equal(ours.reset(), dict(theirs.reset()))
    timeouts = set()
    for turn in np.random.default_rng(0).integers(7, size=420):
        actions = np.array([turn, 4, 5, 0])
        mine, other = ours.step(actions), theirs.step(actions)
        assert_equal(mine[:3], (dict(other[0]), *other[1:3]))
        for info, expected in zip(mine[3], other[3], strict=True):
            for key, pairs in info.pop("interactions").items():
                assert [(p, q) for p, q in pairs.tolist() if p >= 0] == expected["interactions"][
                    key
                ]
            del expected["interactions"]
            if "episode" in expected:
                episode, monitored = info.pop("episode"), expected.pop("episode")
                assert [episode[k] for k in "rl"] == pytest.approx(
                    [monitored[k] for k in "rl"], abs=1e-5
                )
                assert info.pop("is_success") == info["REACHED_GOAL"]
                timeouts.add(info["TimeLimit.truncated"])
            assert_equal(info, expected)
    assert timeouts == {False, True}
    assert ours.get_attr("ticks") == theirs.get_attr("ticks")


@pytest.mark.parametrize("experiment", [1, 2, 3])
def test_a_model_trained_on_a_batch_runs_on_the_single_environment(experiment, tmp_path):
    config = f"exp{experiment}_no_sngnn"
    envs = SB3VecEnv(DiscreteActions(batch(config)))
    DQN("MultiInputPolicy", envs, buffer_size=200, seed=0).learn(160).save(tmp_path / "model")
    env = single(config)
    model = DQN.load(tmp_path / "model", env=env)
    assert model.predict(env.reset(seed=0)[0])[0] in env.action_space


def test_ppo_normalises_trains_and_evaluates_with_continuous_actions():
    envs = VecNormalize(SB3VecEnv(batch()))
    model = PPO("MultiInputPolicy", envs, n_steps=16, n_epochs=1, seed=0).learn(64)
    _, lengths = evaluate_policy(model, envs, 4, return_episode_rewards=True)
    assert len(lengths) == 4 and max(lengths) <= 200


def test_it_takes_any_same_step_vector_environment():
    poles = gym.vector.SyncVectorEnv(
        [lambda: gym.make("CartPole-v1")] * 2, autoreset_mode="SameStep"
    )
    envs = SB3VecEnv(poles)
    envs.reset()
    infos = [envs.step(np.array([1, 1]))[3][0] for _ in range(20)]
    assert {info["terminal_observation"].shape for info in infos if "episode" in info} == {(4,)}


def test_attributes_and_methods_reach_the_batch_or_its_worlds():
    envs = SB3VecEnv(DiscreteActions(batch(render_mode="rgb_array")))
    assert envs.get_attr("TIMESTEP", [0, 2]) == [1, 1]
    assert envs.env_method("set_padded_observations", True) == [None] * 4
    (goal,) = (np.array([[robot.goal_x, robot.goal_y]]) for robot in envs.get_attr("robot", 3))
    (seen,) = envs.env_method("get_robot_frame_coordinates", goal, indices=3)
    assert seen[0] == pytest.approx(envs.env.unwrapped.sim.observe().robot[3, 6:8], abs=1e-4)
    envs.set_attr("stage", 2)
    assert envs.get_attr("stage") == [2] * 4 and not envs.has_attr("nothing")
    assert envs.render().shape == (2000, 2000, 3)
    with pytest.raises(UsageError, match="whole batch"):
        envs.set_attr("stage", 3, indices=1)


def test_another_autoreset_mode_is_refused():
    with pytest.raises(UsageError, match="SameStep"):
        SB3VecEnv(gym.make_vec("SocNavGym-v1", 2, config="exp1_no_sngnn"))
