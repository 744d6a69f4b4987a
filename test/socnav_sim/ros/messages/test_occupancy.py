import math

import pytest

from socnav_sim import Scenario, Simulation
from socnav_sim.ros.messages.occupancy import FREE, OCCUPIED, UNKNOWN, rasterise


def value_at(grid, x, y):
    return grid.cells[int((y - grid.y) / grid.resolution), int((x - grid.x) / grid.resolution)]


def test_floor_is_free_furniture_is_occupied_and_the_outside_is_unknown(room):
    grid = rasterise(Simulation(room))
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
