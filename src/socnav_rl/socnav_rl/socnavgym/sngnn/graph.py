"""The history of poses, and the graph of up to three frames that SNGNN-v2 takes as input.

The features' mixed units, reversed velocities and doubled edges between members are all part
of the published reward.
"""

import math

from socnav_rl.socnavgym.sngnn import state as types
from socnav_rl.socnavgym.sngnn.state import (
    FRAME_GAP,
    FRAMES,
    LANES,
    WALL_PIECE,
    FrameHistory,
    SceneGraph,
)
from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import clamp, lesser, norm, rotate, wrap
from socnav_sim.engine.state import NONE, WALL, Array, Record
from socnav_sim.rules.socnavgym.state import PAIR, RoomView, role_of

_HUMAN, _OBJECT, _ROOM, _WALL, _GOAL, _NEWEST = range(6)  # the one-hot features
_SCALE = f32(0.1)  # the network's unit of position is 10 m
_TRAINED_STEP = f32(0.2)  # seconds between the steps that the network was trained on
_NEAR_WALL = f32(1.5)  # metres


@kernel
def _body_index(scene: RoomView, thing: Record) -> int:
    """Return an object's index among the bodies."""
    place = int(scene.room.people)
    for other in scene.things[: scene.room.things]:
        place += other.kind != WALL and other.id < thing.id
    return place


@kernel
def _write_pose(robot: Record, cos: float, sin: float, entity: Record, pose: Record) -> None:
    pose.x, pose.y = rotate(entity.x - robot.x, entity.y - robot.y, cos, -sin)
    pose.heading = wrap(entity.yaw - robot.yaw)


@kernel
def write_poses(scene: RoomView, poses: Array) -> int:
    """Write every body's pose in the robot's frame, and return how many there are."""
    robot, count = scene.robot, int(scene.room.people)
    cos, sin = math.cos(robot.yaw), math.sin(robot.yaw)
    for row in range(scene.room.people):
        _write_pose(robot, cos, sin, scene.humans[row], poses[row])
    for thing in scene.things[: scene.room.things]:
        if thing.kind != WALL:
            _write_pose(robot, cos, sin, thing, poses[_body_index(scene, thing)])
            count += 1
    return count


@kernel
def add_frame(scene: RoomView, history: FrameHistory, world: int) -> None:
    """Store the current state as a frame. A second frame in one step replaces the first."""
    frames, robot, number = history.frames[world], scene.robot, history.stored[world]
    if number and frames[(number - 1) % len(frames)].tick == scene.episode.tick:
        number -= 1
    history.stored[world] = number + 1
    frame, bodies = frames[number % len(frames)], history.bodies[world, number % len(frames)]
    frame.tick, frame.x, frame.y = scene.episode.tick, robot.x, robot.y
    frame.cos, frame.sin = math.cos(robot.yaw), math.sin(robot.yaw)
    frame.forward, frame.yaw_rate = robot.forward, robot.yaw_rate
    frame.goal_x, frame.goal_y = robot.goal_x, robot.goal_y
    frame.bodies = write_poses(scene, bodies)
    for i in range(frame.bodies):
        body, before = bodies[i], history.previous[world, i]
        body.back_x, body.back_y = before.x - body.x, before.y - body.y
        body.back_turn = before.heading - body.heading
    for row in range(scene.room.people):
        human, body = scene.humans[row], bodies[row]
        body.group, body.laptop = human.group, NONE
        if role_of(human) == PAIR:
            body.laptop = _body_index(scene, scene.things[human.laptop])
    for thing in scene.things[: scene.room.things]:
        if thing.kind != WALL:
            body = bodies[_body_index(scene, thing)]
            body.length = 2.0 * (thing.half_length + thing.rim)
            body.width = 2.0 * (thing.half_width + thing.rim)


@kernel
def frame_before(history: FrameHistory, world: int, number: int) -> int:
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


@kernel
def _add_edge(
    graph: SceneGraph, source: int, target: int, edge_type: int, distance: float, copies: float
) -> None:
    edge = graph.edges[graph.size[0].edges]
    edge.source, edge.target, edge.type = source, target, edge_type
    edge.distance, edge.copies = distance, copies
    graph.nodes[target].degree += copies
    graph.size[0].edges += 1


@kernel
def _add_both_edges(
    graph: SceneGraph, one: int, other: int, there: int, back: int, distance: float
) -> None:
    _add_edge(graph, one, other, there, distance, 1.0)
    _add_edge(graph, other, one, back, distance, 1.0)


@kernel
def _add_node(graph: SceneGraph, kind: int, age: int) -> int:
    node = graph.size[0].nodes
    graph.size[0].nodes += 1
    for column in range(LANES):
        graph.features[node, column] = 0.0
    graph.features[node, kind] = graph.features[node, _NEWEST + age] = 1.0
    graph.nodes[node].degree, graph.nodes[node].hops = 0.0, age + (kind != _ROOM)
    _add_edge(graph, node, node, types.SELF_LOOP, 0.0, 1.0)
    return node


@kernel
def _locate(features: Array, position: int, distance_at: int, x: float, y: float) -> float:
    """Write a position and a distance from the robot at the given columns; return the distance."""
    distance = _SCALE * norm(x, y)
    features[position], features[position + 1] = -_SCALE * y, _SCALE * x
    features[distance_at], features[distance_at + 1] = distance, 1.0 - distance
    return distance


@kernel
def _write_motion(features: Array, first: int, body: Record, time_step: float) -> None:
    scale = _SCALE * _TRAINED_STEP / time_step
    features[first] = scale * body.back_turn
    features[first + 1], features[first + 2] = scale * body.back_x, scale * body.back_y
    features[first + 3], features[first + 4] = -math.cos(body.heading), -math.sin(body.heading)


@kernel
def _add_room(graph: SceneGraph, age: int, frame: Record, people: int) -> int:
    room = _add_node(graph, _ROOM, age)
    features, crowding = graph.features[room], f32(people) / 15.0
    features[17] = lesser(9.4 * frame.forward, 3.5) / 3.5
    features[18] = clamp(10.32 * frame.yaw_rate, -4.0, 4.0) / 4.0
    features[30], features[31] = crowding, crowding * crowding
    return room


@kernel
def _add_bodies(graph: SceneGraph, age: int, room: int, scene: RoomView, bodies: Array) -> None:
    for i in range(len(bodies)):
        body, is_human = bodies[i], i < scene.room.people
        node = _add_node(graph, _HUMAN if is_human else _OBJECT, age)
        features = graph.features[node]
        _write_motion(features, 10 if is_human else 21, body, scene.config.time_step)
        if is_human:
            distance = _locate(features, 8, 15, body.x, body.y)
            _add_both_edges(graph, node, room, types.HUMAN_TO_ROOM, types.ROOM_TO_HUMAN, distance)
        else:
            features[26], features[27] = body.length, body.width
            distance = _locate(features, 19, 28, body.x, body.y)
            _add_both_edges(graph, node, room, types.OBJECT_TO_ROOM, types.ROOM_TO_OBJECT, distance)


@kernel
def _add_interactions(graph: SceneGraph, first: int, bodies: Array, people: int) -> None:
    """Join the members of each group, and people to their laptops. `first` is body 0's node."""
    for i in range(people):
        human = bodies[i]
        for j in range(len(bodies)):
            distance = _SCALE * norm(bodies[j].x - human.x, bodies[j].y - human.y)
            if j == human.laptop:
                there, back = types.HUMAN_TO_LAPTOP, types.LAPTOP_TO_HUMAN
                _add_both_edges(graph, first + i, first + j, there, back, distance)
            elif j != i and j < people and human.group != NONE and bodies[j].group == human.group:
                _add_edge(graph, first + i, first + j, types.MEMBER_TO_MEMBER, distance, 2.0)


@kernel
def _add_goal(graph: SceneGraph, age: int, room: int, frame: Record) -> None:
    node = _add_node(graph, _GOAL, age)
    x, y = rotate(frame.goal_x - frame.x, frame.goal_y - frame.y, frame.cos, -frame.sin)
    distance = _locate(graph.features[node], 38, 40, x, y)
    _add_both_edges(graph, node, room, types.GOAL_TO_ROOM, types.ROOM_TO_GOAL, distance)


@kernel
def _add_wall(
    graph: SceneGraph, age: int, room: int, frame: Record, wall: Record, humans: Array
) -> None:
    pieces = int(2.0 * wall.half_length / WALL_PIECE) + 1
    centre_x, centre_y = rotate(wall.x - frame.x, wall.y - frame.y, frame.cos, -frame.sin)
    cos, sin = rotate(wall.cos, wall.sin, frame.cos, -frame.sin)
    for piece in range(pieces):
        along = wall.half_length * (f32(2 * piece + 1) / f32(pieces) - 1.0)
        x, y = centre_x + along * cos, centre_y + along * sin
        node = _add_node(graph, _WALL, age)
        graph.features[node, 34], graph.features[node, 35] = -sin, cos
        distance = _locate(graph.features[node], 32, 36, x, y)
        _add_both_edges(graph, node, room, types.WALL_TO_ROOM, types.ROOM_TO_WALL, distance)
        for i in range(len(humans)):
            metres = norm(humans[i].x - x, humans[i].y - y)
            if metres < _NEAR_WALL:
                _add_both_edges(
                    graph, node, room + 1 + i, types.WALL_TO_HUMAN, types.HUMAN_TO_WALL, metres
                )


@subroutine
def build_graph(graph: SceneGraph, scene: RoomView, history: FrameHistory, world: int) -> None:
    """Fill `graph` from a world's history, which must hold a frame."""
    size, people, number = graph.size[0], scene.room.people, history.stored[world] - 1
    size.nodes = size.edges = 0
    for age in range(FRAMES):
        slot = number % history.frames.shape[1]
        frame = history.frames[world, slot]
        bodies = history.bodies[world, slot][: frame.bodies]
        room = _add_room(graph, age, frame, people)
        _add_bodies(graph, age, room, scene, bodies)
        _add_interactions(graph, room + 1, bodies, people)
        _add_goal(graph, age, room, frame)
        for thing in scene.things[: scene.room.things]:
            if thing.kind == WALL:
                _add_wall(graph, age, room, frame, thing, bodies[:people])
        if age:
            count, shift = size.nodes - room, 2 * (age - 1)
            for node in range(room, size.nodes):
                there, back = types.TO_OLDER + shift, types.TO_NEWER + shift
                _add_both_edges(graph, node - count, node, there, back, 0.0)
        number = frame_before(history, world, number)
        if number == NONE:
            break
