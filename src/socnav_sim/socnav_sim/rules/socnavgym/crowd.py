"""One step of SocNavGym's people: walking, and forming or leaving groups and pairs."""

import math

import numpy as np

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import TAU, cross, greater, lesser, norm, unit, wrap
from socnav_sim.engine.rng import happens, heading, normal, randint, uniform
from socnav_sim.engine.state import (
    LAPTOP,
    NONE,
    ORCA,
    PLANT,
    STANDING,
    TABLE,
    TALKING,
    WALKING,
    WALL,
    WORKING,
    Array,
    Record,
)
from socnav_sim.rules.socnavgym.placement import (
    MAX_ATTEMPTS,
    disc,
    distance_to,
    find_goal,
    is_free,
    laptop_user_pose,
    random_point,
    recentre,
    ring_pose,
    set_heading,
)
from socnav_sim.rules.socnavgym.spawning import draw_count, unused_group
from socnav_sim.rules.socnavgym.state import (
    MOVING_GROUP,
    PAIR,
    WALKER,
    RoomView,
    SocNavGymScratch,
    list_people,
    role_of,
    row_at,
    take_ticket,
)
from socnav_sim.rules.socnavgym.steering import (
    SteeringAgent,
    group_radius,
    orca_velocity,
    social_force_velocity,
)

# ORCA comes to rest exactly at contact, which must not count as an overlap.
CONTACT_TOLERANCE = f32(0.0005)  # metres
_HUDDLE_STEPS = 25  # a forming group that stands close together for this long stops where it is


@kernel
def step_crowd(scene: RoomView, scratch: SocNavGymScratch) -> None:
    """Advance the people by one step. Call `random_events` before the next one."""
    count = scene.room.people
    for index in range(len(scene.groups)):
        if scene.groups[index].size and scene.groups[index].moving:
            _steer_group(scene, scratch, index)
    list_people(scene.humans, scene.people, count, scratch.order)
    for i in range(count):  # one by one, each seeing the earlier ones already moved
        if role_of(scene.humans[row_at(scratch.order, i)]) == WALKER:
            _move_walker(scene, scratch, row_at(scratch.order, i))
    _move_groups(scene)
    _renew_goals(scene)
    if scene.room.forming:
        _complete_formation(scene)
    for human in scene.humans[:count]:
        if _overlaps_something(scene.things, scene.room.things, human):
            _push_out(scene.config, scene.things[: scene.room.things], human)
            if role_of(human) == PAIR:  # this moved an obstacle, so invalidate the cached edges
                take_ticket(scene.room)
    scene.room.events_due = True


@kernel
def _steer_group(scene: RoomView, scratch: SocNavGymScratch, index: int) -> None:
    group, speed = scene.groups[index], scene.config.max_advance_human
    x, y = unit(group.goal_x - group.x, group.goal_y - group.y)
    radius = group_radius(scene.config)
    agent = SteeringAgent(
        group.x, group.y, radius, speed * x, speed * y, scene.room.orca_max_speed, 2.0 * radius,
        i64(NONE), index, np.bool_(False),
    )  # fmt: skip
    group.vx, group.vy = orca_velocity(scene, scratch, agent)


@kernel
def _walk(config: Record, human: Record, vx: float, vy: float, min_speed: float) -> None:
    yaw = math.atan2(vy, vx)
    human.yaw_rate = wrap(yaw - human.yaw) / config.time_step
    human.yaw = human.gaze = yaw
    human.vx, human.vy = (vx, vy) if norm(vx, vy) >= min_speed else (0.0, 0.0)
    human.x += human.vx * config.time_step
    human.y += human.vy * config.time_step


@kernel
def _move_walker(scene: RoomView, scratch: SocNavGymScratch, row: int) -> None:
    config, room, human = scene.config, scene.room, scene.humans[row]
    human.notices_robot = happens(scene.episode, config.prob_to_avoid_robot)
    x, y = unit(human.goal_x - human.x, human.goal_y - human.y)
    speed = config.max_advance_human
    agent = SteeringAgent(
        human.x, human.y, human.radius, speed * x, speed * y, room.orca_max_speed,
        room.orca_neighbor_dist, row, i64(NONE), human.notices_robot,
    )  # fmt: skip
    vx, vy = (
        orca_velocity(scene, scratch, agent)
        if human.model == ORCA
        else social_force_velocity(scene, agent)
    )
    _walk(config, human, vx, vy, 0.0 if human.next_activity == TALKING else config.speed_threshold)


@kernel
def _move_groups(scene: RoomView) -> None:
    config = scene.config
    for human in scene.humans[: scene.room.people]:
        if role_of(human) == MOVING_GROUP:
            group = scene.groups[human.group]
            vx, vy = group.vx / f32(group.size), group.vy / f32(group.size)  # as in SocNavGym
            if config.noise_variance > 0.0:
                vx = normal(scene.episode, vx, config.noise_variance)
                vy = normal(scene.episode, vy, config.noise_variance)
            _walk(config, human, vx, vy, 0.0)
        elif human.activity != WALKING:
            human.vx = human.vy = human.yaw_rate = 0.0
    for index in range(len(scene.groups)):
        if scene.groups[index].size and scene.groups[index].moving:
            recentre(scene.humans, scene.room.people, scene.groups[index], index)


@kernel
def _renew_goals(scene: RoomView) -> None:
    config, humans = scene.config, scene.humans[: scene.room.people]
    for human in humans:
        if role_of(human) == WALKER and human.next_activity == WALKING:
            distance = norm(human.goal_x - human.x, human.goal_y - human.y)
            if distance < human.radius + config.human_goal_radius:
                human.goal_x, human.goal_y, _ = find_goal(scene, config.human_goal_radius)
    for index in range(len(scene.groups)):
        group = scene.groups[index]
        arrived = group.size > 0 and group.moving
        for human in humans[: len(humans) if arrived else 0]:
            if human.group == index:
                distance = norm(group.goal_x - human.x, group.goal_y - human.y)
                arrived &= distance < human.radius + config.interaction_goal_radius
        if arrived:
            group.goal_x, group.goal_y, _ = find_goal(scene, config.interaction_goal_radius)


@kernel
def _overlaps(thing: Record, human: Record) -> bool:
    return bool(
        (distance_to(thing, human.x, human.y) < human.radius - CONTACT_TOLERANCE)
        & (thing.user == NONE)
    )


@kernel
def _overlaps_something(things: Array, count: int, human: Record) -> bool:
    found = False
    for i in range(count):
        found |= _overlaps(things[i], human)
    return found


@subroutine
def _push_out(config: Record, things: Array, human: Record) -> None:
    """Turn somebody away from each thing that they overlap, and move them once more."""
    for kind in (PLANT, WALL, TABLE, LAPTOP):
        for thing in things:
            if thing.kind != kind or not _overlaps(thing, human):
                continue
            x, y = human.x - thing.x, human.y - thing.y
            depth = thing.radius + human.radius - norm(x, y)
            if kind == WALL:
                side = cross(thing.cos, thing.sin, x, y)
                depth = 2.0 * (thing.half_width + human.radius - abs(side))
                x, y = -side * thing.sin, side * thing.cos
            soft = 1000.0 * depth if depth > 0.03 else math.log1p(math.exp(1000.0 * depth))
            speed = lesser(config.max_advance_human, 0.1 * config.time_step * soft)
            x, y = unit(x, y)
            _walk(config, human, speed * x, speed * y, 0.0)


@kernel
def random_events(scene: RoomView) -> None:
    """Let a group or a pair disperse or start to form, each by one draw for the whole world."""
    config, episode, room = scene.config, scene.episode, scene.room
    if not room.events_due:
        return
    room.events_due = False
    if happens(episode, config.crowd_dispersal_probability):
        _disperse_group(scene)
    if happens(episode, config.human_laptop_dispersal_probability):
        _disperse_pair(scene)
    if happens(episode, config.crowd_formation_probability) and not room.forming:
        _start_group(scene)
    if happens(episode, config.human_laptop_formation_probability) and not room.forming:
        _start_pair(scene)


@kernel
def _replaces_pick(episode: Record, seen: int) -> bool:
    """Reservoir sampling: return whether a candidate replaces the pick among `seen` before it."""
    return randint(episode, 0, seen) == 0


@subroutine
def _change_role(scene: RoomView, row: int, activity: int, group: int) -> None:
    """Give somebody a new role, and make them the last of that role in the observation."""
    human = scene.humans[row]
    human.activity = human.next_activity = activity
    human.group, scene.people[row].ticket = group, take_ticket(scene.room)
    if activity != WALKING:
        human.vx = human.vy = 0.0
    elif group == NONE:
        human.goal_x, human.goal_y, _ = find_goal(scene, scene.config.human_goal_radius)


@subroutine
def _disperse_group(scene: RoomView) -> None:
    episode, count = scene.episode, scene.room.people
    moving, index, seen = happens(episode, 0.5), NONE, 0
    for i in range(len(scene.groups)):
        group = scene.groups[i]
        if group.size and group.dispersible and group.moving == moving:
            index, seen = i if _replaces_pick(episode, seen) else index, seen + 1
    if index == NONE:
        return
    for row in range(count):
        if scene.humans[row].group == index and happens(episode, 0.5):
            _change_role(scene, row, i64(WALKING), i64(NONE))
    group = scene.groups[index]
    recentre(scene.humans, count, group, index)
    halts = group.moving and happens(episode, 0.5)
    for row in range(count):
        if scene.humans[row].group == index and group.size == 1:
            _change_role(scene, row, i64(STANDING), i64(NONE))
            group.size = 0
        elif scene.humans[row].group == index and halts:
            _change_role(scene, row, i64(TALKING), index)
            group.moving = False


@subroutine
def _disperse_pair(scene: RoomView) -> None:
    row, seen = NONE, 0
    for i in range(scene.room.people):
        if role_of(scene.humans[i]) == PAIR and scene.people[i].dispersible:
            row, seen = i if _replaces_pick(scene.episode, seen) else row, seen + 1
    if row != NONE:
        laptop = scene.things[scene.humans[row].laptop]
        laptop.user, laptop.ticket, scene.humans[row].laptop = NONE, take_ticket(scene.room), NONE
        _change_role(scene, row, i64(WALKING), i64(NONE))


@subroutine
def _pick_walker(scene: RoomView) -> tuple[int, int]:
    """Return the row of a random walker who is joining nothing, and the number of those."""
    row, seen = NONE, 0
    for i in range(scene.room.people):
        if role_of(scene.humans[i]) == WALKER and scene.humans[i].next_activity == WALKING:
            row, seen = i if _replaces_pick(scene.episode, seen) else row, seen + 1
    return row, seen


@kernel
def _start_joining(
    room: Record, human: Record, activity: int, x: float, y: float, yaw: float
) -> None:
    human.model, human.next_activity = ORCA, activity
    human.goal_x, human.goal_y, human.goal_yaw = x, y, yaw
    room.forming, room.forming_steps, room.huddled_steps = activity, 0, 0


@subroutine
def _start_group(scene: RoomView) -> None:
    config, episode, room = scene.config, scene.episode, scene.room
    size = draw_count(episode, config.human_in_h_h_interactions)
    radius = config.interaction_radius + 0.5 * config.human_diameter
    if size < 2 or _pick_walker(scene)[1] < size:
        return
    for _ in range(MAX_ATTEMPTS):
        room.ring_x, room.ring_y = random_point(config, episode, room)
        if is_free(scene, disc(room.ring_x, room.ring_y, radius), NONE):
            for member in range(size):
                x, y, yaw = ring_pose(config, episode, room.ring_x, room.ring_y, member, size)
                _start_joining(room, scene.humans[_pick_walker(scene)[0]], i64(TALKING), x, y, yaw)
            return


@subroutine
def _start_pair(scene: RoomView) -> None:
    laptop, seen = NONE, 0
    for i in range(scene.room.things):
        if scene.things[i].kind == LAPTOP and scene.things[i].user == NONE:
            laptop, seen = i if _replaces_pick(scene.episode, seen) else laptop, seen + 1
    row, _ = _pick_walker(scene)
    if laptop == NONE or row == NONE:
        return
    human = scene.humans[row]
    x, y, yaw = laptop_user_pose(scene.config, scene.things[laptop])
    if is_free(scene, disc(x, y, human.radius), row):
        _start_joining(scene.room, human, i64(WORKING), x, y, yaw)
        human.laptop = laptop


@kernel
def _is_joining(human: Record) -> bool:
    return bool(role_of(human) == WALKER and human.next_activity != WALKING)


@subroutine
def _complete_formation(scene: RoomView) -> None:
    """Form the group or pair once its people have arrived, or cancel it if they take too long."""
    config, room = scene.config, scene.room
    size, arrived, centre_x, centre_y = 0, 0, 0.0, 0.0
    for human in scene.humans[: room.people]:
        if _is_joining(human):
            size, centre_x, centre_y = size + 1, centre_x + human.x, centre_y + human.y
            if norm(human.goal_x - human.x, human.goal_y - human.y) < config.human_goal_radius:
                set_heading(human, human.goal_yaw, norm(human.vx, human.vy))
                arrived += 1
    centre_x, centre_y, spread = centre_x / f32(size), centre_y / f32(size), 0.0
    for human in scene.humans[: room.people]:
        if _is_joining(human):
            spread = greater(spread, norm(human.x - centre_x, human.y - centre_y))
    huddled = spread <= config.interaction_radius + 0.5 * config.human_diameter
    room.huddled_steps = room.huddled_steps + 1 if huddled and room.forming == TALKING else 0
    room.forming_steps += 1
    walked = f32(room.forming_steps) * config.time_step * config.max_advance_human

    if arrived == size and room.forming == WORKING:
        _complete_pair(scene)
    elif arrived == size or room.huddled_steps >= _HUDDLE_STEPS:
        _complete_group(scene, size if arrived == size else 0, centre_x, centre_y)
    elif walked > 2.0 * (room.map_x + room.map_y):
        for human in scene.humans[: room.people]:
            if _is_joining(human):
                human.next_activity, human.laptop = WALKING, NONE
                human.goal_x, human.goal_y, _ = find_goal(scene, config.human_goal_radius)
    else:
        return
    room.forming = 0


@kernel
def _complete_pair(scene: RoomView) -> None:
    for row in range(scene.room.people):
        human = scene.humans[row]
        if _is_joining(human):
            human.x, human.y = human.goal_x, human.goal_y
            scene.things[human.laptop].user, scene.people[row].dispersible = row, True
            _change_role(scene, row, i64(WORKING), i64(NONE))


@kernel
def _complete_group(scene: RoomView, ring: int, centre_x: float, centre_y: float) -> None:
    """Form the group on a ring with `ring` places or, if that is 0, where its people stand."""
    config, episode, room = scene.config, scene.episode, scene.room
    index = unused_group(scene.groups)
    group = scene.groups[index]
    group.moving, group.dispersible = ring > 0 and happens(episode, 0.5), True
    yaw, speed = heading(episode), uniform(episode, 0.0, config.max_advance_human)
    for row in range(room.people):
        human = scene.humans[row]
        if not _is_joining(human):
            continue
        facing = math.atan2(centre_y - human.y, centre_x - human.x)
        if ring:
            turns = math.atan2(human.goal_y - room.ring_y, human.goal_x - room.ring_x) / TAU
            place = i64(round(turns * f32(ring)))
            human.x, human.y, facing = ring_pose(
                config, episode, room.ring_x, room.ring_y, place, ring
            )
        set_heading(human, yaw if group.moving else facing, speed)
        _change_role(scene, row, i64(WALKING if group.moving else TALKING), index)
    group.goal_x, group.goal_y, _ = find_goal(scene, config.interaction_goal_radius)
    recentre(scene.humans, room.people, group, index)
