import numpy as np
import pytest

from socnav_rl.evaluate.choice import make_arena
from socnav_rl.policies.card import card_for
from socnav_rl.policies.choice import load_policy
from socnav_sim.scenario.loading import load_preset, shipped_scenarios


@pytest.mark.parametrize("name", shipped_scenarios("robots"))
def test_each_preset_is_within_the_limits_of_the_office_policy(name):
    robot, limits = load_preset(name).robot, load_policy("office").card.limits
    for key, (least, most) in limits.items():
        assert getattr(robot, key) is None or least <= getattr(robot, key) <= most, key


def test_the_limits_are_those_that_the_engine_draws():
    task = make_arena("plaza", 64, randomise=True, humans=0, robot="turtlebot4").task
    task.seed(np.arange(64), np.ones(64, bool))
    task.reset(np.ones(64, bool))
    card = card_for(task, {})
    assert len(card.limits) == 7
    for name, (least, most) in card.limits.items():
        drawn = task.policy_io.ego_states[name]
        assert (drawn.min(), drawn.max()) == pytest.approx((least, most), abs=(most - least) / 8)
        assert not any(card.unfamiliar({name: value}) for value in drawn.ravel())


def test_several_lessons_widen_the_limits_and_a_robot_outside_them_is_named():
    lessons = [make_arena("plaza", 1, robot=name).task for name in ("turtlebot3", "jackal")]
    card = card_for(lessons, {})
    speeds = tuple(lesson.sim.scenario.robot.max_speed for lesson in lessons)
    assert card.limits["max_speed"] == speeds
    assert card.unfamiliar({"max_speed": 9, "radius": card.limits["radius"][0]}) == {
        "max_speed": (speeds[1], f"max_speed is 9, but training met {speeds[0]:g} to {speeds[1]:g}")
    }
