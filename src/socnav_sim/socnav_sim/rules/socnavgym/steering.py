"""SocNavGym's two ways of choosing a velocity. Neither plans a path."""

from typing import NamedTuple

import numpy as np

from socnav_sim.engine.compiler import f32, i64, kernel
from socnav_sim.engine.crowd.forces import encounter, evasion, repulsion
from socnav_sim.engine.crowd.neighbours import index_of, insert_key, sort_key
from socnav_sim.engine.crowd.orca import Mover, avoid_disc, solve
from socnav_sim.engine.crowd.orca_walls import avoid_edges
from socnav_sim.engine.geometry import faces, greater, norm, offset_from_edge, shorten, unit
from socnav_sim.engine.scratch import MAX_WALLS
from socnav_sim.engine.state import NONE, Array, Record
from socnav_sim.rules.socnavgym.outlines import outline_obstacles
from socnav_sim.rules.socnavgym.shapes import (
    disc,
    limited,
    offset_from,
    sees,
    sees_party,
    sees_person,
)
from socnav_sim.rules.socnavgym.state import (
    STATIC_GROUP,
    WALKER,
    RoomView,
    SocNavGymScratch,
    role_of,
)


class SteeringAgent(NamedTuple):
    """What ORCA or social force steers: a walker, a moving group, or a robot that imitates them."""

    x: float
    y: float
    radius: float
    want_x: float
    want_y: float
    max_speed: float
    neighbour_range: float
    row: int  # a walker's, else NONE; only a walker's view can be limited
    party: int  # a group's, else NONE
    minds_robot: bool | np.bool_


@kernel
def _nearest_edges(edges: Array, keys: Array, agent: SteeringAgent, sight: float) -> int:
    count = 0
    for i in range(len(edges)):
        x, y = offset_from_edge(edges[i], agent.x, agent.y)
        if (x * x + y * y < sight * sight) & faces(edges[i], agent.x, agent.y):
            count = insert_key(keys, count, MAX_WALLS, sort_key(x * x + y * y, i))
    return count


@kernel
def _add_body(
    work: SocNavGymScratch, count: int, agent: SteeringAgent, x: float, y: float, radius: float
) -> int:
    body = work.bodies[count]
    body.x, body.y, body.vx, body.vy, body.radius = x, y, 0.0, 0.0, radius
    squared = (x - agent.x) ** 2 + (y - agent.y) ** 2
    return insert_key(work.keys, count, count + 1, sort_key(squared, count))


@kernel
def _in_range(agent: SteeringAgent, other: Record) -> bool:
    return bool((other.x - agent.x) ** 2 + (other.y - agent.y) ** 2 < agent.neighbour_range**2)


@kernel
def _gather_bodies(scene: RoomView, work: SocNavGymScratch, agent: SteeringAgent) -> int:
    """Sort the neighbours in range into `work.keys`. To people, the robot is their own size."""
    config, robot, count = scene.config, scene.robot, 0
    for row in range(scene.room.people):
        human = scene.humans[row]
        free = role_of(human) <= WALKER and row != agent.row
        if _in_range(agent, human) and free and sees_person(scene, agent.row, row):
            count = _add_body(work, count, agent, human.x, human.y, human.radius)
    for index in range(len(scene.parties)):
        party = scene.parties[index]
        other = party.size and party.moving and index != agent.party
        if other and _in_range(agent, party) and sees_party(scene, agent.row, index):
            count = _add_body(work, count, agent, party.x, party.y, party_radius(config))
    if agent.minds_robot and _in_range(agent, robot):
        count = _add_body(work, count, agent, robot.x, robot.y, 0.5 * config.human_diameter)
    return count


@kernel
def party_radius(config: Record) -> float:
    """Return the size of a moving group, to ORCA."""
    return f32(config.interaction_radius + config.human_diameter)


@kernel
def by_orca(scene: RoomView, work: SocNavGymScratch, agent: SteeringAgent) -> tuple[float, float]:
    """Solve ORCA as though everybody stood still, which is how SocNavGym sets it up."""
    room, own = scene.room, Mover(agent.x, agent.y, 0.0, 0.0)
    sight = room.orca_time_horizon_obst * agent.max_speed + agent.radius
    if limited(scene, agent.row):
        edges = work.edges[: outline_obstacles(scene, work, agent.row, work.edges)]
    else:
        if room.outlined != room.tickets:
            room.edges = outline_obstacles(scene, work, i64(NONE), scene.edges)
            room.outlined = room.tickets
        edges = scene.edges[: room.edges]
    hard = _nearest_edges(edges, work.keys, agent, sight)
    if hard:
        horizon = room.orca_time_horizon_obst
        hard = avoid_edges(work.lines, edges, work.keys[:hard], own, agent.radius, horizon)
    count = _gather_bodies(scene, work, agent)
    for i in range(count):
        other, horizon = work.bodies[index_of(work.keys[i])], room.orca_time_horizon
        radius = agent.radius + other.radius
        avoid_disc(work.lines[hard + i], own, other, radius, 0.5, horizon, scene.config.time_step)
    lines = work.lines[: hard + count]
    return solve(lines, work.projected, hard, agent.max_speed, agent.want_x, agent.want_y)


@kernel
def _push_from(shape: Record, human: Record, falloff: float) -> tuple[float, float]:
    x, y = offset_from(shape, human.x, human.y)
    gap = norm(x, y) - shape.rim - human.radius
    if gap > 20.0 * falloff:  # below float32's rounding of the sum
        return 0.0, 0.0
    return repulsion(x, y, greater(gap, -40.0 * falloff), falloff)  # or its square would overflow


@kernel
def _push_from_person(room: Record, other: Record, human: Record) -> tuple[float, float]:
    x, y = other.x - human.x, other.y - human.y
    closing_x, closing_y = other.vx - human.vx, other.vy - human.vy  # the reverse of the paper's
    ux, uy, size, angle = encounter(x, y, closing_x, closing_y, room.sfm_lambda)
    brake, turn = evasion(norm(x, y), room.sfm_gamma * size, angle, room.sfm_n_prime, room.sfm_n)
    x, y = unit(x, y)
    return turn * y - brake * ux, -turn * x - brake * uy


@kernel
def by_social_force(scene: RoomView, agent: SteeringAgent) -> tuple[float, float]:
    """Return the sum of the forces, taken as a velocity with no inertia."""
    config, room, human = scene.config, scene.room, scene.humans[agent.row]
    total_x, total_y = agent.want_x, agent.want_y
    for thing in scene.things[: room.things]:
        if thing.user == NONE and sees(scene, agent.row, thing):
            x, y = _push_from(thing, human, room.sfm_r0)
            total_x, total_y = total_x + x, total_y + y
    for index in range(len(scene.parties)):
        party = scene.parties[index]
        if party.size and not party.moving and sees_party(scene, agent.row, index):
            x, y = _push_from(disc(party.x, party.y, config.interaction_radius), human, room.sfm_r0)
            total_x, total_y = total_x + x, total_y + y
    if agent.minds_robot:
        robot = scene.robot
        x, y = _push_from(disc(robot.x, robot.y, robot.radius), human, room.sfm_r0)
        total_x, total_y = total_x + x, total_y + y
    for row in range(room.people):
        counted = row != agent.row and role_of(scene.humans[row]) != STATIC_GROUP
        if counted and sees_person(scene, agent.row, row):
            x, y = _push_from_person(room, scene.humans[row], human)
            total_x, total_y = total_x + x, total_y + y
    scale = config.time_step / 3.0**0.5
    return shorten(scale * total_x, scale * total_y, config.max_advance_human)
