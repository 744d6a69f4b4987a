"""The brake: it stops the base if the guard dies or hangs, as some bases hold their last command.

It starts beside the guard, since a node started afterwards would take seconds to find the base.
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

_GLANCE = 0.05
_HANDS_OFF = ("yielding", "shutdown")  # states in which no command of the guard's is in force
_NOT_KNOWN_YET = "_NODE_NAMESPACE_UNKNOWN_", "_NODE_NAME_UNKNOWN_"


class Brake:
    """Publishes where the guard does, in the same type, and never anything but zeros."""

    def __init__(self, mailbox: LiveGraph) -> None:
        self._mailbox = mailbox
        self._wheels: CmdVelPublisher | None = None
        self._status: GuardStatus | None = None  # the latest, while it may need undoing
        self._heard_at = 0.0
        mailbox.subscribe(GuardStatus, "guard/status", qos.ANY_STREAM, self._on_status)

    def watch(self) -> None:
        """Wait for a moment, and stop the base if the guard has fallen silent."""
        self._mailbox.wait_for_messages(_GLANCE)
        now = time.monotonic()
        self._mailbox.take()
        if self._status is not None and now - self._heard_at > SILENCE and self.apply():
            self._mailbox.node.get_logger().error("The guard fell silent, so the base is stopped")

    def apply(self) -> bool:
        """Stop the base, unless the guard had let go of it. Return whether zeros were sent."""
        status, self._status = self._status, None
        if status is None or self._wheels is None:
            return False
        self._wheels.brake(status.header.frame_id)
        return True

    def _on_status(self, status: GuardStatus) -> None:
        if status.dry_run:  # it says nothing of a real guard beside it
            return
        self._status = None if status.state in _HANDS_OFF else status
        self._heard_at = time.monotonic()
        if self._wheels is None and (output := self._guards_output()):
            topic, command_type = output
            self._wheels = CmdVelPublisher(self._mailbox, command_type, topic=topic)
            self._mailbox.node.get_logger().info("Ready: stops the base if the guard dies")
        if self._wheels is not None:
            self._wheels.missing_subscriber()  # which connects

    def _guards_output(self) -> tuple[str, str] | None:
        """Return the topic and the type of the guard's commands, once it has found a base."""
        node = self._mailbox.node
        reports = node.get_publishers_info_by_topic(self._mailbox.name("guard/status"))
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
    """Watch until interrupted, and then stop the base too: the guard's death may be the cause."""
    for number in QUIT_AND_SUSPEND:  # the terminal sends these to the guard and the brake alike
        signal.signal(number, signal.SIG_IGN)
    with start_node("brake", arguments, overrides, start_parameter_services=False) as process:
        brake = Brake(LiveGraph(process.node))
        process.stack.callback(brake.apply)
        while process.ok():
            brake.watch()
