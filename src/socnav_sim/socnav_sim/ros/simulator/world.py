"""A simulation for ROS, whose clock and odometry keep running through resets."""

import enum
import math

import numpy as np
from numpy.typing import ArrayLike

from socnav_sim.engine.state import Record
from socnav_sim.errors import PlacementError
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.simulation import Simulation

_FIRST_STAMP = 10**9  # to TF, a stamp of zero means "the latest"


class AttemptOutcome(enum.IntEnum):
    """The values are those of socnav_msgs/Episode."""

    RUNNING = 0
    SUCCESS = 1
    COLLISION = 2


class LiveWorld:
    """One world, with a clock in nanoseconds that never goes back."""

    def __init__(self, sim: Simulation) -> None:
        sim.prepare_editing()
        self.sim = sim
        self.now = self.sensed_at = self._episode_start = _FIRST_STAMP
        self.robots = [LiveRobot(self, index) for index in range(sim.robots.shape[1])]

    def tick(self, commands: ArrayLike) -> bool:
        """Advance by one tick, and return whether people and sensors have stepped too."""
        return self._moved(self.sim.tick(commands))

    def step(self, commands: ArrayLike) -> None:
        """Advance to the end of the step."""
        self.sim.step(commands)
        self._moved(stepped=True)

    def _moved(self, stepped: bool) -> bool:
        self.now = self._episode_start + round(float(self.sim.time[0]) * 1e9)
        if stepped:
            self.sensed_at = self.now
            for robot in self.robots:
                robot.update_outcome()
        return stepped

    def skip_tick(self) -> None:
        """Let only the clock advance, since TF holds one pose for each stamp."""
        nanoseconds = round(self.sim.tick_seconds * 1e9)
        self._episode_start += nanoseconds
        self.now += nanoseconds

    def reset(self, seed: int | None = None, replacement: Simulation | None = None) -> None:
        """Start another episode, in the `replacement` simulation if one is given."""
        odometries = [robot.odometry for robot in self.robots]
        if replacement is not None:
            replacement.prepare_editing()
            self.sim = replacement
        else:
            self.sim.reset(seed)
        self.skip_tick()
        self.sensed_at = self._episode_start = self.now
        for robot, odometry in zip(self.robots, odometries, strict=True):
            robot.odometry_origin = odometry
            robot.start_attempt()


class LiveRobot:
    """One robot of a live world."""

    def __init__(self, world: LiveWorld, index: int) -> None:
        self.world, self.index = world, index
        self.odometry_origin = Pose2D()
        self.start_attempt()

    @property
    def prefix(self) -> str:
        """The prefix of its topics: each of several robots has a namespace."""
        return f"robot_{self.index}/" if len(self.world.robots) > 1 else ""

    @property
    def record(self) -> Record:
        return self.world.sim.state.robots[0, self.index]

    @property
    def pose(self) -> Pose2D:
        """The true pose, in the map."""
        record = self.record
        return Pose2D(float(record["x"]), float(record["y"]), float(record["yaw"]))

    @property
    def odometry(self) -> Pose2D:
        """The pose by dead reckoning, which drifts but never jumps."""
        record = self.record
        counted = float(record["odom_x"]), float(record["odom_y"]), float(record["odom_yaw"])
        return self.odometry_origin @ Pose2D(*counted)

    @property
    def map_to_odom(self) -> Pose2D:
        """The correction of the odometry. Localisation that errs changes it only in jumps."""
        if self.record["localisation_error"]:
            return Pose2D(*self.record["odom_in_map"].tolist()) @ self.odometry_origin.inverse()
        return self.pose @ self.odometry.inverse()

    @property
    def seems_arrived(self) -> bool:
        """Whether it has arrived, or its localisation says so. A planner stops in either case."""
        record, (x, y, _) = self.record, self.map_to_odom @ self.odometry
        near = math.dist((x, y), self.goal) <= record["goal_radius"] and record["escorted"]
        return bool(record["arrived"] or near)

    @property
    def goal(self) -> tuple[float, float]:
        return float(self.record["goal_x"]), float(self.record["goal_y"])

    def in_map(self, frame: str, pose: Pose2D) -> Pose2D:
        """Return a pose, given in one of this robot's frames, in the map."""
        if not np.isfinite(pose).all():
            raise PlacementError(f"expected a finite pose, got {tuple(pose)}")
        match frame.removeprefix("/"):
            case frames.MAP | "":
                return pose
            case frames.ODOM:
                return self.map_to_odom @ pose
            case frames.BASE_FOOTPRINT | frames.BASE_LINK:
                return self.pose @ pose
            case frames.LASER:
                return self.pose @ frames.laser_pose(self.world.sim.scenario.lidar) @ pose
        raise PlacementError(
            f"expected the frame map, odom or one of the robot's, got {frame!r:.80}"
        )

    def set_goal(self, x: float, y: float) -> None:
        self.world.sim.set_goal(x, y, robot=self.index)
        self.start_attempt()

    def place(self, pose: Pose2D) -> None:
        self.world.sim.place_robot(*pose, robot=self.index)
        self.world.skip_tick()

    def start_attempt(self) -> None:
        self.outcome = AttemptOutcome.RUNNING
        self._earlier_contacts = self._contacts()

    def update_outcome(self) -> None:
        if self.outcome is not AttemptOutcome.RUNNING:
            return
        if self._contacts() > self._earlier_contacts:
            self.outcome = AttemptOutcome.COLLISION
        elif self.record["arrived"]:
            self.outcome = AttemptOutcome.SUCCESS

    def _contacts(self) -> int:
        record = self.record
        return int(
            record["human_contacts"] + record["obstacle_contacts"] + record["robot_contacts"]
        )
