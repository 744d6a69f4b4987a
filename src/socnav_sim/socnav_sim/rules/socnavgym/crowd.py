"""One step of SocNavGym's people."""

import math

import numpy as np

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import cross, lesser, norm, unit, wrap
from socnav_sim.engine.rng import happens, normal
from socnav_sim.engine.state import (
    LAPTOP,
    NONE,
    ORCA,
    PLANT,
    TABLE,
    TALKING,
    WALKING,
    WALL,
    Array,
    Record,
)
from socnav_sim.rules.socnavgym.events import complete_formation
from socnav_sim.rules.socnavgym.placement import find_goal, recentre
from socnav_sim.rules.socnavgym.shapes import distance_to
from socnav_sim.rules.socnavgym.state import (
    MOVING_GROUP,
    PAIR,
    WALKER,
    RoomView,
    SocNavGymScratch,
    list_people,
    listed,
    role_of,
    take_ticket,
)
from socnav_sim.rules.socnavgym.steering import (
    SteeringAgent,
    by_orca,
    by_social_force,
    party_radius,
)

RESTING = f32(0.0005)  # ORCA comes to rest exactly at contact, which must not count as an overlap


@kernel
def step_crowd(scene: RoomView, work: SocNavGymScratch) -> None:
    """Advance the people by one step. The random events that follow are due before the next."""
    count = scene.room.people
    for index in range(len(scene.parties)):
        if scene.parties[index].size and scene.parties[index].moving:
            _steer_party(scene, work, index)
    list_people(scene.humans, scene.people, count, work.order)
    for i in range(count):  # one by one, each seeing the earlier ones already moved
        if role_of(scene.humans[listed(work.order, i)]) == WALKER:
            _move_walker(scene, work, listed(work.order, i))
    _move_parties(scene)
    _renew_goals(scene)
    if scene.room.forming:
        complete_formation(scene)
    for human in scene.humans[:count]:
        if _overlaps_something(scene.things, scene.room.things, human):
            _push_out(scene.config, scene.things[: scene.room.things], human)
            if role_of(human) == PAIR:  # their square has moved
                take_ticket(scene.room)
    scene.room.events_due = True


@kernel
def _steer_party(scene: RoomView, work: SocNavGymScratch, index: int) -> None:
    party, speed = scene.parties[index], scene.config.max_advance_human
    x, y = unit(party.goal_x - party.x, party.goal_y - party.y)
    radius = party_radius(scene.config)
    agent = SteeringAgent(
        party.x, party.y, radius, speed * x, speed * y, scene.room.orca_max_speed, 2.0 * radius,
        i64(NONE), index, np.bool_(False),
    )  # fmt: skip
    party.vx, party.vy = by_orca(scene, work, agent)


@kernel
def _walk(config: Record, human: Record, vx: float, vy: float, least_speed: float) -> None:
    yaw = math.atan2(vy, vx)
    human.yaw_rate = wrap(yaw - human.yaw) / config.time_step
    human.yaw = human.gaze = yaw
    human.vx, human.vy = (vx, vy) if norm(vx, vy) >= least_speed else (0.0, 0.0)
    human.x += human.vx * config.time_step
    human.y += human.vy * config.time_step


@kernel
def _move_walker(scene: RoomView, work: SocNavGymScratch, row: int) -> None:
    config, room, human = scene.config, scene.room, scene.humans[row]
    human.notices_robot = happens(scene.episode, config.prob_to_avoid_robot)
    x, y = unit(human.goal_x - human.x, human.goal_y - human.y)
    speed = config.max_advance_human
    agent = SteeringAgent(
        human.x, human.y, human.radius, speed * x, speed * y, room.orca_max_speed,
        room.orca_neighbor_dist, row, i64(NONE), human.notices_robot,
    )  # fmt: skip
    vx, vy = by_orca(scene, work, agent) if human.model == ORCA else by_social_force(scene, agent)
    _walk(config, human, vx, vy, 0.0 if human.next_activity == TALKING else config.speed_threshold)


@kernel
def _move_parties(scene: RoomView) -> None:
    config = scene.config
    for human in scene.humans[: scene.room.people]:
        if role_of(human) == MOVING_GROUP:
            party = scene.parties[human.group]
            vx, vy = party.vx / f32(party.size), party.vy / f32(party.size)  # so groups are slow
            if config.noise_variance > 0.0:
                vx = normal(scene.episode, vx, config.noise_variance)
                vy = normal(scene.episode, vy, config.noise_variance)
            _walk(config, human, vx, vy, 0.0)
        elif human.activity != WALKING:
            human.vx = human.vy = human.yaw_rate = 0.0
    for index in range(len(scene.parties)):
        if scene.parties[index].size and scene.parties[index].moving:
            recentre(scene.humans, scene.room.people, scene.parties[index], index)


@kernel
def _renew_goals(scene: RoomView) -> None:
    config, humans = scene.config, scene.humans[: scene.room.people]
    for human in humans:
        if role_of(human) == WALKER and human.next_activity == WALKING:
            distance = norm(human.goal_x - human.x, human.goal_y - human.y)
            if distance < human.radius + config.human_goal_radius:
                human.goal_x, human.goal_y, _ = find_goal(scene, config.human_goal_radius)
    for index in range(len(scene.parties)):
        party = scene.parties[index]
        arrived = party.size > 0 and party.moving
        for human in humans[: len(humans) * arrived]:
            if human.group == index:
                distance = norm(party.goal_x - human.x, party.goal_y - human.y)
                arrived &= distance < human.radius + config.interaction_goal_radius
        if arrived:
            party.goal_x, party.goal_y, _ = find_goal(scene, config.interaction_goal_radius)


@kernel
def _overlaps(thing: Record, human: Record) -> bool:
    return bool(
        (distance_to(thing, human.x, human.y) < human.radius - RESTING) & (thing.user == NONE)
    )


@kernel
def _overlaps_something(things: Array, count: int, human: Record) -> bool:
    found = False
    for i in range(count):
        found |= _overlaps(things[i], human)
    return found


@subroutine
def _push_out(config: Record, things: Array, human: Record) -> None:
    """Turn somebody away from each thing that they overlap, and move them once more."""
    for kind in (PLANT, WALL, TABLE, LAPTOP):
        for thing in things:
            if thing.kind != kind or not _overlaps(thing, human):
                continue
            x, y = human.x - thing.x, human.y - thing.y
            depth = thing.radius + human.radius - norm(x, y)
            if kind == WALL:
                side = cross(thing.cos, thing.sin, x, y)
                depth = 2.0 * (thing.half_width + human.radius - abs(side))
                x, y = -side * thing.sin, side * thing.cos
            soft = 1000.0 * depth if depth > 0.03 else math.log1p(math.exp(1000.0 * depth))
            speed = lesser(config.max_advance_human, 0.1 * config.time_step * soft)
            x, y = unit(x, y)
            _walk(config, human, speed * x, speed * y, 0.0)
