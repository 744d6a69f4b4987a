"""One world's episode: its start, each step with its rewards, and its end."""

import math

import numpy as np

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import INFINITY, bearing, greater, lesser, norm, rotate
from socnav_sim.engine.numba_internals import lowest_bit
from socnav_sim.engine.rng import happens, heading, randint, start_stream, uniform
from socnav_sim.engine.state import NONE, Array, Record
from socnav_sim.peekaboo import motion
from socnav_sim.peekaboo.state import (
    DOOR_MARGIN,
    FALL_DEPTH,
    FELL,
    JUMP,
    LANES,
    MAX_TEAMS,
    MOVE,
    PLAYING,
    RADIUS,
    SKIN,
    SOLVED,
    SPAWN_GAP,
    STEP_SECONDS,
    TICK_SECONDS,
    TICKS_PER_STEP,
    TIME_UP,
    TURN,
    USE,
    Arena,
    GameScratch,
    GameWorld,
)

_STEP_SECONDS = f32(STEP_SECONDS)
_WALLS, _GOALS, _AGENTS = 1, 2, 4  # what an agent may touch during a step

_TRIES = 200
_APART = f32(SPAWN_GAP + RADIUS)
_OFF_FLOOR = f32(1e6)


@kernel
def step_world(
    world: GameWorld, scratch: GameScratch, actions: Array, own: Array, shared: Array
) -> None:
    """Advance one world by one step, and write each agent's own reward and its team's.

    An agent that can touch nothing takes the whole step at once. The rest go tick by tick.
    Call `end_step` for each agent afterwards.
    """
    busy = nearby_kinds = 0
    for i in range(len(world.agents)):
        agent, action = world.agents[i], actions[i]
        own[i], shared[i] = world.rules.step, 0.0
        agent.vx, agent.vy = agent.x, agent.y  # holds the old position until `end_step`
        agent.yaw_rate = motion.YAW_RATES[action[TURN]]
        motion.take_off(agent, action[JUMP])
        move = motion.STEP_MOTIONS[action[MOVE], action[TURN]]
        x, y = motion.destination(world.rules, agent, move)
        may_touch = _look_ahead(world, scratch, i, x - agent.x, y - agent.y, action[USE])
        if may_touch:
            scratch.busy[busy] = i
            busy += 1
            nearby_kinds |= may_touch
        else:
            motion.advance(agent, move, x, y)
            motion.fall(agent, motion.floor_under(world.rules, agent), _STEP_SECONDS)
            own[i] += _note_touches(world.rules, agent, False)
    if busy:
        _play_ticks(world, scratch, scratch.busy[:busy], nearby_kinds, actions, own)
    fallen = False
    for i in range(len(world.agents)):
        fallen |= world.agents[i].z < -FALL_DEPTH
    world.episode.steps += 1
    if fallen | (world.episode.goals_left == 0) | (world.episode.steps >= world.rules.max_steps):
        _end_episode(world, shared, fallen)


@kernel
def _look_ahead(
    world: GameWorld, scratch: GameScratch, index: int, dx: float, dy: float, use: int
) -> int:
    """List the walls within an agent's reach, and return what kinds of thing it may touch."""
    agent, count, may_touch = world.agents[index], 0, 0
    unlocks = (use != 0) & agent.active
    for bundle in range(world.nearby.shape[1]):
        bits = np.int32(world.nearby[index, bundle])
        while bits:
            shape = bundle * LANES + lowest_bit(bits)
            bits = np.int32(bits & (bits - 1))
            if shape < len(world.walls):
                scratch.near[index, count] = shape
                count += 1
                may_touch |= _WALLS * _passes_near(world.walls[shape], agent, dx, dy, unlocks)
            else:
                may_touch |= _GOALS if shape < len(world.walls) + len(world.goals) else _AGENTS
    scratch.near_counts[index] = count
    return may_touch


@kernel
def _passes_near(wall: Record, agent: Record, dx: float, dy: float, unlocks: bool) -> bool:
    along, across = motion.in_wall_frame(wall, agent.x + 0.5 * dx, agent.y + 0.5 * dy)
    dx, dy = rotate(dx, dy, wall.cos, -wall.sin)
    past_end = abs(along) - 0.5 * abs(dx) - wall.half_length
    past_side = abs(across) - 0.5 * abs(dy) - wall.half_width
    margin = DOOR_MARGIN * f32(unlocks & wall.movable & (not wall.unlocked))
    return greater(past_end, past_side) < RADIUS + 2.0 * SKIN + margin


@kernel
def _squared_distance(one: Record, other: Record) -> float:
    dx, dy = one.x - other.x, one.y - other.y
    return dx * dx + dy * dy


@kernel
def _play_ticks(
    world: GameWorld,
    scratch: GameScratch,
    busy: Array,
    nearby_kinds: int,
    actions: Array,
    own: Array,
) -> None:
    """Play a step for some agents. They take turns to go first, so that no team is favoured."""
    others = busy[: len(busy) if nearby_kinds & _AGENTS else 0]
    for tick in range(TICKS_PER_STEP):
        backwards = (world.episode.steps + tick) & 1
        for turn in range(len(busy)):
            i = busy[turn + backwards * (len(busy) - 1 - 2 * turn)]
            agent, near, count = world.agents[i], scratch.near[i], scratch.near_counts[i]
            x, y = agent.x, agent.y
            move = motion.TICK_MOTIONS[actions[i, MOVE], actions[i, TURN]]
            to_x, to_y = motion.destination(world.rules, agent, move)
            motion.advance(agent, move, to_x, to_y)
            motion.push_walls(world, i, near, count, actions[i, USE])
            motion.settle(world, i, near, count, others, x, y)
            ground, against_wall = motion.wall_contacts(world, agent, near, count)
            motion.fall(agent, ground, TICK_SECONDS)
            own[i] += _note_touches(world.rules, agent, against_wall)
        if nearby_kinds & _AGENTS:
            _reward_collisions(world, busy, own)
        if nearby_kinds & _GOALS:
            _complete_goals(world, busy, own)


@kernel
def _note_touches(rules: Record, agent: Record, against_wall: bool) -> float:
    """Return an agent's reward for a wall or barrier that it has just begun to touch."""
    against_barrier = motion.touches_barrier(rules, agent)
    reward = rules.boundary * f32(against_barrier & (not agent.touches_barrier))
    if against_wall & (not agent.touches_wall):
        reward += _hit_wall(rules, agent)
    agent.touches_wall, agent.touches_barrier = against_wall, against_barrier
    return reward


@kernel
def _hit_wall(rules: Record, agent: Record) -> float:
    agent.wall_hits += 1
    if agent.active:
        return f32(agent.wall_hits) * rules.wall_hit_active + rules.wall_touch_active
    return f32(agent.wall_hits) * rules.wall_hit_passive + rules.wall_touch_passive


@kernel
def _reward_collisions(world: GameWorld, busy: Array, own: Array) -> None:
    for place, i in enumerate(busy):
        agent, touched = world.agents[i], np.uint64(0)
        for j in busy[:place]:
            other, bit = world.agents[j], np.uint64(1) << np.uint64(j)
            close = _squared_distance(agent, other) < (2.0 * RADIUS + SKIN) ** 2
            if close & agent.active & other.active:
                touched |= bit
                if not agent.touched_agents & bit:
                    own[i] += world.rules.collision
                    own[j] += world.rules.collision
        agent.touched_agents = touched


@kernel
def _complete_goals(world: GameWorld, busy: Array, own: Array) -> None:
    """Give each touched goal to the nearest agent that may take it. Ties are broken at random."""
    for g in range(len(world.goals)):
        goal, taker, least, equals = world.goals[g], NONE, INFINITY, 0.0
        if goal.completed:
            continue
        for i in busy:
            agent = world.agents[i]
            squared = _squared_distance(agent, goal)
            if squared < 4.0 * RADIUS * RADIUS and (agent.active or world.rules.passive_goals):
                equals = 1.0 if squared < least else equals + 1.0
                if squared <= least and happens(world.episode, 1.0 / equals):
                    taker = i
                least = lesser(least, squared)
        if taker != NONE:
            goal.completed, goal.team = True, world.agents[taker].team
            own[taker] += world.rules.goal
            world.episode.goals_left -= 1


@kernel
def end_step(agent: Record) -> None:
    """Work out an agent's velocity and yaw, on which no rule depends."""
    agent.vx = (agent.x - agent.vx) * (1.0 / _STEP_SECONDS)
    agent.vy = (agent.y - agent.vy) * (1.0 / _STEP_SECONDS)
    scale = 1.5 - 0.5 * (agent.cos * agent.cos + agent.sin * agent.sin)  # undoes rounding's drift
    agent.cos *= scale
    agent.sin *= scale
    agent.yaw = bearing(agent.cos, agent.sin)


@kernel
def _score(world: GameWorld, team: int) -> int:
    score = 0
    for i in range(len(world.goals)):
        score += world.goals[i].team == team
    return score


@subroutine
def _end_episode(world: GameWorld, shared: Array, fallen: bool) -> None:
    episode, rules = world.episode, world.rules
    episode.ending = SOLVED if episode.goals_left == 0 else FELL if fallen else TIME_UP
    if episode.ending == FELL:
        for i in range(len(world.agents)):
            for j in range(len(world.agents)):
                if world.agents[j].z < -FALL_DEPTH and world.agents[j].team == world.agents[i].team:
                    shared[i] = rules.fall
    elif rules.competitive:
        best = 0
        for team in range(MAX_TEAMS):
            score = _score(world, team)
            if score >= best:
                episode.winner, best = team if score > best else NONE, score
        if episode.winner != NONE:
            for i in range(len(world.agents)):
                shared[i] = rules.win if world.agents[i].team == episode.winner else rules.loss
    elif episode.ending == SOLVED:
        for i in range(len(world.agents)):
            shared[i] = rules.solved


@subroutine
def start_episode(world: GameWorld, arena: Arena) -> None:
    """Put the walls back, then place goals and agents."""
    episode, goals = world.episode, len(world.goals)
    start_stream(episode, 0)
    episode.number += 1
    episode.steps, episode.goals_left, episode.winner, episode.ending = 0, goals, NONE, PLAYING
    for i in range(world.rules.movable_count):
        world.walls[i] = arena.walls[i]
    for i in range(goals):
        world.goals[i] = arena.goals[i]
        _set_aside(world.goals[i], arena.pools[i])
    for i in range(len(world.agents)):
        world.agents[i] = arena.agents[i]
        _set_aside(world.agents[i], arena.pools[goals + i])
    for i in range(goals):
        if world.goals[i].x == _OFF_FLOOR:
            world.goals[i].x, world.goals[i].y = _random_place(world, arena.spots, arena.pools[i])
    for i in range(len(world.agents)):
        agent = world.agents[i]
        if agent.x == _OFF_FLOOR:
            agent.x, agent.y = _random_place(world, arena.spots, arena.pools[goals + i])
        if world.rules.random_headings:
            agent.yaw = heading(episode)
            agent.cos, agent.sin = math.cos(agent.yaw), math.sin(agent.yaw)


@kernel
def _set_aside(thing: Record, pool: Array) -> None:
    """Move what will be placed at random far off the floor, so that it blocks nothing."""
    if pool[1] > pool[0]:
        thing.x = _OFF_FLOOR


@kernel
def _least_distance(things: Array, x: float, y: float) -> float:
    least = INFINITY
    for i in range(len(things)):
        least = lesser(least, norm(things[i].x - x, things[i].y - y))
    return least


@subroutine
def _random_place(world: GameWorld, spots: Array, pool: Array) -> tuple[float, float]:
    """Return a place apart from all agents and goals, or on a crowded floor the best one drawn."""
    episode, half = world.episode, 0.5 * world.rules.spot_size
    best_x, best_y, best = 0.0, 0.0, -1.0
    for _ in range(_TRIES):
        spot = randint(episode, pool[0], pool[1] - 1)
        x = spots[spot, 0] + uniform(episode, -half, half)
        y = spots[spot, 1] + uniform(episode, -half, half)
        room = lesser(_least_distance(world.agents, x, y), _least_distance(world.goals, x, y))
        if room > best:
            best_x, best_y, best = x, y, room
        if room >= _APART:
            break
    return best_x, best_y
