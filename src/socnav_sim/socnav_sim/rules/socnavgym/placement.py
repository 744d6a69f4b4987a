"""Discs and rectangles, and finding a free place for one by rejection sampling."""

import math
from typing import NamedTuple

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import PI, TAU, clamp, greater, norm, rotate, wrap
from socnav_sim.engine.rng import uniform
from socnav_sim.engine.state import NONE, PLANT, Array, Record
from socnav_sim.rules.socnavgym.state import WALKER, RoomView, role_of

MAX_ATTEMPTS = 500
_JITTER = f32(math.pi / 14)  # radians, of a member's place and heading on a ring


class Shape(NamedTuple):
    """A rectangle (`rim` is 0), or a disc of radius `rim`. A THING has the same fields."""

    x: float
    y: float
    cos: float
    sin: float
    half_length: float
    half_width: float
    rim: float


@kernel
def disc(x: float, y: float, radius: float) -> Shape:
    """Return a disc."""
    return Shape(x, y, 1.0, 0.0, 0.0, 0.0, radius)


@kernel
def rectangle(x: float, y: float, yaw: float, length: float, width: float) -> Shape:
    """Return a rectangle whose length lies along `yaw`."""
    return Shape(x, y, math.cos(yaw), math.sin(yaw), 0.5 * length, 0.5 * width, 0.0)


@kernel
def offset_from(shape: Record, x: float, y: float) -> tuple[float, float]:
    """Return the vector to a point from a rectangle's nearest point, or a disc's centre."""
    x, y = rotate(x - shape.x, y - shape.y, shape.cos, -shape.sin)
    x -= clamp(x, -shape.half_length, shape.half_length)
    y -= clamp(y, -shape.half_width, shape.half_width)
    return rotate(x, y, shape.cos, shape.sin)


@kernel
def distance_to(shape: Record, x: float, y: float) -> float:
    """Return the distance from a point to a shape: 0 inside a rectangle, negative inside a disc."""
    x, y = rotate(x - shape.x, y - shape.y, shape.cos, -shape.sin)
    x, y = greater(abs(x) - shape.half_length, 0.0), greater(abs(y) - shape.half_width, 0.0)
    return f32(norm(x, y) - shape.rim)


@kernel
def _has_separating_axis(a: Record, b: Record) -> bool:
    """Return whether one of the axes of rectangle `a` separates it from rectangle `b`."""
    x, y = rotate(b.x - a.x, b.y - a.y, a.cos, -a.sin)
    cos, sin = rotate(b.cos, b.sin, a.cos, -a.sin)
    along = a.half_length + abs(cos) * b.half_length + abs(sin) * b.half_width
    across = a.half_width + abs(sin) * b.half_length + abs(cos) * b.half_width
    return bool(abs(x) > along or abs(y) > across)


@subroutine
def overlap(a: Shape, b: Record) -> bool:
    """Return whether two shapes touch."""
    if a.rim > 0.0:
        return distance_to(b, a.x, a.y) <= a.rim
    if b.rim > 0.0:
        return bool(distance_to(a, b.x, b.y) <= b.rim)
    return not (_has_separating_axis(a, b) or _has_separating_axis(b, a))


@kernel
def write_thing(thing: Record, kind: int, shape: Shape, yaw: float) -> None:
    """Fill a row of things or zones."""
    thing.kind, thing.user, thing.raised, thing.yaw = kind, NONE, False, yaw
    thing.x, thing.y, thing.cos, thing.sin = shape.x, shape.y, shape.cos, shape.sin
    thing.half_length, thing.half_width, thing.rim = shape.half_length, shape.half_width, shape.rim
    thing.radius = shape.rim if kind == PLANT else norm(shape.half_length, shape.half_width)


@subroutine
def random_point(config: Record, episode: Record, room: Record) -> tuple[float, float]:
    """Return a point of the map that is not in its margin."""
    x, y = 0.5 * room.map_x - config.margin, 0.5 * room.map_y - config.margin
    return uniform(episode, -x, x), uniform(episode, -y, y)


@kernel
def _touches(shape: Shape, things: Array, count: int) -> bool:
    for i in range(count):  # noqa: SIM110
        if overlap(shape, things[i]):
            return True
    return False


@subroutine
def is_free(scene: RoomView, shape: Shape, ignored: int) -> bool:
    """Return whether a shape touches no zone, thing, robot or person but the `ignored` one."""
    room, robot = scene.room, scene.robot
    if _touches(shape, scene.zones, room.zones) or _touches(shape, scene.things, room.things):
        return False
    for row in range(room.people):
        human = scene.humans[row]
        if row != ignored and distance_to(shape, human.x, human.y) <= human.radius:
            return False
    return not (robot.active and distance_to(shape, robot.x, robot.y) <= robot.radius)


@kernel
def _clear_of_goals(scene: RoomView, x: float, y: float, radius: float) -> bool:
    """A goal that has not been drawn yet is NaN, and so is never too close."""
    config, robot = scene.config, scene.robot
    for row in range(scene.room.people):
        human = scene.humans[row]
        close = norm(human.goal_x - x, human.goal_y - y) <= radius + config.human_goal_radius
        if close and role_of(human) == WALKER:
            return False
    for group in scene.groups:
        close = norm(group.goal_x - x, group.goal_y - y) <= radius + config.interaction_goal_radius
        if close and group.size and group.moving:
            return False
    return not norm(robot.goal_x - x, robot.goal_y - y) <= radius + config.goal_radius


@subroutine
def find_goal(scene: RoomView, radius: float) -> tuple[float, float, bool]:
    """Return a place for a goal, and whether it is free. Nothing checks that it can be reached."""
    x = y = 0.0
    for _ in range(MAX_ATTEMPTS):
        x, y = random_point(scene.config, scene.episode, scene.room)
        if _clear_of_goals(scene, x, y, radius) and is_free(scene, disc(x, y, radius + 1e-9), NONE):
            return x, y, True
    return x, y, False


@subroutine
def ring_pose(
    config: Record, episode: Record, x: float, y: float, member: int, size: int
) -> tuple[float, float, float]:
    """Return a group member's (x, y, yaw) on the ring around (x, y), facing roughly inward."""
    angle = TAU * f32(member) / f32(size)
    return (
        x + config.interaction_radius * math.cos(angle + uniform(episode, -_JITTER, _JITTER)),
        y + config.interaction_radius * math.sin(angle + uniform(episode, -_JITTER, _JITTER)),
        wrap(angle + PI + uniform(episode, -_JITTER, _JITTER)),
    )


@kernel
def laptop_user_pose(config: Record, laptop: Record) -> tuple[float, float, float]:
    """Return the (x, y, yaw) at which a person uses a laptop."""
    distance = config.laptop_width + config.human_laptop_distance
    facing = math.atan2(laptop.cos, -laptop.sin)
    return laptop.x + distance * laptop.sin, laptop.y - distance * laptop.cos, facing


@subroutine
def set_heading(human: Record, yaw: float, speed: float) -> None:
    """Set somebody's heading, and their speed along it."""
    human.yaw = human.gaze = yaw
    human.vx, human.vy = speed * math.cos(yaw), speed * math.sin(yaw)


@subroutine
def recentre(humans: Array, count: int, group: Record, index: int) -> None:
    """Count a group's members, and put its centre at their centroid."""
    x, y, size = 0.0, 0.0, 0
    for row in range(count):
        if humans[row].group == index:
            x, y, size = x + humans[row].x, y + humans[row].y, size + 1
    group.size = size
    if size:
        group.x, group.y = x / f32(size), y / f32(size)
