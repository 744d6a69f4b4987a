"""The task and the `PolicyIO` that a socnav_msgs/RobotProfile describes. This imports no ROS."""

from typing import Any

import numpy as np
from pydantic import ValidationError

from socnav_rl.ros.errors import GraphError
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_sim.engine.state import OBSTACLE
from socnav_sim.planning import plan_around
from socnav_sim.scenario.sections.task import TaskSettings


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
