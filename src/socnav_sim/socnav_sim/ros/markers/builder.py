"""A MarkerArray of list markers, whose points go from NumPy to the wire with no Python loop."""

import struct
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import Point, Vector3
from rclpy.serialization import serialize_message
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from socnav_sim.render.palette import Colour
from socnav_sim.ros.markers.shapes import Points
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.conversions import header

# Each marker is serialised with this one point and no colours, and those bytes are then swapped
# for the real lists. Neither list is padded, and both grow by multiples of eight bytes, so
# whatever comes after them keeps its alignment.
_PLACEHOLDER = Point(x=1.1e301, y=2.2e302, z=3.3e303)
_PLACEHOLDER_BYTES = struct.pack("=I3dI", 1, _PLACEHOLDER.x, _PLACEHOLDER.y, _PLACEHOLDER.z, 0)
_PLACEHOLDER_STAMP = 2_109_876_543_987_654_321  # a stamp that is swapped likewise
_PLACEHOLDER_STAMP_BYTES = struct.pack("=iI", *divmod(_PLACEHOLDER_STAMP, 10**9))

_NO_COLOURS = np.empty((0, 4))
_TO_SUN = np.array([-0.3, -0.5, 0.81])


class _Style(NamedTuple):
    """Everything about a marker except its points and its stamp."""

    namespace: str
    kind: int
    size: float
    colour: Colour
    alpha: float
    shown: bool


class MarkerArrayBuilder:
    """Collects markers, numbered in order within each namespace.

    Draw the same ones in the same order each time. One with no points deletes its predecessor.
    """

    def __init__(self, frame: str = frames.MAP) -> None:
        self._frame = frame
        self._styles: list[_Style] = []
        self._lists: list[bytes] = []

    def triangles(self, namespace: str, points: Points, colour: Colour, alpha: float = 1) -> None:
        self._add(namespace, Marker.TRIANGLE_LIST, points, 1.0, colour, alpha)

    def lines(
        self, namespace: str, points: Points, width: float, colour: Colour, alpha: float = 1
    ) -> None:
        self._add(namespace, Marker.LINE_LIST, points, width, colour, alpha)

    def spheres(self, namespace: str, points: Points, diameter: float, colour: Colour) -> None:
        self._add(namespace, Marker.SPHERE_LIST, points, diameter, colour, 1)

    def _add(
        self, namespace: str, kind: int, points: Points, size: float, colour: Colour, alpha: float
    ) -> None:
        self._styles.append(_Style(namespace, kind, size, colour, alpha, bool(points.size)))
        if points.size:
            faces = _shade(points, colour) if kind == Marker.TRIANGLE_LIST else _NO_COLOURS
            self._lists.append(_sequence(points.reshape(-1, 3), "d") + _sequence(faces, "f"))

    def serialise(self, nanoseconds: int) -> bytes:
        """Return the serialised MarkerArray, and start the next."""
        skeleton = _skeleton(self._frame, tuple(self._styles))
        stamp = struct.pack("=iI", *divmod(nanoseconds, 10**9))
        first, *rests = skeleton.replace(_PLACEHOLDER_STAMP_BYTES, stamp).split(_PLACEHOLDER_BYTES)
        parts = [first]
        for lists, rest in zip(self._lists, rests, strict=True):
            parts += lists, rest
        self._styles, self._lists = [], []
        return b"".join(parts)


@lru_cache(maxsize=64)
def _skeleton(frame: str, styles: tuple[_Style, ...]) -> bytes:
    """Serialise the markers with placeholders, which gives the same bytes for most frames."""
    shared, counts, markers = header(frame, _PLACEHOLDER_STAMP), Counter[str](), []
    for namespace, kind, size, colour, alpha, shown in styles:
        depth = 0.0 if kind == Marker.LINE_LIST else size
        red, green, blue = (channel / 255 for channel in colour)
        marker = Marker(
            header=shared,
            ns=namespace,
            id=counts[namespace],
            type=kind,
            action=Marker.ADD if shown else Marker.DELETE,
            scale=Vector3(x=size, y=depth, z=depth),
            color=ColorRGBA(r=red, g=green, b=blue, a=float(alpha)),
            points=[_PLACEHOLDER] if shown else [],
        )
        markers.append(marker)
        counts[namespace] += 1
    return bytes(serialize_message(MarkerArray(markers=markers)))


def _sequence(rows: Points, number_format: str) -> bytes:
    return struct.pack("=I", len(rows)) + rows.astype(number_format).tobytes()


def _shade(points: Points, colour: Colour) -> Points:
    """Return each triangle's colour in daylight. RViz's own lamp leaves slanted faces black."""
    a, b, c = points.reshape(-1, 3, 3).transpose(1, 2, 0)
    (ux, uy, uz), (vx, vy, vz) = b - a, c - a
    normals = np.array([uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx])
    facing = _TO_SUN @ normals / (np.sqrt((normals * normals).sum(axis=0)) + 1e-12)
    faces = np.ones((len(facing), 4))
    faces[:, :3] = np.minimum(0.78 + 0.28 * facing, 1)[:, None] / 255 * colour
    return faces
