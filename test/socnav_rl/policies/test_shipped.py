"""The shipped policies, scored again. Each bound is about three standard errors from the docs'."""

import numpy as np
import pytest

from socnav_rl import load_policy, peekaboo
from socnav_rl.evaluate.choice import make_arena
from socnav_rl.evaluate.study import compare
from socnav_rl.policies.choice import resolve
from socnav_rl.policies.onnx_policy import shipped_policies


def means(policy, scenario, episodes, **changes):
    chosen = resolve(policy)
    arena = make_arena(scenario, episodes, [chosen], **changes)
    study = compare(arena, [(policy, chosen)], range(episodes))
    return {key: estimate.mean for key, (estimate,) in study.estimates.items()}


def test_each_is_under_two_megabytes():
    sizes = [path.stat().st_size for path in shipped_policies().values()]
    assert len(sizes) == 7 and max(sizes) < 2_000_000


@pytest.mark.parametrize(
    ("name", "episodes", "least_success", "most"),
    [
        ("crowdnav", 500, 0.995, {"navigation_time": 10.4}),
        ("crowdnav_pp", 500, 0.98, {"navigation_time": 17.7, "intrusion_time_ratio": 0.03}),
        ("exp1_no_sngnn", 300, 0.97, {}),
        ("exp2_no_sngnn", 300, 0.9, {}),
        ("exp3_no_sngnn", 300, 0.9, {}),
        ("office", 300, 0.95, {"personal_space_intrusion": 0.115}),
    ],
)
def test_it_still_scores_as_documented(name, episodes, least_success, most):
    found = means(name, name, episodes)
    assert found["success_rate"] >= least_success
    assert {key: found[key] for key in most if found[key] > most[key]} == {}


@pytest.mark.parametrize("floor", ["four_rooms", "blocked_door"])
def test_the_peekaboo_team_solves_the_map(floor):
    assert means("peekaboo", "peekaboo", 192, map=floor)["success_rate"] >= 0.97


def test_the_team_that_self_play_made_beats_a_random_one():
    envs, policy = peekaboo.vector_env(64, "two_teams"), load_policy("peekaboo")
    policy.generator = np.random.default_rng(0)
    envs.action_space.seed(0)
    (seen, info), winners = envs.reset(seed=0), []
    while len(winners) < 100:
        trained = policy({"observation": seen, "action_mask": info["action_mask"]})
        actions = np.where(info["team"][..., None] == 1, trained, envs.action_space.sample())
        seen, _, terminated, truncated, info = envs.step(actions)
        winners += [info["winner"][game] for game in np.flatnonzero(terminated | truncated)]
    assert winners.count(1) >= 0.9 * len(winners)
