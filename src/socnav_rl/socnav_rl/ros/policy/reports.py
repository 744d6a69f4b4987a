"""What the policy sees: as numbers on `policy/observation`, and drawn on `policy/markers`."""

import array
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from rclpy.node import Node
from std_msgs.msg import Float32MultiArray
from visualization_msgs.msg import Marker, MarkerArray

from socnav_rl.ros.bridge.markers import draw_view
from socnav_rl.tasks.navigation.view import view_of
from socnav_sim.engine.state import Array
from socnav_sim.render import palette
from socnav_sim.ros.markers.builder import MarkerArrayBuilder
from socnav_sim.ros.markers.shapes import place, ring
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.lazy_publisher import LazyPublisher


class ObservationPublisher:
    """Publishes the policy's observation, and builds a message only if it has subscribers."""

    def __init__(self, node: Node) -> None:
        self._observations = LazyPublisher(
            node, Float32MultiArray, "policy/observation", Float32MultiArray
        )
        self._markers = LazyPublisher(node, MarkerArray, "policy/markers", _erasure, qos.STREAM)
        self._drawn = False

    def observed(
        self,
        observation: NDArray[np.float32],
        layout: Mapping[str, tuple[int, ...]],
        robots: Array,
        frame: str,
    ) -> None:
        def drawing() -> bytes:
            markers, robot = MarkerArrayBuilder(frame), robots[0, 0]
            draw_view(markers, view_of(observation, layout), robot[["x", "y", "yaw"]].item())
            goal = place(robot["goal_radius"] * ring(24), robot["goal_x"], robot["goal_y"])
            markers.lines("goal", goal + np.array([0, 0, 0.05]), 0.06, palette.GOAL)
            return markers.serialise(0)

        values = array.array("f", observation.tobytes())
        self._observations.send(lambda: Float32MultiArray(data=values))
        self._markers.send(drawing)
        self._drawn = True

    def erase(self) -> None:
        if self._drawn:
            self._markers.send()
            self._drawn = False


def _erasure() -> MarkerArray:
    """With an `ns`, RViz would delete only the markers that have it."""
    return MarkerArray(markers=[Marker(action=Marker.DELETEALL)])
