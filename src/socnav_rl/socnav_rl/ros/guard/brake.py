"""The brake node, which stops the base if the guard dies or hangs.

Some bases keep their last command indefinitely. The brake starts along with the guard, because a
node that started afterwards would take seconds to discover the base.
"""

import signal
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

from socnav_msgs.msg import GuardStatus

from socnav_rl.ros.robot_io.cmd_vel import COMMAND_TYPES, CmdVelPublisher
from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.node import QUIT_AND_SUSPEND, start_node

SILENCE = 0.4  # seconds on the wall clock; the guard reports every 0.1

_POLL_PERIOD = 0.05
_NOT_DRIVING = ("yielding", "shutdown")  # states in which no command of the guard's is in force
_NOT_KNOWN_YET = "_NODE_NAMESPACE_UNKNOWN_", "_NODE_NAME_UNKNOWN_"


class Brake:
    """Publishes zero velocities, and nothing else, on the guard's output topic and in its type."""

    def __init__(self, graph: LiveGraph) -> None:
        self._graph = graph
        self._cmd_vel: CmdVelPublisher | None = None
        self._status: GuardStatus | None = None  # the latest, while the guard commands the base
        self._received_at = 0.0
        graph.subscribe(GuardStatus, "guard/status", qos.ANY_STREAM, self._on_status)

    def watch(self) -> None:
        """Wait briefly for a status, and stop the base if the guard's statuses have stopped."""
        self._graph.wait_for_messages(_POLL_PERIOD)
        now = time.monotonic()
        self._graph.take()
        if self._status is not None and now - self._received_at > SILENCE and self.apply():
            self._graph.node.get_logger().error("The guard fell silent, so the base is stopped")

    def apply(self) -> bool:
        """Stop the base if the guard was commanding it. Return whether zeros were sent."""
        status, self._status = self._status, None
        if status is None or self._cmd_vel is None:
            return False
        self._cmd_vel.brake(status.header.frame_id)
        return True

    def _on_status(self, status: GuardStatus) -> None:
        if status.dry_run:  # a dry run's status must not stand in for a real guard's
            return
        self._status = None if status.state in _NOT_DRIVING else status
        self._received_at = time.monotonic()
        if self._cmd_vel is None and (output := self._guards_output()):
            topic, command_type = output
            self._cmd_vel = CmdVelPublisher(self._graph, command_type, topic=topic)
            self._graph.node.get_logger().info("Ready: stops the base if the guard dies")
        if self._cmd_vel is not None:
            self._cmd_vel.missing_subscriber()  # this creates the publisher once a base is there

    def _guards_output(self) -> tuple[str, str] | None:
        """Return the topic and the type of the guard's commands, once it has found a base."""
        node = self._graph.node
        reports = node.get_publishers_info_by_topic(self._graph.name("guard/status"))
        guards = {(each.node_namespace, each.node_name) for each in reports} - {_NOT_KNOWN_YET}
        names = {kind: name for name, kind in COMMAND_TYPES.items()}
        for topic, kinds in node.get_topic_names_and_types():
            if names.keys().isdisjoint(kinds):
                continue
            for each in node.get_publishers_info_by_topic(topic):
                if (each.node_namespace, each.node_name) in guards and each.topic_type in names:
                    return topic, names[each.topic_type]
        return None


def main() -> None:
    run(sys.argv, {})


def run(arguments: Sequence[str], overrides: Mapping[str, Any]) -> None:
    """Run until shutdown, and then stop the base: the guard's death may have caused it."""
    for number in QUIT_AND_SUSPEND:  # the terminal sends these to the guard and the brake alike
        signal.signal(number, signal.SIG_IGN)
    with start_node("brake", arguments, overrides, start_parameter_services=False) as process:
        process.shutdown.immediate = False
        brake = Brake(LiveGraph(process.node))
        process.stack.callback(brake.apply)
        while process.ok():
            brake.watch()
