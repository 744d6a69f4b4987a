"""The task of `SocNav-v0` on a robot that a socnav_msgs/RobotProfile describes."""

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from socnav_msgs.msg import RobotProfile

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot.scans import fill_percept
from socnav_rl.ros.robot_io.percepts import NO_OBSTACLES, ObstacleMap, SensorSnapshot
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_rl.tasks.navigation.terms import UserTerms
from socnav_sim.engine.state import HUMAN, ROBOT
from socnav_sim.errors import UsageError
from socnav_sim.planning import plan_around
from socnav_sim.ros.messages.conversions import PROFILE_FIELDS
from socnav_sim.scenario.sections.task import TaskSettings

_BODY = "x", "y", "yaw", "vx", "vy", "radius", "active"
_ROBOT = {
    *_BODY,
    *PROFILE_FIELDS,
    *("forward", "leftward", "yaw_rate", "odom_x", "odom_y", "odom_yaw"),
    *("goal_x", "goal_y", "arrived", "contact"),
}


def task_of(profile: RobotProfile) -> TaskSettings:
    try:
        return TaskSettings.model_validate_json(profile.task)
    except ValidationError:
        raise GraphError(
            "profile: its `task` cannot be read; is the simulator of another version?"
        ) from None


class BridgeTerms(UserTerms):
    """Refuses a term that reads a field which would always be zero."""

    shown = ROBOT[sorted(_ROBOT)], HUMAN[[*_BODY, "group", "activity", "laptop"]]


class PerceptFeed:
    """Fills a one-robot `PolicyIO` from snapshots, as `NavigationTask` does from a simulation."""

    def __init__(self, task: TaskSettings, profile: RobotProfile) -> None:
        no_routes = plan_around(NO_OBSTACLES.obstacles, profile.route_clearance)
        self.policy_io = PolicyIO(task, (1, 1), profile.step, profile.holonomic, no_routes)
        self._planned: tuple[ObstacleMap | None, float] = None, 0.0

    def fill(self, snapshot: SensorSnapshot, modes: NDArray[np.uint8]) -> None:
        policy_io, clearance = self.policy_io, snapshot.profile.route_clearance
        robots, tick = snapshot.robots, snapshot.profile.tick
        try:
            if snapshot.site is not self._planned[0] or clearance != self._planned[1]:
                policy_io.use_layouts(plan_around(snapshot.site.obstacles, clearance))
                self._planned = snapshot.site, clearance
            fill_percept(policy_io, robots, tick, snapshot.sweep, snapshot.tracks, modes)
        except UsageError as error:  # such as unusable obstacles, which a later message may mend
            raise GraphError(str(error)) from None

    def observe(self, snapshot: SensorSnapshot, modes: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Return the observation, of shape (1, size)."""
        observations: NDArray[np.float32] = self.policy_io.new_observations()
        self.fill(snapshot, modes)
        self.policy_io.observe(modes, observations)
        return observations[0]
