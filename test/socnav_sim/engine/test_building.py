"""Generated worlds, and the routes through them."""

import itertools
import math

import numpy as np
import pytest
import shapely
import shapely.affinity

from socnav_sim import Scenario, Simulation
from socnav_sim.engine.state import BIN, BOX, CHAIR, LAPTOP, LEDGE, PLANT, SHELF, TABLE, WALL
from socnav_sim.errors import ScenarioError
from socnav_sim.scenario.loading import changed, load_scenario


def outline(o):
    if o["round"]:
        return shapely.Point(o.x, o.y).buffer(o.length / 2)
    box = shapely.box(o.x - o.length / 2, o.y - o.width / 2, o.x + o.length / 2, o.y + o.width / 2)
    return shapely.affinity.rotate(box, o.yaw, use_radians=True)


def regions(sim, world, margin):
    solid = shapely.union_all([outline(o).buffer(margin) for o in sim.obstacles(world)])
    return shapely.get_parts(shapely.box(*sim.bounds(world)) - solid)


def generate(worlds=6, **world):
    furnished = {"width": [24, 30], "tables": [2, 6], "plants": [0, 5], "laptops": 2} | world
    return Simulation(Scenario.model_validate({"world": furnished}), worlds=worlds)


def test_office_is_as_large_and_as_full_as_promised():
    sim = Simulation("office", worlds=300)
    for world in range(sim.worlds):
        left, bottom, right, top = sim.bounds(world)
        assert right - left >= 20 and top - bottom >= 15
        assert np.isin(sim.obstacles(world).kind, [TABLE, PLANT]).sum() >= 10
    assert sim.humans.active.sum(axis=1).tolist() == [20] * 300
    assert len({sim.obstacles(world).tobytes() for world in range(300)}) == 300


@pytest.mark.parametrize("shape", ["square", "rectangle", "L", "random"])
@pytest.mark.parametrize(("rooms", "corridor"), [(1, None), (2, None), (3, 2), (4, 2), (7, None)])
def test_a_building_has_its_rooms_and_all_can_be_reached(shape, rooms, corridor):
    sim = generate(3, shape=shape, rooms=rooms, corridor=corridor)
    for world in range(sim.worlds):
        robot = sim.robots[world, 0]
        notch = shapely.box(*sim.state.layouts.plan["notch"][world])
        indoors = [
            r
            for r in regions(sim, world, 0.3)
            if not notch.contains(r.centroid) or r.area > notch.area
        ]
        assert len(indoors) == 1
        assert indoors[0].contains(shapely.Point(robot.x, robot.y))

        obstacles = sim.obstacles(world)
        walls = shapely.union_all(
            [outline(o).buffer(0.8) for o in obstacles[obstacles.kind == WALL]]
        )
        with_doors_shut = shapely.get_parts(shapely.box(*sim.bounds(world)) - walls - notch)
        assert len(with_doors_shut) == rooms + bool(corridor)


def test_furniture_never_overlaps_and_laptops_lie_on_tables():
    sim = generate(20, shape="random", rooms=3)
    for world in range(sim.worlds):
        obstacles = sim.obstacles(world)
        solid = [(o.kind, outline(o)) for o in obstacles[obstacles.z == 0]]
        for (_, a), (kind, b) in itertools.combinations(solid, 2):
            assert kind == WALL or not a.intersects(b)
        tables = shapely.union_all([shape for kind, shape in solid if kind == TABLE])
        laptops = obstacles[obstacles.kind == LAPTOP]
        assert len(laptops) == 2
        assert all(tables.contains(outline(laptop)) and laptop.z > 0.5 for laptop in laptops)


def test_routes_join_any_two_places_and_keep_clear():
    sim = Simulation("office", worlds=12)
    for world in range(sim.worlds):
        solid = shapely.union_all([outline(o) for o in sim.obstacles(world)])
        places = sim.humans[world][["x", "y"]].tolist()
        for start, goal in itertools.pairwise(places):
            route = sim.route(start, goal, world)
            assert route[[0, -1]] == pytest.approx(np.array([start, goal]))
            assert shapely.LineString(route).distance(solid) > 0.2
            back = sim.route(goal, start, world)
            assert shapely.LineString(back).length == pytest.approx(
                shapely.LineString(route).length, abs=1e-3
            )


def test_a_route_takes_the_shorter_way_round_a_wall(stage):
    sim = stage(walls=[{"points": [[2, -1], [2, 6]]}])
    route = sim.route((0, 0), (4, 0))
    assert route[:, 1].min() < -1.25
    assert shapely.LineString(route).length < 5.6


def test_there_is_no_route_into_a_sealed_room_and_nobody_starts_there(stage):
    cell = {"points": [[2, -3], [8, -3], [8, 3], [2, 3], [2, -3]]}
    sim = stage(worlds=20, walls=[cell], world={"width": 18}, humans={"count": 40})
    assert len(sim.route((0, 0), (5, 0))) == 0
    for x, y in [(sim.humans.x, sim.humans.y), (sim.robots.goal_x, sim.robots.goal_y)]:
        assert not ((abs(x - 5) < 3) & (abs(y) < 3)).any()


@pytest.mark.parametrize("angle", np.linspace(0, 1.5, 7))
def test_a_gap_just_wide_enough_is_passable_at_any_angle(stage, angle):
    across, along = np.exp(1j * angle), np.exp(1j * (angle + np.pi / 2))
    centre, ends = 4 * along, [side * 0.36 * across for side in (1, -1)]
    plant, wall = centre + ends[0] + 0.5 * across, [centre + ends[1], centre - 9 * across]
    sim = stage(
        walls=[{"points": [(end.real, end.imag) for end in wall]}],
        furniture=[{"kind": "plant", "position": (plant.real, plant.imag), "size": 1}],
    )
    goal = 8 * along - 2 * across
    route = shapely.LineString(sim.route((0, 0), (goal.real, goal.imag)))
    assert route.distance(shapely.Point(centre.real, centre.imag)) < 0.1


BUILDINGS = ["home", "shop", "lab", "warehouse"]
CLUTTER = {"chairs": 8, "bins": 3, "boxes": 5, "shelves": 5, "sofas": 1, "unmapped": 0.5}
ROUGH = {"door_width": [0.75, 1], "extra_doors": 0, "askew": 0.25, "ragged": 0.1, "passage": 0.8}


def building(name):
    """Return a shipped building, or the office with every key in use."""
    more = CLUTTER | ROUGH if name == "office" else {}
    return changed(load_scenario(name), "world", **more)


def outlines(obstacles):
    centres, turns = obstacles.x + 1j * obstacles.y, np.exp(1j * obstacles.yaw)
    corners = np.outer(obstacles.length, [1, -1, -1, 1]) + np.outer(
        obstacles.width, [1j, 1j, -1j, -1j]
    )
    corners = centres[:, None] + turns[:, None] * corners / 2
    discs = shapely.buffer(shapely.points(obstacles.x, obstacles.y), obstacles.length / 2)
    return np.where(
        obstacles["round"], discs, shapely.polygons(np.dstack([corners.real, corners.imag]))
    )


def assert_connected(sim, world):
    """Check the floor by geometry alone, and then that the route graphs agree."""
    obstacles, layouts, robot = sim.obstacles(world), sim.state.layouts, sim.robots[world, 0]
    floor = shapely.box(*sim.bounds(world)) - shapely.box(*layouts.plan["notch"][world]).buffer(0.1)
    parts = shapely.get_parts(
        floor - shapely.union_all(shapely.buffer(outlines(obstacles), 0.3, quad_segs=3))
    )
    main = max(parts, key=lambda part: part.area)
    assert sum(part.area for part in parts) - main.area < 1  # nooks behind furniture, but no room
    assert shapely.contains_xy(main, [robot.x, robot.goal_x], [robot.y, robot.goal_y]).all()
    for graph in range(world, len(layouts.plan), sim.worlds):
        points = layouts.waypoints[graph, : layouts.plan["waypoint_count"][graph]]
        assert len(points) < layouts.waypoints.shape[1]
        inside = np.flatnonzero(shapely.contains_xy(main.buffer(-0.1), points["x"], points["y"]))
        assert np.isfinite(layouts.distances[graph][np.ix_(inside, inside)]).all()
    start, goal = (robot.x, robot.y), (robot.goal_x, robot.goal_y)
    assert len(sim.route(start, goal, world)) and math.dist(start, goal) > 1


@pytest.mark.parametrize("name", [*BUILDINGS, "office"])
def test_every_room_of_a_furnished_building_is_reached_by_people_and_robot(name):
    sim = Simulation(building(name), worlds=15)
    for world in range(sim.worlds):
        assert_connected(sim, world)
    assert len({sim.obstacles(world).x.tobytes() for world in range(sim.worlds)}) == sim.worlds


@pytest.mark.parametrize("name", [*BUILDINGS, "office"])
def test_pieces_are_as_many_as_asked_and_overlap_nothing(name):
    sim = Simulation(building(name), worlds=8)
    asked = sim.scenario.world
    for world in range(sim.worlds):
        obstacles = sim.obstacles(world)
        for kind, (fewest, most) in {
            CHAIR: asked.chairs,
            BIN: asked.bins,
            BOX: asked.boxes,
        }.items():
            assert fewest <= (obstacles.kind == kind).sum() <= most
        assert np.isin(obstacles.kind[obstacles.unmapped], [PLANT, CHAIR, BIN, BOX]).all()
        solid = obstacles[obstacles.z == 0]
        first, second = shapely.STRtree(outlines(solid)).query(outlines(solid), "intersects")
        assert np.isin(solid.kind[first[first != second]], [WALL, LEDGE]).all()


def test_doors_have_the_widths_asked_for_however_askew_and_ragged_the_walls():
    sim = generate(30, shape="rectangle", rooms=2, tables=0, plants=0, laptops=0, **ROUGH)
    widths = []
    for world in range(sim.worlds):
        obstacles = sim.obstacles(world)
        left, bottom, right, top = sim.bounds(world)
        middle = shapely.box(left + 1, bottom - 1, right - 1, top + 1)
        one, other = shapely.get_parts(shapely.union_all(outlines(obstacles)) & middle)
        widths.append(one.distance(other))
        assert abs(np.sin(2 * obstacles.yaw[obstacles.kind == WALL])).max() > 0.002
        assert (obstacles.kind == LEDGE).sum() > 50
    assert 0.75 <= min(widths) < 0.8 and 0.95 < max(widths) < 1.01


def test_rows_of_shelves_leave_aisles_of_the_width_asked_for():
    sim = generate(5, shape="square", aisle_width=1.5, tables=0, plants=0, laptops=0)
    for world in range(sim.worlds):
        shelves = outlines(sim.obstacles(world)[sim.obstacles(world).kind == SHELF])
        gaps = shapely.distance(shelves[:, None], shelves) + np.diag(np.full(len(shelves), np.inf))
        assert len(shelves) > 15
        assert gaps.min(axis=1) == pytest.approx(1.5, abs=0.01)


def test_the_share_of_clutter_asked_for_is_unmapped():
    obstacles = generate(40, shape="square", bins=10, unmapped=0.3).state.layouts.obstacles
    assert obstacles["unmapped"][obstacles["kind"] == BIN].mean() == pytest.approx(0.3, abs=0.07)


@pytest.mark.parametrize(
    ("world", "cause"),
    [
        ({"shape": "square", "width": 5, "beds": 9}, r"only \d of 9 beds fit.*world.beds"),
        ({"width": 400, "aisle_width": 1}, "world.aisle_width: this floor could take"),
    ],
)
def test_furniture_that_cannot_fit_is_refused(world, cause):
    with pytest.raises(ScenarioError, match=cause):
        Simulation({"world": world})
