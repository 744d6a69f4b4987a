"""The Percept: all that a robot can know. Training and a real robot fill the very same arrays."""

from typing import NamedTuple

import numpy as np

from socnav_sim.engine.compiler import view
from socnav_sim.engine.sensors.lidar import Beams
from socnav_sim.engine.state import Array, Record, record

IN_FLIGHT = 6  # commands that may have been sent and not yet have reached the wheels

# Lengths and velocities are in the robot's frame, x ahead and y to the left.
BODY_FIELDS = (
    "radius",
    "max_speed",
    "max_reverse_speed",
    "max_yaw_rate",
    "max_acceleration",
    "max_yaw_acceleration",
)
EGO_STATE = record(
    **dict.fromkeys(BODY_FIELDS, "f4"),
    holonomic="?",
    period="f4",  # seconds between commands
    delay="f4",  # from a command to its effect
    forward="f4",  # velocity, by odometry
    leftward="f4",
    yaw_rate="f4",
    odom_x="f4",  # pose, by odometry
    odom_y="f4",
    odom_yaw="f4",
    sent=("f4", (IN_FLIGHT, 3)),  # the commands that the limiter let through, the latest first
    goal_x="f4",
    goal_y="f4",
    ahead_x="f4",  # the look-ahead point on the planned path
    ahead_y="f4",
    remaining="f4",  # length of that path
    laser_x="f4",  # where the lidar is mounted
    laser_y="f4",
    min_range="f4",
    sees_legs="?",  # the lidar is so low that a person's body overhangs what it sees
    tracking="?",  # there is a people tracker
)

FINE_SECTORS = 256  # the scan is first reduced to its nearest point in each of these
PAST_STEPS = (2, 5)  # the earlier scans that the observation shows
_RING = max(PAST_STEPS) + 1


class Percepts(NamedTuple):
    """The Percepts of a batch. Each array but `beams` begins (worlds, robots)."""

    ego_states: Array  # EGO_STATE
    scans: Array  # float32 clean ranges: +inf for open ground, -inf for too near, NaN for blind
    beams: Beams  # their directions, in the robot's frame; in order of angle, either way round
    tracks: Array  # TRACK


class Percept(NamedTuple):
    """A view of one robot's part of `Percepts`."""

    ego: Record
    scan: Array
    beams: Beams
    tracks: Array


class ScanStack(NamedTuple):
    """What a robot keeps of its last few scans. Each array begins (worlds, robots)."""

    points: Array  # float32 (ring, 2, FINE_SECTORS): x and y, in the robot's frame of the time
    poses: Array  # float32 (ring, 3): by odometry
    counts: Array  # int64: scans taken in this episode


def allocate_scan_stack(shape: tuple[int, ...], sectors: int) -> ScanStack:
    """Return an empty memory for robots of the given batch shape."""
    return ScanStack(
        np.zeros((*shape, _RING, 2, FINE_SECTORS if sectors else 0), np.float32),
        np.zeros((*shape, _RING, 3), np.float32),
        np.zeros(shape, np.int64),
    )


class PerceptScratch(NamedTuple):
    """Working space for one thread."""

    xs: Array  # float32: a point for each beam
    ys: Array
    sectors: Array  # int32
    squares: Array  # float32
    nearest: Array  # float32 (FINE_SECTORS,)
    keys: Array  # int64


def allocate_percept_scratch(beams: int, people: int) -> PerceptScratch:
    """Return working space for scans of up to that many beams."""
    size = max(beams + 1, FINE_SECTORS)
    xs, ys, squares = np.zeros((3, size), np.float32)
    nearest, keys = np.zeros(FINE_SECTORS, np.float32), np.zeros(people + 1, np.int64)
    return PerceptScratch(xs, ys, np.zeros(size, np.int32), squares, nearest, keys)


@view
def percept_of(percepts: Percepts, world: int, robot: int) -> Percept:
    """Return a view of one robot's Percept."""
    return Percept(
        percepts.ego_states[world, robot],
        percepts.scans[world, robot],
        percepts.beams,
        percepts.tracks[world, robot],
    )
