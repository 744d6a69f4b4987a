"""The task of `SocNav-v0` on a robot that a socnav_msgs/RobotProfile describes."""

from typing import Any

import numpy as np
from pydantic import ValidationError

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot.scans import fill_percept
from socnav_rl.ros.robot_io.percepts import ObstacleMap, SensorSnapshot
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_rl.tasks.navigation.terms import UserTerms
from socnav_sim.engine.state import HUMAN, OBSTACLE, ROBOT, Array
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


def task_of(profile: Any) -> TaskSettings:
    try:
        return TaskSettings.model_validate_json(profile.task)
    except ValidationError:
        raise GraphError(
            "profile: its `task` cannot be read; is the simulator of another version?"
        ) from None


def policy_io_for(task: TaskSettings, profile: Any) -> PolicyIO:
    """Return the `PolicyIO` of one robot, which knows of no obstacles yet."""
    nothing = plan_around(np.zeros(0, OBSTACLE), profile.route_clearance)
    return PolicyIO(task, (1, 1), profile.step, profile.holonomic, nothing)


class BridgeTerms(UserTerms):
    """Refuses a term that reads a field which would always be zero."""

    shown = ROBOT[sorted(_ROBOT)], HUMAN[[*_BODY, "group", "activity", "laptop"]]


class PerceptFeed:
    """Fills a one-robot `PolicyIO` from snapshots, as `NavigationTask` does from a simulation."""

    def __init__(self, policy_io: PolicyIO) -> None:
        self.policy_io = policy_io
        self._planned: tuple[ObstacleMap | None, float] = None, 0.0

    def fill(self, snapshot: SensorSnapshot, modes: Array) -> None:
        clearance = snapshot.profile.route_clearance
        if snapshot.site is not self._planned[0] or clearance != self._planned[1]:
            self.policy_io.use_layouts(plan_around(snapshot.site.obstacles, clearance))
            self._planned = snapshot.site, clearance
        robots, tick = snapshot.robots, snapshot.profile.tick
        fill_percept(self.policy_io, robots, tick, snapshot.sweep, snapshot.tracks, modes)
