"""The natural crowd, watched over long runs and in staged encounters."""

import math

import numpy as np
import pytest

from socnav_sim import Simulation, load_scenario
from socnav_sim.engine.state import NONE, STANDING, TALKING, WALKING, WORKING

MODELS = ["orca", "social_force"]


def with_model(name, model):
    scenario = load_scenario(name)
    return scenario.model_copy(
        update={"humans": scenario.humans.model_copy(update={"model": model})}
    )


def longest_run(flags):
    run = longest = np.zeros(flags.shape[1:])
    for flag in flags:
        run = (run + 1) * flag
        longest = np.maximum(longest, run)
    return longest


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", ["office", "lobby", "cafe", "plaza"])
def test_over_ten_thousand_steps_people_stay_out_of_things_and_keep_arriving(
    record, distance_to, name, model
):
    sim = Simulation(with_model(name, model), seed=3)
    film = record(sim, 10_000)[:, 0]
    assert (distance_to(sim.obstacles(), film.x, film.y) > film.radius - 1e-3).all()

    at = (film.x + 1j * film.y)[::20]
    gaps = abs(at[:, :, None] - at[:, None]) - film.radius[0, :, None] - film.radius[0]
    assert gaps[:, ~np.eye(at.shape[1], dtype=bool)].min() > -1e-3

    walking = film.activity == WALKING
    at_goal = walking & (np.hypot(film.goal_x - film.x, film.goal_y - film.y) < 0.55)
    assert (longest_run(walking & ~at_goal) < 2400).all()
    assert at_goal[-2000:].any(axis=0).mean() > 0.8
    assert longest_run(walking & (np.hypot(film.vx, film.vy) < 0.1)).max() < 150

    still = ~walking[1:] & ~walking[:-1]
    assert not (np.diff(film.x, axis=0)[still].any() or np.diff(film.y, axis=0)[still].any())


@pytest.mark.parametrize("model", MODELS)
def test_pace_acceleration_and_turning_are_a_persons(record, model):
    sim = Simulation(with_model("office", model), worlds=8)
    film = record(sim, 1500)
    assert sim.humans.pace.mean() == pytest.approx(1.3, abs=0.05)
    assert sim.humans.pace.std() == pytest.approx(0.19, abs=0.04)
    velocity = film.vx + 1j * film.vy
    assert 0.9 < np.median(abs(velocity)[film.activity == WALKING]) < 1.4
    assert (abs(velocity) <= 1.25 * film.pace + 1e-4).all()
    assert abs(np.angle(np.exp(1j * np.diff(film.yaw, axis=0)))).max() <= 0.4001
    # Only a stop to avoid walking into something is sharper than the limit.
    sharp = abs(np.diff(velocity, axis=0)) > 0.3001
    assert sharp.mean() < 0.005
    assert (np.diff(abs(velocity), axis=0)[sharp] < 0.3001).all()


def test_people_take_up_and_leave_every_activity(record):
    film = record(Simulation("office", worlds=4), 5000)
    strolling = (film.activity == WALKING) & (film.group != NONE)
    for doing in [*(film.activity == a for a in (STANDING, WALKING, TALKING, WORKING)), strolling]:
        changes = np.diff(doing.astype(int), axis=0)
        assert (changes > 0).sum() > 20
        assert (changes < 0).sum() > 20


def test_talkers_face_their_circle_and_workers_their_laptop(record):
    sim = Simulation("office", worlds=30)
    film = record(sim, 600)
    settled = (film.activity[-25:] == film.activity[-1]).all(axis=0)
    checked = {TALKING: 0, WORKING: 0}
    for world, person in np.argwhere(settled & np.isin(film.activity[-1], list(checked))):
        human = sim.humans[world, person]
        if human.activity == TALKING:
            focus = sim.state.groups[world, human.group]
        else:
            focus = sim.obstacles(world)[human.laptop]
            assert (sim.humans.laptop[world] == human.laptop).sum() == 1
        towards = complex(focus["x"] - human.x, focus["y"] - human.y)
        assert abs(towards) < 1.3
        assert abs(np.angle(towards * np.exp(-1j * human.yaw))) < 0.7
        checked[human.activity] += 1
    assert min(checked.values()) > 20


def test_a_walking_group_keeps_together(stage, record):
    crowd = {"count": 3, "group_size": 3, "activities": {"walk_together": 1}}
    film = record(stage(worlds=20, world={"width": 40}, humans=crowd), 300)
    strolling = ((film.activity == WALKING) & (film.group != NONE)).all(axis=2)
    at = (film.x + 1j * film.y)[strolling]
    assert len(at) > 1000
    assert np.quantile(abs(at - at.mean(axis=1, keepdims=True)).max(axis=1), 0.9) < 1.3


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("door", "each_way"), [(0.8, 1), (0.9, 3), (1.4, 6)])
def test_people_from_both_sides_get_through_one_door(stage, record, model, door, each_way):
    ring = [[0, door / 2], [0, 4], [8, 4], [8, -4], [-8, -4], [-8, 4], [0, 4]]
    people = [
        {"position": [side * 3, i - 2.5], "goals": [[-side * 6, 1.2 * i - 3]]}
        for side in (-1, 1)
        for i in range(each_way)
    ]
    walls = [{"points": ring}, {"points": [[0, -4], [0, -door / 2]]}]
    sim = stage(
        worlds=10, walls=walls, people=people, humans={"model": model}, robot={"start": [7.5, 3.5]}
    )
    last = record(sim, 600)[-1]
    assert (last.activity == STANDING).all()
    assert abs(last.x - [person["goals"][0][0] for person in people]).max() < 0.5


@pytest.mark.parametrize("model", MODELS)
def test_those_who_look_pass_the_robot_at_a_distance(stage, record, model):
    person = {"position": [6, 0], "yaw": 3.14, "goals": [[-4, 0]], "notices_robot": True}
    sim = stage(people=[person], humans={"model": model}, world={"width": 20})
    film = record(sim, 250)[:, 0, 0]
    assert film.notices_robot[film.x > 3].any()
    assert sim.robots.closest_gap[0, 0] > 0.1
    assert film.x[-1] == pytest.approx(-4, abs=0.2)


@pytest.mark.parametrize(
    ("yaw", "walls", "noticed"),
    [(math.pi, [], True), (0, [], False), (math.pi, [{"points": [[2, -2], [2, 2]]}], False)],
    ids=["facing it", "facing away", "behind a wall"],
)
def test_noticing_needs_the_robot_in_view(stage, record, yaw, walls, noticed):
    person = {"position": [4, 0], "yaw": yaw, "notices_robot": True}
    sim = stage(people=[person], walls=walls, humans={"field_of_view": 2.5})
    assert record(sim, 100).notices_robot.any() == noticed


def test_a_script_repeats_or_gives_way_to_roaming(stage, record):
    people = [
        {"position": [2, 2], "goals": [[5, 2]], "then": "repeat"},
        {"position": [-2, -2], "goals": [[-5, -2]], "then": "roam"},
    ]
    film = record(stage(people=people), 1200)[:, 0]
    assert (np.diff((film.x[:, 0] > 3.5).astype(int)) > 0).sum() > 10
    assert film.y[:, 1].max() > 1


@pytest.mark.parametrize("crowd", [{}, {"neighbours": 6, "neighbour_range": 2}])
@pytest.mark.parametrize("step", [0.02, 0.5, 1])
def test_nobody_overlaps_however_long_a_step_is(stage, record, step, crowd):
    sim = stage(step=step, world={"shape": "square", "width": 12}, humans={"count": 60} | crowd)
    film = record(sim, 200)[:, 0]
    at = film.x + 1j * film.y
    gaps = abs(at[:, :, None] - at[:, None]) - film.radius[0, :, None] - film.radius[0]
    assert gaps[:, ~np.eye(60, dtype=bool)].min() > -1e-3
