"""The task's loops over worlds."""

import math

from socnav_rl.socnavgym.kernels.observation import note_headings, observe
from socnav_rl.socnavgym.kernels.reward import judge
from socnav_rl.socnavgym.kernels.robots import move_reference, move_robot
from socnav_rl.socnavgym.kernels.state import OBSERVE_IN_WORLD, RESTART, SKIP, STEP, Memory, Result
from socnav_sim.engine.compiler import driver, kernel
from socnav_sim.engine.state import Array, Record, State, layout_of
from socnav_sim.rules.socnavgym.crowd import step_crowd
from socnav_sim.rules.socnavgym.events import random_events
from socnav_sim.rules.socnavgym.spawning import fill_layout, spawn
from socnav_sim.rules.socnavgym.state import RoomView, SocNavGymModel, SocNavGymScratch, room_of


@kernel
def _begin(scene: RoomView, progress: Record, bearings: Array) -> None:
    progress.x, progress.y, progress.yaw = scene.robot.x, scene.robot.y, scene.robot.yaw
    progress.goal_distance, progress.collided = math.nan, False
    progress.compliant_steps = progress.reach_step = 0
    note_headings(scene, bearings, 0.0)


@kernel
def _step(
    scene: RoomView,
    work: SocNavGymScratch,
    progress: Record,
    bearings: Array,
    action: Array,
    outcome: Record,
) -> None:
    # The last step's events happen only now, so that until now the world is the one observed.
    random_events(scene)
    scene.episode.tick += 1
    move_robot(scene.config, scene.robot, action)
    move_reference(scene, work, progress, scene.episode.tick)
    step_crowd(scene, work)
    note_headings(scene, bearings, 1.0 / scene.config.time_step)
    judge(scene, progress, outcome, scene.episode.tick)


@driver
def advance(
    first: int,
    end: int,
    work: SocNavGymScratch,
    state: State,
    settings: SocNavGymModel,
    memory: Memory,
    actions: Array,
    modes: Array,
    result: Result,
) -> None:
    """Step, restart or only observe each world, as its mode says, and write its observation."""
    for index in range(first, end):
        mode = modes[index]
        if mode == SKIP:
            continue
        scene = room_of(state, settings, index)
        progress, bearings = memory.progress[index], memory.bearings[index]
        if mode == STEP:
            _step(scene, work, progress, bearings, actions[index], result.outcomes[index])
        elif mode == RESTART:
            spawn(scene, settings, state.robots[index])
            fill_layout(layout_of(state.layouts, index), scene.room, scene.things, scene.zones[0])
            _begin(scene, progress, bearings)
        observe(scene, work, bearings, mode == OBSERVE_IN_WORLD, result, index)


@driver
def find_bad_actions(
    first: int, end: int, actions: Array, holonomic: bool, bad: Array, modes: Array
) -> None:
    """Mark the worlds to be stepped with a NaN, or a sideways speed that they cannot have."""
    for index in range(first, end):
        forward, leftward, turn = actions[index, 0], actions[index, 1], actions[index, 2]
        undefined = math.isnan(forward) or math.isnan(leftward) or math.isnan(turn)
        bad[index] = modes[index] == STEP and (undefined or (leftward != 0.0 and not holonomic))
