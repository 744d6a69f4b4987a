"""The limiter between a policy and the wheels, in training as on a real robot.

It clamps a command to the robot's speed and acceleration. It then simulates the commands that
are still on their way to the wheels, one period of this one, and full braking. If the robot would
not stop short of everything in the scan, it tries slower commands, and at last a stop, which the
previous check has shown to be safe. The robot may always turn on the spot, and may never move in a
direction in which the lidar has no reading.
"""

import math

from socnav_rl.tasks.navigation.cleaning import is_full_circle
from socnav_rl.tasks.navigation.percept import IN_FLIGHT, Percept, PerceptScratch
from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import clamp, cross, greater, lesser, norm, rotate, shorten, unit
from socnav_sim.engine.robot import limit_velocity
from socnav_sim.engine.state import Array, Record

MARGIN = f32(0.05)  # metres kept from every scan point
_RANGE_MARGIN = f32(0.02)  # metres kept beyond the lidar's minimum range
_BODY_OVER_LEG = f32(0.2)  # extra metres kept from a leg, since the body overhangs it
_THIN = f32(0.4)  # metres; the width of two legs side by side
_JUMP = f32(0.15)  # metres between neighbouring ranges at which a new segment begins
_BRAKING = f32(0.8)  # share of the greatest deceleration that is counted on
_TIME_STEP = f32(0.05)  # seconds between the predicted poses
_LONGEST_STOP = 2000  # time steps
_VIEW = f32(math.sqrt(0.5))  # the lidar must see 45° to either side of the direction of travel
_SLICES = 23  # each slice of that view needs a reading, so that no gap can hide a nearby leg


@kernel
def _reading(percept: Percept, beam: int) -> float:
    """Return a beam's range; it is infinite with no reading, or past either end."""
    if not 0 <= beam < len(percept.scan) or math.isnan(percept.scan[beam]):
        return f32(math.inf)
    return greater(percept.scan[beam], percept.ego.min_range)


@kernel
def _point(percept: Percept, beam: int) -> tuple[float, float]:
    ego, reading = percept.ego, _reading(percept, beam)
    cos, sin = percept.beams.cos[beam], percept.beams.sin[beam]
    return ego.laser_x + reading * cos, ego.laser_y + reading * sin


@kernel
def _is_leg(percept: Percept, first: int, last: int) -> bool:
    """Return whether a segment is narrow, and is not just the visible end of a hidden surface."""
    (x, y), (last_x, last_y) = _point(percept, first), _point(percept, last)
    before = _reading(percept, first - 1) - _reading(percept, first)
    after = _reading(percept, last + 1) - _reading(percept, last)
    return norm(last_x - x, last_y - y) <= _THIN and lesser(before, after) > -2.0 * _BODY_OVER_LEG


@kernel
def _gather_points(percept: Percept, scratch: PerceptScratch, travel: float) -> int:
    """List the points that matter within `travel`, each with how near the robot's centre may come.

    A point that is already nearer than its margin must only come no nearer.
    """
    ego, count, beam = percept.ego, 0, 0
    narrow, unseen = ego.radius + MARGIN, ego.min_range + _RANGE_MARGIN
    near = travel + greater(narrow, unseen) + _BODY_OVER_LEG + norm(ego.laser_x, ego.laser_y)
    while beam < len(percept.scan):
        if not percept.scan[beam] < near:
            beam += 1
            continue
        first = last = beam
        while abs(_reading(percept, first - 1) - _reading(percept, first)) < _JUMP:
            first -= 1
        while abs(_reading(percept, last + 1) - _reading(percept, last)) < _JUMP:
            last += 1
        leg = ego.sees_legs and _is_leg(percept, first, last)
        margin = narrow + (_BODY_OVER_LEG if leg else 0.0)
        for i in range(beam, last + 1):
            x, y = _point(percept, i)
            offset = ego.laser_x * percept.beams.cos[i] + ego.laser_y * percept.beams.sin[i]
            radius = greater(margin, offset + unseen)
            scratch.xs[count], scratch.ys[count] = x, y
            scratch.squares[count] = lesser(radius * radius, x * x + y * y - 1e-5)
            count += x * x + y * y < (travel + radius) ** 2
        beam = last + 1
    return count


@kernel
def _sees_all_round(percept: Percept) -> bool:
    scan, gaps = percept.scan, 0
    for i in range(len(scan)):
        gaps += scan[i] != scan[i]
    return gaps == 0 and len(scan) > 4 and is_full_circle(percept.beams)


@subroutine
def _in_view(percept: Percept, forward: float, leftward: float) -> bool:
    cos, sin, scan, seen = percept.beams.cos, percept.beams.sin, percept.scan, 0
    if len(scan) < 2:
        return False
    dx, dy = unit(forward, leftward)
    spacing = greater(norm(cos[1] - cos[0], sin[1] - sin[0]), 1e-6)
    slices = max(min(int(1.9 * _VIEW / spacing), _SLICES), 1)  # a sparse lidar has fewer
    for i in range(len(scan)):
        place = 1.0 + f32(slices) * (0.5 + cross(dx, dy, cos[i], sin[i]) * (0.5 / _VIEW))
        slot = int(clamp(place, 0.0, f32(slices + 1)))
        seen |= ((cos[i] * dx + sin[i] * dy > 0.0) & (scan[i] == scan[i])) << slot
    wanted = (1 << slices) - 1
    return (seen >> 1) & wanted == wanted


@subroutine
def _can_stop(
    percept: Percept,
    scratch: PerceptScratch,
    count: int,
    all_round: bool,
    forward: float,
    leftward: float,
    yaw_rate: float,
) -> bool:
    """Follow the robot through its delay, this command and braking; return whether all is clear."""
    ego, x, y, yaw = percept.ego, 0.0, 0.0, 0.0
    vx, vy, turning = ego.forward, ego.leftward, ego.yaw_rate
    for step in range(_LONGEST_STOP if count or not all_round else 0):
        early = ego.delay - (f32(step) + 0.5) * _TIME_STEP
        to_x, to_y, to_turning, effort = forward, leftward, yaw_rate, _TIME_STEP
        if early > 0.0:
            sent = ego.sent[min(int(early / ego.period), IN_FLIGHT - 1)]
            to_x, to_y, to_turning = sent[0], sent[1], sent[2]
        elif early < -greater(ego.period, _TIME_STEP):
            if vx == 0.0 and vy == 0.0:
                break
            to_x, to_y, to_turning, effort = 0.0, 0.0, 0.0, _BRAKING * _TIME_STEP
        change_x, change_y = shorten(to_x - vx, to_y - vy, ego.max_acceleration * effort)
        most = ego.max_yaw_acceleration * _TIME_STEP
        change = clamp(to_turning - turning, -most, most)
        turned = (turning + 0.5 * change) * _TIME_STEP
        middle = yaw + 0.5 * turned
        dx, dy = rotate(
            vx + 0.5 * change_x, vy + 0.5 * change_y, math.cos(middle), math.sin(middle)
        )
        x, y, yaw = x + dx * _TIME_STEP, y + dy * _TIME_STEP, yaw + turned
        vx, vy, turning = vx + change_x, vy + change_y, turning + change
        touching = 0
        for i in range(count):
            touching += (scratch.xs[i] - x) ** 2 + (scratch.ys[i] - y) ** 2 < scratch.squares[i]
        if touching:
            return False
    # A turn can carry the robot to where the lidar is blind, even if it heads elsewhere now.
    return all_round or norm(x, y) < 0.5 * MARGIN or _in_view(percept, x, y)


@kernel
def _within_limits(ego: Record, command: Array) -> tuple[float, float, float]:
    forward, leftward, yaw_rate = limit_velocity(ego, command[0], command[1], command[2])
    last, most = ego.sent[0], ego.max_acceleration * ego.period
    forward, leftward = shorten(forward - last[0], leftward - last[1], most)
    most = ego.max_yaw_acceleration * ego.period
    return last[0] + forward, last[1] + leftward, clamp(yaw_rate, last[2] - most, last[2] + most)


@kernel
def limit(percept: Percept, scratch: PerceptScratch, command: Array) -> bool:
    """Make a command safe, in place, and note it as sent. Return whether the scan changed it."""
    ego, last = percept.ego, percept.ego.sent[0]
    forward, leftward, yaw_rate = _within_limits(ego, command)
    all_round, moving = _sees_all_round(percept), forward != 0.0 or leftward != 0.0
    limited = moving and not all_round and not _in_view(percept, forward, leftward)
    if limited:
        forward = leftward = 0.0

    fastest = greater(norm(ego.forward, ego.leftward), norm(forward, leftward))
    for sent in ego.sent:
        fastest = greater(fastest, norm(sent[0], sent[1]))
    stopping = ego.delay + ego.period + _TIME_STEP
    stopping += 0.5 * fastest / (_BRAKING * ego.max_acceleration)
    count = _gather_points(percept, scratch, fastest * stopping)

    slowest = greater(norm(last[0], last[1]) - ego.max_acceleration * ego.period, 0.0)
    slow_x, slow_y = shorten(last[0], last[1], 0.0 if limited else slowest)
    command[0] = command[1] = command[2] = 0.0
    for quarters in range(4, -1, -1):
        share = 0.25 * f32(quarters)
        x, y = slow_x + share * (forward - slow_x), slow_y + share * (leftward - slow_y)
        if _can_stop(percept, scratch, count, all_round, x, y, yaw_rate):
            command[0], command[1], command[2] = x, y, yaw_rate
            break
        limited = True
    note_sent(ego, command)
    return limited


@kernel
def note_sent(ego: Record, command: Array) -> None:
    """Add a command to those on their way to the wheels."""
    for age in range(IN_FLIGHT - 1, -1, -1):
        for axis in range(3):
            ego.sent[age, axis] = ego.sent[age - 1, axis] if age else command[axis]
