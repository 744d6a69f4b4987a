"""Three classical local planners, compiled. Each reads one robot's Percept and nothing else.

Arrays have one row for each robot. Everything is in that robot's frame.
"""

import math
from typing import NamedTuple

from socnav_sim.engine.compiler import driver, f32, kernel
from socnav_sim.engine.crowd.forces import encounter, evasion, repulsion
from socnav_sim.engine.crowd.orca import Mover, avoid_disc, set_line, solve
from socnav_sim.engine.geometry import (
    INFINITY,
    PI,
    TAU,
    bearing,
    clamp,
    greater,
    lesser,
    norm,
    rotate,
    shorten,
    unit,
)
from socnav_sim.engine.sensors.lidar import Beams
from socnav_sim.engine.state import Array, Record

SECTORS = 48
FAR = f32(100.0)  # where a sector with nothing near puts its point
MOST_PEOPLE = 64
STANDING = f32(0.25)  # m/s; three times the tracker's usual noise

_NEAR = f32(3.0)  # farther returns do not matter
_PERSON_MARGIN = f32(0.15)  # a return this close to a tracked body belongs to it
_TIME_STEP = f32(0.25)  # seconds between the poses of a rollout
_SPEEDS = (f32(1.0), f32(0.7), f32(0.4), f32(0.15), f32(0.0), f32(-0.5))
_TURNS = 5  # to either side
_HEADINGS = 20
_ARRIVED = f32(0.15)


class Orca(NamedTuple):
    """ORCA (van den Berg and others, 2011), with the scan as walls."""

    margin: float = 0.4  # metres kept from people
    horizon: float = 1.8  # seconds
    share: float = 1.0  # of the responsibility for avoiding that the robot takes
    wall_margin: float = 0.07
    wall_horizon: float = 0.8
    turning: float = 2.7  # yaw rate for each radian of heading error
    focus: float = 2.0  # how sharply a differential drive slows with heading error


class SocialForce(NamedTuple):
    """Social force (Moussaïd and others, 2009). Strengths are in metres per second."""

    braking: float = 1.95
    swerving: float = 2.3
    anticipation: float = 1.45  # seconds
    reach: float = 0.27
    push: float = 1.2  # from a person at contact
    falloff: float = 0.27  # metres
    wall_push: float = 1.6
    wall_falloff: float = 0.13
    turning: float = 2.7
    focus: float = 0.95


class Dwa(NamedTuple):
    """The dynamic window approach (Fox and others, 1997), with people at constant velocity."""

    horizon: float = 2.0  # seconds
    turn_time: float = 0.6  # for which an arc is held, before going straight
    heading: float = 0.45  # cost of a radian of final heading error; a metre to go costs 1
    margin: float = 0.45  # metres from people within which the cost rises
    standing_margin: float = 0.25  # smaller, so that it can pass between two standing people
    people: float = 4.0
    wall_margin: float = 0.15
    walls: float = 0.15
    fading: float = 0.9  # the discount of those two costs at each time step


@driver
def find_walls(
    first: int, end: int, ego_states: Array, scans: Array, beams: Beams, tracks: Array, walls: Array
) -> None:
    """Keep the nearest return of each sector that is not of a tracked person: (2, SECTORS)."""
    for row in range(first, end):
        ego, scan, xs, ys = ego_states[row], scans[row], walls[row, 0], walls[row, 1]
        for sector in range(SECTORS):
            xs[sector], ys[sector] = FAR, 0.0
        for i in range(len(scan)):
            if not scan[i] < _NEAR:
                continue
            reading = greater(scan[i], ego.min_range)
            x, y = ego.laser_x + reading * beams.cos[i], ego.laser_y + reading * beams.sin[i]
            sector = int((bearing(x, y) + PI) * (f32(SECTORS) / TAU)) % SECTORS
            nearer = x * x + y * y < xs[sector] ** 2 + ys[sector] ** 2
            if nearer and not _on_person(tracks[row], x, y):
                xs[sector], ys[sector] = x, y


@kernel
def _on_person(tracks: Array, x: float, y: float) -> bool:
    for i in range(len(tracks)):
        track = tracks[i]
        if track.active and norm(track.x - x, track.y - y) < track.radius + _PERSON_MARGIN:
            return True
    return False


@kernel
def _preferred_velocity(ego: Record) -> tuple[float, float]:
    """Return full speed along the planned path, easing off at its very end."""
    x, y = unit(ego.ahead_x, ego.ahead_y)
    speed = lesser(ego.max_speed, 2.0 * ego.remaining)
    return speed * x, speed * y


@driver
def steer_by_orca(
    first: int, end: int, lines: Array, tuning: Orca, ego_states: Array, tracks: Array,
    walls: Array, velocities: Array,
) -> None:  # fmt: skip
    """Choose each robot's velocity. `lines` is LINE (2, SECTORS + MOST_PEOPLE)."""
    for row in range(first, end):
        ego, count = ego_states[row], 0
        for sector in range(SECTORS):
            x, y = walls[row, 0, sector], walls[row, 1, sector]
            gap = norm(x, y) - ego.radius - tuning.wall_margin
            closing = greater(gap, 0.0) / tuning.wall_horizon
            if closing < ego.max_speed:
                x, y = unit(x, y)
                set_line(lines[0, count], closing * x, closing * y, -y, x)
                count += 1
        wall_lines, own = count, Mover(0.0, 0.0, ego.forward, ego.leftward)
        for i in range(min(tracks.shape[1], MOST_PEOPLE)):
            track = tracks[row, i]
            if track.active:
                # Somebody already inside the margin must only come no nearer.
                touching = ego.radius + track.radius
                apart = clamp(0.98 * norm(track.x, track.y), touching, touching + tuning.margin)
                avoid_disc(lines[0, count], own, track, apart, tuning.share, tuning.horizon, 0.5)
                count += 1
        x, y = _preferred_velocity(ego)
        x, y = solve(lines[0, :count], lines[1], wall_lines, ego.max_speed, x, y)
        velocities[row, 0], velocities[row, 1] = x, y


@driver
def steer_by_force(
    first: int, end: int, tuning: SocialForce, ego_states: Array, tracks: Array, walls: Array,
    velocities: Array,
) -> None:  # fmt: skip
    """Choose the velocity at which the path's attraction balances all repulsive forces."""
    for row in range(first, end):
        ego = ego_states[row]
        vx, vy = _preferred_velocity(ego)
        for i in range(tracks.shape[1]):
            track = tracks[row, i]
            if not track.active:
                continue
            gap = greater(norm(track.x, track.y) - ego.radius - track.radius, 0.0)
            closing_x, closing_y = ego.forward - track.vx, ego.leftward - track.vy
            x, y, size, angle = encounter(
                track.x, track.y, closing_x, closing_y, tuning.anticipation
            )
            brake, turn = evasion(gap, tuning.reach * size, angle, 3.0, 2.0)
            brake, turn = tuning.braking * brake, math.copysign(tuning.swerving * turn, angle)
            away_x, away_y = repulsion(-track.x, -track.y, gap, tuning.falloff)
            vx += tuning.push * away_x - brake * x + turn * y
            vy += tuning.push * away_y - brake * y - turn * x
        for sector in range(SECTORS):
            x, y = walls[row, 0, sector], walls[row, 1, sector]
            if x < FAR:
                x, y = repulsion(-x, -y, norm(x, y) - ego.radius, tuning.wall_falloff)
                vx += tuning.wall_push * x * (TAU / f32(SECTORS))
                vy += tuning.wall_push * y * (TAU / f32(SECTORS))
        velocities[row, 0], velocities[row, 1] = shorten(vx, vy, ego.max_speed)


@kernel
def _wall_gap(ego: Record, walls: Array, x: float, y: float) -> float:
    least = INFINITY
    for sector in range(SECTORS):
        least = lesser((walls[0, sector] - x) ** 2 + (walls[1, sector] - y) ** 2, least)
    return f32(math.sqrt(least) - ego.radius)


@kernel
def _crowding(tuning: Dwa, ego: Record, tracks: Array, x: float, y: float, seconds: float) -> float:
    cost = 0.0
    for i in range(len(tracks)):
        track = tracks[i]
        if track.active:
            margin = (
                tuning.standing_margin if norm(track.vx, track.vy) < STANDING else tuning.margin
            )
            distance = norm(track.x + seconds * track.vx - x, track.y + seconds * track.vy - y)
            cost += greater(1.0 - (distance - track.radius - ego.radius) / margin, 0.0) ** 2
    return cost


@kernel
def _rollout_cost(
    tuning: Dwa, ego: Record, tracks: Array, walls: Array, forward: float, leftward: float,
    yaw_rate: float, bound: float,
) -> float:  # fmt: skip
    """Follow a command within the robot's limits. Give up once it costs more than `bound`."""
    # The look-ahead point stops at the next corner, but the robot should not.
    aim_x, aim_y = unit(ego.ahead_x, ego.ahead_y)
    reach = lesser(ego.remaining, 2.0 * tuning.horizon * ego.max_speed)
    aim_x, aim_y = reach * aim_x, reach * aim_y
    x = y = yaw = cost = 0.0
    vx, vy, turning, weight = ego.forward, ego.leftward, ego.yaw_rate, 1.0
    most = ego.max_acceleration * _TIME_STEP if ego.max_acceleration > 0.0 else FAR
    most_turn = ego.max_yaw_acceleration * _TIME_STEP
    tightest = lesser(_wall_gap(ego, walls, 0.0, 0.0) - 0.005, 0.06)
    steps = max(int(tuning.horizon / _TIME_STEP + 0.5), 1)
    for step in range(steps):
        seconds = f32(step + 1) * _TIME_STEP
        dx, dy = shorten(forward - vx, leftward - vy, most)
        wanted = yaw_rate if seconds <= tuning.turn_time else 0.0
        vx, vy, turning = vx + dx, vy + dy, clamp(wanted, turning - most_turn, turning + most_turn)
        middle = yaw + 0.5 * turning * _TIME_STEP
        dx, dy = rotate(vx * _TIME_STEP, vy * _TIME_STEP, math.cos(middle), math.sin(middle))
        yaw += turning * _TIME_STEP
        gap = _wall_gap(ego, walls, x + dx, y + dy)
        if gap < tightest:  # the limiter would stop it here
            cost += tuning.walls * weight
        else:
            x, y = x + dx, y + dy
            cost += tuning.walls * weight * greater(1.0 - gap / tuning.wall_margin, 0.0) ** 2
        cost += tuning.people * weight * _crowding(tuning, ego, tracks, x, y, seconds)
        left, weight = norm(aim_x - x, aim_y - y), weight * tuning.fading
        cost += left / f32(steps)
        if cost > bound or (left < _ARRIVED and reach == ego.remaining):
            return cost
    if ego.holonomic:
        return cost
    x, y = rotate(aim_x, aim_y, math.cos(yaw), -math.sin(yaw))
    return f32(cost + tuning.heading * abs(bearing(x, y)))


@driver
def steer_by_dwa(
    first: int,
    end: int,
    tuning: Dwa,
    ego_states: Array,
    tracks: Array,
    walls: Array,
    commands: Array,
) -> None:
    """Try a fan of commands, and keep the cheapest: forward, leftward and yaw rate."""
    for row in range(first, end):
        ego, best = ego_states[row], INFINITY
        path_bearing = bearing(ego.ahead_x, ego.ahead_y)
        for share in _SPEEDS:
            if ego.holonomic and share < 0.0:
                continue
            for option in range(_HEADINGS if ego.holonomic else 2 * _TURNS + 1):
                side = f32((option + 1) // 2 * (1 - 2 * (option % 2)))  # 0, -1, 1, -2, ...
                forward, leftward, yaw_rate = share * ego.max_speed, 0.0, 0.0
                if ego.holonomic:
                    angle = path_bearing + side * (TAU / f32(_HEADINGS))
                    forward, leftward = forward * math.cos(angle), forward * math.sin(angle)
                else:
                    yaw_rate = ego.max_yaw_rate * side * abs(side) / f32(_TURNS * _TURNS)
                if ego.max_acceleration > 0.0:  # a benchmark's robot has no front
                    forward = greater(forward, -ego.max_reverse_speed)
                cost = _rollout_cost(
                    tuning, ego, tracks[row], walls[row], forward, leftward, yaw_rate, best
                )
                if cost < best:
                    best = cost
                    commands[row, 0], commands[row, 1] = forward, leftward
                    commands[row, 2] = path_bearing if ego.holonomic else yaw_rate
