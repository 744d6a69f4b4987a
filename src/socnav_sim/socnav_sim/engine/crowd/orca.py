"""Optimal reciprocal collision avoidance (van den Berg, Guy, Lin and Manocha, 2011).

Each neighbour rules out a half-plane of velocities. The answer is the permitted velocity
nearest to the preferred one, found by an incremental linear program.
"""

import math
from typing import NamedTuple

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.crowd.neighbours import index_of
from socnav_sim.engine.geometry import INFINITY, clamp, cross, greater, lesser, shorten, unit
from socnav_sim.engine.scratch import MAX_NEIGHBOURS, Scratch
from socnav_sim.engine.state import Array, Record

PARALLEL = f32(1e-5)


class Mover(NamedTuple):
    """What `avoid_disc` reads of a person, a robot or a post."""

    x: float
    y: float
    vx: float
    vy: float


@kernel
def set_line(line: Record, x: float, y: float, dx: float, dy: float) -> None:
    """Permit the velocities to the left of the line through (x, y) with direction (dx, dy)."""
    line.x, line.y, line.dx, line.dy = x, y, dx, dy


@kernel
def violation(line: Record, vx: float, vy: float) -> float:
    """Return how far a velocity is on a line's forbidden side."""
    return cross(line.dx, line.dy, line.x - vx, line.y - vy)


@kernel
def tangent(x: float, y: float, radius: float, side: float) -> tuple[float, float]:
    """Return the direction that grazes a disc at (x, y): on its left for side 1, right for -1."""
    squared = x * x + y * y
    leg = math.sqrt(greater(squared - radius * radius, 0.0))
    scale = 1.0 / squared
    return (x * leg - side * y * radius) * scale, (y * leg + side * x * radius) * scale


@kernel
def avoid_disc(
    line: Record,
    own: Record,
    other: Record,
    radius: float,
    share: float,
    horizon: float,
    step: float,
) -> None:
    """Set the line that keeps two movers' centres `radius` apart for `horizon` seconds.

    `share` is `own`'s share of the avoidance. If they already overlap, the line separates
    them within one `step`. Both cases are worked out and one is picked, since which of them
    holds is too random for the processor to predict.
    """
    x, y = other.x - own.x, other.y - own.y
    vx, vy = own.vx - other.vx, own.vy - other.vy
    overlapping = x * x + y * y <= radius * radius
    rate = 1.0 / step if overlapping else 1.0 / horizon

    # The forbidden relative velocities form a cone whose tip is cut off by a disc.
    from_tip_x, from_tip_y = vx - rate * x, vy - rate * y
    squared = from_tip_x * from_tip_x + from_tip_y * from_tip_y
    ahead = from_tip_x * x + from_tip_y * y
    at_tip = overlapping | ((ahead < 0.0) & (ahead * ahead > radius * radius * squared))
    scale = 1.0 / math.sqrt(greater(squared, 1e-20))
    side = 1.0 if cross(x, y, from_tip_x, from_tip_y) > 0.0 else -1.0
    leg_x, leg_y = tangent(x, y, radius, side)
    dx = from_tip_y * scale if at_tip else side * leg_x
    dy = -from_tip_x * scale if at_tip else side * leg_y

    # Either boundary lies the tip's radius from the tip's centre, along its outward normal.
    push = share * (radius * rate - cross(dx, dy, from_tip_x, from_tip_y))
    set_line(line, own.vx - push * dy, own.vy + push * dx, dx, dy)


@kernel
def avoid_bodies(
    scratch: Scratch, lines: Array, keys: Array, own: Record, margin: float, horizon: float,
    step: float,
) -> None:  # fmt: skip
    """Set a line for each body in `keys`, keeping `margin` between surfaces.

    The bodies are first laid out field by field, and padded, so that vector instructions can
    work on eight at once. That overwrites a few lines past the last.
    """
    run, stride = scratch.columns, MAX_NEIGHBOURS
    for i in range(len(keys)):
        body = scratch.bodies[index_of(keys[i])]
        run[i], run[stride + i], run[2 * stride + i] = body.x, body.y, body.vx
        run[3 * stride + i], run[4 * stride + i] = body.vy, body.radius
        run[5 * stride + i] = body.share
    mover, radius = Mover(own.x, own.y, own.vx, own.vy), own.radius + margin
    for i in range((len(keys) + 7) // 8 * 8):
        other = Mover(run[i], run[stride + i], run[2 * stride + i], run[3 * stride + i])
        apart, share = radius + run[4 * stride + i], run[5 * stride + i]
        avoid_disc(lines[i], mover, other, apart, share, horizon, step)


@kernel
def _span(lines: Array, index: int, max_speed: float) -> tuple[float, float]:
    """Return the stretch of a line that the earlier lines and the speed limit allow."""
    line = lines[index]
    middle = -(line.x * line.dx + line.y * line.dy)
    room = middle * middle + max_speed * max_speed - (line.x * line.x + line.y * line.y)
    if room < 0.0:
        return INFINITY, -INFINITY
    low, high = middle - math.sqrt(room), middle + math.sqrt(room)
    for i in range(index):
        other = lines[i]
        turn = cross(line.dx, line.dy, other.dx, other.dy)
        offset = cross(other.dx, other.dy, line.x - other.x, line.y - other.y)
        meeting = offset / turn
        high = lesser(high, meeting if turn > PARALLEL else INFINITY)
        low = greater(low, meeting if turn < -PARALLEL else -INFINITY)
        low = INFINITY if (abs(turn) <= PARALLEL) & (offset < 0.0) else low
    return low, high


@kernel
def optimise(
    lines: Array, count: int, max_speed: float, want_x: float, want_y: float, outward: bool
) -> tuple[float, float, int]:
    """Return the best velocity and how many lines it meets, stopping at the first it cannot.

    The best is the nearest to (want_x, want_y) or, if `outward`, the farthest in that direction.
    """
    if outward:
        vx, vy = want_x * max_speed, want_y * max_speed
    else:
        vx, vy = shorten(want_x, want_y, max_speed)
    for i in range(count):
        line = lines[i]
        if violation(line, vx, vy) > 0.0:
            low, high = _span(lines, i, max_speed)
            if low > high:
                return vx, vy, i
            if outward:
                along = high if want_x * line.dx + want_y * line.dy > 0.0 else low
            else:
                along = clamp((want_x - line.x) * line.dx + (want_y - line.y) * line.dy, low, high)
            vx, vy = line.x + along * line.dx, line.y + along * line.dy
    return vx, vy, count


@subroutine
def _least_violating(
    lines: Array, projected: Array, hard: int, first: int, max_speed: float, vx: float, vy: float
) -> tuple[float, float]:
    """Return the velocity that meets the `hard` lines and least violates the worst other one."""
    worst = 0.0
    for i in range(hard):
        projected[i] = lines[i]
    for i in range(first, len(lines)):
        line = lines[i]
        if violation(line, vx, vy) <= worst:
            continue
        count = hard
        for j in range(hard, i):  # the velocities that violate this line and that one equally
            other = lines[j]
            turn = cross(line.dx, line.dy, other.dx, other.dy)
            if abs(turn) > PARALLEL:
                along = cross(other.dx, other.dy, line.x - other.x, line.y - other.y) / turn
                x, y = line.x + along * line.dx, line.y + along * line.dy
            elif line.dx * other.dx + line.dy * other.dy > 0.0:
                continue
            else:
                x, y = 0.5 * (line.x + other.x), 0.5 * (line.y + other.y)
            dx, dy = unit(other.dx - line.dx, other.dy - line.dy)
            set_line(projected[count], x, y, dx, dy)
            count += 1
        x, y, met = optimise(projected, count, max_speed, -line.dy, line.dx, True)
        if met == count:  # otherwise rounding made it fail, so keep the last answer
            vx, vy = x, y
        worst = violation(line, vx, vy)
    return vx, vy


@kernel
def solve(
    lines: Array, projected: Array, hard: int, max_speed: float, want_x: float, want_y: float
) -> tuple[float, float]:
    """Return the permitted velocity nearest to the wanted one.

    If none is permitted, all but the first `hard` lines give way, as little as they can.
    """
    vx, vy, met = optimise(lines, len(lines), max_speed, want_x, want_y, False)
    if met < len(lines):
        return _least_violating(lines, projected, hard, met, max_speed, vx, vy)
    return vx, vy


class Corner(NamedTuple):
    """An end of an edge, relative to the mover, with the directions of the edges that meet it."""

    x: float
    y: float
    convex: bool
    in_x: float
    in_y: float
    out_x: float
    out_y: float


@subroutine
def avoid_edges(
    lines: Array, edges: Array, keys: Array, own: Record, radius: float, horizon: float
) -> int:
    """Set a line for each edge in `keys`, nearest first, that needs one; return how many.

    They are chosen as the RVO2 library chooses them. Seen from outside, an edge runs from its left
    end to its right end. The velocities that reach it within the horizon form a shape with a near
    side, a rounded corner at each end, and two legs. The line touches that shape at the point
    nearest to the current velocity.
    """
    count, rate = 0, 1.0 / horizon
    for key in keys:
        edge = edges[index_of(key)]
        if edge.radius > 0.0:
            post = Mover(edge.x, edge.y, 0.0, 0.0)
            avoid_disc(lines[count], own, post, radius + edge.radius, 1.0, horizon, horizon)
            count += 1
            continue
        x, y, dx, dy = edge.x - own.x, edge.y - own.y, edge.dx, edge.dy
        end_x, end_y = x + edge.length * dx, y + edge.length * dy
        left = Corner(x, y, edge.convex_start, edge.previous_dx, edge.previous_dy, dx, dy)
        right = Corner(end_x, end_y, edge.convex_end, dx, dy, edge.next_dx, edge.next_dy)
        if not _already_avoided(lines[:count], left, right, radius, rate):
            count += _avoid_edge(lines[count], left, right, edge.length, own, radius, rate)
    return count


@kernel
def _already_avoided(lines: Array, left: Corner, right: Corner, radius: float, rate: float) -> bool:
    depth = rate * radius - PARALLEL
    for line in lines:
        if (violation(line, rate * left.x, rate * left.y) >= depth) & (
            violation(line, rate * right.x, rate * right.y) >= depth
        ):
            return True
    return False


@kernel
def _avoid_edge(
    line: Record,
    left: Corner,
    right: Corner,
    length: float,
    own: Record,
    radius: float,
    rate: float,
) -> bool:
    """Set `line` and return True, unless the edge is left to a neighbouring one."""
    dx, dy = left.out_x, left.out_y
    along = -(left.x * dx + left.y * dy)
    one_corner = abs(cross(dx, dy, left.x, left.y)) <= radius  # seen end-on
    if one_corner:
        if 0.0 <= along <= length:  # touching the side: never move further in
            set_line(line, 0.0, 0.0, -dx, -dy)
            return True
        corner = left if along < 0.0 else right
        if not corner.convex:
            return False
        if corner.x * corner.x + corner.y * corner.y <= radius * radius:  # touching the corner
            normal_x, normal_y = unit(corner.x, corner.y)
            set_line(line, 0.0, 0.0, -normal_y, normal_x)
            return along < 0.0 or cross(corner.x, corner.y, corner.out_x, corner.out_y) >= 0.0
        left = right = corner

    left_x, left_y = tangent(left.x, left.y, radius, 1.0) if left.convex else (-dx, -dy)
    right_x, right_y = tangent(right.x, right.y, radius, -1.0) if right.convex else (dx, dy)
    # A leg may not point into the next edge. It then runs along it, and that edge sets the line.
    own_left = not (left.convex and cross(left_x, left_y, -left.in_x, -left.in_y) >= 0.0)
    own_right = not (right.convex and cross(right_x, right_y, right.out_x, right.out_y) <= 0.0)
    if not own_left:
        left_x, left_y = -left.in_x, -left.in_y
    if not own_right:
        right_x, right_y = right.out_x, right.out_y

    # The velocity, from the centre of each rounded corner.
    ax, ay = own.vx - rate * left.x, own.vy - rate * left.y
    bx, by = own.vx - rate * right.x, own.vy - rate * right.y
    on_side = 0.5 if one_corner else (ax * dx + ay * dy) / (rate * length)
    on_left, on_right = ax * left_x + ay * left_y, bx * right_x + by * right_y
    if on_left < 0.0 and (on_side < 0.0 or (one_corner and on_right < 0.0)):
        line_x, line_y = unit(ay, -ax)
        return _touch(line, left, line_x, line_y, radius, rate)
    if on_side > 1.0 and on_right < 0.0:
        line_x, line_y = unit(by, -bx)
        return _touch(line, right, line_x, line_y, radius, rate)

    to_side = INFINITY if one_corner or not 0.0 <= on_side <= 1.0 else abs(cross(dx, dy, ax, ay))
    to_left = INFINITY if on_left < 0.0 else abs(cross(left_x, left_y, ax, ay))
    to_right = INFINITY if on_right < 0.0 else abs(cross(right_x, right_y, bx, by))
    if to_side <= to_left and to_side <= to_right:
        return _touch(line, left, -left.out_x, -left.out_y, radius, rate)
    if to_left <= to_right:
        return own_left and _touch(line, left, left_x, left_y, radius, rate)
    return own_right and _touch(line, right, -right_x, -right_y, radius, rate)


@kernel
def _touch(line: Record, corner: Corner, dx: float, dy: float, radius: float, rate: float) -> bool:
    """Set the line with the given direction that touches a rounded corner."""
    set_line(line, rate * (corner.x - radius * dy), rate * (corner.y + radius * dx), dx, dy)
    return True
