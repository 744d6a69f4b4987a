"""Which way people face and look, and whether they notice a robot."""

from socnav_sim.engine.clock import tick_in
from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.crowd.intentions import TRIGGERS, nearly_there, start_reaction
from socnav_sim.engine.geometry import bearing, clamp, greater, norm, wrap
from socnav_sim.engine.layout.walls import in_sight
from socnav_sim.engine.rng import happens, uniform
from socnav_sim.engine.state import (
    IMPASSIVE,
    NONE,
    SCARED,
    TALKING,
    WALKING,
    WORKING,
    Record,
    World,
)

_NOTICING_RANGE = f32(6.0)
_WATCHING_RANGE = f32(2.5)
_MEMORY = f32(2.0)  # seconds for which a robot out of view is still avoided
_NECK_TURN, _NECK_RATE = f32(1.2), f32(2.5)


@kernel
def look_around(world: World, human: Record, interval: float) -> None:
    """Choose where to look and check for robots. `interval` is the time between such looks."""
    episode = world.episode
    if happens(episode, 0.5 * interval):
        sweep = 0.35 if human.activity == WALKING else 0.6 if human.activity == TALKING else 1.0
        human.glance = 0.0 if human.activity == WORKING else uniform(episode, -sweep, sweep)
    farthest = greater(_NOTICING_RANGE, TRIGGERS[human.reaction])
    for index in range(len(world.robots)):
        robot = world.robots[index]
        x, y = robot.x - human.x, robot.y - human.y
        distance = norm(x, y)
        if not robot.active or distance > farthest + robot.radius:
            continue
        direction = bearing(x, y)
        if distance < human.radius + robot.radius + 0.02 or (
            human.attentive
            and abs(wrap(direction - human.gaze)) <= 0.5 * human.field_of_view
            and in_sight(world.layout, human.x, human.y, robot.x, robot.y)
        ):
            human.notices_until = tick_in(episode, _MEMORY + interval)
            start_reaction(episode, human, index, distance)
            watched = distance < greater(_WATCHING_RANGE, TRIGGERS[human.reaction])
            if (
                watched
                and human.reaction != IMPASSIVE
                and abs(wrap(direction - human.yaw)) < _NECK_TURN
            ):
                human.glance = wrap(direction - human.yaw)
    human.notices_robot = episode.tick < human.notices_until


@kernel
def turn(human: Record, max_yaw_rate: float, step: float) -> None:
    """Turn the body towards where it is going, or what it came to face, and the head with it."""
    facing = human.goal_yaw
    if human.activity == WALKING and not nearly_there(human):
        # The preferred velocity is mixed in, so that shuffling does not spin the body.
        x, y = human.vx + 0.3 * human.want_vx, human.vy + 0.3 * human.want_vy
        facing = bearing(x, y) if x * x + y * y > 0.04 else human.yaw
        if human.stalled < 0.0 or human.stalled > 0.8:  # sidestep and back off without spinning
            max_yaw_rate *= 0.35
    if human.reacting_to != NONE and human.reaction != SCARED and norm(human.vx, human.vy) < 0.6:
        facing = human.watching
    neck = wrap(human.gaze - human.yaw)
    neck += clamp(human.glance - neck, -_NECK_RATE * step, _NECK_RATE * step)
    error = wrap(facing - human.yaw)
    error = error if abs(error) > 1e-4 else 0.0
    human.yaw_rate = clamp(error / greater(step, 0.2), -max_yaw_rate, max_yaw_rate)
    if error != 0.0:
        human.yaw = wrap(human.yaw + human.yaw_rate * step)
    human.gaze = wrap(human.yaw + neck)
