"""A layout's obstacles: adding them, indexing their edges on a grid, and querying that grid.

The queries give distances, collisions and lines of sight. The first two skip the edges that do not
count in the given view of the layout, such as what is not on a robot's map.
"""

import math

import numpy as np

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import (
    INFINITY,
    clamp,
    cross,
    edge_blocks,
    edge_crosses,
    edge_distance,
    greater,
    lesser,
    norm,
    rotate,
    within,
)
from socnav_sim.engine.state import (
    BIN,
    CHAIR,
    KINDS,
    LEDGE,
    NONE,
    PEOPLE_ROUTES,
    PLANT,
    ROBOT_BODIES,
    ROBOT_ROUTES,
    TABLE,
    WAYPOINTS,
    Array,
    Layout,
    Record,
)

# By kind: wall, table, plant, laptop, chair, bin, box, shelf, sofa, bed and ledge.
HEIGHTS = tuple(map(f32, (2.0, 0.74, 1.1, 0.22, 0.85, 0.6, 0.5, 1.8, 0.8, 0.55, 2.0)))
assert len(HEIGHTS) == KINDS
LAPTOP_LENGTH, LAPTOP_WIDTH = f32(0.36), f32(0.26)
TABLETOP = f32(0.05)  # its thickness
LEG_RADIUS, LEG_INSET = f32(0.025), f32(0.06)  # the second, from a table's sides to a leg's axis
# Routes keep up to this much farther from a leg, which a low lidar cannot tell from a person's.
_LEG_BERTH = f32(0.2)

_JOINED = f32(2e-3)  # metres within which two edges meet
_EYE_LEVEL = f32(1.4)
_LOW = f32(0.5)  # metres; a lidar may meet the top of a table that is no higher


@kernel
def is_round(kind: int) -> bool:
    """Return whether obstacles of a kind are cylinders."""
    return kind in (PLANT, BIN)


@subroutine
def draft_obstacle(
    layout: Layout, kind: int, x: float, y: float, z: float, yaw: float, length: float, width: float
) -> None:
    """Write an obstacle into the first spare row. It counts once `obstacle_count` is raised."""
    obstacle = layout.obstacles[layout.plan.obstacle_count]
    obstacle.kind, obstacle.round = kind, is_round(kind)
    obstacle.x, obstacle.y, obstacle.z, obstacle.yaw = x, y, z, yaw
    obstacle.length, obstacle.width, obstacle.height = length, width, HEIGHTS[kind]
    obstacle.unmapped = obstacle.overhead = False


@subroutine
def add_obstacle(
    layout: Layout, kind: int, x: float, y: float, z: float, yaw: float, length: float, width: float
) -> None:
    """Append an obstacle. It has no edges until `trace_edges` is called."""
    draft_obstacle(layout, kind, x, y, z, yaw, length, width)
    layout.plan.obstacle_count += 1


@subroutine
def trace_edges(layout: Layout) -> None:
    """Give an outline to every obstacle that stands on the floor."""
    layout.plan.edge_count = 0
    for i in range(layout.plan.obstacle_count):
        obstacle = layout.obstacles[i]
        if obstacle.width == 0.0:
            _add_segment(layout, obstacle)
        elif obstacle.z == 0.0:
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
    edge.x = obstacle.x - 0.5 * obstacle.length * dx
    edge.y = obstacle.y - 0.5 * obstacle.length * dy
    edge.dx = edge.previous_dx = edge.next_dx = dx
    edge.dy = edge.previous_dy = edge.next_dy = dy
    edge.length, edge.radius, edge.tabletop = obstacle.length, 0.0, False
    edge.convex_start = edge.convex_end = edge.opaque = True
    edge.ignored_by = 0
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
    edges = layout.edges[layout.plan.edge_count :]
    cos, sin = math.cos(obstacle.yaw), math.sin(obstacle.yaw)
    half = 0.0 if obstacle.round else 0.5
    outline_box(
        edges, obstacle.x, obstacle.y, cos, sin, half * obstacle.length, half * obstacle.width
    )
    off_map = ROBOT_ROUTES * obstacle.unmapped
    ignored_by = off_map | (ROBOT_ROUTES | ROBOT_BODIES) * obstacle.overhead
    ignored_by |= WAYPOINTS * (obstacle.kind == LEDGE)  # routes keep farther off than it juts out
    on_legs = obstacle.kind in (TABLE, CHAIR) and (obstacle.overhead or obstacle.height > _LOW)
    for i in range(4):
        edge = edges[i]
        edge.opaque, edge.tabletop = obstacle.height > _EYE_LEVEL and not on_legs, on_legs
        edge.ignored_by = ignored_by
    if obstacle.round:
        edges[0].radius = 0.5 * obstacle.length
    layout.plan.edge_count += 1 if obstacle.round else 4
    for i in range(4 * obstacle.overhead):
        edges[4 + i] = edges[i]
        leg = edges[4 + i]
        x, y = rotate(LEG_INSET, LEG_INSET, leg.dx, leg.dy)
        leg.x, leg.y, leg.length, leg.radius = leg.x + x, leg.y + y, 0.0, LEG_RADIUS
        leg.tabletop, leg.ignored_by = False, PEOPLE_ROUTES | off_map
        layout.plan.edge_count += 1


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


@kernel
def counts(plan: Record, edge: Record) -> bool:
    """Return whether an edge is in the way of those whose view of the layout this is."""
    return not edge.ignored_by & plan.viewer


@kernel
def berth(edge: Record, margin: float) -> float:
    """Return how far to keep from an edge, where `margin` is the usual distance."""
    return margin + lesser(margin, _LEG_BERTH) if edge.ignored_by & PEOPLE_ROUTES else margin


@subroutine
def clearance(layout: Layout, x: float, y: float, enough: float) -> float:
    """Return the distance from a point to the nearest edge, or `enough` if that is less.

    The distance to an overhead table's leg is given less the berth that it needs.
    """
    plan = layout.plan
    beyond = greater(enough - plan.reach, 0.0)
    for row in range(row_of(plan, y - beyond), row_of(plan, y + beyond) + 1):
        for column in range(column_of(plan, x - beyond), column_of(plan, x + beyond) + 1):
            for i in edges_in(layout, column, row):
                edge = edge_at(layout, i)
                if counts(plan, edge):
                    distance = edge_distance(edge, x, y)
                    if edge.ignored_by & PEOPLE_ROUTES:
                        distance = greater(0.5 * distance, distance - _LEG_BERTH)
                    enough = lesser(enough, distance)
    return enough


@kernel
def _obstruction(
    layout: Layout, x: float, y: float, to_x: float, to_y: float, margin: float, sight_only: bool,
    likely: int,
) -> int:  # fmt: skip
    if layout.plan.edge_count == 0:
        return NONE
    length = norm(to_x - x, to_y - y)
    dx, dy = ((to_x - x) / length, (to_y - y) / length) if length > 1e-6 else (1.0, 0.0)
    if likely != NONE and edge_blocks(edge_at(layout, likely), x, y, dx, dy, length, margin):
        return likely
    # Each point of the segment is within `half` of a probe, whose cell lists all that matters.
    half = layout.plan.reach - margin - (_LEG_BERTH if layout.plan.viewer == ROBOT_ROUTES else 0.0)
    for probe in range(int(length / (2.0 * half)) + 1):
        along = lesser(f32(2 * probe + 1) * half, length)
        for i in edges_near(layout, x + along * dx, y + along * dy):
            edge = edge_at(layout, i)
            if sight_only:
                if edge.opaque & edge_crosses(edge, x, y, to_x, to_y):
                    return i64(i)
            elif counts(layout.plan, edge) and edge_blocks(
                edge, x, y, dx, dy, length, berth(edge, margin)
            ):
                return i64(i)
    return NONE


@subroutine
def passable(layout: Layout, x: float, y: float, to_x: float, to_y: float, radius: float) -> bool:
    """Return whether a disc, well under `plan.reach` in radius, can go straight between points."""
    return _obstruction(layout, x, y, to_x, to_y, radius, False, NONE) == NONE


@subroutine
def obstruction(
    layout: Layout, x: float, y: float, to_x: float, to_y: float, radius: float, likely: int
) -> int:
    """Return the grid's entry for an edge that blocks a disc's straight path, else NONE.

    `likely` is tested first: the entry that blocked a similar path, or NONE.
    """
    return _obstruction(layout, x, y, to_x, to_y, radius, False, likely)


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
            if (edge.y > y) != (edge.y + edge.length * edge.dy > y) and counts(plan, edge):
                meeting = edge.x + (y - edge.y) * edge.dx / edge.dy
                if x <= meeting < nearest:
                    nearest, facing = meeting, edge.dy < 0.0
        if nearest < plan.grid_x + f32(column + 1) * plan.cell_size:
            break
    return facing
