"""Discs and rectangles: distance, overlap, and visibility in a walker's field of view.

A viewer of NONE sees everything. A group or a pair is seen entirely or not at all, as one disc.
"""

import math
from typing import NamedTuple

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import TAU, clamp, greater, lesser, norm, rotate, wrap
from socnav_sim.engine.state import NONE, Record
from socnav_sim.rules.socnavgym.state import PAIR, RoomView, role_of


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
    """Return the vector to a point from the nearest one of a rectangle, or a disc's centre."""
    x, y = rotate(x - shape.x, y - shape.y, shape.cos, -shape.sin)
    x -= clamp(x, -shape.half_length, shape.half_length)
    y -= clamp(y, -shape.half_width, shape.half_width)
    return rotate(x, y, shape.cos, shape.sin)


@kernel
def distance_to(shape: Record, x: float, y: float) -> float:
    """Return the distance from a point to a shape: zero inside a rectangle, less inside a disc."""
    x, y = rotate(x - shape.x, y - shape.y, shape.cos, -shape.sin)
    x, y = greater(abs(x) - shape.half_length, 0.0), greater(abs(y) - shape.half_width, 0.0)
    return f32(norm(x, y) - shape.rim)


@kernel
def _parted_along_sides_of(a: Record, b: Record) -> bool:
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
    return not (_parted_along_sides_of(a, b) or _parted_along_sides_of(b, a))


@kernel
def sees_everything(field_of_view: float) -> bool:
    """Return whether a field of view counts as a full circle."""
    return field_of_view >= TAU - 0.1


@subroutine
def in_view(viewer: Record, field_of_view: float, shape: Record) -> bool:
    """Return whether a shape reaches into an endless sector about the viewer's heading."""
    if distance_to(shape, viewer.x, viewer.y) <= 0.0:
        return True
    x, y = shape.x - viewer.x, shape.y - viewer.y
    direction = math.atan2(y, x)
    left = math.asin(lesser(shape.rim / norm(x, y), 1.0))
    right = -left
    for corner in range(0 if shape.rim > 0.0 else 4):
        along, across = f32(corner // 2 * 2 - 1), f32(corner % 2 * 2 - 1)
        dx, dy = rotate(along * shape.half_length, across * shape.half_width, shape.cos, shape.sin)
        angle = wrap(math.atan2(y + dy, x + dx) - direction)
        left, right = greater(left, angle), lesser(right, angle)
    middle = direction + 0.5 * (left + right)
    return abs(wrap(middle - viewer.yaw)) <= 0.5 * (field_of_view + left - right)


@kernel
def limited(scene: RoomView, viewer: int) -> bool:
    """Return whether anything could be out of view."""
    return viewer != NONE and not sees_everything(scene.config.fov_angle)


@kernel
def sees(scene: RoomView, viewer: int, shape: Record) -> bool:
    """Return whether a shape is in view."""
    field_of_view = scene.config.fov_angle
    return not limited(scene, viewer) or in_view(scene.humans[viewer], field_of_view, shape)


@kernel
def sees_party(scene: RoomView, viewer: int, index: int) -> bool:
    """Return whether a group is in view."""
    party = scene.parties[index]
    return sees(scene, viewer, disc(party.x, party.y, scene.config.interaction_radius))


@kernel
def sees_person(scene: RoomView, viewer: int, row: int) -> bool:
    """Return whether somebody, or the group or pair that they are in, is in view."""
    return not limited(scene, viewer) or _sees_person(scene, viewer, scene.humans[row])


@subroutine
def _sees_person(scene: RoomView, viewer: int, human: Record) -> bool:
    if human.group != NONE:
        return sees_party(scene, viewer, human.group)
    if role_of(human) != PAIR:
        return sees(scene, viewer, disc(human.x, human.y, human.radius))
    laptop = scene.things[human.laptop]
    x, y = 0.5 * (laptop.x - human.x), 0.5 * (laptop.y - human.y)
    return sees(scene, viewer, disc(human.x + x, human.y + y, norm(x, y)))
