"""What the agent sees, for RViz."""

import numpy as np

from socnav_rl.ros.robot_io.percepts import SensorSnapshot
from socnav_rl.tasks.navigation.view import View
from socnav_sim.render import palette
from socnav_sim.ros.markers.builder import MarkerArrayBuilder
from socnav_sim.ros.markers.shapes import Points, place, ring, segments

_HEIGHT = 0.12
_SEEN = (230, 110, 20)
_TRACKED = (170, 50, 190)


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
