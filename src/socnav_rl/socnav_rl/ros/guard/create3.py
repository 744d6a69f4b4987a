"""The states in which an iRobot Create 3, the TurtleBot 4's base, must not be driven."""

from collections.abc import Callable
from functools import partial
from typing import Any

from socnav_rl.ros.errors import Problem
from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_sim.ros.runtime import qos

# A TurtleBot 4 republishes the others, but leaves the hazards in the base's own namespace.
_HAZARD_TOPICS = "hazard_detection", "_do_not_use/hazard_detection"
_TOPICS = "dock_status", "wheel_status", *_HAZARD_TOPICS
# BACKUP_LIMIT and OBJECT_PROXIMITY are left out, because ordinary driving causes them too.
_HAZARDS = {
    "BUMP": "the bumper was pressed",
    "CLIFF": "a cliff was sensed",
    "STALL": "a wheel has stalled",
    "WHEEL_DROP": "a wheel has dropped",
}


class Create3:
    """Calls `on_stop` whenever a message says that the robot must stop."""

    def __init__(self, graph: LiveGraph, on_stop: Callable[[], None]) -> None:
        self._graph, self._on_stop = graph, on_stop
        self._causes: dict[str, Problem | None] = dict.fromkeys(_TOPICS)
        self._hazards: dict[int, str] = {}  # stays empty if the messages cannot be read
        try:
            from irobot_create_msgs import msg
        except ImportError:
            return
        self._hazards = {getattr(msg.HazardDetection, name): _HAZARDS[name] for name in _HAZARDS}
        for profile in (qos.LATCHED, qos.ANY_STREAM):
            graph.subscribe(msg.DockStatus, "dock_status", profile, self._on_dock)
        graph.subscribe(msg.WheelStatus, "wheel_status", qos.ANY_STREAM, self._on_wheels)
        for topic in _HAZARD_TOPICS:
            receive = partial(self._on_hazards, topic)
            graph.subscribe(msg.HazardDetectionVector, topic, qos.ANY_STREAM, receive)

    def cause(self) -> Problem | None:
        """Return why the robot must stay stopped, or None."""
        if self._hazards:
            return next(filter(None, self._causes.values()), None)
        if (topic := next(filter(self._graph.offered, _TOPICS), None)) is None:
            return None
        return Problem(
            f"the base's stops on {self._graph.name(topic)} cannot be read without "
            "irobot_create_msgs",
            "install ros-$ROS_DISTRO-irobot-create-msgs, and start again",
        )

    def _on_dock(self, message: Any) -> None:
        cause = None
        if message.is_docked:
            action = f"{self._graph.name('undock')} irobot_create_msgs/action/Undock {{}}"
            cause = Problem("the robot is docked", f"undock it: `ros2 action send_goal {action}`")
        self._note("dock_status", cause)

    def _on_wheels(self, message: Any) -> None:
        cause = None
        if not message.wheels_enabled:
            service = f"{self._graph.name('e_stop')} irobot_create_msgs/srv/EStop"
            cause = Problem(
                "the base's emergency stop has disabled the wheels",
                f"release it: `ros2 service call {service} '{{e_stop_on: false}}'`",
            )
        self._note("wheel_status", cause)

    def _on_hazards(self, topic: str, message: Any) -> None:
        found = {each.type for each in message.detections}
        causes = [cause for kind, cause in self._hazards.items() if kind in found]
        self._note(topic, Problem(" and ".join(causes), "move the robot clear") if causes else None)

    def _note(self, topic: str, cause: Problem | None) -> None:
        self._causes[topic] = cause
        if cause is not None:
            self._on_stop()
