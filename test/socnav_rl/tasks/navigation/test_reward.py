import numpy as np
import pytest

from socnav_rl.tasks.navigation.reward import TERMS

AHEAD, STILL = [1, 0], [0, 0]


def test_progress_pays_for_each_metre_and_arrival_ends_the_episode(scene):
    open_ground = scene()
    steps = open_ground.drive(AHEAD, 200)
    assert steps.reward_progress.sum() == pytest.approx(0.5 * open_ground.robots.x[0], abs=1e-3)
    assert steps.reward_arrival.tolist() == [0] * (len(steps) - 1) + [10]
    assert steps.is_success[-1] and steps.terminated[-1] and not steps.collision.any()
    assert steps.reward == pytest.approx(sum(steps[f"reward_{term}"] for term in TERMS), abs=1e-5)


def test_progress_follows_the_path_round_a_wall(scene):
    steps = scene(walls=[{"points": [[4, -6], [4, 6]]}]).drive([-1, 0], 10)
    assert steps.remaining[0] > 2 * np.hypot(4, 6)
    assert steps.reward_progress.sum() < 0


def test_contact_is_paid_once_and_ends_the_episode(scene):
    walker = {"position": [2, 0], "goals": [[-4, 0]], "notices_robot": False}
    steps = scene(people=[walker], humans={"late_notice": 0}).drive(STILL, 100)
    assert steps.reward_contact.tolist() == [0] * (len(steps) - 1) + [-20]
    last = steps[-1]
    assert last.terminated and last.hit_human
    assert not (last.is_success or last.timeout or last.hit_obstacle or last.hit_robot)


@pytest.mark.parametrize(("gap", "intrusion"), [(0.1, 0.8), (0.4, 0.2), (0.6, 0)])
def test_personal_space_costs_more_the_deeper_the_robot_is_in_it(scene, gap, intrusion):
    (step,) = scene(people=[{"position": [0, 0.5 + gap], "radius": 0.25}]).drive(STILL)
    assert step.closest_gap == pytest.approx(gap, abs=1e-4)
    assert step.reward_personal_space == pytest.approx(-2 * intrusion * 0.1, abs=1e-4)


@pytest.mark.parametrize(
    ("x", "y", "groups", "cost"),
    [(0, 1, (0, 0), -0.2), (0, 1, (0, 1), 0), (0.4, 1, (0, 0), 0), (0, 2, (0, 0), 0)],
)
def test_standing_between_companions_cuts_through_their_group(scene, x, y, groups, cost):
    task = scene(people=[{"position": [x, y]}, {"position": [x, -y]}]).task
    humans = task.sim.state.humans.copy()
    humans["group"][0, :2] = groups
    outcome = task.policy_io.score(task.sim.state.robots, humans, np.ones(1, np.uint8))
    assert outcome["reward_groups"].item() == pytest.approx(cost)


def test_smoothness_costs_the_squared_change_of_the_command(scene):
    steps = scene().drive(AHEAD, 8)
    assert steps.reward_smoothness == pytest.approx([-0.02 * 0.2**2 / 0.1] * 5 + [0] * 3, abs=1e-6)


def test_time_costs_each_second_until_the_limit_truncates(scene):
    steps = scene(task={"time_limit": 2, "reward": {"time": -3}}).drive(STILL, 100)
    assert steps.reward == pytest.approx([-0.3] * 20)
    assert steps.timeout[-1] and not steps.terminated[-1]
    assert steps.elapsed[-1] == pytest.approx(2)


def test_the_default_time_limit_grows_with_the_way(scene):
    assert len(scene().drive(STILL, 1000)) == (20 + 3 * 8) * 10
