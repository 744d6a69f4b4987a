import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_equal

from socnav_sim.errors import UsageError
from socnavgym import wrappers

MODES = ["NextStep", "SameStep", "Disabled"]


def all_three(env):
    env = wrappers.NoisyObservations(wrappers.PartialObservations(env, 4.0, 6.0), 0.0, 0.1)
    return wrappers.DiscreteActions(wrappers.WorldFrameObservations(env))


def advance(envs, actions):
    step = envs.step(actions)
    done = step[2] | step[3]
    if envs.metadata["autoreset_mode"].value == "Disabled" and done.any():
        return step, envs.reset(options={"reset_mask": done})[0]
    return step, None


def assert_same_rows(ours, theirs):
    for key in theirs or ():
        assert_equal(ours[key], theirs[key])


def assert_same_info(ours, theirs):
    assert {key for key in ours if key[0] != "_" and ours[f"_{key}"].any()} == {
        key for key in theirs if key[0] != "_"
    }
    for key in (key for key in theirs if key[0] != "_"):
        mask = theirs[f"_{key}"]
        assert_equal(ours[f"_{key}"], mask)
        if isinstance(theirs[key], dict):
            assert_same_info(ours[key], theirs[key])
            continue
        for mine, other in zip(ours[key][mask], theirs[key][mask], strict=True):
            if key == "final_obs":
                assert_same_rows(mine, other)
            elif isinstance(other, list):
                assert [(p, q) for p, q in mine.tolist() if p >= 0] == other
            else:
                assert mine == other


@pytest.mark.parametrize("wrap", [lambda env: env, all_three])
@pytest.mark.parametrize("mode", MODES)
def test_autoreset_follows_gymnasiums_own(make, make_vec, mode, wrap):
    keys = {"episode_length": 12, "max_advance_robot": 1.0, "get_padded_observations": True}
    ours = wrap(make_vec(5, mode, **keys))
    theirs = gym.vector.SyncVectorEnv([lambda: wrap(make(**keys))] * 5, autoreset_mode=mode)
    assert_same_rows(ours.reset(seed=7)[0], theirs.reset(seed=7)[0])
    ours.action_space.seed(0)
    for _ in range(60):
        actions = ours.action_space.sample()
        (mine, restarted), (other, expected) = advance(ours, actions), advance(theirs, actions)
        assert mine[0] in ours.observation_space
        assert_same_rows(mine[0], other[0])
        assert_equal(mine[1:4], other[1:4])
        assert_same_info(mine[4], other[4])
        assert_same_rows(restarted, expected)


@pytest.mark.parametrize("shape", [{}, {"set_shape": "random", "add_corridors": True}])
def test_a_world_of_a_batch_is_the_single_environment(make, make_vec, any_config, shape):
    keys = {"episode_length": 10, **shape}
    envs, env = make_vec(3, "SameStep", any_config, **keys), make(any_config, **keys)
    envs.reset(seed=10)
    env.reset(seed=12)
    envs.action_space.seed(0)
    for _ in range(60):
        actions = envs.action_space.sample()
        batch, rewards, *_ = envs.step(actions)
        observation, reward, terminated, truncated, _ = env.step(actions[2])
        if terminated or truncated:
            observation, _ = env.reset()
        assert batch in envs.observation_space
        assert rewards[2] == reward
        for key, rows in observation.items():
            assert_equal(batch[key][2], np.pad(rows, (0, batch[key].shape[1] - len(rows))))


@pytest.mark.parametrize("wrap", [lambda env: env, all_three])
@pytest.mark.parametrize("mode", MODES)
def test_copies_and_lookaheads_agree_and_nothing_returned_is_overwritten(make_vec, mode, wrap):
    envs = wrap(make_vec(3, mode, episode_length=4))
    envs.reset(seed=0)
    envs.action_space.seed(0)
    kept = []
    for _ in range(12):
        actions = envs.action_space.sample()
        twins = copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))
        foretold = [envs.one_step_lookahead(actions), *(twin.step(actions) for twin in twins)]
        kept.append((advance(envs, actions)[0], foretold))
    for step, foretold in kept:
        for other in foretold:
            assert repr(step) == repr(other)


def test_threads_change_nothing(config):
    results = []
    for threads in (1, 2):
        envs = gym.make_vec("SocNavGym-v1", 512, config=config(), threads=threads)
        assert len(envs.reset(seed=0)[0]["robot"]) == 512
        results.append([envs.step(np.tile([1, 0, 0.2], (512, 1))) for _ in range(10)])
    assert_equal(*results)


def test_bad_calls_say_why(make_vec):
    envs = make_vec(2, "Disabled", episode_length=1)
    for call, complaint in [
        (lambda: envs.step([0, 0, 0]), r"action: expected shape \(2, 3\)"),
        (lambda: envs.step([[0, 0, 0], [0, 0, np.nan]]), "action of environment 1.*NaN"),
        (lambda: envs.reset(seed=[1]), "seed"),
        (lambda: envs.reset(options={"reset_mask": [0]}), "reset_mask"),
        (lambda: envs.set_padded_observations(False), "always padded"),
        (lambda: make_vec(mode="later"), "autoreset_mode: expected one of NextStep"),
        (lambda: [envs.step(np.zeros((2, 3))) for _ in range(2)], "environment 0 has ended"),
    ]:
        with pytest.raises(UsageError, match=complaint):
            call()
