"""SocNavGym's observation: a row for every entity, in the robot's frame or the world's."""

import math
from typing import NamedTuple

from socnav_rl.socnavgym.kernels.state import ROW, BatchResult
from socnav_sim.engine.compiler import f32, i64, kernel
from socnav_sim.engine.crowd.neighbours import insert_key
from socnav_sim.engine.geometry import PI, clamp, greater, lesser, norm, rotate, wrap
from socnav_sim.engine.state import LAPTOP, NONE, PLANT, TABLE, WALL, Array, Record
from socnav_sim.rules.socnavgym.state import (
    PAIR,
    RoomView,
    SocNavGymScratch,
    list_people,
    role_of,
    row_at,
)

_ROOT_TWO = f32(math.sqrt(2))
MIN_WALL_PIECE = f32(1e-4)  # metres; a shorter remainder of a wall is a rounding error
_HUMAN, _TABLE, _LAPTOP, _PLANT, _WALL = range(1, 6)


class ObservationFrame(NamedTuple):
    """The pose in which an observation is expressed: the robot's, or the world's origin."""

    x: float
    y: float
    cos: float
    sin: float
    speed: float  # the relative speed and yaw rate of a thing that does not move
    yaw_rate: float
    max_x: float  # the bounds of the observation space
    max_y: float


@kernel
def position_bounds(map_x: float, map_y: float) -> tuple[float, float]:
    """Return the bounds of x and y in an observation, for a room of this size."""
    diagonal = norm(map_x, map_y)
    return greater(_ROOT_TWO * map_x, diagonal), greater(_ROOT_TWO * map_y, diagonal)


@kernel
def _position_in(frame: ObservationFrame, x: float, y: float) -> tuple[float, float]:
    x, y = rotate(x - frame.x, y - frame.y, frame.cos, -frame.sin)
    return clamp(x, -frame.max_x, frame.max_x), clamp(y, -frame.max_y, frame.max_y)


@kernel
def _write_row(
    row: Array,
    kind: int,
    frame: ObservationFrame,
    x: float,
    y: float,
    cos: float,
    sin: float,
    radius: float,
) -> None:
    for column in range(6):
        row[column] = column == kind
    row[6], row[7] = _position_in(frame, x, y)
    cos, sin = rotate(cos, sin, frame.cos, -frame.sin)
    row[8], row[9], row[10] = clamp(sin, -1.0, 1.0), clamp(cos, -1.0, 1.0), radius
    row[11], row[12], row[13] = frame.speed, frame.yaw_rate, 0.0


@kernel
def _write_thing(rows: Array, count: int, kind: int, frame: ObservationFrame, thing: Record) -> int:
    _write_row(
        rows[ROW * count :], kind, frame, thing.x, thing.y, thing.cos, thing.sin, thing.radius
    )
    return count + 1


@kernel
def _write_wall(rows: Array, count: int, frame: ObservationFrame, wall: Record, size: float) -> int:
    """Write a row for each piece of a wall, from its rear end. Return the new count of rows."""
    length = 2.0 * wall.half_length
    pieces = min(math.ceil((length - MIN_WALL_PIECE) / size), len(rows) // ROW - count)
    for piece in range(pieces):
        start = f32(piece) * size
        half = 0.5 * lesser(size, length - start)
        along = start + half - wall.half_length
        x, y = wall.x + along * wall.cos, wall.y + along * wall.sin
        _write_row(rows[ROW * (count + piece) :], _WALL, frame, x, y, wall.cos, wall.sin, half)
    return count + max(pieces, 0)


@kernel
def _zero_from(values: Array, first: int) -> None:
    rest = values[first:]
    for i in range(len(rest)):
        rest[i] = 0.0


@kernel
def _write_humans(
    scene: RoomView,
    order: Array,
    headings: Array,
    frame: ObservationFrame,
    in_world: bool,
    rows: Array,
) -> None:
    config, robot = scene.config, scene.robot
    edge_of_gaze = math.cos(lesser(0.5 * config.gaze_angle, PI))
    fastest = _ROOT_TWO * (config.max_advance_robot + config.max_advance_human)
    for i in range(scene.room.people):
        human, row = scene.humans[row_at(order, i)], rows[ROW * i :]
        cos, sin = math.cos(human.yaw), math.sin(human.yaw)
        _write_row(row, _HUMAN, frame, human.x, human.y, cos, sin, human.radius)
        if in_world:
            row[11], row[12] = human.vx, human.vy
        else:
            row[11] = lesser(norm(human.vx - robot.vx, human.vy - robot.vy), fastest)
            row[12] = headings[row_at(order, i)].rate
        x, y = robot.x - human.x, robot.y - human.y
        row[13] = x * cos + y * sin >= (edge_of_gaze - 1e-7) * norm(x, y)


@kernel
def _write_robot(robot: Record, frame: ObservationFrame, in_world: bool, row: Array) -> None:
    for column in range(6):
        row[column] = column == 0
    row[6], row[7] = _position_in(frame, robot.goal_x, robot.goal_y)
    if in_world:
        row[8], row[9] = robot.x, robot.y
        row[10], row[11] = math.sin(robot.yaw), math.cos(robot.yaw)
        row[12], row[13], row[14] = robot.forward, robot.leftward, robot.yaw_rate
    row[len(row) - 1] = robot.radius


@kernel
def _pair_members(humans: Array, order: Array, count: int, pairs: Array) -> int:
    """Write (p, q) and (q, p) for every two members of a group, whose rows are consecutive."""
    found = 0
    for p in range(count):
        group, q = humans[row_at(order, p)].group, p + 1
        while group != NONE and q < count and humans[row_at(order, q)].group == group:
            pairs[found, 0] = pairs[found + 1, 1] = p
            pairs[found, 1] = pairs[found + 1, 0] = q
            found, q = found + 2, q + 1
    return found


@kernel
def _pad_pairs(pairs: Array, count: int) -> None:
    for i in range(count, len(pairs)):
        pairs[i, 0] = pairs[i, 1] = NONE


@kernel
def observe(
    scene: RoomView,
    scratch: SocNavGymScratch,
    headings: Array,
    in_world: bool,
    result: BatchResult,
    index: int,
) -> None:
    """Write one world's observation, its interactions, and how many rows are not padding."""
    config, room, robot, counts = scene.config, scene.room, scene.robot, result.outcomes[index]
    max_x, max_y = position_bounds(room.map_x, room.map_y)
    speed = -lesser(norm(robot.forward, robot.leftward), _ROOT_TWO * config.max_advance_robot)
    cos, sin = math.cos(robot.yaw), math.sin(robot.yaw)
    frame = ObservationFrame(robot.x, robot.y, cos, sin, speed, -robot.yaw_rate, max_x, max_y)
    if in_world:
        frame = ObservationFrame(0.0, 0.0, 1.0, 0.0, 0.0, 0.0, max_x, max_y)
    _write_robot(robot, frame, in_world, result.robot[index])
    list_people(scene.humans, scene.people, room.people, scratch.order)
    _write_humans(scene, scratch.order, headings, frame, in_world, result.humans[index])

    tables = plants = walls = free = 0
    for i in range(room.things):
        thing = scene.things[i]
        if thing.kind == WALL:
            walls = _write_wall(result.walls[index], walls, frame, thing, config.wall_segment_size)
        elif thing.kind == TABLE:
            tables = _write_thing(result.tables[index], tables, _TABLE, frame, thing)
        elif thing.kind == PLANT:
            plants = _write_thing(result.plants[index], plants, _PLANT, frame, thing)
        elif thing.kind == LAPTOP and thing.user == NONE:
            free = insert_key(scratch.keys, free, free + 1, i64(thing.ticket) << 32 | i)
    for i in range(free):
        _write_thing(
            result.laptops[index], i, _LAPTOP, frame, scene.things[row_at(scratch.keys, i)]
        )
    laptops, users = free, result.human_laptop[index]
    for i in range(room.people):
        human = scene.humans[row_at(scratch.order, i)]
        if role_of(human) == PAIR:
            users[laptops - free, 0], users[laptops - free, 1] = i, laptops
            laptop = scene.things[human.laptop]
            laptops = _write_thing(result.laptops[index], laptops, _LAPTOP, frame, laptop)

    counts.humans, counts.tables, counts.laptops = room.people, tables, laptops
    counts.plants, counts.walls, counts.human_laptop = plants, walls, laptops - free
    members = result.human_human[index]
    counts.human_human = _pair_members(scene.humans, scratch.order, room.people, members)
    _pad_pairs(users, counts.human_laptop)
    _pad_pairs(members, counts.human_human)
    _zero_from(result.humans[index], ROW * room.people)
    _zero_from(result.tables[index], ROW * tables)
    _zero_from(result.laptops[index], ROW * laptops)
    _zero_from(result.plants[index], ROW * plants)
    _zero_from(result.walls[index], ROW * walls)


@kernel
def track_headings(scene: RoomView, headings: Array, per_second: float) -> None:
    """Store each person's heading relative to the robot, and its change times `per_second`."""
    for row in range(scene.room.people):
        heading = scene.humans[row].yaw - scene.robot.yaw
        headings[row].rate = per_second * wrap(heading - headings[row].heading)
        headings[row].heading = heading
