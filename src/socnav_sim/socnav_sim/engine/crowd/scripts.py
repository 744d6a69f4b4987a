"""The interpreter of scripts, which takes each placed person through the table of steps.

A step only sets a goal, an activity or a direction to face. Walking is the crowd's, as for anybody.
"""

import math

from socnav_sim.engine.clock import step_seconds, tick_in
from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.crowd.activities import halt, has_arrived, head_for, settle
from socnav_sim.engine.crowd.courtesy import count_blocked_queue
from socnav_sim.engine.crowd.triggers import candidates, fires
from socnav_sim.engine.geometry import INFINITY, any_within, greater, lesser, norm, unit, wrap
from socnav_sim.engine.layout.places import fits
from socnav_sim.engine.model import Model
from socnav_sim.engine.rng import happens, uniform_in
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import FOREVER, NONE, STANDING, WALKING, Array, Record, World
from socnav_sim.engine.steps import (
    A_PLACE,
    A_ROBOT,
    APPROACH,
    BLOCK,
    BRANCH,
    ENTER,
    FACE,
    FREEZE,
    GO,
    HOLD,
    LEAVE,
    NO_TRIGGER,
    QUEUE,
    SIGNAL,
    STAY,
)

BEHIND = f32(1.2)  # the distance at which a person follows a robot, or a robot a person
_TOGETHER = f32(3.0)  # a robot has led somebody to its goal if they are this near
_SLACK = f32(0.3)  # metres by which a target may draw away before its follower moves
_JOINING = f32(1.0)  # metres from the end of a queue at which somebody has their place in it
_ENTRY_GAP = f32(0.1)  # metres from everybody else, for a place to be free
_FORESIGHT = f32(0.5)  # seconds for which it must look set to stay free
_FACING = f32(0.1)  # radians within which somebody has turned to face a target
_MOST_AT_ONCE = 16  # steps of one script in one step of the world, which bounds an endless loop
_PLANNING_PERIOD = 3  # steps of the world between a person's plans to follow or to move up


@subroutine
def run_scripts(world: World, scratch: Scratch, model: Model) -> None:
    """Advance every script by one step of the world."""
    for person in range(len(model.people)):
        human = world.humans[person]
        for _ in range(_MOST_AT_ONCE):
            if human.step == NONE:
                break
            step = model.steps[human.step]
            done = _perform(world, scratch, model, step, person)
            human.waiting = False
            fired = step.trigger != NO_TRIGGER and fires(world, step, person)
            row = step.next
            if step.kind == BRANCH:
                holds = fired or step.trigger == NO_TRIGGER
                row = row if holds and happens(world.episode, step.chance) else step.otherwise
            elif not (done or fired or world.episode.tick >= human.step_until):
                break
            if human.activity != WALKING:
                human.activity = human.next_activity = STANDING
            go_to_step(world.episode, model.steps, human, i64(row))
    update_escort(world, model)


@subroutine
def go_to_step(episode: Record, steps: Array, human: Record, row: int) -> None:
    """Put somebody at the start of a step. STAY and NONE end their script."""
    human.pace, human.step_until, human.until = human.usual_pace, FOREVER, FOREVER
    human.step, human.stop, human.waiting = max(row, NONE), STAY, row >= 0
    if row == NONE:
        human.stop, human.until = NONE, episode.tick
    elif row == STAY:
        if human.activity == WALKING:
            halt(episode, human)
    else:
        step = steps[row]
        if not math.isnan(step.speed[0]):
            human.pace = uniform_in(episode, step.speed)
        if step.kind != QUEUE:
            _start_timer(episode, step, human)


@kernel
def _start_timer(episode: Record, step: Record, human: Record) -> None:
    if not math.isnan(step.seconds[0]):
        human.step_until = tick_in(episode, uniform_in(episode, step.seconds))


@kernel
def _perform(world: World, scratch: Scratch, model: Model, step: Record, person: int) -> bool:
    """Do what a step asks at this moment, and return whether it is complete."""
    human, kind = world.humans[person], step.kind
    if kind == GO:
        return _walk(world, scratch, model, step, human)
    if kind == SIGNAL:
        for other in range(len(model.people)):
            world.humans[other].events |= step.signal
        return True
    if kind == ENTER:
        return _enter(world, model.people[person], person)
    if kind in (FREEZE, LEAVE) and human.waiting:
        human.next_activity, human.goal_yaw = STANDING, human.yaw
        settle(world.episode, human)
        human.active = kind == FREEZE
    if kind in (FREEZE, LEAVE, BRANCH):
        # Leaving lasts one step of the world, so that entering again never looks like a leap.
        return bool(kind == LEAVE and not human.waiting)

    if human.waiting and human.activity == WALKING:
        halt(world.episode, human)
    if kind == HOLD:
        if human.activity != WALKING:
            human.activity = human.next_activity = step.activity
        return False
    turn = world.episode.tick // world.episode.ticks_per_step + person
    planning = human.waiting or turn % _PLANNING_PERIOD == 0
    if kind != QUEUE:
        return _attend(world, scratch, step, person, planning)
    if planning:
        _queue(world, scratch, model, step, person)
    return False


@kernel
def _walk(world: World, scratch: Scratch, model: Model, step: Record, human: Record) -> bool:
    """Walk to a place. One that no route leads to is left out."""
    if human.waiting:
        stop = model.stops[step.first_stop]
        x, y = stop.x + human.shift_x, stop.y + human.shift_y
        if not fits(world.layout, x, y, human.radius):
            x, y = stop.x, stop.y
        human.goal_yaw = math.atan2(y - human.y, x - human.x)
        return not head_for(world, scratch, human, x, y, i64(step.activity))
    if human.activity != WALKING:
        return True
    stopping_speed = model.crowd[0].max_acceleration * step_seconds(world.episode)
    return bool(human.next_activity == WALKING and has_arrived(human, stopping_speed))


@subroutine
def _is_taken(world: World, person: int, x: float, y: float, gap: float, seconds: float) -> bool:
    """Return whether a robot or another person would be in somebody's way, `seconds` from now."""
    room = world.humans[person].radius + gap
    return any_within(world.humans, person, x, y, room, seconds) or any_within(
        world.robots, i64(NONE), x, y, room, seconds
    )


@kernel
def _enter(world: World, given: Record, person: int) -> bool:
    human = world.humans[person]
    x, y = given.x + human.shift_x, given.y + human.shift_y
    for later in range(2):
        if _is_taken(world, person, x, y, _ENTRY_GAP, f32(later) * _FORESIGHT):
            return False
    human.x, human.y, human.active, human.born = x, y, True, world.episode.tick
    human.yaw = human.gaze = human.goal_yaw = given.yaw
    human.notices_robot, human.notices_until = False, 0
    for i in range(len(human.memory)):
        human.memory[i] = 0.0
    return True


@kernel
def _is_heading_for(human: Record, stop: Record) -> bool:
    return bool(human.activity == WALKING and human.goal_x == stop.x and human.goal_y == stop.y)


@subroutine
def _queue(world: World, scratch: Scratch, model: Model, step: Record, person: int) -> None:
    """Go to the end of a queue, move up in it, or be served at its head.

    A queue has no state but the places that its people hold, so anybody may drop out of it.
    """
    human = world.humans[person]
    if human.stop == step.first_stop:
        if human.activity != WALKING and human.step_until == FOREVER:
            _start_timer(world.episode, step, human)
        return
    joined = human.stop >= 0
    row, limit = i64(step.first_stop), i64(human.stop) if joined else i64(step.last_stop + 1)
    for other in range(len(model.people)):  # find the place behind the last person ahead
        if row <= world.humans[other].stop < limit:
            row = i64(world.humans[other].stop + 1)
    if joined:
        _charge_wait(world, model, step, human)
    if row == limit:  # there is no gap ahead, or the queue is full
        for taken in range(step.first_stop, limit):
            if not joined and _is_heading_for(human, model.stops[taken]):
                halt(world.episode, human)
        return
    row = limit - 1 if joined else row
    stop = model.stops[row]
    if joined and _is_taken(world, person, stop.x, stop.y, f32(0.0), f32(0.0)):
        return
    if _is_heading_for(human, stop) or head_for(
        world, scratch, human, stop.x, stop.y, i64(STANDING)
    ):
        human.goal_yaw = stop.yaw
        if joined or norm(stop.x - human.x, stop.y - human.y) < _JOINING:
            human.stop = row


@kernel
def _charge_wait(world: World, model: Model, step: Record, human: Record) -> None:
    """If a robot blocks the place ahead, charge it with the wait of somebody and all behind."""
    waiting, ahead = 0, model.stops[human.stop - 1]
    for other in range(len(model.people)):
        waiting += human.stop <= world.humans[other].stop <= step.last_stop
    seconds = f32(_PLANNING_PERIOD * waiting) * step_seconds(world.episode)
    count_blocked_queue(world, ahead.x, ahead.y, human.radius, seconds)


@kernel
def _nearest(
    bodies: Array, chosen: int, skip: int, human: Record
) -> tuple[float, float, float, float]:
    x, y, yaw, radius, least = f32(math.nan), 0.0, 0.0, 0.0, INFINITY
    first, end = candidates(bodies, chosen)
    for i in range(first, end):
        body = bodies[i]
        distance = norm(body.x - human.x, body.y - human.y)
        if i != skip and body.active and distance < least:
            x, y, yaw, radius, least = body.x, body.y, body.yaw, body.radius, distance
    return x, y, yaw, radius


@kernel
def _target_of(world: World, step: Record, person: int) -> tuple[float, float, float, float]:
    """Return the pose and radius of a step's target. Its x is NaN if it is not in the world."""
    if step.target_kind == A_PLACE:
        return step.x, step.y, 0.0, 0.0
    if step.target_kind == A_ROBOT:
        return _nearest(world.robots, step.target, i64(NONE), world.humans[person])
    return _nearest(world.humans, step.target, person, world.humans[person])


@subroutine
def _attend(world: World, scratch: Scratch, step: Record, person: int, planning: bool) -> bool:
    """Face, approach, follow or block a target, and return whether that is complete."""
    human = world.humans[person]
    x, y, yaw, radius = _target_of(world, step, person)
    if math.isnan(x):
        return True
    human.goal_yaw = math.atan2(y - human.y, x - human.x)
    if step.kind == FACE:
        human.glance = 0.0
        lasting = step.trigger != NO_TRIGGER or human.step_until != FOREVER
        turned = human.activity != WALKING and abs(wrap(human.goal_yaw - human.yaw)) < _FACING
        return bool(turned and not lasting)

    short = greater(step.distance, radius + human.radius + _SLACK)
    if step.kind == BLOCK:
        x, y, short = x + short * math.cos(yaw), y + short * math.sin(yaw), 0.0
    if norm(x - human.x, y - human.y) <= short + _SLACK:
        return bool(step.kind == APPROACH)
    if norm(human.vx, human.vy) > 0.2:  # a goal that stays just ahead is no sign of a blockage
        human.stalled = lesser(human.stalled, 0.0)
    if planning and head_for(world, scratch, human, x, y, i64(STANDING)) and human.waypoint == NONE:
        dx, dy = unit(x - human.x, y - human.y)
        human.goal_x, human.goal_y = x - short * dx, y - short * dy
    return False


@subroutine
def update_escort(world: World, model: Model) -> None:
    """Move the first robot's goal with its guide, and say whether it may count as arrived."""
    robot = world.robots[0]
    robot.escorted = True
    for person in range(len(model.people)):
        human, row = world.humans[person], model.people[person].escort_step
        if row != NONE and human.step != NONE:
            near = norm(robot.x - human.x, robot.y - human.y) < _TOGETHER
            robot.escorted &= near and human.step == row
    if robot.follows != NONE:
        guide = world.humans[robot.follows]
        if guide.step == NONE and not guide.active:  # gone for good, so the goal stays where it is
            robot.follows = NONE
            return
        robot.goal_x = guide.x - BEHIND * math.cos(guide.yaw)
        robot.goal_y = guide.y - BEHIND * math.sin(guide.yaw)
        robot.escorted &= guide.step == NONE and guide.stop == STAY and guide.activity == STANDING
