"""Publishes a terminal's keys on `cmd_vel`."""

import os
import time
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.node import Node

from socnav_cli.teleop.keyboard import STOP, Keys, Terminal, open_terminal
from socnav_sim.ros.messages.conversions import TWIST_TYPES
from socnav_sim.ros.messages.frames import Velocity
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.node import QUIT_AND_SUSPEND, NodeProcess, start_node

PERIOD = 0.05  # s
STOP_REPEATS = 3  # a best-effort subscriber may lose one
HELP = """\
Hold a key to drive. Let go, or press space, to stop. Ctrl-C quits.

  Q W E    W S or up, down: forward, back      Q E: forward in a curve
  A S D    A D or left, right: turn            Z C: sideways, if the robot can
  Z   C
"""


class CommandPublisher:
    """Sends velocities in the type of message that the subscribers to `cmd_vel` expect."""

    def __init__(self, node: Node) -> None:
        self.topic: str = node.resolve_topic_name("cmd_vel")
        self._node = node
        self._publisher: Any = None

    def connect(self) -> str | None:
        """Follow the graph, and return the name of the type in use if anyone is listening."""
        if self._publisher is not None and self._publisher.get_subscription_count():
            return str(self._publisher.msg_type.__name__)
        wanted = {
            info.topic_type for info in self._node.get_subscriptions_info_by_topic(self.topic)
        }
        kind = next((kind for name, kind in TWIST_TYPES.items() if name in wanted), None)
        if kind and (self._publisher is None or self._publisher.msg_type is not kind):
            if self._publisher is not None:
                self._node.destroy_publisher(self._publisher)
            self._publisher = self._node.create_publisher(kind, "cmd_vel", qos.REPEATED_COMMANDS)
        return None

    def send(self, velocity: Velocity) -> None:
        if self._publisher is None:
            return
        message = twist = Twist()
        twist.linear.x, twist.linear.y, twist.angular.z = velocity
        if self._publisher.msg_type is TwistStamped:
            message = TwistStamped(twist=twist)
            message.header.stamp = self._node.get_clock().now().to_msg()
            message.header.frame_id = "base_link"
        self._publisher.publish(message)

    def halt(self) -> None:
        """Stop the robot, and wait until the subscribers have acknowledged it."""
        if self._publisher is not None:
            for _ in range(STOP_REPEATS):
                self.send(STOP)
                time.sleep(PERIOD)
            self._publisher.wait_for_all_acked(Duration(seconds=1))


def run(speed: float, turn: float, ros_arguments: list[str]) -> None:
    """Drive until the user quits. The last message sent is a stop."""
    with start_node(
        "socnav_teleop", ros_arguments, {}, shutdown_signals=QUIT_AND_SUSPEND
    ) as process:
        publisher = CommandPublisher(process.node)
        print(HELP, flush=True)
        with open_terminal() as terminal:
            try:
                _drive(process, publisher, terminal, Keys(speed, turn))
            finally:
                publisher.halt()


def _drive(
    process: NodeProcess, publisher: CommandPublisher, terminal: Terminal, keys: Keys
) -> None:
    local = os.getenv("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    nobody = f"Nobody listens on {publisher.topic}{' on this computer' if local else ''} yet"
    sends_left = 0
    while process.ok():
        typed = terminal.read(PERIOD)
        if terminal.ended or not process.ok():
            return
        now, kind = time.monotonic(), publisher.connect()
        if typed:
            keys.feed(typed, now)
        velocity = keys.velocity(now)
        if typed or velocity != STOP:
            sends_left = STOP_REPEATS + 1
        # Silent when idle, so that a planner or a joystick can use the topic too.
        if sends_left:
            publisher.send(velocity)
            sends_left -= 1
        motion = "forward {:+.2f} m/s  left {:+.2f} m/s  turn {:+.2f} rad/s".format(*velocity)
        terminal.show(f"{publisher.topic} ({kind})  {motion}" if kind else nobody)
        process.executor.spin_once(0)
