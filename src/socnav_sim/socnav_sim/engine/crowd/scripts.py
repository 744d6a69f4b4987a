"""Scripted people: waiting for a robot, following one, and leading one."""

import math

from socnav_sim.engine.clock import tick_in
from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import norm, unit
from socnav_sim.engine.layout.routes import start_route
from socnav_sim.engine.model import AFTER_PASSING, FOLLOW, STAY, Model
from socnav_sim.engine.rng import uniform
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import FOREVER, NONE, STANDING, WALKING, Record, World

_BEHIND = f32(1.2)  # the distance at which a person follows a robot, or a robot a person
_TOGETHER = f32(3.0)  # a robot has led somebody to its goal if they are this near
_PASSING = f32(3.5)


@kernel
def set_cue(episode: Record, given: Record, human: Record) -> None:
    """Start somebody's script after its delay, unless they must first wait for the robot."""
    human.waiting = given.cue != 0.0
    if human.waiting:
        human.until = FOREVER
    elif human.stop != STAY:
        human.until = tick_in(episode, uniform(episode, given.delay[0], given.delay[1]))


@kernel
def _cued(given: Record, human: Record, robot: Record) -> bool:
    x, y = robot.x - human.x, robot.y - human.y
    if given.cue == AFTER_PASSING:
        return bool(norm(x, y) < _PASSING and x * robot.vx + y * robot.vy > 0.1 * norm(x, y))
    return bool(norm(x, y) < given.cue)


@subroutine
def direct_people(world: World, scratch: Scratch, model: Model) -> None:
    """Run the parts of scripts that depend on the first robot."""
    episode, robot = world.episode, world.robots[0]
    for person in range(len(model.people)):
        given, human = model.people[person], world.humans[person]
        if human.waiting and _cued(given, human, robot):
            human.waiting = False
            human.until = tick_in(episode, uniform(episode, given.delay[0], given.delay[1]))
        if human.stop == FOLLOW:
            distance = norm(robot.x - human.x, robot.y - human.y)
            robot.escorted = distance < _TOGETHER
            if distance > _BEHIND + 0.3 and episode.tick // episode.ticks_per_step % 3 == 0:
                _go_after(world, scratch, human, robot)
    if robot.follows != NONE:
        guide = world.humans[robot.follows]
        robot.goal_x = guide.x - _BEHIND * math.cos(guide.yaw)
        robot.goal_y = guide.y - _BEHIND * math.sin(guide.yaw)
        robot.escorted = guide.stop == STAY and guide.activity == STANDING


@kernel
def _go_after(world: World, scratch: Scratch, human: Record, robot: Record) -> None:
    if start_route(world.layout, scratch.remaining, human, robot.x, robot.y):
        dx, dy = unit(robot.x - human.x, robot.y - human.y)
        if human.waypoint == NONE:
            human.goal_x, human.goal_y = robot.x - _BEHIND * dx, robot.y - _BEHIND * dy
        human.activity, human.next_activity, human.until = WALKING, STANDING, FOREVER
        human.goal_yaw = math.atan2(dy, dx)
