"""Thin loops that run stages over the worlds from `first` up to `end`."""

from socnav_sim.engine.compiler import driver
from socnav_sim.engine.crowd.natural import step_crowd
from socnav_sim.engine.layout.building import build_layout
from socnav_sim.engine.model import Model
from socnav_sim.engine.randomisation import randomise
from socnav_sim.engine.robot import record_contacts, tick_robots
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.sensors.lidar import Beams, LidarMount, scan
from socnav_sim.engine.sensors.tracker import track
from socnav_sim.engine.spawning import spawn
from socnav_sim.engine.state import NO_FAULT, Array, State, layout_of, world_of


@driver
def build(first: int, end: int, state: State, model: Model, selected: Array) -> None:
    """Build the selected worlds' layouts. One with nothing random in it is built only once."""
    for index in range(first, end):
        if not selected[index]:
            continue
        state.episodes[index].fault = NO_FAULT
        layout = layout_of(state.layouts, index)
        if not layout.plan.shared or (index == 0 and layout.plan.waypoint_count == 0):
            build_layout(layout, state.episodes[index], model)


@driver
def populate(
    first: int, end: int, scratch: Scratch, state: State, model: Model, selected: Array
) -> None:
    """Place robots and people in the selected worlds, and start their clocks."""
    for index in range(first, end):
        if selected[index]:
            spawn(world_of(state, index), scratch, model, state.pending[index])


@driver
def randomise_robots(first: int, end: int, state: State, ranges: Array, selected: Array) -> None:
    """Randomise the robots of the selected worlds."""
    for index in range(first, end):
        for robot in range(state.robots.shape[1] * selected[index]):
            randomise(state.robots[index, robot], ranges[0])


@driver
def drive(first: int, end: int, state: State, commands: Array, ticks: int) -> None:
    """Move the robots."""
    for index in range(first, end):
        world = world_of(state, index)
        for _ in range(ticks):
            tick_robots(world, state.pending[index], commands[index])


@driver
def move_crowd(first: int, end: int, scratch: Scratch, state: State, model: Model) -> None:
    """Move the people."""
    for index in range(first, end):
        step_crowd(world_of(state, index), scratch, model)


@driver
def sense(
    first: int,
    end: int,
    scratch: Scratch,
    state: State,
    beams: Beams,
    mount: LidarMount,
    selected: Array,
) -> None:
    """Read the bumpers, lidars and trackers of the selected worlds."""
    for index in range(first, end):
        if selected[index]:
            world = world_of(state, index)
            record_contacts(world)
            for robot in range(len(world.robots)):
                scan(world, robot, beams, mount, state.scans[index, robot])
                track(world, robot, scratch, state.tracks[index, robot])
