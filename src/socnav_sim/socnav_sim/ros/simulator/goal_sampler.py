"""Sends a policy node one random goal after another on `goal_pose`, as a user would in RViz."""

import math

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from socnav_msgs.msg import GuardStatus
from std_msgs.msg import Empty

from socnav_sim.engine.layout.places import TRIP
from socnav_sim.engine.state import NONE
from socnav_sim.mapping import FloorGrid
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.simulator.messages import goal_message
from socnav_sim.ros.simulator.world import LiveRobot
from socnav_sim.scenario.occupancy import FREE

# Simulated seconds.
_REST = 2.0  # to wait at a goal
_PATIENCE = 20.0  # without progress, after which a goal is given up
_RESEND_AFTER = 1.0  # if the policy node has not accepted the goal

# Metres.
_PROGRESS = 0.5
_GOOD_DISTANCE = 5.0
_CLEARANCE = 0.3

_TRIES = 200
_TAKEN_OVER = ("estop", "joystick", "yielding")  # states of the guard


class GoalSampler:
    """Sends one robot's goal to the policy node, and chooses another when it is reached or fails.

    Once somebody has stopped the robot or taken it over, it waits for a goal from them.
    """

    def __init__(self, node: Node, robot: LiveRobot) -> None:
        self._robot, self._log = robot, node.get_logger()
        self._goals = node.create_publisher(PoseStamped, f"{robot.prefix}goal_pose", qos.STREAM)
        node.create_subscription(
            GuardStatus, f"{robot.prefix}guard/status", self._on_status, qos.ANY_STREAM
        )
        node.create_subscription(Empty, f"{robot.prefix}cancel_goal", self._pause, qos.ANY_STREAM)
        self._status, self._goal, self._echoes = GuardStatus(), robot.goal, 0
        self.restart()

    def restart(self) -> None:
        """Begin with the first goal of an episode, whose seed fixes those that follow."""
        episode = self._robot.world.sim.state.episodes[0]
        key = int(episode["seed"]), int(episode["number"]), self._robot.index
        self._rng = np.random.default_rng(key)
        self.take_goal(from_topic=False)

    def take_goal(self, from_topic: bool) -> None:
        """Adopt the robot's goal. One that came `from_topic` has reached the policy node too."""
        if from_topic and self._echoes and math.dist(self._robot.goal, self._goal) < _PROGRESS:
            self._echoes -= 1
            return
        self._goal, self._echoes, self._paused = self._robot.goal, 0, False
        self._accepted, self._sent_at = from_topic and self._status.ready, -math.inf
        self._goals_before: int | None = None
        self._nearest, self._next_at = math.inf, math.inf

    def wants_another_goal(self) -> bool:
        """Track the progress after a step, and return whether it is time for a new goal."""
        robot, now = self._robot, self._robot.world.now / 1e9
        if self._paused:
            return False
        if math.dist(robot.goal, self._goal) > _PROGRESS:  # as when following somebody
            self.take_goal(from_topic=False)
        if not self._accepted:
            self._send_goal(now)
            return False
        if robot.seems_arrived:
            self._next_at = min(self._next_at, now + _REST)
        elif robot.record["follows"] != NONE:
            return False
        elif (length := min(self._route_length(robot.goal), 1e9)) < self._nearest - _PROGRESS:
            self._nearest, self._next_at = length, now + _PATIENCE
        return now >= self._next_at

    def choose_goal(self, grid: FloorGrid) -> tuple[float, float]:
        """Return a free place that the robot can reach, at least 5 m away if possible."""
        robot = self._robot
        ending = "Reached" if robot.seems_arrived else "Got no nearer to"
        self._log.info(f"{ending} {robot.prefix}goal at ({robot.goal[0]:.2f}, {robot.goal[1]:.2f})")
        here, bounds = np.array(robot.pose[:2]), np.reshape(robot.world.sim.bounds(), (2, 2))
        low, high = np.clip([here - TRIP, here + TRIP], *bounds)
        best, longest = robot.pose[:2], 0.0
        for x, y in self._rng.uniform(low, high, (_TRIES, 2)).tolist():
            if _is_free(grid, x, y, float(robot.record["radius"]) + _CLEARANCE):
                if longest < (length := self._route_length((x, y))) < math.inf:
                    best, longest = (x, y), length
                if longest >= _GOOD_DISTANCE:
                    break
        return best

    def _send_goal(self, now: float) -> None:
        if self._goals_before not in (None, self._status.goal):
            self._accepted = True
        elif self._status.ready and now >= self._sent_at + _RESEND_AFTER:
            self._goals.publish(goal_message(self._robot))
            self._sent_at, self._goals_before = now, self._status.goal
            self._echoes += 1

    def _route_length(self, goal: tuple[float, float]) -> float:
        corners = self._robot.world.sim.route(self._robot.pose[:2], goal)
        return float(np.hypot(*np.diff(corners, axis=0).T).sum()) if len(corners) else math.inf

    def _on_status(self, status: GuardStatus) -> None:
        self._status = status
        if status.state in _TAKEN_OVER:
            self._pause()

    def _pause(self, _: Empty | None = None) -> None:
        if not self._paused:
            self._log.info(f"Nothing more goes to {self._goals.topic_name} until you give a goal")
        self._paused = True


def _is_free(grid: FloorGrid, x: float, y: float, radius: float) -> bool:
    (left, right), (bottom, top) = (
        [max(int((centre + side - origin) / grid.resolution), 0) for side in (-radius, radius)]
        for centre, origin in ((x, grid.x), (y, grid.y))
    )
    return bool((grid.cells[bottom : top + 1, left : right + 1] == FREE).all())
