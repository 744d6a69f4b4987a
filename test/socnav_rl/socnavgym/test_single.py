import copy
import doctest
import pickle
import re
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import yaml
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_equal

from socnav_rl.socnavgym import envs
from socnav_rl.socnavgym.compat import wrappers
from socnav_sim.errors import ScenarioError, UsageError
from socnav_sim.scenario.socnavgym import SocNavGymConfig


@pytest.mark.parametrize("module", [envs, wrappers])
def test_the_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


@pytest.mark.filterwarnings("ignore:.*(maximum and minimum values are equal|symmetric)")
@pytest.mark.parametrize("name", ["exp2_no_sngnn", "padded", "rect_holo"])
def test_gymnasiums_checker_passes(make, monkeypatch, name):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(make(name, resolution_view=64))


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("shape", [{}, {"set_shape": "random", "add_corridors": True}])
def test_observations_lie_in_their_space(make, play, any_config, shape, padded):
    env = make(any_config, episode_length=25, **shape)
    env.set_padded_observations(padded)
    for observation, *_ in play(env, 100):
        assert observation in env.observation_space
    assert env.reset()[0] in env.observation_space


def test_what_was_returned_is_never_overwritten(make, play):
    kept = [(step, copy.deepcopy(step)) for step in play(make(episode_length=20), 100)]
    assert_equal(*zip(*kept, strict=True))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike_and_apart(make, play, clone):
    env = make()
    list(play(env, 5))
    twin = clone(env)
    ours = [env.step([0, 0, 1]) for _ in range(30)], env.reset()
    assert_equal(([twin.step([0, 0, 1]) for _ in range(30)], twin.reset()), ours)


def test_a_lookahead_foretells_the_step_and_leaves_no_trace(make):
    env, untouched = make(episode_length=60), make(episode_length=60)
    env.reset(seed=1)
    untouched.reset(seed=1)
    done = False
    while not done:
        env.one_step_lookahead([-1, 0, 1])
        foretold, step = env.one_step_lookahead([0.2, 0, -1]), env.step([0.2, 0, -1])
        assert_equal(foretold, step)
        assert_equal(untouched.step([0.2, 0, -1]), step)
        done = step[2] or step[3]


def test_an_environment_loads_no_pictures_torch_or_reward_objects():
    code = (
        "import sys, gymnasium, socnavgym;"
        "gymnasium.make('SocNavGym-v1', config='exp1_no_sngnn').step([0, 0, 0]);"
        "print({'pygame', 'torch', 'rclpy', 'socnav_rl.socnavgym.compat.reward_file'}"
        " & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


KEYS = [
    key for field in SocNavGymConfig.model_fields.values() for key in field.annotation.model_fields
]
TESTED_ELSEWHERE = {"resolution_view", "milliseconds", "reward_file"}
IGNORED = {"cuda_device"}
OTHER_VALUES = {
    "robot_type": "diff-drive",
    "human_policy": "orca",
    "set_shape": "L",
    "get_padded_observations": True,
    "add_corridors": True,
    "episode_length": 10,
    "speed_threshold": 0.15,
    "goal_radius": 3.0,
    "interaction_goal_radius": 4.0,
    "min_human_in_h_h_interactions": 3,
    "max_human_in_h_h_interactions": 2,
}


@pytest.mark.parametrize("key", sorted(set(KEYS) - TESTED_ELSEWHERE - IGNORED))
def test_every_key_takes_effect(make, config, play, key):
    values = {name: value for section in config().values() for name, value in section.items()}
    values |= {
        name: int(name.startswith("max")) for name in values if re.match("m.._[hl]_?[hla]", name)
    }
    values |= {
        f"{end}_{kind}": n
        for end, n in (("min", 0), ("max", 1))
        for kind in ("plants", "static_humans")
    }
    values |= {"min_map_x": 14, "max_map_x": 16, "min_map_y": 14, "max_map_y": 16}
    values |= {"set_shape": "rectangle", "robot_type": "holonomic", "episode_length": 100}
    values |= {
        "prob_to_avoid_robot": 0.5,
        "noise_variance": 0.01,
        "min_dynamic_humans": 3,
        "min_tables": 0,
    }
    if key in OTHER_VALUES:
        other = OTHER_VALUES[key]
    elif key.startswith(("min_", "max_")) and isinstance(values[key], int):
        other = values[key] + 1
    else:
        other = values[key] * 0.3

    def history(**changes):
        for observation, reward, *_ in play(make(**values | changes), 1500):
            yield [rows.tobytes() for rows in observation.values()], reward

    assert any(a != b for a, b in zip(history(), history(**{key: other}), strict=True))


def test_a_missing_key_is_named_with_its_file(config, tmp_path):
    fields = config()
    del fields["robot"]["goal_radius"]
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(fields))
    with pytest.raises(ScenarioError, match=r"mine\.yaml: robot\.goal_radius: "):
        gym.make("SocNavGym-v1", config=tmp_path / "mine.yaml")


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"min_tables": 3}, "min_tables: 3 is above max_tables, 1"),
        ({"time_step": float("nan")}, "episode.time_step"),
        ({"robot_type": "legged"}, "robot.robot_type"),
        ({"min_tables": 60, "max_tables": 60}, "do not fit"),
        ({"render_mode": "ansi"}, "render_mode"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_a_bad_config_says_why(make, keys, complaint):
    with pytest.raises(ValueError, match=complaint):
        make(**keys)


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        ([0, 0], r"expected shape \(3,\)"),
        (4, r"expected shape \(3,\)"),
        ([np.nan, 0, 0], "NaN"),
        ([0, 1, 0], "vy = 0"),
        ("left", "expected numbers"),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(make, action, complaint):
    env = make()
    with pytest.raises(UsageError, match=f"action.*{complaint}"):
        env.step(action)
    env.step([0, 0, 0])
    assert env.ticks == 1


def test_a_finished_episode_cannot_be_stepped(make):
    env = make(episode_length=1)
    env.step([0, 0, 0])
    with pytest.raises(UsageError, match=r"call reset\(\)"):
        env.step([0, 0, 0])


def test_a_config_that_has_fitted_once_does_not_fail_at_a_later_reset(make, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda _: 0)
    counts = {"min_plants": 0, "max_plants": 0, "min_static_humans": 0, "max_static_humans": 400}
    env = make("exp1_no_sngnn", min_map_x=3, max_map_x=3, **counts)  # 1 draw in 100 fits
    for seed in range(40):
        assert env.reset(seed=seed)[0] in env.observation_space
