"""Distance, collision and line-of-sight queries on a layout's obstacles, through its grid."""

import numpy as np

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import (
    INFINITY,
    clamp,
    edge_blocks,
    edge_crosses,
    edge_distance,
    greater,
    lesser,
    norm,
    within,
)
from socnav_sim.engine.state import NONE, Layout, Record


@kernel
def indoors(plan: Record, x: float, y: float) -> bool:
    """Return whether a point is within the floor's bounds, and not in the notch of an L."""
    inside = plan.min_x < x < plan.max_x and plan.min_y < y < plan.max_y
    return bool(inside and not within(plan.notch, x, y))


@kernel
def column_of(plan: Record, x: float) -> int:
    """Return the grid column nearest to `x`."""
    return int(clamp((x - plan.grid_x) / plan.cell_size, 0.0, f32(plan.columns - 1)))


@kernel
def row_of(plan: Record, y: float) -> int:
    """Return the grid row nearest to `y`."""
    return int(clamp((y - plan.grid_y) / plan.cell_size, 0.0, f32(plan.rows - 1)))


@kernel
def edges_in(layout: Layout, column: int, row: int) -> range:
    """Return the entries of `cell_edges` that belong to a grid cell."""
    cell = row * layout.plan.columns + column
    return range(np.uint64(layout.cell_starts[cell]), np.uint64(layout.cell_starts[cell + 1]))


@kernel
def edges_near(layout: Layout, x: float, y: float) -> range:
    """Return the entries for all edges within `plan.reach` of a point, and of a few more."""
    return edges_in(layout, column_of(layout.plan, x), row_of(layout.plan, y))


@kernel
def edge_at(layout: Layout, entry: int) -> Record:
    """Return the edge that an entry of the grid lists."""
    return layout.edges[layout.cell_edges[entry]]


@subroutine
def clearance(layout: Layout, x: float, y: float, enough: float) -> float:
    """Return the distance from a point to the nearest edge, or `enough` if that is less."""
    plan = layout.plan
    beyond = greater(enough - plan.reach, 0.0)
    for row in range(row_of(plan, y - beyond), row_of(plan, y + beyond) + 1):
        for column in range(column_of(plan, x - beyond), column_of(plan, x + beyond) + 1):
            for i in edges_in(layout, column, row):
                enough = lesser(enough, edge_distance(edge_at(layout, i), x, y))
    return enough


@kernel
def _obstruction(
    layout: Layout, x: float, y: float, to_x: float, to_y: float, margin: float, by_eye: bool,
    suspect: int,
) -> int:  # fmt: skip
    if layout.plan.edge_count == 0:
        return NONE
    length = norm(to_x - x, to_y - y)
    dx, dy = ((to_x - x) / length, (to_y - y) / length) if length > 1e-6 else (1.0, 0.0)
    if suspect != NONE and edge_blocks(edge_at(layout, suspect), x, y, dx, dy, length, margin):
        return suspect
    # Each point of the segment is within `half` of a probe, whose cell lists all that matters.
    half = layout.plan.reach - margin
    for probe in range(int(length / (2.0 * half)) + 1):
        along = lesser(f32(2 * probe + 1) * half, length)
        for i in edges_near(layout, x + along * dx, y + along * dy):
            edge = edge_at(layout, i)
            if by_eye:
                if edge.opaque & edge_crosses(edge, x, y, to_x, to_y):
                    return i64(i)
            elif edge_blocks(edge, x, y, dx, dy, length, margin):
                return i64(i)
    return NONE


@subroutine
def passable(layout: Layout, x: float, y: float, to_x: float, to_y: float, radius: float) -> bool:
    """Return whether a disc, well under `plan.reach` in radius, can go straight between points."""
    return _obstruction(layout, x, y, to_x, to_y, radius, False, NONE) == NONE


@subroutine
def obstruction(
    layout: Layout, x: float, y: float, to_x: float, to_y: float, radius: float, suspect: int
) -> int:
    """Return the grid's entry for an edge that blocks a disc's straight path, else NONE.

    `suspect` is tested first: the entry that blocked a similar path, or NONE.
    """
    return _obstruction(layout, x, y, to_x, to_y, radius, False, suspect)


@subroutine
def in_sight(layout: Layout, x: float, y: float, to_x: float, to_y: float) -> bool:
    """Return whether nothing taller than eye level lies between two points."""
    return _obstruction(layout, x, y, to_x, to_y, 0.0, True, NONE) == NONE


@subroutine
def inside_outline(layout: Layout, x: float, y: float) -> bool:
    """Return whether a point is on a map's floor: the first edge to its east then faces it."""
    plan, nearest, facing = layout.plan, INFINITY, False
    for column in range(column_of(plan, x), plan.columns):
        for i in edges_in(layout, column, row_of(plan, y)):
            edge = edge_at(layout, i)
            if (edge.y > y) != (edge.y + edge.length * edge.dy > y):
                meeting = edge.x + (y - edge.y) * edge.dx / edge.dy
                if x <= meeting < nearest:
                    nearest, facing = meeting, edge.dy < 0.0
        if nearest < plan.grid_x + f32(column + 1) * plan.cell_size:
            break
    return facing
