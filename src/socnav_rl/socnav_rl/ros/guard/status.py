"""Reports the guard's state on `guard/status`, in the log, `/diagnostics` and RViz."""

import math
import time

from builtin_interfaces.msg import Duration
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from socnav_msgs.msg import GuardStatus
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from socnav_rl.ros.guard.arbiter import READY_STATES, describe_source, is_worse
from socnav_sim.render import palette
from socnav_sim.ros.messages.conversions import header, velocity_of
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.lazy_publisher import LazyPublisher
from socnav_sim.ros.runtime.pacing import Throttle

# Seconds on the wall clock.
_STATUS_PERIOD = 0.1
_DRAWING_PERIOD = 0.1
_DIAGNOSTICS_PERIOD = 1.0

_EXPECTED = (*READY_STATES, "joystick", "shutdown")
_UNUSUAL = ("blocked", "yielding")
_PIECES = 10  # segments of the line that shows the path of the command over one second


class StatusPublisher:
    """Publishes a change at once. Otherwise each topic is published at its own rate."""

    def __init__(self, node: Node) -> None:
        self._node, self._status = node, GuardStatus()
        self._statuses = node.create_publisher(GuardStatus, "guard/status", qos.STREAM)
        self._markers = LazyPublisher(
            node, MarkerArray, "guard/markers", lambda: _markers(self._status)
        )
        self._diagnostics = LazyPublisher(node, DiagnosticArray, "/diagnostics", self._diagnosis)
        self._drawing, self._diagnosing = Throttle(_DRAWING_PERIOD), Throttle(_DIAGNOSTICS_PERIOD)
        self._sent_at, self._best_source = -math.inf, ""

    @property
    def due(self) -> bool:
        return time.monotonic() - self._sent_at >= _STATUS_PERIOD

    def send(self, status: GuardStatus) -> None:
        self._mention_lost_source(status)
        changed = status.detail != self._status.detail
        redraw, self._status = changed or status.people != self._status.people, status
        self._statuses.publish(status)
        self._sent_at = now = time.monotonic()
        if self._drawing.take(now) or redraw:
            self._markers.send()
        if self._diagnosing.take(now) or redraw:
            self._diagnostics.send()
        if changed and status.state in _EXPECTED:
            self._node.get_logger().info(f"{status.state}: {status.detail}")
        elif changed:
            self._node.get_logger().warning(f"Stopped, {status.state}: {status.detail}")

    def _mention_lost_source(self, status: GuardStatus) -> None:
        if not is_worse(status.people, self._best_source):
            self._best_source = status.people or self._best_source
        elif status.state in (*READY_STATES, "blocked"):
            using = describe_source(status.people)
            status.detail += f" The {self._best_source} have stopped, so the policy uses {using}."

    def _diagnosis(self) -> DiagnosticArray:
        status = self._status
        level = DiagnosticStatus.WARN if status.state in _UNUSUAL else DiagnosticStatus.ERROR
        values = {key: getattr(status, key) for key in ("state", "limited", "dry_run", "people")}
        diagnosis = DiagnosticStatus(
            level=DiagnosticStatus.OK if status.state in _EXPECTED else level,
            name=self._node.get_fully_qualified_name(),
            message=status.detail,
            hardware_id="base",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        return DiagnosticArray(header=status.header, status=[diagnosis])


def _markers(status: GuardStatus) -> MarkerArray:
    """Return markers with a lifetime, so that a dead guard does not appear to be driving."""
    calm = status.state in _EXPECTED and not status.limited
    red, green, blue = (channel / 255 for channel in (palette.GOAL if calm else palette.CONTACT))
    shared = {
        "header": header(status.header.frame_id, 0),
        "color": ColorRGBA(r=red, g=green, b=blue, a=1.0),
        "lifetime": Duration(sec=2),
        "frame_locked": True,
    }
    words = ("dry run: " if status.dry_run else "") + status.detail.replace(". ", ".\n")
    if status.people and describe_source(status.people) not in words:
        words += f"\nusing {describe_source(status.people)}"
    text = Marker(ns="state", type=Marker.TEXT_VIEW_FACING, text=words, **shared)
    text.scale, text.pose.position.z = Vector3(x=0.1, z=0.3), 1.3

    forward, leftward, turn = (part / _PIECES for part in velocity_of(status.command))
    poses = [Pose2D()]
    for _ in range(_PIECES):
        poses.append(poses[-1] @ Pose2D(forward, leftward, turn))
    poses.append(poses[-1] @ Pose2D(0.15))  # so that a turn on the spot shows too
    line = Marker(ns="command", type=Marker.LINE_STRIP, scale=Vector3(x=0.06), **shared)
    line.points = [Point(x=pose.x, y=pose.y, z=0.5) for pose in poses]
    line.action = Marker.ADD if forward or leftward or turn else Marker.DELETE
    return MarkerArray(markers=[text, line])
