"""Finding the nearest people and edges.

Results are sort keys: the squared distance in the high bits, and an index in the low ones.
"""

import math

import numpy as np

from socnav_sim.engine.compiler import f32, i64, kernel
from socnav_sim.engine.geometry import clamp, faces, greater, lesser, offset_from_edge
from socnav_sim.engine.layout.obstacles import edges_near
from socnav_sim.engine.scratch import LANES, MAX_WALLS, Scratch
from socnav_sim.engine.state import NONE, WALKING, Array, Layout, Record

_SMALL_CROWD = 48  # up to here, one cell and so a plain loop is quicker than a grid


@kernel
def sort_key(squared_distance: float, index: int) -> int:
    """Pack a distance with an index. The bits of a positive float sort as the float does."""
    return (i64(np.float32(squared_distance).view(np.int32)) << 32) | index


@kernel
def index_of(key: int) -> int:
    """Return the index that a sort key holds."""
    return key & 0x7FFFFFFF


@kernel
def squared_distance_of(key: int) -> float:
    """Return the squared distance that a sort key holds."""
    return f32(np.int32(key >> 32).view(np.float32))


@kernel
def insert_key(nearest: Array, count: int, limit: int, key: int) -> int:
    """Insert a key among `count` sorted ones, without branches, and return the new count."""
    for i in range(count):
        other = nearest[i]
        nearest[i], key = min(other, key), max(other, key)
    nearest[count] = key
    return min(count + 1, limit)


@kernel
def _sort_least(keys: Array, count: int, least: Array, limit: int) -> int:
    """Copy the `limit` least keys in order, placing each by counting those below it."""
    for i in range(LANES):
        keys[np.uint64(count + i)] = 2**63 - 1
    for i in range(count):
        key, rank = keys[i], 0
        for block in range((count + LANES - 1) // LANES):
            for j in range(LANES):
                rank += keys[np.uint64(block * LANES + j)] < key
        least[np.uint64(min(rank, limit))] = key
    return min(count, limit)


@kernel
def _fit_grid(scratch: Scratch, plan: Record, people: int) -> int:
    """Cover the floor with about one empty cell per person, and return the number of cells."""
    grid = scratch.grid[0]
    width, depth = plan.max_x - plan.min_x, plan.max_y - plan.min_y
    size = greater(math.sqrt(width * depth / f32(people)), greater(width, depth) / f32(people))
    grid.x, grid.y = plan.min_x, plan.min_y
    # A row's cells are searched in one run, so tall narrow cells mean fewer, and no longer, runs.
    grid.columns = min(max(int(2.0 * width / size), 1), people) if people > _SMALL_CROWD else 1
    grid.rows = max(int(0.5 * depth / size), 1) if people > _SMALL_CROWD else 1
    grid.columns_per_metre, grid.rows_per_metre = f32(grid.columns) / width, f32(grid.rows) / depth
    cells: int = grid.columns * grid.rows
    for cell in range(cells + 1):
        scratch.cell_starts[cell] = 0
    return cells


@kernel
def cell_at(grid: Record, x: float, y: float) -> tuple[int, int]:
    """Return the column and row of the cell nearest to a point."""
    return (
        int(clamp((x - grid.x) * grid.columns_per_metre, 0.0, f32(grid.columns - 1))),
        int(clamp((y - grid.y) * grid.rows_per_metre, 0.0, f32(grid.rows - 1))),
    )


@kernel
def sort_bodies(scratch: Scratch, plan: Record, humans: Array, preferred_share: float) -> int:
    """Copy the people into `scratch.bodies`, cell by cell, and return how many there are.

    A body's velocity is a blend of the actual one and `preferred_share` of the preferred one.
    """
    cells = _fit_grid(scratch, plan, len(humans))
    grid, starts = scratch.grid[0], scratch.cell_starts
    for i in range(len(humans)):
        column, row = cell_at(grid, humans[i].x, humans[i].y)
        scratch.candidates[i] = row * grid.columns + column
        starts[scratch.candidates[i]] += humans[i].active
    for cell in range(cells):
        starts[cell + 1] += starts[cell]
    for i in range(len(humans) - 1, -1, -1):
        human = humans[i]
        if human.active:
            starts[scratch.candidates[i]] -= 1
            body = scratch.bodies[starts[scratch.candidates[i]]]
            body.x, body.y = human.x, human.y
            body.vx = human.vx + preferred_share * (human.want_vx - human.vx)
            body.vy = human.vy + preferred_share * (human.want_vy - human.vy)
            body.radius, body.search_radius, body.index = human.radius, human.search_radius, i
            body.share = 0.5 if human.activity == WALKING and human.reacting_to == NONE else 1.0
            body.onward_x, body.onward_y = human.onward_x, human.onward_y
    return int(starts[cells])


@kernel
def gather(scratch: Scratch, x: float, y: float, radius: float, skip: int) -> int:
    """List in `scratch.candidates` the bodies within `radius`, except `skip`; return how many."""
    grid, starts = scratch.grid[0], scratch.cell_starts
    left, bottom = cell_at(grid, x - radius, y - radius)
    right, top = cell_at(grid, x + radius, y + radius)
    found = np.uint64(0)
    for row in range(bottom, top + 1):
        cell = row * grid.columns
        for i in range(np.uint32(starts[cell + left]), np.uint32(starts[cell + right + 1])):
            dx, dy = scratch.bodies[i].x - x, scratch.bodies[i].y - y
            squared = dx * dx + dy * dy
            scratch.candidates[found] = sort_key(squared, i64(i))
            found += np.uint64((squared < radius * radius) & (i64(i) != skip))
    return i64(found)


@kernel
def gathered(scratch: Scratch, i: int) -> int:
    """Return the index of the person in the i-th place of `gather`'s list."""
    return int(scratch.bodies[index_of(scratch.candidates[i])].index)


@kernel
def nearest_bodies(scratch: Scratch, own: int, limit: int, farthest: float) -> tuple[int, float]:
    """Sort the `limit` nearest others within `farthest` of a body into `scratch.neighbours`.

    Returns how many were found, and the radius at which to begin searching in the next step.
    """
    body = scratch.bodies[own]
    radius = clamp(body.search_radius, 0.5, farthest)
    while True:
        found = gather(scratch, body.x, body.y, radius, own)
        if found >= limit or radius >= farthest:
            break
        radius = lesser(1.4 * radius, farthest)
    count = _sort_least(scratch.candidates, found, scratch.neighbours, limit)
    if count == limit:
        radius = math.sqrt(squared_distance_of(scratch.neighbours[count - 1])) + 0.25
    return count, radius


@kernel
def nearest_edges(scratch: Scratch, layout: Layout, x: float, y: float, farthest: float) -> int:
    """Sort the edges that face a point within `farthest` into `scratch.walls`; return how many."""
    count = 0
    for entry in edges_near(layout, x, y):
        i = layout.cell_edges[entry]
        edge = layout.edges[i]
        away_x, away_y = offset_from_edge(edge, x, y)
        squared, limit = away_x * away_x + away_y * away_y, farthest + edge.radius
        if (squared < limit * limit) & faces(edge, x, y):
            count = insert_key(scratch.walls, count, MAX_WALLS, sort_key(squared, i))
    return count
