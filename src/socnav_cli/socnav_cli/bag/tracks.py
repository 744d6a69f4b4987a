"""Tracks walking people in recorded scans, for `--tracks`. Points are x + iy."""

import cmath
from collections import deque
from dataclasses import dataclass

import numpy as np

from socnav_rl.ros.policy.forecast import person_sized_clusters
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.tracking import KEPT_FOR, PeopleTracker

_STRIDE = 0.6  # metres within which two clusters are one person's legs
_WALKED = 0.5  # metres that a track must move before it counts as a person
_FIXED_AFTER = 1.0  # seconds without moving, after which a track counts as furniture
_SAME_PLACE = 0.3  # metres within which a standing track counts as that furniture
_MAX_FURNITURE = 200
_STANDING = 0.25  # m/s


@dataclass
class _TrackHistory:
    start: complex
    since: float
    seen_at: float
    walked: bool = False
    fixed: bool = False


class WalkerTracks:
    """Tracks person-sized clusters, and writes a CSV row per scan for each one that has walked."""

    def __init__(self) -> None:
        self._tracker = PeopleTracker()
        self._histories: dict[int, _TrackHistory] = {}
        self._furniture: deque[complex] = deque(maxlen=_MAX_FURNITURE)
        self.csv = bytearray(b"time,id,x,y,vx,vy\n")
        self.positions: list[complex] = []  # in the robot's frame

    def update(self, sensors: SensorCache) -> None:
        """Update the tracks from the latest scan."""
        scan, pose = sensors.clean_scan(), sensors.odometry.pose_at(sensors.scanned)
        mount, seconds = scan.mount.transformed(pose), sensors.scanned / 1e9
        lidar, heading = complex(mount.x, mount.y), cmath.exp(1j * pose.yaw)
        directions = (scan.beams.cos + 1j * scan.beams.sin) * heading
        clusters = person_sized_clusters(lidar, directions, scan.ranges)
        people = _paired([complex(points.mean()) for _, points in clusters])
        detections = [(each.real, each.imag) for each in people]
        if not self._tracker.update(seconds, detections, near=(mount.x, mount.y)):
            return
        axes = np.array([mount.turn(1, 0), mount.turn(0, 1)]).T
        into_scan, self.positions = np.linalg.pinv(axes), []
        sec, nanosec = divmod(sensors.latest["scan"].stamp, 10**9)
        for number, x, y, vx, vy in self._tracker.tracks()[["id", "x", "y", "vx", "vy"]].tolist():
            if self._is_walker(number, complex(x, y), abs(complex(vx, vy)), seconds):
                values = (*into_scan @ (x - mount.x, y - mount.y), *into_scan @ (vx, vy))
                numbers = ",".join(f"{value:.3f}" for value in values)
                self.csv += f"{sec}.{nanosec:09d},{number},{numbers}\n".encode()
                self.positions.append(complex(x - pose.x, y - pose.y) / heading)
        self._histories = {
            number: each
            for number, each in self._histories.items()
            if abs(seconds - each.seen_at) <= KEPT_FOR
        }

    def _is_walker(self, number: int, place: complex, speed: float, seconds: float) -> bool:
        """Return whether a track has walked, and has not since got stuck on known furniture."""
        history = self._histories.setdefault(number, _TrackHistory(place, seconds, seconds))
        history.seen_at = seconds
        history.walked |= abs(place - history.start) > _WALKED
        if not (history.walked or history.fixed) and seconds - history.since > _FIXED_AFTER:
            history.fixed = True
            self._furniture.append(place)
        if not history.walked:
            return False
        return speed > _STANDING or all(abs(place - each) > _SAME_PLACE for each in self._furniture)


def _paired(centres: list[complex]) -> list[complex]:
    """Merge neighbouring clusters that are within a stride of each other."""
    people: list[complex] = []
    single = False
    for centre in centres:
        if single and abs(centre - people[-1]) < _STRIDE:
            people[-1], single = (people[-1] + centre) / 2, False
        else:
            people.append(centre)
            single = True
    return people
