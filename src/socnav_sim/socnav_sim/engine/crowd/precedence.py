"""Who avoids whom: people who are bound the same way queue, and merge like a zip.

Were the avoiding shared, as ORCA shares it, two people would both slow down before a door, and a
crowd would form an arch there. The constants are fitted to measured flows through doors.
"""

from typing import NamedTuple

from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.crowd.neighbours import index_of
from socnav_sim.engine.crowd.orca import avoid_disc, set_line
from socnav_sim.engine.geometry import INFINITY, cross, greater, lesser, rotate, shorten, unit
from socnav_sim.engine.scratch import MAX_NEIGHBOURS, Scratch
from socnav_sim.engine.state import Array, Record

_SAME_WAY = f32(-0.2)  # the least cosine between two people's onward directions
_MARGIN, _QUEUE_MARGIN = f32(0.1), f32(0.045)  # metres kept from others, and from those in a queue
_QUEUE_HORIZON = f32(0.6)  # a share of the usual one
_HEADWAY = f32(0.1)  # seconds in which the free distance to the person ahead may be used up
_MERGING = f32(0.2)  # metres of free distance for each metre until two paths have merged
_ANY_SPEED = f32(100.0)  # m/s
_QUEUE_PATIENCE = f32(15.0)  # seconds; ends a ring of people who wait for each other


class Neighbour(NamedTuple):
    """The fields of a body that decide how it is avoided."""

    x: float
    y: float
    vx: float
    vy: float
    radius: float
    share: float
    onward_x: float
    onward_y: float


@kernel
def _on_route(body: Record) -> bool:
    return bool((body.onward_x != 0.0) | (body.onward_y != 0.0))


@kernel
def _same_way(own: Record, other: Record) -> bool:
    """Return whether two people are following their routes in roughly the same direction."""
    cosine = own.onward_x * other.onward_x + own.onward_y * other.onward_y
    return bool(_on_route(own) & _on_route(other) & (cosine > _SAME_WAY))


@kernel
def _one_gives_way(own: Record, other: Record) -> bool:
    return bool((_on_route(own) != _on_route(other)) & (other.share < 1.0))


@kernel
def goes_first(own: Record, other: Record) -> bool:
    """Return whether a walker leaves the avoiding to one who is behind them, or who gives way."""
    x, y = other.x - own.x, other.y - own.y
    behind = x * (own.onward_x + other.onward_x) + y * (own.onward_y + other.onward_y) < 0.0
    return bool((_same_way(own, other) & behind) | (_one_gives_way(own, other) & _on_route(own)))


@kernel
def _room_behind(own: Record, other: Record) -> float:
    """Return the free distance to somebody who is ahead, or who will be once the paths merge."""
    dx, dy = unit(own.onward_x + other.onward_x, own.onward_y + other.onward_y)
    ahead, beside = rotate(other.x - own.x, other.y - own.y, dx, -dy)
    apart = own.radius + other.radius + _QUEUE_MARGIN
    closing = cross(dx, dy, own.onward_x, own.onward_y) * (2.0 if beside >= 0.0 else -2.0)
    until_merged = greater(abs(beside) - 0.5 * apart, 0.0) / greater(closing, 0.02)
    leads = _same_way(own, other) & (ahead > 0.0)
    return ahead + _MERGING * until_merged - apart if leads else INFINITY


@kernel
def _avoid(line: Record, own: Neighbour, other: Neighbour, horizon: float, step: float) -> None:
    alike = _same_way(own, other)
    apart = own.radius + other.radius + (_QUEUE_MARGIN if alike else _MARGIN)
    share = 1.0 if alike | _one_gives_way(own, other) else other.share
    avoid_disc(line, own, other, apart, share, horizon * (_QUEUE_HORIZON if alike else 1.0), step)
    away = _ANY_SPEED * f32(goes_first(own, other))  # a line so far off permits everything
    set_line(line, line.x + away * line.dy, line.y - away * line.dx, line.dx, line.dy)


@kernel
def avoid_people(
    scratch: Scratch, lines: Array, keys: Array, body: Record, horizon: float, step: float
) -> float:
    """Set an ORCA line for each body in `keys`, and return the free distance ahead in a queue.

    As in `avoid_bodies`, they are laid out field by field and padded, for vector instructions.
    """
    run, n = scratch.columns, MAX_NEIGHBOURS
    for i in range(len(keys)):
        near = scratch.bodies[index_of(keys[i])]
        run[i], run[n + i], run[2 * n + i], run[3 * n + i] = near.x, near.y, near.vx, near.vy
        run[4 * n + i], run[5 * n + i] = near.radius, near.share
        run[6 * n + i], run[7 * n + i] = near.onward_x, near.onward_y
    own = Neighbour(
        body.x, body.y, body.vx, body.vy, body.radius, body.share, body.onward_x, body.onward_y
    )
    for i in range((len(keys) + 7) // 8 * 8):
        other = Neighbour(
            run[i], run[n + i], run[2 * n + i], run[3 * n + i],
            run[4 * n + i], run[5 * n + i], run[6 * n + i], run[7 * n + i],
        )  # fmt: skip
        _avoid(lines[i], own, other, horizon, step)
        run[8 * n + i] = _room_behind(own, other)
    room = INFINITY
    for i in range(len(keys)):
        room = lesser(room, run[8 * n + i])
    return room


@kernel
def room_ahead(scratch: Scratch, keys: Array, own: Record) -> float:
    """Return the free distance ahead in a queue, for a walker who needs no ORCA lines."""
    room = INFINITY
    for key in keys:
        room = lesser(room, _room_behind(own, scratch.bodies[index_of(key)]))
    return room


@kernel
def keep_headway(human: Record, room: float, step: float) -> None:
    """Cut a walker's preferred speed, to fall in behind somebody who is `room` ahead."""
    patient = human.held < _QUEUE_PATIENCE
    limit = greater(room, 0.0) / greater(_HEADWAY, step) if patient else INFINITY
    human.queuing = limit < 0.7 * human.pace
    human.want_vx, human.want_vy = shorten(human.want_vx, human.want_vy, limit)
