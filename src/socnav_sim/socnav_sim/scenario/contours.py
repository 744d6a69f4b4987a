"""Turning an occupancy map into walls: the outline of the floor that can be reached."""

import math
from functools import lru_cache
from typing import NamedTuple

import contourpy
import numpy as np
import shapely
from scipy import ndimage

from socnav_sim.compute.memory import check_memory
from socnav_sim.engine.layout.obstacles import HEIGHTS
from socnav_sim.engine.state import OBSTACLE, WALL, Array
from socnav_sim.errors import ScenarioError
from socnav_sim.scenario.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap

MAX_SEGMENTS = 200_000
_MOST_FLOOR_CELLS = 25_000_000
_BYTES_PER_CELL = 48  # at the peak of outlining
_LEAST_AREA, _LEAST_SHARE = 2.0, 0.02  # square metres and share of free space that must be usable
_FINEST, _COARSEST = 0.04, 0.2  # metres; finer cells are pooled, and coarser ones divided
_BORDER = 0.5  # metres around the usable floor that its bounds take in
_NOOK = 0.4  # metres; a dead end no deeper needs no route

_LEAST_BUILDING = 20.0  # square metres; a smaller walled space may be a shelf or a store
_LEAST_WALLED = 0.05  # share of a mapped area's border that is occupied, and not unknown
_LEAST_ROOM = 4.0  # square metres
_BLUR = 2  # cells of grey that an editor may leave between a wall and the floor


class FloorOutline(NamedTuple):
    """The walls, bounds and area of the part of a map that is in use."""

    walls: Array  # OBSTACLE: segments with no width, ring by ring, with the floor to their right
    centre: tuple[float, float]  # of its bounds, which leave out the far ends of narrow spurs
    size: tuple[float, float]
    point: tuple[float, float]  # somewhere on it, well clear of the walls
    area: float
    same_gaps: bool  # the narrower body gets nowhere that the wider does not, and by no other way


@lru_cache(maxsize=4)
def outline_floor(
    grid: OccupancyMap,
    clearance: float,
    start: tuple[float, float] | None,
    narrower: float | None = None,
) -> FloorOutline:
    """Outline the largest free region wide enough to move in, or the one nearest to `start`.

    Unknown and unmapped cells count as walls, and so does the edge of the map. If people need
    only a `narrower` clearance, the bounds and the area take in all that they can reach from there.
    """
    mapped = grid.cells == FREE if grid.unmapped is None else (grid.cells == FREE) & ~grid.unmapped
    if start is None:
        mapped = _without_padding(grid, mapped)
    free, corner, scale = _free_cells(grid, mapped)
    cell = grid.resolution * scale
    if free.size > _MOST_FLOOR_CELLS:
        raise _too_detailed(grid)
    check_memory(_BYTES_PER_CELL * free.size, f"{grid.source}: outlining its floor", "crop the map")
    room = (ndimage.distance_transform_edt(free) - 0.5) * cell
    regions, count = ndimage.label(room >= clearance + 0.03, np.ones((3, 3)))
    if not count:
        raise ScenarioError(
            f"{grid.source}: no free space is {2 * clearance + 0.06:.2f} m wide, as the robot "
            f"and the people need (the widest is {2 * room.max():.2f} m); "
            "is the resolution right?"
        )
    if start is None:
        region = _main_region(grid, mapped, regions, cell)
    else:
        at = (grid.to_cells(*start) - corner) / scale
        rows, columns = np.nonzero(regions)
        nearest = abs(columns + 1j * rows - at).argmin()
        region = regions[rows[nearest], columns[nearest]]
    row, column = np.unravel_index((room * (regions == region)).argmax(), room.shape)
    wide, same_gaps = regions == region, True
    area = _area_near(wide, (clearance + 0.03) / cell) * cell**2
    if area < _LEAST_AREA or (start is None and area < _LEAST_SHARE * free.sum() * cell**2):
        raise ScenarioError(
            f"{grid.source}: only {area:.1f} of {free.sum() * cell**2:.0f} m² of free space is "
            "connected and wide enough to move in; clean the map's noise, or check its resolution"
        )
    if narrower is not None and narrower < clearance:
        regions, _ = ndimage.label(room >= narrower + 0.03, np.ones((3, 3)))
        narrow = regions == regions[row, column]
        if not (same_gaps := _same_gaps(wide, narrow, round(_NOOK / cell))):
            clearance, area = narrower, _area_near(narrow, (narrower + 0.03) / cell) * cell**2
    corners = _bounding_box(
        room >= max(clearance - cell, 0.0), row, column, (clearance + _BORDER) / cell
    )
    pieces, _ = ndimage.label(free)

    def place(points: Array) -> Array:
        cells = corner + scale * (points[..., 0] + 1j * points[..., 1])
        return grid.to_world(cells.real, cells.imag)

    # Just past the middle, so that cells that meet only at a corner stay a wall.
    contours = contourpy.contour_generator(z=pieces == pieces[row, column], fill_type="OuterOffset")
    points, offsets = max(
        zip(*contours.filled(0.51, 2), strict=True), key=lambda part: len(part[0])
    )
    if len(points) > 20 * MAX_SEGMENTS:
        raise _too_detailed(grid)
    shell, *holes = np.split(points, offsets[1:-1])
    floor = shapely.geometry.polygon.orient(shapely.Polygon(shell, holes).simplify(0.7), sign=-1)
    rings = [place(np.asarray(ring.coords)) for ring in (floor.exterior, *floor.interiors)]
    starts, ends = (
        np.concatenate([ring[part] for ring in rings]) for part in (slice(-1), slice(1, None))
    )
    if len(starts) > MAX_SEGMENTS:
        raise _too_detailed(grid)

    walls = np.zeros(len(starts), OBSTACLE)
    walls["x"], walls["y"] = (starts + ends).real / 2, (starts + ends).imag / 2
    walls["yaw"], walls["length"], walls["kind"] = np.angle(ends - starts), abs(ends - starts), WALL
    walls["height"] = HEIGHTS[WALL]
    boxes = starts, place(corners)
    low = complex(max(box.real.min() for box in boxes), max(box.imag.min() for box in boxes))
    high = complex(min(box.real.max() for box in boxes), min(box.imag.max() for box in boxes))
    centre, size, point = (low + high) / 2, high - low, place(np.array([column, row]))
    pairs = (centre.real, centre.imag), (size.real, size.imag), (point.real, point.imag)
    return FloorOutline(walls, *pairs, area, same_gaps)


def _same_gaps(wide: Array, narrow: Array, nook: int) -> bool:
    """Return whether a region goes round as many obstacles as one inside it, and little farther."""
    if ndimage.label(~wide)[1] != ndimage.label(~narrow)[1]:
        return False
    return not (narrow & ~ndimage.maximum_filter(wide, 2 * nook + 1)).any()


def _bounding_box(wide: Array, row: int, column: int, margin: float) -> Array:
    """Return the corners, as (column, row), of a box around the wide cells joined to one cell."""
    regions, _ = ndimage.label(wide, np.ones((3, 3)))
    rows, columns = ndimage.find_objects(regions)[regions[row, column] - 1]
    xs, ys = ((side.start - margin, side.stop + margin) for side in (columns, rows))
    return np.array([(x, y) for x in xs for y in ys])


def _area_near(region: Array, reach: float) -> int:
    """Count the cells in a region and about `reach` cells around it: where a body can be."""
    return int(ndimage.maximum_filter(region, 2 * round(0.9 * reach) + 1).sum())


def _too_detailed(grid: OccupancyMap) -> ScenarioError:
    return ScenarioError(
        f"{grid.source}: its floor spans more than {_MOST_FLOOR_CELLS:,} cells, or its walls "
        f"have more than {MAX_SEGMENTS:,} pieces; crop it or clean its noise"
    )


def _free_cells(grid: OccupancyMap, free: Array) -> tuple[Array, complex, float]:
    """Return the free cells, cropped and framed; the first one's centre; and their size.

    The last two are measured in the map's own cells.
    """
    rows, columns = np.flatnonzero(free.any(axis=1)), np.flatnonzero(free.any(axis=0))
    if not len(rows):
        occupied, unknown = (int((grid.cells == value).sum()) for value in (OCCUPIED, UNKNOWN))
        between = grid.cells.size - occupied - unknown
        raise ScenarioError(
            f"{grid.source}: no cell is free ({occupied} are occupied, {unknown} unknown and "
            f"{between} in between); check free_thresh, negate and mode, and that it is not a mask"
        )
    free = free[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    pooled = max(int(_FINEST / grid.resolution + 1e-6), 1)
    affordable = math.isqrt(_MOST_FLOOR_CELLS // (10 * free.size))
    divided = max(min(math.ceil(grid.resolution / _COARSEST - 1e-6), affordable), 1)
    if divided > 1:
        free = free.repeat(divided, axis=0).repeat(divided, axis=1)
    free = np.pad(free, [(pooled, pooled + -side % pooled) for side in free.shape])
    free = free.reshape(len(free) // pooled, pooled, -1, pooled).all(axis=(1, 3))
    scale = pooled / divided
    return free, complex(columns[0] - scale / 2, rows[0] - scale / 2), scale


def _without_padding(grid: OccupancyMap, free: Array) -> Array:
    """Return the free cells, except the white that an editor adds when it turns or pads a map.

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


def _main_region(grid: OccupancyMap, free: Array, regions: Array, cell: float) -> int:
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
