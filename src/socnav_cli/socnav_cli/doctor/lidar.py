"""Checks of what the lidar sees, and notes on its driver's quirks. Needs no ROS."""

import math
from collections import Counter, deque
from collections.abc import Iterator

import numpy as np

from socnav_cli.doctor.findings import Finding
from socnav_rl.ros.guard.monitor import ScanMonitor
from socnav_rl.ros.guard.scan_grid import SECTORS, Mask, around, sector_of
from socnav_rl.ros.guard.surfaces import RELIABLE
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.readings import Scan
from socnav_rl.ros.robot.scans import CleanScan, duration_of

_MIN_EMPTY_WIDTH = 45  # degrees
_MIN_WALL_WIDTH = 20  # degrees
_LARGEST_CODE = 0.02  # metres; drivers use smaller ranges as error codes
_SCANS_COMPARED = 100


class LidarChecks:
    """Call `add` once for each scan that the monitor has checked. A sector is one degree."""

    def __init__(self, sensors: SensorCache, monitor: ScanMonitor) -> None:
        self._sensors, self._monitor = sensors, monitor
        self.scans = self._repeats = self._trimmed = self._beams = self._all_beams = 0
        self._recent: deque[int] = deque(maxlen=_SCANS_COMPARED)
        self._codes: Counter[str] = Counter()
        self._sweep_seconds = self._own_degrees = 0.0
        self._spacing = 1  # half of the angle between two beams, in sectors
        self._swept, self._returned = np.zeros((2, SECTORS), np.bool_)
        self._covered, self._mapped = np.zeros((2, SECTORS), np.intp)  # counts of scans

    @property
    def summary(self) -> str:
        missing = self._codes.total() / self._all_beams
        return f"The scan has {self._beams} beams, and {missing:.0%} of them have no return."

    def add(self, scan: Scan, clean: CleanScan) -> None:
        self.scans += 1
        self._count_quirks(scan, clean)
        key = hash(scan.ranges.tobytes())
        self._repeats += key in self._recent and bool(np.isfinite(clean.ranges).any())
        self._recent.append(key)

        sectors, memory = sector_of(clean.beams.cos + 1j * clean.beams.sin), self._monitor.memory
        self._swept[sectors] = True
        self._returned[sectors[clean.ranges != np.inf]] = True
        self._covered += memory.covered
        completed = self._monitor.scan
        if self._monitor.map and completed and len(completed.ranges) == len(clean.ranges):
            filled = (clean.ranges == np.inf) & (completed.ranges < RELIABLE * clean.max_range)
            self._mapped[sectors[filled & (memory.ranges[sectors] == np.inf)]] += 1

    def check(self, open_ground: bool, frozen: bool) -> Iterator[Finding]:
        """Check the scans so far. `frozen` is whether they are already reported as frozen."""
        name = self._sensors.source.name("scan")
        if self._repeats > self.scans / 4 and not frozen:
            text = (
                f"{self._repeats} of {self.scans} scans on {name} repeat an earlier one exactly, "
                "with a new stamp. Only a simulator without noise should do that."
            )
            fix = "On a real robot, restart the lidar's driver and any filter or bridge after it."
            yield Finding("warning", "lidar", text, fix)
        if scans := self._covered.max():
            text = (
                f"A surface vanished from {self._widest(self._covered > scans / 2)[1]} in {scans} "
                f"of {self.scans} scans. Meanwhile the guard does not drive in that direction."
            )
            fix = "Check that nothing covers the lidar, and look for glass or black surfaces there."
            yield Finding("warning", "lidar", text, fix)
        width, where = self._widest(self._mapped > self.scans / 4)
        if width >= _MIN_WALL_WIDTH:
            text = (
                f"The map has walls where {name} has no return, in {where}. The guard treats them "
                "as obstacles."
            )
            fix = (
                "Unless they are glass, check that nothing covers the lidar, that the robot is "
                "localised, and that the map is up to date."
            )
            yield Finding("warning", "map", text, fix)
        width, where = self._widest(self._swept & ~self._returned)
        if width >= _MIN_EMPTY_WIDTH and not open_ground:
            text = f"There was never a return in {where}. The guard treats that as free space."
            fix = "Check that nothing covers the lidar there. If nothing is in range, ignore this."
            yield Finding("warning", "lidar", text, fix)

    def driver_notes(self) -> Iterator[str]:
        """Describe the driver's quirks that SocNav corrects for."""
        codes = [code for code, count in self._codes.most_common() if count]
        if set(codes) - {"+inf"}:
            yield f"SocNav reads these values from the driver as no return: {', '.join(codes)}."
        if self._trimmed:
            yield "The driver trims scans to their outermost returns. The rest counts as no return."
        if (degrees := self._own_degrees / self.scans) >= 1:
            yield (
                f"{degrees:.0f}° of the returns lie within the robot's radius. Those well inside "
                "it count as parts of the robot, not as obstacles."
            )
        if self._sweep_seconds:
            yield f"A sweep takes {self._sweep_seconds:.2g} s. SocNav corrects it for motion."

    def _count_quirks(self, scan: Scan, clean: CleanScan) -> None:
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
        return width, f"{width}° around {_describe_bearing(start + (width + 1) / 2)}"


def _describe_bearing(degrees: float) -> str:
    """Describe a bearing in the robot's frame."""
    bearing = round(math.remainder(degrees, 360))
    if abs(bearing) < 5:
        return "straight ahead"
    return f"{abs(bearing)}° to the {'left' if bearing > 0 else 'right'}"
