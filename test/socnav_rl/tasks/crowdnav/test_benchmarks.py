import copy
import csv
from pathlib import Path

import numpy as np
import pytest

from socnav_rl.envs.navigation import navigation_task
from socnav_rl.tasks.crowdnav.task import CrowdNavTask
from socnav_rl.tasks.navigation.reward import OUTCOME
from socnav_sim import ScenarioError, Simulation
from socnav_sim.rules.crowdnav import crowdnav_starts

DATA = Path(__file__).parents[3] / "data" / "crowdnav"


def recorded(name):
    with (DATA / name).open() as file:
        return list(csv.DictReader(file))


def started(name, worlds=1, seed=0, **arguments):
    task = navigation_task(worlds, scenario=name, **arguments)
    task.sim.seed(seed)
    return task, task.reset(np.ones(worlds, bool))[:, None]


def play_orca(task):
    endings, orca = np.zeros(task.worlds, OUTCOME), task.baselines()["orca"]()
    while (running := ~task.finished[:, 0]).any():
        endings[running] = task.step(orca()).outcomes[running]
    return endings


def step(task, x=0.0, y=0.0):
    result = task.step(np.tile(np.float32([x, y, 0]), (task.worlds, 1)))
    return result.observations[0], result.outcomes[0]


def put_people(task, *places):
    """Stand people at their goals, and the rest far away."""
    humans = task.sim.humans[0]
    humans.x, humans.y, humans.radius, humans.pace = 30 + 3 * np.arange(len(humans)), 30, 0.3, 0
    for human, place in zip(humans, places, strict=False):
        human.x, human.y = place
    humans.goal_x, humans.goal_y = humans.x + 9, humans.y
    task.sim.robots[["x", "y"]] = (0, 0)


def test_the_first_case_starts_where_crowdnavs_does():
    starts = [
        (-2.6626, -2.838),
        (-3.6025, 0.159),
        (3.7671, 0.7452),
        (1.8872, -3.1112),
        (-3.434, 2.7513),
    ]
    assert crowdnav_starts(0) == pytest.approx(np.array(starts), abs=1e-4)


def test_orca_ends_crowdnavs_500_cases_as_it_does_there():
    task = CrowdNavTask(500, scenario="crowdnav", cases=True)
    task.seed(np.arange(500), everywhere := np.ones(500, bool))
    task.reset(everywhere)
    endings, cases = play_orca(task), recorded("crowdnav_orca_500.csv")
    outcomes = np.select(
        [endings["is_success"], endings["collision"]], ["success", "collision"], "timeout"
    )
    assert (outcomes == [case["outcome"] for case in cases]).sum() >= 495
    assert (endings["elapsed"] == [float(case["end_time_s"]) for case in cases]).sum() >= 490


def test_drawn_episodes_are_as_hard_as_the_numbered_cases():
    assert play_orca(started("crowdnav", 4000)[0])["is_success"].mean() == pytest.approx(
        0.426, abs=0.05
    )


@pytest.mark.parametrize("name", ["crowdnav_pp", "crowdnav_pp_fixed"])
def test_orca_on_crowdnav_pp_agrees_with_the_reference_runs(name):
    task = started(name, 2000)[0]
    endings = play_orca(task)
    rows = [
        row
        for row in recorded("crowdnavpp_orca_250.csv")
        if (row["people"] == "fixed") == ("fixed" in name)
    ]
    success = np.array([row["outcome"] == "success" for row in rows])
    theirs = {key: np.array([float(row[key]) for row in rows]) for key in list(rows[0])[3:]}
    for ours, reference in [
        (endings["is_success"], success),
        (endings["elapsed"][endings["is_success"]], theirs["clock_before_last_step_s"][success]),
        (
            100 * task.state.totals["intrusions"] / task.policy_io.episodes["steps"][:, 0],
            theirs["intrusion_percent"],
        ),
        (task.state.totals["path_length"], theirs["path_m"]),
    ]:
        error = np.hypot(*(np.std(values) / np.sqrt(len(values)) for values in (ours, reference)))
        assert abs(ours.mean() - reference.mean()) < 1.96 * error


def test_crowdnav_judges_the_coming_step():
    task = started("crowdnav")[0]
    put_people(task, (1, 0))
    assert step(task, x=1)[1]["reward"] == pytest.approx((0.15 - 0.2) * 0.5 * 0.25)
    outcome = step(task, x=1)[1]
    assert (outcome["collision"], outcome["reward"]) == (True, -0.25)


def test_crowdnav_pp_judges_positions_before_the_move():
    task = started("crowdnav_pp")[0]
    put_people(task, (0.8, 0))
    assert step(task, x=1)[1]["reward"] == pytest.approx((0.2 - 0.25) * 10 * 0.25)
    outcome = step(task, x=-1)[1]
    assert (outcome["collision"], outcome["reward"], outcome["elapsed"]) == (True, -20, 0.25)


@pytest.mark.parametrize(("name", "steps"), [("crowdnav", 97), ("crowdnav_pp", 197)])
def test_time_runs_out_a_second_early(name, steps):
    task = started(name, humans=0)[0]
    assert [step(task)[1]["timeout"] for _ in range(steps)] == [False] * (steps - 1) + [True]


def test_crowdnav_pp_shows_no_radii_and_velocities_only_as_differences():
    task, observations = started("crowdnav_pp", 200)
    assert not observations[..., 19:].reshape(200, 20, 6)[..., 3:5].any()
    for _ in range(30):
        before, tracks = (
            task.sim.humans.copy(),
            task.policy_io.percepts.tracks[:, 0].view(np.recarray),
        )
        was_seen = tracks.active.copy()
        task.step_and_reset(np.zeros((200, 3)), task.finished[:, 0].copy())
    humans, robots = task.sim.humans, task.sim.robots
    gaps = np.hypot(humans.x - robots.x, humans.y - robots.y) - humans.radius - 0.3
    followed = tracks.active & was_seen & (task.sim.time > 0)[:, None]
    assert (tracks.active == (gaps <= 5)).all()
    assert (tracks.radius == np.float32(0.3)).all()
    assert tracks.vx[followed] == pytest.approx((humans.x - before.x)[followed] / 0.25, abs=1e-5)
    assert not tracks.vx[tracks.active & ~was_seen].any()


def test_crowdnav_pp_does_not_tell_the_robot_that_somebody_was_replaced():
    task, replaced = started("crowdnav_pp", 200)[0], 0
    tracks = task.policy_io.percepts.tracks[:, 0].view(np.recarray)
    for _ in range(150):
        before, was_seen = task.sim.humans.copy(), tracks.active.copy()
        task.step_and_reset(np.zeros((200, 3)), task.finished[:, 0].copy())
        new = tracks.active & was_seen & (task.sim.humans.born > before.born)
        assert tracks.vx[new] == pytest.approx((task.sim.humans.x - before.x)[new] / 0.25, abs=1e-4)
        replaced += new.sum()
    assert replaced > 5


@pytest.mark.parametrize("name", ["crowdnav", "crowdnav_pp"])
def test_people_ignore_the_robot_and_a_seed_fixes_them_in_any_batch(name):
    (batch, _), (alone, _) = started(name, 700, seed=3), started(name, seed=3 + 600)
    twin = copy.deepcopy(alone)
    for _ in range(4):
        step(batch, x=1), step(alone, y=1), step(twin, x=-1)
    assert (batch.sim.humans[600] == alone.sim.humans[0]).all()
    assert (twin.sim.humans == alone.sim.humans).all()


def test_the_simulator_runs_the_same_crowd():
    sim, (task, _) = Simulation("crowdnav_pp", seed=5), started("crowdnav_pp", seed=5)
    task.sim.robots.x = 99
    sim.robots.x = 99
    for _ in range(60):
        sim.step(), step(task)
    assert sim.humans.x == pytest.approx(task.sim.humans.x, abs=1e-2)


@pytest.mark.parametrize("arguments", [{"randomise": True}, {"robots": 2}, {"humans": 200}])
def test_what_a_benchmark_cannot_be_is_refused(arguments):
    with pytest.raises(ScenarioError, match="crowdnav: "):
        started("crowdnav", **arguments)
