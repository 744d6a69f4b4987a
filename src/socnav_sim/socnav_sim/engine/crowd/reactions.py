"""How people react to a robot that they notice. The kinds and distances are HuNavSim's."""

import math

from socnav_sim.engine.clock import tick_in
from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import bearing, clamp, lesser, norm, shorten, unit
from socnav_sim.engine.state import CURIOUS, NONE, SCARED, THREATENING, WALKING, Record

# Indexed by reaction: regular, impassive, surprised, scared, curious, threatening.
TRIGGERS = (f32(0), f32(0), f32(4), f32(3), f32(10), f32(4))  # metres
_DURATIONS = (f32(0), f32(0), f32(30), f32(40), f32(30), f32(40))  # seconds, at most
_RESPITE = f32(30.0)  # before somebody who has had enough reacts again
_SCARED_PACE, _THREATENING_PACE = f32(0.6), f32(2.0)
_CURIOUS_DISTANCE, _THREATENING_DISTANCE = f32(1.5), f32(1.1)


@kernel
def start_reaction(episode: Record, human: Record, robot: int, distance: float) -> None:
    """Let somebody who is walking alone, and has just seen a robot, start reacting to it."""
    alone = human.activity == WALKING and human.group == NONE and human.meeting == NONE
    if alone and distance < TRIGGERS[human.reaction] and episode.tick >= human.calm_until:
        human.reacting_to = robot
        human.reacts_until = tick_in(episode, _DURATIONS[human.reaction])
        human.calm_until = tick_in(episode, _DURATIONS[human.reaction] + _RESPITE)


@subroutine
def react(episode: Record, human: Record, robot: Record, x: float, y: float) -> tuple[float, float]:
    """Return the velocity that a reaction puts in place of (x, y), or end the reaction."""
    to_x, to_y = robot.x - human.x, robot.y - human.y
    distance = norm(to_x, to_y)
    if episode.tick >= human.reacts_until:
        human.reacting_to = NONE
        return x, y
    if distance > TRIGGERS[human.reaction] + 0.5 or not human.notices_robot:
        human.reacting_to, human.calm_until = NONE, 0
        return x, y

    human.stalled, human.watching = 0.0, bearing(to_x, to_y)
    dx, dy = unit(to_x, to_y)
    if human.reaction == SCARED:
        x, y = shorten(x, y, _SCARED_PACE)
        return shorten(x - dx / distance, y - dy / distance, lesser(_SCARED_PACE, human.pace))
    if human.reaction == CURIOUS:
        speed = clamp(0.7 * (distance - _CURIOUS_DISTANCE), 0.0, human.pace)
        return speed * dx, speed * dy
    if human.reaction == THREATENING:
        x = to_x + _THREATENING_DISTANCE * math.cos(robot.yaw)
        y = to_y + _THREATENING_DISTANCE * math.sin(robot.yaw)
        return shorten(1.5 * x + robot.vx, 1.5 * y + robot.vy, _THREATENING_PACE)
    return 0.0, 0.0  # surprised
