"""The shipped scenarios that show scripts."""

import numpy as np
import pytest

from socnav_sim import Simulation, load_scenario
from socnav_sim.engine.state import STANDING
from socnav_sim.scenario.loading import changed, shipped_scenarios


def simulate(name):
    return Simulation(changed(load_scenario(name), "lidar", beams=2), worlds=20)


@pytest.mark.parametrize("name", ["queue", "sudden_stop", "lift"])
def test_each_is_under_twenty_lines(name):
    assert len(shipped_scenarios()[name].read_text().splitlines()) < 20


def test_the_queue_forms_and_advances_in_order(record):
    film = record(simulate("queue"), 600)
    in_line = film.active & (film.activity == STANDING) & (abs(film.x) < 0.3)
    assert (in_line.sum(axis=2).max(axis=0) >= 5).all()
    joined, served = (flags.argmax(axis=0) for flags in (film.stop >= 0, in_line & (film.y > 2.1)))
    assert served.all()
    place_on_joining = np.take_along_axis(film.stop, joined[None], axis=0)[0]
    order = np.argsort(100 * joined + place_on_joining, axis=1)
    assert (np.diff(np.take_along_axis(served, order, axis=1)) > 30).all()
    left = film.active[:-1] & ~film.active[1:]
    assert (film.x[:-1][left] > 5).all() and left.any(axis=0).all()


@pytest.mark.parametrize("speed", [0.3, 1.0])
def test_somebody_stops_dead_in_front_of_the_robot(speed):
    sim, stopped = simulate("sudden_stop"), np.zeros(20, bool)
    person, robot = sim.humans[:, 0], sim.robots[:, 0]
    for _ in range(int(60 / speed)):
        before = np.hypot(person.vx, person.vy)
        sim.step((speed, 0, 0))
        now = (before > 1.1) & (np.hypot(person.vx, person.vy) == 0)
        assert (abs(person.y - robot.y)[now] < 0.25).all()
        assert (abs(person.x - robot.x - 2.7)[now] < 1.6).all()
        stopped |= now
    assert stopped.all()


def test_a_lift_full_of_people_enters_as_the_robot_nears(record):
    sim = simulate("lift")
    assert not record(sim, 50).active.any()
    film = np.concatenate([record(sim, 40, (1, 0, 0)), record(sim, 400)]).view(np.recarray)
    assert (film.active.sum(axis=2).max(axis=0) == 8).all()
    entered = film.active.argmax(axis=0)
    assert (np.take_along_axis(film.y, entered[None], axis=0) > 2).all()
    assert (film.active & (film.y < 1.2)).any(axis=0).all()
    assert not film.active[-1].any()
