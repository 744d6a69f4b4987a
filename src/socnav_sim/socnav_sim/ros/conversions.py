"""Between the engine's records and ROS messages.

rclpy sends an int or a NumPy float32 in a float64 field as garbage, so every number here passes
through `float` or `tolist`.
"""

import array
import math
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, TransformStamped, Twist, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import Episode, Obstacle, Obstacles, RobotProfile
from std_msgs.msg import Header

from socnav_sim.engine.state import ROBOT, Record
from socnav_sim.ros import frames
from socnav_sim.ros.frames import Pose2D
from socnav_sim.ros.live import LiveRobot, LiveWorld
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.blueprint import tick_plan
from socnav_sim.scenario.floor import route_clearance

Velocity = tuple[float, float, float]  # forward, leftward, yaw rate

# What a RobotProfile says of a ROBOT record, under the same names.
PROFILE_FIELDS = [
    name for name in RobotProfile.get_fields_and_field_types() if name in (ROBOT.names or ())
]

_LEAST_VARIANCE = 1e-6  # filters cannot invert a zero


def stamp_of(nanoseconds: int) -> Time:
    return Time(sec=nanoseconds // 10**9, nanosec=nanoseconds % 10**9)


def nanoseconds_of(stamp: Time) -> int:
    return int(stamp.sec * 10**9 + stamp.nanosec)


def header(frame: str, nanoseconds: int) -> Header:
    return Header(frame_id=frame, stamp=stamp_of(nanoseconds))


def set_yaw(quaternion: Quaternion, yaw: float) -> None:
    quaternion.z, quaternion.w = math.sin(yaw / 2), math.cos(yaw / 2)


def yaw_of(q: Quaternion) -> float:
    return heading_of(q.x, q.y, q.z, q.w)


def heading_of(x: float, y: float, z: float, w: float) -> float:
    """Return the heading of the x axis as seen from above. The quaternion may have any length."""
    if x == y == 0:  # undoes `set_yaw` even beyond pi, as float32's pi is
        return 2 * math.atan2(z, w)
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def pose_of(pose: Pose) -> Pose2D:
    yaw = math.remainder(yaw_of(pose.orientation), math.tau)
    return Pose2D(pose.position.x, pose.position.y, yaw)


def pose_message(pose: Pose2D, z: float = 0.0) -> Pose:
    message = Pose(position=Point(x=pose.x, y=pose.y, z=z))
    set_yaw(message.orientation, pose.yaw)
    return message


def velocity_of(twist: Twist) -> Velocity:
    return twist.linear.x, twist.linear.y, twist.angular.z


def transform_message(
    parent: str, child: str, nanoseconds: int, pose: Pose2D, z: float = 0.0
) -> TransformStamped:
    message = TransformStamped(header=header(parent, nanoseconds), child_frame_id=child)
    message.transform.translation = Vector3(x=pose.x, y=pose.y, z=z)
    set_yaw(message.transform.rotation, pose.yaw)
    return message


def fill_odometry(message: Odometry, robot: LiveRobot) -> Odometry:
    """Bring a message up to date, which costs a fraction of making a new one."""
    record, pose = robot.record, message.pose.pose
    _fill_header(message.header, frames.ODOM, robot.world.now)
    message.child_frame_id = frames.BASE_FOOTPRINT
    pose.position.x, pose.position.y, yaw = robot.odometry
    set_yaw(pose.orientation, yaw)
    twist = message.twist.twist
    twist.linear.x, twist.linear.y = float(record["forward"]), float(record["leftward"])
    twist.angular.z = float(record["yaw_rate"])

    # The engine's odometry errs by a share `drift` of each metre, in distance and in heading.
    drift, travelled = float(record["odom_drift"]), float(record["travelled"])
    speed = math.hypot(twist.linear.x, twist.linear.y)
    position_error = drift * travelled * math.hypot(1, travelled / 2)
    _fill_covariance(message.pose.covariance, position_error, drift * travelled)
    _fill_covariance(
        message.twist.covariance, drift * speed, drift * (speed + abs(twist.angular.z))
    )
    return message


def _fill_header(message: Header, frame: str, nanoseconds: int) -> None:
    message.frame_id = frame
    message.stamp.sec, message.stamp.nanosec = divmod(nanoseconds, 10**9)


def _fill_covariance(covariance: Any, linear_error: float, yaw_error: float) -> None:
    covariance[::7] = _LEAST_VARIANCE
    covariance[0] = covariance[7] = _LEAST_VARIANCE + linear_error**2
    covariance[35] += yaw_error**2


def fill_scan(message: LaserScan, robot: LiveRobot) -> LaserScan:
    sim, record = robot.world.sim, robot.record
    lidar = sim.scenario.lidar
    _fill_header(message.header, frames.LASER, robot.world.sensed_at)
    message.angle_min, message.angle_increment = lidar.angle_min, lidar.angle_increment
    message.angle_max = lidar.angle_min + (lidar.beams - 1) * lidar.angle_increment
    message.scan_time = float(sim.scenario.step)
    message.range_min = float(record["lidar_min_range"])
    message.range_max = float(record["lidar_range"])
    message.ranges = array.array("f", sim.scans[0, robot.index].tobytes())
    return message


def goal_message(robot: LiveRobot) -> PoseStamped:
    return PoseStamped(
        header=header(frames.MAP, robot.world.now), pose=pose_message(Pose2D(*robot.goal))
    )


def fill_episode(message: Episode, robot: LiveRobot) -> Episode:
    sim, record = robot.world.sim, robot.record
    episode, pose = sim.state.episodes[0], robot.pose
    _fill_header(message.header, frames.MAP, robot.world.now)
    message.scenario, message.outcome = sim.scenario.name, int(robot.outcome)
    message.seed, message.number = int(episode["seed"]), int(episode["number"])
    message.elapsed = int(episode["tick"]) * sim.tick_seconds
    message.path_length = float(record["travelled"])
    message.goal_distance = math.dist(pose[:2], robot.goal)
    message.closest_approach = float(record["closest_gap"])
    message.human_contacts = int(record["human_contacts"])
    message.obstacle_contacts = int(record["obstacle_contacts"])
    message.robot_contacts = int(record["robot_contacts"])
    message.x, message.y, message.yaw = pose
    message.contact, message.arrived = int(record["contact"]), bool(record["arrived"])
    return message


def profile_message(scenario: Scenario, robot: Record, nanoseconds: int) -> RobotProfile:
    """Describe a ROBOT record of a scenario."""
    return RobotProfile(
        header=header(frames.BASE_FOOTPRINT, nanoseconds),
        angle_min=scenario.lidar.angle_min,
        angle_increment=scenario.lidar.angle_increment,
        tick=tick_plan(scenario)[1],
        step=float(scenario.step),
        route_clearance=float(route_clearance(scenario)),
        task=scenario.task.model_dump_json(),
        **{name: robot[name].item() for name in PROFILE_FIELDS},
    )


def obstacles_message(world: LiveWorld) -> Obstacles:
    fields = ["x", "y", "z", "yaw", "length", "width", "height", "kind", "round"]
    rows = world.sim.obstacles()[fields].tolist()
    obstacles = [
        Obstacle(
            id=index,
            kind=kind,
            shape=Obstacle.CYLINDER if is_round else Obstacle.BOX,
            pose=pose_message(Pose2D(x, y, yaw), z + height / 2),
            size=Vector3(x=length, y=width, z=height),
        )
        for index, (x, y, z, yaw, length, width, height, kind, is_round) in enumerate(rows)
    ]
    floor = list(world.sim.bounds())
    return Obstacles(header=header(frames.MAP, world.now), obstacles=obstacles, floor=floor)
