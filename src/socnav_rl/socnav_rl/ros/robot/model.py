"""The robot's size, limits and lidar."""

import math
from dataclasses import dataclass

from socnav_sim.engine.geometry import rotate
from socnav_sim.engine.state import Array, Record
from socnav_sim.ros.messages.frames import Pose2D, Velocity, laser_pose
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.engine_model import robot_records, tick_plan


@dataclass(frozen=True, eq=False)
class RobotModel:
    """The robot as its preset, file or profile describes it."""

    robots: Array  # ROBOT records, shape (1, 1), at rest
    tick: float  # seconds; the unit of `delay_ticks`
    lidar_pose: Pose2D  # of the scan's frame on the stock robot, used if TF lacks it
    lidar_frame: str  # the name of that frame
    field_of_view: float
    clockwise: bool  # the last beam is measured first, and the stamp is the sweep's end

    @classmethod
    def of(cls, scenario: Scenario) -> "RobotModel":
        """Return the model of a scenario's robot, which must not be randomised."""
        lidar, robots = scenario.lidar, robot_records(scenario)[None, :1]
        robots[["x", "y", "yaw", "goal_x", "goal_y"]] = 0  # these are NaN if drawn at random
        robots["active"] = True
        pose, tick = laser_pose(lidar), tick_plan(scenario)[1]
        return cls(robots, tick, pose, lidar.frame, lidar.field_of_view, lidar.clockwise)

    @property
    def robot(self) -> Record:
        return self.robots[0, 0]

    @property
    def delay(self) -> float:
        """Seconds from a command to its effect."""
        return int(self.robot["delay_ticks"]) * self.tick

    def heading_of(self, velocity: Velocity) -> float:
        """Return the direction in which a velocity moves this robot, in radians from ahead."""
        return math.atan2(velocity[1] * self.robot["holonomic"], velocity[0])


def note_motion(robots: Array, velocity: Velocity, since_start: Pose2D, pose: Pose2D) -> None:
    """Write the robot's motion into ROBOT records of shape (1, 1).

    `since_start` is the odometry's pose relative to the start of the episode, and `pose` is the
    robot's pose in the world frame.
    """
    robot = robots[0, 0]
    robot["x"], robot["y"], robot["yaw"] = pose
    robot["forward"], robot["leftward"], robot["yaw_rate"] = velocity
    robot["vx"], robot["vy"] = rotate(
        robot["forward"], robot["leftward"], math.cos(pose.yaw), math.sin(pose.yaw)
    )
    robot["odom_x"], robot["odom_y"], robot["odom_yaw"] = since_start
