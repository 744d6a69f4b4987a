"""The ORCA robot that both benchmarks publish as their baseline."""

import numpy as np

from socnav_rl.tasks.crowdnav.rules import STEP
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_sim.engine.compiler import driver, kernel
from socnav_sim.engine.crowd.neighbours import index_of, insert_key, sort_key
from socnav_sim.engine.crowd.orca import Mover, avoid_disc, solve
from socnav_sim.engine.geometry import shorten
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import Array, Record
from socnav_sim.rules.crowdnav import HORIZON, most_neighbours, orca_margin

_RANGE = 10


@kernel
def _update_beliefs(ego: Record, tracks: Array, beliefs: Array, fresh: bool) -> None:
    """Update the people, relative to the robot: those out of view go on as they were last seen."""
    for i in range(len(tracks)):
        belief = beliefs[i]
        if tracks[i].active:
            beliefs[i] = tracks[i]
        elif fresh:
            belief.active = False
        else:
            belief.x += STEP * (belief.vx - ego.forward)
            belief.y += STEP * (belief.vy - ego.leftward)


@driver
def steer_by_orca(
    first: int, end: int, scratch: Scratch, kind: int, ego_states: Array, tracks: Array,
    episodes: Array, beliefs: Array, actions: Array,
) -> None:  # fmt: skip
    """Choose each robot's action as the people choose their velocity."""
    for world in range(first, end):
        ego, people, count = ego_states[world, 0], beliefs[world], 0
        _update_beliefs(ego, tracks[world, 0], people, episodes[world, 0].steps == 0)
        for i in range(len(people)):
            squared = people[i].x ** 2 + people[i].y ** 2
            if people[i].active and squared < _RANGE**2:
                count = insert_key(
                    scratch.neighbours, count, most_neighbours(kind), sort_key(squared, i)
                )
        own = Mover(0.0, 0.0, ego.forward, ego.leftward)
        for i in range(count):
            other = people[index_of(scratch.neighbours[i])]
            apart = ego.radius + other.radius + orca_margin(kind)
            avoid_disc(scratch.lines[i], own, other, apart, 0.5, HORIZON, STEP)
        x, y = shorten(ego.goal_x, ego.goal_y, 1.0)
        x, y = solve(scratch.lines[:count], scratch.projected, 0, ego.max_speed, x, y)
        actions[world, 0, 0], actions[world, 0, 1] = x / ego.max_speed, y / ego.max_speed


def social_force_actions(policy_io: PolicyIO) -> Array:
    """Return the actions of CrowdNav++'s social-force robot, as (worlds, 3)."""
    ego_states, tracks = policy_io.ego_states, policy_io.percepts.tracks
    velocity = ego_states["forward"] + 1j * ego_states["leftward"]
    goal, people = ego_states["goal_x"] + 1j * ego_states["goal_y"], tracks["x"] + 1j * tracks["y"]
    distances = np.maximum(abs(people), 1e-6)
    gaps = distances - tracks["radius"] - ego_states["radius"][..., None]
    pushes = np.where(tracks["active"], -2 * np.exp(-gaps) * people / distances, 0).sum(axis=2)
    desired = ego_states["max_speed"] * goal / np.maximum(abs(goal), 1e-6)
    next_velocity = velocity + ego_states["period"] * (desired - velocity + pushes)
    share = next_velocity / ego_states["max_speed"]
    share /= np.maximum(abs(share), 1)
    return np.column_stack([share.real, share.imag, np.zeros_like(share.real)])
