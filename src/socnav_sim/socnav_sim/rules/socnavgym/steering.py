"""How SocNavGym chooses a velocity: by ORCA or by social force, with no path planning.

A walker avoids only what is in their field of view. `viewer` is their row, or NONE for an agent
that _sees everything. A group or a pair is seen entirely or not at all, as one disc.
"""

import math
from typing import NamedTuple

import numpy as np

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.crowd.forces import encounter, evasion, repulsion
from socnav_sim.engine.crowd.neighbours import index_of, insert_key, sort_key
from socnav_sim.engine.crowd.orca import Mover, avoid_disc, avoid_edges, solve
from socnav_sim.engine.geometry import (
    TAU,
    cross,
    faces,
    greater,
    lesser,
    norm,
    offset_from_edge,
    rotate,
    shorten,
    unit,
    wrap,
)
from socnav_sim.engine.layout.obstacles import outline_box
from socnav_sim.engine.scratch import MAX_WALLS
from socnav_sim.engine.state import LAPTOP, NONE, PLANT, TABLE, TALKING, WALL, Array, Record
from socnav_sim.rules.socnavgym.placement import Shape, disc, distance_to, offset_from
from socnav_sim.rules.socnavgym.state import (
    PAIR,
    STATIC_GROUP,
    WALKER,
    RoomView,
    SocNavGymScratch,
    list_people,
    role_of,
    row_at,
)

_MAX_EDGES_TO_CUT = 256  # edges; the partition's cost grows with their square
_ON_THE_LINE = f32(1e-5)
_LEFT, _RIGHT, _BOTH = 1, 2, 3


class SteeringAgent(NamedTuple):
    """What ORCA or social force steers: a walker, a moving group, or the reference robot."""

    x: float
    y: float
    radius: float
    preferred_vx: float
    preferred_vy: float
    max_speed: float
    neighbour_range: float
    row: int  # a walker's row, else NONE; only a walker's view can be _has_limited_view
    group: int  # a group's index, else NONE
    avoids_robot: bool | np.bool_


@subroutine
def _in_view(viewer: Record, field_of_view: float, shape: Record) -> bool:
    """Return whether any part of a shape is within the angle of view, at any distance."""
    if distance_to(shape, viewer.x, viewer.y) <= 0.0:
        return True
    x, y = shape.x - viewer.x, shape.y - viewer.y
    direction = math.atan2(y, x)
    left = math.asin(lesser(shape.rim / norm(x, y), 1.0))
    right = -left
    for corner in range(0 if shape.rim > 0.0 else 4):
        along, across = f32(corner // 2 * 2 - 1), f32(corner % 2 * 2 - 1)
        dx, dy = rotate(along * shape.half_length, across * shape.half_width, shape.cos, shape.sin)
        angle = wrap(math.atan2(y + dy, x + dx) - direction)
        left, right = greater(left, angle), lesser(right, angle)
    middle = direction + 0.5 * (left + right)
    return abs(wrap(middle - viewer.yaw)) <= 0.5 * (field_of_view + left - right)


@kernel
def _has_limited_view(scene: RoomView, viewer: int) -> bool:
    """Return whether anything could be out of view. Nearly a full circle counts as one."""
    return viewer != NONE and scene.config.fov_angle < TAU - 0.1


@kernel
def _sees(scene: RoomView, viewer: int, shape: Record) -> bool:
    """Return whether a shape is in view."""
    field_of_view = scene.config.fov_angle
    return not _has_limited_view(scene, viewer) or _in_view(
        scene.humans[viewer], field_of_view, shape
    )


@kernel
def _sees_group(scene: RoomView, viewer: int, index: int) -> bool:
    """Return whether a group is in view."""
    group = scene.groups[index]
    return _sees(scene, viewer, disc(group.x, group.y, scene.config.interaction_radius))


@kernel
def _sees_person(scene: RoomView, viewer: int, row: int) -> bool:
    """Return whether somebody, or the group or pair that they are in, is in view."""
    return not _has_limited_view(scene, viewer) or _sees_person_or_group(
        scene, viewer, scene.humans[row]
    )


@subroutine
def _sees_person_or_group(scene: RoomView, viewer: int, human: Record) -> bool:
    if human.group != NONE:
        return _sees_group(scene, viewer, human.group)
    if role_of(human) != PAIR:
        return _sees(scene, viewer, disc(human.x, human.y, human.radius))
    laptop = scene.things[human.laptop]
    x, y = 0.5 * (laptop.x - human.x), 0.5 * (laptop.y - human.y)
    return _sees(scene, viewer, disc(human.x + x, human.y + y, norm(x, y)))


@kernel
def _add_box(edges: Array, count: int, box: Shape) -> int:
    length, width = box.half_length + box.rim, box.half_width + box.rim
    outline_box(edges[count:], box.x, box.y, -box.cos, -box.sin, length, width)
    return count + 4


@kernel
def _square(x: float, y: float, half: float) -> Shape:
    return Shape(x, y, 1.0, 0.0, half, half, 0.0)


@subroutine
def _outline_obstacles(
    scene: RoomView, scratch: SocNavGymScratch, viewer: int, edges: Array
) -> int:
    """Write the edges that a viewer _sees; return how many. Discs, groups and pairs are squares."""
    config, room, count = scene.config, scene.room, 0
    for kind in (TABLE, LAPTOP, PLANT, WALL):
        found = 0
        for i in range(room.things):
            thing = scene.things[i]
            if thing.kind == kind and thing.user == NONE and _sees(scene, viewer, thing):
                ticket = i64(thing.ticket) if kind == LAPTOP else 0
                found = insert_key(scratch.keys, found, found + 1, ticket << 32 | i)
        for i in range(found):
            count = _add_box(edges, count, scene.things[row_at(scratch.keys, i)])
    list_people(scene.humans, scene.people, room.people, scratch.keys)
    last = NONE
    for i in range(room.people):
        row = row_at(scratch.keys, i)
        human = scene.humans[row]
        if human.activity == TALKING and human.group != last:
            last, group = human.group, scene.groups[human.group]
            if _sees_group(scene, viewer, last):
                count = _add_box(edges, count, _square(group.x, group.y, config.interaction_radius))
        elif role_of(human) == PAIR and _sees_person(scene, viewer, row):
            count = _add_box(edges, count, _square(human.x, human.y, 2.0 * config.human_diameter))
    return _cut(edges, count, scratch.lists) if 0 < count <= _MAX_EDGES_TO_CUT else count


@kernel
def _left_offsets(divider: Record, edge: Record) -> tuple[float, float]:
    """Return how far each end of an edge is to the left of the divider's line."""
    start = cross(divider.dx, divider.dy, edge.x - divider.x, edge.y - divider.y)
    return start, start + edge.length * cross(divider.dx, divider.dy, edge.dx, edge.dy)


@kernel
def _sides(divider: Record, edge: Record) -> int:
    start, end = _left_offsets(divider, edge)
    left = (start >= -_ON_THE_LINE) & (end >= -_ON_THE_LINE)
    right = (start <= _ON_THE_LINE) & (end <= _ON_THE_LINE)
    return _LEFT if left else _RIGHT if right else _BOTH


@kernel
def _best_divider(edges: Array, members: Array) -> int:
    """Return the first edge whose line divides the others most evenly, by RVO2's measure."""
    best, least = 0, 2**62
    for i in range(len(members)):
        left, right = -1, 0  # an edge counts as left of itself
        for j in members:
            sides = _sides(edges[members[i]], edges[j])
            left, right = left + (sides & _LEFT), right + (sides >> 1)
            if max(left, right) > least >> 32:
                break
        balance = max(left, right) << 32 | min(left, right)
        if balance < least:
            best, least = i, balance
    return best


@kernel
def _cut(edges: Array, count: int, lists: Array) -> int:
    """Cut the edges as RVO2 does, append the new pieces, and return the new count.

    RVO2 sorts edges into a binary space partition, cutting those that cross a dividing line. Where
    one obstacle hides part of another, the cuts change the velocity that it finds, so matching
    SocNavGym takes the same cuts, from the same edges in the same order.

    `lists` is a stack of the lists of edges still to be divided, each followed by its length.
    """
    for i in range(count):
        lists[i] = i
    lists[count], top = count, count + 1
    while top:
        size = i64(lists[top - 1])
        base = top - 1 - size
        if size < 2 or count + size > len(edges) or top + 2 * size + 2 > len(lists):
            top = base
            continue
        members, left, right = lists[base : top - 1], lists[top:], lists[top + size :]
        chosen, lefts, rights = members[_best_divider(edges, members)], 0, 0
        for j in members:
            sides, to_left, to_right = 0 if j == chosen else _sides(edges[chosen], edges[j]), j, j
            if sides == _BOTH:
                start, end = _left_offsets(edges[chosen], edges[j])
                _split(edges, j, count, start / (start - end))
                to_left, to_right = (j, i64(count)) if start > 0.0 else (i64(count), j)
                count += 1
            left[lefts], right[rights] = to_left, to_right
            lefts, rights = lefts + (sides & _LEFT), rights + (sides >> 1)
        top = _push_list(lists, _push_list(lists, base, left[:lefts]), right[:rights])
    return count


@kernel
def _push_list(lists: Array, top: int, members: Array) -> int:
    for i in range(len(members)):
        lists[top + i] = members[i]
    lists[top + len(members)] = len(members)
    return top + len(members) + 1


@kernel
def _split(edges: Array, index: int, new: int, share: float) -> None:
    edges[new] = edges[index]
    first, second = edges[index], edges[new]
    first.length *= share
    second.length -= first.length
    second.x, second.y = first.x + first.length * first.dx, first.y + first.length * first.dy
    first.next_dx = second.previous_dx = first.dx
    first.next_dy = second.previous_dy = first.dy


@kernel
def _nearest_edges(edges: Array, keys: Array, agent: SteeringAgent, reach: float) -> int:
    count = 0
    for i in range(len(edges)):
        x, y = offset_from_edge(edges[i], agent.x, agent.y)
        if (x * x + y * y < reach * reach) & faces(edges[i], agent.x, agent.y):
            count = insert_key(keys, count, MAX_WALLS, sort_key(x * x + y * y, i))
    return count


@kernel
def _add_body(
    scratch: SocNavGymScratch, count: int, agent: SteeringAgent, x: float, y: float, radius: float
) -> int:
    body = scratch.bodies[count]
    body.x, body.y, body.vx, body.vy, body.radius = x, y, 0.0, 0.0, radius
    squared = (x - agent.x) ** 2 + (y - agent.y) ** 2
    return insert_key(scratch.keys, count, count + 1, sort_key(squared, count))


@kernel
def _in_range(agent: SteeringAgent, other: Record) -> bool:
    return bool((other.x - agent.x) ** 2 + (other.y - agent.y) ** 2 < agent.neighbour_range**2)


@kernel
def _gather_bodies(scene: RoomView, scratch: SocNavGymScratch, agent: SteeringAgent) -> int:
    """Sort the neighbours in range into `scratch.keys`. To people, the robot is their own size."""
    config, robot, count = scene.config, scene.robot, 0
    for row in range(scene.room.people):
        human = scene.humans[row]
        free = role_of(human) <= WALKER and row != agent.row
        if _in_range(agent, human) and free and _sees_person(scene, agent.row, row):
            count = _add_body(scratch, count, agent, human.x, human.y, human.radius)
    for index in range(len(scene.groups)):
        group = scene.groups[index]
        other = group.size and group.moving and index != agent.group
        if other and _in_range(agent, group) and _sees_group(scene, agent.row, index):
            count = _add_body(scratch, count, agent, group.x, group.y, group_radius(config))
    if agent.avoids_robot and _in_range(agent, robot):
        count = _add_body(scratch, count, agent, robot.x, robot.y, 0.5 * config.human_diameter)
    return count


@kernel
def group_radius(config: Record) -> float:
    """Return the radius of the disc that stands for a moving group in ORCA."""
    return f32(config.interaction_radius + config.human_diameter)


@kernel
def orca_velocity(
    scene: RoomView, scratch: SocNavGymScratch, agent: SteeringAgent
) -> tuple[float, float]:
    """Solve ORCA as though everybody stood still, which is how SocNavGym sets it up."""
    room, own = scene.room, Mover(agent.x, agent.y, 0.0, 0.0)
    reach = room.orca_time_horizon_obst * agent.max_speed + agent.radius
    if _has_limited_view(scene, agent.row):
        edges = scratch.edges[: _outline_obstacles(scene, scratch, agent.row, scratch.edges)]
    else:
        if room.outlined != room.tickets:
            room.edges = _outline_obstacles(scene, scratch, i64(NONE), scene.edges)
            room.outlined = room.tickets
        edges = scene.edges[: room.edges]
    hard = _nearest_edges(edges, scratch.keys, agent, reach)  # constraints that are never relaxed
    if hard:
        horizon = room.orca_time_horizon_obst
        hard = avoid_edges(scratch.lines, edges, scratch.keys[:hard], own, agent.radius, horizon)
    count = _gather_bodies(scene, scratch, agent)
    for i in range(count):
        other, horizon = scratch.bodies[index_of(scratch.keys[i])], room.orca_time_horizon
        radius = agent.radius + other.radius
        avoid_disc(
            scratch.lines[hard + i], own, other, radius, 0.5, horizon, scene.config.time_step
        )
    lines = scratch.lines[: hard + count]
    return solve(
        lines, scratch.projected, hard, agent.max_speed, agent.preferred_vx, agent.preferred_vy
    )


@kernel
def _obstacle_force(shape: Record, human: Record, falloff: float) -> tuple[float, float]:
    x, y = offset_from(shape, human.x, human.y)
    gap = norm(x, y) - shape.rim - human.radius
    if gap > 20.0 * falloff:  # below float32's rounding of the sum
        return 0.0, 0.0
    return repulsion(x, y, greater(gap, -40.0 * falloff), falloff)  # or its square would overflow


@kernel
def _person_force(room: Record, other: Record, human: Record) -> tuple[float, float]:
    x, y = other.x - human.x, other.y - human.y
    closing_x, closing_y = other.vx - human.vx, other.vy - human.vy  # the reverse of the paper's
    ux, uy, size, angle = encounter(x, y, closing_x, closing_y, room.sfm_lambda)
    brake, turn = evasion(norm(x, y), room.sfm_gamma * size, angle, room.sfm_n_prime, room.sfm_n)
    x, y = unit(x, y)
    return turn * y - brake * ux, -turn * x - brake * uy


@kernel
def social_force_velocity(scene: RoomView, agent: SteeringAgent) -> tuple[float, float]:
    """Return the sum of the forces, taken as a velocity with no inertia."""
    config, room, human = scene.config, scene.room, scene.humans[agent.row]
    total_x, total_y = agent.preferred_vx, agent.preferred_vy
    for thing in scene.things[: room.things]:
        if thing.user == NONE and _sees(scene, agent.row, thing):
            x, y = _obstacle_force(thing, human, room.sfm_r0)
            total_x, total_y = total_x + x, total_y + y
    for index in range(len(scene.groups)):
        group = scene.groups[index]
        if group.size and not group.moving and _sees_group(scene, agent.row, index):
            x, y = _obstacle_force(
                disc(group.x, group.y, config.interaction_radius), human, room.sfm_r0
            )
            total_x, total_y = total_x + x, total_y + y
    if agent.avoids_robot:
        robot = scene.robot
        x, y = _obstacle_force(disc(robot.x, robot.y, robot.radius), human, room.sfm_r0)
        total_x, total_y = total_x + x, total_y + y
    for row in range(room.people):
        counted = row != agent.row and role_of(scene.humans[row]) != STATIC_GROUP
        if counted and _sees_person(scene, agent.row, row):
            x, y = _person_force(room, scene.humans[row], human)
            total_x, total_y = total_x + x, total_y + y
    scale = config.time_step / 3.0**0.5
    return shorten(scale * total_x, scale * total_y, config.max_advance_human)
