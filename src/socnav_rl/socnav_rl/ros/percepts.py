"""From any robot's messages to the records that fill a Percept."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from socnav_msgs.msg import Obstacle, Obstacles, RobotProfile

from socnav_rl.ros.robot.readings import Scan
from socnav_rl.tasks.navigation.pilot import Pilot
from socnav_sim.engine.geometry import rotate
from socnav_sim.engine.lidar import Beams
from socnav_sim.engine.state import HUMAN, OBSTACLE, ROBOT, TRACK, Array
from socnav_sim.planning import plan_around
from socnav_sim.ros.conversions import PROFILE_FIELDS, Velocity, yaw_of
from socnav_sim.ros.frames import Pose2D

_ON_THE_FLOOR = 0.1  # metres; an obstacle whose underside is lower is in the way
_BODY = ("x", "y", "vx", "vy", "radius")


class Placement(NamedTuple):
    """A geometry_msgs/Transform."""

    x: float
    y: float
    z: float
    qx: float
    qy: float
    qz: float
    qw: float


class Mount(NamedTuple):
    """Where a frame lies in another, from above. Unlike a pose, it can be tilted or upside down."""

    x: float = 0.0
    y: float = 0.0
    x_axis: complex = 1  # their shadows on the floor
    y_axis: complex = 1j

    @classmethod
    def of(cls, placement: Placement) -> "Mount":
        x, y, z, w = placement[3:]
        x_axis = complex(1 - 2 * (y * y + z * z), 2 * (x * y + w * z))
        y_axis = complex(2 * (x * y - w * z), 1 - 2 * (x * x + z * z))
        return cls(placement.x, placement.y, x_axis, y_axis)

    def carried(self, pose: Pose2D) -> "Mount":
        """Return it in the frame in which its parent has `pose`."""
        x, y, _ = pose @ Pose2D(self.x, self.y)
        turn = complex(math.cos(pose.yaw), math.sin(pose.yaw))
        return Mount(x, y, turn * self.x_axis, turn * self.y_axis)

    def turn(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Return vectors in the parent frame."""
        vectors = x * self.x_axis + y * self.y_axis
        return vectors.real, vectors.imag

    def locate(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Return points in the parent frame."""
        x, y = self.turn(x, y)
        return self.x + x, self.y + y


IN_PLACE = Mount()


class Sweep(NamedTuple):
    """A scan in the robot's frame."""

    ranges: NDArray[np.float32]  # +inf for no return, -inf for too close, NaN for no reading
    beams: Beams
    mount: Mount
    min_range: float


class Site(NamedTuple):
    """An Obstacles message."""

    frame: str
    obstacles: Array  # OBSTACLE
    ids: list[int]
    floor: tuple[float, ...]  # its least x and y, then its greatest; zeros if unknown


NOWHERE = Site("", np.zeros(0, OBSTACLE), [], (0.0,) * 4)


@dataclass
class Moment:
    """All that a graph has said about one instant. Poses are in the frame of the site."""

    stamp: int  # nanoseconds
    base: str  # the robot's frame
    profile: RobotProfile
    robots: Array  # ROBOT (1, 1)
    sweep: Sweep
    tracks: Array  # TRACK, in the robot's frame
    humans: Array  # HUMAN: the truth where there is one, else the tracks
    human_ids: Array
    site: Site  # the same object for as long as it holds


def sweep_of(scan: Scan, mount: Mount, angles: tuple[float, float] | None = None) -> Sweep:
    """Read a scan by REP 117. `angles` are its first and its increment, if known more exactly.

    Zero is what many drivers write for a failed reading, so it is no evidence of free space.
    """
    given = np.frombuffer(scan.ranges, np.float32)
    ranges = given.copy()
    if scan.range_max > scan.range_min:
        ranges[given > scan.range_max] = np.inf
    ranges[given < scan.range_min] = -np.inf
    ranges[(given <= 0) & (given > -np.inf)] = np.nan
    first, increment = angles or (scan.angle_min, scan.angle_increment)
    beams, shadows = _beams(len(ranges), first, increment, mount.x_axis, mount.y_axis)
    ranges *= shadows
    return Sweep(ranges, beams, mount, scan.range_min)


@lru_cache(maxsize=16)
def _beams(
    count: int, first: float, increment: float, x_axis: complex, y_axis: complex
) -> tuple[Beams, NDArray[np.float32]]:
    """Return the beams' directions, and the length on the floor of a metre of each."""
    angles = first + increment * np.arange(count)
    directions = np.cos(angles) * x_axis + np.sin(angles) * y_axis
    shadows = np.maximum(abs(directions), 1e-6)
    cos, sin = ((part / shadows).astype(np.float32) for part in (directions.real, directions.imag))
    unused: Any = np.float32(0)  # by all but the simulated lidar
    return Beams(cos, sin, unused, unused), shadows.astype(np.float32)


def tracks_of(people: Array, mount: Mount) -> Array:
    """Return TRACK records of the PERSON records of a frame that has `mount` on the robot."""
    tracks = _bodies(people, mount, TRACK)
    tracks["id"] = people["id"]
    return tracks


def humans_of(people: Array, mount: Mount) -> Array:
    """Return HUMAN records of the PERSON records of a frame that has `mount` on the site."""
    humans = _bodies(people, mount, HUMAN)
    for name in ("group", "activity", "laptop"):
        humans[name] = people[name]
    return humans


def _bodies(people: Array, mount: Mount, kind: np.dtype[np.void]) -> Array:
    """Somebody with no finite position is inactive; an unknown velocity or radius is zero."""
    columns = np.array([*(people[name] for name in _BODY), np.arctan2(people["qz"], people["qw"])])
    bodies, finite = np.zeros(len(people), kind), np.isfinite(columns)
    np.copyto(columns, 0, where=~finite)
    x, y, vx, vy, radius, half_yaw = columns
    yaw = 2 * half_yaw
    if mount is not IN_PLACE:
        (x, y), (vx, vy) = mount.locate(x, y), mount.turn(vx, vy)
        yaw = np.arctan2(*mount.turn(np.cos(yaw), np.sin(yaw))[::-1])
    bodies["x"], bodies["y"], bodies["vx"], bodies["vy"] = x, y, vx, vy
    bodies["yaw"], bodies["radius"], bodies["active"] = yaw, radius, finite[0] & finite[1]
    return bodies


def site_of(message: Obstacles) -> Site:
    rows = []
    for each in message.obstacles:
        centre, size = each.pose.position, each.size
        underside = centre.z - size.z / 2
        z = underside if underside > _ON_THE_FLOOR else 0.0
        pose = centre.x, centre.y, z, yaw_of(each.pose.orientation)
        rows.append((*pose, size.x, size.y, size.z, each.kind, each.shape == Obstacle.CYLINDER))
    ids = [each.id for each in message.obstacles]
    return Site(message.header.frame_id, np.array(rows, OBSTACLE), ids, tuple(message.floor))


def robots_of(profile: RobotProfile) -> Array:
    """Return a batch of one ROBOT record, with a profile's size, limits and sensors."""
    robots = np.zeros((1, 1), ROBOT)
    for name in PROFILE_FIELDS:
        robots[name] = getattr(profile, name)
    robots["active"] = True
    return robots


def note_motion(robots: Array, velocity: Velocity, counted: Pose2D, pose: Pose2D) -> None:
    """Fill in the robot's velocity, its pose by dead reckoning, and its pose on the site."""
    robot = robots[0, 0]
    robot["x"], robot["y"], robot["yaw"] = pose
    robot["forward"], robot["leftward"], robot["yaw_rate"] = velocity
    robot["vx"], robot["vy"] = rotate(
        robot["forward"], robot["leftward"], math.cos(pose.yaw), math.sin(pose.yaw)
    )
    robot["odom_x"], robot["odom_y"], robot["odom_yaw"] = counted


class PerceptFeed:
    """Fills a one-robot `Pilot` from moments, as `NavigationTask` fills one from a simulation."""

    def __init__(self, pilot: Pilot) -> None:
        self.pilot = pilot
        self._planned: tuple[Site | None, float] = None, 0.0

    def fill(self, moment: Moment, modes: Array) -> None:
        clearance = moment.profile.route_clearance
        if moment.site is not self._planned[0] or clearance != self._planned[1]:
            self.pilot.use_layouts(plan_around(moment.site.obstacles, clearance))
            self._planned = moment.site, clearance
        self.sense(moment.robots, moment.profile.tick, moment.sweep, moment.tracks, modes)

    def sense(self, robots: Array, tick: float, sweep: Sweep, tracks: Array, modes: Array) -> None:
        """Fill in all but the obstacles to plan around. `tick` is the unit of the robot's delay."""
        pilot = self.pilot
        pilot.sense(sweep.ranges[None, None], sweep.beams, tracks[None, None])
        pilot.read_robots(robots, tick, modes)
        sense = pilot.senses[0, 0]
        sense["laser_x"], sense["laser_y"] = sweep.mount.x, sweep.mount.y
        sense["min_range"] = sweep.min_range
