"""Plane geometry on scalars, for compiled code. Angles are in radians."""

import math

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.state import Array, Record

PI = f32(math.pi)
TAU = f32(math.tau)
INFINITY = f32(math.inf)


@kernel
def lesser(a: float, b: float) -> float:
    """Return the smaller number in one instruction, where `min` would also test for NaN."""
    return a if a < b else b  # noqa: FURB136


@kernel
def greater(a: float, b: float) -> float:
    """Return the larger number in one instruction."""
    return a if a > b else b  # noqa: FURB136


@kernel
def clamp(value: float, low: float, high: float) -> float:
    """Return `value` limited to the range from `low` to `high`. NaN gives `low`."""
    return lesser(greater(value, low), high)


@kernel
def floor(value: float) -> int:
    """Round down without a call. Numba compiles `math.floor` to one, which spills all registers."""
    whole = i64(value)
    return whole - i64(value < f32(whole))


@kernel
def norm(x: float, y: float) -> float:
    """Return a vector's length."""
    return math.sqrt(x * x + y * y)


@kernel
def cross(ax: float, ay: float, bx: float, by: float) -> float:
    """Return the 2D cross product, which is positive if b points to the left of a."""
    return ax * by - ay * bx


@kernel
def shorten(x: float, y: float, longest: float) -> tuple[float, float]:
    """Return the vector, scaled down if it is longer than `longest`."""
    squared = x * x + y * y
    if squared <= longest * longest:
        return x, y
    scale = longest / math.sqrt(squared)
    return x * scale, y * scale


@kernel
def unit(x: float, y: float) -> tuple[float, float]:
    """Return the unit vector in the same direction, or (0, 0) for a zero vector."""
    scale = 1.0 / greater(norm(x, y), 1e-12)
    return x * scale, y * scale


@kernel
def rotate(x: float, y: float, cos: float, sin: float) -> tuple[float, float]:
    """Rotate a vector anticlockwise. With `-sin`, express it in a frame with that heading."""
    return x * cos - y * sin, x * sin + y * cos


@kernel
def wrap(angle: float) -> float:
    """Return an angle wrapped to the range from -pi to pi."""
    return angle - TAU * f32(floor(angle * (1.0 / TAU) + 0.5))


@kernel
def bearing(x: float, y: float) -> float:
    """Return a vector's direction to within 2e-5, several times faster than `math.atan2`.

    The polynomial is 4.4.49 in Abramowitz and Stegun's handbook.
    """
    ratio = lesser(abs(x), abs(y)) / greater(greater(abs(x), abs(y)), 1e-30)
    z = ratio * ratio
    angle = ratio * (0.999866 + z * (-0.3302995 + z * (0.180141 + z * (-0.085133 + z * 0.0208351))))
    angle = 0.5 * PI - angle if abs(y) > abs(x) else angle
    angle = PI - angle if x < 0.0 else angle
    return -angle if y < 0.0 else angle


@kernel
def offset_from_segment(
    x: float, y: float, dx: float, dy: float, length: float
) -> tuple[float, float]:
    """Return the vector to (x, y) from the nearest point of a segment that starts at the origin."""
    along = clamp(x * dx + y * dy, 0.0, length)
    return x - along * dx, y - along * dy


@kernel
def offset_from_edge(edge: Record, x: float, y: float) -> tuple[float, float]:
    """Return the vector to a point from the nearest point of an edge, or a cylinder's axis."""
    return offset_from_segment(x - edge.x, y - edge.y, edge.dx, edge.dy, edge.length)


@kernel
def edge_distance(edge: Record, x: float, y: float) -> float:
    """Return the distance from a point to an edge's surface."""
    away_x, away_y = offset_from_edge(edge, x, y)
    return norm(away_x, away_y) - edge.radius


@kernel
def faces(edge: Record, x: float, y: float) -> bool:
    """Return whether a point is on an edge's outer side, as it always is for a cylinder."""
    return bool((cross(edge.dx, edge.dy, x - edge.x, y - edge.y) < 0.0) | (edge.radius > 0.0))


@kernel
def edge_crosses(edge: Record, x: float, y: float, to_x: float, to_y: float) -> bool:
    """Return whether a straight edge crosses the segment between two points."""
    dx, dy, x, y = to_x - x, to_y - y, edge.x - x, edge.y - y
    turn = cross(dx, dy, edge.dx, edge.dy)
    start, near = cross(dx, dy, x, y), cross(x, y, edge.dx, edge.dy)
    return bool((start * (start + edge.length * turn) <= 0.0) & (near * (near - turn) < 0.0))


@kernel
def edge_blocks(
    edge: Record, x: float, y: float, dx: float, dy: float, length: float, margin: float
) -> bool:
    """Return whether an edge crosses, or comes within `margin` of, a segment from (x, y)."""
    margin += edge.radius
    # In the segment's frame it is the x axis from 0 to `length`.
    start_x, start_y = rotate(edge.x - x, edge.y - y, dx, -dy)
    along_x, along_y = rotate(edge.dx, edge.dy, dx, -dy)
    end_x, end_y = start_x + edge.length * along_x, start_y + edge.length * along_y
    if (
        (lesser(start_y, end_y) > margin)
        | (greater(start_y, end_y) < -margin)
        | (lesser(start_x, end_x) > length + margin)
        | (greater(start_x, end_x) < -margin)
    ):
        return False
    if start_y * end_y <= 0.0 and 0.0 <= start_x - start_y * along_x / along_y <= length:
        return True
    ax, bx = start_x - clamp(start_x, 0.0, length), end_x - clamp(end_x, 0.0, length)
    cx, cy = offset_from_segment(-start_x, -start_y, along_x, along_y, edge.length)
    ex, ey = offset_from_segment(length - start_x, -start_y, along_x, along_y, edge.length)
    nearest = lesser(
        lesser(ax * ax + start_y * start_y, bx * bx + end_y * end_y),
        lesser(cx * cx + cy * cy, ex * ex + ey * ey),
    )
    return nearest < margin * margin


@kernel
def within(box: Array, x: float, y: float) -> bool:
    """Return whether a point is inside a box (min_x, min_y, max_x, max_y)."""
    return bool(box[0] < x < box[2] and box[1] < y < box[3])


@kernel
def any_within(bodies: Array, skip: int, x: float, y: float, room: float, seconds: float) -> bool:
    """Return whether any active body but `skip` will be within `room` of a point in `seconds`."""
    for i in range(len(bodies)):
        body = bodies[i]
        distance = norm(body.x + seconds * body.vx - x, body.y + seconds * body.vy - y)
        if i != skip and body.active and distance < room + body.radius:
            return True
    return False


@subroutine
def obstacle_distance(obstacle: Record, x: float, y: float) -> float:
    """Return the distance from a point to an obstacle's outline, negative inside it."""
    x, y = x - obstacle.x, y - obstacle.y
    if obstacle.round:
        return norm(x, y) - 0.5 * obstacle.length
    x, y = rotate(x, y, math.cos(obstacle.yaw), -math.sin(obstacle.yaw))
    x, y = abs(x) - 0.5 * obstacle.length, abs(y) - 0.5 * obstacle.width
    return norm(greater(x, 0.0), greater(y, 0.0)) + lesser(greater(x, y), 0.0)
