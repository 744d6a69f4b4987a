"""How far the guard believes a scan."""

import math

import numpy as np

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.onboard import Onboard
from socnav_rl.ros.percepts import IN_PLACE, Sweep, sweep_of
from socnav_rl.ros.robot.readings import Scan

_WIDEST_GAP = math.radians(5)  # that is bridged; at half a metre, it is narrower than an ankle
_STRAY_RETURNS = 0.02  # share of beams; a covered lidar may still have a few
_OVERHANG = 1.0  # metres beyond the robot's radius, at which a lidar cannot be a part of it


def require_on_robot(onboard: Onboard, radius: float) -> None:
    """Raise the reason unless TF has the lidar on the robot. From afar, nothing would seem near."""
    placement = onboard.tf.lookup(onboard.base, onboard.laser)
    distance = 0.0 if placement is None else math.hypot(placement.x, placement.y)
    if not distance < radius + _OVERHANG:
        raise GraphError(
            f"TF puts the scan's frame {onboard.laser!r} {distance:.3g} m from {onboard.base!r}; "
            "give the lidar's place on the robot, in metres"
        )


def blindness(scan: Scan, open_ground: bool) -> str | None:
    """Say so if a scan is no evidence that the lidar sees.

    Some drivers, such as the RPLIDAR's, give +inf for a failed reading as for an empty way. Only
    the user can tell a covered lidar from one on `open_ground`.
    """
    ranges = sweep_of(scan, IN_PLACE).ranges
    if not (ranges > 0).any():
        return "has no valid range"
    if open_ground or np.isfinite(ranges).mean() > _STRAY_RETURNS:
        return None
    return "has next to no returns; uncover the lidar, or set `open_ground` if nothing is in range"


def bridged(sweep: Sweep) -> Sweep:
    """Give a few failed readings in a row the nearer of their neighbours'.

    Cheap lidars drop some in every scan. Each would halt the robot, and cut a wall into legs.
    """
    ranges, (cos, sin, *_) = sweep.ranges, sweep.beams
    failed = np.isnan(ranges)
    if not failed.any() or failed.all():
        return sweep
    read, gaps = np.flatnonzero(~failed), np.flatnonzero(failed)
    place = np.searchsorted(read, gaps)
    before, after = read[place - 1], read[place % len(read)]
    spacing = math.hypot(cos[1] - cos[0], sin[1] - sin[0])
    narrow = ((after - before - 1) % len(ranges)) * spacing < _WIDEST_GAP
    narrow &= np.hypot(cos[after] - cos[before], sin[after] - sin[before]) < _WIDEST_GAP + spacing
    ranges = ranges.copy()
    ranges[gaps[narrow]] = np.minimum(ranges[before], ranges[after])[narrow]
    return sweep._replace(ranges=ranges)
