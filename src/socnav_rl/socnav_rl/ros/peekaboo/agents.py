"""One agent's topics: what it reports, and the actions that it is given."""

import math
from typing import Any, cast

from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import AgentAction, AgentStep

from socnav_rl.mlagents.client import Action, Agent, Report
from socnav_rl.peekaboo import build
from socnav_rl.ros.peekaboo import senses
from socnav_rl.ros.peekaboo.parameters import PeekabooParameters
from socnav_rl.ros.peekaboo.peer import Peer
from socnav_sim.errors import UsageError
from socnav_sim.peekaboo import state
from socnav_sim.ros.messages.conversions import Velocity, nanoseconds_of
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.lazy_publisher import LazyPublisher
from socnav_sim.ros.simulator.cmd_vel import STOP, CommandInput, SideNode

_DEAD_ZONE = 0.05  # m/s and rad/s
# The choices for forward, left, back and right. Unity's scene departs from its documentation.
_OUR_MOVES = (state.FORWARD, state.LEFT, state.BACK, state.RIGHT)
_UNITY_MOVES = (1, 3, 2, 4)


def steer(velocity: Velocity, moves: tuple[int, ...] = _OUR_MOVES) -> tuple[int, int]:
    """Return the move and turn that are most like a velocity."""
    forward, left, yaw_rate = velocity if all(map(math.isfinite, velocity)) else STOP
    speeds = [forward, left, -forward, -left]
    move = moves[speeds.index(max(speeds))] if max(speeds) > _DEAD_ZONE else state.STAY
    if abs(yaw_rate) <= _DEAD_ZONE:
        return move, state.STRAIGHT
    return move, state.ANTICLOCKWISE if yaw_rate > 0 else state.CLOCKWISE


class AgentTopics:
    """The topics under an agent's name."""

    def __init__(
        self, node: Node, side: SideNode, peer: Peer, agent: Agent, settings: PeekabooParameters
    ) -> None:
        self._node, self._peer, self._agent, self._settings = node, peer, agent, settings
        self.outlets = [LazyPublisher(node, AgentStep, f"{agent.name}/step", lambda: self.step)]
        self._rays = senses.ray_sensor(agent, settings)
        if self._rays is not None:
            self.outlets.append(LazyPublisher(node, LaserScan, f"{agent.name}/scan", self._scan))

        self._topic = node.create_subscription(
            AgentAction, f"{agent.name}/action", self._receive, qos.STREAM
        ).topic_name
        self._publishers: set[bytes] = set()
        self._idle = agent.action([0] * len(agent.branches), [0.0] * agent.continuous_size)
        self.held: Action | None = None
        self._held_since = 0

        self._velocity = None
        if agent.branches == state.BRANCHES:
            self._velocity = CommandInput(node, side, f"{agent.name}/cmd_vel", cast(Any, peer))
        self._moves = _OUR_MOVES if peer.client.connection.peer_name == build.NAME else _UNITY_MOVES

    def publish(self, report: Report) -> None:
        self._report, self._reported_at = report, self._peer.now
        self.step = senses.step_message(report, self._peer.now)
        for outlet in self.outlets:
            outlet.send()

    def _scan(self) -> LaserScan:
        observation = self._report.observations[self._rays or 0]
        return senses.scan_message(self._agent.name, observation, self._settings, self._reported_at)

    def is_current(self, message: AgentAction) -> bool:
        return nanoseconds_of(message.stamp) in (0, self._reported_at)

    def action(self) -> Action:
        """Return the action in force. A velocity other than zero decides its move and turn."""
        timeout = self._settings.command_timeout
        if timeout and self._peer.now - self._held_since >= timeout * 1e9:
            self.held = None
        action = self.held or self._idle
        if self._velocity is not None:
            steering = steer(self._velocity.command(timeout), self._moves)
            if any(steering):
                return self._agent.action([*steering, *action.discrete[2:]], action.continuous)
        return action

    @property
    def has_driver(self) -> bool:
        """Whether any node publishes its actions or its velocity."""
        velocities = self._node.resolve_topic_name(f"{self._agent.name}/cmd_vel")
        return any(map(self._node.count_publishers, (self._topic, velocities)))

    def stop(self) -> None:
        self.held = None
        if self._velocity is not None:
            self._velocity.stop()

    def follow_graph(self) -> None:
        self._check_publishers()
        if self._velocity is not None:
            self._velocity.follow_graph()

    def _check_publishers(self) -> None:
        if not self._settings.lockstep:  # where an action is used once, and so never held
            publishers = self._node.get_publishers_info_by_topic(self._topic)
            present = {bytes(publisher.endpoint_gid) for publisher in publishers}
            if not present or self._publishers - present:
                self.held = None
            self._publishers = present

    def _receive(self, message: AgentAction) -> None:
        if self._settings.lockstep and not self.is_current(message):
            return
        self._check_publishers()
        try:
            self.held = self._agent.action(message.discrete, message.continuous)
            self._held_since = self._peer.now
        except UsageError as error:
            self.held = None
            self._node.get_logger().warning(f"Refused an action: {error}", throttle_duration_sec=1)
