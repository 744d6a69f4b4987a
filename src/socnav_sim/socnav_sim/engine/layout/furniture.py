"""Placing furniture at random, so that it never cuts off a room.

A piece either stands free, with a passage all round it, or is set against a backing, such as a
wall. It may then also come close to whatever touches that backing, as a bed does in a corner,
because the gap that it closes there leads nowhere.
"""

import math

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import (
    PI,
    clamp,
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
    draft_obstacle,
    indoors,
    is_round,
)
from socnav_sim.engine.model import Model
from socnav_sim.engine.rng import happens, heading, randint, uniform, uniform_in
from socnav_sim.engine.state import (
    BED,
    BIN,
    BOX,
    CHAIR,
    LAPTOP,
    NONE,
    PLANT,
    SHELF,
    SOFA,
    TABLE,
    WALL,
    Layout,
    Record,
)

# By kind: least and greatest length, the same of the width, and the chance of having a backing.
# The length lies along the backing, and the front is on the side of -y.
PIECES = tuple(
    tuple(map(f32, row))
    for row in (
        (0, 0, 0, 0, 0),  # wall
        (1.4, 2.4, 0.75, 1.1, 0.4),  # table
        (0.5, 0.8, 0.5, 0.8, 0.95),  # plant
        (0, 0, 0, 0, 0),  # laptop
        (0.42, 0.5, 0.42, 0.5, 0.97),  # chair
        (0.28, 0.45, 0.28, 0.45, 0.98),  # bin
        (0.4, 1.1, 0.3, 0.8, 0.9),  # box
        (0.8, 2.4, 0.35, 0.6, 1),  # shelf
        (1.6, 2.3, 0.8, 0.95, 1),  # sofa
        (0.9, 1.7, 1.95, 2.1, 1),  # bed
    )
)
ROW_LENGTHS = f32(3.5), f32(6.5)  # between two cross aisles, in a row up to 1 m deep
_ORDER = TABLE, SOFA, BED, PLANT, LAPTOP, CHAIR, SHELF, BOX, BIN
_CLUTTER = PLANT, CHAIR, BIN, BOX  # what may have moved since the map was made
_WALL_SHELVES = f32(0.7)  # metres that rows leave along the walls, besides an aisle
_TOUCHING = f32(0.25)
_LAPTOP_SPACING = f32(0.7)
_TRIES = 400


@subroutine
def add_shelf_rows(layout: Layout, episode: Record, model: Model, widest: float) -> None:
    """Fill the floor with rows of shelves, except at one end and where something is in the way.

    `widest` is the greatest clearance of any route.
    """
    plan, building = layout.plan, model.building[0]
    aisle = greater(uniform_in(episode, building.aisle_width), 2.0 * widest + 0.2 + building.askew)
    depth, turned = uniform_in(episode, building.shelf_depth), happens(episode, 0.5)
    yaw = 0.5 * PI * f32(turned) + PI * f32(happens(episode, 0.5))
    cos, sin = math.cos(yaw), math.sin(yaw)
    middle_x, middle_y = 0.5 * (plan.min_x + plan.max_x), 0.5 * (plan.min_y + plan.max_y)
    along, across = plan.max_x - plan.min_x, plan.max_y - plan.min_y
    if turned:
        along, across = across, along
    margin = aisle + _WALL_SHELVES + building.askew
    first = margin - 0.5 * along
    span = along - 2.0 * margin - uniform(episode, 0.1, 0.2) * along
    pitch = uniform(episode, ROW_LENGTHS[0], ROW_LENGTHS[1]) * greater(depth, 1.0) + aisle
    runs = max(int((span + aisle) / pitch + 0.5), 1)
    length = (span + aisle) / f32(runs) - aisle
    rows = int((across - 2.0 * margin + aisle) / (depth + aisle)) if length > 1.0 else 0
    for place in range(rows * runs):
        aside = (f32(place // runs) - 0.5 * f32(rows - 1)) * (depth + aisle)
        ahead = first + f32(place % runs) * (length + aisle) + 0.5 * length
        lean = building.askew / length * uniform(episode, -0.5, 0.5)
        for attempt in range(3):  # the whole run, or else either half
            shift = 0.25 * length * f32(2 * attempt - 3) if attempt else 0.0
            x, y = rotate(ahead + shift, aside, cos, sin)
            size = 0.5 * length if attempt else length
            draft_obstacle(
                layout, i64(SHELF), middle_x + x, middle_y + y, 0.0, yaw + lean, size, depth
            )
            point = building.floor_point
            least = aisle - building.askew - 0.01
            if _accept(layout, model, i64(NONE), least, widest, point[0], point[1]):
                break


@subroutine
def furnish(
    layout: Layout, episode: Record, model: Model, widest: float, floor_x: float, floor_y: float
) -> tuple[int, int, int]:
    """Add the scenario's random furniture, keeping the floor point and given places free.

    Returns NONE, 0, 0; or the kind that did not fit, how many did, and how many were wanted.
    """
    building, first = model.building[0], layout.plan.obstacle_count
    for kind in _ORDER:
        needed = wanted = i64(building.fewest[kind])
        if kind <= LAPTOP:
            needed = wanted = randint(episode, wanted, i64(building.most[kind]))
        elif building.most[kind] > 0:
            wanted = randint(episode, wanted, i64(building.most[kind]))
        placed = failures = 0
        while placed < wanted and failures < _TRIES:
            if kind == LAPTOP:
                added = _try_laptop(layout, episode)
            else:
                added = _try_piece(layout, episode, model, kind, widest, floor_x, floor_y)
            placed, failures = (placed + 1, 0) if added else (placed, failures + 1)
        if placed < needed:
            return kind, placed, needed
    for i in range(first, layout.plan.obstacle_count):
        piece = layout.obstacles[i]
        piece.overhead = building.overhead and piece.kind == TABLE
        piece.unmapped = piece.kind in _CLUTTER and happens(episode, building.unmapped)
    return NONE, 0, 0


@subroutine
def _try_piece(
    layout: Layout, episode: Record, model: Model, kind: int, widest: float, floor_x: float,
    floor_y: float,
) -> bool:  # fmt: skip
    """Try one place for a piece: against a backing, or clear of everything."""
    plan, building = layout.plan, model.building[0]
    shortest, longest, narrowest, broadest, backed = PIECES[kind]
    length = width = uniform(episode, shortest, longest)
    if not is_round(kind):
        length, width = uniform(episode, shortest, longest), uniform(episode, narrowest, broadest)
    x, y = uniform(episode, plan.min_x, plan.max_x), uniform(episode, plan.min_y, plan.max_y)
    yaw = 0.5 * PI * f32(happens(episode, 0.5))

    backing = i64(NONE)
    if plan.obstacle_count > 0 and happens(episode, backed):
        for _ in range(20 if kind == CHAIR else 1):  # tables are few among the obstacles
            backing = randint(episode, 0, plan.obstacle_count - 1)
            if layout.obstacles[backing].kind == TABLE:
                break
        back = layout.obstacles[backing]
        # Tables and plants stay clear of a door at either end. The rest may stand in a corner.
        leeway = 0.5 * (back.length - length) - (0.6 if kind <= PLANT else 0.2 + building.ragged)
        if not _can_back(back.kind, kind) or leeway < 0.0:
            return False
        yaw = back.yaw + PI * f32(happens(episode, 0.5))
        out = 0.5 * (back.width + width) + 0.02 + (0.08 if kind == CHAIR else building.ragged)
        reach = leeway if kind <= PLANT else 1.5 * leeway
        along = clamp(uniform(episode, -reach, reach), -leeway, leeway)
        x, y = rotate(along, -out, math.cos(yaw), math.sin(yaw))
        x, y = back.x + x, back.y + y
        if kind == CHAIR:
            yaw += PI + uniform(episode, -0.3, 0.3)
    elif kind > PLANT:
        yaw = heading(episode)

    draft_obstacle(layout, kind, x, y, 0.0, yaw, length, width)
    passage = greater(building.passage, 2.0 * widest + 0.2)
    return _accept(layout, model, backing, passage, widest, floor_x, floor_y)


@kernel
def _can_back(backing: int, kind: int) -> bool:
    if kind == CHAIR:
        return backing == TABLE
    return backing == WALL or (backing == SHELF and kind == BOX)


@subroutine
def _accept(
    layout: Layout, model: Model, backing: int, passage: float, widest: float, floor_x: float,
    floor_y: float,
) -> bool:  # fmt: skip
    """Count the drafted piece in if it may stand where it is, and return whether it may."""
    plan = layout.plan
    piece = layout.obstacles[plan.obstacle_count]
    good = (
        indoors(plan, piece.x, piece.y)
        and not within(plan.corridor, piece.x, piece.y)
        and (math.isnan(floor_x) or obstacle_distance(piece, floor_x, floor_y) > widest + 0.1)
        and _leaves_passages(layout, piece, backing, passage, model.building[0].ragged)
        and _clear_of_given_places(model, piece, widest + 0.2)
        and (piece.kind != BED or _in_a_bedroom(layout, piece))
    )
    plan.obstacle_count += good
    return good


@subroutine
def _gap_from_corners(piece: Record, other: Record) -> float:
    """Return the least distance to `other` from the corners, or the rim, of `piece`."""
    if piece.round:
        return obstacle_distance(other, piece.x, piece.y) - 0.5 * piece.length
    cos, sin = math.cos(piece.yaw), math.sin(piece.yaw)
    gap = obstacle_distance(other, piece.x, piece.y) - 0.5 * lesser(piece.length, piece.width)
    for corner in range(4):
        along, across = f32(corner // 2) - 0.5, f32(corner % 2) - 0.5
        x, y = rotate(along * piece.length, across * piece.width, cos, sin)
        gap = min(gap, obstacle_distance(other, piece.x + x, piece.y + y))
    return gap


@subroutine
def _beside(box: Record, other: Record) -> bool:
    """Return whether one of a box's sides has the whole of another box outside it."""
    x, y = rotate(other.x - box.x, other.y - box.y, math.cos(box.yaw), -math.sin(box.yaw))
    cos, sin = abs(math.cos(other.yaw - box.yaw)), abs(math.sin(other.yaw - box.yaw))
    return bool(
        2.0 * abs(x) > box.length + cos * other.length + sin * other.width
        or 2.0 * abs(y) > box.width + sin * other.length + cos * other.width
    )


@subroutine
def _gap(a: Record, b: Record) -> float:
    """Return the distance between two obstacles, or no more than 0 if they overlap."""
    if not (a.round or b.round or _beside(a, b) or _beside(b, a)):
        return 0.0
    return lesser(_gap_from_corners(a, b), _gap_from_corners(b, a))


@subroutine
def _wall_between(layout: Layout, a: Record, b: Record) -> bool:
    """Return whether a wall crosses the line between two pieces' centres."""
    for i in range(layout.plan.obstacle_count):
        wall = layout.obstacles[i]
        if wall.kind == WALL:
            cos, sin = math.cos(wall.yaw), -math.sin(wall.yaw)
            ax, ay = rotate(a.x - wall.x, a.y - wall.y, cos, sin)
            bx, by = rotate(b.x - wall.x, b.y - wall.y, cos, sin)
            if ay * by < 0.0 and abs(ax + (bx - ax) * ay / (ay - by)) < 0.5 * wall.length:
                return True
    return False


@kernel
def _leaves_passages(
    layout: Layout, piece: Record, backing: int, passage: float, ragged: float
) -> bool:
    snug = backing != NONE and piece.kind > PLANT
    for i in range(layout.plan.obstacle_count):
        other = layout.obstacles[i]
        sizes = piece.length + piece.width + other.length + other.width
        if i == backing or norm(piece.x - other.x, piece.y - other.y) > 0.5 * sizes + passage:
            continue
        gap = _gap(piece, other) - (ragged if other.kind == WALL else 0.0)
        if other.kind == LAPTOP and piece.kind == CHAIR:
            gap -= 0.6  # its user stands there
        if gap >= passage:
            continue
        if not snug or gap <= 0.01:
            return False
        next_door = other.kind != WALL and _wall_between(layout, piece, other)
        if not (next_door or _gap(layout.obstacles[backing], other) < _TOUCHING):
            return False
    return True


@kernel
def _in_a_bedroom(layout: Layout, bed: Record) -> bool:
    """Return whether walls part a bed from every sofa and table."""
    for i in range(layout.plan.obstacle_count):
        other = layout.obstacles[i]
        if other.kind in (TABLE, SOFA) and not _wall_between(layout, bed, other):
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
