"""Each standard scenario stages its encounter, for any robot that the task may draw."""

from types import SimpleNamespace

import numpy as np
import pytest

from socnav_rl.tasks.modes import STEP
from socnav_rl.tasks.navigation.task import NavigationTask, task_scenario
from socnav_sim import Simulation
from socnav_sim.engine.state import WALKING
from socnav_sim.scenario.loading import changed

WORLDS = 40
SCENARIOS = [
    "frontal_approach",
    "pedestrian_overtaking",
    "robot_overtaking",
    "intersection",
    "intersection_wait",
    "intersection_proceed",
    "blind_corner",
    "narrow_doorway",
    "entering_room",
    "exiting_room",
    "crowd_navigation",
    "parallel_traffic",
    "perpendicular_traffic",
    "joining_group",
    "following",
    "leading",
]


def drive(name, seconds=20):
    """Film robots that follow their planned way, blind to people. Arrays are (steps, worlds, …)."""
    task = NavigationTask(WORLDS, scenario=changed(task_scenario(name), "lidar", beams=2))
    sim, observations = task.sim, task.policy_io.new_observations()
    sim.seed(0)
    task.reset(np.ones(WORLDS, bool))
    humans, robots, ego = [], [], task.policy_io.ego_states
    for _ in range(10 * seconds):
        turn = np.arctan2(ego["ahead_y"], ego["ahead_x"])
        speed = ego["remaining"] * np.cos(turn).clip(0) ** 3
        sim.step(np.stack([np.minimum(speed, ego["max_speed"]), 0 * turn, 3 * turn], axis=-1))
        modes = np.full(WORLDS, STEP, np.uint8)
        task.policy_io.read_robots(sim.state.robots, sim.tick_seconds, modes)
        task.policy_io.observe(modes, observations)
        humans.append(sim.state.humans.copy())
        robots.append(sim.state.robots[:, 0].copy())
    humans, robots = np.stack(humans).view(np.recarray), np.stack(robots).view(np.recarray)
    robot, people = robots.x + 1j * robots.y, humans.x + 1j * humans.y
    distances = np.where(humans.active, abs(people - robot[..., None]), np.inf)
    met = distances[..., 0] <= distances[..., 0].min(axis=0).clip(0.9)
    return SimpleNamespace(
        humans=humans,
        robots=robots,
        robot=robot,
        person=people[..., 0],
        distances=distances,
        meeting=(met.argmax(axis=0), np.arange(WORLDS)),
    )


def first(flags):
    """The first step at which something holds in each world, or infinity."""
    return np.where(flags.any(axis=0), flags.argmax(axis=0), np.inf)


@pytest.mark.parametrize("name", SCENARIOS)
def test_thousands_of_seeds_each_give_another_episode(name):
    sim = Simulation(changed(task_scenario(name), "lidar", beams=2), worlds=2000)
    robots, humans = sim.robots, sim.humans
    assert len(np.unique(robots.x + 1j * robots.y)) == 2000
    assert len(np.unique(humans.x[:, 0] + 1j * humans.y[:, 0])) > 1990
    assert not (robots.contact.any() or robots.arrived.any())
    assert robots.closest_gap.min() > 0.5


def test_in_a_frontal_approach_they_meet_head_on_far_from_either_end():
    film = drive("frontal_approach")
    assert (abs(film.person - film.robot)[film.meeting] < 1.3).all()
    assert (abs(film.robot.real[film.meeting] - 8) < 4).all()
    assert (film.humans.want_vx[..., 0][film.meeting] < 0).all()


def test_the_pedestrian_overtakes_before_the_robot_arrives():
    film = drive("pedestrian_overtaking", 30)
    assert (film.person.real[0] < film.robot.real[0]).all()
    assert (first(film.person.real > film.robot.real + 0.5) < first(film.robots.arrived)).all()


def test_the_robot_catches_up_with_the_dawdler_in_the_first_half():
    film = drive("robot_overtaking")
    assert (film.person.real[0] > film.robot.real[0] + 2).all()
    assert (first(film.distances[..., 0] < 1) < first(film.robot.real > 12)).all()


@pytest.mark.parametrize(
    ("name", "place"), [("intersection", 0), ("blind_corner", -1 + 1j), ("narrow_doorway", 0)]
)
def test_both_reach_the_crossing_corner_or_door_together(name, place):
    film = drive(name)
    assert (abs(film.person - film.robot)[film.meeting] < 1.7).all()
    assert np.median(abs(film.person - film.robot)[film.meeting]) < 1
    assert (abs(film.robot[film.meeting] - place) < 2.3).all()


@pytest.mark.parametrize("name", ["intersection_wait", "entering_room"])
def test_the_person_goes_first_just_ahead_of_the_robot(name):
    film = drive(name)
    assert (first(abs(film.person) < 0.8) < first(abs(film.robot) < 0.8)).all()
    assert (abs(film.person - film.robot)[film.meeting] < 2.7).all()
    assert (abs(film.robot[film.meeting]) < 3).all()


@pytest.mark.parametrize("name", ["intersection_proceed", "exiting_room"])
def test_the_person_waits_for_the_robot_and_then_goes(name):
    film = drive(name, 25)
    walking = first(film.humans.activity[..., 0] == WALKING)
    assert (first(abs(film.robot) < 0.8) < walking).all()
    assert (film.person.imag[-1] > 2).all()
    assert not film.robots.human_contacts.any()


@pytest.mark.parametrize(
    ("name", "along"),
    [
        ("crowd_navigation", (0.4, 0.85)),
        ("parallel_traffic", (0.9, 1)),
        ("perpendicular_traffic", (0, 0.3)),
    ],
)
def test_people_pass_near_from_all_sides_alongside_or_across(name, along):
    film = drive(name)
    near = (film.distances < 2) & (film.humans.activity == WALKING)
    near &= ~film.robots.arrived[..., None]
    assert near.any(axis=0).sum(axis=1).min() >= 2
    angles = (film.humans.yaw - film.robots.yaw[..., None])[near]
    assert along[0] < abs(np.cos(angles)).mean() < along[1]


def test_the_straight_way_to_the_free_place_runs_into_the_group():
    film = drive("joining_group")
    assert len(np.unique(film.humans.group)) == 1
    assert (film.distances.min(axis=(0, 2)) < 0.9).all()
    goal = film.robots.goal_x[0] + 1j * film.robots.goal_y[0]
    gaps = abs(film.humans.x[-1] + 1j * film.humans.y[-1] - goal[:, None])
    assert ((gaps > 1.2) & (gaps < 2.2)).all()


@pytest.mark.parametrize("name", ["following", "leading"])
def test_they_go_round_the_partition_together(name):
    film = drive(name, 80)
    arrival = first(film.robots.arrived)
    assert np.isfinite(arrival).all()
    end = arrival.astype(int), np.arange(WORLDS)
    assert (abs(film.person - film.robot)[end] < 3.1).all()
    assert (film.person.imag[end] > 0).all()
    ahead = first(film.robot.imag > 0) < first(film.person.imag > 0)
    assert (ahead == (name == "leading")).all()


@pytest.mark.parametrize("name", SCENARIOS)
def test_over_ten_thousand_steps_nobody_is_in_a_wall_or_stuck(record, distance_to, name):
    sim = Simulation(changed(task_scenario(name), "lidar", beams=2), seed=3)
    for _ in range(30):  # far enough to cue most of those who wait
        sim.step((1, 0, 0))
    film = record(sim, 10_000)[::10, 0, sim.humans.active[0]]
    assert (distance_to(sim.obstacles(), film.x, film.y) > film.radius - 1e-3).all()
    at = film.x + 1j * film.y
    gaps = abs(at[:, :, None] - at[:, None]) - film.radius[0, :, None] - film.radius[0]
    assert (gaps[:, ~np.eye(at.shape[1], dtype=bool)] > -1e-3).all()
    held_up = (film.activity == WALKING) & (np.hypot(film.vx, film.vy) < 0.1)
    assert not held_up.reshape(50, 20, -1).all(axis=1).any()
