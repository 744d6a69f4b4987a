"""The loop around a user's crowd model, which takes the place of ORCA and social force."""

import math
from typing import Any, NamedTuple

import numpy as np

from socnav_sim.engine.clock import step_seconds
from socnav_sim.engine.compiler import driver, f32, kernel, view
from socnav_sim.engine.crowd.natural import turn_people
from socnav_sim.engine.crowd.neighbours import index_of, sort_bodies
from socnav_sim.engine.crowd.steering import find_neighbours, move_person, top_speed
from socnav_sim.engine.geometry import clamp, offset_from_edge, shorten
from socnav_sim.engine.model import Model
from socnav_sim.engine.scratch import MAX_NEIGHBOURS, MAX_WALLS, Scratch
from socnav_sim.engine.state import HUMAN, WALKING, Array, Record, State, World, record, world_of

DISC = record(x="f4", y="f4", vx="f4", vy="f4", radius="f4")
# The model's `person`: a HUMAN record, followed by the seconds since the episode began.
_PERSON = record(**{name: HUMAN[name] for name in HUMAN.names or ()}, time="f4")
_EXTENT = record(others="i4", robots="i4", walls="i4", seconds="f4")
_HUGE = f32(1e6)  # a speed whose square is still finite

user_function: Any = None  # see `Driver.using`


class UserModelScratch(NamedTuple):
    """One thread's copies of the crowd model's inputs, so that it cannot write to the world."""

    scratch: Scratch
    person: Array  # (1,): as the model sees them
    human: Array  # HUMAN (1,): the same memory, without the time
    others: Array  # DISC
    robots: Array  # DISC
    walls: Array  # DISC
    extent: Array  # (1,): how much of each is in use


def allocate_user_scratch(scratch: Scratch, robots: int) -> UserModelScratch:
    """Return one thread's buffers for worlds with that many robots."""
    others, walls = np.zeros(MAX_NEIGHBOURS, DISC), np.zeros(MAX_WALLS, DISC)
    person, extent = np.zeros(1, _PERSON), np.zeros(1, _EXTENT)
    human = person.view(np.uint8)[: HUMAN.itemsize].view(HUMAN)
    return UserModelScratch(scratch, person, human, others, np.zeros(robots, DISC), walls, extent)


@view
def arguments(buffers: UserModelScratch) -> tuple[Any, ...]:
    """Return the model's arguments."""
    extent = buffers.extent[0]
    return (
        buffers.person[0],
        buffers.others[: extent.others],
        buffers.robots[: extent.robots],
        buffers.walls[: extent.walls],
        extent.seconds,
    )


@kernel
def _copy_disc(disc: Record, body: Record) -> None:
    disc.x, disc.y, disc.vx, disc.vy, disc.radius = body.x, body.y, body.vx, body.vy, body.radius


@kernel
def _copy_inputs(
    world: World, buffers: UserModelScratch, person: int, people: Array, walls: Array
) -> None:
    human, extent = world.humans[person], buffers.extent[0]
    buffers.human[0] = human
    buffers.person[0].time = f32(world.episode.tick) * world.episode.tick_seconds
    extent.others, extent.robots, extent.walls = len(people), 0, len(walls)
    for i in range(len(people)):
        _copy_disc(buffers.others[i], buffers.scratch.bodies[index_of(people[i])])
    for robot in world.robots:
        if robot.active and human.notices_robot:
            _copy_disc(buffers.robots[extent.robots], robot)
            extent.robots += 1
    for i in range(len(walls)):
        edge, disc = world.layout.edges[index_of(walls[i])], buffers.walls[i]
        x, y = offset_from_edge(edge, human.x, human.y)
        disc.x, disc.y, disc.radius = human.x - x, human.y - y, edge.radius
        disc.vx = disc.vy = 0.0


@kernel
def _keep_memory(human: Record, copy: Record) -> None:
    for i in range(len(human.memory)):
        human.memory[i] = copy.memory[i]


@kernel
def _limit_velocity(vx: float, vy: float, limit: float) -> tuple[float, float]:
    """As in a robot's command, a NaN or an infinity means stop."""
    if not (math.isfinite(vx) and math.isfinite(vy)):
        return 0.0, 0.0
    return shorten(clamp(vx, -_HUGE, _HUGE), clamp(vy, -_HUGE, _HUGE), limit)


@driver
def steer_crowd(
    first: int, end: int, buffers: UserModelScratch, state: State, model: Model
) -> None:
    """Move the people, after `move_crowd` has set their preferred velocities."""
    scratch, crowd = buffers.scratch, model.crowd[0]
    for index in range(first, end):
        world = world_of(state, index)
        buffers.extent[0].seconds = step = step_seconds(world.episode)
        for body in range(sort_bodies(scratch, world.layout.plan, world.humans, 0.0)):
            person = scratch.bodies[body].index
            human = world.humans[person]
            if human.activity == WALKING:
                bodies, edges = find_neighbours(world, scratch, crowd, human, body, step)
                people, walls = scratch.neighbours[:bodies], scratch.walls[:edges]
                _copy_inputs(world, buffers, person, people, walls)
                x, y = user_function(*arguments(buffers))
                _keep_memory(human, buffers.person[0])
                vx, vy = _limit_velocity(f32(x), f32(y), top_speed(human))
                move_person(world, scratch, crowd, human, people, walls, vx, vy, step)
        turn_people(world, crowd, step)
