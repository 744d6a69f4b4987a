"""Building a world's layout for an episode: walls, rooms, a corridor and doors.

The floor is a grid of cells in one or two rows, with the corridor between the rows. An L lacks
a corner cell. A wall stands wherever neighbouring cells belong to different rooms, and may have a
door if both are indoors. Walls are set askew by shifting the cells' corners.
"""

import math
from typing import NamedTuple

import numpy as np

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import (
    INFINITY,
    PI,
    greater,
    lesser,
    norm,
    obstacle_distance,
    rotate,
)
from socnav_sim.engine.layout.furniture import add_shelf_rows, furnish
from socnav_sim.engine.layout.obstacles import add_obstacle, indoors
from socnav_sim.engine.layout.places import point_near
from socnav_sim.engine.layout.routes import prepare_routes
from socnav_sim.engine.model import L_SHAPED, OPEN, RANDOM_SHAPE, SQUARE, Model
from socnav_sim.engine.rng import (
    draw,
    happens,
    randint,
    scramble,
    start_stream,
    uniform,
    uniform_in,
)
from socnav_sim.engine.state import (
    LEDGE,
    NO_FAULT,
    NO_ROOM_FOR_FURNITURE,
    NO_ROOM_FOR_ROBOT,
    NONE,
    WALL,
    Array,
    Layout,
    Record,
    layout_of,
    robot_layout_of,
)

WALL_THICKNESS = f32(0.15)
UNEVENNESS = f32(0.15)  # how far a partition may stray from its even place, in cells
DOOR_JAMB = f32(0.4)  # least wall on each side of a door
LEDGE_SPACING = f32(1.25)  # a ragged wall has one ledge, no longer than this, in each such length
_PLAIN_END = f32(0.3)  # of a wall; a ledge there would narrow the way into a door
_OUTDOORS = -1


class Cells(NamedTuple):
    """How one building's floor is divided."""

    columns: int
    rows: int  # the corridor is one of them
    rooms: int
    notched: bool
    flip_x: bool
    flip_y: bool
    corridor: float
    askew: float
    key: np.uint64  # fixes where the partitions and the corners stand


@kernel
def grid_shape(rooms: int, notched: bool, corridor: bool) -> tuple[int, int]:
    """Return the columns and rows of rooms that a building has."""
    if not notched and not corridor and rooms <= 3:
        return rooms, 1
    return max((rooms + notched + 1) // 2, 1 + notched), 2


@subroutine
def _room_at(cells: Cells, column: int, row: int) -> int:
    """Return the number of a cell's room, or `_OUTDOORS`."""
    if not (0 <= column < cells.columns and 0 <= row < cells.rows):
        return _OUTDOORS
    if cells.rows == 3 and row == 1:
        return cells.rooms
    if cells.flip_x:
        column = cells.columns - 1 - column
    # Number the cells in a snake, so that the spare ones at its end adjoin and form one room.
    returning = cells.rows > 1 and (row == 0) == cells.flip_y
    place = 2 * cells.columns - 1 - column if returning else column
    return min(place - cells.notched, cells.rooms - 1)


@kernel
def _stray(cells: Cells, label: int) -> float:
    """Return a random number from -1 to 1, which is the same whenever the label is."""
    bits = scramble(cells.key + np.uint64(label)) >> np.uint64(48)
    return f32(np.int32(bits)) / 32768.0 - 1.0


@subroutine
def _line_at(cells: Cells, plan: Record, vertical: bool, line: int) -> float:
    """Return the x of a vertical grid line, or the y of a horizontal one."""
    low, high = (plan.min_x, plan.max_x) if vertical else (plan.min_y, plan.max_y)
    count = cells.columns if vertical else cells.rows
    if line == 0:
        return low - 0.5 * WALL_THICKNESS
    if line == count:
        return high + 0.5 * WALL_THICKNESS
    gap = 0.0
    if not vertical and count == 3:
        half = 0.5 * (cells.corridor + WALL_THICKNESS)
        low, high, gap = low + half, high - half, -half if line == 1 else half
        count, line = 2, 1
    stray = UNEVENNESS * _stray(cells, 2 * line + vertical)
    return low + (high - low) * (f32(line) + stray) / f32(count) + gap


@subroutine
def _corner_at(
    cells: Cells, plan: Record, vertical: bool, line: int, crossing: int
) -> tuple[float, float]:
    """Return where two grid lines meet: along the first line, and across it."""
    column, row = (line, crossing) if vertical else (crossing, line)
    inward_x = inward_y = 0  # outer walls only move in, so that the floor stays within its bounds
    for i in range(4):
        outdoors = _room_at(cells, column - i % 2, row - i // 2) == _OUTDOORS
        inward_x += outdoors * (2 * (i % 2) - 1)
        inward_y += outdoors * (2 * (i // 2) - 1)
    # Both sides of a corridor shift alike, so that it keeps its width.
    label = 64 + 8 * column + 2 * (1 if cells.rows == 3 and row == 2 else row)
    shift_x, shift_y = cells.askew * _stray(cells, label), cells.askew * _stray(cells, label + 1)
    if inward_x:
        shift_x = abs(shift_x) if inward_x > 0 else -abs(shift_x)
    if inward_y and not (cells.rows == 3 and 0 < row < 3):
        shift_y = abs(shift_y) if inward_y > 0 else -abs(shift_y)
    x = _line_at(cells, plan, True, column) + shift_x
    y = _line_at(cells, plan, False, row) + shift_y
    return (y, x) if vertical else (x, y)


@subroutine
def _add_wall(
    layout: Layout, vertical: bool, origin: float, across: float, slope: float, start: float,
    end: float,
) -> None:  # fmt: skip
    """Add a piece of the line that has a slope, and is at `across` when it is `origin` along."""
    middle, lean = 0.5 * (start + end), math.atan(slope)
    across += slope * (middle - origin)
    x, y, yaw = (across, middle, 0.5 * PI - lean) if vertical else (middle, across, lean)
    add_obstacle(
        layout, i64(WALL), x, y, 0.0, yaw, (end - start) * norm(1.0, slope), WALL_THICKNESS
    )


@kernel
def _has_door(episode: Record, cells: Cells, building: Record, near: int, far: int) -> bool:
    """Decide whether two rooms are joined. Each opens on the corridor, or else on the next room."""
    if min(near, far) == _OUTDOORS:
        return False
    needed = max(near, far) == cells.rooms if cells.rows == 3 else abs(near - far) == 1
    return needed or building.extra_doors == 1.0 or happens(episode, building.extra_doors)


@kernel
def _build_line(
    layout: Layout, episode: Record, cells: Cells, building: Record, vertical: bool, line: int
) -> None:
    """Build the walls along one grid line, each as long as it runs straight and unbroken."""
    count = cells.rows if vertical else cells.columns
    running, start, slope = False, 0.0, 0.0
    for cell in range(count + 1):
        if vertical:
            near, far = _room_at(cells, line - 1, cell), _room_at(cells, line, cell)
        else:
            near, far = _room_at(cells, cell, line - 1), _room_at(cells, cell, line)
        low, across = _corner_at(cells, layout.plan, vertical, line, cell)
        if running and (near == far or cells.askew > 0.0):
            _add_wall(layout, vertical, low, across, slope, start, low + 0.5 * WALL_THICKNESS)
            running = False
        if near == far:
            continue
        high, far_across = _corner_at(cells, layout.plan, vertical, line, cell + 1)
        slope = (far_across - across) / (high - low)
        if not running:
            running, start = True, low - 0.5 * WALL_THICKNESS
        if _has_door(episode, cells, building, near, far):
            width = building.door_width[0]
            if building.door_width[1] > width:
                width = uniform_in(episode, building.door_width)
            door = uniform(episode, low + DOOR_JAMB, high - DOOR_JAMB - width)
            _add_wall(layout, vertical, low, across, slope, start, door)
            start = door + width


@subroutine
def _roughen(layout: Layout, episode: Record, walls: int, depth: float) -> None:
    """Make the first `walls` ragged, with slanting ledges that jut out by up to `depth`."""
    for i in range(walls):
        wall = layout.obstacles[i]
        span = wall.length - 2.0 * _PLAIN_END
        count = int(span / LEDGE_SPACING)
        for place in range(count):
            length = uniform(episode, 0.12, 0.8 * LEDGE_SPACING)
            leeway = 0.5 * (span / f32(count) - length)
            along = span * ((f32(place) + 0.5) / f32(count) - 0.5)
            along += uniform(episode, -leeway, leeway)
            across = depth * uniform(episode, -0.35, 0.35)
            x, y = rotate(along, across, math.cos(wall.yaw), math.sin(wall.yaw))
            yaw = wall.yaw + depth / greater(length, 0.5) * uniform(episode, -0.5, 0.5)
            width = wall.width + depth * uniform(episode, 0.3, 0.8)
            add_obstacle(layout, i64(LEDGE), wall.x + x, wall.y + y, 0.0, yaw, length, width)


@subroutine
def _build_walls(layout: Layout, episode: Record, building: Record) -> None:
    """Set the floor's bounds and build its walls."""
    shape = building.shape
    if shape == RANDOM_SHAPE:
        shape = randint(episode, SQUARE, L_SHAPED)
    width = uniform_in(episode, building.width)
    depth = width if shape == SQUARE else uniform_in(episode, building.depth)
    plan = layout.plan
    plan.min_x, plan.max_x = building.centre[0] - 0.5 * width, building.centre[0] + 0.5 * width
    plan.min_y, plan.max_y = building.centre[1] - 0.5 * depth, building.centre[1] + 0.5 * depth
    for i in range(4):
        plan.notch[i] = plan.corridor[i] = 0.0
    if shape == OPEN:
        return

    notched, corridor = shape == L_SHAPED, building.corridor > 0.0
    columns, rows = grid_shape(building.rooms, notched, corridor)
    flip_x, flip_y = happens(episode, 0.5), happens(episode, 0.5)
    cells = Cells(
        columns, rows + corridor, building.rooms, notched, flip_x, flip_y, building.corridor,
        building.askew, draw(episode),
    )  # fmt: skip
    for side in range(cells.columns + cells.rows + 2):
        vertical = side <= cells.columns
        line = side if vertical else side - cells.columns - 1
        _build_line(layout, episode, cells, building, vertical, line)

    if corridor:
        _set_box(plan.corridor, cells, plan, 0, 1, columns)
    if notched:
        _set_box(plan.notch, cells, plan, (columns - 1) * flip_x, (cells.rows - 1) * flip_y, 1)


@subroutine
def _set_box(box: Array, cells: Cells, plan: Record, column: int, row: int, columns: int) -> None:
    """Set a box to some neighbouring cells of one row."""
    for i in range(4):
        vertical, far = i % 2 == 0, i // 2
        box[i] = _line_at(cells, plan, vertical, column + columns * far if vertical else row + far)


@kernel
def fail(episode: Record, fault: int, index: int, total: int) -> None:
    """Record why a reset failed, unless a reason has already been recorded."""
    if episode.fault == NO_FAULT:
        episode.fault, episode.fault_index, episode.fault_total = fault, index, total


@kernel
def _floor_point(
    layout: Layout, episode: Record, building: Record, room: float
) -> tuple[float, float]:
    """Return a point indoors, with `room` between it and what has been built so far."""
    plan, x, y = layout.plan, building.floor_point[0], building.floor_point[1]
    for _ in range(1000):
        if not math.isnan(x) and indoors(plan, x, y):
            gap = INFINITY
            for i in range(plan.obstacle_count):
                gap = lesser(gap, obstacle_distance(layout.obstacles[i], x, y))
            if gap > room:
                return x, y
        x, y = point_near(plan, episode, 0.0, 0.0, INFINITY)
    fail(episode, NO_ROOM_FOR_ROBOT, 0, 0)
    return x, y


@subroutine
def _add_placed(layout: Layout, placed: Array) -> None:
    # Not in the caller: Numba drops a store to an array of a view that the same function made.
    for i in range(len(placed)):
        layout.obstacles[layout.plan.obstacle_count] = placed[i]
        layout.plan.obstacle_count += 1


@kernel
def build_layout(layouts: Layout, index: int, episode: Record, model: Model) -> None:
    """Build one layout's walls, place its furniture, and prepare its grid and routes."""
    layout, building = layout_of(layouts, index), model.building[0]
    plan = layout.plan
    widest = greater(plan.clearance, robot_layout_of(layouts, index).plan.clearance)
    start_stream(episode, 0)
    plan.obstacle_count = 0
    _build_walls(layout, episode, building)
    walls = i64(plan.obstacle_count)
    _add_placed(layout, model.obstacles)
    if building.aisle_width[1] > 0.0:
        add_shelf_rows(layout, episode, model, widest)
    # A point must not be taken from the sliver of the bounds that lies outside a wall askew.
    room = greater(widest + building.ragged, building.askew) + 0.02
    x, y = _floor_point(layout, episode, building, room)
    kind, placed, wanted = furnish(layout, episode, model, widest, x, y)
    if kind != NONE:
        fail(episode, NO_ROOM_FOR_FURNITURE + kind, placed, wanted)
    if building.ragged > 0.0:
        _roughen(layout, episode, walls, building.ragged)
    prepare_routes(layouts, index, x, y)
