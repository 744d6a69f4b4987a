"""The simulator's messages about people, goals and obstacles."""

import numpy as np
from geometry_msgs.msg import PoseArray, PoseStamped, Vector3
from socnav_msgs.msg import Obstacle, Obstacles

from socnav_sim.engine.state import NONE, WORKING, Array
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.cdr import HumansReading, blank_people, serialise_people
from socnav_sim.ros.messages.conversions import header, pose_message
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.simulator.streams import transforms_message
from socnav_sim.ros.simulator.world import LiveRobot, LiveWorld

_BODY = ("x", "y", "vx", "vy", "radius")
_BEHAVIOUR = ("yaw_rate", "group", "activity", "gaze", "field_of_view", "notices_robot")


def present_people(world: LiveWorld) -> tuple[Array, Array]:
    """Return the ids of the people in the world, and a copy of their records."""
    humans = world.sim.state.humans[0]
    (ids,) = humans["active"].nonzero()
    return ids, humans.take(ids)


def humans_message(world: LiveWorld) -> bytes:
    ids, people = present_people(world)
    rows = _rows(ids, people, _BODY + _BEHAVIOUR)
    rows["laptop"] = np.where(people["activity"] == WORKING, people["laptop"], NONE)
    return serialise_people(HumansReading(frames.MAP, world.sensed_at, rows))


def tracks_message(robot: LiveRobot) -> bytes:
    tracks = _tracked(robot)
    rows = _rows(tracks["id"], tracks, _BODY)
    return serialise_people(HumansReading(frames.BASE_FOOTPRINT, robot.world.sensed_at, rows))


def detections_message(robot: LiveRobot) -> PoseArray:
    """Return the tracks as a leg detector gives them: bare positions, in the scan's frame."""
    base = frames.laser_pose(robot.world.sim.scenario.lidar).inverse()
    places = [base @ Pose2D(x, y) for x, y in _tracked(robot)[["x", "y"]].tolist()]
    poses = [pose_message(Pose2D(x, y)) for x, y, _ in places]
    return PoseArray(header=header(frames.LASER, robot.world.sensed_at), poses=poses)


def _tracked(robot: LiveRobot) -> Array:
    tracks = robot.world.sim.state.tracks[0, robot.index]
    return tracks[: np.count_nonzero(tracks["active"])]


def _rows(ids: Array, people: Array, fields: tuple[str, ...]) -> Array:
    rows = blank_people(len(ids))
    for name in fields:
        rows[name] = people[name]
    half = 0.5 * people["yaw"].astype(float)
    rows["id"], rows["qz"], rows["qw"] = ids, np.sin(half), np.cos(half)
    return rows


def frames_message(world: LiveWorld) -> bytes:
    """Return a TFMessage with a frame for each person."""
    ids, people = present_people(world)
    poses = zip(ids.tolist(), people[["x", "y", "yaw"]].tolist(), strict=True)
    links = [(frames.MAP, f"human_{person}", Pose2D(*pose)) for person, pose in poses]
    return transforms_message(world.sensed_at, links)


def goal_message(robot: LiveRobot) -> PoseStamped:
    return PoseStamped(
        header=header(frames.MAP, robot.world.now), pose=pose_message(Pose2D(*robot.goal))
    )


def obstacles_message(world: LiveWorld) -> Obstacles:
    fields = ["x", "y", "z", "yaw", "length", "width", "height", "kind", "round"]
    rows = world.sim.obstacles()[[*fields, "unmapped", "overhead"]].tolist()
    obstacles = [
        Obstacle(
            id=index,
            kind=kind,
            shape=Obstacle.CYLINDER if is_round else Obstacle.BOX,
            pose=pose_message(Pose2D(x, y, yaw), z + height / 2),
            size=Vector3(x=length, y=width, z=height),
            unmapped=flags[0],
            overhead=flags[1],
        )
        for index, (x, y, z, yaw, length, width, height, kind, is_round, *flags) in enumerate(rows)
    ]
    floor = list(world.sim.bounds())
    return Obstacles(header=header(frames.MAP, world.now), obstacles=obstacles, floor=floor)
