"""Putting obstacles into a layout, and indexing their edges on a grid."""

import math

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import INFINITY, cross, edge_distance, greater, lesser, norm, rotate
from socnav_sim.engine.layout.walls import column_of, row_of
from socnav_sim.engine.state import LAPTOP, PLANT, TABLE, WALL, Array, Layout, Record

# Indexed by kind.
HEIGHTS = (f32(2.0), f32(0.74), f32(1.1), f32(0.22))
assert (WALL, TABLE, PLANT, LAPTOP) == (0, 1, 2, 3)
LAPTOP_LENGTH, LAPTOP_WIDTH = f32(0.36), f32(0.26)

_JOINED = f32(2e-3)
_EYE_LEVEL = f32(1.4)


@subroutine
def add_obstacle(
    layout: Layout, kind: int, x: float, y: float, z: float, yaw: float, length: float, width: float
) -> None:
    """Append an obstacle, and its outline if it stands on the floor."""
    obstacle = layout.obstacles[layout.plan.obstacle_count]
    layout.plan.obstacle_count += 1
    obstacle.kind, obstacle.round = kind, kind == PLANT
    obstacle.x, obstacle.y, obstacle.z, obstacle.yaw = x, y, z, yaw
    obstacle.length, obstacle.width, obstacle.height = length, width, HEIGHTS[kind]
    if width == 0.0:
        _add_segment(layout, obstacle)
    elif z == 0.0:
        _add_outline(layout, obstacle)


@kernel
def outline_box(
    edges: Array, x: float, y: float, dx: float, dy: float, along: float, across: float
) -> None:
    """Write a box's sides into four edges, given its centre, direction and half sizes."""
    for i in range(4):
        edge = edges[i]
        corner_x, corner_y = rotate(-along, -across, dx, dy)
        edge.x, edge.y = x + corner_x, y + corner_y
        edge.dx, edge.dy, edge.length, edge.radius = dx, dy, 2.0 * along, 0.0
        edge.previous_dx, edge.previous_dy = dy, -dx
        edge.next_dx, edge.next_dy = -dy, dx
        edge.convex_start = edge.convex_end = True
        dx, dy, along, across = -dy, dx, across, along


@kernel
def _add_segment(layout: Layout, obstacle: Record) -> None:
    """Add one side of an outline, and join it to the one before, and to the first if it closes."""
    plan = layout.plan
    edge, dx, dy = layout.edges[plan.edge_count], math.cos(obstacle.yaw), math.sin(obstacle.yaw)
    edge.x, edge.y = (
        obstacle.x - 0.5 * obstacle.length * dx,
        obstacle.y - 0.5 * obstacle.length * dy,
    )
    edge.dx = edge.previous_dx = edge.next_dx = dx
    edge.dy = edge.previous_dy = edge.next_dy = dy
    edge.length, edge.radius, edge.tabletop = obstacle.length, 0.0, False
    edge.convex_start = edge.convex_end = edge.opaque = True
    if plan.edge_count == 0 or not _join(layout.edges[plan.edge_count - 1], edge):
        plan.ring_start = plan.edge_count
    elif _join(edge, layout.edges[plan.ring_start]):
        plan.outlined = True
    plan.edge_count += 1


@kernel
def _join(edge: Record, following: Record) -> bool:
    x, y = edge.x + edge.length * edge.dx, edge.y + edge.length * edge.dy
    if norm(following.x - x, following.y - y) > _JOINED:
        return False
    edge.next_dx, edge.next_dy = following.dx, following.dy
    following.previous_dx, following.previous_dy = edge.dx, edge.dy
    convex = cross(edge.dx, edge.dy, following.dx, following.dy) >= 0.0
    edge.convex_end = following.convex_start = convex
    return True


@kernel
def _add_outline(layout: Layout, obstacle: Record) -> None:
    edges, cos, sin = (
        layout.edges[layout.plan.edge_count :],
        math.cos(obstacle.yaw),
        math.sin(obstacle.yaw),
    )
    half = 0.0 if obstacle.round else 0.5
    outline_box(
        edges, obstacle.x, obstacle.y, cos, sin, half * obstacle.length, half * obstacle.width
    )
    for i in range(4):
        edges[i].opaque, edges[i].tabletop = obstacle.height > _EYE_LEVEL, obstacle.kind == TABLE
    if obstacle.round:
        edges[0].radius = 0.5 * obstacle.length
    layout.plan.edge_count += 1 if obstacle.round else 4


@kernel
def _extent(edge: Record, margin: float) -> tuple[float, float, float, float]:
    end_x, end_y = edge.x + edge.length * edge.dx, edge.y + edge.length * edge.dy
    margin += edge.radius
    return (
        lesser(edge.x, end_x) - margin,
        lesser(edge.y, end_y) - margin,
        greater(edge.x, end_x) + margin,
        greater(edge.y, end_y) + margin,
    )


@kernel
def _fit_grid(layout: Layout) -> None:
    """Lay the grid over all edges. A point outside it is served by the nearest cell."""
    plan = layout.plan
    min_x, min_y, max_x, max_y = INFINITY, INFINITY, -INFINITY, -INFINITY
    for i in range(plan.edge_count):
        left, bottom, right, top = _extent(layout.edges[i], 0.0)
        min_x, min_y = lesser(min_x, left), lesser(min_y, bottom)
        max_x, max_y = greater(max_x, right), greater(max_y, top)
    if plan.edge_count == 0:
        min_x, min_y, max_x, max_y = 0.0, 0.0, 0.0, 0.0
    plan.grid_x, plan.grid_y = min_x, min_y
    plan.columns = int((max_x - min_x) / plan.cell_size) + 1
    plan.rows = int((max_y - min_y) / plan.cell_size) + 1


@subroutine
def index_edges(layout: Layout) -> None:
    """List in each grid cell the edges within `plan.reach` of it, by counting sort."""
    _fit_grid(layout)
    plan, starts = layout.plan, layout.cell_starts
    cells = plan.columns * plan.rows
    for cell in range(cells + 1):
        starts[cell] = 0
    from_centre = plan.reach + 0.7072 * plan.cell_size
    for filling in range(2):
        for i in range(plan.edge_count):
            edge = layout.edges[i]
            left, bottom, right, top = _extent(edge, plan.reach)
            for row in range(row_of(plan, bottom), row_of(plan, top) + 1):
                y = plan.grid_y + (f32(row) + 0.5) * plan.cell_size
                for column in range(column_of(plan, left), column_of(plan, right) + 1):
                    x = plan.grid_x + (f32(column) + 0.5) * plan.cell_size
                    if edge_distance(edge, x, y) <= from_centre:
                        cell = row * plan.columns + column
                        starts[cell] += 1 - 2 * filling
                        if filling:
                            layout.cell_edges[starts[cell]] = i
        if not filling:
            for cell in range(cells):
                starts[cell + 1] += starts[cell]
