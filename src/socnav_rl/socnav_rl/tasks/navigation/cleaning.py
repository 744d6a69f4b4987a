"""The clean scan: from the ranges that any driver sends to ranges with one meaning.

A clean range is a distance, +inf for open ground, -inf for something too near to measure, or NaN
where the lidar cannot see. Training, the nodes and `socnav bag` all pass their scans through here.
"""

import math

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import INFINITY, bearing, cross, greater, lesser, norm, rotate
from socnav_sim.engine.sensors.lidar import Beams
from socnav_sim.engine.state import Array, Record

_BLIND = f32(math.nan)
_UNSET = f32(-1.0)
_LARGEST_CODE = f32(0.02)  # metres; Hokuyo's drivers pass error codes on as a few millimetres
_OWN_PARTS = f32(0.8)  # share of the robot's radius within which a return is of the robot itself
_WIDEST_SHADOW = f32(math.radians(20))  # of a post or an antenna; a wider one stays blind
_WIDEST_DROPOUT = f32(math.radians(8))  # a TurtleBot 4's rear posts give no return over 7°
_LONGEST_DROPOUT = f32(0.2)  # metres between its two ends; no robot fits through that
_ROUNDING = f32(1e-5)


@kernel
def clean_scan(
    robot: Record, x: float, y: float, beams: Beams, raw: Array, out: Array, bridge: bool
) -> None:
    """Write the clean ranges of a lidar at (x, y) on a ROBOT.

    Zero, NaN, an error code and a range beyond the lidar's all mean that nothing came back. That
    is open ground, unless it lies in the robot's blind sector. With `bridge`, short gaps in a
    surface and narrow shadows of the robot are closed.
    """
    nearest, farthest, gaps = robot.lidar_min_range, robot.lidar_range, 0
    rim, inner = robot.radius * robot.radius, (_OWN_PARTS * robot.radius) ** 2
    for i in range(len(raw)):
        reading, too_near = raw[i], raw[i] == -INFINITY
        reach = greater(reading, nearest) if too_near else reading
        square = (x + reach * beams.cos[i]) ** 2 + (y + reach * beams.sin[i]) ** 2
        # REP 117 discards a range below the least. Outside the robot, it is safer to believe it.
        measured = (reading > _LARGEST_CODE) & ((reading >= nearest) | (square > rim))
        returned = too_near | (measured & (reading < farthest))
        own = square < (rim if too_near else inner)
        out[i] = (_BLIND if own else reading) if returned else INFINITY
        gaps += own | (not returned)
    if bridge and 0 < gaps < len(raw):
        _bridge_gaps(beams, out)
    if robot.blind_width > 0.0:
        cos, sin = math.cos(robot.blind_centre), math.sin(robot.blind_centre)
        edge = math.cos(0.5 * robot.blind_width)
        for i in range(len(raw)):
            inside = beams.cos[i] * cos + beams.sin[i] * sin
            # The simulator's own NaN counts on the sector's very edge too, however that rounds.
            hidden = (inside > edge) | ((inside > edge - _ROUNDING) & (raw[i] != raw[i]))
            out[i] = _BLIND if hidden else out[i]


@kernel
def is_full_circle(beams: Beams) -> bool:
    """Return whether the last of two or more beams is next to the first."""
    cos, sin = beams.cos, beams.sin
    return norm(cos[-1] - cos[0], sin[-1] - sin[0]) < 1.5 * norm(cos[1] - cos[0], sin[1] - sin[0])


@subroutine
def _bridge_gaps(beams: Beams, ranges: Array) -> None:
    """Give a narrow shadow of the robot, or a dropout within a surface, its nearer neighbour.

    Otherwise a post would stop the robot, and a few failed beams would cut a wall into legs.
    """
    count, cos, sin = len(ranges), beams.cos, beams.sin
    spacing = norm(cos[1] - cos[0], sin[1] - sin[0])
    all_round = is_full_circle(beams)
    for first in range(count):
        if ranges[first] < INFINITY or (first == 0 and not all_round):
            continue
        before, shadow = ranges[first - 1], ranges[first] != ranges[first]
        if before != before or (before == INFINITY and not shadow):  # the gap began earlier
            continue
        end = first + 1
        widest = (_WIDEST_SHADOW if shadow else _WIDEST_DROPOUT) / spacing
        while f32(end - first) <= widest and _continues(ranges[end % count], shadow):
            end += 1
        after, width = ranges[end % count], f32(end - first + 1) * spacing
        if f32(end - first) > widest or after != after or (end >= count and not all_round):
            continue
        if shadow or norm(after - before, before * width) < _LONGEST_DROPOUT:
            for i in range(first, end):
                ranges[i % count] = lesser(before, after)


@kernel
def _continues(reading: float, shadow: bool) -> bool:
    return bool(reading != reading if shadow else reading == INFINITY)


@kernel
def deskew(beams: Beams, motion: Array, clockwise: bool, ranges: Array, out: Array) -> None:
    """Write clean ranges as they would be if every beam had been measured at the sweep's end.

    `motion` is how far the lidar moved in x and y during the sweep, and the angle that it turned
    by. The first beam is the oldest, or the last if the lidar is `clockwise`.
    """
    count, cos, sin = len(ranges), beams.cos, beams.sin
    still = count < 2 or (motion[0] == 0.0 and motion[1] == 0.0 and motion[2] == 0.0)
    for i in range(count):
        out[i] = ranges[i] if still or ranges[i] != ranges[i] else _UNSET
    if still:
        return
    step = math.asin(cross(cos[0], sin[0], cos[1], sin[1]))
    all_round = is_full_circle(beams)
    for i in range(count):
        age, reading = f32(i if clockwise else count - 1 - i) / f32(count - 1), ranges[i]
        angle = -age * motion[2]
        if abs(reading) < INFINITY:
            ahead, aside = rotate(age * motion[0], age * motion[1], cos[i], -sin[i])
            angle += bearing(reading - ahead, -aside)
            reading = norm(reading - ahead, aside)
        place = i + math.floor(angle / step + 0.5)
        place = place % count if all_round else place
        if reading == reading and 0 <= place < count:
            out[place] = reading if out[place] == _UNSET else lesser(reading, out[place])
    for i in range(count):  # a beam that nothing has moved to takes its neighbour's, or its own
        if out[i] == _UNSET:
            out[i] = out[i - 1] if i and out[i - 1] == out[i - 1] else ranges[i]
