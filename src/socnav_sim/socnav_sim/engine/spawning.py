"""Placing robots and people at the start of an episode.

Those placed so far are kept in a spatial hash, so a test for overlap takes the same time on any
floor. `scratch.cell_starts` heads each bucket's linked list, and `scratch.candidates` holds the
links. Both count people from one, and zero ends a list.
"""

import math

from socnav_sim.engine.clock import tick_within
from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.crowd.activities import free_laptop, settle, wander
from socnav_sim.engine.crowd.groups import open_group, place_on
from socnav_sim.engine.crowd.scripts import go_to_step, update_escort
from socnav_sim.engine.geometry import INFINITY, clamp, floor, lesser, norm
from socnav_sim.engine.layout.building import fail
from socnav_sim.engine.layout.places import TRIP, fits, out_of_the_way, point_near, seat_at
from socnav_sim.engine.layout.routes import on_floor, plan_route, position_of
from socnav_sim.engine.model import MIXED, STAND, TALK, WALK_TOGETHER, WORK, Model
from socnav_sim.engine.rng import (
    draw,
    happens,
    heading,
    normal,
    pick,
    randint,
    start_stream,
    uniform,
    uniform_in,
)
from socnav_sim.engine.robot import forget_commands
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import (
    BAD_GOAL,
    BAD_PERSON,
    BAD_START,
    BAD_STOP,
    NO_FAULT,
    NO_ROOM_FOR_PEOPLE,
    NO_ROOM_FOR_ROBOT,
    NONE,
    STANDING,
    TALKING,
    WORKING,
    Array,
    Layout,
    Record,
    World,
)
from socnav_sim.engine.steps import STAY

_TRIES = 1000
_TRIES_ON_A_MAP = 20_000  # a map's floor may fill only a thousandth of its bounds
_SHORTEST_TRIP = f32(0.75)  # from a robot to the edge of a goal that is drawn for it
_PERSON_GAP = f32(0.1)  # metres, at least, between people who are placed at random
_ROBOT_GAP = f32(0.8)  # and between them and a robot

_HASH_CELL = f32(2.0)  # metres
_LARGEST_RADIUS = f32(0.6)  # that a scenario may give a person


@kernel
def spawn(
    world: World, robot_layout: Layout, scratch: Scratch, model: Model, pending: Array
) -> None:
    """Start the next episode on the world's layout."""
    episode = world.episode
    start_stream(episode, 1)
    episode.number += 1
    episode.tick = 0
    for i in range(len(world.humans)):
        world.humans[i] = model.nobody[0]
    for i in range(len(world.groups)):
        world.groups[i] = model.no_group[0]
    for i in range(len(world.users)):
        world.users[i] = NONE
    for i in range(len(world.robots)):
        world.robots[i] = model.robots[i]
        forget_commands(pending[i])

    _clear_hash(scratch, world.layout.plan)
    for at_random in range(2):  # what the scenario places comes first
        for i in range(len(world.robots)):
            if math.isnan(model.robots[i].x) == at_random and episode.fault == NO_FAULT:
                _place_robot(world, robot_layout, scratch, i, model.spreads[i])
        if not at_random:
            _place_given_people(world, scratch, model)
    for i in range(len(world.robots)):
        if episode.fault != NO_FAULT:
            return
        _choose_goal(world, robot_layout, scratch, i, model.building[0].rooms > 1)
    _place_crowd(world, scratch, model)
    update_escort(world, model)


@subroutine
def create_person(human: Record, episode: Record, crowd: Record) -> None:
    """Draw a person's size, speed and behaviour into an unused row."""
    human.radius = uniform_in(episode, crowd.radius)
    spread = 2.5 * crowd.speed_spread
    human.pace = crowd.speed * (
        1.0 + clamp(normal(episode, 0.0, crowd.speed_spread), -spread, spread)
    )
    human.model = happens(episode, 0.5) if crowd.model == MIXED else crowd.model
    human.attentive = happens(episode, crowd.notice_robot)
    human.field_of_view, human.reaction = crowd.field_of_view, pick(episode, crowd.reactions)
    human.activity = human.next_activity = STANDING
    human.born = episode.tick
    human.yaw = human.gaze = human.goal_yaw = heading(episode)


@kernel
def _tries(plan: Record) -> int:
    """Return how many random points to try for one place."""
    return _TRIES_ON_A_MAP if plan.outlined else _TRIES


@kernel
def _shift(episode: Record, spread: Array, attempt: int) -> tuple[float, float]:
    """Return a random shift; at the last attempt, none."""
    scale = f32(attempt < _TRIES - 1)
    x, y = uniform(episode, -spread[0], spread[0]), uniform(episode, -spread[1], spread[1])
    return scale * x, scale * y


@kernel
def _place_given_people(world: World, scratch: Scratch, model: Model) -> None:
    for absent in range(2):  # those who enter later must not take the place of anybody present
        for i in range(len(model.people)):
            if model.people[i].absent == absent and not _place_given(world, scratch, model, i):
                fail(world.episode, BAD_PERSON, i, 0)
                return
    for i in range(len(model.stops)):
        if not fits(world.layout, model.stops[i].x, model.stops[i].y, 0.1):
            fail(world.episode, BAD_STOP, i, 0)


@kernel
def _place_given(world: World, scratch: Scratch, model: Model, person: int) -> bool:
    """Place somebody at the start of their script, and return whether they fit.

    One who is absent gets the place at which they will enter: if possible, a place of their own.
    """
    episode, given, human = world.episode, model.people[person], world.humans[person]
    create_person(human, episode, model.crowd[0])
    if not math.isnan(given.pace[0]):
        human.pace = uniform_in(episode, given.pace)
    human.attentive = human.attentive if given.attentive == NONE else given.attentive
    human.reaction = human.reaction if given.reaction == NONE else given.reaction
    human.radius, human.group, human.usual_pace = given.radius, given.group, human.pace
    varied = given.spread[0] + given.spread[1] > 0.0
    for attempt in range(_TRIES if varied else 1):
        human.shift_x, human.shift_y = _shift(episode, given.spread, attempt)
        x, y = given.x + human.shift_x, given.y + human.shift_y
        room = human.radius + (_PERSON_GAP if varied else 0.0)
        gap = _ROBOT_GAP if varied and attempt < _TRIES // 2 else 0.0
        may_share = given.absent and (not varied or attempt > _TRIES // 10)
        if fits(world.layout, x, y, human.radius) and (
            may_share or _is_vacant(world.humans, world.robots, scratch, x, y, room, gap)
        ):
            _put_person(world.humans, scratch, person, x, y, given.yaw)
            human.active = not given.absent
            if given.first_step == STAY and given.group != NONE:
                human.activity = human.next_activity = TALKING
            go_to_step(episode, model.steps, human, i64(given.first_step))
            return True
    return False


@kernel
def _place_robot(world: World, layout: Layout, scratch: Scratch, index: int, spread: Array) -> None:
    robot, episode = world.robots[index], world.episode
    robot.stream = draw(episode)
    robot.distance_bias = normal(robot, 0.0, robot.odom_drift)
    robot.heading_bias = normal(robot, 0.0, robot.odom_drift)
    if math.isnan(robot.yaw):
        robot.yaw = heading(episode)
    given, x, y = not math.isnan(robot.x), robot.x, robot.y
    tries = _TRIES if given else _tries(layout.plan)
    for attempt in range(1 if given and spread[0] + spread[1] == 0.0 else tries):
        room = robot.radius
        if given:
            shift_x, shift_y = _shift(episode, spread, attempt)
            robot.x, robot.y = x + shift_x, y + shift_y
        else:
            robot.x, robot.y = point_near(layout.plan, episode, 0.0, 0.0, INFINITY)
            room += 0.4 if attempt < _TRIES // 2 else 0.05
        if (
            fits(layout, robot.x, robot.y, room)
            and _is_vacant(world.humans, world.robots, scratch, robot.x, robot.y, room, 0.0)
            and (given or on_floor(world.layout, robot.x, robot.y))
        ):
            robot.active = True
            return
    fail(episode, BAD_START if given else NO_ROOM_FOR_ROBOT, index, 0)


@kernel
def _choose_goal(world: World, layout: Layout, scratch: Scratch, index: int, rooms: bool) -> None:
    """Check a given goal, or draw one that has a route and is well away from the robot.

    If there is none, a nearer goal is accepted. In a world too small for any trip the goal stays at
    the start, which on a map or among `rooms` is an error.
    """
    robot, plan = world.robots[index], layout.plan
    if not math.isnan(robot.goal_x):
        if not fits(layout, robot.goal_x, robot.goal_y, 0.0):
            fail(world.episode, BAD_GOAL, index, 0)
        return
    robot.goal_x, robot.goal_y = robot.x, robot.y
    least = lesser(0.35 * norm(plan.max_x - plan.min_x, plan.max_y - plan.min_y), 8.0)
    shortest = lesser(robot.goal_radius + _SHORTEST_TRIP, least)
    for attempt in range(_tries(plan)):
        x, y = point_near(plan, world.episode, robot.x, robot.y, TRIP)
        strict = attempt < _TRIES // 4
        if norm(x - robot.x, y - robot.y) < (least if strict else shortest):
            continue
        room, taken = robot.radius + (0.3 if strict else 0.05), False
        for other in world.robots:  # a robot that has arrived stays there
            taken |= strict and norm(other.goal_x - x, other.goal_y - y) < room + other.radius + 0.6
        if taken:
            continue
        if (
            fits(layout, x, y, room)
            and _is_vacant(world.humans, world.robots[:0], scratch, x, y, room, 0.0)
            and on_floor(world.layout, x, y)
            and plan_route(layout, scratch.remaining, robot.x, robot.y, x, y, 0.0)[2] < INFINITY
        ):
            robot.goal_x, robot.goal_y = x, y
            return
    if (plan.outlined or rooms) and robot.follows == NONE:
        fail(world.episode, BAD_GOAL, index, 0)


@kernel
def _place_crowd(world: World, scratch: Scratch, model: Model) -> None:
    """Place the random people, each in the middle of an activity."""
    episode, crowd = world.episode, model.crowd[0]
    first = person = len(model.people)
    end = first + randint(episode, crowd.count[0], crowd.count[1])
    while person < end:
        choice, placed = pick(episode, crowd.activities), 0
        if choice in (TALK, WALK_TOGETHER):
            placed = _place_circle(world, scratch, crowd, person, end - person, choice)
        if not placed:
            create_person(world.humans[person], episode, crowd)
            placed = choice == WORK and _place_worker(world, scratch, person)
        for linger in range(choice == STAND, -1, -1):
            placed = placed or _place_alone(world, scratch, person, bool(linger))
        if not placed:
            fail(episode, NO_ROOM_FOR_PEOPLE, person - first, end - first)
            return
        person += placed


@subroutine
def _has_room(world: World, scratch: Scratch, x: float, y: float, radius: float) -> bool:
    return _is_vacant(world.humans, world.robots, scratch, x, y, radius + _PERSON_GAP, _ROBOT_GAP)


@kernel
def _place_alone(world: World, scratch: Scratch, person: int, linger: bool) -> bool:
    human, episode, layout = world.humans[person], world.episode, world.layout
    radius = human.radius
    for _ in range(30 if linger else _tries(layout.plan)):
        x, y = point_near(layout.plan, episode, 0.0, 0.0, INFINITY)
        if not _has_room(world, scratch, x, y, radius):
            continue
        if out_of_the_way(layout, x, y, radius) if linger else fits(layout, x, y, radius):
            _put_person(world.humans, scratch, person, x, y, human.yaw)
            if not linger and wander(world, scratch, human, False):
                to_x, to_y = position_of(layout, human.waypoint, human.goal_x, human.goal_y)
                human.yaw = human.gaze = math.atan2(to_y - y, to_x - x)
                human.vx = human.want_vx = 0.5 * human.pace * math.cos(human.yaw)
                human.vy = human.want_vy = 0.5 * human.pace * math.sin(human.yaw)
            else:
                settle(episode, human)
            return True
    return False


@kernel
def _place_worker(world: World, scratch: Scratch, person: int) -> bool:
    human, laptop = world.humans[person], free_laptop(world)
    if laptop == NONE:
        return False
    x, y, yaw = seat_at(world.layout, world.layout.obstacles[laptop], human.radius)
    if math.isnan(x) or not _has_room(world, scratch, x, y, human.radius):
        return False
    _put_person(world.humans, scratch, person, x, y, yaw)
    world.users[laptop], human.laptop, human.next_activity = person, laptop, WORKING
    settle(world.episode, human)
    return True


@kernel
def _place_circle(
    world: World, scratch: Scratch, crowd: Record, first: int, left: int, choice: int
) -> int:
    """Place a group in conversation, and return how many people that took."""
    episode, layout = world.episode, world.layout
    size = min(randint(episode, crowd.group_size[0], crowd.group_size[1]), left)
    index = (
        open_group(world.groups, episode, crowd, first, size)
        if size >= crowd.group_size[0]
        else NONE
    )
    for _ in range(30 if index != NONE else 0):
        group = world.groups[index]
        x, y = point_near(layout.plan, episode, 0.0, 0.0, INFINITY)
        if out_of_the_way(layout, x, y, group.radius + 0.2) and _has_room(
            world, scratch, x, y, group.radius + crowd.radius[1] + 0.4
        ):
            group.x, group.y, group.active, group.walks_on = x, y, True, choice == WALK_TOGETHER
            group.until = tick_within(episode, 0.0, 0.0 if group.walks_on else 35.0)
            for place in range(size):
                human = world.humans[first + place]
                create_person(human, episode, crowd)
                x, y, yaw = place_on(group, place)
                _put_person(world.humans, scratch, first + place, x, y, yaw)
                group.members[place], human.meeting = first + place, index
                human.next_activity = TALKING
                settle(episode, human)
            return size
    return 0


@kernel
def _clear_hash(scratch: Scratch, plan: Record) -> None:
    """Empty the hash, and number the cells so that few on this floor share a bucket."""
    square = int(math.sqrt(f32(len(scratch.cell_starts))))  # people may be placed beyond its bounds
    scratch.grid[0].columns = max(_cell(plan.max_x - plan.min_x) + 2, square)
    for bucket in range(len(scratch.cell_starts)):
        scratch.cell_starts[bucket] = 0


@kernel
def _cell(coordinate: float) -> int:
    return floor(coordinate / _HASH_CELL)


@kernel
def _bucket(scratch: Scratch, column: int, row: int) -> int:
    return int((row * scratch.grid[0].columns + column) % len(scratch.cell_starts))


@subroutine
def _put_person(
    humans: Array, scratch: Scratch, person: int, x: float, y: float, yaw: float
) -> None:
    """Place a person, and add them to the hash."""
    human = humans[person]
    human.x, human.y, human.active = x, y, True
    human.yaw = human.gaze = human.goal_yaw = yaw
    bucket = _bucket(scratch, _cell(x), _cell(y))
    scratch.candidates[person] = scratch.cell_starts[bucket]
    scratch.cell_starts[bucket] = person + 1


@subroutine
def _is_vacant(
    humans: Array, robots: Array, scratch: Scratch, x: float, y: float, radius: float, gap: float
) -> bool:
    """Return whether a disc overlaps nobody placed so far, and keeps `gap` from every robot."""
    reach = radius + _LARGEST_RADIUS
    for row in range(_cell(y - reach), _cell(y + reach) + 1):
        for column in range(_cell(x - reach), _cell(x + reach) + 1):
            link = scratch.cell_starts[_bucket(scratch, column, row)]
            while link:
                other = humans[link - 1]
                if norm(other.x - x, other.y - y) < radius + other.radius:
                    return False
                link = scratch.candidates[link - 1]
    for robot in robots:
        if robot.active and norm(robot.x - x, robot.y - y) < radius + robot.radius + gap:
            return False
    return True
