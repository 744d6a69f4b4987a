"""SocNavGym's `RewardAPI`, the base class of a user's reward file."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from socnav_sim.errors import UsageError

COMPONENTS = (
    "DISCOMFORT_SNGNN",
    "DISCOMFORT_DSRNN",
    "distance_reward",
    "alive_reward",
    "sngnn_reward",
)


class EntityObs(NamedTuple):
    """A person, an object or a whole wall, in the robot's frame."""

    id: int
    x: float
    y: float
    theta: float
    sin_theta: float
    cos_theta: float


class RewardAPI:
    """The base of a reward file's `Reward`. Each episode of each world gets a new instance.

    `env` has the attributes of `WorldAttributes`, and `info` is merged over each step's info.
    Set `use_sngnn` to use `compute_sngnn_reward`.
    """

    use_sngnn = False

    def __init__(self, env: Any) -> None:
        self.env = env
        self.info: dict[str, Any] = dict.fromkeys(COMPONENTS, 0.0)

    def compute_reward(
        self,
        action: NDArray[np.floating],
        prev_obs: dict[int, EntityObs],
        curr_obs: dict[int, EntityObs],
    ) -> float:
        """Return the reward of the step just taken, including the last step of an episode.

        `action` is (vx, vy, va) in metres and radians per second.
        """
        raise NotImplementedError("Reward must define compute_reward(action, prev_obs, curr_obs)")

    def check_collision(self) -> bool:
        return bool(self.env.robot.touching)

    def check_timeout(self) -> bool:
        return bool(self.env.ticks >= self.env.EPISODE_LENGTH)

    def check_reached_goal(self) -> bool:
        robot = self.env.robot
        distance = math.hypot(robot.goal_x - robot.x, robot.goal_y - robot.y)
        return bool(distance < self.env.GOAL_THRESHOLD)

    check_reached = check_reached_goal

    def check_out_of_map(self) -> bool:
        robot = self.env.robot
        return bool(abs(robot.x) > self.env.MAP_X / 2 or abs(robot.y) > self.env.MAP_Y / 2)

    def compute_sngnn_reward(self, action: Any, prev_obs: Any, curr_obs: Any) -> float:  # noqa: ARG002
        """Return SNGNN's comfort score for the current state, from 0 to 1 (most comfortable).

        Each call adds a frame to the network's history, so call it once a step.
        """
        if not self.use_sngnn:
            raise UsageError("set self.use_sngnn = True to use compute_sngnn_reward")
        return float(self.env.comfort())


def point_to_segment_dist(
    x1: float, y1: float, x2: float, y2: float, x3: float, y3: float
) -> float:
    """Return the distance from the third point to the segment between the first two."""
    dx, dy = x2 - x1, y2 - y1
    along = ((x3 - x1) * dx + (y3 - y1) * dy) / (dx * dx + dy * dy or 1.0)
    along = min(max(along, 0.0), 1.0)
    return math.hypot(x1 + along * dx - x3, y1 + along * dy - y3)
