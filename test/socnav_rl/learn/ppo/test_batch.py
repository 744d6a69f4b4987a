import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from socnav_rl import load_policy
from socnav_rl.evaluate.episodes import play
from socnav_rl.learn.ppo.recipe import PPORecipe
from socnav_rl.learn.ppo.setup import prepare
from socnav_rl.tasks.navigation.reward import TERMS
from socnav_sim.errors import ScenarioError

HALL = {
    "world": {"shape": "square", "width": 6},
    "humans": {"count": 3},
    "lidar": {"beams": 60},
    "task": {"time_limit": 3},
}


def prepared(*lessons, **fields):
    return prepare(PPORecipe(lessons=list(lessons), **{"worlds": 6} | fields), threads=1)


def played(batch, features, steps):
    """Yield each step's feedback, for choices that are random but seeded."""
    random, seen = np.random.default_rng(0), batch.reset(5)
    for _ in range(steps):
        if isinstance(features.choices, int):
            choices = torch.tensor(random.normal(0, 0.3, (batch.rows, features.choices))).float()
        else:
            choices = torch.tensor(random.integers(features.choices, size=(batch.rows, 4)))
        seen, feedback = batch.step(features.action(choices, seen.observations))
        own, entities = features(**seen.observations)
        assert own.isfinite().all() and entities.isfinite().all()
        assert np.isin(entities[..., :1], (0, 1)).all() and len(seen.states) == batch.rows
        yield feedback


@pytest.mark.parametrize(
    ("lessons", "fields"),
    [
        ([{"scenario": HALL}], {"hold": 3}),
        ([{"scenario": HALL, "robots": 3}, {"scenario": HALL, "robots": 2}], {"trainer": "mappo"}),
        ([{"scenario": "crowdnav"}], {}),
        ([{"scenario": "exp1_no_sngnn"}, {"scenario": "exp3_no_sngnn"}], {}),
    ],
)
def test_a_row_rests_after_each_episode_and_earns_nothing_then(lessons, fields):
    batch, features, *_ = prepared(*lessons, **fields)
    steps = list(played(batch, features, 210))
    rewards, _, acted, ended, terminated, succeeded = map(np.stack, zip(*steps, strict=True))
    assert ended.any(0).all() and acted[0].all() and acted[100:].any(0).all()
    assert not (acted[1:] & ended[:-1]).any() and not rewards[~acted].any()
    assert (~acted[1:] & acted[:-1] == ended[:-1]).all()
    assert (succeeded <= terminated).all() and (terminated <= ended).all()


def test_a_held_action_earns_what_it_would_step_by_step():
    held, single = (prepared({"scenario": HALL}, hold=hold).batch for hold in (3, 1))
    actions = torch.tensor([[0.4, 0.3]] * 6)
    held.reset(1), single.reset(1)
    seen, feedback = held.step(actions)
    steps = [single.step(actions) for _ in range(3)]
    assert np.array_equal(
        seen.observations["observation"], steps[-1][0].observations["observation"]
    )
    assert torch.allclose(feedback.rewards, sum(each.rewards for _, each in steps))


def test_on_a_benchmark_the_features_do_not_depend_on_the_way_that_the_scene_lies():
    batch, features, *_ = prepared({"scenario": "crowdnav_pp"})
    list(played(batch, features, 8))
    seen = batch.step(torch.ones(6, 3))[0].observations["observation"]
    turned, quarter = seen.clone(), torch.tensor([[0.0, 1.0], [-1.0, 0.0]])
    people = range(19, seen.shape[1], 6)
    for first in (0, 3, 12, 15, *(i + 1 for i in people), *(i + 3 for i in people)):
        turned[:, first : first + 2] = seen[:, first : first + 2] @ quarter
    for one, other in zip(features(seen), features(turned), strict=True):
        assert torch.allclose(one, other, atol=1e-4)
    choices = torch.randn(6, 2)
    one, other = (features.action(choices, {"observation": each}) for each in (seen, turned))
    assert torch.allclose(one[:, :2] @ quarter, other[:, :2], atol=1e-5)


def test_opposing_teams_are_rows_of_one_batch_and_a_game_restarts_after_its_end():
    batch, features, *_ = prepared({"scenario": "peekaboo", "map": "two_teams"}, worlds=2)
    batch.task.game.arena.rules["max_steps"] = 4
    steps = list(played(batch, features, 6))
    assert batch.rows == 12
    assert [each.ended.all() for each in steps] == [False, False, False, True, False, False]
    assert [each.acted.any() for each in steps] == [True, True, True, True, False, True]
    assert not steps[3].terminated.any()


def test_a_building_with_no_room_is_drawn_again_from_the_start_and_in_validation():
    crowded = HALL | {"world": {"shape": "square", "width": 6, "tables": [0, 3]}}
    batch, features, task, _ = prepared({"scenario": crowded}, worlds=64, evaluation_episodes=64)
    assert sum(each.ended.sum() for each in played(batch, features, 40)) >= 64
    run = play(task, load_policy("random").bind(task), range(5, 69))
    assert not np.isnan(run.metrics["success_rate"]).any()
    with pytest.raises(ScenarioError, match="people fit"):
        prepared({"scenario": HALL, "humans": 200})


def test_a_recipe_weighs_a_user_s_term_in_the_lessons_that_have_it(examples):
    terms = {"rushing": {"function": f"{examples / 'rushing.py'}:rushing"}}
    lessons = {"scenario": HALL}, {"scenario": HALL | {"task": HALL["task"] | {"terms": terms}}}
    reward = dict.fromkeys(TERMS, 0) | {"Rushing": -2}
    batch, features, *_ = prepared(*lessons, reward=reward)
    totals = sum(each.rewards for each in played(batch, features, 30))
    assert not totals[:3].any() and totals[3:].sum() < 0


def test_a_central_critic_sees_the_other_robots_nearest_first_and_in_its_own_frame():
    batch = prepared({"scenario": HALL, "robots": 3}, trainer="mappo").batch
    states, robots = batch.reset(0).states.view(6, 3, -1), batch.task.sim.robots
    for world, own in np.ndindex(6, 3):
        places = robots.x[world] + 1j * robots.y[world]
        seen = (places - places[own]) * np.exp(-1j * robots.yaw[world, own]) / 3
        expected = sorted(seen, key=abs)[1:]
        assert np.allclose(
            states[world, own, :2] + 1j * states[world, own, 6:8], expected, atol=1e-5
        )
