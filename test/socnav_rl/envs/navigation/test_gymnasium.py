import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import socnav_rl  # noqa: F401
from socnav_rl.tasks.navigation.reward import TERMS
from socnav_sim.errors import SocNavError
from socnav_sim.render import palette
from socnav_sim.scenario.loading import shipped_scenarios

SMALL = {"world": {"shape": "square", "width": 6}, "humans": {"count": 6}}
UNHEEDING = {"count": 6, "notice_robot": 0, "late_notice": 0}  # so that some episodes end early


def assert_same_info(ours, theirs):
    assert ours.keys() >= theirs.keys()
    for key in (key for key in ours if f"_{key}" in ours):
        mask = ours[f"_{key}"]
        assert np.array_equal(mask, theirs.get(f"_{key}", np.zeros_like(mask))), key
        if isinstance(ours[key], dict):
            assert_same_info(ours[key], theirs[key])
        elif mask.any():
            assert np.array_equal(list(ours[key][mask]), list(theirs[key][mask])), key


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_batch_equals_single_environments_and_overwrites_nothing(mode):
    options = {"scenario": SMALL | {"humans": UNHEEDING}, "time_limit": 2}
    batch = gym.make_vec("SocNav-v0", 4, autoreset_mode=mode, **options)
    singles = gym.make_vec("SocNav-v0", 4, "sync", {"autoreset_mode": mode}, **options)
    pairs, copies, endings = [(batch.reset(seed=5), singles.reset(seed=5))], [], np.zeros(2)
    for actions in np.random.default_rng(0).uniform(-1, 1, (90, 4, 2)).astype(np.float32):
        pairs.append((batch.step(actions), singles.step(actions)))
        copies.append((step := pairs[-1][0], copy.deepcopy(step)))
        endings += step[2].sum(), step[3].sum()
        if mode == "Disabled" and (ended := step[2] | step[3]).any():
            pairs.append([envs.reset(options={"reset_mask": ended}) for envs in (batch, singles)])
    assert endings.all()
    for ours, theirs in pairs:
        assert data_equivalence(ours[:-1], theirs[:-1], exact=True)
        assert_same_info(ours[-1], theirs[-1])
    for kept, copied in copies:
        assert data_equivalence(kept[:-1], copied[:-1], exact=True)
        assert_same_info(kept[-1], copied[-1])


def test_info_has_every_term_with_the_given_weights():
    env = gym.make("SocNav-v0", reward={"time": -5})
    env.reset(seed=0)
    _, reward, *_, info = env.step([1, 0])
    assert info["reward_time"] == pytest.approx(-0.5)
    assert reward == pytest.approx(sum(info[f"reward_{term}"] for term in TERMS))


def test_reset_tells_what_was_drawn_unless_nothing_is():
    env = gym.make("SocNav-v0")
    (observation, first), (_, second) = env.reset(seed=0), env.reset()
    assert observation[6] == first["drawn"]["radius"] != second["drawn"]["radius"]
    assert gym.make("SocNav-v0", randomise=False).reset()[1]["drawn"]["radius"] == 0.25


@pytest.mark.parametrize("robot", shipped_scenarios("robots"))
def test_each_preset_sees_legs_and_follows_the_path_to_its_goal(robot):
    env = gym.make("SocNav-v0", scenario=SMALL, robot=robot, humans=0, randomise=False)
    (observation, info), ended = env.reset(seed=0), [False]
    assert info["drawn"]["sees_legs"] and info["drawn"]["sees_table_legs"]
    while not any(ended):
        (cos, sin), action = observation[12:14], np.zeros(env.action_space.shape)
        action[0], action[-1] = 0.5 * max(cos, 0) ** 9, 0.3 * np.arctan2(sin, cos)
        observation, _, *ended, info = env.step(action)
    assert info["is_success"]


def test_a_robot_with_a_blind_sector_is_drawn():
    scenario = {"randomisation": {"blind": 1, "blind_sector": 1.5}}
    env = gym.make("SocNav-v0", scenario=scenario, render_mode="rgb_array")
    env.reset(seed=0)
    assert np.isnan(env.task.sim.scans).any()
    assert (env.render() == palette.ROBOT).all(axis=2).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scenario": {"robot": {"count": 2}}}, "use socnav_rl.parallel_env"),
        ({"reward": {"progres": 1}}, "progres"),
        ({"reward": "mine.py"}, "reward: expected weights by term"),
        ({"config": "exp1_no_sngnn"}, "config: is for SocNavGym-v1"),
        ({"robot": "turtlebot"}, "turtlebot"),
        ({"time_limit": -1}, "time_limit"),
        ({"render_mode": "ansi"}, "render_mode"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(SocNavError, match=message):
        gym.make("SocNav-v0", **arguments)


def test_a_bad_action_or_a_step_past_the_end_is_refused():
    env = gym.make("SocNav-v0", time_limit=0.1)
    for action in ([0, 0, 0], [np.nan, 0]):
        with pytest.raises(SocNavError, match=r"action: .*(forward, yaw rate|NaN)"):
            env.step(action)
    env.step([0, 0])
    with pytest.raises(SocNavError, match="reset"):
        env.step([0, 0])


def test_stable_baselines_trains_on_a_batch():
    ppo = pytest.importorskip("stable_baselines3").PPO
    from socnav_rl.envs.sb3 import SB3VecEnv

    envs = SB3VecEnv(gym.make_vec("SocNav-v0", 4, time_limit=1, autoreset_mode="SameStep"))
    model = ppo("MlpPolicy", envs, n_steps=16, n_epochs=1, device="cpu").learn(64)
    assert len(model.ep_info_buffer) == len(model.ep_success_buffer) >= 4
