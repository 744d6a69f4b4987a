"""Building a world's layout for an episode: walls, rooms, a corridor, doors and furniture.

The floor is a grid of cells in one or two rows, with the corridor between the rows. An L lacks
a corner cell. A wall stands wherever neighbouring cells belong to different rooms, with a door
in it if both are indoors. Furniture is placed at random, with a way left around every piece.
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
    within,
)
from socnav_sim.engine.layout.obstacles import (
    LAPTOP_LENGTH,
    LAPTOP_WIDTH,
    add_obstacle,
    index_edges,
    indoors,
)
from socnav_sim.engine.layout.places import point_near
from socnav_sim.engine.layout.routes import link_waypoints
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
    LAPTOP,
    NO_FAULT,
    NO_ROOM_FOR_ROBOT,
    NO_ROOM_FOR_TABLES,
    NONE,
    PLANT,
    TABLE,
    WALL,
    Array,
    Layout,
    Record,
)

WALL_THICKNESS = f32(0.15)
UNEVENNESS = f32(0.15)  # how far a partition may stray from its even place, in cells
DOOR_JAMB = f32(0.4)  # least wall on each side of a door
_OUTDOORS = -1

TABLE_LENGTHS, TABLE_WIDTHS = (f32(1.4), f32(2.4)), (f32(0.75), f32(1.1))
PLANT_DIAMETERS = (f32(0.5), f32(0.8))
_AISLE = f32(1.3)  # metres; lets one person pass another who stands at a table
_LAPTOP_SPACING = f32(0.7)
_TRIES = 400


class Cells(NamedTuple):
    """How one building's floor is divided."""

    columns: int
    rows: int  # the corridor is one of them
    rooms: int
    notched: bool
    flip_x: bool
    flip_y: bool
    corridor: float
    key: np.uint64  # fixes where the partitions stand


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
    bits = scramble(cells.key + np.uint64(2 * line + vertical)) >> np.uint64(48)
    stray = UNEVENNESS * (f32(np.int32(bits)) / 32768.0 - 1.0)
    return low + (high - low) * (f32(line) + stray) / f32(count) + gap


@subroutine
def _add_wall(layout: Layout, vertical: bool, across: float, start: float, end: float) -> None:
    middle = 0.5 * (start + end)
    x, y, yaw = (across, middle, 0.5 * PI) if vertical else (middle, across, 0.0)
    add_obstacle(layout, i64(WALL), x, y, 0.0, yaw, end - start, WALL_THICKNESS)


@kernel
def _build_line(
    layout: Layout, episode: Record, cells: Cells, door_width: float, vertical: bool, line: int
) -> None:
    """Build the walls along one grid line, each as long as it runs unbroken."""
    across = _line_at(cells, layout.plan, vertical, line)
    count = cells.rows if vertical else cells.columns
    running, start = False, 0.0
    for cell in range(count + 1):
        if vertical:
            near, far = _room_at(cells, line - 1, cell), _room_at(cells, line, cell)
        else:
            near, far = _room_at(cells, cell, line - 1), _room_at(cells, cell, line)
        low = _line_at(cells, layout.plan, not vertical, cell)
        if near == far:
            if running:
                _add_wall(layout, vertical, across, start, low + 0.5 * WALL_THICKNESS)
            running = False
            continue
        if not running:
            running, start = True, low - 0.5 * WALL_THICKNESS
        if min(near, far) != _OUTDOORS:
            high = _line_at(cells, layout.plan, not vertical, cell + 1)
            door = uniform(episode, low + DOOR_JAMB, high - DOOR_JAMB - door_width)
            _add_wall(layout, vertical, across, start, door)
            start = door + door_width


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
        draw(episode),
    )  # fmt: skip
    for side in range(cells.columns + cells.rows + 2):
        vertical = side <= cells.columns
        line = side if vertical else side - cells.columns - 1
        _build_line(layout, episode, cells, building.door_width, vertical, line)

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
def _floor_point(layout: Layout, episode: Record, building: Record) -> tuple[float, float]:
    """Return a point indoors, clear of what has been built so far."""
    plan, x, y = layout.plan, building.floor_point[0], building.floor_point[1]
    for _ in range(1000):
        if not math.isnan(x) and not within(plan.notch, x, y):
            gap = INFINITY
            for i in range(plan.obstacle_count):
                gap = lesser(gap, obstacle_distance(layout.obstacles[i], x, y))
            if gap > plan.clearance + 0.02:
                return x, y
        x, y = point_near(plan, episode, 0.0, 0.0, INFINITY)
    fail(episode, NO_ROOM_FOR_ROBOT, 0, 0)
    return x, y


@kernel
def build_layout(layout: Layout, episode: Record, model: Model) -> None:
    """Build the walls, place the furniture, and prepare the grid and the routes."""
    start_stream(episode, 0)
    layout.plan.obstacle_count = layout.plan.edge_count = 0
    _build_walls(layout, episode, model.building[0])
    for given in model.obstacles:
        add_obstacle(
            layout, int(given.kind), given.x, given.y, given.z, given.yaw, given.length, given.width
        )
    x, y = _floor_point(layout, episode, model.building[0])
    kind, placed, wanted = _furnish(layout, episode, model, x, y)
    if kind != NONE:
        fail(episode, NO_ROOM_FOR_TABLES + kind - TABLE, placed, wanted)
    index_edges(layout)
    link_waypoints(layout, x, y, model.building[0].shape != OPEN)


@subroutine
def _furnish(
    layout: Layout, episode: Record, model: Model, floor_x: float, floor_y: float
) -> tuple[int, int, int]:
    """Add the scenario's random furniture, keeping the floor point and given places free.

    Returns NONE, 0, 0; or the kind that did not fit, how many did, and how many were wanted.
    """
    building = model.building[0]
    for kind in range(TABLE, LAPTOP + 1):
        counts = building.tables if kind == TABLE else building.plants
        if kind == LAPTOP:
            counts = building.laptops
        wanted = randint(episode, counts[0], counts[1])
        placed = failures = 0
        while placed < wanted:
            if kind == LAPTOP:
                added = _try_laptop(layout, episode)
            else:
                added = _try_piece(layout, episode, model, kind, floor_x, floor_y)
            placed, failures = (placed + 1, 0) if added else (placed, failures + 1)
            if failures == _TRIES:
                return kind, placed, wanted
    return NONE, 0, 0


@subroutine
def _try_piece(
    layout: Layout, episode: Record, model: Model, kind: int, floor_x: float, floor_y: float
) -> bool:
    """Try one place for a table or a plant: against a wall, or clear of everything."""
    plan = layout.plan
    length = width = uniform_in(episode, PLANT_DIAMETERS)
    if kind == TABLE:
        length = uniform_in(episode, TABLE_LENGTHS)
        width = uniform_in(episode, TABLE_WIDTHS)
    x, y = uniform(episode, plan.min_x, plan.max_x), uniform(episode, plan.min_y, plan.max_y)
    yaw = 0.5 * PI * f32(happens(episode, 0.5))

    backing = NONE
    if plan.obstacle_count > 0 and happens(episode, 0.4 if kind == TABLE else 0.95):
        backing = randint(episode, 0, plan.obstacle_count - 1)
        wall = layout.obstacles[backing]
        leeway = 0.5 * (wall.length - length) - 0.6  # stays clear of a door at either end
        if wall.kind != WALL or leeway < 0.0:
            return False
        yaw = wall.yaw + PI * f32(happens(episode, 0.5))
        out = 0.5 * (wall.width + width) + 0.02
        x, y = rotate(uniform(episode, -leeway, leeway), -out, math.cos(yaw), math.sin(yaw))
        x, y = wall.x + x, wall.y + y

    piece = layout.obstacles[plan.obstacle_count]
    piece.x, piece.y, piece.yaw, piece.length, piece.width = x, y, yaw, length, width
    piece.round = kind == PLANT
    if not (
        indoors(plan, x, y)
        and not within(plan.corridor, x, y)
        and _leaves_aisles(layout, piece, backing)
        and _clear_of_given_places(model, piece, plan.clearance + 0.2)
        and obstacle_distance(piece, floor_x, floor_y) > plan.clearance + 0.1
    ):
        return False
    add_obstacle(layout, kind, x, y, 0.0, yaw, length, width)
    return True


@subroutine
def _gap_from_corners(piece: Record, other: Record) -> float:
    """Return the least distance to `other` from the corners, or the rim, of `piece`."""
    if piece.round:
        return obstacle_distance(other, piece.x, piece.y) - 0.5 * piece.length
    cos, sin = math.cos(piece.yaw), math.sin(piece.yaw)
    gap = obstacle_distance(other, piece.x, piece.y) - 0.5 * piece.width
    for corner in range(4):
        along, across = f32(corner // 2) - 0.5, f32(corner % 2) - 0.5
        x, y = rotate(along * piece.length, across * piece.width, cos, sin)
        gap = min(gap, obstacle_distance(other, piece.x + x, piece.y + y))
    return gap


@kernel
def _leaves_aisles(layout: Layout, piece: Record, backing: int) -> bool:
    aisle = greater(_AISLE, 2.0 * layout.plan.clearance + 0.2)
    for i in range(layout.plan.obstacle_count):
        other = layout.obstacles[i]
        sizes = piece.length + piece.width + other.length + other.width
        if i == backing or norm(piece.x - other.x, piece.y - other.y) > 0.5 * sizes + aisle:
            continue
        if _gap_from_corners(piece, other) < aisle or _gap_from_corners(other, piece) < aisle:
            return False
    return True


@kernel
def _clear_of_given_places(model: Model, piece: Record, room: float) -> bool:
    for robot in model.robots:
        if not math.isnan(robot.x) and obstacle_distance(piece, robot.x, robot.y) < room:
            return False
        x, y = robot.goal_x, robot.goal_y
        if not math.isnan(x) and obstacle_distance(piece, x, y) < room:
            return False
    for person in model.people:
        if obstacle_distance(piece, person.x, person.y) < room:
            return False
    for stop in model.stops:  # noqa: SIM110
        if obstacle_distance(piece, stop.x, stop.y) < room:
            return False
    return True


@subroutine
def _try_laptop(layout: Layout, episode: Record) -> bool:
    """Try one place on a long side of a table that has room to stand at."""
    if layout.plan.obstacle_count == 0:
        return False
    table = layout.obstacles[randint(episode, 0, layout.plan.obstacle_count - 1)]
    if table.kind != TABLE:
        return False
    yaw = table.yaw + PI * f32(happens(episode, 0.5))
    cos, sin = math.cos(yaw), math.sin(yaw)
    leeway = greater(0.5 * (table.length - LAPTOP_LENGTH) - 0.1, 0.0)
    out = greater(0.5 * (table.width - LAPTOP_WIDTH) - 0.06, 0.0)
    x, y = rotate(uniform(episode, -leeway, leeway), -out, cos, sin)
    x, y = table.x + x, table.y + y
    for i in range(layout.plan.obstacle_count):
        other = layout.obstacles[i]
        if other.kind == LAPTOP and norm(other.x - x, other.y - y) < _LAPTOP_SPACING:
            return False
        if obstacle_distance(other, x + 0.7 * sin, y - 0.7 * cos) < 0.4:
            return False
    add_obstacle(layout, i64(LAPTOP), x, y, table.height, yaw, LAPTOP_LENGTH, LAPTOP_WIDTH)
    return True
