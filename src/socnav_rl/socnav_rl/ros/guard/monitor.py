"""Which scan the guard believes, and what is wrong with the robot's senses."""

import math
from collections import deque
from functools import partial
from typing import NamedTuple

import numpy as np

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.guard.scan_grid import SECTOR, SECTORS, Floats, ScanGrid, around
from socnav_rl.ros.guard.scan_matching import RepeatedScans, ScanMatcher, ScanPose, has_moved
from socnav_rl.ros.guard.surfaces import SurfaceMemory, mapped_ranges
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.odometry import PoseHistory
from socnav_rl.ros.robot.readings import MapReading, Scan
from socnav_rl.ros.robot.scans import CleanScan, duration_of
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.frames import Pose2D

_OVERHANG = 1.0  # metres beyond the robot's radius, at which a lidar cannot be a part of it
_STRAY_RETURNS = 0.02  # share of beams; a covered lidar may still have a few
_ALL_GONE = 10  # points, which are more than a post of the robot can hide
_CHECK_PERIOD = 0.09  # seconds; a fast lidar's other scans are checked only if a command needs them
_SHORT_SIGHTED = 4.0  # metres of range, with which a scan may be empty in an ordinary room
_TIMING = 0.05  # seconds by which a scan's stamp may be off
_LATEST = 1.0  # seconds that are allowed for; later scans stop the robot whenever it sets off
_MENDING = 0.01  # seconds a second by which scans that were late are taken to catch up
_MISFITS, _MISFITS_WITHIN = 4, 2.0  # so many scans in so many seconds are no mere change of scene
_VIEW = 45  # sectors to either side of the way, as the limiter has it


class InputFault(NamedTuple):
    """Why the robot may not drive. `state` is the guard's word for it."""

    state: str
    cause: str
    remedy: str = ""
    may_turn: bool = False  # turning on the spot can show that the senses are sound after all

    @property
    def detail(self) -> str:
        return f"{self.cause}; {self.remedy}" if self.remedy else self.cause


class ScanMonitor:
    """Checks each scan against the odometry, against the scans before it, and against the map.

    `commanded` is the trail by the commands alone, where they are known. With `open_ground`, a
    lidar that has never had a return is believed. Without `has_odometry`, as in some recordings,
    scans are not expected to agree with it.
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
        self.map: MapReading | None = None  # the map, if there is one
        self.scan_pose = ScanPose(Pose2D(), Pose2D())  # where the believed scan was made
        self.earlier: list[Pose2D] = []  # or where it was made if it is later than its stamp says
        self.scan: CleanScan | None = None  # that scan, completed by memory and the map
        self._checked: Scan | None = None
        self._followed_at, self._has_seen, self._gone_blind = -math.inf, False, False
        self._lateness = self._suspected = 0.0
        self._checked_at = -math.inf
        self._jumps = self._leaps = 0
        self._misfits: deque[float] = deque([-math.inf] * _MISFITS, _MISFITS)

    def fault(self, latest: bool = True) -> InputFault | None:
        """Check the latest scan if it is new, and return what keeps the robot from driving.

        Without `latest`, a scan that was checked a moment ago will do.
        """
        sensors = self._sensors
        for state, topic in (("odometry", "odom"), ("scan", "scan")):
            if silence := sensors.check_topics(topic):
                return InputFault(state, *silence.partition("; ")[::2])
        try:
            mount = sensors.lidar_mount()
        except GraphError as error:
            return InputFault("transform", *str(error).partition("; ")[::2])
        if not (away := math.hypot(mount.x, mount.y)) < sensors.model.robot["radius"] + _OVERHANG:
            cause = f"TF puts the scan's frame {sensors.laser!r} {away:.3g} m from {sensors.base!r}"
            return InputFault("transform", cause, "give the lidar's place on the robot, in metres")
        if sensors.odometry.large_jumps != self._leaps:  # as when a simulator starts again
            self._leaps, self.repeats = sensors.odometry.large_jumps, RepeatedScans()
        if sensors.odometry.jumps != self._jumps:  # the motion across it is only a guess
            self._jumps, self._matcher = sensors.odometry.jumps, ScanMatcher()
        if (scan := sensors.latest["scan"]) is not self._checked:
            # A stamp from the future would have the scan made farther along, and so make room.
            stamp = sensors.scanned - sensors.scan_lead
            if latest or sensors.source.now() - self._checked_at > _CHECK_PERIOD:
                self._check(scan, stamp)
            else:
                self.repeats.note(scan.ranges.tobytes(), self._sighting_at(stamp))
        return self._distrust()

    def cover_fault(self, direction: float = 0.0) -> InputFault | None:
        """Say so if the lidar seems covered within 45° of a direction, given in radians."""
        sectors = round(direction / SECTOR) + np.arange(-_VIEW, _VIEW + 1)
        if not self.memory.covered[sectors % SECTORS].any():
            return None
        return InputFault(
            "scan",
            f"{self._sensors.source.name('scan')} has lost sight of a surface that it just saw",
            "uncover the lidar, or if the surface has really gone, send the goal again",
            may_turn=True,
        )

    def remembers_near(self, metres: float) -> bool:
        """Return whether a remembered or mapped surface is within so far of the lidar."""
        sweep = self.scan
        return sweep is not None and bool((sweep.ranges[sweep.measured == np.inf] < metres).any())

    def forget(self) -> None:
        """Start again, as the robot is in another world, or in the same one from its beginning."""
        self.memory.forget()
        self.repeats, self._matcher = RepeatedScans(), ScanMatcher()
        self._lateness = 0.0
        self._misfits.extend([-math.inf] * _MISFITS)

    def _check(self, scan: Scan, stamp: int) -> None:
        sensors, now = self._sensors, self._sensors.source.now()
        elapsed, self._checked_at, self._checked = now - self._checked_at, now, scan
        here = self._sighting_at(stamp)
        grid = ScanGrid(sensors.clean_scan(), here.odometry, stamp)
        sighting = self.repeats.first_seen(scan.ranges.tobytes(), grid, here)
        if has_moved(sighting.odometry, here.odometry):
            return
        smear = abs(sensors.velocity[2]) * (duration_of(scan) + _TIMING)
        earlier, lateness, stalled, changed = self._matcher.match(
            grid, sensors.odometry, smear, partial(self.memory.history.landmarks, now=now)
        )
        # Lateness shows only while the speed changes, so once two scans show it, it is kept.
        confirmed, self._suspected = min(lateness, self._suspected, _LATEST), lateness
        self._lateness = max(confirmed, self._lateness - _MENDING * elapsed, 0.0)
        self.earlier = [] if earlier is None else [earlier]
        if self._lateness:
            self.earlier.append(sensors.odometry.pose_at(stamp - round(self._lateness * 1e9)))
        if changed and not self.memory.covered.any():
            self.memory.forget()
        if changed and self._has_odometry:
            self._misfits.append(now)
        self.memory.update(grid, now, smear)
        self._followed_at = self._followed_at if stalled else now
        self.scan, self.scan_pose = self._completed(grid), sighting

        returned = grid.sweep.measured < np.inf
        surface = (returned[:-2] & returned[1:-1] & returned[2:]).any()
        self._has_seen |= bool(surface or returned.mean() > _STRAY_RETURNS)
        self._gone_blind = not returned.any() and self.memory.expected > _ALL_GONE

    def _sighting_at(self, stamp: int) -> ScanPose:
        reckoned, commanded = self._sensors.odometry.pose_at(stamp), self._commanded
        return ScanPose(reckoned, commanded.pose_at(stamp) if commanded else reckoned)

    def _completed(self, grid: ScanGrid) -> CleanScan:
        """Return the scan with what is remembered or mapped in place of its missing returns."""
        if not grid.missing.any():
            return grid.sweep
        known = np.minimum(self.memory.ranges, self._mapped(grid))
        if grid.spacing > 1:
            known = around(known, math.ceil(grid.spacing / 2), np.minimum)
        known[self.memory.covered] = np.nan
        sweep = grid.sweep
        filled = np.minimum(sweep.ranges, known[grid.beam_sectors], dtype=np.float32)
        return sweep._replace(ranges=np.where(sweep.measured == np.inf, filled, sweep.ranges))

    def _mapped(self, grid: ScanGrid) -> Floats:
        sensors, floor = self._sensors, self.map
        if floor is not None:
            try:
                sensors.tf.require_fresh(frame := floor.frame or frames.MAP, sensors.odom_frame, 2)
                placed = sensors.tf.pose(frame, sensors.odom_frame) @ sensors.odometry.origin
                return mapped_ranges(floor, placed, grid)
            except GraphError:  # the robot is not localised, for which the policy node waits
                pass
        return np.full(SECTORS, np.inf)

    def _distrust(self) -> InputFault | None:
        sensors, now, sweep = self._sensors, self._sensors.source.now(), self.scan
        scan, odom = sensors.source.name("scan"), sensors.source.name("odom")
        if sweep is None or now - self._followed_at >= sensors.stale_after:
            return InputFault(
                "scan",
                f"{scan} is frozen or late: it does not show the motion that {odom} reports",
                "check the lidar's driver and the lidar's pose in TF, or if the wheels slipped, "
                "send the goal again",
                may_turn=True,
            )
        if now - self._misfits[0] < _MISFITS_WITHIN:
            return InputFault(
                "odometry",
                f"the walls on {scan} move otherwise than {odom} says",
                "check the odometry, and the lidar's pose in TF",
            )
        if self._gone_blind:
            cause = f"{scan} has lost sight of everything"
            return InputFault("scan", cause, "uncover or restart the lidar", may_turn=True)
        if not (self._has_seen or self._open_ground or sweep.max_range < _SHORT_SIGHTED):
            remedy = "uncover the lidar, or set `open_ground` if nothing is in range"
            return InputFault("scan", f"{scan} has next to no returns", remedy)
        return None
