"""From a robot's topics and a goal to the observation of training."""

import cmath
import math

import numpy as np
from nav_msgs.msg import Path
from numpy.typing import NDArray
from socnav_msgs.msg import RobotProfile

from socnav_rl.policies.card import Card
from socnav_rl.ros.errors import GraphError, Problem
from socnav_rl.ros.policy.forecast import DelayCompensator
from socnav_rl.ros.policy.people import PeopleInput
from socnav_rl.ros.policy.planning import MapPlanner, PathFollower
from socnav_rl.ros.robot.cache import GoalPoint
from socnav_rl.ros.robot.scans import fill_percept
from socnav_rl.ros.robot_io.graph import ClockedGraph
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_rl.ros.robot_io.sensors import SensorSubscriptions
from socnav_rl.tasks.modes import RESTART, STEP
from socnav_rl.tasks.navigation.observation import OWN, WAY
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_sim.engine.state import Array
from socnav_sim.ros.messages.conversions import Velocity

_FARTHEST_GOAL = 1000.0  # metres; the planner's time grows with the distance
_PLAN_TOLERANCE = 0.6  # metres from the goal at which a plan may end; Nav2's planners allow 0.5
_ASTRAY = 2.0  # metres from a plan, beyond which it is one for another start
_HORIZON = 15.0  # seconds at top speed; with the scan alone, no goal is shown farther away
_DISTANCES = [len(OWN) + WAY.index(name) for name in ("goal_distance", "remaining")]


class Navigator:
    """The way is that of `plan` if it leads to the goal, else planned on `map`, else straight."""

    def __init__(self, station: ClockedGraph, settings: RobotParameters, card: Card) -> None:
        self._station = station
        self.onboard = SensorSubscriptions(station, settings.timeout, settings.extra_delay / 2)
        self.people, self.planner = (
            PeopleInput(station, self.onboard, settings.people),
            MapPlanner(station),
        )
        self.policy_io = PolicyIO(
            card.settings, (1, 1), card.period, True, self.planner.survey.layouts
        )
        _, trained = card.limits.get("delay", (0.0, math.inf))
        self._forecast = DelayCompensator(self.onboard, card.period, settings.extra_delay, trained)
        self.goal: GoalPoint | None = None
        self._setting_out = False
        self._plan: tuple[PathFollower, str] | None = None
        station.subscribe_reliably(Path, "plan", self._on_plan)

    @property
    def world(self) -> str:
        """The frame in which it plans."""
        return self.planner.frame or self.onboard.odom_frame

    def set_goal(self, goal: GoalPoint | None) -> None:
        self.goal, self._setting_out = goal, goal is not None
        self.people.release_source()
        if self._plan is not None:
            self._plan[0].restart()

    def update(self, profile: RobotProfile) -> str | None:
        """Bring the goal and the routes up to date, and say what stands in the way of a step."""
        self.onboard.describe(profile)
        if self.goal is None:
            self.people.release_source()
        if (silence := self.onboard.missing_input()) is not None:
            return silence
        if self.goal is None:
            self._excuse_map()
        try:
            problem = self._misplacement() or self._prepare(profile) or self.people.missing_input()
        except GraphError as error:
            return str(error)
        return None if problem is None else str(problem)

    def locate(self, profile: RobotProfile) -> Array:
        """Return a batch of one ROBOT record, with its goal. Call it when nothing lacks."""
        assert self.goal is not None
        robots = self.onboard.robots(self.world)
        robot = robots[0, 0]
        robot["goal_x"], robot["goal_y"] = goal = self.onboard.locate(self.goal, self.world)
        distance = math.dist(goal, (robot["x"], robot["y"]))
        if distance > _FARTHEST_GOAL:
            raise GraphError(f"the goal is {distance:.0f} m away; the limit is {_FARTHEST_GOAL:g}")
        robot["arrived"] = distance <= profile.goal_radius
        robot["tracker_range"] = self.people.source is not None
        return robots

    def observe(
        self, robots: Array, tick: float, sent: Velocity, afresh: bool
    ) -> NDArray[np.float32]:
        """Return the observation of a step, and leave `robots` at the pose that it is made from.

        `sent` is what the guard last let through.
        """
        policy_io, modes = self.policy_io, np.array([RESTART if afresh else STEP], np.uint8)
        self._forecast.note(sent, afresh)
        tracks = self.people.tracks()
        sweep = self._forecast.advance(robots, tracks, tick)
        fill_percept(policy_io, robots, tick, sweep, tracks, modes)
        policy_io.senses["sent"][0, 0, 0] = sent
        out = policy_io.new_observations()
        policy_io.observe(modes, out, plan=not self._follow_plan(robots[0, 0]))
        observation = out[0, 0]
        if self.people.source is None:
            # Without a tracker, the shipped policy stalls or strays on a slow robot's long way.
            farthest = max(_HORIZON * robots["max_speed"].item(), policy_io.task.look_ahead)
            observation[_DISTANCES] = np.minimum(observation[_DISTANCES], farthest)
        return observation

    def _excuse_map(self) -> None:
        """Do without a map whose publisher and transform have both gone, as when SLAM is ended."""
        onboard, station = self.onboard, self._station
        try:
            onboard.tf.require_fresh(self.world, onboard.odom_frame, onboard.stale_after)
        except GraphError:
            if not station.offered("map"):
                station.node.get_logger().warning("The map has gone; heading straight for goals")
                self.planner.forget()

    def _misplacement(self) -> Problem | None:
        """Pin a new goal, and check the transforms that a step needs."""
        onboard, world, odom = self.onboard, self.world, self.onboard.odom_frame
        fixed = {world}
        onboard.lidar_mount()
        if self.goal is not None:
            self.goal = onboard.fixed_goal(self.goal, world)
            fixed.add(self.goal.frame or odom)
        for frame in sorted(fixed):
            onboard.tf.require_fresh(frame, odom, onboard.stale_after)
        return None if fixed == {odom} else onboard.odom_tf_mismatch()

    def _prepare(self, profile: RobotProfile) -> Problem | None:
        onboard, floor, world = self.onboard, self.planner, self.world
        if self._setting_out or floor.outdated(profile.route_clearance):
            x, y = onboard.robots(world)[["x", "y"]].item()
            if self._setting_out:
                floor.set_out(x, y)
                onboard.begin()
                self._setting_out = False
            if floor.outdated(profile.route_clearance):
                floor.renew(profile.route_clearance, x, y)
        floor.collect()
        if floor.survey.layouts is not self.policy_io.layouts:
            self.policy_io.use_layouts(floor.survey.layouts)
        return None if floor.settled else Problem("routes on the map are being planned")

    def _follow_plan(self, robot: np.void) -> bool:
        """Fill in the way from the plan, if there is one that leads to the goal."""
        if self._plan is None:
            return False
        trail, frame = self._plan
        try:
            into_plan = self.onboard.tf.pose(frame or self.world, self.world)
        except GraphError:
            return False
        shift, turn = complex(into_plan.x, into_plan.y), cmath.exp(1j * into_plan.yaw)
        here = shift + turn * complex(robot["x"], robot["y"])
        goal = shift + turn * complex(robot["goal_x"], robot["goal_y"])
        if abs(trail.end - goal) > _PLAN_TOLERANCE or trail.distance(here) > _ASTRAY:
            return False
        ahead, remaining = trail.way(here, self.policy_io.task.look_ahead)
        if remaining < _PLAN_TOLERANCE:
            return False
        sense, into_robot = self.policy_io.senses[0, 0], cmath.exp(-1j * float(robot["yaw"])) / turn
        for name, point in (("ahead", ahead), ("goal", goal)):
            seen = (point - here) * into_robot
            sense[f"{name}_x"], sense[f"{name}_y"] = seen.real, seen.imag
        sense["remaining"] = remaining + abs(trail.end - goal)
        self.policy_io.courses["age"] = 0
        return True

    def _on_plan(self, message: Path) -> None:
        places = (each.pose.position for each in message.poses)
        corners = np.array([complex(place.x, place.y) for place in places], complex)
        usable = len(corners) > 1 and (abs(corners) < 1e8).all()
        self._plan = (PathFollower(corners), message.header.frame_id) if usable else None
