"""Telling a map's building from the free ground that its image has around it."""

import math

import numpy as np
from scipy import ndimage

from socnav_sim.engine.state import Array
from socnav_sim.scenario.occupancy import OCCUPIED, OccupancyMap

_LEAST_BUILDING = 20.0  # square metres; a smaller walled space may be a shelf or a store
_LEAST_WALLED = 0.05  # share of a mapped area's border that is occupied, and not unknown
_LEAST_ROOM = 4.0  # square metres
_BLUR = 2  # cells of grey that an editor may leave between a wall and the floor


def without_padding(grid: OccupancyMap, free: Array) -> Array:
    """Return the free cells, but for the white that an editor adds when it turns or pads a map.

    Such an area reaches the image's edge and borders on unknown space, and a room lies elsewhere.
    """
    if not _rim(free).any():
        return free
    pieces, count = ndimage.label(free)
    if count < 2:
        return free
    beside = ndimage.maximum_filter(pieces, 2 * _BLUR + 1)
    border, walls = (
        np.bincount(beside[cells], minlength=count + 1) for cells in (~free, grid.cells == OCCUPIED)
    )
    unwalled = walls < _LEAST_WALLED * border
    roomy = np.bincount(pieces.ravel()) * grid.resolution**2 >= _LEAST_ROOM
    if not (roomy & ~unwalled)[1:].any():
        return free
    padding = unwalled & np.isin(np.arange(count + 1), _rim(pieces))
    return free & ~padding[pieces]


def main_region(grid: OccupancyMap, free: Array, regions: Array, cell: float) -> int:
    """Return the label of the largest region, unless that is the free ground around a building."""
    areas = np.bincount(regions.ravel())[1:] * cell**2
    largest, *others = np.argsort(-areas, kind="stable")
    rim = _rim(free)
    if not others or rim.mean() < 0.9 or areas[others[0]] < max(_LEAST_BUILDING, areas.sum() / 20):
        return int(largest) + 1
    boxes = ndimage.find_objects(regions)
    surrounds = all(
        outer.start < inner.start and inner.stop < outer.stop
        for outer, inner in zip(boxes[largest], boxes[others[0]], strict=True)
    )
    drawn = math.prod(np.ptp(np.flatnonzero(~free.all(axis))) + 1 for axis in (0, 1))
    # A building's rooms fill much of what was drawn; hollow obstacles in a hall do not.
    building = surrounds and areas[others].sum() > drawn * grid.resolution**2 / 4
    return int(others[0] if building else largest) + 1


def _rim(cells: Array) -> Array:
    return np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])
