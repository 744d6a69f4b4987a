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
# The backup limit and the proximity of an object are also reported, in ordinary driving.
_HAZARDS = {
    "BUMP": "the bumper was pressed",
    "CLIFF": "a cliff was sensed",
    "STALL": "a wheel has stalled",
    "WHEEL_DROP": "a wheel has dropped",
}


class Create3:
    """Calls `on_stop` whenever a message says that the robot must stand."""

    def __init__(self, link: LiveGraph, on_stop: Callable[[], None]) -> None:
        self._link, self._on_stop = link, on_stop
        self._causes: dict[str, Problem | None] = dict.fromkeys(_TOPICS)
        try:
            from irobot_create_msgs import msg
        except ImportError:
            self._readable = False
            return
        self._readable = True
        self._hazards = {getattr(msg.HazardDetection, name): _HAZARDS[name] for name in _HAZARDS}
        for profile in (qos.LATCHED, qos.ANY_STREAM):
            link.subscribe(msg.DockStatus, "dock_status", profile, self._on_dock)
        link.subscribe(msg.WheelStatus, "wheel_status", qos.ANY_STREAM, self._on_wheels)
        for topic in _HAZARD_TOPICS:
            receive = partial(self._on_hazards, topic)
            link.subscribe(msg.HazardDetectionVector, topic, qos.ANY_STREAM, receive)

    def cause(self) -> Problem | None:
        """Say why the robot must stand, if it must."""
        if self._readable:
            return next(filter(None, self._causes.values()), None)
        if (topic := next(filter(self._link.offered, _TOPICS), None)) is None:
            return None
        return Problem(
            f"the base's stops on {self._link.name(topic)} cannot be read without "
            "irobot_create_msgs",
            "install ros-$ROS_DISTRO-irobot-create-msgs, and start again",
        )

    def _on_dock(self, message: Any) -> None:
        cause = None
        if message.is_docked:
            action = f"{self._link.name('undock')} irobot_create_msgs/action/Undock {{}}"
            cause = Problem("the robot is docked", f"undock it: `ros2 action send_goal {action}`")
        self._note("dock_status", cause)

    def _on_wheels(self, message: Any) -> None:
        cause = None
        if not message.wheels_enabled:
            service = f"{self._link.name('e_stop')} irobot_create_msgs/srv/EStop"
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
