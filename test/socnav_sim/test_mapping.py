import math

import numpy as np
import pytest

from socnav_sim import Scenario, Simulation
from socnav_sim.errors import UsageError
from socnav_sim.mapping import rasterise, write_map
from socnav_sim.scenario.occupancy import FREE, OCCUPIED, UNKNOWN, load_map


def value_at(grid, x, y):
    return grid.cells[int((y - grid.y) / grid.resolution), int((x - grid.x) / grid.resolution)]


def test_floor_is_free_furniture_is_occupied_and_the_outside_is_unknown(stage):
    furniture = [{"kind": "table", "position": [3, 3]}, {"kind": "plant", "position": [-4, 3]}]
    grid = rasterise(stage(world={"shape": "square", "width": 12}, furniture=furniture))
    assert value_at(grid, 0, 0) == value_at(grid, 2, -3) == FREE
    assert value_at(grid, 3, 3) == value_at(grid, -4, 3) == value_at(grid, 6, 0) == OCCUPIED
    assert value_at(grid, 6.5, 0) == UNKNOWN


@pytest.mark.parametrize("turn", [0, 0.3, math.pi / 4, 1.2])
def test_the_thinnest_wall_seals_a_room_at_any_angle(turn):
    angles = [turn + index * math.pi / 2 for index in (0, 1, 2, 3, 0)]
    corners = [(5 * math.cos(angle), 5 * math.sin(angle)) for angle in angles]
    scenario = Scenario.model_validate(
        {"walls": [{"points": corners, "thickness": 0.02}], "robot": {"start": (0, 0)}}
    )
    grid = rasterise(Simulation(scenario))
    assert (grid.cells == FREE).sum() * grid.resolution**2 == pytest.approx(50, rel=0.04)


def test_a_vast_floor_gets_coarser_cells():
    scenario = Scenario.model_validate({"world": {"width": 3000, "depth": 1000}})
    grid = rasterise(Simulation(scenario))
    assert max(grid.cells.shape) <= 2001
    assert grid.cells.shape[1] * grid.resolution >= 3000


def test_the_map_lacks_what_is_unmapped_and_has_only_the_legs_of_a_high_table(stage):
    furniture = [
        {"kind": "box", "position": [2, 0], "mapped": False},
        {"kind": "table", "position": [0, 3], "size": [1, 2], "yaw": math.pi / 2},
        {"kind": "table", "position": [0, -3], "height": 0.4},
    ]
    grid = rasterise(stage(furniture=furniture, robot={"height": 0.5}))
    assert value_at(grid, 2, 0) == value_at(grid, 0, 3) == value_at(grid, 0, 2.52) == FREE
    assert value_at(grid, 0.94, 3.44) == value_at(grid, -0.94, 2.56) == OCCUPIED
    assert value_at(grid, 0, -3) == OCCUPIED


@pytest.mark.parametrize("name", ["office", "home", "shop", "lab", "warehouse"])
def test_a_written_map_loads_as_the_same_floor(name, tmp_path, distance_to):
    sim = Simulation(name, worlds=2)
    grid = write_map(sim, tmp_path / "floor.yaml", world=1)
    read = load_map(tmp_path / "floor.yaml")
    assert (read.cells == grid.cells).all()
    assert (read.resolution, read.origin) == (0.025, (grid.x, grid.y, 0))

    loaded = Simulation(map=tmp_path / "floor.yaml", humans=0)
    own, people, robot = sim.obstacles(1), sim.humans[1][sim.humans.active[1]], sim.robots[1, 0]
    assert distance_to(loaded.obstacles(), people.x, people.y) == pytest.approx(
        distance_to(own[~own.unmapped], people.x, people.y), abs=0.04
    )
    ends = (robot.x, robot.y), (robot.goal_x, robot.goal_y)
    before, after = (
        np.hypot(*np.diff(route, axis=0).T).sum()
        for route in (sim.route(*ends, world=1), loaded.route(*ends))
    )
    assert after == pytest.approx(before, rel=0.15)


@pytest.mark.parametrize(
    ("name", "resolution", "cause"),
    [
        ("floor.pgm", None, "ending in .yaml"),
        ("missing/floor.yaml", None, "cannot write the map"),
        ("floor.yaml", math.nan, "resolution: expected"),
        ("floor.yaml", 0.005, "make the cells larger"),
    ],
)
def test_a_map_that_cannot_be_written_is_refused(stage, tmp_path, name, resolution, cause):
    with pytest.raises(UsageError, match=cause):
        write_map(stage(world={"width": 60}), tmp_path / name, resolution=resolution)
    assert not list(tmp_path.iterdir())
