"""What people do: walk, stand, talk or work and then choose again."""

import math

from socnav_sim.engine.clock import tick_within
from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.crowd.giving_way import onward, room_on_route
from socnav_sim.engine.crowd.groups import break_up_around, join_or_form_group, leave_group
from socnav_sim.engine.geometry import INFINITY, clamp, lesser, norm
from socnav_sim.engine.layout.places import TRIP, fits, out_of_the_way, point_near, seat_at
from socnav_sim.engine.layout.routes import start_route
from socnav_sim.engine.model import STAND, TALK, WALK_TOGETHER, WORK, Model
from socnav_sim.engine.rng import happens, heading, pick, randint
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import (
    FOREVER,
    LAPTOP,
    NOBODY,
    NONE,
    STANDING,
    TALKING,
    WALKING,
    WORKING,
    Record,
    World,
)

_SHORT_TRIP = f32(7.0)  # metres; the range of a short trip
_ROOMY = f32(0.5)  # metres beside a route, beyond which more room makes it no better
_CLEAR = f32(1.8)  # metres from a blockage at which one has got away from it


@subroutine
def free_laptop(world: World) -> int:
    """Return a laptop that nobody has claimed, or NONE."""
    found, seen = NONE, 0
    for i in range(world.layout.plan.obstacle_count):
        if world.layout.obstacles[i].kind == LAPTOP and world.users[i] == NONE:
            if randint(world.episode, 0, seen) == 0:
                found = i
            seen += 1
    return found


@subroutine
def settle(episode: Record, human: Record) -> None:
    """Stop a person, and start the activity that they were heading for."""
    human.activity, human.reacting_to = human.next_activity, NONE
    human.vx = human.vy = human.want_vx = human.want_vy = human.stalled = 0.0
    human.course_x = human.course_y = human.onward_x = human.onward_y = 0.0
    human.gives_way, human.under_way, human.held, human.hindered = NOBODY, False, 0.0, 0.0
    if human.activity == TALKING:  # most stay until the group parts
        human.group, human.until = human.meeting, tick_within(episode, 10.0, 150.0)
    elif human.activity == WORKING:
        human.until = tick_within(episode, 15.0, 50.0)
    else:
        human.until = FOREVER if human.stop != NONE else tick_within(episode, 3.0, 15.0)


@kernel
def head_for(world: World, scratch: Scratch, human: Record, x: float, y: float, then: int) -> bool:
    """Start walking to a place, to do `then` there. Return False if no route leads there."""
    if not start_route(world.layout, scratch.remaining, human, x, y):
        return False
    human.activity, human.next_activity, human.until = WALKING, then, FOREVER
    return True


@subroutine
def wander(world: World, scratch: Scratch, human: Record, linger: bool) -> bool:
    """Head for a random place: to stand there if `linger`, else only to pass through.

    Somebody who is walking prefers a place for which they need not turn round.
    """
    layout, found = world.layout, 0
    spread = _SHORT_TRIP if linger or happens(world.episode, 0.4) else TRIP
    for attempt in range(30):
        x, y = point_near(layout.plan, world.episode, human.x, human.y, spread)
        if attempt < 15 and (x - human.x) * human.vx + (y - human.y) * human.vy < 0.0:
            continue
        if linger:
            good = out_of_the_way(layout, x, y, human.radius)
        else:
            far = norm(x - human.x, y - human.y) > 3.0 or attempt > 15
            good = far and fits(layout, x, y, human.radius + 0.15)
        if good and head_for(world, scratch, human, x, y, STANDING if linger else WALKING):
            human.goal_yaw, found = heading(world.episode), found + 1
            x, y = onward(layout, human)
            if x * human.vx + y * human.vy >= 0.0 or found == 2:
                break
    return found > 0


@kernel
def _go_to_work(world: World, scratch: Scratch, human: Record, person: int) -> bool:
    laptop = free_laptop(world)
    if laptop == NONE:
        return False
    x, y, yaw = seat_at(world.layout, world.layout.obstacles[laptop], human.radius)
    if math.isnan(x) or not head_for(world, scratch, human, x, y, WORKING):
        return False
    world.users[laptop], human.laptop, human.goal_yaw = person, laptop, yaw
    return True


@kernel
def halt(episode: Record, human: Record) -> None:
    """Come to a stop just ahead, or go on standing."""
    human.next_activity, human.goal_yaw = STANDING, human.yaw
    if human.activity == WALKING:
        human.goal_x, human.goal_y = human.x + 0.3 * human.vx, human.y + 0.3 * human.vy
        human.waypoint, human.until = NONE, FOREVER
    else:
        settle(episode, human)


@subroutine
def _turn_back(world: World, scratch: Scratch, person: int) -> bool:
    """Head for a nearby place whose route has room, so that a blockage does not grow into a jam.

    Somebody who is shut in, and so can go only a stride or two, waits there for a while.
    """
    human, layout = world.humans[person], world.layout
    best_x, best_y, most, routes = human.x, human.y, -INFINITY, 0
    for attempt in range(60):
        shut_in = routes >= 8 or attempt >= 40
        spread, least = (1.5, 0.6) if shut_in else (0.6 * _SHORT_TRIP, _CLEAR)
        x, y = point_near(layout.plan, world.episode, human.x, human.y, spread)
        good = norm(x - human.x, y - human.y) > least and fits(layout, x, y, human.radius)
        if good and head_for(world, scratch, human, x, y, WALKING):
            room, routes = lesser(room_on_route(world, scratch, person), _ROOMY), routes + 1
            onward_x, onward_y = onward(layout, human)
            room -= 0.2 * (onward_x * human.want_vx + onward_y * human.want_vy)
            if room > most:
                best_x, best_y, most = x, y, room
            if routes == 16 or most > _ROOMY:
                break
    then = WALKING if norm(best_x - human.x, best_y - human.y) > _CLEAR else STANDING
    return routes > 0 and head_for(world, scratch, human, best_x, best_y, then)


@kernel
def release(world: World, person: int) -> None:
    """Give up a person's place in a group and their laptop."""
    human = world.humans[person]
    leave_group(world.groups, human, person)
    if human.laptop != NONE:
        world.users[human.laptop], human.laptop = NONE, NONE


@subroutine
def choose_activity(
    world: World, scratch: Scratch, model: Model, person: int, blocked: bool
) -> None:
    """End a person's current activity, and start them towards the next, unless a script does."""
    human, crowd = world.humans[person], model.crowd[0]
    if human.stop != NONE:
        return
    release(world, person)

    if blocked:
        break_up_around(world, scratch, human)
    if blocked and _turn_back(world, scratch, person):
        going = True
    else:
        choice = pick(world.episode, crowd.activities)
        if choice in (TALK, WALK_TOGETHER):
            going = join_or_form_group(world, scratch, crowd, person, choice)
        elif choice == WORK:
            going = _go_to_work(world, scratch, human, person)
        else:
            going = choice == STAND and wander(world, scratch, human, True)
        going = going or wander(world, scratch, human, False)
    if not going:
        halt(world.episode, human)


@kernel
def has_arrived(human: Record, stopping_speed: float) -> bool:
    """Return whether a walker is at their goal and, if they mean to stay, can stop at once."""
    if human.waypoint != NONE:
        return False
    distance = norm(human.goal_x - human.x, human.goal_y - human.y)
    if human.next_activity == WALKING:
        return distance < 0.5
    near_enough = 0.06 + clamp(0.15 * (human.stalled - 1.0), 0.0, 0.4)
    return distance < near_enough and norm(human.vx, human.vy) <= stopping_speed
