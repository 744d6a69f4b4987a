"""Moving the robot, and the invisible reference robot that races it to the goal."""

import math

import numpy as np

from socnav_sim.engine.compiler import i64, kernel
from socnav_sim.engine.geometry import bearing, clamp, norm, rotate, unit, wrap
from socnav_sim.engine.state import NONE, Array, Record
from socnav_sim.rules.socnavgym.crowd import RESTING
from socnav_sim.rules.socnavgym.shapes import distance_to
from socnav_sim.rules.socnavgym.state import RoomView, SocNavGymScratch
from socnav_sim.rules.socnavgym.steering import SteeringAgent, by_orca


@kernel
def _move(
    pose: Record, forward: float, leftward: float, yaw_rate: float, step: float
) -> tuple[float, float]:
    """Turn, then advance along the new heading. Return the velocity in the world's frame."""
    pose.yaw = wrap(pose.yaw + yaw_rate * step)
    vx, vy = rotate(forward, leftward, math.cos(pose.yaw), math.sin(pose.yaw))
    pose.x += vx * step
    pose.y += vy * step
    return vx, vy


@kernel
def move_robot(config: Record, robot: Record, action: Array) -> None:
    """Clip and scale an action, and follow it at once."""
    robot.forward = config.max_advance_robot * clamp(action[0], -1.0, 1.0)
    robot.leftward = config.max_advance_robot * clamp(action[1], -1.0, 1.0)
    robot.yaw_rate = config.max_rotation * clamp(action[2], -1.0, 1.0)
    robot.vx, robot.vy = _move(
        robot, robot.forward, robot.leftward, robot.yaw_rate, config.time_step
    )


@kernel
def touches(scene: RoomView, x: float, y: float, radius: float) -> tuple[bool, bool]:
    """Return whether a disc touches a person, and whether it touches a thing."""
    person = thing = False
    for human in scene.humans[: scene.room.people]:
        person |= (human.x - x) ** 2 + (human.y - y) ** 2 <= (radius + human.radius) ** 2
    for i in range(scene.room.things):
        thing |= distance_to(scene.things[i], x, y) <= radius
    return person, thing


@kernel
def move_reference(
    scene: RoomView, work: SocNavGymScratch, reference: Record, step_number: int
) -> None:
    """Drive the reference robot by all-seeing ORCA, until it collides or arrives."""
    if reference.collided or reference.reach_step:
        return
    config, robot = scene.config, scene.robot
    top, step = config.max_advance_robot, config.time_step
    x, y = unit(robot.goal_x - reference.x, robot.goal_y - reference.y)
    agent = SteeringAgent(
        reference.x, reference.y, robot.radius, top * x, top * y, top,
        scene.room.orca_neighbor_dist, i64(NONE), i64(NONE), np.bool_(False),
    )  # fmt: skip
    vx, vy = by_orca(scene, work, agent)
    yaw_rate = wrap(bearing(vx, vy) - reference.yaw) / step
    yaw_rate = clamp(yaw_rate, -config.max_rotation, config.max_rotation)
    forward, leftward = norm(vx, vy), 0.0
    if robot.holonomic:
        yaw = reference.yaw + yaw_rate * step
        forward, leftward = rotate(vx, vy, math.cos(yaw), -math.sin(yaw))
    _move(reference, forward, leftward, yaw_rate, step)
    if norm(robot.goal_x - reference.x, robot.goal_y - reference.y) < robot.goal_radius:
        reference.reach_step = step_number
    else:
        person, thing = touches(scene, reference.x, reference.y, robot.radius - RESTING)
        reference.collided = person or thing
