"""The clean scan: from the ranges that any driver sends to ranges with one meaning.

A clean range is a distance, +inf for open ground, -inf for something too near to measure, or NaN
where the lidar cannot see. Training, the nodes and `socnav bag` all pass their scans through here.
"""

import math

import numpy as np

from socnav_rl.tasks.navigation.percept import PerceptScratch
from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import INFINITY, bearing, cross, greater, lesser, norm, rotate
from socnav_sim.engine.sensors.lidar import Beams
from socnav_sim.engine.sensors.poses import compose, load
from socnav_sim.engine.sensors.timing import beam_age, lidar_motion
from socnav_sim.engine.state import Array, Record

_BLIND = f32(math.nan)
_UNSET, _OPEN = INFINITY, f32(1e30)  # in `deskew`: a beam with no reading yet, and with no return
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
def is_skewed(robot: Record) -> bool:
    """Return whether a ROBOT has moved since the first beam of its scan."""
    moved = False
    for axis in range(3):
        moved |= (robot.sweep_motion[axis] != 0.0) | (robot.since_scan[axis] != 0.0)
    return moved


@subroutine
def deskew(
    robot: Record, x: float, y: float, beams: Beams, scratch: PerceptScratch, ranges: Array
) -> None:
    """Change the clean ranges of a lidar at (x, y) on a ROBOT to those of a scan made just now.

    The robot has made `sweep_motion` during the sweep, and `since_scan` after it.
    """
    count, cos, sin = len(ranges), beams.cos, beams.sin
    newest = lidar_motion(load(robot.since_scan), x, y)
    oldest = lidar_motion(compose(load(robot.sweep_motion), load(robot.since_scan)), x, y)
    per_radian = 1.0 / math.asin(cross(cos[0], sin[0], cos[1], sin[1]))
    first_beam, clockwise = robot.lidar_first_beam, robot.lidar_clockwise
    moved, places, out = scratch.xs, scratch.sectors, scratch.squares
    whole = f32(count)
    turn = whole if is_full_circle(beams) else 0.0
    for i in range(count):
        age, reading = beam_age(i, count, first_beam, clockwise), ranges[i]
        dx, dy = _between(newest[0], oldest[0], age), _between(newest[1], oldest[1], age)
        ahead, aside = rotate(dx, dy, cos[i], -sin[i])
        angle = bearing(reading - ahead, -aside) if abs(reading) < INFINITY else 0.0
        angle -= _between(newest[2], oldest[2], age)
        place = f32(np.int32(i)) + 0.5 + angle * per_radian
        place += turn if place < 0.0 else -turn if place >= whole else 0.0
        kept = (reading == reading) & (place >= 0.0) & (place < whole)
        places[i] = np.int32(place if kept else whole)  # a spare entry takes the others
        moved[i] = reading if reading == -INFINITY else norm(reading - ahead, aside)
    for i in range(count):
        out[i] = ranges[i] if ranges[i] != ranges[i] else _UNSET
    for i in range(count):
        target = np.uint32(places[i])
        out[target] = lesser(lesser(moved[i], _OPEN), out[target])
    for i in range(count):  # a beam that nothing has moved to takes its neighbour's, or its own
        if out[i] == _UNSET:
            out[i] = out[i - 1] if i and out[i - 1] == out[i - 1] else ranges[i]
    for i in range(count):
        ranges[i] = INFINITY if out[i] == _OPEN else out[i]


@kernel
def _between(first: float, second: float, share: float) -> float:
    return first + share * (second - first)
