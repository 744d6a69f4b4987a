"""The floor, walls and furniture."""

import math
from collections.abc import Callable

import numpy as np

from socnav_sim.engine import state
from socnav_sim.engine.layout.obstacles import LEG_INSET, LEG_RADIUS, TABLETOP
from socnav_sim.engine.state import Array, Record
from socnav_sim.mapping import FloorGrid
from socnav_sim.render import palette
from socnav_sim.ros.markers.builder import MarkerArrayBuilder
from socnav_sim.ros.markers.shapes import Points, box, circle, fan, join, loft, place
from socnav_sim.scenario.occupancy import UNKNOWN

_WALL_HEIGHT = 0.9  # cut away, so that the rooms can be seen into
_PLASTER = (226, 229, 235)
_FLOOR_LEVEL = -0.02  # below the Map display

# A piece of a map's outline, of unit length. There are thousands, so each has few triangles.
_PANEL = fan(
    np.array([(0.5, 0, 0), (0.5, 0, 1), (-0.5, 0, 1), (-0.5, 0, 0)]) * (1, 1, _WALL_HEIGHT)
)
_PANEL_CAP = fan(circle(4) * (0.5, 0.04, 0) + (0, 0, _WALL_HEIGHT))
_SQUARE = fan(np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]))


def draw_scenery(builder: MarkerArrayBuilder, obstacles: Array, grid: FloorGrid) -> None:
    thin = obstacles["width"] == 0
    outline, obstacles = obstacles[thin], obstacles[~thin]
    obstacles["kind"][obstacles["kind"] == state.LEDGE] = state.WALL

    def each(kind: int, part: Callable[[Record], Points]) -> Points:
        return join(
            place(part(piece), piece["x"], piece["y"], piece["yaw"]) + np.array([0, 0, piece["z"]])
            for piece in obstacles[obstacles["kind"] == kind]
        )

    builder.triangles("floor", _floor(grid), palette.FLOOR)
    builder.triangles(
        "walls", each(state.WALL, lambda wall: _slab(wall, 0, _WALL_HEIGHT)), _PLASTER
    )
    builder.triangles("walls", each(state.WALL, _wall_cap), palette.WALL)
    builder.triangles("walls", _stretched(_PANEL, outline), _PLASTER)
    builder.triangles("walls", _stretched(_PANEL_CAP, outline), palette.WALL)
    for kind, part, colour in (
        (state.TABLE, _table_top, palette.TABLE),
        (state.TABLE, lambda table: _legs(table, table["height"] - TABLETOP), palette.LAPTOP),
        (state.PLANT, _pot, palette.POT),
        (state.PLANT, _leaves, palette.PLANT),
        (state.LAPTOP, _laptop, palette.LAPTOP),
        (state.LAPTOP, _screen, palette.SCREEN),
        (state.CHAIR, _chair, palette.CHAIR),
        (state.BIN, _bin, palette.BIN),
        (state.BOX, lambda piece: _slab(piece, 0, piece["height"]), palette.BOX),
        (state.SHELF, _shelf, palette.SHELF),
        (state.SOFA, lambda sofa: _with_back(sofa, 0, 0.55, 0.25), palette.SOFA),
        (state.BED, lambda bed: _with_back(bed, 0, 0.8, 0.2), palette.BED),
    ):
        builder.triangles("furniture", each(kind, part), colour)


def _floor(grid: FloorGrid) -> Points:
    """Return rectangles over the known cells. RViz's Publish Point needs them to click on."""
    known = np.pad(grid.cells != UNKNOWN, 1)
    bottoms: dict[tuple[int, ...], int] = {}  # of the runs of cells that the row below has
    tiles = []
    for row, changes in enumerate(np.diff(known[1:])):
        runs = map(tuple, np.flatnonzero(changes).reshape(-1, 2).tolist())
        going_on = {run: bottoms.pop(run, row) for run in runs}
        tiles += [(left, bottom, 0, right, row, 0) for (left, right), bottom in bottoms.items()]
        bottoms = going_on
    low, high = np.reshape(tiles, (-1, 2, 1, 3)).swapaxes(0, 1)
    return join([(low + _SQUARE * (high - low)) * grid.resolution + (grid.x, grid.y, _FLOOR_LEVEL)])


def _stretched(shape: Points, pieces: Array) -> Points:
    shapes = shape * (pieces["length"][:, None, None] * (1, 0, 0) + (0, 1, 1))
    return join([place(shapes, pieces["x"], pieces["y"], pieces["yaw"])])


def _slab(piece: Record, bottom: float, top: float) -> Points:
    return box(0, 0, bottom, top, piece["length"], piece["width"])


def _wall_cap(wall: Record) -> Points:
    return _slab(wall, _WALL_HEIGHT, _WALL_HEIGHT + 0.04)


def _table_top(table: Record) -> Points:
    return _slab(table, table["height"] - TABLETOP, table["height"])


def _legs(piece: Record, top: float) -> Points:
    """Return four legs, where the lidar sees them."""
    x, y, side = piece["length"] / 2 - LEG_INSET, piece["width"] / 2 - LEG_INSET, 2 * LEG_RADIUS
    return join(box(i * x, j * y, 0, top, side, side) for i in (-1, 1) for j in (-1, 1))


def _with_back(piece: Record, bottom: float, seat: float, back: float) -> Points:
    """Return a seat and its back, given as shares of the piece's height and of its width."""
    height, width = piece["height"], piece["width"]
    rest = box(0, (1 - back) * width / 2, seat * height, height, piece["length"], back * width)
    return join([_slab(piece, bottom * height, seat * height), rest])


def _chair(chair: Record) -> Points:
    return join([_legs(chair, 0.48 * chair["height"]), _with_back(chair, 0.48, 0.54, 0.12)])


def _bin(piece: Record) -> Points:
    radius = piece["length"] / 2
    return loft(
        10, (0, 0, 0, 0.85 * radius, 0.85 * radius), (0, 0, piece["height"], radius, radius)
    )


def _shelf(shelf: Record) -> Points:
    height = shelf["height"]
    core = box(0, 0, 0, height, 0.96 * shelf["length"], 0.6 * shelf["width"])
    return join([core, *(_slab(shelf, z, z + 0.04) for z in np.linspace(0.1, height, 4))])


def _pot(plant: Record) -> Points:
    radius, rim = plant["length"] / 2, 0.38 * plant["height"]
    return loft(
        10, (0, 0, 0, 0.65 * radius, 0.65 * radius), (0, 0, rim, 0.9 * radius, 0.9 * radius)
    )


def _leaves(plant: Record) -> Points:
    radius, height = plant["length"] / 2, plant["height"]
    leaves = []
    for index in range(11):
        lean = 1.35 * radius * math.sqrt(index / 10)
        tip = height * (1.15 - 0.04 * index)
        leaf = loft(
            3,
            (0.15 * lean, 0, 0.36 * height, 0.01, 0.01),
            (0.6 * lean, 0, 0.78 * tip, 0.12 * radius, 0.3 * radius),
            (lean, 0, tip, 0.002, 0.002),
            lid=False,
        )
        leaves.append(place(leaf, 0, 0, 2.4 * index))  # the golden angle, as on a real stem
    return join(leaves)


def _laptop(laptop: Record) -> Points:
    return join([_slab(laptop, 0, 0.02), _lid(laptop, 0, 0.5, 0.02, laptop["height"])])


def _screen(laptop: Record) -> Points:
    return _lid(laptop, -0.01, 0.44, 0.04, laptop["height"] - 0.015)


def _lid(laptop: Record, shift: float, share: float, bottom: float, top: float) -> Points:
    """Return a panel that leans away from the user, who stands on the side of -y."""
    hinge, half = laptop["width"] / 2 + shift, share * laptop["length"]
    return loft(4, *((0, hinge + 0.25 * z, z, half, 0.006) for z in (bottom, top)))
