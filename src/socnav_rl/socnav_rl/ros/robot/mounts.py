"""Transforms between frames: in 3D, and projected onto the floor."""

import math
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from socnav_sim.ros.messages.frames import Pose2D

Coordinate = TypeVar("Coordinate", float, NDArray[np.floating])


class Transform3D(NamedTuple):
    """A translation in metres and a unit quaternion, as in geometry_msgs/Transform."""

    x: float
    y: float
    z: float
    qx: float
    qy: float
    qz: float
    qw: float

    def __matmul__(self, other: "Transform3D") -> "Transform3D":
        x, y, z, w = self[3:]
        a, b, c, d = other[3:]
        ahead, left, up = self._rotate(*other[:3])
        return Transform3D(
            self.x + ahead,
            self.y + left,
            self.z + up,
            w * a + x * d + y * c - z * b,
            w * b - x * c + y * d + z * a,
            w * c + x * b - y * a + z * d,
            w * d - x * a - y * b - z * c,
        )

    def inverse(self) -> "Transform3D":
        back = Transform3D(0.0, 0.0, 0.0, -self.qx, -self.qy, -self.qz, self.qw)
        return Transform3D(*back._rotate(-self.x, -self.y, -self.z), *back[3:])

    def _rotate(self, a: float, b: float, c: float) -> tuple[float, float, float]:
        x, y, z, w = self[3:]
        u, v, t = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
        return a + w * u + y * t - z * v, b + w * v + z * u - x * t, c + w * t + x * v - y * u


class Mount(NamedTuple):
    """A frame's transform to its parent, projected onto the floor.

    Unlike a `Pose2D`, it can describe a frame that is tilted or upside down, as a lidar may be.
    """

    x: float = 0.0
    y: float = 0.0
    x_axis: complex = 1  # the frame's unit axes projected onto the floor, as x + iy
    y_axis: complex = 1j

    @classmethod
    def of(cls, placement: Transform3D) -> "Mount":
        x, y, z, w = placement[3:]
        x_axis = complex(1 - 2 * (y * y + z * z), 2 * (x * y + w * z))
        y_axis = complex(2 * (x * y - w * z), 1 - 2 * (x * x + z * z))
        return cls(placement.x, placement.y, x_axis, y_axis)

    @classmethod
    def upright(cls, pose: Pose2D) -> "Mount":
        return cls().transformed(pose)

    def transformed(self, pose: Pose2D) -> "Mount":
        """Return this mount in an outer frame, in which its parent frame has `pose`."""
        x, y, _ = pose @ Pose2D(self.x, self.y)
        turn = complex(math.cos(pose.yaw), math.sin(pose.yaw))
        return Mount(x, y, turn * self.x_axis, turn * self.y_axis)

    def turn(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        """Rotate vectors from this frame into the parent frame."""
        vectors = x * self.x_axis + y * self.y_axis
        return vectors.real, vectors.imag

    def locate(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        """Transform points from this frame into the parent frame."""
        x, y = self.turn(x, y)
        return self.x + x, self.y + y


IDENTITY = Mount()
