"""People and robots know one layout differently: by their width, the map and the robot's height."""

import numpy as np
import pytest
from PIL import Image

from socnav_sim import PlacementError, ScenarioError, Simulation
from socnav_sim.engine.state import TOUCHES_OBSTACLE
from socnav_sim.planning import plan_around

# Two rooms, with a door of 0.75 m between them at (3, 0).
DIVIDED = [
    {"points": [[-3, -3], [9, -3], [9, 3], [-3, 3], [-3, -3]]},
    {"points": [[3, -3], [3, -0.375]]},
    {"points": [[3, 0.375], [3, 3]]},
]
TABLE = {"kind": "table", "position": [2, 0], "size": [1, 2]}


def drive(sim, steps=50):
    for _ in range(steps):
        sim.step((1, 0, 0))
    return sim.robots[0, 0]


@pytest.fixture(params=["walls", "map"])
def two_rooms(request, stage, tmp_path):
    """`two_rooms(**sections)` simulates the divided floor, as walls or as a map."""
    if request.param == "walls":
        return lambda **sections: stage(walls=DIVIDED, world={}, **sections)
    grey = np.full((120, 240), 254, np.uint8)
    grey[:52, 119:122] = grey[67:, 119:122] = 0
    Image.fromarray(grey).save(tmp_path / "map.pgm")
    (tmp_path / "map.yaml").write_text(
        "{image: map.pgm, resolution: 0.05, origin: [-3, -3, 0], occupied_thresh: 0.65, "
        "free_thresh: 0.196}"
    )
    return lambda **sections: stage(map=str(tmp_path / "map.yaml"), **sections)


def test_a_person_passes_a_door_that_the_robot_is_too_wide_for(two_rooms, record):
    walker = {"position": [0, 2], "goals": [[6, 2]], "radius": 0.26}
    sim = two_rooms(robot={"radius": 0.6, "start": [-2, -2]}, people=[walker])
    assert len(sim.route((0, 0), (6, 0))) == 0
    assert record(sim, 120).x[-1, 0, 0] == pytest.approx(6, abs=0.3)
    with pytest.raises(PlacementError):
        sim.set_goal(6, 0)


def test_a_wide_robots_goal_is_in_its_own_room_while_people_are_in_both(two_rooms):
    sim = two_rooms(worlds=30, robot={"radius": 0.6}, humans={"count": 4})
    assert (sim.robots.goal_x < 3).all()
    assert 0.1 < (sim.humans.x > 3).mean() < 0.9
    with pytest.raises(ScenarioError, match=r"robot.goal: .*the robot needs gaps of 1.40 m"):
        two_rooms(robot={"radius": 0.6, "goal": [6, 0]})


def test_a_small_robot_takes_a_gap_that_people_do_not(stage):
    walls = [DIVIDED[0], {"points": [[3, -3], [3, -0.25]]}, {"points": [[3, 0.25], [3, 3]]}]
    sim = stage(worlds=10, walls=walls, robot={"radius": 0.12, "goal": [6, 2]}, humans={"count": 3})
    assert len(sim.route((0, 0), (6, 2))) > 2
    assert (sim.humans.x < 3).all() or (sim.humans.x > 3).all()


@pytest.mark.parametrize("robot", [{"radius": 0.325}, {"radius": 0.25}])
def test_a_robot_with_five_centimetres_a_side_is_routed_through_a_door(stage, robot):
    randomised = {"enabled": robot["radius"] == 0.25}  # which can make it as wide as the other
    sim = stage(walls=DIVIDED, robot=robot, randomisation=randomised)
    assert len(sim.route((0, 2), (6, 2))) > 2


@pytest.mark.parametrize("robot", ["jackal", "dingo"])
def test_a_robot_too_wide_for_a_homes_doors_still_gets_a_goal_with_a_route(robot):
    sim = Simulation("home", worlds=40, robot=robot)
    for world, (x, y, *goal) in enumerate(
        sim.robots[:, 0][["x", "y", "goal_x", "goal_y"]].tolist()
    ):
        assert len(sim.route((x, y), goal, world)) and np.hypot(goal[0] - x, goal[1] - y) > 1


def test_the_office_needs_only_one_route_graph():
    for randomise in (False, True):
        assert len(Simulation("office", worlds=2, randomise=randomise).state.layouts.plan) == 2


def test_an_unmapped_box_is_met_by_lidar_bumper_and_people_but_not_by_the_route(
    stage, record, distance_to
):
    box = {"kind": "box", "position": [2, 0], "size": [1, 2], "mapped": False}
    sim = stage(furniture=[box], people=[{"position": [2, 3], "goals": [[2, -3]]}])
    assert len(sim.route((0, 0), (4, 0))) == 2
    assert sim.scans[0, 0, 180] == pytest.approx(1.5, abs=0.01)
    film = record(sim, 100)
    assert film.y[-1, 0, 0] < -2.5 and distance_to(sim.obstacles(), film.x, film.y).min() > 0.2
    assert drive(sim).x == pytest.approx(1.25, abs=0.01)
    with pytest.raises(PlacementError):
        sim.place_robot(2, 0)


@pytest.mark.parametrize(("height", "passes"), [(None, False), (0.7, False), (0.4, True)])
def test_a_robot_passes_under_a_table_that_is_higher(stage, height, passes):
    sim = stage(furniture=[TABLE], robot={"height": height})
    assert (len(sim.route((0, 0), (4, 0))) == 2) == passes
    assert np.isinf(sim.scans[0, 0, 180]) == passes
    assert (drive(sim).x > 4) == passes


def test_a_tables_legs_stop_a_low_robot_and_its_route_goes_round_them(stage):
    sim = stage(furniture=[TABLE], robot={"height": 0.4, "start": [0, 0.94]})
    route = sim.route((0, 0.94), (4, 0.94))
    assert len(route) > 2 and abs(route[1:-1, 1] - 0.94).min() > 0.54
    robot = drive(sim)
    assert robot.x == pytest.approx(1.56 - 0.025 - 0.25, abs=0.01)
    assert robot.contact == TOUCHES_OBSTACLE


def test_people_go_round_a_table_that_the_robot_passes_under(stage, record, distance_to):
    walker = {"position": [4, 0], "goals": [[-1, 0]]}
    sim = stage(furniture=[TABLE], robot={"height": 0.4, "start": [-4, 4]}, people=[walker])
    film = record(sim, 100)
    assert film.x[-1, 0, 0] < -0.5 and distance_to(sim.obstacles(), film.x, film.y).min() > 0.2


@pytest.mark.parametrize(("low", "share"), [(False, 1), (True, 0.3)])
def test_a_low_lidar_sees_only_a_chairs_legs(stage, low, share):
    sim = stage(furniture=[{"kind": "chair", "position": [1, 0]}], lidar={"table_legs": low})
    assert np.isfinite(sim.scans[0, 0, 165:196]).mean() == pytest.approx(share, abs=0.15)


def test_the_obstacles_alone_give_a_robots_routes():
    sim = Simulation("lab", robot="turtlebot4", seed=1)
    own, obstacles = sim.state.layouts, sim.obstacles()
    assert obstacles.unmapped.any() and obstacles.overhead.any()
    planned = plan_around(obstacles, float(own.plan["clearance"][1]))
    waypoints = own.waypoints[1, 1 : own.plan["waypoint_count"][1]][["x", "y", "out_x"]].tolist()
    corners = {(x, y) for x, y, out_x in waypoints if out_x}
    assert corners <= set(planned.waypoints[0][["x", "y"]].tolist())


def test_a_snapshot_holds_the_robots_routes():
    sim, other = Simulation("home", worlds=2, seed=1), Simulation("home", worlds=3, seed=50)
    other.restore(sim.save(1), 2)
    robot = sim.robots[1, 0]
    ends = (robot.x, robot.y), (robot.goal_x, robot.goal_y)
    assert np.array_equal(other.route(*ends, 2), sim.route(*ends, 1))
    assert np.array_equal(other.state.layouts.distances[5], sim.state.layouts.distances[3])


def test_a_low_table_is_solid_to_a_lidar_that_sees_under_others(stage):
    table = {"kind": "table", "position": [2, 0], "size": [1, 1], "height": 0.3}
    sim = stage(furniture=[table], robot={"height": 0.4})
    assert sim.scans[0, 0, 180] == pytest.approx(1.5, abs=1e-3)
