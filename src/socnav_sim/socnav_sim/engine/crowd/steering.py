"""Local avoidance: from a walker's preferred velocity to their actual one."""

import math
from typing import NamedTuple

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.crowd.forces import encounter, evasion, repulsion
from socnav_sim.engine.crowd.locomotion import limit_turn, stride
from socnav_sim.engine.crowd.neighbours import (
    index_of,
    nearest_bodies,
    nearest_edges,
    squared_distance_of,
)
from socnav_sim.engine.crowd.orca import (
    avoid_disc,
    avoid_edges,
    optimise,
    set_line,
    solve,
    violation,
)
from socnav_sim.engine.crowd.precedence import (
    avoid_people,
    goes_first,
    keep_headway,
    room_ahead,
)
from socnav_sim.engine.geometry import (
    greater,
    lesser,
    norm,
    offset_from_edge,
    shorten,
    unit,
)
from socnav_sim.engine.model import USER_MODEL
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import IMPASSIVE, ORCA, THREATENING, Array, Record, World

HURRY = f32(1.25)  # top speed, as a multiple of one's pace
WALL_HORIZON = f32(0.5)  # seconds
_ROBOT_MARGIN = f32(0.2)  # gap kept from a robot
_ROBOT_GAP = f32(0.05)  # the least that is kept, even when squeezing past
_SQUEEZING = f32(3.0)  # seconds of being held up after which one squeezes past
_WALL_MARGIN = f32(0.03)

# Social force. The encounter's shape is that of Moussaïd and others (2009).
_RELAXATION = f32(0.5)
_ANTICIPATION, _REACH, _BRAKING_FOCUS, _TURNING_FOCUS = f32(2.0), f32(0.35), f32(3.0), f32(2.0)
_EVASION = f32(2.1)
_BODY_PUSH, _BODY_FALLOFF = f32(4.0), f32(0.12)


class Disc(NamedTuple):
    """A robot as one person perceives it."""

    x: float
    y: float
    vx: float
    vy: float
    radius: float


@kernel
def _perceived_robot(human: Record, robot: Record) -> Disc:
    """Most people give a robot room and expect its motion. Impassive ones treat it as static."""
    if human.reaction == IMPASSIVE:
        return Disc(robot.x, robot.y, 0.0, 0.0, robot.radius + _WALL_MARGIN)
    margin = _ROBOT_MARGIN if human.held < _SQUEEZING else _ROBOT_GAP
    return Disc(robot.x, robot.y, robot.vx, robot.vy, robot.radius + margin)


@kernel
def top_speed(human: Record) -> float:
    """Return the fastest that somebody will walk."""
    if human.reaction == THREATENING:
        return greater(HURRY * human.pace, norm(human.want_vx, human.want_vy))
    return f32(HURRY * human.pace)


@kernel
def _by_orca(
    world: World, scratch: Scratch, crowd: Record, own: Record, people: Array, walls: Array,
    step: float,
) -> tuple[float, float]:  # fmt: skip
    human, lines, hard = world.humans[own.index], scratch.lines, 0
    if len(walls):
        radius = human.radius + _WALL_MARGIN
        hard = avoid_edges(lines, world.layout.edges, walls, human, radius, WALL_HORIZON)
    # A blocked person uses a shorter horizon, and so accepts gaps that they would otherwise avoid.
    count, horizon = hard, greater(crowd.time_horizon / (1.0 + 2.0 * abs(human.stalled)), 0.5)
    recovery = greater(step, 0.4)  # seconds over which a violated margin is restored smoothly
    keep_headway(human, avoid_people(scratch, lines[hard:], people, own, horizon, recovery), step)
    count += len(people)
    for i in range(len(world.robots) if human.notices_robot else 0):
        robot = world.robots[i]
        if robot.active:
            other = _perceived_robot(human, robot)
            radius = human.radius + other.radius
            avoid_disc(lines[count], own, other, radius, 1.0, horizon, recovery)
            count += 1
    limit = top_speed(human)
    vx, vy = solve(lines[:count], scratch.projected, hard, limit, human.want_vx, human.want_vy)
    if (human.stalled < 0.0 or human.stalled > 1.5) and vx * vx + vy * vy < 0.04:
        # With no feasible velocity, ORCA ignores the preferred one and may deadlock. Creep forward.
        return 0.4 * human.want_vx, 0.4 * human.want_vy
    return shorten(vx, vy, limit)


@subroutine
def _social_push(human: Record, other: Record) -> tuple[float, float]:
    x, y = other.x - human.x, other.y - human.y
    distance = norm(x, y)
    ux, uy, size, angle = encounter(x, y, human.vx - other.vx, human.vy - other.vy, _ANTICIPATION)
    brake, turn = evasion(distance, _REACH * size, angle, _BRAKING_FOCUS, _TURNING_FOCUS)
    turn = turn if angle > -0.03 else -turn  # head-on, keep right
    gap = distance - human.radius - other.radius
    push_x, push_y = repulsion(-x, -y, gap, _BODY_FALLOFF)
    return (
        _EVASION * (turn * uy - brake * ux) + _BODY_PUSH * push_x,
        _EVASION * (-turn * ux - brake * uy) + _BODY_PUSH * push_y,
    )


@kernel
def _by_social_force(
    world: World, scratch: Scratch, own: Record, people: Array, walls: Array
) -> tuple[float, float]:
    """Return the velocity at which the forces would balance, which `stride` then approaches."""
    human, ax, ay = world.humans[own.index], 0.0, 0.0
    for key in people:
        other = scratch.bodies[index_of(key)]
        if not goes_first(own, other):
            x, y = _social_push(human, other)
            ax, ay = ax + x, ay + y
    for i in range(len(world.robots) if human.notices_robot else 0):
        if world.robots[i].active:
            x, y = _social_push(human, _perceived_robot(human, world.robots[i]))
            ax, ay = ax + x, ay + y
    if len(walls):  # only the nearest, or the two sides of a narrow door would block it
        edge = world.layout.edges[index_of(walls[0])]
        x, y = offset_from_edge(edge, human.x, human.y)
        x, y = repulsion(x, y, norm(x, y) - edge.radius - human.radius, _BODY_FALLOFF)
        # The push scales with the preferred speed, so that one can come to rest at a table.
        strength = _BODY_PUSH * lesser(norm(human.want_vx, human.want_vy), 1.0)
        ax, ay = ax + strength * x, ay + strength * y
    return shorten(
        human.want_vx + ax * _RELAXATION, human.want_vy + ay * _RELAXATION, top_speed(human)
    )


@kernel
def _safe_speed(gap: float, braking: float, step: float) -> float:
    """Return the speed from which one can stop within `gap`, and does not cross it in a step."""
    gap = greater(gap, 0.0)
    return lesser(math.sqrt(2.0 * braking * gap), gap / step)


@kernel
def _keep_out(line: Record, away_x: float, away_y: float, closing: float, speed: float) -> bool:
    """Limit the speed towards a surface to `closing`; return whether `speed` could exceed that."""
    if closing >= speed:
        return False
    x, y = unit(away_x, away_y)
    set_line(line, -closing * x, -closing * y, y, -x)
    return True


@kernel
def _without_overlap(
    world: World, scratch: Scratch, crowd: Record, human: Record, people: Array, walls: Array,
    vx: float, vy: float, step: float,
) -> tuple[float, float]:  # fmt: skip
    """Return the nearest velocity that can stop short of everything. Standing still always can."""
    # Limit the step, so that nobody can reach a person who is outside their neighbour list.
    known = crowd.neighbour_range
    if len(people) == crowd.neighbours:
        known = math.sqrt(squared_distance_of(people[-1]))
    vx, vy = shorten(
        vx, vy, greater(0.5 * (known - human.radius - crowd.largest_radius), 0.01) / step
    )
    lines, count, speed, braking = scratch.lines, 0, norm(vx, vy), crowd.max_acceleration
    near = 2.0 * (crowd.largest_radius + greater(speed * step, 0.5 * speed * speed / braking))
    for key in people:
        if squared_distance_of(key) > near * near:
            break
        other = scratch.bodies[index_of(key)]
        x, y = human.x - other.x, human.y - other.y
        gap = 0.5 * (norm(x, y) - human.radius - other.radius)  # the other half is theirs
        count += _keep_out(lines[count], x, y, _safe_speed(gap, braking, step), speed)
    on_arcs = count == 0 and crowd.model != USER_MODEL  # in a crush, people sidestep instead
    for key in walls:
        edge = world.layout.edges[index_of(key)]
        x, y = offset_from_edge(edge, human.x, human.y)
        gap = norm(x, y) - edge.radius - human.radius
        count += _keep_out(lines[count], x, y, _safe_speed(gap, braking, step), speed)
    for robot in world.robots:
        x, y = human.x - robot.x, human.y - robot.y
        if robot.active and x * x + y * y < (near + _ROBOT_GAP + robot.radius) ** 2:
            gap = norm(x, y) - human.radius - robot.radius
            closing = greater(gap, 0.0) / step
            if human.notices_robot:  # they stop short of it if they can brake hard enough
                unavoidable = -(x * human.vx + y * human.vy) / norm(x, y) - braking * step
                wanted = _safe_speed(gap - _ROBOT_GAP, 0.7 * braking, step)
                closing = lesser(closing, greater(wanted, unavoidable))
            count += _keep_out(lines[count], x, y, closing, speed)
    for i in range(count):
        if violation(lines[i], vx, vy) > 0.0:
            if on_arcs:
                count += limit_turn(lines[count:], human, crowd, step)
            return _slide(lines[:count], speed, vx, vy)
    return vx, vy


@subroutine
def _slide(lines: Array, speed: float, vx: float, vy: float) -> tuple[float, float]:
    vx, vy, met = optimise(lines, len(lines), speed, vx, vy, False)
    return (vx, vy) if met == len(lines) else (0.0, 0.0)


@kernel
def find_neighbours(
    world: World, scratch: Scratch, crowd: Record, human: Record, body: int, step: float
) -> tuple[int, int]:
    """Fill `scratch.neighbours` and `scratch.walls` for a walker; return how many each holds."""
    count, human.search_radius = nearest_bodies(
        scratch, body, crowd.neighbours, crowd.neighbour_range
    )
    sight = human.radius + _WALL_MARGIN + top_speed(human) * greater(WALL_HORIZON, step)
    sight = lesser(sight, world.layout.plan.reach)
    return count, nearest_edges(scratch, world.layout, human.x, human.y, sight)


@kernel
def move_person(
    world: World, scratch: Scratch, crowd: Record, human: Record, people: Array, walls: Array,
    vx: float, vy: float, step: float,
) -> None:  # fmt: skip
    """Move a walker at a velocity, limited by their acceleration and by collisions."""
    vx, vy = shorten(vx - human.vx, vy - human.vy, crowd.max_acceleration * step)
    human.vx, human.vy = _without_overlap(
        world, scratch, crowd, human, people, walls, human.vx + vx, human.vy + vy, step
    )
    human.x += human.vx * step
    human.y += human.vy * step


@kernel
def walk(world: World, scratch: Scratch, crowd: Record, body: int, step: float) -> None:
    """Move the walker whose place in `scratch.bodies` is `body` by one step."""
    own = scratch.bodies[body]
    human = world.humans[own.index]
    bodies, edges = find_neighbours(world, scratch, crowd, human, body, step)
    people, walls = scratch.neighbours[:bodies], scratch.walls[:edges]
    if human.model == ORCA:
        vx, vy = _by_orca(world, scratch, crowd, own, people, walls, step)
    else:
        keep_headway(human, room_ahead(scratch, people, own), step)
        vx, vy = _by_social_force(world, scratch, own, people, walls)
    vx, vy = stride(human, crowd, vx, vy, step)
    move_person(world, scratch, crowd, human, people, walls, vx, vy, step)
