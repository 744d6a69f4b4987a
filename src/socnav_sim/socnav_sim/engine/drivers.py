"""Where Python enters the engine.

The first drivers loop a stage over the worlds from `first` up to `end`. The rest edit or query the
one world `index`.
"""

from socnav_sim.engine.clock import tick_in
from socnav_sim.engine.compiler import driver, subroutine
from socnav_sim.engine.crowd.natural import step_crowd
from socnav_sim.engine.geometry import INFINITY, any_within, norm
from socnav_sim.engine.layout.building import build_layout
from socnav_sim.engine.layout.places import fits
from socnav_sim.engine.layout.routes import plan_route, position_of, waypoint_after
from socnav_sim.engine.model import Model
from socnav_sim.engine.randomisation import randomise
from socnav_sim.engine.robot import forget_commands, record_contacts, tick_robots
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.sensors.lidar import Beams, LidarMount
from socnav_sim.engine.sensors.readings import read_sensors
from socnav_sim.engine.spawning import create_person, spawn
from socnav_sim.engine.state import (
    NO_FAULT,
    NONE,
    Array,
    State,
    World,
    layout_of,
    robot_layout_of,
    world_of,
)


@driver
def build(first: int, end: int, state: State, model: Model, selected: Array) -> None:
    """Build the selected worlds' layouts. One with nothing random in it is built only once."""
    for index in range(first, end):
        if not selected[index]:
            continue
        state.episodes[index].fault = NO_FAULT
        layout = layout_of(state.layouts, index)
        if not layout.plan.shared or (index == 0 and layout.plan.waypoint_count == 0):
            build_layout(state.layouts, index, state.episodes[index], model)


@driver
def populate(
    first: int, end: int, scratch: Scratch, state: State, model: Model, selected: Array
) -> None:
    """Place robots and people in the selected worlds, and start their clocks."""
    for index in range(first, end):
        if selected[index]:
            robot_layout = robot_layout_of(state.layouts, index)
            spawn(world_of(state, index), robot_layout, scratch, model, state.pending[index])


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
            read_sensors(world, scratch, beams, mount, state.scans[index], state.tracks[index])


@driver
def trace(
    state: State, index: int, scratch: Scratch, corners: Array, x: float, y: float, goal_x: float,
    goal_y: float,
) -> int:  # fmt: skip
    """Write the corners of a robot's shortest route, and return how many there are."""
    layout = robot_layout_of(state.layouts, index)
    waypoint, last, length = plan_route(layout, scratch.remaining, x, y, goal_x, goal_y, 0.0)
    if length == INFINITY:
        return 0
    corners[0, 0], corners[0, 1] = x, y
    for count in range(1, len(corners)):
        corners[count, 0], corners[count, 1] = position_of(layout, waypoint, goal_x, goal_y)
        if waypoint == NONE:
            break
        waypoint = waypoint_after(layout, waypoint, last)
    return count + 1


@subroutine
def has_room(world: World, x: float, y: float, radius: float, mover: int) -> bool:
    """Return whether a disc is on free floor, not counting the robot `mover`."""
    return _nobody_at(world, x, y, radius, mover) and fits(world.layout, x, y, radius)


@subroutine
def _nobody_at(world: World, x: float, y: float, radius: float, mover: int) -> bool:
    person_there = any_within(world.humans, NONE, x, y, radius, 0.0)
    return not (person_there or any_within(world.robots, mover, x, y, radius, 0.0))


@driver
def set_goal(state: State, index: int, which: int, x: float, y: float) -> bool:
    """Set a robot's goal, if it could get near enough to it."""
    robot = state.robots[index, which]
    scripted = robot.follows != NONE or not robot.escorted
    if scripted and norm(x - robot.goal_x, y - robot.goal_y) < 1.0:
        return True  # planners send the goal back; that must not end leading or following
    layout = robot_layout_of(state.layouts, index)
    if not fits(layout, x, y, max(robot.radius - robot.goal_radius, 0.0)):
        return False
    robot.goal_x, robot.goal_y, robot.arrived = x, y, False
    robot.follows, robot.escorted = NONE, True
    return True


@driver
def place_robot(state: State, index: int, which: int, x: float, y: float, yaw: float) -> bool:
    """Set a robot down at rest, if it fits."""
    robot, layout = state.robots[index, which], robot_layout_of(state.layouts, index)
    vacant = _nobody_at(world_of(state, index), x, y, robot.radius, which)
    if not (vacant and fits(layout, x, y, robot.radius)):
        return False
    robot.x, robot.y, robot.yaw = x, y, yaw
    robot.vx = robot.vy = robot.yaw_rate = robot.forward = robot.leftward = 0.0
    forget_commands(state.pending[index, which])
    return True


@driver
def add_human(state: State, index: int, model: Model, x: float, y: float) -> int:
    """Put a new person in the first unused row, if they fit; return the row, or NONE."""
    world, crowd = world_of(state, index), model.crowd[0]
    if has_room(world, x, y, crowd.radius[1], NONE):
        for person in range(len(model.people), len(world.humans)):  # placed people keep their rows
            human = world.humans[person]
            if not human.active:
                create_person(human, world.episode, crowd)
                human.x, human.y, human.active = x, y, True
                human.until = tick_in(world.episode, 2.0)
                return person
    return NONE
