"""One agent's topics: what it reports, and the actions that it is given."""

import array
import math
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from socnav_msgs import msg
from socnav_msgs.msg import AgentAction, AgentStep

from socnav_rl.mlagents.client import Action, Agent, AgentUpdate
from socnav_rl.peekaboo import build
from socnav_rl.ros.peekaboo.game_process import GameProcess, PeekabooParameters
from socnav_sim.errors import UsageError
from socnav_sim.peekaboo import state
from socnav_sim.peekaboo.arrays import ray_angles
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.conversions import Velocity, header, nanoseconds_of, stamp_of
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.cmd_vel import STOP, CommandInput, StampedCommandNode
from socnav_sim.ros.runtime.lazy_publisher import LazyPublisher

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
        self,
        node: Node,
        stamped_node: StampedCommandNode,
        peer: GameProcess,
        agent: Agent,
        settings: PeekabooParameters,
    ) -> None:
        self._node, self._peer, self._agent, self._settings = node, peer, agent, settings
        self.publishers = [LazyPublisher(node, AgentStep, f"{agent.name}/step", lambda: self.step)]
        self._rays = ray_sensor(agent, settings)
        if self._rays is not None:
            self.publishers.append(LazyPublisher(node, LaserScan, f"{agent.name}/scan", self._scan))

        self._topic = node.create_subscription(
            AgentAction, f"{agent.name}/action", self._receive, qos.STREAM
        ).topic_name
        self._publishers: set[bytes] = set()
        self._idle = agent.action([0] * len(agent.branches), [0.0] * agent.continuous_size)
        self.held: Action | None = None
        self._held_since = 0

        self._velocity = None
        if agent.branches == state.BRANCHES:
            self._velocity = CommandInput(
                node, stamped_node, f"{agent.name}/cmd_vel", lambda: peer.now
            )
        self._moves = _OUR_MOVES if peer.client.connection.peer_name == build.NAME else _UNITY_MOVES

    def publish(self, report: AgentUpdate) -> None:
        self._report, self._reported_at = report, self._peer.now
        self.step = step_message(report, self._peer.now)
        for publisher in self.publishers:
            publisher.send()

    def _scan(self) -> LaserScan:
        observation = self._report.observations[self._rays or 0]
        return scan_message(self._agent.name, observation, self._settings, self._reported_at)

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
        if not self._settings.lockstep:  # in lockstep an action is used once, and never held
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


def _floats(values: Any) -> "array.array[float]":
    return array.array("f", np.asarray(values, np.float32).tobytes())


def _sizes(agent: Agent) -> list[int]:
    return [int(np.prod(sensor.shape)) for sensor in agent.spec.observation_specs]


def agent_message(agent: Agent) -> msg.Agent:
    return msg.Agent(
        name=agent.name,
        behaviour=agent.behaviour,
        observation_sizes=_sizes(agent),
        branches=agent.branches,
        continuous_size=agent.continuous_size,
    )


def step_message(report: AgentUpdate, now: int) -> msg.AgentStep:
    return msg.AgentStep(
        stamp=stamp_of(now),
        agent=report.agent.name,
        first=report.first,
        observation=_floats(np.concatenate([[], *report.observations], axis=None)),
        action_mask=[choice for branch in report.masks for choice in branch.tolist()],
        reward=report.reward,
        team_reward=report.team_reward,
        terminated=report.terminated,
        truncated=report.truncated,
    )


def ray_sensor(agent: Agent, settings: PeekabooParameters) -> int | None:
    """Return the index of the sensor whose size fits the ray settings, or None if none does."""
    rays = settings.game.stacks * settings.game.ray_count
    for index, size in enumerate(_sizes(agent)):
        name = agent.spec.observation_specs[index].name
        if "ray" in name.lower() and size % rays == 0 and size >= 2 * rays:
            return index
    return None


def scan_message(name: str, observation: Any, settings: PeekabooParameters, now: int) -> LaserScan:
    """Return how far the centre of each ray's sphere went, in the newest frame."""
    game, angles = settings.game, ray_angles(settings.game).tolist()
    rays = observation.reshape(game.stacks, game.ray_count, -1)[-1]
    if settings.alternating_rays:  # ahead, then right and left in turn
        rays = np.concatenate([rays[1::2][::-1], rays[::2]])
    return LaserScan(
        header=header(f"{name}/{frames.LASER}", now),
        angle_min=angles[0],
        angle_max=angles[-1],
        angle_increment=(angles[-1] - angles[0]) / max(len(angles) - 1, 1),
        scan_time=settings.step_seconds,
        range_max=game.ray_length,
        ranges=_floats(np.where(rays[:, -2], np.inf, rays[:, -1] * game.ray_length)),
    )
