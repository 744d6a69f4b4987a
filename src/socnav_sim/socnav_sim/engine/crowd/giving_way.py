"""Taking turns where two cannot pass each other, as in a door or an aisle.

Local avoidance alone jams there. So of two people who meet, the one who can step aside more easily
does so and waits, or walks back until there is a place to. A robot on the move always goes first.
"""

import math
from typing import NamedTuple

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.crowd.neighbours import gather, gathered, index_of
from socnav_sim.engine.geometry import (
    INFINITY,
    TAU,
    greater,
    lesser,
    norm,
    offset_from_segment,
    shorten,
    unit,
)
from socnav_sim.engine.layout.obstacles import passable
from socnav_sim.engine.layout.routes import position_of
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import (
    IMPASSIVE,
    NOBODY,
    NONE,
    TO_PERSON,
    TO_ROBOT,
    WALKING,
    Layout,
    Record,
    World,
)

_RANGE = f32(3.0)  # metres within which a meeting is foreseen
_MOVING = f32(0.05)  # m/s
_ONWARD = f32(2.5)  # metres along a route to the point that says where somebody is bound
_OPPOSED = f32(-0.2)  # the greatest cosine between the directions of two who meet
_PASSING_GAP, _WAITING_GAP = f32(0.12), f32(0.23)  # metres between two who pass, and if one waits
_STALLED = f32(1.2)  # seconds after which nobody waits for a person who does not come
_IMPOSSIBLE = f32(10.0)  # the cost, in metres, of a place that lies behind the mover or a robot
_DIRECTIONS, _SIDESTEP = 10, f32(0.45)  # places to wait are tried at up to three such steps


class Way(NamedTuple):
    """The next two legs of a mover's route."""

    x: float
    y: float
    bend_x: float
    bend_y: float
    end_x: float
    end_y: float
    radius: float


@kernel
def _way_of_person(layout: Layout, human: Record) -> Way:
    x, y = position_of(layout, human.waypoint, human.goal_x, human.goal_y)
    after = NONE if human.waypoint == NONE else human.next_waypoint
    end_x, end_y = position_of(layout, after, human.goal_x, human.goal_y)
    return Way(human.x, human.y, x, y, end_x, end_y, human.radius)


@kernel
def _way_of_robot(robot: Record) -> Way:
    dx, dy = unit(robot.vx, robot.vy)
    x, y = robot.x + 2.0 * _RANGE * dx, robot.y + 2.0 * _RANGE * dy
    return Way(robot.x, robot.y, x, y, x, y, robot.radius + 0.1)


@kernel
def _heading_of(way: Way) -> tuple[float, float]:
    """Return the direction to the point that lies some strides along a way."""
    x, y = way.bend_x - way.x, way.bend_y - way.y
    rest = greater(_ONWARD - norm(x, y), 0.0)
    on_x, on_y = shorten(way.end_x - way.bend_x, way.end_y - way.bend_y, rest)
    return unit(x + on_x, y + on_y)


@kernel
def onward(layout: Layout, human: Record) -> tuple[float, float]:
    """Return the direction in which a walker is bound."""
    return _heading_of(_way_of_person(layout, human))


@kernel
def _leg_distance(x: float, y: float, to_x: float, to_y: float) -> float:
    dx, dy = unit(to_x, to_y)
    x, y = offset_from_segment(x, y, dx, dy, norm(to_x, to_y))
    return norm(x, y)


@subroutine
def _gap_to(way: Way, x: float, y: float) -> float:
    """Return the distance from a point to the strip that a mover will sweep."""
    first = _leg_distance(x - way.x, y - way.y, way.bend_x - way.x, way.bend_y - way.y)
    second = _leg_distance(
        x - way.bend_x, y - way.bend_y, way.end_x - way.bend_x, way.end_y - way.bend_y
    )
    return lesser(first, second) - way.radius


@kernel
def _approaches(way: Way, x: float, y: float) -> bool:
    """Return whether a mover's present leg leads towards a point that is in range."""
    x, y = x - way.x, y - way.y
    ahead = x * (way.bend_x - way.x) + y * (way.bend_y - way.y) > 0.0
    return ahead and x * x + y * y < (_RANGE + 0.5) ** 2


@subroutine
def _cannot_pass(layout: Layout, own: Way, other: Way) -> bool:
    """Return whether two are heading for each other, with no room for a lane each between them."""
    own_x, own_y = _heading_of(own)
    other_x, other_y = _heading_of(other)
    if not (
        own_x * other_x + own_y * other_y < _OPPOSED
        and _approaches(own, other.x, other.y)
        and _approaches(other, own.x, own.y)
        and lesser(_gap_to(own, other.x, other.y), _gap_to(other, own.x, own.y))
        < own.radius + _PASSING_GAP
        and passable(layout, own.x, own.y, other.x, other.y, 0.0)
    ):
        return False
    left_x, left_y = unit(own.y - other.y, other.x - own.x)
    radius = 0.5 * (own.radius + other.radius)
    apart = 2.0 * radius + _PASSING_GAP
    for shift in (0.5, 0.2, 0.8):
        lanes = 0
        for side in (shift, shift - 1.0):
            x, y = side * apart * left_x, side * apart * left_y
            lanes += passable(layout, own.x + x, own.y + y, other.x + x, other.y + y, radius)
        if lanes == 2:
            return False
    return True


@subroutine
def _place_aside(
    world: World, scratch: Scratch, person: int, way: Way
) -> tuple[float, float, float]:
    """Return where somebody could best wait for a mover to pass, and how awkward that is.

    If no place nearby is clear of the mover's way, the best is far from the mover.
    """
    human = world.humans[person]
    near = gather(scratch, human.x, human.y, 2.0, NONE)
    best_x, best_y, least = human.x, human.y, INFINITY
    nearest = lesser(norm(human.x - way.x, human.y - way.y), 1.0)
    for candidate in range(2 + 3 * _DIRECTIONS):
        distance = _SIDESTEP * f32((candidate + _DIRECTIONS - 2) // _DIRECTIONS)
        angle = TAU * f32(candidate) / f32(_DIRECTIONS) + distance
        x, y = human.x + distance * math.cos(angle), human.y + distance * math.sin(angle)
        if candidate == 0 and human.gives_way != NOBODY:  # keep to the last choice if it will do
            x, y, distance = human.aside_x, human.aside_y, -0.2
        elif candidate > 1:  # a place ahead needs no sharp turn
            distance -= 0.2 * (human.vx * (x - human.x) + human.vy * (y - human.y))
        from_mover = norm(x - way.x, y - way.y)
        lacking = human.radius + _WAITING_GAP - _gap_to(way, x, y)
        cost = distance if lacking <= 0.0 else 5.0 + 4.0 * lacking - lesser(from_mover, 3.0)
        if cost >= least or from_mover < nearest:
            continue
        to_x, to_y = x - human.x, y - human.y
        cost += _IMPOSSIBLE * f32(_obstructs(way, human, to_x, to_y))
        for i in range(near):
            body = scratch.bodies[index_of(scratch.candidates[i])]
            cost += 0.3 * f32(body.index != person and _obstructs(body, human, to_x, to_y))
        for robot in world.robots:
            cost += _IMPOSSIBLE * f32(robot.active and _obstructs(robot, human, to_x, to_y))
        if cost < least and passable(world.layout, human.x, human.y, x, y, 0.95 * human.radius):
            best_x, best_y, least = x, y, cost
    return best_x, best_y, least


@kernel
def _oncoming_person(world: World, scratch: Scratch, person: int, own: Way) -> int:
    """Return the nearest walker whom somebody cannot pass, or NONE."""
    found, nearest = i64(NONE), INFINITY
    own_x, own_y = _heading_of(own)
    for i in range(gather(scratch, own.x, own.y, _RANGE, NONE)):
        body = scratch.bodies[index_of(scratch.candidates[i])]
        if own_x * body.onward_x + own_y * body.onward_y >= _OPPOSED:  # as it is for most
            continue
        index, distance = body.index, norm(body.x - own.x, body.y - own.y)
        other = world.humans[index]
        if (
            index != person
            and other.activity == WALKING
            and other.gives_way == NOBODY
            and other.stalled >= 0.0
            and distance < nearest
            and _cannot_pass(world.layout, own, _way_of_person(world.layout, other))
        ):
            found, nearest = i64(index), distance
    return found


@kernel
def _give_way(human: Record, kind: int, index: int, x: float, y: float) -> None:
    human.gives_way, human.gives_way_to, human.aside_x, human.aside_y = kind, index, x, y


@kernel
def _keeps_waiting(world: World, scratch: Scratch, person: int) -> bool:
    """Go on giving way, and return True, unless the other has passed or is no longer coming."""
    human = world.humans[person]
    if human.gives_way == TO_ROBOT:
        robot = world.robots[human.gives_way_to]
        way, coming = _way_of_robot(robot), norm(robot.vx, robot.vy) > _MOVING
    else:
        other = world.humans[human.gives_way_to]
        way = _way_of_person(world.layout, other)
        coming = other.active and other.activity == WALKING and other.gives_way == NOBODY
        coming = coming and 0.0 <= other.stalled < _STALLED
        other.right_of_way = 1.0
    if not (coming and _approaches(way, human.x, human.y)):
        return False
    human.aside_x, human.aside_y, _ = _place_aside(world, scratch, person, way)
    return True


@subroutine
def take_turns(world: World, scratch: Scratch, person: int) -> None:
    """Decide whether a walker, or somebody whom they are about to meet, gives way."""
    human, layout = world.humans[person], world.layout
    if human.gives_way != NOBODY and _keeps_waiting(world, scratch, person):
        return
    own = _way_of_person(layout, human)
    for index in range(len(world.robots) if human.notices_robot else 0):
        robot = world.robots[index]
        moving = robot.active and norm(robot.vx, robot.vy) > _MOVING
        if (
            moving
            and human.reaction != IMPASSIVE
            and _cannot_pass(layout, own, _way_of_robot(robot))
        ):
            x, y, _ = _place_aside(world, scratch, person, _way_of_robot(robot))
            _give_way(human, TO_ROBOT, index, x, y)
            return
    index = _oncoming_person(world, scratch, person, own)
    if index == NONE:
        human.gives_way = NOBODY
        return
    other = world.humans[index]
    x, y, cost = _place_aside(world, scratch, person, _way_of_person(layout, other))
    other_x, other_y, other_cost = _place_aside(world, scratch, index, own)
    if cost + _claim(human) <= other_cost + _claim(other):
        _give_way(human, TO_PERSON, index, x, y)
        other.right_of_way = 1.0
    else:
        _give_way(other, TO_PERSON, i64(person), other_x, other_y)
        human.gives_way, human.right_of_way = NOBODY, 1.0


@kernel
def _claim(human: Record) -> float:
    """Return how strong somebody's claim to go first is, in metres of stepping aside."""
    return 2.0 * f32(human.right_of_way > 0.0) + 0.08 * lesser(human.held, 10.0)


@subroutine
def room_on_route(world: World, scratch: Scratch, person: int) -> float:
    """Return the least gap that robots and nearby people leave on a walker's next two legs.

    Whoever they are walking away from does not count.
    """
    human = world.humans[person]
    way, room = _way_of_person(world.layout, human), INFINITY
    onward_x, onward_y = _heading_of(way)
    for i in range(gather(scratch, human.x, human.y, 2.0, NONE)):
        other = world.humans[gathered(scratch, i)]
        if _approaches(way, other.x, other.y):  # somebody who is walking may make room
            gap = _gap_to(way, other.x, other.y) - other.radius
            room = lesser(room, gap + 0.3 * f32(other.activity == WALKING))
    for robot in world.robots:
        ahead = (robot.x - way.x) * onward_x + (robot.y - way.y) * onward_y > 0.0
        if robot.active and (ahead or _approaches(way, robot.x, robot.y)):
            room = lesser(room, _gap_to(way, robot.x, robot.y) - robot.radius - 0.1)
    return room


@kernel
def _obstructs(body: Record, human: Record, x: float, y: float) -> bool:
    """Return whether a body is in the way of somebody who moves by the vector (x, y)."""
    to_x, to_y = body.x - human.x, body.y - human.y
    gap = _leg_distance(to_x, to_y, x, y) - body.radius
    return bool(to_x * x + to_y * y > 0.0 and gap < 0.8 * human.radius)


@kernel
def step_aside(human: Record) -> tuple[float, float]:
    """Return the preferred velocity of somebody who gives way."""
    x, y = human.aside_x - human.x, human.aside_y - human.y
    if x * x + y * y < 0.01:
        return 0.0, 0.0
    return shorten(2.0 * x, 2.0 * y, 0.8 * human.pace)
