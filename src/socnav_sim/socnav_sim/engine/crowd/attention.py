"""Where a person looks, when they notice a robot, and how they react to it.

The kinds of reaction, and their distances, are HuNavSim's.
"""

import math

from socnav_sim.engine.clock import tick_in
from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import (
    bearing,
    clamp,
    greater,
    lesser,
    norm,
    shorten,
    unit,
    wrap,
)
from socnav_sim.engine.layout.obstacles import in_sight
from socnav_sim.engine.rng import happens, uniform
from socnav_sim.engine.state import (
    CURIOUS,
    IMPASSIVE,
    NONE,
    SCARED,
    TALKING,
    THREATENING,
    WALKING,
    WORKING,
    Record,
    World,
)

# Indexed by reaction: regular, impassive, surprised, scared, curious, threatening.
_REACTION_RANGES = (f32(0), f32(0), f32(4), f32(3), f32(10), f32(4))  # metres
_DURATIONS = (f32(0), f32(0), f32(30), f32(40), f32(30), f32(40))  # seconds, at most
_COOLDOWN = f32(30.0)  # seconds between the end of a reaction and the next one
_SCARED_PACE, _THREATENING_PACE = f32(0.6), f32(2.0)
_CURIOUS_DISTANCE, _THREATENING_DISTANCE = f32(1.5), f32(1.1)

_NOTICING_RANGE = f32(6.0)  # metres
_WATCHING_RANGE = f32(2.5)  # metres within which the head follows a robot
_MEMORY = f32(2.0)  # seconds for which a robot out of view is still avoided
_NECK_TURN, _NECK_RATE = f32(1.2), f32(2.5)  # at most, in radians and rad/s
_TOUCH = f32(0.02)  # the gap at which anybody feels a robot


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
        if distance < human.radius + robot.radius + _TOUCH or (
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


@kernel
def notice_nearby_robots(world: World, human: Record, late_notice: float) -> None:
    """Let somebody notice a robot that is within `late_notice`, whether or not they are looking."""
    reach = human.radius + greater(late_notice, _TOUCH)
    for robot in world.robots:
        near = reach + robot.radius
        if (robot.x - human.x) ** 2 + (robot.y - human.y) ** 2 < near * near and robot.active:
            human.notices_until = max(human.notices_until, tick_in(world.episode, _MEMORY))
    human.notices_robot = world.episode.tick < human.notices_until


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
def turn_head(human: Record, turned: float, step: float) -> None:
    """Turn the head towards its glance, on a body that has just turned by `turned`."""
    neck = wrap(human.gaze - human.yaw + turned)
    neck += clamp(human.glance - neck, -_NECK_RATE * step, _NECK_RATE * step)
    human.gaze = wrap(human.yaw + neck)
