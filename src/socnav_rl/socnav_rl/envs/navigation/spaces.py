"""The spaces and the `info` of the robot's task, in the simulator or on a ROS graph."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from socnav_rl.tasks.navigation.observation import LIMIT
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_sim.engine.state import Record


def action_space(policy_io: PolicyIO) -> Box:
    """Return shares of the robot's limits: forward, leftward if it is holonomic, and yaw rate."""
    return Box(-1.0, 1.0, policy_io.actions.shape[2:], np.float32)


def observation_space(policy_io: PolicyIO) -> Box:
    """Return the flat vector whose parts `policy_io.layout` lists."""
    return Box(-LIMIT, LIMIT, (policy_io.size,), np.float32)


def info_of(outcome: Record) -> dict[str, Any]:
    """Return the reward terms, flags and measures of one OUTCOME record, as Python values."""
    info = dict(zip(outcome.dtype.names, outcome.item(), strict=True))
    del info["reward"], info["terminated"]
    return info
