"""Who avoids whom: people who are bound the same way queue, and merge like a zip.

Were the avoiding shared, as ORCA shares it, two people would both slow down before a door, and a
crowd would form an arch there. The constants are fitted to measured flows through doors.
"""

import math

from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.crowd.neighbours import index_of, squared_distance_of
from socnav_sim.engine.crowd.orca import list_body
from socnav_sim.engine.geometry import INFINITY, cross, greater, lesser, rotate, shorten, unit
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import Array, Record

_SAME_WAY = f32(-0.2)  # the least cosine between two people's onward directions
_MARGIN, _QUEUE_MARGIN = f32(0.1), f32(0.045)  # metres kept from others, and from those in a queue
_QUEUE_HORIZON = f32(0.6)  # a share of the usual one
_QUEUE_RANGE = f32(2.5)  # metres
_HEADWAY = f32(0.1)  # seconds in which the free distance to the person ahead may be used up
_MERGING = f32(0.2)  # metres of free distance for each metre until two paths have merged
_QUEUE_PATIENCE = f32(15.0)  # seconds; ends a ring of people who wait for each other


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
def list_people_to_avoid(scratch: Scratch, own: Record, people: Array, horizon: float) -> int:
    """List for ORCA the neighbours whom a walker has to avoid, and return how many there are."""
    count = 0
    for key in people:
        other = scratch.bodies[index_of(key)]
        alike = _same_way(own, other)
        apart = own.radius + other.radius + (_QUEUE_MARGIN if alike else _MARGIN)
        share = 1.0 if alike | _one_gives_way(own, other) else other.share
        ahead = horizon * (_QUEUE_HORIZON if alike else 1.0)
        list_body(scratch, count, other, apart, share, ahead)
        count += not goes_first(own, other)
    return count


@kernel
def keep_headway(scratch: Scratch, human: Record, own: Record, people: Array, step: float) -> None:
    """Cut a walker's preferred speed, to fall in behind those who are ahead or about to merge."""
    room = INFINITY
    for key in people:
        if squared_distance_of(key) > _QUEUE_RANGE * _QUEUE_RANGE:
            break
        other = scratch.bodies[index_of(key)]
        if _same_way(own, other):
            dx, dy = unit(own.onward_x + other.onward_x, own.onward_y + other.onward_y)
            ahead, beside = rotate(other.x - own.x, other.y - own.y, dx, -dy)
            apart = own.radius + other.radius + _QUEUE_MARGIN
            closing = 2.0 * cross(dx, dy, own.onward_x, own.onward_y) * math.copysign(1.0, beside)
            until_merged = greater(abs(beside) - 0.5 * apart, 0.0) / greater(closing, 0.02)
            room = lesser(
                room, ahead + _MERGING * until_merged - apart if ahead > 0.0 else INFINITY
            )
    limit = (
        greater(room, 0.0) / greater(_HEADWAY, step) if human.held < _QUEUE_PATIENCE else INFINITY
    )
    human.queuing = limit < 0.7 * human.pace
    human.want_vx, human.want_vy = shorten(human.want_vx, human.want_vy, limit)
