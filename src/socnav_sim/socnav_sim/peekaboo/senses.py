"""What agents observe, which actions are open to them, and the state that a critic sees."""

import math

import numpy as np

from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.geometry import INFINITY, clamp, cross, greater, lesser, rotate
from socnav_sim.engine.numba_internals import lowest_bit
from socnav_sim.engine.state import NONE, Array, Record
from socnav_sim.peekaboo.state import (
    ACTIVE_AGENT,
    BACK,
    BARRIER,
    BRANCHES,
    COMPLETED_GOAL,
    FIXED_WALL,
    FORWARD,
    LANES,
    LEFT,
    LOCKED_WALL,
    NOTHING,
    OPEN_GOAL,
    OPPONENT,
    PASSIVE_AGENT,
    RIGHT,
    SURFACE,
    UNLOCKED_WALL,
    Arena,
    GameScratch,
    GameWorld,
    worlds_at_once,
)

AGENT_FLOATS, GOAL_FLOATS, WALL_FLOATS = 8, 4, 3  # in the global state

MASK_SIZE = sum(BRANCHES)
_ACTIVE_ONLY = 1 << MASK_SIZE - 3 | 1 << MASK_SIZE - 1  # jumping and using
_PROBE = f32(0.302)  # a move is masked by what lies this near to the agent's centre that way
# A bit for each thing that masks a move. An active agent can push or jump the rest.
_STOPS_ACTIVE = 1 << FIXED_WALL | 1 << ACTIVE_AGENT | 1 << PASSIVE_AGENT
_STOPS_PASSIVE = _STOPS_ACTIVE | 1 << SURFACE | 1 << LOCKED_WALL | 1 << UNLOCKED_WALL

Box = tuple[float, float, float, float]

_GRAZE = f32(1e-5)  # keeps rounding from letting a ray slip past a side that it meets
_THING_BITS = 15
_index = np.uint64  # spares Numba the test for a negative index


@kernel
def update_shapes(world: GameWorld, shapes: Array, lane: int) -> None:
    """Copy a world's movable walls, goals and agents into one lane of the shapes."""
    for i in range(world.rules.movable_count):
        wall, shape = world.walls[i], shapes[i]
        shape.x[lane], shape.y[lane] = wall.x, wall.y
        shape.thing[lane] = UNLOCKED_WALL if wall.unlocked else LOCKED_WALL
    for i in range(len(world.goals)):
        goal, shape = world.goals[i], shapes[_index(len(world.walls) + i)]
        shape.x[lane], shape.y[lane] = goal.x, goal.y
        shape.thing[lane] = COMPLETED_GOAL if goal.completed else OPEN_GOAL
    for i in range(len(world.agents)):
        agent, shape = world.agents[i], shapes[_index(len(shapes) - len(world.agents) + i)]
        shape.x[lane], shape.y[lane] = agent.x, agent.y


@kernel
def place_observer(observer: Record, lane: int, agent: Record) -> None:
    observer.x[lane], observer.y[lane], observer.z[lane] = agent.x, agent.y, agent.z
    observer.cos[lane], observer.sin[lane] = agent.cos, agent.sin


@kernel
def find_shapes(arena: Arena, scratch: GameScratch, index: int) -> None:
    """Find, in every lane, what one agent may see, what is in its reach, and its masked choices."""
    rules, agent, shapes = arena.rules[0], arena.agents[index], scratch.shapes
    observer, itself = scratch.observer[0], len(shapes) - len(arena.agents) + index
    _mask_at_barriers(rules, observer, np.int32(0 if agent.active else _ACTIVE_ONLY))
    for bundle in range(len(scratch.found)):
        for lane in range(worlds_at_once()):
            observer.nearby[lane] = observer.visible[lane] = 0
        for i in range(bundle * LANES, min((bundle + 1) * LANES, len(shapes))):
            if i != itself:
                _test_shape(rules, agent, observer, shapes[i], np.int32(1 << (i & LANES - 1)))
        for lane in range(worlds_at_once()):
            found = observer.nearby[lane] << LANES | observer.visible[lane]
            scratch.found[bundle, lane] = found


@kernel
def write_nearby_and_mask(scratch: GameScratch, lane: int, nearby: Array, mask: Array) -> None:
    """Write what `find_shapes` found in one lane. Each word of `mask` is four booleans."""
    for bundle in range(len(nearby)):
        nearby[bundle] = scratch.found[bundle, lane] >> LANES
    open_choices = ~scratch.observer[0].closed[lane]
    for i in range(MASK_SIZE // 4):  # the product spreads four bits over four bytes
        mask[i] = (open_choices >> 4 * i & 15) * 0x00204081 & 0x01010101


@kernel
def _mask_at_barriers(rules: Record, observer: Record, closed: np.int32) -> None:
    half_x = rules.half_x if rules.barriers else INFINITY
    half_y = rules.half_y if rules.barriers else INFINITY
    for lane in range(worlds_at_once()):
        x, y, bits = observer.x[lane], observer.y[lane], closed
        dx, dy = _PROBE * observer.cos[lane], _PROBE * observer.sin[lane]
        for move in range(FORWARD, RIGHT + 1):
            beyond = greater(abs(x + dx) - half_x, abs(y + dy) - half_y)
            bits = np.int32(bits | np.int32((beyond > 0.0) << move))
            dx, dy = -dy, dx
        observer.closed[lane] = bits


@kernel
def _test_shape(
    rules: Record, agent: Record, observer: Record, shape: Record, bit: np.int32
) -> None:
    stops = np.int32(_STOPS_ACTIVE if agent.active else _STOPS_PASSIVE)
    fan, none = (rules.fan_cos, rules.fan_sin), np.int32(0)
    axis_x, axis_y, half_x, half_y = shape.cos, -shape.sin, shape.half_length, shape.half_width
    swept, rounding, height, reach = shape.swept, shape.rounding, shape.height, shape.reach
    opposes = rules.opponents_tagged & (shape.team != NONE) & (shape.team != agent.team)
    shape.swept_squared = (swept + _GRAZE) ** 2
    for lane in range(worlds_at_once()):
        x, y = shape.x[lane] - observer.x[lane], shape.y[lane] - observer.y[lane]
        x, y = rotate(x, y, axis_x, axis_y)
        cos, sin = rotate(observer.cos[lane], observer.sin[lane], axis_x, axis_y)
        sides = x - half_x, y - half_y, x + half_x, y + half_y
        shape.heading_cos[lane], shape.heading_sin[lane] = cos, sin
        shape.low_x[lane], shape.low_y[lane], shape.high_x[lane], shape.high_y[lane] = sides
        shape.from_low_x[lane], shape.from_high_x[lane] = sides[0] - swept, -sides[2] - swept
        shape.from_low_y[lane], shape.from_high_y[lane] = sides[1] - swept, -sides[3] - swept
        thing = shape.thing[lane]
        shape.seen_as[lane] = np.int32(OPPONENT) if opposes else thing

        rises = observer.z[lane] < height
        visible = _in_fan((x, y, half_x, half_y), cos, sin, fan, swept) & rises
        observer.visible[lane] |= bit if visible else none
        x, y = clamp(0.0, sides[0], sides[2]), clamp(0.0, sides[1], sides[3])
        observer.nearby[lane] |= bit if x * x + y * y < reach**2 else none
        solid = (np.int32(stops >> (thing & _THING_BITS)) & 1 != 0) & rises
        ahead, behind = _probe(sides, 1.0 / cos, 1.0 / sin, rounding)
        left, right = _probe(sides, -(1.0 / sin), 1.0 / cos, rounding)
        closed = np.int32(ahead << FORWARD | left << LEFT | behind << BACK | right << RIGHT)
        observer.closed[lane] |= closed if solid else none


@kernel
def _in_fan(box: Box, cos: float, sin: float, fan: tuple[float, float], swept: float) -> bool:
    """Return whether a box is not wholly outside the fan of rays about a heading."""
    fan_cos, fan_sin = fan
    gap = greater(
        _gap(box, rotate(cos, sin, -fan_sin, fan_cos)),
        _gap(box, rotate(cos, sin, -fan_sin, -fan_cos)),
    )
    return (greater(gap, _gap(box, (-cos, -sin))) < swept + _GRAZE) | (fan_cos < 0.0)


@kernel
def _gap(box: Box, direction: tuple[float, float]) -> float:
    """Return how far from the origin a box begins, along a direction."""
    (x, y, half_x, half_y), (dx, dy) = box, direction
    return x * dx + y * dy - half_x * abs(dx) - half_y * abs(dy)


@kernel
def _probe(sides: Box, per_x: float, per_y: float, rounding: float) -> tuple[bool, bool]:
    """Return whether a shape, with square corners, is close by along a line, and against it.

    The line is given by its length per unit of x and of y.
    """
    low_x, low_y, high_x, high_y = sides
    x0, x1 = (low_x - rounding) * per_x, (high_x + rounding) * per_x
    y0, y1 = (low_y - rounding) * per_y, (high_y + rounding) * per_y
    enter = greater(lesser(x0, x1), lesser(y0, y1))
    leave = lesser(greater(x0, x1), greater(y0, y1))
    close = greater(enter, -_PROBE) < lesser(leave, _PROBE)
    return close & (enter > 0.0), close & (leave < 0.0)


@kernel
def _bits(travel: float) -> np.uint32:
    """Return bits that sort as distances do, with negative numbers and NaN beyond them all."""
    return np.float32(travel).view(np.uint32)


@kernel
def _hit(travel: float, thing: int) -> np.uint32:
    """Pack a thing into the last bits of the distance to it, so that the least is the nearest."""
    return np.uint32(np.uint32(_bits(travel) & ~_THING_BITS) | np.uint32(thing))


@kernel
def cast_rays(rules: Record, scratch: GameScratch, world: int) -> None:
    """Find what each ray of the observer in one lane hits first. Call `find_shapes` before."""
    observer = scratch.observer[0]
    for bundle in range(scratch.rays.shape[1]):
        rays, axes = scratch.rays[world, bundle], np.int32(0)
        _aim(rays, observer.cos[world], observer.sin[world])
        _cast_at_barriers(rules, observer.x[world], observer.y[world], rays)
        for i in range(len(scratch.found)):
            bits = np.int32(scratch.found[i, world] & (1 << LANES) - 1)
            while bits:
                shape = scratch.shapes[_index(i * LANES + lowest_bit(bits))]
                if shape.axes != axes:
                    axes = shape.axes
                    _aim(rays, shape.heading_cos[world], shape.heading_sin[world])
                _cast_at_shape(shape, world, rays)
                bits = np.int32(bits & (bits - 1))


@kernel
def write_frame(rules: Record, bundles: Array, observations: Array, start: int) -> None:
    """Write the hits of an agent's rays over zeros, from `start` on."""
    width, at, scale = _index(rules.tag_count + 2), _index(start), rules.ray_scale
    slots, count = rules.slots, rules.ray_count
    for bundle in range(len(bundles)):
        hits = bundles[bundle].nearest
        for lane in range(min(count - bundle * LANES, LANES)):
            nearest = hits[_index(lane)]
            travel = np.uint32(nearest | _THING_BITS).view(np.float32)
            observations[at + _index(slots[_index(nearest & _THING_BITS)])] = 1.0
            at += width
            observations[at - _index(1)] = lesser(travel * scale, 1.0)


@kernel
def _aim(rays: Record, cos: float, sin: float) -> None:
    for lane in range(LANES):
        dx, dy = rotate(rays.cos[lane], rays.sin[lane], cos, sin)
        rays.dx[lane], rays.dy[lane] = dx, dy
        rays.per_x[lane], rays.per_y[lane] = 1.0 / abs(dx), 1.0 / abs(dy)


@kernel
def _cast_at_barriers(rules: Record, x: float, y: float, rays: Record) -> None:
    inset = rules.ray_radius if rules.barriers else -INFINITY
    half_x, half_y = rules.half_x - inset, rules.half_y - inset
    miss = _hit(rules.ray_length, NOTHING)
    for lane in range(LANES):
        to_x = (half_x - x if rays.dx[lane] > 0.0 else half_x + x) * rays.per_x[lane]
        to_y = (half_y - y if rays.dy[lane] > 0.0 else half_y + y) * rays.per_y[lane]
        rays.nearest[lane] = min(miss, _hit(lesser(to_x, to_y), BARRIER))


@kernel
def _cast_at_shape(shape: Record, world: int, rays: Record) -> None:
    """Sweep the rays' spheres at a shape. A miss comes out as NaN or as negative.

    Where a centre enters the box grown by the radius, the nearest point of the box itself is the
    one that it touches first, if any. As in Unity, it passes through what it starts inside.
    """
    low_x, low_y = shape.low_x[world], shape.low_y[world]
    high_x, high_y = shape.high_x[world], shape.high_y[world]
    from_low_x, from_low_y = shape.from_low_x[world], shape.from_low_y[world]
    from_high_x, from_high_y = shape.from_high_x[world], shape.from_high_y[world]
    squared, thing = shape.swept_squared, shape.seen_as[world]
    for lane in range(LANES):
        dx, dy = rays.dx[lane], rays.dy[lane]
        to_x = (from_low_x if dx > 0.0 else from_high_x) * rays.per_x[lane]
        to_y = (from_low_y if dy > 0.0 else from_high_y) * rays.per_y[lane]
        enter = greater(to_x, greater(to_y, 0.0))
        x, y = clamp(enter * dx, low_x, high_x), clamp(enter * dy, low_y, high_y)
        miss = cross(dx, dy, x, y)
        travel = dx * x + dy * y - math.sqrt(squared - miss * miss)
        rays.nearest[lane] = min(rays.nearest[lane], _hit(travel, thing))


@kernel
def write_state(world: GameWorld, state: Array) -> None:
    """Describe the whole world, with positions as shares of the floor's half-size."""
    rules, at = world.rules, 0
    per_x, per_y = 1.0 / rules.half_x, 1.0 / rules.half_y
    for i in range(len(world.agents)):
        agent = world.agents[i]
        pose = agent.x * per_x, agent.y * per_y, agent.z, agent.cos, agent.sin
        at = _append(state, at, pose)
        at = _append(state, at, (f32(agent.active), f32(agent.team), 0.01 * f32(agent.wall_hits)))
    for i in range(len(world.goals)):
        goal = world.goals[i]
        at = _append(
            state, at, (goal.x * per_x, goal.y * per_y, f32(goal.completed), f32(goal.team))
        )
    for i in range(rules.movable_count):
        wall = world.walls[i]
        at = _append(state, at, (wall.x * per_x, wall.y * per_y, f32(wall.unlocked)))
    state[at] = f32(world.episode.steps) / f32(rules.max_steps)


@kernel
def _append(values: Array, at: int, more: tuple[float, ...]) -> int:
    for i in range(len(more)):
        values[_index(at + i)] = more[i]
    return at + len(more)
