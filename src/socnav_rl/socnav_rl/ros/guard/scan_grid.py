"""A scan resampled to sectors of one degree, so that any two can be compared. Points are x + iy."""

import cmath
import math
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from socnav_rl.ros.robot.scans import CleanScan
from socnav_sim.ros.messages.frames import Pose2D

Points = NDArray[np.complex128]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Scalar = TypeVar("Scalar", bound=np.generic)

SECTORS = 360
SECTOR = math.tau / SECTORS

_MIN_WALL_WIDTH = 1.0  # metres; wider than two people side by side
_GAP = 0.08  # metres between neighbouring returns of one surface, beyond the beams' spacing
_GRAZING = 3.0  # beam spacings between the returns of a surface seen 70° off its normal


class ScanGrid:
    """A scan that was taken at `pose`. Sector 0 is centred straight ahead of the robot.

    `ranges`, of shape (SECTORS,), has the nearest range in each sector: +inf for no return, and NaN
    where the lidar is blind. `points`, of shape (points,), are those returns in the frame in which
    `pose` is given, and `sectors` has the sector of each.
    """

    def __init__(self, scan: CleanScan, pose: Pose2D, stamp: int) -> None:
        self.scan, self.pose, self.stamp = scan, pose, stamp
        self.lidar = complex(scan.mount.x, scan.mount.y)  # in the robot's frame
        self.heading = cmath.exp(1j * pose.yaw)
        self.origin = complex(pose.x, pose.y) + self.heading * self.lidar
        directions = scan.beams.cos + 1j * scan.beams.sin.astype(np.float64)
        step = abs(cmath.phase(directions[1] / directions[0])) if len(directions) > 1 else 0.0
        self.beam_spacing, self.spacing = step, max(step / SECTOR, 1.0)  # in radians, and sectors
        self.beam_sectors = sector_of(directions)

        ranges = np.maximum(scan.measured, max(scan.min_range, 0.01), dtype=np.float64)
        self.ranges = np.full(SECTORS, np.nan)
        np.fmin.at(self.ranges, self.beam_sectors, ranges)
        nearest = (ranges == self.ranges[self.beam_sectors]) & (ranges < np.inf)
        self.sectors, first = np.unique(self.beam_sectors[nearest], return_index=True)
        self.points: Points = self.origin + self.heading * (
            ranges[nearest][first] * directions[nearest][first]
        )
        if step > 0.99 * SECTOR:  # a sparse lidar has sectors without a beam
            unswept = np.bincount(self.beam_sectors, minlength=SECTORS) == 0
            nearby = around(self.ranges, math.ceil(self.spacing / 2), np.fmin)
            self.ranges[unswept] = nearby[unswept]
        self.missing: Mask = self.ranges == np.inf

    def locate(self, points: Points) -> tuple[Indices, Floats]:
        """Return the sector in which each point lies, and its distance from the lidar."""
        offsets = (points - self.origin) / self.heading
        return sector_of(offsets), np.abs(offsets)

    @cached_property
    def surfaces(self) -> Indices:
        """A label for each point, which is the same for all points of one surface."""
        apart = _GAP + _GRAZING * self.spacing * SECTOR * self.ranges[self.sectors]
        numbers = np.cumsum(abs(self.points - np.roll(self.points, 1)) > apart)
        if len(numbers) and numbers[0] == 0:  # the last surface wraps round into the first
            numbers[numbers == numbers[-1]] = 0
        return numbers

    @cached_property
    def surface_beams(self) -> Floats:
        """For each point, how many beams have returned from its surface."""
        beams = np.bincount(self.beam_sectors, self.scan.measured < np.inf, SECTORS)[self.sectors]
        return np.bincount(self.surfaces, beams)[self.surfaces].astype(np.float64)

    @cached_property
    def farthest(self) -> Floats:
        """For each point, the greatest range on its surface."""
        ranges = np.zeros(SECTORS + 1)
        np.maximum.at(ranges, self.surfaces, self.ranges[self.sectors])
        return ranges[self.surfaces]

    @cached_property
    def on_wall(self) -> Mask:
        """Whether each point is part of a surface that is too wide to be people."""
        extents = np.zeros((2, SECTORS + 1))
        for extent, axis in zip(extents, (self.points.real, self.points.imag), strict=True):
            least, most = np.full((2, SECTORS + 1), [[np.inf], [-np.inf]])
            np.minimum.at(least, self.surfaces, axis)
            np.maximum.at(most, self.surfaces, axis)
            extent[:] = most - least
        return np.asarray(np.hypot(*extents[:, self.surfaces]) > _MIN_WALL_WIDTH)


def sector_of(directions: Points) -> Indices:
    return np.rint(np.angle(directions) / SECTOR).astype(np.intp) % SECTORS


def around(values: NDArray[Scalar], sectors: int, combine: np.ufunc) -> NDArray[Scalar]:
    """Reduce `values`, of shape (SECTORS,), over a window of `sectors` to either side of each."""
    sectors = min(max(sectors, 1), SECTORS // 4)
    ring = np.concatenate([values[-sectors:], values, values[:sectors]])
    return np.asarray(combine.reduce(sliding_window_view(ring, SECTORS), axis=0))


def distances_to(points: Points, others: Points) -> Floats:
    """Return the distance from each of `points` to the nearest of `others`."""
    if not (len(points) and len(others)):
        return np.full(len(points), np.inf)
    offsets = points[:, None] - others
    return np.asarray(np.sqrt((offsets.real**2 + offsets.imag**2).min(axis=1)))
