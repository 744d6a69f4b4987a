"""Where a person looks, whether they notice a robot, and the velocity that they would prefer.

That velocity follows their route, their group, a way around a jam, or their reaction to a robot.
The kinds of reaction, and their distances, are HuNavSim's.
"""

import math

from socnav_sim.engine.clock import tick_in
from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.crowd.neighbours import gather, index_of
from socnav_sim.engine.geometry import (
    bearing,
    clamp,
    cross,
    greater,
    lesser,
    norm,
    rotate,
    shorten,
    unit,
    wrap,
)
from socnav_sim.engine.layout.obstacles import in_sight, passable
from socnav_sim.engine.layout.routes import position_of
from socnav_sim.engine.rng import happens, uniform
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import (
    CURIOUS,
    IMPASSIVE,
    NONE,
    SCARED,
    TALKING,
    THREATENING,
    WALKING,
    WORKING,
    Layout,
    Record,
    World,
)

# Indexed by reaction: regular, impassive, surprised, scared, curious, threatening.
_REACTION_RANGES = (f32(0), f32(0), f32(4), f32(3), f32(10), f32(4))  # metres
_DURATIONS = (f32(0), f32(0), f32(30), f32(40), f32(30), f32(40))  # seconds, at most
_COOLDOWN = f32(30.0)  # seconds between the end of a reaction and the next one
_SCARED_PACE, _THREATENING_PACE = f32(0.6), f32(2.0)
_CURIOUS_DISTANCE, _THREATENING_DISTANCE = f32(1.5), f32(1.1)

_EASY_ACCELERATION = f32(0.6)  # share of the greatest acceleration used when nobody is in the way
_SHOULDER_GAP = f32(0.3)
_STALL_LIMIT = f32(3.0)  # seconds of being blocked before backing off or choosing another goal
_LOOK_AHEAD = f32(1.5)  # metres over which somebody who is held up looks for a gap

_NOTICING_RANGE = f32(6.0)  # metres
_WATCHING_RANGE = f32(2.5)  # metres within which the head follows a robot
_MEMORY = f32(2.0)  # seconds for which a robot out of view is still avoided
_NECK_TURN, _NECK_RATE = f32(1.2), f32(2.5)  # at most, in radians and rad/s


@kernel
def start_reaction(episode: Record, human: Record, robot: int, distance: float) -> None:
    """Let somebody who is walking alone, and has just seen a robot, start reacting to it."""
    alone = human.activity == WALKING and human.group == NONE and human.meeting == NONE
    if alone and distance < _REACTION_RANGES[human.reaction] and episode.tick >= human.calm_until:
        human.reacting_to = robot
        human.reacts_until = tick_in(episode, _DURATIONS[human.reaction])
        human.calm_until = tick_in(episode, _DURATIONS[human.reaction] + _COOLDOWN)


@subroutine
def react(episode: Record, human: Record, robot: Record, x: float, y: float) -> tuple[float, float]:
    """Return the velocity that a reaction puts in place of (x, y), or end the reaction."""
    to_x, to_y = robot.x - human.x, robot.y - human.y
    distance = norm(to_x, to_y)
    if episode.tick >= human.reacts_until:
        human.reacting_to = NONE
        return x, y
    if distance > _REACTION_RANGES[human.reaction] + 0.5 or not human.notices_robot:
        human.reacting_to, human.calm_until = NONE, 0
        return x, y

    human.stalled, human.watching = 0.0, bearing(to_x, to_y)
    dx, dy = unit(to_x, to_y)
    if human.reaction == SCARED:
        x, y = shorten(x, y, _SCARED_PACE)
        return shorten(x - dx / distance, y - dy / distance, lesser(_SCARED_PACE, human.pace))
    if human.reaction == CURIOUS:
        speed = clamp(0.7 * (distance - _CURIOUS_DISTANCE), 0.0, human.pace)
        return speed * dx, speed * dy
    if human.reaction == THREATENING:
        x = to_x + _THREATENING_DISTANCE * math.cos(robot.yaw)
        y = to_y + _THREATENING_DISTANCE * math.sin(robot.yaw)
        return shorten(1.5 * x + robot.vx, 1.5 * y + robot.vy, _THREATENING_PACE)
    return 0.0, 0.0  # surprised


@kernel
def nearly_there(human: Record) -> bool:
    """Return whether a walker is within a stride of the place where they mean to stop."""
    if human.next_activity == WALKING or human.waypoint != NONE:
        return False
    return norm(human.goal_x - human.x, human.goal_y - human.y) < 0.5


@kernel
def _along_route(layout: Layout, human: Record, pace: float) -> tuple[float, float]:
    x, y = position_of(layout, human.waypoint, human.goal_x, human.goal_y)
    x, y = x - human.x, y - human.y
    distance = greater(norm(x, y), 1e-6)
    if human.next_activity != WALKING and human.waypoint == NONE:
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
def set_preferred_velocity(
    world: World, scratch: Scratch, crowd: Record, person: int, replan: bool, step: float
) -> None:
    """Set a walker's preferred velocity, and keep count of how long they have been held up."""
    human = world.humans[person]
    if human.meeting != NONE and human.group != NONE and world.groups[human.group].leader != NONE:
        x, y = _with_group(world, person, replan)
    else:
        x, y = _along_route(world.layout, human, human.pace)

    if human.reacting_to != NONE:
        x, y = react(world.episode, human, world.robots[human.reacting_to], x, y)
    elif human.stalled < 0.0:  # giving way: back off and to the right
        human.stalled = lesser(human.stalled + step, 0.0)
        x, y = rotate(x, y, -0.4, -0.3)
    else:
        # Time spent on the last half metre counts too, and widens the arrival tolerance.
        arriving = nearly_there(human)
        held_up = arriving or human.vx * x + human.vy * y < 0.4 * (x * x + y * y)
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
    """Make a person who has been blocked for long back off, or return True to change their goal.

    The moment is random, so that of two people who block each other one yields first.
    """
    if human.stalled < _STALL_LIMIT or not happens(episode, step):
        return False
    if human.stop == NONE and happens(episode, 0.5):
        human.stalled = 0.0
        return True
    human.stalled = -uniform(episode, 1.0, 2.0)
    return False


@kernel
def look_around(world: World, human: Record, interval: float) -> None:
    """Choose where to look and check for robots. `interval` is the time between such looks."""
    episode = world.episode
    if happens(episode, 0.5 * interval):
        sweep = 0.35 if human.activity == WALKING else 0.6 if human.activity == TALKING else 1.0
        human.glance = 0.0 if human.activity == WORKING else uniform(episode, -sweep, sweep)
    farthest = greater(_NOTICING_RANGE, _REACTION_RANGES[human.reaction])
    for index in range(len(world.robots)):
        robot = world.robots[index]
        x, y = robot.x - human.x, robot.y - human.y
        distance = norm(x, y)
        if not robot.active or distance > farthest + robot.radius:
            continue
        direction = bearing(x, y)
        if distance < human.radius + robot.radius + 0.02 or (
            human.attentive
            and abs(wrap(direction - human.gaze)) <= 0.5 * human.field_of_view
            and in_sight(world.layout, human.x, human.y, robot.x, robot.y)
        ):
            human.notices_until = tick_in(episode, _MEMORY + interval)
            start_reaction(episode, human, index, distance)
            watched = distance < greater(_WATCHING_RANGE, _REACTION_RANGES[human.reaction])
            if (
                watched
                and human.reaction != IMPASSIVE
                and abs(wrap(direction - human.yaw)) < _NECK_TURN
            ):
                human.glance = wrap(direction - human.yaw)
    human.notices_robot = episode.tick < human.notices_until


@kernel
def turn(human: Record, max_yaw_rate: float, step: float) -> None:
    """Turn the body towards where it is going, or what it came to face, and the head with it."""
    facing = human.goal_yaw
    if human.activity == WALKING and not nearly_there(human):
        # The preferred velocity is mixed in, so that shuffling does not spin the body.
        x, y = human.vx + 0.3 * human.want_vx, human.vy + 0.3 * human.want_vy
        facing = bearing(x, y) if x * x + y * y > 0.04 else human.yaw
        if human.stalled < 0.0 or human.stalled > 0.8:  # sidestep and back off without spinning
            max_yaw_rate *= 0.35
    if human.reacting_to != NONE and human.reaction != SCARED and norm(human.vx, human.vy) < 0.6:
        facing = human.watching
    neck = wrap(human.gaze - human.yaw)
    neck += clamp(human.glance - neck, -_NECK_RATE * step, _NECK_RATE * step)
    error = wrap(facing - human.yaw)
    error = error if abs(error) > 1e-4 else 0.0
    human.yaw_rate = clamp(error / greater(step, 0.2), -max_yaw_rate, max_yaw_rate)
    if error != 0.0:
        human.yaw = wrap(human.yaw + human.yaw_rate * step)
    human.gaze = wrap(human.yaw + neck)
