"""Turns a robot's topics and a goal into the observation that the policy was trained on."""

import cmath
import math
from functools import partial

import numpy as np
from nav_msgs.msg import Path
from numpy.typing import NDArray
from socnav_msgs.msg import RobotProfile

from socnav_rl.ros.errors import GraphError, Problem
from socnav_rl.ros.policy.forecast import DelayCompensator
from socnav_rl.ros.policy.people import PeopleInput
from socnav_rl.ros.policy.planning import MapPlanner, PathFollower
from socnav_rl.ros.policy.stepping import observe
from socnav_rl.ros.robot.cache import GoalPoint
from socnav_rl.ros.robot_io.graph import ClockedGraph
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_rl.ros.robot_io.sensors import SensorSubscriptions
from socnav_rl.tasks.navigation.interface import NavigationCard
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_sim.engine.state import Array
from socnav_sim.ros.messages.conversions import Velocity

_MAX_GOAL_DISTANCE = 1000.0  # metres; the planner's time grows with the distance
_PLAN_TOLERANCE = 0.6  # metres from the goal at which a plan may end; Nav2's planners allow 0.5
_MAX_PLAN_OFFSET = 2.0  # metres; a plan farther from the robot was made for another start


class Navigator:
    """Keeps the goal, the route and the sensors of the policy node.

    The route is that of `plan` if it leads to the goal, else one planned on `map`, else straight.
    """

    def __init__(
        self, graph: ClockedGraph, settings: RobotParameters, card: NavigationCard
    ) -> None:
        self._graph = graph
        self.sensors = SensorSubscriptions(
            graph, settings.timeout, settings.extra_delay / 2, raw=True
        )
        self.people = PeopleInput(graph, self.sensors, settings.people)
        self.planner = MapPlanner(graph)
        self.policy_io = PolicyIO(
            card.settings, (1, 1), card.period, True, self.planner.roadmap.layouts
        )
        _, trained = card.limits.get("delay", (0.0, math.inf))
        self._compensator = DelayCompensator(
            self.sensors, card.period, settings.extra_delay, trained
        )
        self.goal: GoalPoint | None = None
        self._goal_is_new = False
        self._plan: tuple[PathFollower, str] | None = None
        graph.subscribe_reliably(Path, "plan", self._on_plan)

    @property
    def world(self) -> str:
        """The frame of the map, or the odometry frame if there is no map."""
        return self.planner.frame or self.sensors.odom_frame

    def set_goal(self, goal: GoalPoint | None) -> None:
        self.goal, self._goal_is_new = goal, goal is not None
        self.people.release_source()
        if self._plan is not None:
            self._plan[0].restart()

    def update(self, profile: RobotProfile) -> str | None:
        """Update the goal and the routes. Return why the policy cannot step, or None if it can."""
        self.sensors.set_profile(profile)
        if self.goal is None:
            self.people.release_source()
        if (missing := self.sensors.missing_input()) is not None:
            return missing
        if self.goal is None:
            self._drop_lost_map()
        try:
            problem = (
                self._check_frames() or self._update_routes(profile) or self.people.missing_input()
            )
        except GraphError as error:
            return str(error)
        return None if problem is None else str(problem)

    def locate(self, profile: RobotProfile) -> Array:
        """Return ROBOT records of shape (1, 1), with the goal. `update` must have returned None."""
        assert self.goal is not None
        robots = self.sensors.robots(self.world)
        robot = robots[0, 0]
        robot["goal_x"], robot["goal_y"] = goal = self.sensors.locate(self.goal, self.world)
        distance = math.dist(goal, (robot["x"], robot["y"]))
        if distance > _MAX_GOAL_DISTANCE:
            raise GraphError(
                f"The goal is {distance:.0f} m away, and the limit is {_MAX_GOAL_DISTANCE:g} m. "
                "Send a nearer goal."
            )
        robot["arrived"] = distance <= profile.goal_radius
        robot["tracker_range"] = self.people.source is not None
        return robots

    def observe(
        self, robots: Array, tick: float, sent: Velocity, restart: bool
    ) -> NDArray[np.float32]:
        """Return the observation of a step, and move `robots` to the pose that it is seen from.

        `sent` is the guard's last command, and `restart` is whether this is a drive's first step.
        """
        self._compensator.add_command(sent, restart)
        tracks = self.people.tracks()
        scan = self._compensator.advance(robots, tracks, tick)
        follow_plan = partial(self._follow_plan, robots[0, 0])
        return observe(self.policy_io, robots, tick, scan, tracks, sent, restart, follow_plan)

    def _drop_lost_map(self) -> None:
        """Discard the map if its publisher and its transform have both gone, as when SLAM ends."""
        sensors, graph = self.sensors, self._graph
        try:
            sensors.tf.require_fresh(self.world, sensors.odom_frame, sensors.stale_after)
        except GraphError:
            if not graph.offered("map"):
                graph.node.get_logger().warning(
                    "The map and its transform are no longer published. The robot will head "
                    "straight for its goals."
                )
                self.planner.forget()

    def _check_frames(self) -> Problem | None:
        """Put a new goal in a fixed frame, and check the transforms that a step needs."""
        sensors, world, odom = self.sensors, self.world, self.sensors.odom_frame
        fixed = {world}
        sensors.lidar_mount()
        if self.goal is not None:
            self.goal = sensors.fixed_goal(self.goal, world)
            fixed.add(self.goal.frame or odom)
        for frame in sorted(fixed):
            sensors.tf.require_fresh(frame, odom, sensors.stale_after)
        return None if fixed == {odom} else sensors.odom_tf_mismatch()

    def _update_routes(self, profile: RobotProfile) -> Problem | None:
        sensors, planner, world = self.sensors, self.planner, self.world
        if self._goal_is_new or planner.outdated(profile.route_clearance):
            x, y = sensors.robots(world)[["x", "y"]].item()
            if self._goal_is_new:
                planner.on_new_goal(x, y)
                sensors.begin()
                self._goal_is_new = False
            if planner.outdated(profile.route_clearance):
                planner.start_planning(profile.route_clearance, x, y)
        planner.collect()
        if planner.roadmap.layouts is not self.policy_io.layouts:
            self.policy_io.use_layouts(planner.roadmap.layouts)
        return None if planner.up_to_date else Problem("routes on the map are being planned")

    def _follow_plan(self, robot: np.void) -> bool:
        """Fill in the route from `plan` if that leads to the goal, and return whether it does."""
        if self._plan is None:
            return False
        path, frame = self._plan
        try:
            into_plan = self.sensors.tf.pose(frame or self.world, self.world)
        except GraphError:
            return False
        shift, turn = complex(into_plan.x, into_plan.y), cmath.exp(1j * into_plan.yaw)
        here = shift + turn * complex(robot["x"], robot["y"])
        goal = shift + turn * complex(robot["goal_x"], robot["goal_y"])
        if abs(path.end - goal) > _PLAN_TOLERANCE or path.distance(here) > _MAX_PLAN_OFFSET:
            return False
        ahead, remaining = path.look_ahead(here, self.policy_io.task.look_ahead)
        if remaining < _PLAN_TOLERANCE:
            return False
        ego = self.policy_io.ego_states[0, 0]
        into_robot = cmath.exp(-1j * float(robot["yaw"])) / turn
        for name, point in (("ahead", ahead), ("goal", goal)):
            seen = (point - here) * into_robot
            ego[f"{name}_x"], ego[f"{name}_y"] = seen.real, seen.imag
        ego["remaining"] = remaining + abs(path.end - goal)
        self.policy_io.routes["age"] = 0
        return True

    def _on_plan(self, message: Path) -> None:
        places = (each.pose.position for each in message.poses)
        corners = np.array([complex(place.x, place.y) for place in places], complex)
        usable = len(corners) > 1 and (abs(corners) < 1e8).all()
        self._plan = (PathFollower(corners), message.header.frame_id) if usable else None
