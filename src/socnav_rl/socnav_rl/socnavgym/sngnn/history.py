"""Remembering where people and objects were, as the robot saw them."""

import math

from socnav_rl.socnavgym.sngnn.state import FRAME_GAP, History
from socnav_sim.engine.compiler import kernel
from socnav_sim.engine.geometry import rotate, wrap
from socnav_sim.engine.state import NONE, WALL, Array, Record
from socnav_sim.rules.socnavgym.state import PAIR, RoomView, role_of


@kernel
def _place_of(scene: RoomView, thing: Record) -> int:
    """Return an object's index among the bodies."""
    place = int(scene.room.people)
    for other in scene.things[: scene.room.things]:
        place += other.kind != WALL and other.id < thing.id
    return place


@kernel
def _see(robot: Record, cos: float, sin: float, entity: Record, pose: Record) -> None:
    pose.x, pose.y = rotate(entity.x - robot.x, entity.y - robot.y, cos, -sin)
    pose.heading = wrap(entity.yaw - robot.yaw)


@kernel
def note_poses(scene: RoomView, poses: Array) -> int:
    """Write every body's pose in the robot's frame, and return how many there are."""
    robot, count = scene.robot, int(scene.room.people)
    cos, sin = math.cos(robot.yaw), math.sin(robot.yaw)
    for row in range(scene.room.people):
        _see(robot, cos, sin, scene.humans[row], poses[row])
    for thing in scene.things[: scene.room.things]:
        if thing.kind != WALL:
            _see(robot, cos, sin, thing, poses[_place_of(scene, thing)])
            count += 1
    return count


@kernel
def add_frame(scene: RoomView, history: History, world: int) -> None:
    """Store the world as it stands. A second frame of one step takes the place of the first."""
    frames, robot, number = history.frames[world], scene.robot, history.stored[world]
    if number and frames[(number - 1) % len(frames)].tick == scene.episode.tick:
        number -= 1
    history.stored[world] = number + 1
    frame, bodies = frames[number % len(frames)], history.bodies[world, number % len(frames)]
    frame.tick, frame.x, frame.y = scene.episode.tick, robot.x, robot.y
    frame.cos, frame.sin = math.cos(robot.yaw), math.sin(robot.yaw)
    frame.forward, frame.yaw_rate = robot.forward, robot.yaw_rate
    frame.goal_x, frame.goal_y = robot.goal_x, robot.goal_y
    frame.bodies = note_poses(scene, bodies)
    for i in range(frame.bodies):
        body, before = bodies[i], history.previous[world, i]
        body.back_x, body.back_y = before.x - body.x, before.y - body.y
        body.back_turn = before.heading - body.heading
    for row in range(scene.room.people):
        human, body = scene.humans[row], bodies[row]
        body.group, body.laptop = human.group, NONE
        if role_of(human) == PAIR:
            body.laptop = _place_of(scene, scene.things[human.laptop])
    for thing in scene.things[: scene.room.things]:
        if thing.kind != WALL:
            body = bodies[_place_of(scene, thing)]
            body.length = 2.0 * (thing.half_length + thing.rim)
            body.width = 2.0 * (thing.half_width + thing.rim)


@kernel
def frame_before(history: History, world: int, number: int) -> int:
    """Return the number of the latest frame that is a second older than the given one, or NONE."""
    frames, step = history.frames[world], history.time_step[0]
    time = frames[number % len(frames)].tick * step
    for older in range(number - 1, max(history.stored[world] - len(frames), 0) - 1, -1):
        if _gap(time, frames[older % len(frames)].tick * step) >= FRAME_GAP:
            return older
    return NONE


@kernel
def _gap(later: float, earlier: float) -> float:
    # A plain difference would be fused with the products before it, and so rounded differently.
    return abs(later) - abs(earlier)
