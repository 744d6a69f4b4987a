"""People around a robot and at doors: noticing late, taking turns, and what a robot costs them."""

import numpy as np
import pytest
from crowd_on_maps import STUCK_TIME, watch
from door_flow import MEASURED, doorway, flows

from socnav_sim import Simulation
from socnav_sim.engine.state import STANDING, TO_ROBOT

MODELS = ["orca", "social_force"]
AISLE = [  # 0.8 m wide from x = -3 to 3, in a hall
    {"points": [[-3, 4 * side], [-3, 0.475 * side], [3, 0.475 * side], [3, 4 * side]]}
    for side in (-1, 1)
] + [{"points": [[-9, -4], [9, -4], [9, 4], [-9, 4], [-9, -4]]}]


def walker(**keys):
    return {"position": [6, 0], "yaw": 3.14, "goals": [[-6, 0]], "speed": 1.3} | keys


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("late_notice", "touched"), [(1.0, False), (0, True)])
def test_somebody_who_is_not_looking_stops_short_of_a_robot_or_walks_into_it(
    stage, record, model, late_notice, touched
):
    person = walker(notices_robot=False, speed=[0.8, 1.9], spread=[0, 0.2])
    crowd = {"model": model, "late_notice": late_notice}
    sim = stage(worlds=30, people=[person], humans=crowd, world={"width": 20})
    film = record(sim, 400)[..., 0]
    share = (sim.robots.human_contacts > 0).mean()
    assert share > 0.8 if touched else share == 0
    gap = np.hypot(film.x, film.y) - film.radius - 0.25
    first = film.notices_robot.argmax(axis=0)[None]
    assert np.median(np.take_along_axis(gap, first, axis=0)) < late_notice + 0.05
    assert film.x[-1] == pytest.approx(-6, abs=0.5)
    braking = -np.diff(np.hypot(film.vx, film.vy), axis=0)
    assert touched or braking.max() < 0.35


def test_a_robot_that_cuts_in_is_hit_since_nobody_stops_at_once(stage, record):
    sim = stage(people=[walker(speed=1.6)], robot={"start": [0, -5]}, world={"width": 20})
    record(sim, 30)
    human = sim.humans[0, 0]
    sim.place_robot(human.x - human.radius - 0.25 - 0.2, human.y)
    film = record(sim, 10)[:, 0, 0]
    assert film.notices_robot[0]
    assert abs(film.vx[0]) > 1.2
    assert sim.robots.human_contacts[0, 0] == 1


@pytest.mark.parametrize("floor", ["shelves", "flat", "office"])
def test_a_crowd_leaves_parked_robots_alone_keeps_moving_and_turns_gently(repository, floor):
    if floor == "office":
        sim = Simulation("office", worlds=20)
    else:
        sim = Simulation(map=repository / f"test/data/maps/{floor}.yaml", worlds=50)
    seen = watch(sim)
    assert seen.touched == 0
    assert seen.longest_held.max() < STUCK_TIME
    assert seen.sharp_turns < 0.02
    assert seen.speed > 0.9


@pytest.mark.parametrize("width", [0.8, 1.0, 1.2])
def test_the_flow_through_a_door_is_about_that_of_experiments(width):
    flow = flows(Simulation(doorway(width, (60, 0)), worlds=3))
    assert flow.mean() == pytest.approx(MEASURED[width], rel=0.2)


@pytest.mark.parametrize("model", MODELS)
def test_people_take_turns_at_a_door_that_fits_one(model):
    assert flows(Simulation(doorway(0.8, (6, 6), model), worlds=10)).min() > 0.25


@pytest.mark.parametrize("model", MODELS)
def test_of_two_who_meet_in_an_aisle_one_walks_back_out(stage, record, model):
    people = [walker(spread=[1, 0.2]), walker(position=[-6, 1], yaw=0, goals=[[6, 1]])]
    robot = {"start": [8, 3]}
    sim = stage(worlds=10, walls=AISLE, people=people, humans={"model": model}, robot=robot)
    last = record(sim, 350)[-1]
    assert (last.activity == STANDING).all()
    assert (last.x * [-1, 1] > 4).all()


def test_somebody_makes_room_for_a_robot_in_an_aisle(stage, record):
    person = walker(position=[7, 0], notices_robot=True)
    sim = stage(walls=AISLE, people=[person], robot={"start": [0.5, 0]})
    film = record(sim, 140, [0.4, 0, 0])[:, 0, 0]
    assert (film.gives_way == TO_ROBOT).any()
    assert sim.robots.human_contacts[0, 0] == 0
    assert sim.robots.x[0, 0] > 5
    assert record(sim, 200).x[-1, 0, 0] == pytest.approx(-6, abs=0.3)


def arrival(sim, record, commands):
    film = record(sim, 400, commands)[..., 0]
    return 0.1 * (film.x > -5).sum(axis=0)


@pytest.mark.parametrize(
    ("walls", "start", "speed", "stops"),
    [([], [0, 0.05], 0, 0), ([], [0, 2], 0, 0), (AISLE, [0.5, 0], 0.4, 1)],
    ids=["in the way", "out of the way", "through an aisle"],
)
def test_the_delay_that_a_robot_is_charged_is_how_much_later_the_person_arrives(
    stage, record, walls, start, speed, stops
):
    scene = {"people": [walker(position=[7, 0], notices_robot=True)], "walls": walls}
    alone = arrival(stage(**scene, robot={"start": [8, 3.4]}), record, None)
    sim = stage(**scene, robot={"start": start})
    later = arrival(sim, record, [speed, 0, 0]) - alone
    assert sim.robots.human_delay[:, 0] == pytest.approx(later, abs=0.15, rel=0.25)
    assert min(sim.robots.human_stops[0, 0], 1) == stops
    sim.reset()
    assert sim.robots.human_delay[0, 0] == sim.robots.human_stops[0, 0] == 0


def test_a_robot_behind_a_wall_costs_nothing(stage, record):
    person = {"position": [0, -3], "goals": [[0, -0.95]], "then": "repeat"}
    sim = stage(people=[person], walls=[{"points": [[-4, -0.45], [4, -0.45]]}])
    assert record(sim, 300).notices_robot.any()
    assert sim.robots.human_delay[0, 0] == sim.robots.human_stops[0, 0] == 0


def test_a_robot_on_the_head_of_a_queue_is_charged_everybodys_wait(stage, record):
    people = [{"position": [3 + i, 2], "steps": [{"queue": "till"}, "leave"]} for i in range(4)]
    sim = stage(people=people, queues={"till": {"line": [[2, 2], [8, 2]], "service": 8}})
    while sim.humans.active.all():
        sim.step()
    sim.place_robot(2, 2)
    record(sim, 200)
    assert sim.robots.human_delay[0, 0] == pytest.approx(3 * 20, rel=0.15)
