"""Checks of what the lidar sees, and notes on its driver's habits. No ROS."""

import math
from collections import Counter, deque
from collections.abc import Iterator

import numpy as np

from socnav_cli.doctor.findings import Finding
from socnav_rl.ros.guard.monitor import ScanMonitor
from socnav_rl.ros.guard.scan_grid import SECTORS, Mask, around, sector_of
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.readings import Scan
from socnav_rl.ros.robot.scans import CleanScan, duration_of

_WIDE_VOID = 45  # degrees
_WIDE_WALL = 20  # degrees
_RELIABLE = 0.8  # share of its range within which a lidar should see any wall
_LARGEST_CODE = 0.02  # metres
_SCANS_COMPARED = 100


class LidarChecks:
    """Call `add` once for each scan that the monitor has checked. Sectors are degrees."""

    def __init__(self, sensors: SensorCache, monitor: ScanMonitor) -> None:
        self._sensors, self._monitor = sensors, monitor
        self.scans = self._repeats = self._trimmed = self._beams = self._all_beams = 0
        self._recent: deque[int] = deque(maxlen=_SCANS_COMPARED)
        self._codes: Counter[str] = Counter()
        self._sweep_seconds = self._own_degrees = 0.0
        self._spacing = 1  # sectors from one with no beam to the nearest that has one
        self._swept, self._returned = np.zeros((2, SECTORS), np.bool_)
        self._covered, self._mapped = np.zeros((2, SECTORS), np.intp)  # in so many scans

    @property
    def summary(self) -> str:
        missing = self._codes.total() / self._all_beams
        return f"{self._beams} beams, {missing:.0%} of them with no return"

    def add(self, scan: Scan, clean: CleanScan) -> None:
        self.scans += 1
        self._note_habits(scan, clean)
        key = hash(scan.ranges.tobytes())
        self._repeats += key in self._recent and bool(np.isfinite(clean.ranges).any())
        self._recent.append(key)

        sectors, memory = sector_of(clean.beams.cos + 1j * clean.beams.sin), self._monitor.memory
        self._swept[sectors] = True
        self._returned[sectors[clean.ranges != np.inf]] = True
        self._covered += memory.covered
        believed = self._monitor.scan
        if self._monitor.map and believed and len(believed.ranges) == len(clean.ranges):
            filled = (clean.ranges == np.inf) & (believed.ranges < _RELIABLE * clean.max_range)
            self._mapped[sectors[filled & (memory.ranges[sectors] == np.inf)]] += 1

    def check(self, open_ground: bool, frozen: bool) -> Iterator[Finding]:
        """`frozen` says that the guard has already found scans that fail to show the motion."""
        name = self._sensors.source.name("scan")
        if self._repeats > self.scans / 4 and not frozen:
            text = (
                f"{self._repeats} of {self.scans} scans on {name} repeat an earlier one exactly, "
                "under a new stamp; only a simulator with no noise should do that"
            )
            fix = "on a real robot, restart the lidar's driver, and any filter or bridge after it"
            yield Finding("warning", "lidar", text, fix)
        if self._covered.any():
            text = (
                f"{self._widest(self._covered > self._covered.max() / 2)[1]} lost the returns of a "
                f"surface in {self._covered.max()} of {self.scans} scans; the guard does not drive "
                "towards there meanwhile"
            )
            fix = "see that nothing covers the lidar, and look for glass or black surfaces there"
            yield Finding("warning", "lidar", text, fix)
        width, where = self._widest(self._mapped > self.scans / 4)
        if width >= _WIDE_WALL:
            text = f"the map has walls where {name} has no return, in {where}; the guard heeds them"
            fix = (
                "unless they are of glass, see that nothing covers the lidar, that the robot is "
                "localised, and that the map is up to date"
            )
            yield Finding("warning", "map", text, fix)
        width, where = self._widest(self._swept & ~self._returned)
        if width >= _WIDE_VOID and not open_ground:
            text = f"{where} have never had a return, and the guard takes that for open ground"
            fix = "see that nothing covers the lidar there; if the way is that open, all is well"
            yield Finding("warning", "lidar", text, fix)

    def habits(self) -> Iterator[Finding]:
        """Say what the clean scan has allowed for."""
        codes = [code for code, count in self._codes.most_common() if count]
        if set(codes) - {"+inf"}:
            text = f"SocNav has recognised its values for no return: {', '.join(codes)}"
            yield Finding("note", "driver", text)
        if self._trimmed:
            text = "it trims scans to their first and last return; the rest counts as no return"
            yield Finding("note", "driver", text)
        if (degrees := self._own_degrees / self.scans) >= 1:
            text = (
                f"{degrees:.0f}° of the returns lie within the robot's radius; those well inside "
                "it count as its own parts, and not as obstacles"
            )
            yield Finding("note", "driver", text)
        if self._sweep_seconds:
            text = f"a sweep takes {self._sweep_seconds:.2g} s, which SocNav allows for in motion"
            yield Finding("note", "driver", text)

    def _note_habits(self, scan: Scan, clean: CleanScan) -> None:
        ranges, count = scan.ranges, len(scan.ranges)
        self._beams, self._all_beams = len(clean.ranges), self._all_beams + count
        self._trimmed += len(clean.ranges) > count
        self._sweep_seconds = duration_of(scan)
        self._spacing = math.ceil(math.degrees(abs(scan.angle_increment)) / 2)
        reach = scan.range_max if scan.range_max > scan.range_min else math.inf
        for code, found in (
            ("+inf", ranges == np.inf),
            ("NaN", np.isnan(ranges)),
            ("0", ranges == 0),
            ("a code of a few millimetres", (ranges > 0) & (ranges <= _LARGEST_CODE)),
            ("range_max or more", (ranges >= reach) & (ranges < np.inf)),
        ):
            self._codes[code] += int(np.count_nonzero(found))
        (beams,) = np.nonzero((ranges > _LARGEST_CODE) & (ranges < reach))
        points = ranges[beams] * np.exp(1j * (scan.angle_min + scan.angle_increment * beams))
        distances = np.hypot(*clean.mount.locate(points.real, points.imag))
        own = np.count_nonzero(distances < self._sensors.model.robot["radius"])
        self._own_degrees += own * math.degrees(abs(scan.angle_increment))

    def _widest(self, marked: Mask) -> tuple[int, str]:
        """Return the width of the widest run of marked sectors, and where it lies, in words."""
        skipped = ~self._swept & around(marked, self._spacing, np.logical_or)  # by a sparse lidar
        (edges,) = np.nonzero(~(marked | skipped))
        if not len(edges):
            return SECTORS, "all directions"
        widths = np.diff(edges, append=edges[0] + SECTORS) - 1
        width, start = int(widths.max()), int(edges[widths.argmax()])
        return width, f"{width}° around {direction_of(start + (width + 1) / 2)}"


def direction_of(degrees: float) -> str:
    """Describe a bearing in the robot's frame."""
    bearing = round(math.remainder(degrees, 360))
    if abs(bearing) < 5:
        return "straight ahead"
    return f"{abs(bearing)}° to the {'left' if bearing > 0 else 'right'}"
