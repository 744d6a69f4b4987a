"""`cmd_vel`, as Twist or TwistStamped, whichever the base subscribes to."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.qos import QoSProfile

from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_sim.ros.messages.conversions import Velocity, velocity_of
from socnav_sim.ros.runtime import qos

COMMAND_TYPES = {"twist": "geometry_msgs/msg/Twist", "stamped": "geometry_msgs/msg/TwistStamped"}

_KINDS = {"twist": Twist, "stamped": TwistStamped}
_BURST = 3  # zeros in a stop, since a best-effort base may miss one
_BRAKE_BURSTS, _BRAKE_PERIOD = 6, 0.05  # seconds apart, so that a lossy link cannot lose them all
_CLOSING_TIMEOUT = Duration(seconds=0.5)
_MOST_IN_FLIGHT = 32  # own commands that the subscription may not have received yet


class CmdVelPublisher:
    """Publishes once `missing_subscriber` has found a base that subscribes to `cmd_vel`.

    `on_other_command` is called with each command that another node sends to that base.
    """

    def __init__(
        self,
        graph: LiveGraph,
        command_type: str = "auto",
        on_other_command: Callable[[Velocity], None] | None = None,
        profile: QoSProfile = qos.STREAM,
        topic: str = "cmd_vel",
    ) -> None:
        self._graph, self._on_other_command, self._profile = graph, on_other_command, profile
        self._kinds = {
            name: kind for name, kind in _KINDS.items() if command_type in (name, "auto")
        }
        self._topic = topic
        self._publisher: Any = None
        self._message: Any = None
        self._sent: deque[Velocity] = deque(maxlen=_MOST_IN_FLIGHT)

    def missing_subscriber(self) -> str | None:
        """Connect to the base if possible. Return an explanation if no base subscribes."""
        if self._publisher is None:
            self._connect()
        own = self._on_other_command is not None
        if self._publisher is not None and self._publisher.get_subscription_count() > own:
            return None
        kinds = self._kinds.values() if self._publisher is None else [self._publisher.msg_type]
        names = " or ".join(kind.__name__ for kind in kinds)
        topic = self._graph.name(self._topic)
        return f"nobody subscribes to {topic} with {names}; is the base running?"

    def send(self, command: Velocity, frame: str, nanoseconds: int) -> None:
        """Publish a command. Its stamp must be on the robot's clock, or a base finds it too old."""
        if self._publisher is None:
            return
        message = self._message
        fill_twist(getattr(message, "twist", message), command)
        if isinstance(message, TwistStamped):
            message.header.frame_id = frame
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(nanoseconds, 10**9)
        self._sent.append(command)
        self._publisher.publish(message)

    def stop(self, frame: str) -> None:
        for _ in range(_BURST):
            self.send((0.0, 0.0, 0.0), frame, 0)  # ros2_control takes a stamp of zero for "now"

    def brake(self, frame: str) -> None:
        """Send zeros for 0.3 s, on behalf of a node that has died or hung while driving."""
        for _ in range(_BRAKE_BURSTS):
            self.stop(frame)
            time.sleep(_BRAKE_PERIOD)
        self.flush()

    def flush(self) -> None:
        """Wait until the base has what was sent, or closing the node could discard it."""
        if self._publisher is not None:
            with suppress(RuntimeError):  # raised by middleware that has no acknowledgements
                self._publisher.wait_for_all_acked(_CLOSING_TIMEOUT)

    def _connect(self) -> None:
        graph = self._graph
        wanted = {each.topic_type for each in graph.listeners(self._topic)}
        for name, kind in self._kinds.items():
            if COMMAND_TYPES[name] in wanted:
                self._publisher = graph.advertise(kind, self._topic, self._profile)
                self._message = kind()
                if self._on_other_command is not None:
                    graph.subscribe(kind, self._topic, qos.ANY_STREAM, self._on_command)
                return

    def _on_command(self, message: Twist | TwistStamped) -> None:
        """Report a command that does not match one that this publisher has sent."""
        assert self._on_other_command is not None
        command = velocity_of(getattr(message, "twist", message))
        if command in self._sent:
            self._sent.remove(command)
        else:
            self._on_other_command(command)


def twist_message(velocity: Velocity) -> Twist:
    return fill_twist(Twist(), velocity)


def fill_twist(twist: Twist, velocity: Velocity) -> Twist:
    twist.linear.x, twist.linear.y, twist.angular.z = velocity
    return twist
