"""Checks the robot's sensors for faults, and provides the scan that the guard drives by."""

import math
from collections import deque
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from socnav_rl.ros.errors import GraphError, Problem
from socnav_rl.ros.guard.scan_grid import SECTOR, SECTORS, Floats, ScanGrid, around
from socnav_rl.ros.guard.scan_matching import RepeatedScans, ScanMatcher, ScanPose, has_moved
from socnav_rl.ros.guard.surfaces import SurfaceMemory, mapped_ranges
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.odometry import PoseHistory
from socnav_rl.ros.robot.readings import MapReading, Scan
from socnav_rl.ros.robot.scans import CleanScan, duration_of
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.frames import Pose2D

_OVERHANG = 1.0  # metres by which a lidar may lie outside the robot's radius
_STRAY_RETURNS = 0.02  # share of beams; a covered lidar may still have a few
_MIN_LOST_POINTS = 10  # more than a post on the robot can hide
_SHORT_RANGE = 4.0  # metres; a lidar with less range may see nothing in an ordinary room
_STAMP_ERROR = 0.05  # seconds by which a scan's stamp may be off
_MAX_LATENESS = 1.0  # seconds; later scans stop the robot whenever it sets off
_CATCH_UP = 0.01  # seconds per second by which late scans are assumed to catch up
_MISMATCHES, _MISMATCH_WINDOW = 4, 2.0  # mismatched scans, within seconds, that are a fault
_LOCALISATION_TIMEOUT = 2.0  # seconds
_VIEW = 45  # sectors to either side of the direction of travel, as in the limiter


class InputFault(NamedTuple):
    """Why the robot may not drive. `state` is the state that the guard reports for it."""

    state: str
    cause: str
    remedy: str = ""
    may_turn: bool = False  # turning on the spot may show that the sensors work after all

    @property
    def detail(self) -> str:
        return str(Problem(self.cause, self.remedy))


class ScanMonitor:
    """Checks each scan against the odometry, the earlier scans and the map.

    `commanded` is the robot's motion as predicted from its commands, if they are known. With
    `open_ground`, a lidar that has never had a return is trusted. Without `has_odometry`, as in
    some recordings, scans are not expected to agree with the odometry.
    """

    def __init__(
        self,
        sensors: SensorCache,
        open_ground: bool = False,
        commanded: PoseHistory | None = None,
        has_odometry: bool = True,
    ) -> None:
        self._sensors, self._open_ground = sensors, open_ground
        self._commanded, self._has_odometry = commanded, has_odometry
        self.repeats, self.memory, self._matcher = RepeatedScans(), SurfaceMemory(), ScanMatcher()
        self.map: MapReading | None = None
        self.scan_pose = ScanPose(Pose2D(), Pose2D())  # where `scan` was taken
        self.earlier_poses: list[Pose2D] = []  # alternatives, if it is later than its stamp
        self.scan: CleanScan | None = None  # the last trusted scan, completed by memory and the map
        self._checked: Scan | None = None
        self._checked_at = self._matched_at = -math.inf  # the latter: last agreed with the odometry
        self._has_seen = self._gone_blind = False
        self._lateness = self._suspected = 0.0  # seconds: by two scans in a row, and by the last
        self._jumps = self._large_jumps = 0  # of the odometry, that have been allowed for
        self._mismatches: deque[float] = deque([-math.inf] * _MISMATCHES, _MISMATCHES)

    @property
    def is_frozen(self) -> bool:
        """Whether scans have failed to show the odometry's motion for as long as the timeout."""
        elapsed = self._sensors.source.now() - self._matched_at
        return elapsed >= self._sensors.stale_after

    def fault(self) -> InputFault | None:
        """Check the latest scan if it is new, and return any fault that must stop the robot."""
        sensors = self._sensors
        for state, topic in (("odometry", "odom"), ("scan", "scan")):
            if problem := sensors.check_topics(topic):
                return InputFault(state, *problem)
        try:
            mount = sensors.lidar_mount()
        except GraphError as error:
            return InputFault("transform", str(error), "check that the lidar's pose is published")
        if not (away := math.hypot(mount.x, mount.y)) < sensors.model.robot["radius"] + _OVERHANG:
            cause = f"TF puts the scan's frame {sensors.laser!r} {away:.3g} m from {sensors.base!r}"
            remedy = "publish the lidar's pose on the robot, in metres"
            return InputFault("transform", cause, remedy)
        if sensors.odometry.large_jumps != self._large_jumps:  # as when a simulator starts again
            self._large_jumps, self.repeats = sensors.odometry.large_jumps, RepeatedScans()
        if sensors.odometry.jumps != self._jumps:  # the motion across a jump is a guess
            self._jumps, self._matcher = sensors.odometry.jumps, ScanMatcher()
        if (scan := sensors.latest["scan"]) is not self._checked:
            self._check(scan)
        return self._scan_fault()

    def cover_fault(self, direction: float = 0.0) -> InputFault | None:
        """Return a fault if the lidar seems covered within 45° of `direction`, in radians."""
        if not self.memory.expected:  # the usual case, and this runs at every message
            return None
        sectors = round(direction / SECTOR) + np.arange(-_VIEW, _VIEW + 1)
        if not self.memory.covered[sectors % SECTORS].any():
            return None
        return InputFault(
            "scan",
            f"{self._sensors.source.name('scan')} has lost sight of a surface that it just saw",
            "uncover the lidar. If the surface has really gone, send the goal again",
            may_turn=True,
        )

    def remembers_near(self, metres: float) -> bool:
        """Return whether a remembered or mapped surface is within `metres` of the lidar."""
        scan = self.scan
        return scan is not None and bool((scan.ranges[scan.measured == np.inf] < metres).any())

    def forget(self) -> None:
        """Discard all that earlier scans have shown, as when a simulator starts a new episode."""
        self.memory.forget()
        self.repeats, self._matcher = RepeatedScans(), ScanMatcher()
        self._lateness = 0.0
        self._mismatches.extend([-math.inf] * _MISMATCHES)

    def _check(self, scan: Scan) -> None:
        sensors, now = self._sensors, self._sensors.source.now()
        elapsed, self._checked_at, self._checked = now - self._checked_at, now, scan
        # A stamp in the future would place obstacles farther away than they are.
        stamp = sensors.scanned - sensors.scan_lead
        here = self._pose_at(stamp)
        grid = ScanGrid(sensors.clean_scan(), here.odometry, stamp)
        scan_pose = self.repeats.first_seen(scan.ranges.tobytes(), grid, here)
        if has_moved(scan_pose.odometry, here.odometry):
            return  # a copy of a scan from elsewhere; `is_frozen` follows if that goes on
        smear = abs(sensors.velocity[2]) * (duration_of(scan) + _STAMP_ERROR)
        earlier, lateness, stalled, changed = self._matcher.match(
            grid, sensors.odometry, smear, partial(self.memory.history.landmarks, now=now)
        )
        # Lateness shows only while the speed changes, so keep it once two scans have shown it.
        confirmed, self._suspected = min(lateness, self._suspected, _MAX_LATENESS), lateness
        self._lateness = max(confirmed, self._lateness - _CATCH_UP * elapsed, 0.0)
        self.earlier_poses = [] if earlier is None else [earlier]
        if self._lateness:
            self.earlier_poses.append(sensors.odometry.pose_at(stamp - round(self._lateness * 1e9)))
        if changed and not self.memory.covered.any():
            self.memory.forget()
        if changed and self._has_odometry:
            self._mismatches.append(now)
        self.memory.update(grid, now, smear)
        self._matched_at = self._matched_at if stalled else now
        self.scan, self.scan_pose = self._completed(grid), scan_pose

        returned = grid.scan.measured < np.inf
        surface = (returned[:-2] & returned[1:-1] & returned[2:]).any()
        self._has_seen |= bool(surface or returned.mean() > _STRAY_RETURNS)
        self._gone_blind = not returned.any() and self.memory.expected > _MIN_LOST_POINTS

    def _pose_at(self, stamp: int) -> ScanPose:
        reckoned, commanded = self._sensors.odometry.pose_at(stamp), self._commanded
        return ScanPose(reckoned, commanded.pose_at(stamp) if commanded else reckoned)

    def _completed(self, grid: ScanGrid) -> CleanScan:
        """Return the scan with remembered and mapped surfaces in place of its missing returns."""
        if not grid.missing.any():
            return grid.scan
        known = np.minimum(self.memory.ranges, self._mapped(grid))
        if grid.spacing > 1:
            known = around(known, math.ceil(grid.spacing / 2), np.minimum)
        known[self.memory.covered] = np.nan
        scan = grid.scan
        filled = np.minimum(scan.ranges, known[grid.beam_sectors], dtype=np.float32)
        return scan._replace(ranges=np.where(scan.measured == np.inf, filled, scan.ranges))

    def _mapped(self, grid: ScanGrid) -> Floats:
        sensors, occupancy = self._sensors, self.map
        if occupancy is not None:
            frame = occupancy.frame or frames.MAP
            with suppress(GraphError):  # the robot is not localised; the policy node waits for that
                sensors.tf.require_fresh(frame, sensors.odom_frame, _LOCALISATION_TIMEOUT)
                placed = sensors.tf.pose(frame, sensors.odom_frame) @ sensors.odometry.origin
                return mapped_ranges(occupancy, placed, grid)
        return np.full(SECTORS, np.inf)

    def _scan_fault(self) -> InputFault | None:
        source = self._sensors.source
        scan, odom = source.name("scan"), source.name("odom")
        if self.scan is None or self.is_frozen:
            return InputFault(
                "scan",
                f"{scan} is frozen or late: it does not show the motion that {odom} reports",
                "check the lidar's driver and the lidar's pose in TF. If the wheels slipped, "
                "send the goal again",
                may_turn=True,
            )
        if source.now() - self._mismatches[0] < _MISMATCH_WINDOW:
            return InputFault(
                "odometry",
                f"the motion of the walls in {scan} does not match the motion on {odom}",
                "check the odometry and the lidar's pose in TF",
            )
        if self._gone_blind:
            cause = f"{scan} has suddenly lost all its returns"
            return InputFault("scan", cause, "uncover or restart the lidar", may_turn=True)
        if not (self._has_seen or self._open_ground or self.scan.max_range < _SHORT_RANGE):
            remedy = "uncover the lidar, or set `open_ground` if nothing is in range"
            return InputFault("scan", f"{scan} has had almost no returns since the start", remedy)
        return None
