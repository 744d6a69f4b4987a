"""The people tracker: who is in range, in view and not hidden, with noise and misses."""

import math

from socnav_sim.engine.clock import step_seconds, tick_in
from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.crowd.neighbours import index_of, insert_key, sort_key
from socnav_sim.engine.geometry import cross, norm, rotate, wrap
from socnav_sim.engine.layout.obstacles import in_sight
from socnav_sim.engine.rng import happens, noise, uniform
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import FIRST_GHOST, Array, Record, World

_GHOST_RADIUS = f32(0.25)


@kernel
def _hides(robot: Record, blocker: Record, dx: float, dy: float, distance: float) -> bool:
    x, y = blocker.x - robot.x, blocker.y - robot.y
    along = x * dx + y * dy
    return bool((along > 0.0) & (along < distance) & (abs(cross(dx, dy, x, y)) < blocker.radius))


@kernel
def _report(
    robot: Record, entry: Record, identity: int, x: float, y: float, vx: float, vy: float
) -> None:
    entry.x, entry.y = x + noise(robot, robot.tracker_noise), y + noise(robot, robot.tracker_noise)
    entry.vx = vx + noise(robot, robot.tracker_velocity_noise)
    entry.vy = vy + noise(robot, robot.tracker_velocity_noise)
    entry.id, entry.active = identity, True


@kernel
def _update_ghost(robot: Record, episode: Record) -> bool:
    """Start a false track at random, and return whether one is active. It stands still."""
    chance = robot.tracker_ghost_rate * step_seconds(episode)
    if episode.tick >= robot.ghost_until and happens(robot, chance):
        direction = robot.yaw + robot.tracker_field_of_view * uniform(robot, -0.5, 0.5)
        distance = robot.tracker_range * uniform(robot, 0.15, 1.0)
        robot.ghost_x = robot.x + distance * math.cos(direction)
        robot.ghost_y = robot.y + distance * math.sin(direction)
        robot.ghost_until = tick_in(episode, uniform(robot, 0.1, 1.5)) + 1
        robot.ghost_id += 1
    return bool(episode.tick < robot.ghost_until and robot.tracker_range > 0.0)


@kernel
def track(world: World, index: int, scratch: Scratch, tracks: Array) -> None:
    """Fill `tracks` with the nearest people whose centre one robot's tracker can see.

    Walls and other people hide somebody; furniture is too low to hide anyone.
    """
    robot, keys = world.robots[index], scratch.candidates
    # Past a few times the tracker's capacity, the nearer people hide all the others.
    count, limit = 0, min(len(world.humans), 8 * len(tracks) + 64)
    for i in range(len(world.humans)):
        human = world.humans[i]
        squared = (human.x - robot.x) ** 2 + (human.y - robot.y) ** 2
        if squared < robot.tracker_range**2 and human.active:
            count = insert_key(keys, count, limit, sort_key(squared, i))

    cos, sin, seen = math.cos(robot.yaw), math.sin(robot.yaw), 0
    edge_of_view = math.cos(0.5 * robot.tracker_field_of_view) - 1e-6
    for rank in range(count):
        person = index_of(keys[rank])
        human = world.humans[person]
        dx, dy = human.x - robot.x, human.y - robot.y
        x, y = rotate(dx, dy, cos, -sin)
        distance = norm(dx, dy)
        dx, dy = dx / distance, dy / distance
        hidden = x < distance * edge_of_view
        for nearer in range(rank):
            blocker = world.humans[index_of(keys[nearer])]
            hidden |= _hides(robot, blocker, dx, dy, distance)
        if hidden or not in_sight(world.layout, robot.x, robot.y, human.x, human.y):
            continue
        if happens(robot, robot.tracker_miss_rate):
            continue
        vx, vy = rotate(human.vx, human.vy, cos, -sin)
        _report(robot, tracks[seen], person, x, y, vx, vy)
        tracks[seen].yaw, tracks[seen].radius = wrap(human.yaw - robot.yaw), human.radius
        seen += 1
        if seen == len(tracks):
            return
    if robot.tracker_ghost_rate > 0.0 and _update_ghost(robot, world.episode):
        x, y = rotate(robot.ghost_x - robot.x, robot.ghost_y - robot.y, cos, -sin)
        place = seen
        while place and norm(tracks[place - 1].x, tracks[place - 1].y) > norm(x, y):
            tracks[place] = tracks[place - 1]
            place -= 1
        _report(robot, tracks[place], FIRST_GHOST + robot.ghost_id, x, y, 0.0, 0.0)
        tracks[place].yaw, tracks[place].radius = 0.0, _GHOST_RADIUS
        seen += 1
    for entry in tracks[seen:]:
        entry.x = entry.y = entry.yaw = entry.vx = entry.vy = entry.radius = 0.0
        entry.id, entry.active = -1, False
