"""The rules of SocNavGym's configs, and the drivers through which `Simulation` runs them."""

import math
from collections.abc import Callable, Sequence

from socnav_sim.compute.devices import CPU, Device
from socnav_sim.compute.workers import Workers
from socnav_sim.engine import model as codes
from socnav_sim.engine.compiler import driver, i64
from socnav_sim.engine.drivers import has_room
from socnav_sim.engine.layout.obstacles import index_edges
from socnav_sim.engine.layout.routes import link_waypoints
from socnav_sim.engine.rng import heading
from socnav_sim.engine.robot import forget_commands
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import (
    EDGE,
    HUMAN,
    NONE,
    ORCA,
    SOCIAL_FORCE,
    WALKING,
    Array,
    State,
    layout_of,
    unused,
    world_of,
)
from socnav_sim.errors import ScenarioError
from socnav_sim.rules.socnavgym.crowd import random_events, step_crowd
from socnav_sim.rules.socnavgym.placement import find_goal
from socnav_sim.rules.socnavgym.spawning import add_person, apply_human_policy, spawn
from socnav_sim.rules.socnavgym.state import (
    CONFIG,
    FLOAT_KEYS,
    GROUP_STATE,
    PERSON,
    ROOM,
    THING,
    SocNavGymModel,
    SocNavGymScratch,
    SocNavGymState,
    allocate_socnavgym_scratch,
    room_of,
)
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.arrays import Capacity, allocate
from socnav_sim.scenario.engine_model import one_record, robot_records
from socnav_sim.scenario.socnavgym import COUNTS

SHAPES = {
    "square": codes.SQUARE,
    "rectangle": codes.RECTANGLE,
    "l": codes.L_SHAPED,
    "no_walls": codes.OPEN,
    "random": codes.RANDOM_SHAPE,
}
POLICIES = {"orca": ORCA, "sfm": SOCIAL_FORCE, "random": codes.MIXED}


@driver
def restart(first: int, end: int, state: State, settings: SocNavGymModel, selected: Array) -> None:
    """Start the next episode in the selected worlds, and index them for sensors and routes."""
    for index in range(first, end):
        if selected[index]:
            spawn(room_of(state, settings, index), settings, state, index)
            layout, robot = layout_of(state.layouts, index), state.robots[index, 0]
            index_edges(layout)
            link_waypoints(layout, robot.x, robot.y, False)
            forget_commands(state.pending[index, 0])


@driver
def move_crowd(
    first: int, end: int, scratch: SocNavGymScratch, state: State, settings: SocNavGymModel
) -> None:
    """Move the people."""
    for index in range(first, end):
        scene = room_of(state, settings, index)
        random_events(scene)
        step_crowd(scene, scratch)


@driver
def add_human(state: State, index: int, settings: SocNavGymModel, x: float, y: float) -> int:
    """Add a walker in the next row and return that row, or NONE if they do not fit."""
    scene = room_of(state, settings, index)
    if not has_room(world_of(state, index), x, y, 0.5 * scene.config.human_diameter, NONE):
        return NONE
    row = add_person(scene, i64(WALKING), x, y, heading(scene.episode), 0.0)
    human = scene.humans[row]
    apply_human_policy(scene.config, human)
    human.goal_x, human.goal_y, _ = find_goal(scene, scene.config.human_goal_radius)
    return row


class SocNavGymRules:
    """SocNavGym's rooms and crowd. Without `sensing`, no lidar or routes are allocated."""

    add_human = add_human
    draws = 1  # a reset already makes many attempts

    def __init__(self, scenario: Scenario, device: Device = CPU, sensing: bool = True) -> None:
        assert scenario.socnavgym is not None
        self.scenario, self.config, self.sensing = scenario, scenario.socnavgym, sensing
        env, values = self.config.env, self.config.flat()
        config = one_record(
            CONFIG,
            **{name: env.bounds(name) for name in (*COUNTS, "map_x", "map_y")},
            **{name: values[name] for name in (*FLOAT_KEYS, "episode_length", "add_corridors")},
            human_policy=POLICIES[values["human_policy"]],
            shape=SHAPES[env.set_shape],
        )
        self.settings = device.keep(
            SocNavGymModel(config, robot_records(scenario), unused(HUMAN, 1))
        )

    def allocate(self, worlds: int) -> State:
        config, env = self.config, self.config.env
        laptops, people = env.max_laptops + env.most_pairs, max(env.most_people, 1)
        walls = {"no_walls": 0, "l": 8, "random": 8}.get(env.set_shape, 4) + 4 * env.add_corridors
        things = walls + env.max_tables + env.max_plants + laptops
        width, depth = env.largest_map
        table, laptop = config.table, config.laptop
        sizes = [  # of each kind of thing: the most that there can be, and half a perimeter
            (walls, max(width, depth) + config.wall.wall_thickness),
            (env.max_tables, table.table_length + table.table_width),
            (env.max_plants, 4 * config.plant.plant_radius),
            (laptops, laptop.laptop_length + laptop.laptop_width),
        ]
        overhang = max(size for _, size in sizes[1:]) + config.wall.wall_thickness
        groups = env.most_groups + (people // 2 if env.crowd_formation_probability else 0)
        capacity = Capacity(
            people=people,
            obstacles=things,
            solids=things,
            perimeter=sum(2 * count * size for count, size in sizes),
            cylinders=env.max_plants,
            cylinder_area=env.max_plants * math.pi * config.plant.plant_radius**2,
            extent=(width + overhang, depth + overhang),
            sensing=self.sensing,
            rules=(
                SocNavGymState,
                {
                    "rooms": ((), ROOM),
                    "people": ((people,), PERSON),
                    "things": ((things,), THING),
                    "zones": ((3,), THING),
                    "parties": ((groups,), GROUP_STATE),
                    # Four edges each, and room for the pieces that cutting adds.
                    "outlines": ((12 * (things + groups) + 4,), EDGE),
                },
            ),
        )
        return allocate(self.scenario, capacity, worlds)

    def bind(
        self, workers: Workers, scratches: Sequence[Scratch], state: State, selected: Array
    ) -> tuple[list[Callable[[], None]], Callable[[], None]]:
        reset = workers.bind(restart, None, state, self.settings, selected)
        own = [allocate_socnavgym_scratch(state) for _ in scratches]
        return [reset], workers.bind(move_crowd, own, state, self.settings)

    def check(self, state: State) -> None:
        if state.episodes["fault"].any():
            env = self.config.env
            raise ScenarioError(
                f"{self.scenario.source}: env: the people, furniture and goals do not fit in the "
                f"room; raise min_map_x ({env.min_map_x:g}) or min_map_y, or lower the counts"
            )
