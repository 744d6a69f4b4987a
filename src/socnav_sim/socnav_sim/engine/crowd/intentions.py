"""The velocity that a walker would prefer.

It follows their route, their group, a way around a jam, or their reaction to a robot.
"""

import math

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.crowd.attention import react
from socnav_sim.engine.crowd.courtesy import count_delay
from socnav_sim.engine.crowd.giving_way import onward, step_aside, take_turns
from socnav_sim.engine.crowd.neighbours import gather, index_of
from socnav_sim.engine.geometry import (
    clamp,
    cross,
    greater,
    lesser,
    norm,
    rotate,
    shorten,
    unit,
)
from socnav_sim.engine.layout.obstacles import passable
from socnav_sim.engine.layout.routes import position_of
from socnav_sim.engine.rng import happens, uniform
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import (
    NOBODY,
    NONE,
    WALKING,
    Layout,
    Record,
    World,
)

_EASY_ACCELERATION = f32(0.6)  # share of the greatest acceleration used when nobody is in the way
_BEND_AHEAD, _ROUNDING = f32(1.5), f32(0.8)  # metres before a corner at which to slow, and to turn
_SHOULDER_GAP = f32(0.25)
_STALL_LIMIT = f32(2.5)  # seconds of being blocked before backing off or choosing another goal
_PATIENCE, _PROGRESS = f32(7.0), f32(1.2)  # seconds in which one expects to get so many metres
_LOOK_AHEAD = f32(1.5)  # metres over which somebody who is held up looks for a gap


@kernel
def nearly_there(human: Record) -> bool:
    """Return whether a walker is within a stride of the place where they mean to stop."""
    if human.next_activity == WALKING or human.waypoint != NONE:
        return False
    return norm(human.goal_x - human.x, human.goal_y - human.y) < 0.5


@kernel
def _along_route(layout: Layout, human: Record, pace: float) -> tuple[float, float]:
    """Head along the route, rounding its corners, and slowing down for them and for its end."""
    x, y = position_of(layout, human.waypoint, human.goal_x, human.goal_y)
    x, y = x - human.x, y - human.y
    distance = greater(norm(x, y), 1e-6)
    if human.waypoint != NONE and distance < _BEND_AHEAD:
        after_x, after_y = position_of(layout, human.next_waypoint, human.goal_x, human.goal_y)
        after_x, after_y = unit(after_x - human.x - x, after_y - human.y - y)
        bend = 1.0 - (x * after_x + y * after_y) / distance
        pace *= 1.0 - 0.4 * lesser(bend, 1.0) * lesser(_BEND_AHEAD - distance, 1.0)
        beyond = greater(_ROUNDING - distance, 0.0)
        x, y = x + beyond * after_x, y + beyond * after_y
        distance = greater(norm(x, y), 1e-6)
    elif human.next_activity != WALKING and human.waypoint == NONE:
        pace = lesser(pace, lesser(2.3 * distance, math.sqrt(1.8 * distance)))
    return x * (pace / distance), y * (pace / distance)


@subroutine
def _with_group(world: World, person: int, replan: bool) -> tuple[float, float]:
    """Walk abreast of the leader, in rows of three; where that is blocked, by one's own route."""
    human = world.humans[person]
    group = world.groups[human.group]
    leader = world.humans[group.leader]
    pace, rank = leader.pace, 1
    for place in range(group.places):
        member = group.members[place]
        if member != NONE:
            pace = lesser(pace, world.humans[member].pace)  # that of the slowest
            rank += member != group.leader and member < person
    if person == group.leader:
        return _along_route(world.layout, human, pace * clamp(1.8 - 0.4 * group.lag, 0.4, 1.0))

    spacing = human.radius + leader.radius + _SHOULDER_GAP
    cos, sin = math.cos(leader.yaw), math.sin(leader.yaw)
    ahead, beside = rotate(human.x - leader.x, human.y - leader.y, cos, -sin)
    back, side = f32(rank // 3) * 1.3 * spacing, f32((rank + 1) % 3 - 1) * spacing
    if group.places == 2:  # stay on whichever side one is
        side = math.copysign(spacing, beside)
    x, y = rotate(-back - ahead, side - beside, cos, sin)
    if replan:
        soon_x, soon_y = human.x + x + 1.5 * cos, human.y + y + 1.5 * sin
        human.in_formation = passable(world.layout, human.x, human.y, soon_x, soon_y, human.radius)
    if human.in_formation:
        return shorten(leader.want_vx + x, leader.want_vy + y, 1.35 * pace)
    return _along_route(world.layout, human, pace * clamp(0.7 - 0.3 * ahead, 0.6, 1.3))


@kernel
def _free_distance(human: Record, other: Record, dx: float, dy: float) -> float:
    """Return how far somebody could walk in a direction before brushing against another."""
    x, y, radius = other.x - human.x, other.y - human.y, human.radius + other.radius + 0.08
    along, aside = x * dx + y * dy, cross(dx, dy, x, y)
    if along < 0.05 or abs(aside) >= radius:
        return _LOOK_AHEAD
    return greater(along - math.sqrt(radius * radius - aside * aside), 0.0)


@subroutine
def _find_gap(world: World, scratch: Scratch, human: Record, want_x: float, want_y: float) -> float:
    """Return the turn from the preferred direction that makes most progress, favouring the right.

    Local avoidance alone waits for ever behind somebody who stands still. This is the first
    heuristic of Moussaïd, Helbing and Theraulaz (2011).
    """
    want_x, want_y = unit(want_x, want_y)
    near = gather(scratch, human.x, human.y, _LOOK_AHEAD + 0.6, NONE)
    best, best_score = 0.0, 0.0
    for attempt in range(11):
        angle = 0.32 * f32((attempt + 1) // 2) * (-1.0 if attempt % 2 else 1.0)
        dx, dy = rotate(want_x, want_y, math.cos(angle), math.sin(angle))
        room = _LOOK_AHEAD
        for i in range(near):
            body = scratch.bodies[index_of(scratch.candidates[i])]
            if body.vx * dx + body.vy * dy < 0.3:  # those going the same way are no obstacle
                room = lesser(room, _free_distance(human, body, dx, dy))
        for robot in world.robots:
            if robot.active:
                room = lesser(room, _free_distance(human, robot, dx, dy))
        bias = (1.15 if angle * human.detour > 0.0 else 1.0) * (1.0 if angle > 0.0 else 1.25)
        score = bias * room * (math.cos(angle) + 0.4)
        ahead = lesser(room, 0.8)
        if score > best_score and passable(
            world.layout, human.x, human.y, human.x + ahead * dx, human.y + ahead * dy,
            0.9 * human.radius,
        ):  # fmt: skip
            best, best_score = angle, score
    return best


@kernel
def _note_progress(human: Record, step: float) -> None:
    human.held += step
    moved = (human.x - human.held_x) ** 2 + (human.y - human.held_y) ** 2 > _PROGRESS * _PROGRESS
    if moved or human.reacting_to != NONE:
        human.held, human.held_x, human.held_y = 0.0, human.x, human.y


@kernel
def set_preferred_velocity(
    world: World, scratch: Scratch, crowd: Record, person: int, replan: bool, step: float
) -> None:
    """Set a walker's preferred velocity, and keep count of how long they have been held up."""
    human = world.humans[person]
    if human.meeting != NONE and human.group != NONE and world.groups[human.group].leader != NONE:
        x, y = _with_group(world, person, replan)
    else:
        x, y = _along_route(world.layout, human, human.pace)

    count_delay(world, human, x, y, step)
    if replan and world.layout.plan.edge_count > 0:
        take_turns(world, scratch, person)
    if human.gives_way != NOBODY or human.reacting_to != NONE or human.stalled < 0.0:
        human.onward_x = human.onward_y = 0.0
    elif replan:
        human.onward_x, human.onward_y = onward(world.layout, human)
    human.right_of_way = greater(human.right_of_way - step, 0.0)
    _note_progress(human, step)

    if human.reacting_to != NONE:
        x, y = react(world.episode, human, world.robots[human.reacting_to], x, y)
    elif human.gives_way != NOBODY:
        x, y = step_aside(human)
        human.stalled = human.detour = 0.0
    elif human.stalled < 0.0:  # back off and to the right
        human.stalled = lesser(human.stalled + step, 0.0)
        x, y = rotate(x, y, -0.4, -0.3)
    else:
        # Time spent on the last half metre counts too, and widens the arrival tolerance.
        arriving = nearly_there(human)
        slow = human.vx * x + human.vy * y < 0.4 * (x * x + y * y)
        held_up = arriving or (slow and not human.queuing)
        human.stalled = greater(human.stalled + (step if held_up else -1.5 * step), 0.0)
        if human.stalled < 0.2 or arriving:
            human.detour = 0.0
        elif replan:
            human.detour = _find_gap(world, scratch, human, x, y)
        if human.detour != 0.0:
            x, y = rotate(x, y, math.cos(human.detour), math.sin(human.detour))
    x, y = shorten(
        x - human.want_vx, y - human.want_vy, _EASY_ACCELERATION * crowd.max_acceleration * step
    )
    human.want_vx += x
    human.want_vy += y


@kernel
def gives_up(episode: Record, human: Record, step: float) -> bool:
    """Return whether somebody who is blocked changes their goal. One with a script backs off.

    The moment is random, so that of two people who block each other one yields first.
    """
    roams = human.stop == NONE
    blocked = human.stalled >= _STALL_LIMIT or (roams and human.held > _PATIENCE)
    if not (blocked and happens(episode, step)):
        return False
    if roams:
        human.gives_way, human.stalled, human.held = NOBODY, 0.0, 0.0
    else:
        human.stalled = -uniform(episode, 1.0, 2.0)
    return bool(roams)
