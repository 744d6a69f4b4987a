"""Placing the robot, people and things in a room, in SocNavGym's order, which decides their ids."""

import math

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import PI, greater, wrap
from socnav_sim.engine.layout.obstacles import HEIGHTS, add_obstacle, trace_edges
from socnav_sim.engine.model import L_SHAPED, MIXED
from socnav_sim.engine.rng import draw, happens, heading, normal, randint, start_stream, uniform
from socnav_sim.engine.state import (
    LAPTOP,
    NO_FAULT,
    NO_ROOM_FOR_PEOPLE,
    NONE,
    PLANT,
    STANDING,
    TABLE,
    TALKING,
    WALKING,
    WORKING,
    Array,
    Layout,
    Record,
    State,
    layout_of,
)
from socnav_sim.rules.socnavgym.placement import (
    MAX_ATTEMPTS,
    Shape,
    disc,
    find_goal,
    is_free,
    laptop_user_pose,
    overlap,
    random_point,
    recentre,
    rectangle,
    ring_pose,
    set_heading,
    write_thing,
)
from socnav_sim.rules.socnavgym.rooms import build_room
from socnav_sim.rules.socnavgym.state import WALKER, RoomView, SocNavGymModel, role_of, take_ticket

_ROOM_ATTEMPTS = 200
_ROOM_ATTEMPTS_ONCE_FITTED = 20_000  # so that a config that has fitted once never ends a long run
_NAN = f32(math.nan)


@kernel
def spawn(scene: RoomView, settings: SocNavGymModel, state: State, index: int) -> None:
    """Start the next episode. Whenever something finds no place, begin again with a new room."""
    episode, room = scene.episode, scene.room
    has_fitted = room.ids > 0 and episode.fault == NO_FAULT
    start_stream(episode, 0)
    episode.number += 1
    episode.tick, episode.fault = 0, NO_ROOM_FOR_PEOPLE
    room.forming, room.events_due, room.outlined = 0, False, NONE
    _draw_parameters(scene.config, episode, room)
    for _ in range(_ROOM_ATTEMPTS_ONCE_FITTED if has_fitted else _ROOM_ATTEMPTS):
        state.robots[index, 0] = settings.robots[0]
        for row in range(len(scene.humans)):
            scene.humans[row] = settings.unused_human[0]
        for group in scene.groups:
            group.size = 0
        room.people = room.tickets = 0
        build_room(scene)
        walls, room.ids = room.things, 1
        if _populate(scene) and _draw_goals(scene):
            for wall in range(walls):
                scene.things[wall].id = room.ids + wall
            room.ids += walls
            episode.fault = NO_FAULT
            break
    scene.robot.stream = draw(episode)
    _fill_layout(layout_of(state.layouts, index), room, scene.things, scene.zones[0])


@kernel
def _draw_parameters(config: Record, episode: Record, room: Record) -> None:
    room.orca_neighbor_dist = abs(normal(episode, 2.0 * config.human_diameter, 1.0))
    room.orca_time_horizon = greater(normal(episode, 5.0, 1.0), 0.01)
    room.orca_time_horizon_obst = greater(normal(episode, 5.0, 1.0), 0.01)
    room.orca_max_speed = greater(normal(episode, config.max_advance_human, 0.01), 0.0)
    room.sfm_r0 = greater(abs(normal(episode, 0.05, 0.01)), 1e-6)
    room.sfm_gamma = normal(episode, 0.25, 0.01)
    room.sfm_n, room.sfm_n_prime = normal(episode, 1.0, 0.1), normal(episode, 1.0, 0.1)
    room.sfm_lambda = normal(episode, 1.0, 0.1)


@kernel
def draw_count(episode: Record, bounds: Array) -> int:
    """Return a random count between a config's `min_` and `max_`."""
    return randint(episode, i64(bounds[0]), i64(bounds[1]))


@kernel
def _populate(scene: RoomView) -> bool:
    """Place the robot, people and things, and return whether all of them fit."""
    config, episode, robot = scene.config, scene.episode, scene.robot
    shape, robot.yaw, fits = _free_shape(scene, 0.0, 0.0, config.robot_radius)
    robot.x, robot.y, robot.active = shape.x, shape.y, True
    for activity, bounds in ((WALKING, config.dynamic_humans), (STANDING, config.static_humans)):
        for _ in range(draw_count(episode, bounds)):
            fits = fits and _add_individual(scene, activity)
    for _ in range(draw_count(episode, config.plants)):
        fits = fits and _place_thing(scene, i64(PLANT), 0.0, 0.0, config.plant_radius)
    first_table = scene.room.things
    for _ in range(draw_count(episode, config.tables)):
        fits = fits and _place_thing(
            scene, i64(TABLE), config.table_length, config.table_width, 0.0
        )
    end_table = scene.room.things
    for _ in range(draw_count(episode, config.laptops)):
        fits = fits and _add_laptop(scene, first_table, end_table, NONE)
    for bounds, moving, dispersible in (
        (config.h_h_dynamic_interactions, 1, 1),
        (config.h_h_dynamic_interactions_non_dispersing, 1, 0),
        (config.h_h_static_interactions, 0, 1),
        (config.h_h_static_interactions_non_dispersing, 0, 0),
    ):
        for _ in range(draw_count(episode, bounds)):
            fits = fits and _add_group(scene, moving, dispersible)
    for bounds, dispersible in (
        (config.h_l_interactions, 1),
        (config.h_l_interactions_non_dispersing, 0),
    ):
        for _ in range(draw_count(episode, bounds)):
            fits = fits and _add_laptop(scene, first_table, end_table, dispersible)
    return bool(fits)


@subroutine
def _free_shape(
    scene: RoomView, length: float, width: float, rim: float
) -> tuple[Shape, float, bool]:
    """Return a randomly placed disc or rectangle, its heading, and whether that place is free."""
    shape, yaw = disc(0.0, 0.0, rim), 0.0
    for _ in range(MAX_ATTEMPTS):
        x, y = random_point(scene.config, scene.episode, scene.room)
        yaw = heading(scene.episode)
        shape = disc(x, y, rim) if rim > 0.0 else rectangle(x, y, yaw, length, width)
        if is_free(scene, shape, NONE):
            return shape, yaw, True
    return shape, yaw, False


@subroutine
def add_person(scene: RoomView, activity: int, x: float, y: float, yaw: float, speed: float) -> int:
    """Put a person in the next row, and return that row."""
    config, room = scene.config, scene.room
    row = i64(room.people)
    human, person = scene.humans[row], scene.people[row]
    human.x, human.y, human.radius, human.active = x, y, 0.5 * config.human_diameter, True
    human.activity = human.next_activity = activity
    human.pace, human.field_of_view = config.max_advance_human, config.fov_angle
    human.model, human.goal_x, human.goal_y = happens(scene.episode, 0.5), _NAN, _NAN
    set_heading(human, yaw, speed)
    person.id, person.ticket, person.dispersible = room.ids, take_ticket(room), True
    room.people += 1
    room.ids += 1
    return row


@kernel
def apply_human_policy(config: Record, human: Record) -> None:
    """Give a lone person the config's `human_policy`. Others keep their randomly drawn one."""
    if config.human_policy != MIXED:
        human.model = config.human_policy


@kernel
def _add_individual(scene: RoomView, activity: int) -> bool:
    config = scene.config
    shape, yaw, fits = _free_shape(scene, 0.0, 0.0, 0.5 * config.human_diameter)
    speed = uniform(scene.episode, 0.0, config.max_advance_human) if activity == WALKING else 0.0
    apply_human_policy(
        config, scene.humans[add_person(scene, activity, shape.x, shape.y, yaw, speed)]
    )
    return fits


@subroutine
def _add_thing(scene: RoomView, kind: int, shape: Shape, yaw: float) -> int:
    room = scene.room
    thing = scene.things[room.things]
    write_thing(thing, kind, shape, yaw)
    thing.id, thing.ticket = room.ids, take_ticket(room)
    room.ids += 1
    room.things += 1
    return i64(room.things - 1)


@subroutine
def _place_thing(scene: RoomView, kind: int, length: float, width: float, rim: float) -> bool:
    shape, yaw, fits = _free_shape(scene, length, width, rim)
    _add_thing(scene, kind, shape, 0.0 if kind == PLANT else yaw)
    return fits


@kernel
def _on_a_table(scene: RoomView, first: int, end: int) -> tuple[Shape, float, bool]:
    """Like `_free_shape`, for a laptop at an edge of a table. Tables are rows `first` to `end`."""
    config, table = scene.config, scene.things[randint(scene.episode, first, end - 1)]
    edge = randint(scene.episode, 0, 3)
    outward = table.yaw + 0.5 * PI * f32(edge)
    out = table.half_length - 0.5 * config.laptop_length
    if edge % 2:
        out = table.half_width - 0.5 * config.laptop_width
    x, y = table.x + out * math.cos(outward), table.y + out * math.sin(outward)
    yaw = wrap(outward + 0.5 * PI)
    shape, fits = rectangle(x, y, yaw, config.laptop_length, config.laptop_width), True
    for i in range(end, scene.room.things):
        fits = fits and not overlap(shape, scene.things[i])
    return shape, yaw, fits


@subroutine
def _add_laptop(scene: RoomView, first_table: int, end_table: int, dispersible: int) -> bool:
    """Add a laptop, with a user unless `dispersible` is NONE."""
    config, raised = scene.config, end_table > first_table
    radius = 0.5 * config.human_diameter
    for _ in range(60):
        if raised:
            shape, yaw, fits = _on_a_table(scene, first_table, end_table)
        else:
            shape, yaw, fits = _free_shape(scene, config.laptop_length, config.laptop_width, 0.0)
        x, y, facing = laptop_user_pose(config, shape)
        if fits and (dispersible == NONE or is_free(scene, disc(x, y, radius), NONE)):
            laptop = _add_thing(scene, i64(LAPTOP), shape, yaw)
            scene.things[laptop].raised = raised
            if dispersible != NONE:
                row = add_person(scene, i64(WORKING), x, y, facing, 0.0)
                scene.things[laptop].user, scene.humans[row].laptop = row, laptop
                scene.people[row].dispersible = dispersible
            return True
    return False


@kernel
def unused_group(groups: Array) -> int:
    """Return the first group that has no members."""
    index = 0
    while groups[index].size:
        index += 1
    return index


@subroutine
def _add_group(scene: RoomView, moving: int, dispersible: int) -> bool:
    config, episode, first = scene.config, scene.episode, scene.room.people
    size = draw_count(episode, config.human_in_h_h_interactions)
    radius = 0.5 * config.human_diameter
    for _ in range(MAX_ATTEMPTS):
        x, y = random_point(config, episode, scene.room)
        fits = True
        for member in range(size):  # members may overlap each other, so add none until all fit
            human = scene.humans[first + member]
            human.x, human.y, human.yaw = ring_pose(config, episode, x, y, member, size)
            fits = fits and is_free(scene, disc(human.x, human.y, radius), NONE)
        if fits:
            index = unused_group(scene.groups)
            yaw, speed = heading(episode), uniform(episode, 0.0, config.max_advance_human)
            for human in scene.humans[first : first + size]:
                if moving:
                    add_person(scene, i64(WALKING), human.x, human.y, yaw, speed)
                else:
                    add_person(scene, i64(TALKING), human.x, human.y, human.yaw, 0.0)
                human.group = index
            group = scene.groups[index]
            group.moving, group.dispersible = moving, dispersible
            group.goal_x = group.goal_y = _NAN
            recentre(scene.humans, scene.room.people, group, index)
            return True
    return False


@kernel
def _draw_goals(scene: RoomView) -> bool:
    config, robot = scene.config, scene.robot
    for human in scene.humans[: scene.room.people]:
        if role_of(human) == WALKER:
            human.goal_x, human.goal_y, fits = find_goal(scene, config.human_goal_radius)
            if not fits:
                return False
        else:
            human.goal_x, human.goal_y = human.x, human.y
    robot.goal_x, robot.goal_y, fits = find_goal(scene, config.goal_radius)
    for group in scene.groups:
        if fits and group.size and group.moving:
            group.goal_x, group.goal_y, fits = find_goal(scene, config.interaction_goal_radius)
        elif group.size:
            group.goal_x, group.goal_y = group.x, group.y
    return fits


@subroutine
def _fill_layout(layout: Layout, room: Record, things: Array, notch: Record) -> None:
    """Copy the room into the engine's layout, for rendering, sensors and ROS."""
    plan = layout.plan
    plan.obstacle_count = plan.edge_count = plan.waypoint_count = 0
    plan.max_x, plan.max_y = 0.5 * room.map_x, 0.5 * room.map_y
    plan.min_x, plan.min_y = -plan.max_x, -plan.max_y
    for i in range(4):
        centre, half = (notch.y, notch.half_width) if i % 2 else (notch.x, notch.half_length)
        plan.notch[i] = centre + f32(i // 2 * 2 - 1) * half if room.shape == L_SHAPED else 0.0
    for thing in things[: room.things]:
        z = HEIGHTS[TABLE] if thing.raised else 0.0
        length, width = 2.0 * (thing.half_length + thing.rim), 2.0 * (thing.half_width + thing.rim)
        add_obstacle(layout, i64(thing.kind), thing.x, thing.y, z, thing.yaw, length, width)
    trace_edges(layout)
