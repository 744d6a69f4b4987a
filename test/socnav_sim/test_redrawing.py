"""A scenario that has loaded never fails at a later reset."""

import pickle

import numpy as np
import pytest

from socnav_rl.envs.navigation import navigation_task
from socnav_sim import ScenarioError, Simulation, simulation

TIGHT = {  # about one episode in four has no room for them all
    "world": {"shape": "square", "width": [4, 8], "tables": 2},
    "humans": {"count": 30},
    "lidar": {"beams": 2},
}


def test_episodes_with_no_room_are_passed_over():
    sim = Simulation(TIGHT, worlds=50)
    for _ in range(5):
        sim.reset()
        assert (sim.humans.active.sum(axis=1) == 30).all()
    assert sim.state.episodes["number"].mean() > 7
    assert len(np.unique(sim.robots.x)) == 50


def test_which_are_passed_over_does_not_depend_on_the_batch():
    batch = Simulation(TIGHT, worlds=8, seed=3)
    batch.reset()
    for world in range(8):
        alone = Simulation(TIGHT, seed=3 + world)
        alone.reset()
        assert (alone.humans.x[0] == batch.humans.x[world]).all()
        assert (alone.scans[0] == batch.scans[world]).all()


def test_redrawing_some_worlds_leaves_the_others_alone():
    sim = Simulation(TIGHT, worlds=20)
    before = sim.humans.x.copy()
    sim.reset(worlds=range(10))
    assert (sim.humans.x == before).all(axis=1).tolist() == [False] * 10 + [True] * 10


def test_when_the_draws_run_out_an_episode_that_fitted_is_played_again(monkeypatch):
    first = Simulation(TIGHT, worlds=30)
    sim = pickle.loads(pickle.dumps(first))
    monkeypatch.setattr(simulation, "_LATER_DRAWS", 0)
    sim.reset(seed=100)
    assert (sim.humans.active.sum(axis=1) == 30).all()
    assert np.isin(sim.robots.x, first.robots.x).sum() > 3
    assert sim.state.episodes["seed"].tolist() == list(range(100, 130))


def test_a_benchmark_with_a_crowded_circle_keeps_starting_episodes():
    task = navigation_task(20, scenario="crowdnav", humans=24)
    task.sim.seed(0)
    task.reset(np.ones(20, np.bool_))
    assert (task.sim.humans.active.sum(axis=1) == 24).all()


@pytest.mark.parametrize(("entries", "spread"), [(10, 5), (100, 5), (100, 100)])
def test_placed_people_who_cannot_fit_are_refused_up_to_the_limit(entries, spread):
    people = [{"position": [0, 0], "copies": 1000, "spread": spread}] * entries
    with pytest.raises(ScenarioError, match=r"people\[\d+\]\.position: .* overlaps somebody"):
        Simulation({"people": people})


def test_people_placed_far_beyond_the_bounds_overlap_nobody():
    from scipy.spatial import KDTree

    people = [{"position": [-30, 500], "copies": 1000, "spread": 25}] * 3
    humans = Simulation({"people": people}).humans[0]
    assert not KDTree(np.column_stack([humans.x, humans.y])).query_pairs(2 * humans.radius.min())
