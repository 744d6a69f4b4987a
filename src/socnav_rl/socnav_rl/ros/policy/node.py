"""The policy node. It publishes velocity requests on `policy/wish`, which the guard filters."""

import math
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from geometry_msgs.msg import PoseStamped
from socnav_msgs.msg import GuardStatus, Wish

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.guard.arbiter import TAKEOVERS
from socnav_rl.ros.policy.fit import Fit, RobotPolicy, fit_robot
from socnav_rl.ros.policy.goals import GoalInputs
from socnav_rl.ros.policy.navigator import Navigator
from socnav_rl.ros.policy.stepping import StepScheduler
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot_io.body import ProfileSource, base_of
from socnav_rl.ros.robot_io.cmd_vel import fill_twist
from socnav_rl.ros.robot_io.graph import ClockedGraph
from socnav_rl.ros.robot_io.observation import ObservationPublisher
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_rl.ros.robot_io.precedence import Origin
from socnav_rl.ros.robot_io.sensors import goal_of
from socnav_sim.ros.messages.conversions import velocity_of
from socnav_sim.ros.messages.frames import Velocity
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.node import start_node

_HEARTBEAT = 0.09  # seconds between messages to the guard while the policy is not stepping
_HELD_UP = "the policy node has been held up"


def main() -> None:
    run(sys.argv, {})


def run(arguments: Sequence[str], overrides: Mapping[str, Any]) -> None:
    """Run until interrupted. `overrides` are parameters that override the ROS arguments."""
    with start_node("policy", arguments, overrides, RobotParameters) as process:
        node, stack, settings = process.node, process.stack, process.parameters
        policy = RobotPolicy(settings)
        graph = ClockedGraph(node)
        policy_node = stack.enter_context(closing(PolicyNode(graph, settings, policy)))
        node.get_logger().info(f"Ready: {policy.source}; goals go to {graph.name('goal_pose')}")
        process.spin(policy_node.update)


class PolicyNode:
    """Takes goals, and steps the policy until one is reached or the guard cancels it."""

    def __init__(self, graph: ClockedGraph, settings: RobotParameters, policy: RobotPolicy) -> None:
        self._graph, self._policy, self._log = graph, policy, graph.node.get_logger()
        graph.use_stock_names(base_of(settings.robot))
        self._settings, self._profile_source = settings, ProfileSource(graph, settings)
        self._fit: Fit | None = None
        self._navigator = Navigator(graph, settings, policy.card)
        self._check_fit()
        self._scheduler = StepScheduler(policy.card.period)
        self._observations = ObservationPublisher(graph, "policy")
        self._wish = Wish(period=policy.card.period)
        self._guard: GuardStatus | None = None
        self._restarted = True
        self._published: object = None
        self._published_at = self._woke_at = -math.inf
        self._timeout, self._acted_at = settings.timeout, math.inf
        self._wishes = graph.advertise(Wish, "policy/wish", qos.STREAM)
        graph.subscribe_with_origin(GuardStatus, "guard/status", qos.ANY_STREAM, self._on_status)
        self._goals = GoalInputs(graph)

    def update(self) -> None:
        """Step the policy if a step is due. While it cannot drive, send the guard the reason."""
        self._check_fit()
        backlog = self._backlog()
        self._update_goal(backlog)
        navigator, fit = self._navigator, self._fit
        lack = backlog or (
            self._profile_source.unknown if fit is None else navigator.update(fit.shown)
        )
        self._wish.people = navigator.people.update_source()
        try:
            if lack is None and fit is not None and navigator.goal is not None and self._step(fit):
                return
        except GraphError as error:
            lack = str(error)
        if lack is not None or navigator.goal is None:
            self._restarted = True
            self._publish_idle(lack or "")

    def close(self) -> None:
        self._end(Wish.IDLE)
        self._send(STOP, "the policy node has shut down")
        self._navigator.planner.close()

    def _check_fit(self) -> None:
        robot, last = self._profile_source.profile, self._fit
        if robot is None or (last is not None and robot is last.robot):
            return
        self._fit = fit_robot(self._policy, robot, self._settings)
        if last is None or robot.holonomic != last.robot.holonomic:
            self._policy.bind(self._navigator.policy_io, robot.holonomic)
        if self._fit.held and (last is None or self._fit.held != last.held):
            self._log.info(f"The robot is held to the trained limits: {'; '.join(self._fit.held)}")

    def _backlog(self) -> str | None:
        """Return a reason not to drive for a while after this process has been stalled.

        Queued messages look new, and an emergency stop may have come and gone since a queued goal.
        """
        now = self._graph.now()
        if now - self._acted_at > self._timeout and not self._graph.simulated:
            self._woke_at = now
        self._acted_at = now
        return _HELD_UP if now - self._woke_at < self._timeout else None

    def _update_goal(self, backlog: str | None) -> None:
        new_goal, cancelled = self._goals.take()
        if self._guard is not None and self._guard.permit != self._wish.permit:
            self._wish.permit = self._guard.permit
            self._end(Wish.IDLE)
        if cancelled:
            self._end(Wish.IDLE)
        elif new_goal is not None:
            self._take_goal(new_goal, backlog)

    def _take_goal(self, message: PoseStamped, backlog: str | None) -> None:
        goal, refusal = goal_of(message), "the guard has not been heard from"
        if self._guard is not None:
            refusal = backlog or (self._guard.detail if self._guard.state in TAKEOVERS else "")
        if goal is None or refusal:
            self._log.warning(f"A goal is refused: {refusal or 'its position is not finite'}")
            self._end(Wish.IDLE)
            return
        self._navigator.set_goal(goal)
        self._wish.goal, self._wish.state, self._restarted = self._wish.goal + 1, Wish.DRIVING, True
        self._log.info(f"Goal {self._wish.goal}: ({goal.x:.2f}, {goal.y:.2f}) in {goal.frame!r}")

    def _end(self, state: int) -> None:
        self._navigator.set_goal(None)
        self._wish.state = state

    def _step(self, fit: Fit) -> bool:
        navigator, sensors, profile = self._navigator, self._navigator.sensors, fit.shown
        if self._restarted:
            self._scheduler.restart()
        if not self._scheduler.take(sensors.clock / 1e9, sensors.stamp_on("scan") / 1e9):
            return False
        robots = navigator.locate(profile)
        if robots["arrived"].item():
            self._end(Wish.ARRIVED)
            return False
        assert self._guard is not None
        sent = velocity_of(self._guard.command)
        observation = navigator.observe(robots, profile.tick, sent, self._restarted)
        action = self._policy.act(observation, self._restarted)
        self._restarted = False
        self._send(fit.velocity(action, sent, self._wish.period), "")
        os.sched_yield()  # the guard may be waiting to run on this core
        self._observations.send(observation)
        self._observations.draw(observation, navigator.policy_io.layout, navigator.world, robots)
        return True

    def _publish_idle(self, lack: str) -> None:
        wish = self._wish
        changed = (wish.permit, wish.goal, wish.state, wish.people, lack) != self._published
        if changed or self._graph.now() - self._published_at >= _HEARTBEAT:
            self._send(STOP, lack)
            self._observations.erase()

    def _send(self, velocity: Velocity, lack: str) -> None:
        wish = self._wish
        wish.lack = lack
        fill_twist(wish.velocity, velocity)
        self._wishes.publish(wish)
        self._published = wish.permit, wish.goal, wish.state, wish.people, lack
        self._published_at = self._graph.now()

    def _on_status(self, message: GuardStatus, origin: Origin) -> None:
        if self._guard is not None and message.permit != self._guard.permit:
            self._goals.note_cancellation(origin)
        self._guard = message
