"""How agents move, jump and push walls in one tick, and what stops them."""

import math

import numpy as np

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import INFINITY, clamp, greater, lesser, norm, rotate, unit
from socnav_sim.engine.state import Array, Record
from socnav_sim.peekaboo.state import (
    GRAVITY,
    JUMP_HEIGHT,
    PUSH_SPEED,
    RADIUS,
    SIDEWAYS_SPEED,
    SKIN,
    SLOP,
    SPEED,
    TICK_SECONDS,
    TICKS_PER_STEP,
    TURN_RATE,
    USE_REACH,
    GameWorld,
)

_JUMP_SPEED = f32(math.sqrt(2 * GRAVITY * JUMP_HEIGHT))
_PASSES = 3

YAW_RATES = np.array([0, -TURN_RATE, TURN_RATE], np.float32)  # by the choice of turn


def _motion_table(ticks: int) -> Array:
    """Return (moves, turns, 4): the offset after `ticks`, and the cosine and sine of the turn."""
    strides = np.array([0, SPEED, 1j * SIDEWAYS_SPEED, -SPEED, -1j * SIDEWAYS_SPEED]) * TICK_SECONDS
    headings = np.exp(1j * np.outer(YAW_RATES * TICK_SECONDS, np.arange(1, ticks + 1)))
    way, turned = np.broadcast_arrays(np.outer(strides, headings.sum(axis=1)), headings[:, -1])
    return np.stack([way.real, way.imag, turned.real, turned.imag], axis=-1).astype(np.float32)


TICK_MOTIONS, STEP_MOTIONS = _motion_table(1), _motion_table(TICKS_PER_STEP)


@kernel
def in_wall_frame(wall: Record, x: float, y: float) -> tuple[float, float]:
    return rotate(x - wall.x, y - wall.y, wall.cos, -wall.sin)


@kernel
def wall_distance(wall: Record, x: float, y: float) -> tuple[float, float, float]:
    """Return a point's distance from a wall, negative inside it, and the way out in its frame."""
    along, across = in_wall_frame(wall, x, y)
    past_end, past_side = abs(along) - wall.half_length, abs(across) - wall.half_width
    if lesser(past_end, past_side) > 0.0:
        distance = norm(past_end, past_side)
        out_along, out_across = past_end / distance, past_side / distance
    else:
        distance = greater(past_end, past_side)
        out_along, out_across = f32(past_end > past_side), f32(past_end <= past_side)
    return distance, math.copysign(out_along, along), math.copysign(out_across, across)


@kernel
def in_the_way(wall: Record, agent: Record) -> bool:
    """Return whether a wall rises above an agent's feet."""
    return bool(agent.z < wall.height)


@kernel
def destination(rules: Record, agent: Record, move: Array) -> tuple[float, float]:
    """Return where one entry of a motion table takes an agent if only barriers are in the way."""
    dx, dy = rotate(move[0], move[1], agent.cos, agent.sin)
    return _within_barriers(rules, agent.x + dx, agent.y + dy)


@kernel
def advance(agent: Record, move: Array, x: float, y: float) -> None:
    """Move an agent to its destination, and turn it by the move's rotation."""
    agent.x, agent.y = x, y
    agent.cos, agent.sin = rotate(agent.cos, agent.sin, move[2], move[3])


@kernel
def take_off(agent: Record, jump: int) -> None:
    """Start a jump if it is asked of an active agent on the floor."""
    agent.vz += _JUMP_SPEED * f32((jump != 0) & agent.active & (agent.z == 0.0))


@kernel
def floor_under(rules: Record, agent: Record) -> float:
    """Return the height of the ground under an agent, which is -inf beyond the floor's edge."""
    over = (abs(agent.x) <= rules.half_x) & (abs(agent.y) <= rules.half_y) & (agent.z >= 0.0)
    return 0.0 if over | rules.barriers else -INFINITY


@kernel
def wall_contacts(world: GameWorld, agent: Record, near: Array, count: int) -> tuple[float, bool]:
    """Return the height on which an agent would land, and whether it is against a wall.

    A wall that it may push does not count as one.
    """
    ground, against = floor_under(world.rules, agent), False
    for i in range(count):
        wall = world.walls[near[i]]
        along, across = in_wall_frame(wall, agent.x, agent.y)
        along = greater(abs(along) - wall.half_length, 0.0)
        across = greater(abs(across) - wall.half_width, 0.0)
        squared, blocks = along * along + across * across, in_the_way(wall, agent)
        pushes = wall.unlocked & agent.active
        against |= (squared < (RADIUS + SKIN) ** 2) & blocks & (not pushes)
        bears = (squared < (RADIUS - SLOP) ** 2) & (not blocks)
        ground = greater(ground, wall.height if bears else -INFINITY)
    return ground, against


@kernel
def fall(agent: Record, ground: float, seconds: float) -> None:
    z = agent.z + (agent.vz - 0.5 * GRAVITY * seconds) * seconds
    agent.vz = (agent.vz - GRAVITY * seconds) * f32(z > ground)
    agent.z = greater(z, ground)


@kernel
def _within_barriers(rules: Record, x: float, y: float) -> tuple[float, float]:
    if not rules.barriers:
        return x, y
    most_x, most_y = rules.half_x - RADIUS, rules.half_y - RADIUS
    return clamp(x, -most_x, most_x), clamp(y, -most_y, most_y)


@kernel
def push_walls(world: GameWorld, index: int, near: Array, count: int, use: int) -> None:
    """Let an active agent unlock and push movable walls, and a passive one's touch lock them."""
    agent = world.agents[index]
    for i in range(count):
        wall = world.walls[near[i]]
        if not wall.movable:
            break
        distance, out_along, out_across = wall_distance(wall, agent.x, agent.y)
        if not agent.active:
            wall.unlocked &= distance >= RADIUS + SKIN
            continue
        wall.unlocked |= (use != 0) & (distance < RADIUS + USE_REACH)
        if wall.unlocked and distance < RADIUS and in_the_way(wall, agent):
            shift = -lesser(RADIUS - distance, PUSH_SPEED * TICK_SECONDS)
            if abs(out_along) > abs(out_across):
                _slide(world, near[i], index, shift * out_along, 0.0)
            else:
                _slide(world, near[i], index, 0.0, shift * out_across)


@kernel
def _reach(wall: Record, cos: float, sin: float) -> float:
    """Return how far a wall extends from its centre in a direction."""
    along, across = rotate(cos, sin, wall.cos, -wall.sin)
    return wall.half_length * abs(along) + wall.half_width * abs(across)


@kernel
def _overlap_on_axes(wall: Record, other: Record, dx: float, dy: float) -> float:
    along, across = rotate(dx, dy, wall.cos, -wall.sin)
    return lesser(
        wall.half_length + _reach(other, wall.cos, wall.sin) - abs(along),
        wall.half_width + _reach(other, -wall.sin, wall.cos) - abs(across),
    )


@kernel
def _overlap(wall: Record, x: float, y: float, other: Record) -> float:
    """Return how deeply a wall at (x, y) would overlap another, by separating axes."""
    dx, dy = other.x - x, other.y - y
    return lesser(_overlap_on_axes(wall, other, dx, dy), _overlap_on_axes(other, wall, dx, dy))


@subroutine
def _slide(world: GameWorld, index: int, pusher: int, along: float, across: float) -> None:
    """Shift a wall in its own frame, unless that would drive it farther into anything.

    Maps draw neighbouring walls overlapping, so an overlap that gets no deeper is tolerated.
    """
    wall, rules = world.walls[index], world.rules
    dx, dy = rotate(along, across, wall.cos, wall.sin)
    x, y = wall.x + dx, wall.y + dy
    if abs(x) > greater(abs(wall.x) + 1e-5, rules.half_x - _reach(wall, 1.0, 0.0)):
        return
    if abs(y) > greater(abs(wall.y) + 1e-5, rules.half_y - _reach(wall, 0.0, 1.0)):
        return
    for i in range(len(world.walls)):
        other = world.walls[i]
        depth = _overlap(wall, x, y, other)
        if i != index and depth > SLOP and depth > _overlap(wall, wall.x, wall.y, other) + 1e-5:
            return
    for i in range(len(world.agents)):
        agent = world.agents[i]
        distance, _, _ = wall_distance(wall, agent.x - dx, agent.y - dy)
        if i != pusher and distance < RADIUS - SLOP and in_the_way(wall, agent):
            return
    wall.x, wall.y = x, y


@kernel
def _separate(world: GameWorld, index: int, near: Array, count: int, others: Array) -> float:
    """Move an agent out of each thing in turn, and return the deepest overlap that it had."""
    agent, deepest = world.agents[index], 0.0
    for i in others:
        dx, dy = agent.x - world.agents[i].x, agent.y - world.agents[i].y
        if (dx * dx + dy * dy < 4.0 * RADIUS * RADIUS) & (i != index):
            depth = 2.0 * RADIUS - norm(dx, dy)
            dx, dy = unit(dx, dy)
            agent.x += depth * dx
            agent.y += depth * dy
            deepest = greater(deepest, depth)
    for i in range(count):
        wall = world.walls[near[i]]
        distance, out_along, out_across = wall_distance(wall, agent.x, agent.y)
        depth = greater(RADIUS - distance, 0.0) if in_the_way(wall, agent) else 0.0
        dx, dy = rotate(out_along, out_across, wall.cos, wall.sin)
        agent.x += depth * dx
        agent.y += depth * dy
        deepest = greater(deepest, depth)
    x, y = agent.x, agent.y
    agent.x, agent.y = _within_barriers(world.rules, x, y)
    return greater(deepest, abs(agent.x - x) + abs(agent.y - y))


@kernel
def settle(
    world: GameWorld, index: int, near: Array, count: int, others: Array, x: float, y: float
) -> None:
    """Slide an agent along what it has walked into, or if it is wedged, put it back at (x, y)."""
    agent = world.agents[index]
    # One pass always frees it from a single wall.
    alone = (count + len(others) < 2) & (_barrier_gap(world.rules, agent) > 3.0 * RADIUS)
    for _ in range(_PASSES):
        if alone | (_separate(world, index, near, count, others) < 0.25 * SLOP):
            return
    agent.x, agent.y = x, y


@kernel
def _barrier_gap(rules: Record, agent: Record) -> float:
    return lesser(rules.half_x - abs(agent.x), rules.half_y - abs(agent.y))


@kernel
def touches_barrier(rules: Record, agent: Record) -> bool:
    return bool(rules.barriers & (_barrier_gap(rules, agent) < RADIUS + SKIN))
