"""Solids and outlines as arrays of points, whose last axis is x, y and z."""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Points: TypeAlias = NDArray[Any]
Section: TypeAlias = tuple[float, float, float, float, float]  # x, y, z, and two half widths


def join(parts: Iterable[Points]) -> Points:
    return np.concatenate([np.empty((0, 3)), *(part.reshape(-1, 3) for part in parts)])


def circle(sides: int) -> Points:
    """Return the corners of a polygon, anticlockwise, whose sides touch the unit circle."""
    angles = (np.arange(sides) + 0.5) * math.tau / sides
    flat = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(sides)])
    return flat / math.cos(math.pi / sides)


def ring(sides: int) -> Points:
    """Return the unit circle as line segments."""
    corners = circle(sides)
    return join([np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)])


def fan(corners: Points) -> Points:
    """Return the triangles of a convex polygon."""
    hub = np.broadcast_to(corners[0], corners[2:].shape)
    return join([np.stack([hub, corners[1:-1], corners[2:]], axis=1)])


def loft(sides: int, *sections: Section, lid: bool = True) -> Points:
    """Return the triangles of a skin over level cross-sections, given from the lowest up."""
    table = np.array(sections)[:, None]
    rings = table[..., :3] + circle(sides) * table[..., [3, 4, 4]]
    turned = np.roll(rings, -1, axis=1)
    quads = [rings[:-1], turned[:-1], turned[1:], rings[:-1], turned[1:], rings[1:]]
    return join([np.stack(quads, axis=2), *([fan(rings[-1])] if lid else [])])


def box(x: float, y: float, bottom: float, top: float, length: float, width: float) -> Points:
    return loft(4, (x, y, bottom, length / 2, width / 2), (x, y, top, length / 2, width / 2))


def place(shape: Points, x: ArrayLike, y: ArrayLike, yaw: ArrayLike = 0.0) -> Points:
    """Return a copy of a shape at each pose. The shape may also be one for each pose."""
    xs, ys, yaws = (np.reshape(values, (-1, 1)) for values in (x, y, yaw))
    cos, sin = np.cos(yaws), np.sin(yaws)
    forward, left, up = shape[..., 0], shape[..., 1], shape[..., 2]
    across = xs + cos * forward - sin * left
    placed = np.empty((*across.shape, 3))
    placed[..., 0], placed[..., 1], placed[..., 2] = across, ys + sin * forward + cos * left, up
    return placed


def segments(paths: Points, height: float) -> Points:
    """Return line segments along paths of shape (..., corners, 2)."""
    ends = np.stack([paths[..., :-1, :], paths[..., 1:, :]], axis=-2).reshape(-1, 2, 2)
    ends = ends[abs(ends[:, 0] - ends[:, 1]).max(axis=1) > 0.01].reshape(-1, 2)
    return np.column_stack([ends, np.full(len(ends), height)])
