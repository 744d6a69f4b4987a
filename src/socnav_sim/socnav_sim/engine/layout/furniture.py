"""Furnishing a building at random, leaving a way around every piece."""

import math

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import PI, greater, norm, obstacle_distance, rotate, within
from socnav_sim.engine.layout.obstacles import LAPTOP_LENGTH, LAPTOP_WIDTH, add_obstacle
from socnav_sim.engine.layout.walls import indoors
from socnav_sim.engine.model import Model
from socnav_sim.engine.rng import happens, randint, uniform
from socnav_sim.engine.state import LAPTOP, NONE, PLANT, TABLE, WALL, Layout, Record

TABLE_LENGTHS, TABLE_WIDTHS = (f32(1.4), f32(2.4)), (f32(0.75), f32(1.1))
PLANT_DIAMETERS = (f32(0.5), f32(0.8))
_AISLE = f32(1.3)  # lets one person pass another who stands at a table
_LAPTOP_SPACING = f32(0.7)
_TRIES = 400


@subroutine
def furnish(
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
    length = width = uniform(episode, PLANT_DIAMETERS[0], PLANT_DIAMETERS[1])
    if kind == TABLE:
        length = uniform(episode, TABLE_LENGTHS[0], TABLE_LENGTHS[1])
        width = uniform(episode, TABLE_WIDTHS[0], TABLE_WIDTHS[1])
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
        and _spares_given_places(model, piece, plan.clearance + 0.2)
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
def _spares_given_places(model: Model, piece: Record, room: float) -> bool:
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
