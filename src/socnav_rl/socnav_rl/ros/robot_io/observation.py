"""What the policy sees: as numbers on `policy/observation`, and drawn on `policy/markers`."""

import array
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from rclpy.node import Node
from std_msgs.msg import Float32MultiArray
from visualization_msgs.msg import Marker, MarkerArray

from socnav_rl.ros.robot_io.percepts import SensorSnapshot
from socnav_rl.tasks.navigation.view import View, view_of
from socnav_sim.engine.state import Array
from socnav_sim.render import palette
from socnav_sim.ros.markers.builder import MarkerArrayBuilder
from socnav_sim.ros.markers.shapes import Points, place, ring, segments
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.lazy_publisher import LazyPublisher

_HEIGHT = 0.12
_SEEN = (230, 110, 20)
_TRACKED = (170, 50, 190)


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


def view_markers(view: View, snapshot: SensorSnapshot) -> bytes:
    """Return a serialised MarkerArray, with a zero stamp so that RViz shows it at any time.

    It uses the obstacles' frame if known, or a lagging RViz would turn it with the robot.
    """
    markers = MarkerArrayBuilder(snapshot.site.frame or snapshot.base)
    pose = snapshot.robots[["x", "y", "yaw"]].item() if snapshot.site.frame else (0, 0, 0)
    draw_view(markers, view, pose)
    return markers.serialise(0)


def draw_view(markers: MarkerArrayBuilder, view: View, pose: tuple[float, float, float]) -> None:
    """Draw the sectors, the look-ahead point and the people, around a robot at `pose`."""
    way, people = view.way, view.people

    def seen(points: Points) -> Points:
        return place(points.reshape(-1, 3), *pose)

    hit, half = np.isfinite(view.distances), np.pi / max(len(view.bearings), 1)
    edges = view.bearings[hit, None] + (-half, half)
    arcs = view.distances[hit, None, None] * np.stack([np.cos(edges), np.sin(edges)], axis=-1)
    markers.lines("sectors", seen(segments(arcs, _HEIGHT)), 0.07, _SEEN)

    ahead = way["ahead_distance"] * np.array([way["ahead_cos"], way["ahead_sin"]])
    markers.lines(
        "look_ahead", seen(segments(np.array([(0, 0), ahead]), _HEIGHT)), 0.07, palette.ROUTE
    )
    markers.spheres("look_ahead", seen(np.array([*ahead, _HEIGHT])), 0.22, palette.ROUTE)

    rings = place(0.4 * ring(16) + (0, 0, _HEIGHT), people[:, 0], people[:, 1])
    markers.lines("people", seen(rings), 0.06, _TRACKED)
    strides = np.stack([people[:, :2], people[:, :2] + people[:, 2:4]], axis=1)
    markers.lines("people", seen(segments(strides, _HEIGHT)), 0.06, _TRACKED)
