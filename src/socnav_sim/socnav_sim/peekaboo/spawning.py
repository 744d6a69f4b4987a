"""Starting an episode."""

import math

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import INFINITY, lesser, norm
from socnav_sim.engine.rng import heading, randint, start_stream, uniform
from socnav_sim.engine.state import NONE, Array, Record
from socnav_sim.peekaboo.state import PLAYING, RADIUS, SPAWN_GAP, Arena, GameWorld

_TRIES = 200
_APART = f32(SPAWN_GAP + RADIUS)
_NOWHERE = f32(1e6)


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
        _lift(world.goals[i], arena.pools[i])
    for i in range(len(world.agents)):
        world.agents[i] = arena.agents[i]
        _lift(world.agents[i], arena.pools[goals + i])
    for i in range(goals):
        if world.goals[i].x == _NOWHERE:
            world.goals[i].x, world.goals[i].y = _draw_place(world, arena.spots, arena.pools[i])
    for i in range(len(world.agents)):
        agent = world.agents[i]
        if agent.x == _NOWHERE:
            agent.x, agent.y = _draw_place(world, arena.spots, arena.pools[goals + i])
        if world.rules.random_headings:
            agent.yaw = heading(episode)
            agent.cos, agent.sin = math.cos(agent.yaw), math.sin(agent.yaw)


@kernel
def _lift(thing: Record, pool: Array) -> None:
    """Take what will be placed at random off the floor, where it is in nothing's way."""
    if pool[1] > pool[0]:
        thing.x = _NOWHERE


@kernel
def _least_distance(things: Array, x: float, y: float) -> float:
    least = INFINITY
    for i in range(len(things)):
        least = lesser(least, norm(things[i].x - x, things[i].y - y))
    return least


@subroutine
def _draw_place(world: GameWorld, spots: Array, pool: Array) -> tuple[float, float]:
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
