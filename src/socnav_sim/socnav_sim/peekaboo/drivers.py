"""Thin loops that run the game over the worlds from `first` up to `end`."""

from typing import Any

import numpy as np

from socnav_sim.engine.compiler import driver, kernel, subroutine
from socnav_sim.engine.state import Array
from socnav_sim.peekaboo import senses
from socnav_sim.peekaboo.rules import end_step, start_episode, step_world
from socnav_sim.peekaboo.state import (
    BRANCHES,
    LANES,
    PLAYING,
    Arena,
    GameScratch,
    GameState,
    world_of,
    world_with_walls,
)

_BLOCK = 32  # worlds that stay in the nearest cache between two stages
_index: Any = np.uint64  # spares Numba the test for a negative index


@driver
def restart(first: int, end: int, state: GameState, arena: Arena, selected: Array) -> None:
    """Start the selected worlds' next episodes."""
    for index in range(first, end):
        if selected[index]:
            start_episode(world_of(state, arena, index), arena)
            for agent in range(state.history.shape[1]):
                _clear(state.history[index, agent])


@driver
def find_invalid(first: int, end: int, actions: Array, invalid: Array) -> None:
    """Mark the worlds in which an action choice is out of range."""
    for index in range(first, end):
        world, margins = _index(index), 0
        for agent in range(actions.shape[1]):
            for branch in range(len(BRANCHES)):
                choice = actions[world, _index(agent), branch]
                margins |= choice | BRANCHES[branch] - 1 - choice  # negative once any is
        invalid[world] = margins < 0


@driver
def advance(
    first: int, end: int, scratch: GameScratch, state: GameState, arena: Arena, everywhere: Array,
    actions: Array, own: Array, shared: Array, endings: Array,
    observations: Array, masks: Array, states: Array,
) -> None:  # fmt: skip
    """Play one step, and `observe`. A world whose episode is over stands still, with no reward."""
    movable = arena.rules[0].movable_count
    for start in range(first, end, _BLOCK):
        stop = min(start + _BLOCK, end)
        for index in range(start, stop):
            # On the scratch walls, so that the fixed ones of each world are never fetched.
            world = world_with_walls(state, arena, index, scratch.walls)
            endings[index] = world.episode.ending
            if world.episode.ending == PLAYING:
                _copy(state.walls[index], world.walls, movable)
                step_world(world, scratch, actions[index], own[index], shared[index])
                _copy(world.walls, state.walls[index], movable)
            else:
                _clear(own[index])
                _clear(shared[index])
        for index in range(start, stop):
            if endings[index] == PLAYING:
                for agent in range(state.agents.shape[1]):
                    end_step(state.agents[index, agent])
            endings[index] = state.episodes[index].ending
        _observe(start, stop, scratch, state, arena, everywhere, observations, masks, states)


@subroutine
def _observe(
    first: int, end: int, scratch: GameScratch, state: GameState, arena: Arena, selected: Array,
    observations: Array, masks: Array, states: Array,
) -> None:  # fmt: skip
    """Write the selected worlds' observations. `observations` is flat, and `masks` is uint32."""
    agents, earlier = state.history.shape[1:]
    size = len(observations) // (len(selected) * agents)
    rules = arena.rules[0]
    for start in range(first, end, LANES):
        lanes, wanted = min(LANES, end - start), False
        for lane in range(lanes):
            index = _index(start + lane)
            if selected[index]:
                wanted = True
                world = world_of(state, arena, index)
                senses.update_shapes(world, scratch.shapes, lane)
                senses.write_state(world, states[index])
                _clear(observations[(start + lane) * agents * size :][: agents * size])
        for agent in range(agents if wanted else 0):
            for lane in range(lanes):
                index = _index(start + lane)
                senses.place_observer(scratch.observer[0], lane, state.agents[index, agent])
            senses.find_shapes(arena, scratch, agent)
            for lane in range(lanes):
                if selected[_index(start + lane)]:
                    senses.cast_rays(rules, scratch, lane)
            for lane in range(lanes):
                index = _index(start + lane)
                if selected[index]:
                    nearby, mask = state.nearby[index, agent], masks[index, agent]
                    senses.write_nearby_and_mask(scratch, lane, nearby, mask)
                    newest = ((start + lane) * agents + agent) * size + earlier
                    senses.write_frame(rules, scratch.rays[lane], observations, newest)
    for index in range(first, end if earlier else first):
        if selected[index]:
            for agent in range(agents):
                observation = observations[(index * agents + agent) * size :][:size]
                _stack(observation, state.history[index, agent])


observe = driver(_observe)


@kernel
def _stack(observation: Array, history: Array) -> None:
    """Put the earlier frames before the newest, and keep all but the oldest for next time."""
    for i in range(len(history)):
        observation[i] = history[i]
    for i in range(len(history)):
        history[i] = observation[len(observation) - len(history) + i]


@kernel
def _clear(values: Array) -> None:
    for i in range(len(values)):
        values[i] = 0.0


@kernel
def _copy(source: Array, target: Array, count: int) -> None:
    for i in range(count):
        target[i] = source[i]
