"""SocNavGym's observation: a row for every entity, in the robot's frame or the world's."""

import math
from typing import NamedTuple

from socnav_rl.socnavgym.kernels.state import ROW, Result
from socnav_sim.engine.compiler import f32, i64, kernel
from socnav_sim.engine.crowd.neighbours import insert_key
from socnav_sim.engine.geometry import PI, clamp, greater, lesser, norm, rotate, wrap
from socnav_sim.engine.state import LAPTOP, NONE, PLANT, TABLE, WALL, Array, Record
from socnav_sim.rules.socnavgym.state import (
    PAIR,
    RoomView,
    SocNavGymScratch,
    list_people,
    listed,
    role_of,
)

ROOT_TWO = f32(math.sqrt(2))
LEAST_PIECE = f32(1e-4)  # metres; a shorter remainder of a wall is rounding
_HUMAN, _TABLE, _LAPTOP, _PLANT, _WALL = range(1, 6)


class Frame(NamedTuple):
    """Where the observation is taken from."""

    x: float
    y: float
    cos: float
    sin: float
    speed: float  # what columns 11 and 12 read for something that never moves
    yaw_rate: float
    far_x: float  # the bounds of the observation space
    far_y: float


@kernel
def position_bounds(map_x: float, map_y: float) -> tuple[float, float]:
    """Return how far along each of the robot's axes anything can be."""
    diagonal = norm(map_x, map_y)
    return greater(ROOT_TWO * map_x, diagonal), greater(ROOT_TWO * map_y, diagonal)


@kernel
def _locate(frame: Frame, x: float, y: float) -> tuple[float, float]:
    x, y = rotate(x - frame.x, y - frame.y, frame.cos, -frame.sin)
    return clamp(x, -frame.far_x, frame.far_x), clamp(y, -frame.far_y, frame.far_y)


@kernel
def _write(
    row: Array, kind: int, frame: Frame, x: float, y: float, cos: float, sin: float, radius: float
) -> None:
    for column in range(6):
        row[column] = column == kind
    row[6], row[7] = _locate(frame, x, y)
    cos, sin = rotate(cos, sin, frame.cos, -frame.sin)
    row[8], row[9], row[10] = clamp(sin, -1.0, 1.0), clamp(cos, -1.0, 1.0), radius
    row[11], row[12], row[13] = frame.speed, frame.yaw_rate, 0.0


@kernel
def _write_thing(rows: Array, count: int, kind: int, frame: Frame, thing: Record) -> int:
    _write(rows[ROW * count :], kind, frame, thing.x, thing.y, thing.cos, thing.sin, thing.radius)
    return count + 1


@kernel
def _write_wall(rows: Array, count: int, frame: Frame, wall: Record, size: float) -> int:
    """Cut a wall into pieces from its rear end."""
    length = 2.0 * wall.half_length
    pieces = min(math.ceil((length - LEAST_PIECE) / size), len(rows) // ROW - count)
    for piece in range(pieces):
        start = f32(piece) * size
        half = 0.5 * lesser(size, length - start)
        along = start + half - wall.half_length
        x, y = wall.x + along * wall.cos, wall.y + along * wall.sin
        _write(rows[ROW * (count + piece) :], _WALL, frame, x, y, wall.cos, wall.sin, half)
    return count + max(pieces, 0)


@kernel
def _fill_from(values: Array, first: int, value: float) -> None:
    rest = values[first:]
    for i in range(len(rest)):
        rest[i] = value


@kernel
def _write_humans(
    scene: RoomView, order: Array, bearings: Array, frame: Frame, in_world: bool, rows: Array
) -> None:
    config, robot = scene.config, scene.robot
    edge_of_gaze = math.cos(lesser(0.5 * config.gaze_angle, PI))
    fastest = ROOT_TWO * (config.max_advance_robot + config.max_advance_human)
    for i in range(scene.room.people):
        human, row = scene.humans[listed(order, i)], rows[ROW * i :]
        cos, sin = math.cos(human.yaw), math.sin(human.yaw)
        _write(row, _HUMAN, frame, human.x, human.y, cos, sin, human.radius)
        if in_world:
            row[11], row[12] = human.vx, human.vy
        else:
            row[11] = lesser(norm(human.vx - robot.vx, human.vy - robot.vy), fastest)
            row[12] = bearings[listed(order, i)].rate
        x, y = robot.x - human.x, robot.y - human.y
        row[13] = x * cos + y * sin >= (edge_of_gaze - 1e-7) * norm(x, y)


@kernel
def _write_robot(robot: Record, frame: Frame, in_world: bool, row: Array) -> None:
    for column in range(6):
        row[column] = column == 0
    row[6], row[7] = _locate(frame, robot.goal_x, robot.goal_y)
    if in_world:
        row[8], row[9], row[10], row[11] = (
            robot.x,
            robot.y,
            math.sin(robot.yaw),
            math.cos(robot.yaw),
        )
        row[12], row[13], row[14] = robot.forward, robot.leftward, robot.yaw_rate
    row[len(row) - 1] = robot.radius


@kernel
def _link_groups(humans: Array, order: Array, count: int, pairs: Array) -> int:
    """List both orders of every two rows in one group. A group's rows follow each other."""
    found = 0
    for p in range(count):
        group, q = humans[listed(order, p)].group, p + 1
        while group != NONE and q < count and humans[listed(order, q)].group == group:
            pairs[found, 0] = pairs[found + 1, 1] = p
            pairs[found, 1] = pairs[found + 1, 0] = q
            found, q = found + 2, q + 1
    return found


@kernel
def _end_pairs(pairs: Array, count: int) -> None:
    for i in range(count, len(pairs)):
        pairs[i, 0] = pairs[i, 1] = NONE


@kernel
def observe(
    scene: RoomView,
    work: SocNavGymScratch,
    bearings: Array,
    in_world: bool,
    result: Result,
    index: int,
) -> None:
    """Write one world's observation, who is with whom, and how many rows are real."""
    config, room, robot, counts = scene.config, scene.room, scene.robot, result.outcomes[index]
    far_x, far_y = position_bounds(room.map_x, room.map_y)
    speed = -lesser(norm(robot.forward, robot.leftward), ROOT_TWO * config.max_advance_robot)
    cos, sin = math.cos(robot.yaw), math.sin(robot.yaw)
    frame = Frame(robot.x, robot.y, cos, sin, speed, -robot.yaw_rate, far_x, far_y)
    if in_world:
        frame = Frame(0.0, 0.0, 1.0, 0.0, 0.0, 0.0, far_x, far_y)
    _write_robot(robot, frame, in_world, result.robot[index])
    list_people(scene.humans, scene.people, room.people, work.order)
    _write_humans(scene, work.order, bearings, frame, in_world, result.humans[index])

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
            free = insert_key(work.keys, free, free + 1, i64(thing.ticket) << 32 | i)
    for i in range(free):
        _write_thing(result.laptops[index], i, _LAPTOP, frame, scene.things[listed(work.keys, i)])
    laptops, users = free, result.human_laptop[index]
    for i in range(room.people):
        human = scene.humans[listed(work.order, i)]
        if role_of(human) == PAIR:
            users[laptops - free, 0], users[laptops - free, 1] = i, laptops
            laptop = scene.things[human.laptop]
            laptops = _write_thing(result.laptops[index], laptops, _LAPTOP, frame, laptop)

    counts.humans, counts.tables, counts.laptops = room.people, tables, laptops
    counts.plants, counts.walls, counts.human_laptop = plants, walls, laptops - free
    counts.human_human = _link_groups(
        scene.humans, work.order, room.people, result.human_human[index]
    )
    _end_pairs(users, counts.human_laptop)
    _end_pairs(result.human_human[index], counts.human_human)
    _fill_from(result.humans[index], ROW * room.people, 0.0)
    _fill_from(result.tables[index], ROW * tables, 0.0)
    _fill_from(result.laptops[index], ROW * laptops, 0.0)
    _fill_from(result.plants[index], ROW * plants, 0.0)
    _fill_from(result.walls[index], ROW * walls, 0.0)


@kernel
def note_headings(scene: RoomView, bearings: Array, per_second: float) -> None:
    """Remember each person's heading relative to the robot, and how fast it has changed."""
    for row in range(scene.room.people):
        heading = scene.humans[row].yaw - scene.robot.yaw
        bearings[row].rate = per_second * wrap(heading - bearings[row].heading)
        bearings[row].heading = heading
