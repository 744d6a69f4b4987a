import functools
import itertools
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_equal

from socnav_sim.errors import UsageError
from socnavgym.wrappers import (
    DiscreteActions,
    NoisyObservations,
    PartialObservations,
    WorldFrameObservations,
)

WRAPPERS = {
    "discrete": DiscreteActions,
    "noisy": lambda env: NoisyObservations(env, mean=0.2, std_dev=0.5),
    "partial": lambda env: PartialObservations(env, fov_angle=math.pi, range=5),
    "world": WorldFrameObservations,
}


def wrapped(env, names=WRAPPERS):
    return functools.reduce(lambda env, name: WRAPPERS[name](env), names, env)


@pytest.mark.parametrize("order", list(itertools.permutations(WRAPPERS)), ids="-".join)
def test_in_any_order_they_keep_to_their_space_and_look_ahead(make, play, order):
    env = wrapped(make("padded", episode_length=8), order)
    for padded in (False, True, False):
        env.set_padded_observations(padded)
        for observation, _, terminated, truncated, info in play(env, 10):
            if not (terminated or truncated):
                env.one_step_lookahead(5)
            assert observation in env.observation_space
            assert len(observation["robot"]) == 16
            assert (
                not padded
                or len(observation["humans"]) == 14 * env.unwrapped.sim.capacity["humans"]
            )
            for pair in info["interactions"]["human-human"]:
                assert all(observation["humans"][14 * row + 1] == 1 for row in pair)
    twin = pickle.loads(pickle.dumps(env))
    assert_equal([env.one_step_lookahead(2), twin.step(2)], [env.step(2)] * 2)


def test_world_frame_observations_lie_in_their_space(make_vec, any_config):
    envs = WorldFrameObservations(make_vec(16, name=any_config, set_shape="random"))
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(100):
        assert envs.step(envs.action_space.sample())[0] in envs.observation_space


@pytest.mark.filterwarnings("ignore:.*(unwrapped|minimum values are equal|symmetric)")
@pytest.mark.parametrize("names", [*([name] for name in WRAPPERS), list(WRAPPERS)], ids="-".join)
def test_gymnasiums_checker_passes(make, monkeypatch, names):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(wrapped(make(resolution_view=64), names))


def test_discrete_actions_are_the_documented_seven(make, make_vec):
    moves = [(0, 1), (0, -1), (1, 1), (1, -1), (1, 0), (-1, 0), (0, 0)]
    envs, env = DiscreteActions(make_vec(7)), DiscreteActions(make())
    envs.step(np.arange(7))
    for action, move in enumerate(moves):
        env.reset()
        env.step(np.array(action) if action % 2 else action)
        for robot in (env.robot, envs.world(action).robot):
            scaled = robot.vel_x / env.MAX_ADVANCE_ROBOT, robot.vel_a / env.MAX_ROTATION
            assert scaled == pytest.approx(move)


@pytest.mark.parametrize("order", [["noisy"], ["noisy", "world"], ["world", "noisy"]], ids="-".join)
def test_noise_is_normal_independent_and_only_on_real_values(make_vec, order):
    clean = wrapped(make_vec(2000, name="padded"), set(order) - {"noisy"}).reset(seed=0)[0]
    noisy = wrapped(make_vec(2000, name="padded"), order).reset(seed=0)[0]
    assert np.flatnonzero((noisy["robot"] != clean["robot"]).any(axis=0)).tolist() == [6, 7]
    rows, noise = (
        clean["humans"].reshape(-1, 14),
        (noisy["humans"] - clean["humans"]).reshape(-1, 14),
    )
    real = rows[:, 1] == 1
    assert not real.all() and not noise[~real].any() and not noise[:, :6].any()
    values = (noise[real, 6:] - 0.2) / 0.5
    assert values.mean(axis=0) == pytest.approx(0, abs=0.04)
    assert np.cov(values.T) == pytest.approx(np.eye(8), abs=0.05)
    assert (values**4).mean() == pytest.approx(3, abs=0.1)
    assert abs(np.corrcoef(values[1:, 0], values[:-1, 0])[0, 1]) < 0.04


def test_noise_follows_the_seed_and_is_new_for_each_step_episode_and_wrapper(make):
    def plain(env):
        return NoisyObservations(env, 0, 1, apply_noise_to=["tables"])

    env, twice = plain(make()), plain(plain(make()))
    steps = (
        env.reset(seed=3),
        env.step([0, 0, 0]),
        env.reset(),
        env.reset(seed=4),
        env.reset(seed=3),
    )
    *gazes, again = (step[0]["tables"][13] for step in steps)
    assert len(set(gazes)) == 4 and again == gazes[0]
    assert twice.reset(seed=3)[0]["tables"][13] not in (again, 2 * again)
    assert_equal(steps[0][0]["humans"], make().reset(seed=3)[0]["humans"])


def test_wrapping_leaves_the_inner_environment_as_it_was(make):
    env = make()
    wrapped(env).reset(seed=0)
    assert_equal(env.reset(seed=0), make().reset(seed=0))


def test_other_wrappers_may_lie_between(make):
    env = wrapped(gym.wrappers.TimeLimit(wrapped(make(), ["partial"]), 2), ["world", "discrete"])
    env.set_padded_observations(True)
    env.reset(seed=0)
    assert [env.one_step_lookahead(6)[3], env.step(6)[3], env.step(6)[3]] == [False, False, True]


def test_bad_arguments_are_named(make, make_vec):
    env, envs = make(), DiscreteActions(make_vec(2))
    for call, complaint in [
        (lambda: DiscreteActions(env).step(7), "action: expected whole numbers from 0 to 6"),
        (lambda: DiscreteActions(env).step(-1), "from 0 to 6"),
        (lambda: DiscreteActions(env).step(math.nan), "nan"),
        (lambda: DiscreteActions(env).step([1, 0, 0]), "shape"),
        (lambda: envs.step([0, -1]), "from 0 to 6"),
        (lambda: envs.step(0), r"shape \(2,\)"),
        (lambda: NoisyObservations(env, 0, -1), "std_dev"),
        (lambda: NoisyObservations(envs, 0, 1, ["people"]), "apply_noise_to.*'people'"),
        (lambda: PartialObservations(env, 90, 5), "fov_angle: expected radians"),
        (lambda: DiscreteActions(gym.make("Pendulum-v1")), r"action is \(vx, vy, va\)"),
        (lambda: PartialObservations(env, 1, math.nan), "range"),
        (lambda: WorldFrameObservations(gym.make("CartPole-v1")), "expected SocNavGym-v1"),
        (lambda: WorldFrameObservations(gym.wrappers.FlattenObservation(env)), "FlattenObs"),
    ]:
        with pytest.raises(UsageError, match=complaint):
            call()


def test_padding_is_set_and_read_through_a_wrapper(make):
    env = DiscreteActions(make(get_padded_observations=False))
    env.set_padded_observations(True)
    assert env.get_padded_observations


def test_a_batch_is_wrapped_alike_on_any_number_of_threads():
    results = []
    for threads in (1, 2):
        envs = wrapped(gym.make_vec("SocNavGym-v1", 2001, config="exp2_no_sngnn", threads=threads))
        envs.reset(seed=0)
        results.append(envs.step(np.full(2001, 4))[0])
    assert_equal(*results)
