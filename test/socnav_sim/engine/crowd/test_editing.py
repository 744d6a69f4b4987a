"""Adding and removing people while a world runs."""

import numpy as np
import pytest

from socnav_sim import Simulation
from socnav_sim.engine.state import NONE, STANDING
from socnav_sim.errors import PlacementError, UsageError

ROOM = {"shape": "square", "width": 12}


def test_an_added_person_walks_to_their_goal_at_their_speed_and_stays(stage, record):
    sim = stage(worlds=2, world=ROOM, walls=[{"points": [[0, 2], [0, 4]]}])
    person = sim.add_human(-4, 3, world=1, yaw=0.5, goal=(4, 3), speed=0.8)
    assert sim.humans.yaw[1, person] == 0.5 and not sim.humans.active[0].any()
    film = record(sim, 400)[:, 1, person]
    assert np.median(np.hypot(film.vx, film.vy)[:90]) == pytest.approx(0.8, abs=0.05)
    assert abs(film.x + 1j * film.y - (4 + 3j))[170:].max() < 0.15
    assert film.activity[-1] == STANDING


@pytest.mark.parametrize(
    ("details", "error", "cause"),
    [
        ({"goal": (9, 0)}, PlacementError, "no route for a person"),
        ({"goal": (np.nan, 0)}, PlacementError, "cannot be at"),
        ({"yaw": np.inf}, PlacementError, "cannot be at"),
        ({"speed": 9}, UsageError, "speed: expected 0.1 to 4 metres per second"),
        ({"speed": np.nan}, UsageError, "speed: expected"),
    ],
)
def test_a_refused_person_changes_nothing(stage, details, error, cause):
    sim = stage(world=ROOM)
    before = sim.save()
    with pytest.raises(error, match=cause):
        sim.add_human(3, 3, **details)
    np.testing.assert_equal(sim.save(), before)


def test_the_row_of_a_placed_person_is_never_handed_out(stage, record):
    people = [{"position": [3, 0], "steps": [{"pause": 1}, "enter"]}, {"position": [3, 2]}]
    sim = stage(world=ROOM, people=people)
    sim.remove_human(1)
    assert sim.add_human(-3, 0) == 2
    assert record(sim, 12).active[-1, 0, :3].tolist() == [True, False, True]
    sim.remove_human(2)
    assert sim.add_human(-3, 3) == 2
    assert sim.humans.born[0, 2] == sim.state.episodes["tick"][0]


def test_somebody_removed_is_gone_from_the_sensors_until_the_next_reset(stage, record):
    people = [{"position": [3, 0]}, {"position": [3, 2], "steps": [{"pause": 1}, "enter"]}]
    sim = stage(people=people)
    sim.remove_human(0), sim.remove_human(1)
    assert not np.isfinite(sim.scans).any() and not sim.tracks.active.any()
    assert not record(sim, 20).active.any()
    for nobody in (0, 7):
        with pytest.raises(UsageError, match=f"nobody has the id {nobody}"):
            sim.remove_human(nobody)
    sim.reset()
    assert record(sim, 20).active[-1].all()


def test_removals_leave_groups_and_laptops_to_those_who_are_left(record):
    sim, rng, held = Simulation("office", worlds=8), np.random.default_rng(0), np.zeros(2, int)
    for _ in range(18):
        record(sim, 25)
        for world, humans in enumerate(sim.humans):
            person = rng.choice(np.flatnonzero(humans.active))
            held += humans.meeting[person] != NONE, humans.laptop[person] != NONE
            sim.remove_human(person, world)
        alone = sim.state.groups["active"] & ((sim.state.groups["members"] != NONE).sum(axis=2) < 2)
        sim.step()
        assert not sim.state.groups["active"][alone].any()
        for world, humans in enumerate(sim.humans):
            groups, users = sim.state.groups[world], sim.state.users[world]
            groups = groups[groups["active"]]
            named = np.concatenate([groups["members"].ravel(), groups["leader"], users])
            assert humans.active[named[named != NONE]].all()
    assert held.min() > 5
    assert (sim.humans.active.sum(axis=1) == 2).all()


@pytest.mark.parametrize(
    ("keys", "robot"),
    [({"goals": [[5, 5]], "delay": 60}, {"follow": 0}), ({"then": "follow_robot"}, {})],
)
def test_a_robot_arrives_alone_once_its_companion_is_removed(stage, record, keys, robot):
    person = {"position": [5.2, 0], "speed": 0.1} | keys
    sim = stage(world=ROOM, people=[person], robot={"goal": [0, 0]} | robot)
    sim.place_robot(sim.robots.goal_x[0, 0], 0)
    record(sim, 5)
    assert not sim.robots.arrived[0, 0]
    sim.remove_human(0)
    sim.add_human(-4, -4)
    record(sim, 2)
    assert sim.robots.arrived[0, 0]


@pytest.mark.parametrize("name", ["crowdnav", "exp1_no_sngnn"])
def test_other_rules_refuse_what_they_cannot_do(name):
    sim = Simulation(name)
    with pytest.raises(UsageError, match=f"{name}: .* cannot be removed"):
        sim.remove_human(0)
    with pytest.raises(UsageError, match="cannot be given a goal or a speed"):
        sim.add_human(0, 0, speed=1)
    with pytest.raises(UsageError, match="nobody waits for 'bell'"):
        sim.signal("bell")
