"""What a policy sees: as numbers on `observation`, and drawn on `markers` for RViz."""

import array
import time
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from std_msgs.msg import Float32MultiArray
from visualization_msgs.msg import Marker, MarkerArray

from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_rl.tasks.navigation.view import ObservationView, view_of
from socnav_sim.engine.state import Array
from socnav_sim.render import palette
from socnav_sim.ros.markers.builder import MarkerArrayBuilder
from socnav_sim.ros.markers.shapes import Points, place, ring, segments
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.pacing import Throttle

_HEIGHT = 0.12
_SEEN = (230, 110, 20)
_TRACKED = (170, 50, 190)


class ObservationPublisher:
    """Publishes under `prefix`, and builds a message only if its topic has subscribers.

    It draws at most once in `drawing_period` seconds on the wall clock.
    """

    def __init__(self, graph: LiveGraph, prefix: str, drawing_period: float = 0.0) -> None:
        self._numbers = graph.advertise(Float32MultiArray, f"{prefix}/observation", qos.STREAM)
        self._markers = graph.advertise(MarkerArray, f"{prefix}/markers", qos.STREAM)
        self._drawing, self._drawn = Throttle(drawing_period), False

    def send(self, observation: NDArray[np.float32] | Mapping[str, NDArray[np.float32]]) -> None:
        """Publish an observation. The parts of a dictionary are joined in order."""
        if self._numbers.get_subscription_count():
            if isinstance(observation, Mapping):
                observation = np.concatenate(list(observation.values()))
            self._numbers.publish(Float32MultiArray(data=array.array("f", observation.tobytes())))

    def draw(
        self,
        observation: NDArray[np.float32],
        layout: Mapping[str, tuple[int, ...]],
        frame: str,
        robots: Array | None,
    ) -> None:
        """Draw around ROBOT records of shape (1, 1), or with None around the frame's origin."""
        if not (self._markers.get_subscription_count() and self._drawing.take(time.monotonic())):
            return
        markers, pose = MarkerArrayBuilder(frame), (0.0, 0.0, 0.0)
        if robots is not None:
            robot, pose = robots[0, 0], robots[["x", "y", "yaw"]].item()
            goal = place(robot["goal_radius"] * ring(24), robot["goal_x"], robot["goal_y"])
            markers.lines("goal", goal + np.array([0, 0, 0.05]), 0.06, palette.GOAL)
        _draw_view(markers, view_of(observation, layout), pose)
        self._markers.publish(markers.serialise(0))  # RViz shows a zero stamp at any time
        self._drawn = True

    def erase(self) -> None:
        if self._drawn:  # with an `ns`, RViz would delete only the markers that have it
            self._markers.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL)]))
            self._drawn = False


def _draw_view(
    markers: MarkerArrayBuilder, view: ObservationView, pose: tuple[float, float, float]
) -> None:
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
