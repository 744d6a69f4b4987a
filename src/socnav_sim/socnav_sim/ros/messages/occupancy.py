"""The floor as an occupancy grid."""

import array
import math
from typing import NamedTuple

import numpy as np
from nav_msgs.msg import OccupancyGrid
from numpy.typing import NDArray
from scipy import ndimage

from socnav_sim.engine.state import Record
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.conversions import header, pose_message
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.simulation import Simulation

FREE, OCCUPIED, UNKNOWN = 0, 100, -1

_FINEST = 0.05
_MOST_CELLS_ACROSS = 2000
_MARGIN = 1.0


class FloorGrid(NamedTuple):
    """Square cells in rows of rising y, from the corner (x, y)."""

    cells: NDArray[np.int8]  # (rows, columns)
    x: float
    y: float
    resolution: float


def rasterise(sim: Simulation) -> FloorGrid:
    """Return the floor's grid. Areas that neither a robot nor a person can reach are unknown."""
    solid = sim.obstacles()
    solid = solid[solid.z == 0]
    cos, sin = abs(np.cos(solid.yaw)), abs(np.sin(solid.yaw))
    centres = np.column_stack([solid.x, solid.y])
    reaches = 0.5 * np.column_stack(
        [solid.length * cos + solid.width * sin, solid.length * sin + solid.width * cos]
    )
    bodies = [records[records["active"]] for records in (sim.state.robots, sim.state.humans)]
    places = np.concatenate([np.column_stack([body["x"], body["y"]]) for body in bodies])
    extent = np.concatenate(
        [np.reshape(sim.bounds(), (2, 2)), centres - reaches, centres + reaches, places]
    )
    low, high = np.floor(extent.min(axis=0) - _MARGIN), np.ceil(extent.max(axis=0) + _MARGIN)
    resolution = _FINEST * math.ceil((high - low).max() / _FINEST / _MOST_CELLS_ACROSS)

    def cell_of(points: NDArray[np.float64]) -> NDArray[np.int64]:
        return ((points - low) / resolution).astype(np.int64)

    columns, rows = cell_of(high) + 1
    xs = low[0] + resolution * (np.arange(columns) + 0.5)
    ys = low[1] + resolution * (np.arange(rows) + 0.5)[:, None]
    occupied = np.zeros((rows, columns), np.bool_)
    firsts, ends = np.maximum(cell_of(centres - reaches) - 1, 0), cell_of(centres + reaches) + 2
    for obstacle, first, end in zip(solid, firsts, ends, strict=True):
        across, up = slice(first[0], end[0]), slice(first[1], end[1])
        occupied[up, across] |= _covers(obstacle, xs[across], ys[up], resolution)

    regions, count = ndimage.label(~occupied)
    values = np.full(count + 1, UNKNOWN, np.int8)
    column, row = cell_of(places).T
    values[regions[row, column]] = FREE
    values[0] = OCCUPIED
    return FloorGrid(values[regions], float(low[0]), float(low[1]), resolution)


def _covers(
    obstacle: Record, xs: NDArray[np.float64], ys: NDArray[np.float64], resolution: float
) -> NDArray[np.bool_]:
    """Return which cells an obstacle touches, so that no wall is too thin to be seen."""
    dx, dy = xs - obstacle["x"], ys - obstacle["y"]
    if obstacle["round"]:
        return np.hypot(dx, dy) <= (obstacle["length"] + resolution) / 2
    cos, sin = math.cos(obstacle["yaw"]), math.sin(obstacle["yaw"])
    cell = resolution * (abs(cos) + abs(sin))
    along = abs(dx * cos + dy * sin) <= (obstacle["length"] + cell) / 2
    return along & (abs(dy * cos - dx * sin) <= (obstacle["width"] + cell) / 2)


def map_message(grid: FloorGrid) -> OccupancyGrid:
    """Return the map, stamped with zero so that RViz can place it at any time."""
    message = OccupancyGrid(
        header=header(frames.MAP, 0), data=array.array("b", grid.cells.tobytes())
    )
    message.info.height, message.info.width = grid.cells.shape
    message.info.resolution = grid.resolution
    message.info.origin = pose_message(Pose2D(grid.x, grid.y))
    return message
