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
    TRIES,
    disc,
    distance_to,
    face,
    find_goal,
    is_free,
    random_point,
    recentre,
    ring_place,
    standing_spot,
)
from socnav_sim.rules.socnavgym.spawning import unused_party
from socnav_sim.rules.socnavgym.state import (
    MOVING_GROUP,
    PAIR,
    WALKER,
    RoomView,
    SocNavGymScratch,
    list_people,
    listed,
    role_of,
    take_ticket,
)
from socnav_sim.rules.socnavgym.steering import (
    SteeringAgent,
    by_orca,
    by_social_force,
    party_radius,
)

RESTING = f32(0.0005)  # ORCA comes to rest exactly at contact, which must not count as an overlap
_HUDDLE_STEPS = 25


@kernel
def step_crowd(scene: RoomView, work: SocNavGymScratch) -> None:
    """Advance the people by one step. The random events that follow are due before the next."""
    count = scene.room.people
    for index in range(len(scene.parties)):
        if scene.parties[index].size and scene.parties[index].moving:
            _steer_party(scene, work, index)
    list_people(scene.humans, scene.people, count, work.order)
    for i in range(count):  # one by one, each seeing the earlier ones already moved
        if role_of(scene.humans[listed(work.order, i)]) == WALKER:
            _move_walker(scene, work, listed(work.order, i))
    _move_parties(scene)
    _renew_goals(scene)
    if scene.room.forming:
        complete_formation(scene)
    for human in scene.humans[:count]:
        if _overlaps_something(scene.things, scene.room.things, human):
            _push_out(scene.config, scene.things[: scene.room.things], human)
            if role_of(human) == PAIR:  # their square has moved
                take_ticket(scene.room)
    scene.room.events_due = True


@kernel
def _steer_party(scene: RoomView, work: SocNavGymScratch, index: int) -> None:
    party, speed = scene.parties[index], scene.config.max_advance_human
    x, y = unit(party.goal_x - party.x, party.goal_y - party.y)
    radius = party_radius(scene.config)
    agent = SteeringAgent(
        party.x, party.y, radius, speed * x, speed * y, scene.room.orca_max_speed, 2.0 * radius,
        i64(NONE), index, np.bool_(False),
    )  # fmt: skip
    party.vx, party.vy = by_orca(scene, work, agent)


@kernel
def _walk(config: Record, human: Record, vx: float, vy: float, least_speed: float) -> None:
    yaw = math.atan2(vy, vx)
    human.yaw_rate = wrap(yaw - human.yaw) / config.time_step
    human.yaw = human.gaze = yaw
    human.vx, human.vy = (vx, vy) if norm(vx, vy) >= least_speed else (0.0, 0.0)
    human.x += human.vx * config.time_step
    human.y += human.vy * config.time_step


@kernel
def _move_walker(scene: RoomView, work: SocNavGymScratch, row: int) -> None:
    config, room, human = scene.config, scene.room, scene.humans[row]
    human.notices_robot = happens(scene.episode, config.prob_to_avoid_robot)
    x, y = unit(human.goal_x - human.x, human.goal_y - human.y)
    speed = config.max_advance_human
    agent = SteeringAgent(
        human.x, human.y, human.radius, speed * x, speed * y, room.orca_max_speed,
        room.orca_neighbor_dist, row, i64(NONE), human.notices_robot,
    )  # fmt: skip
    vx, vy = by_orca(scene, work, agent) if human.model == ORCA else by_social_force(scene, agent)
    _walk(config, human, vx, vy, 0.0 if human.next_activity == TALKING else config.speed_threshold)


@kernel
def _move_parties(scene: RoomView) -> None:
    config = scene.config
    for human in scene.humans[: scene.room.people]:
        if role_of(human) == MOVING_GROUP:
            party = scene.parties[human.group]
            vx, vy = party.vx / f32(party.size), party.vy / f32(party.size)  # so groups are slow
            if config.noise_variance > 0.0:
                vx = normal(scene.episode, vx, config.noise_variance)
                vy = normal(scene.episode, vy, config.noise_variance)
            _walk(config, human, vx, vy, 0.0)
        elif human.activity != WALKING:
            human.vx = human.vy = human.yaw_rate = 0.0
    for index in range(len(scene.parties)):
        if scene.parties[index].size and scene.parties[index].moving:
            recentre(scene.humans, scene.room.people, scene.parties[index], index)


@kernel
def _renew_goals(scene: RoomView) -> None:
    config, humans = scene.config, scene.humans[: scene.room.people]
    for human in humans:
        if role_of(human) == WALKER and human.next_activity == WALKING:
            distance = norm(human.goal_x - human.x, human.goal_y - human.y)
            if distance < human.radius + config.human_goal_radius:
                human.goal_x, human.goal_y, _ = find_goal(scene, config.human_goal_radius)
    for index in range(len(scene.parties)):
        party = scene.parties[index]
        arrived = party.size > 0 and party.moving
        for human in humans[: len(humans) * arrived]:
            if human.group == index:
                distance = norm(party.goal_x - human.x, party.goal_y - human.y)
                arrived &= distance < human.radius + config.interaction_goal_radius
        if arrived:
            party.goal_x, party.goal_y, _ = find_goal(scene, config.interaction_goal_radius)


@kernel
def _overlaps(thing: Record, human: Record) -> bool:
    return bool(
        (distance_to(thing, human.x, human.y) < human.radius - RESTING) & (thing.user == NONE)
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
    """Make one draw of each probability for the whole world."""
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
def _keep(episode: Record, seen: int) -> bool:
    """Reservoir sampling: return whether a candidate replaces the pick among `seen` before it."""
    return randint(episode, 0, seen) == 0


@subroutine
def _become(scene: RoomView, row: int, activity: int, party: int) -> None:
    """Give somebody a new role, at the end of its list."""
    human = scene.humans[row]
    human.activity = human.next_activity = activity
    human.group, scene.people[row].ticket = party, take_ticket(scene.room)
    if activity != WALKING:
        human.vx = human.vy = 0.0
    elif party == NONE:
        human.goal_x, human.goal_y, _ = find_goal(scene, scene.config.human_goal_radius)


@subroutine
def _disperse_group(scene: RoomView) -> None:
    episode, count = scene.episode, scene.room.people
    moving, index, seen = happens(episode, 0.5), NONE, 0
    for i in range(len(scene.parties)):
        party = scene.parties[i]
        if party.size and party.dispersible and party.moving == moving:
            index, seen = i if _keep(episode, seen) else index, seen + 1
    if index == NONE:
        return
    for row in range(count):
        if scene.humans[row].group == index and happens(episode, 0.5):
            _become(scene, row, i64(WALKING), i64(NONE))
    party = scene.parties[index]
    recentre(scene.humans, count, party, index)
    halts = party.moving and happens(episode, 0.5)
    for row in range(count):
        if scene.humans[row].group == index and party.size == 1:
            _become(scene, row, i64(STANDING), i64(NONE))
            party.size = 0
        elif scene.humans[row].group == index and halts:
            _become(scene, row, i64(TALKING), index)
            party.moving = False


@subroutine
def _disperse_pair(scene: RoomView) -> None:
    row, seen = NONE, 0
    for i in range(scene.room.people):
        if role_of(scene.humans[i]) == PAIR and scene.people[i].dispersible:
            row, seen = i if _keep(scene.episode, seen) else row, seen + 1
    if row != NONE:
        laptop = scene.things[scene.humans[row].laptop]
        laptop.user, laptop.ticket, scene.humans[row].laptop = NONE, take_ticket(scene.room), NONE
        _become(scene, row, i64(WALKING), i64(NONE))


@subroutine
def _pick_walker(scene: RoomView) -> tuple[int, int]:
    """Return a random walker who is joining nothing, and how many such there are."""
    row, seen = NONE, 0
    for i in range(scene.room.people):
        if role_of(scene.humans[i]) == WALKER and scene.humans[i].next_activity == WALKING:
            row, seen = i if _keep(scene.episode, seen) else row, seen + 1
    return row, seen


@kernel
def _send(room: Record, human: Record, activity: int, x: float, y: float, yaw: float) -> None:
    human.model, human.next_activity = ORCA, activity
    human.goal_x, human.goal_y, human.goal_yaw = x, y, yaw
    room.forming, room.forming_steps, room.huddled_steps = activity, 0, 0


@subroutine
def _start_group(scene: RoomView) -> None:
    config, episode, room = scene.config, scene.episode, scene.room
    bounds = config.human_in_h_h_interactions
    size = randint(episode, i64(bounds[0]), i64(bounds[1]))
    if size < 2 or _pick_walker(scene)[1] < size:
        return
    for _ in range(TRIES):
        room.ring_x, room.ring_y = random_point(config, episode, room)
        ring = disc(
            room.ring_x, room.ring_y, config.interaction_radius + 0.5 * config.human_diameter
        )
        if is_free(scene, ring, NONE):
            for member in range(size):
                x, y, yaw = ring_place(config, episode, room.ring_x, room.ring_y, member, size)
                _send(room, scene.humans[_pick_walker(scene)[0]], i64(TALKING), x, y, yaw)
            return


@subroutine
def _start_pair(scene: RoomView) -> None:
    laptop, seen = NONE, 0
    for i in range(scene.room.things):
        if scene.things[i].kind == LAPTOP and scene.things[i].user == NONE:
            laptop, seen = i if _keep(scene.episode, seen) else laptop, seen + 1
    row, _ = _pick_walker(scene)
    if laptop == NONE or row == NONE:
        return
    human = scene.humans[row]
    x, y, yaw = standing_spot(scene.config, scene.things[laptop])
    if is_free(scene, disc(x, y, human.radius), row):
        _send(scene.room, human, i64(WORKING), x, y, yaw)
        human.laptop = laptop


@kernel
def _is_joining(human: Record) -> bool:
    return bool(role_of(human) == WALKER and human.next_activity != WALKING)


@subroutine
def complete_formation(scene: RoomView) -> None:
    """Make the group or pair whose people have arrived; call off one that takes too long."""
    config, room = scene.config, scene.room
    size, arrived, centre_x, centre_y = 0, 0, 0.0, 0.0
    for human in scene.humans[: room.people]:
        if _is_joining(human):
            size, centre_x, centre_y = size + 1, centre_x + human.x, centre_y + human.y
            if norm(human.goal_x - human.x, human.goal_y - human.y) < config.human_goal_radius:
                face(human, human.goal_yaw, norm(human.vx, human.vy))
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
            _become(scene, row, i64(WORKING), i64(NONE))


@kernel
def _complete_group(scene: RoomView, ring: int, centre_x: float, centre_y: float) -> None:
    """Form the group on a fresh ring of that many places, or with none, where its people stand."""
    config, episode, room = scene.config, scene.episode, scene.room
    index = unused_party(scene.parties)
    party = scene.parties[index]
    party.moving, party.dispersible = ring > 0 and happens(episode, 0.5), True
    yaw, speed = heading(episode), uniform(episode, 0.0, config.max_advance_human)
    for row in range(room.people):
        human = scene.humans[row]
        if not _is_joining(human):
            continue
        facing = math.atan2(centre_y - human.y, centre_x - human.x)
        if ring:
            turns = math.atan2(human.goal_y - room.ring_y, human.goal_x - room.ring_x) / TAU
            place = i64(round(turns * f32(ring)))
            human.x, human.y, facing = ring_place(
                config, episode, room.ring_x, room.ring_y, place, ring
            )
        face(human, yaw if party.moving else facing, speed)
        _become(scene, row, i64(WALKING if party.moving else TALKING), index)
    party.goal_x, party.goal_y, _ = find_goal(scene, config.interaction_goal_radius)
    recentre(scene.humans, room.people, party, index)
