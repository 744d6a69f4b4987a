"""Routes on maps, whose jagged walls make corners share waypoints."""

import numpy as np
import pytest
from PIL import Image

from socnav_sim import Simulation
from socnav_sim.mapping import rasterise
from socnav_sim.planning import plan_around
from socnav_sim.scenario.occupancy import FREE

CELL = 0.05


@pytest.fixture
def mapped(tmp_path):
    """`mapped(free, x, y)` simulates those cells, bottom row first, from that corner."""

    def load(free, x=0.0, y=0.0):
        Image.fromarray(np.uint8(254) * free[::-1]).save(tmp_path / "map.pgm")
        (tmp_path / "map.yaml").write_text(
            f"{{image: map.pgm, resolution: {CELL}, origin: [{x}, {y}, 0], "
            "occupied_thresh: 0.65, free_thresh: 0.2}"
        )
        return Simulation(map=tmp_path / "map.yaml", humans=0)

    return load


def length(sim, start, goal):
    corners = sim.route(start, goal)
    return np.hypot(*np.diff(corners, axis=0).T).sum() if len(corners) else np.inf


@pytest.mark.parametrize("seed", [3, 6, 10, 17, 28, 89])
def test_the_map_of_an_office_keeps_its_doors(mapped, seed):
    office = Simulation("office", seed=seed, humans=0)
    grid, robot = rasterise(office), office.robots[0, 0]
    ends = (robot.x, robot.y), (robot.goal_x, robot.goal_y)
    assert length(mapped(grid.cells == FREE, grid.x, grid.y), *ends) < length(office, *ends) + 1


@pytest.mark.parametrize("seed", range(10))
def test_a_door_of_any_width_and_slant_is_passed_from_either_side(mapped, seed):
    width, thickness, slant = np.random.default_rng(seed).uniform([0.9, 0.1, 0], [2, 0.4, np.pi])
    across, turn = CELL * (np.arange(200) - 99.5), np.exp(1j * slant)
    at = (across + 1j * across[:, None]) / turn
    sim = mapped((abs(at.real) > thickness / 2) | (abs(at.imag) < width / 2), -5, -5)
    for ends in ([-1 + 2.5j, 1 + 2.5j], [-1 + 2.5j, 1 - 2.5j], [-1 - 2.5j, 1 - 2.5j]):
        assert 5 < length(sim, *((end.real, end.imag) for end in turn * np.array(ends))) < 7.5


def test_a_map_with_more_jambs_than_waypoints_keeps_its_doors(mapped, monkeypatch):
    monkeypatch.setattr("socnav_sim.scenario.arrays._MAP_WAYPOINTS", (70, 70))
    place = np.arange(640) % 160
    wall, door = place < 4, (place >= 68) & (place < 96)
    sim = mapped(~((wall[:, None] & ~door) | (wall & ~door[:, None])))
    assert sim.state.layouts.plan["spacing"][0] > 0
    for x in (7, 15, 23):
        assert length(sim, (x, 9), (x + 2, 9)) < 8


@pytest.mark.parametrize("seed", range(2))
def test_the_table_holds_the_shortest_routes_over_the_links(seed):
    from scipy.sparse.csgraph import floyd_warshall

    from socnav_sim.engine.layout import routes
    from socnav_sim.engine.state import layout_of

    layouts = Simulation("office", seed=seed, humans=0).state.layouts
    layout = layout_of(type(layouts)(*(each.view(np.recarray) for each in layouts)), 0)
    count = layout.plan.waypoint_count
    table = layout.distances[:count, :count].copy()
    with np.errstate(all="ignore"):
        routes._measure_links(layout)
    links = np.tril(layout.distances[:count, :count], -1)
    links = np.where(np.eye(count), np.inf, links + links.T)
    between = floyd_warshall(links[1:, 1:])
    assert table[1:, 1:] == pytest.approx(between, abs=1e-4)
    assert table[0, 1:] == pytest.approx((links[0, 1:, None] + between).min(axis=0), abs=1e-4)
    assert (table == table.T).all()


def barely_open(seed):
    """Return two rooms with a gap between them that may be just too narrow, and a few specks."""
    chance = np.random.default_rng(seed)
    free = np.ones((60, 110), np.bool_)
    low, gap, shift = chance.integers([15, 12, -7], [30, 16, 8])
    free[:low, 52:57] = free[low + gap :, 52 + shift : 57 + shift] = False
    free[chance.integers(15, 45, 3), chance.integers(45, 90, 3)] = False
    return free


# With the last six, corners alone leave the floor's waypoints in separate parts.
@pytest.mark.parametrize("seed", [*range(10), 583, 741, 874, 906, 998, 1122])
def test_all_that_counts_as_floor_is_joined_by_routes(mapped, seed):
    layouts = mapped(barely_open(seed)).state.layouts
    count = layouts.plan["waypoint_count"][0]
    table = layouts.distances[0, :count, :count]
    floor = np.isfinite(table[0])
    assert np.isfinite(table[np.ix_(floor, floor)]).all()


def test_a_gap_that_is_barely_wide_enough_is_routed_in_a_simulation_and_from_its_walls(repository):
    sim = Simulation(map=repository / "test/data/maps/no_route.yaml", humans=0)
    assert length(sim, (1, 0.5), (5, 0.5)) < 5
    # As the policy node plans on a live map, with no point of the floor to start from.
    layouts = plan_around(sim.obstacles(), float(sim.state.layouts.plan["clearance"][0]))
    count = layouts.plan["waypoint_count"][0]
    x, y = layouts.waypoints["x"][0, :count], layouts.waypoints["y"][0, :count]
    left, right = np.hypot(x - 2, y - 1.4).argmin(), np.hypot(x - 4, y - 1.4).argmin()
    assert layouts.distances[0, left, right] < 2.5


@pytest.mark.parametrize("pillars", [False, True])
def test_a_corridor_with_no_corner_for_sixty_five_metres_is_routed(mapped, pillars):
    free = np.zeros((400, 1700), np.bool_)
    free[:40] = free[:, :200] = free[:, -200:] = True
    if pillars:  # so many waypoints that long links are left out
        free[100:400:30, 20:200:30] = free[100:400:30, -180::30] = False
    sim = mapped(free)
    assert (sim.state.layouts.plan["waypoint_count"][0] > 256) == pillars
    assert length(sim, (2, 4), (83, 4)) < 86
