"""SocNavGym's worlds, as `Simulation` runs them: with a lidar, routes and a robot that ticks."""

from socnav_sim.engine.compiler import driver, i64
from socnav_sim.engine.editing import has_room
from socnav_sim.engine.layout.obstacles import index_edges
from socnav_sim.engine.layout.routes import link_waypoints
from socnav_sim.engine.rng import heading
from socnav_sim.engine.robot import forget_commands
from socnav_sim.engine.state import NONE, WALKING, Array, State, layout_of, world_of
from socnav_sim.rules.socnavgym.crowd import step_crowd
from socnav_sim.rules.socnavgym.events import random_events
from socnav_sim.rules.socnavgym.placement import find_goal
from socnav_sim.rules.socnavgym.spawning import add_person, fill_layout, follow_policy, spawn
from socnav_sim.rules.socnavgym.state import SocNavGymModel, SocNavGymScratch, room_of


@driver
def restart(first: int, end: int, state: State, settings: SocNavGymModel, selected: Array) -> None:
    """Start the next episode in the selected worlds."""
    for index in range(first, end):
        if selected[index]:
            scene = room_of(state, settings, index)
            spawn(scene, settings, state.robots[index])
            fill_layout(layout_of(state.layouts, index), scene.room, scene.things, scene.zones[0])


@driver
def index_layouts(first: int, end: int, state: State, selected: Array) -> None:
    """Prepare the selected worlds for sensors and routes, which the Gym task does without."""
    for index in range(first, end):
        if selected[index]:
            layout, robot = layout_of(state.layouts, index), state.robots[index, 0]
            index_edges(layout)
            link_waypoints(layout, robot.x, robot.y, False)
            forget_commands(state.pending[index, 0])


@driver
def move_crowd(
    first: int, end: int, work: SocNavGymScratch, state: State, settings: SocNavGymModel
) -> None:
    """Move the people."""
    for index in range(first, end):
        scene = room_of(state, settings, index)
        random_events(scene)
        step_crowd(scene, work)


@driver
def add_human(state: State, index: int, settings: SocNavGymModel, x: float, y: float) -> int:
    """Add a walker in the next row, if they fit; return the row, or NONE."""
    scene = room_of(state, settings, index)
    if not has_room(world_of(state, index), x, y, 0.5 * scene.config.human_diameter, NONE):
        return NONE
    row = add_person(scene, i64(WALKING), x, y, heading(scene.episode), 0.0)
    human = scene.humans[row]
    follow_policy(scene.config, human)
    human.goal_x, human.goal_y, _ = find_goal(scene, scene.config.human_goal_radius)
    return row
