"""A world as its robot's map: an occupancy grid, and the files that Nav2's map server reads."""

import io
import math
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from socnav_sim.engine.layout.obstacles import LEG_INSET, LEG_RADIUS
from socnav_sim.engine.state import Array, Record
from socnav_sim.errors import UsageError
from socnav_sim.files.atomic import write_atomically
from socnav_sim.scenario.occupancy import FREE, MAX_CELLS, OCCUPIED, UNKNOWN, UNKNOWN_GREY
from socnav_sim.worlds import Worlds

_USUAL_CELL, _FINE_CELL = 0.05, 0.025  # metres; the finer keeps a narrow door open
_NARROW_DOOR = 1.0
_MOST_CELLS_ACROSS = 2000, 4000  # of the topic and of a file; a larger floor gets larger cells
_MARGIN = 1.0


class FloorGrid(NamedTuple):
    """Square cells in rows of rising y, from the corner (x, y)."""

    cells: NDArray[np.int8]  # (rows, columns)
    x: float
    y: float
    resolution: float


def write_map(
    sim: Worlds, path: str | Path, world: int = 0, resolution: float | None = None
) -> FloorGrid:
    """Write one world as a ROS map, and return its grid.

    Args:
        sim: A `Simulation`.
        path: The YAML file. The image goes beside it, with the suffix `.pgm`.
        world: Which world of the batch.
        resolution: Metres per cell. By default 0.025, or more for a floor over 100 m across.
    """
    path = Path(os.path.expanduser(path))  # noqa: PTH111
    picture = image_path(path)
    if resolution is None:
        resolution = _cell_size(sim, world, _FINE_CELL, _MOST_CELLS_ACROSS[1])
    elif not 0.005 <= resolution <= 1:
        raise UsageError(f"resolution: expected 0.005 to 1 metres per cell, got {resolution!r}")
    grid = _grid(sim, world, resolution, touching=False)
    grey = np.full(grid.cells.shape, UNKNOWN_GREY, np.uint8)
    grey[grid.cells == FREE], grey[grid.cells == OCCUPIED] = 254, 0
    Image.fromarray(grey[::-1]).save(image := io.BytesIO(), "PPM")
    keys = {
        "image": picture.name,
        "mode": "trinary",
        "resolution": float(grid.resolution),
        "origin": [grid.x, grid.y, 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,  # any higher, and unknown cells would be read as free
    }
    text = yaml.safe_dump(keys, sort_keys=False, default_flow_style=None)
    try:
        write_atomically(picture, image.getvalue())
        write_atomically(path, text.encode())
    except OSError as error:
        raise UsageError(f"{path}: cannot write the map: {error.strerror}") from None
    return grid


def image_path(path: Path) -> Path:
    """Return where the image of a map goes, given its YAML file."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise UsageError(f"{path}: expected a map's file name, ending in .yaml")
    return path.with_suffix(".pgm")


def rasterise(sim: Worlds) -> FloorGrid:
    """Return the first world's grid for the `map` topic, on which every surface is occupied."""
    building = sim.scenario.world
    narrow = building.rooms > 1 and building.door_width[0] < _NARROW_DOOR
    cell = _cell_size(sim, 0, _FINE_CELL if narrow else _USUAL_CELL, _MOST_CELLS_ACROSS[0])
    return _grid(sim, 0, cell, touching=True)


def _grid(sim: Worlds, world: int, resolution: float, touching: bool) -> FloorGrid:
    """Return a world's grid. Areas that neither a robot nor a person can reach are unknown."""
    solid, (low, high) = _on_the_map(sim.obstacles(world)), _extent(sim, world)

    def cell_of(points: NDArray[np.float64]) -> NDArray[np.int64]:
        return ((points - low) / resolution).astype(np.int64)

    columns, rows = cell_of(high) + 1
    if columns * rows > MAX_CELLS:
        raise UsageError(
            f"resolution: {resolution:g} m would make {columns * rows:,} cells, and the limit is "
            f"{MAX_CELLS:,}; make the cells larger"
        )
    xs = low[0] + resolution * (np.arange(columns) + 0.5)
    ys = low[1] + resolution * (np.arange(rows) + 0.5)[:, None]
    occupied = np.zeros((rows, columns), np.bool_)
    lows, highs = _boxes(solid)
    firsts, ends = np.maximum(cell_of(lows) - 1, 0), cell_of(highs) + 2
    for obstacle, first, end in zip(solid, firsts, ends, strict=True):
        across, up = slice(first[0], end[0]), slice(first[1], end[1])
        occupied[up, across] |= _covers(obstacle, xs[across], ys[up], resolution, touching)

    regions, count = ndimage.label(~occupied)
    values = np.full(count + 1, UNKNOWN, np.int8)
    column, row = cell_of(_places(sim, world)).T
    values[regions[row, column]] = FREE
    values[0] = OCCUPIED
    return FloorGrid(values[regions], float(low[0]), float(low[1]), resolution)


def _on_the_map(obstacles: Array) -> Array:
    """Return the mapped obstacles on the floor, with legs in place of each overhead table."""
    solid = np.asarray(obstacles)[(obstacles.z == 0) & ~obstacles.unmapped]
    legs = solid[solid["overhead"]].repeat(4)
    along, across = np.tile([[1, 1, -1, -1], [1, -1, 1, -1]], len(legs) // 4)
    offsets = along * (legs["length"] / 2 - LEG_INSET) + 1j * across * (
        legs["width"] / 2 - LEG_INSET
    )
    offsets *= np.exp(1j * legs["yaw"])
    legs["x"] += offsets.real
    legs["y"] += offsets.imag
    legs["length"], legs["width"], legs["round"] = 2 * LEG_RADIUS, 2 * LEG_RADIUS, True
    return np.concatenate([solid[~solid["overhead"]], legs])


def _boxes(solid: Array) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each obstacle's least x and y, and its greatest."""
    cos, sin = abs(np.cos(solid["yaw"])), abs(np.sin(solid["yaw"]))
    length, width = solid["length"], solid["width"]
    centres = np.column_stack([solid["x"], solid["y"]])
    reaches = 0.5 * np.column_stack([length * cos + width * sin, length * sin + width * cos])
    return centres - reaches, centres + reaches


def _places(sim: Worlds, world: int) -> NDArray[np.float64]:
    everybody = sim.state.robots[world], sim.state.humans[world]
    bodies = [records[records["active"]] for records in everybody]
    return np.concatenate([np.column_stack([body["x"], body["y"]]) for body in bodies])


def _extent(sim: Worlds, world: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the corners of a grid that holds everything, in whole metres."""
    bounds = np.reshape(sim.bounds(world), (2, 2))
    points = np.concatenate([bounds, *_boxes(sim.obstacles(world)), _places(sim, world)])
    return np.floor(points.min(axis=0) - _MARGIN), np.ceil(points.max(axis=0) + _MARGIN)


def _cell_size(sim: Worlds, world: int, finest: float, most_across: int) -> float:
    low, high = _extent(sim, world)
    return round(finest * math.ceil((high - low).max() / finest / most_across), 6)


def _covers(
    obstacle: Record, xs: Array, ys: Array, resolution: float, touching: bool
) -> NDArray[np.bool_]:
    """Return which cells an obstacle is `touching`, or else which have their centre in it.

    The second keeps gaps at their width. What is thinner than a cell always gets the first.
    """
    dx, dy = xs - obstacle["x"], ys - obstacle["y"]
    length, width = float(obstacle["length"]), float(obstacle["width"])
    extra = resolution * (touching or min(length, width) < 1.42 * resolution)
    if obstacle["round"]:
        covered: NDArray[np.bool_] = np.hypot(dx, dy) <= max(length + extra, 1.42 * resolution) / 2
        return covered
    cos, sin = math.cos(obstacle["yaw"]), math.sin(obstacle["yaw"])
    extra *= abs(cos) + abs(sin)
    covered = abs(dx * cos + dy * sin) <= (length + extra) / 2
    covered &= abs(dy * cos - dx * sin) <= (width + extra) / 2
    return covered
