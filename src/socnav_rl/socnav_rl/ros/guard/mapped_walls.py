"""The walls that a map has where the lidar has no return."""

import cmath

import numpy as np

from socnav_rl.ros.guard.scan_grid import SECTOR, SECTORS, Floats, ScanGrid, distances_to
from socnav_rl.ros.robot.readings import Grid
from socnav_sim.ros.messages.frames import Pose2D

_OCCUPIED = 65  # per cent, as Nav2's maps usually have it
_FARTHEST = 5.0  # metres; beyond the stopping distance of any indoor robot
_FINEST = 0.025  # metres between the points that are tried along a beam
_MISPLACED = 0.3  # metres by which localisation may put a wall from where the lidar sees it


def mapped_ranges(floor: Grid, trail_in_map: Pose2D, grid: ScanGrid) -> Floats:
    """Return the range to the map's wall in each sector that has no return, else +inf.

    `trail_in_map` is where the frame of the scan's points lies on the map. A wall that the lidar
    sees close by is left to the lidar, or a small error in the pose would narrow every door.
    """
    ranges, (sectors,) = np.full(SECTORS, np.inf), np.nonzero(grid.missing)
    usable = 0 < floor.resolution < _FARTHEST and np.isfinite(floor.origin).all()
    if not (len(sectors) and usable):
        return ranges
    step = max(floor.resolution, _FINEST)
    steps = np.arange(grid.sweep.min_range + step, max(_FARTHEST, 2 * step), step)
    points = grid.origin + grid.heading * np.exp(1j * SECTOR * sectors)[:, None] * steps
    x, y, yaw = floor.origin.inverse() @ trail_in_map
    cells = (complex(x, y) + cmath.exp(1j * yaw) * points) / floor.resolution
    height, width = floor.cells.shape
    inside = (cells.imag >= 0) & (cells.imag < height) & (cells.real >= 0) & (cells.real < width)
    rows, columns = cells.imag[inside].astype(np.intp), cells.real[inside].astype(np.intp)
    inside[inside] = floor.cells[rows, columns] >= _OCCUPIED
    (beams,) = np.nonzero(inside.any(axis=1))
    if len(beams):
        first = inside[beams].argmax(axis=1)
        unseen = distances_to(points[beams, first], grid.points) > _MISPLACED
        ranges[sectors[beams[unseen]]] = steps[first[unseen]] - step
    return ranges
