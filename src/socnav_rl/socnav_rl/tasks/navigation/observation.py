"""The observation: one flat vector, made from a Percept and the memory of earlier ones."""

import math

import numpy as np

from socnav_rl.tasks.navigation.percept import FINE_SECTORS, PAST_STEPS, Percept, PerceptScratch
from socnav_sim.engine.compiler import f32, i64, kernel
from socnav_sim.engine.crowd.neighbours import index_of, insert_key, sort_key
from socnav_sim.engine.geometry import (
    INFINITY,
    PI,
    TAU,
    bearing,
    clamp,
    greater,
    lesser,
    norm,
    rotate,
    unit,
)
from socnav_sim.engine.state import Array, Record

OWN = (
    "forward",
    "leftward",
    "yaw_rate",
    "sent_forward",
    "sent_leftward",
    "sent_yaw_rate",
    "radius",
    "max_speed",
    "max_yaw_rate",
    "max_acceleration",
    "delay",
    "tracking",
)
WAY = (
    "ahead_cos",
    "ahead_sin",
    "ahead_distance",
    "goal_cos",
    "goal_sin",
    "goal_distance",
    "remaining",
)
PERSON = ("present", "x", "y", "vx", "vy", "gap")
FRAMES = 1 + len(PAST_STEPS)
LIMIT = f32(20.0)  # every value is clamped to this magnitude
BLIND = f32(-1.0)

_FAR = f32(1e4)  # where a sector with no return puts its point
_BLIND = f32(2e4)  # and one with no reading
_HEAD = len(OWN) + len(WAY)


def observation_layout(sectors: int, people: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each part of the vector, in order."""
    return {
        "own": (len(OWN),),
        "way": (len(WAY),),
        "scan": (FRAMES, sectors),
        "people": (people, len(PERSON)),
    }


@kernel
def _classify(scratch: PerceptScratch, count: int, sectors: int) -> None:
    """Find each point's sector and squared distance. Sector 0 begins straight behind."""
    per_radian, last = f32(sectors) / TAU, f32(sectors - 1)
    for i in range(count):
        x, y = scratch.xs[i], scratch.ys[i]
        # The offset keeps the beams of common lidars off the boundaries, where rounding decides.
        scratch.sectors[i] = np.int32(lesser((bearing(x, y) + PI + 1e-3) * per_radian, last))
        scratch.squares[i] = x * x + y * y


@kernel
def _reduce_scan(percept: Percept, scratch: PerceptScratch, points: Array) -> None:
    """Keep the nearest point of each fine sector, about the robot's centre."""
    ego, count = percept.ego, len(percept.scan)
    for i in range(count):
        reading = percept.scan[i]
        reach = clamp(reading, ego.min_range, _FAR) if reading == reading else _BLIND
        scratch.xs[i] = ego.laser_x + reach * percept.beams.cos[i]
        scratch.ys[i] = ego.laser_y + reach * percept.beams.sin[i]
    _classify(scratch, count, FINE_SECTORS)
    for sector in range(FINE_SECTORS):
        scratch.nearest[sector], points[0, sector], points[1, sector] = INFINITY, _BLIND, 0.0
    for i in range(count):
        hit = np.uint32(scratch.sectors[i])
        if scratch.squares[i] < scratch.nearest[hit]:
            scratch.nearest[hit] = scratch.squares[i]
            points[0, hit], points[1, hit] = scratch.xs[i], scratch.ys[i]


@kernel
def _write_frame(
    ego: Record, scratch: PerceptScratch, points: Array, pose: Array, frame: Array
) -> None:
    """Write how close each sector's nearest point is, as seen from where the robot is now."""
    cos, sin = math.cos(ego.odom_yaw), math.sin(ego.odom_yaw)
    from_x, from_y = rotate(pose[0] - ego.odom_x, pose[1] - ego.odom_y, cos, -sin)
    cos, sin = math.cos(pose[2] - ego.odom_yaw), math.sin(pose[2] - ego.odom_yaw)
    xs, ys = points[0], points[1]
    for i in range(FINE_SECTORS):
        x, y = rotate(xs[i], ys[i], cos, sin)
        scratch.xs[i], scratch.ys[i] = from_x + x, from_y + y
    _classify(scratch, FINE_SECTORS, len(frame))
    for sector in range(len(frame)):
        frame[sector] = INFINITY
    for i in range(FINE_SECTORS):
        hit = np.uint32(scratch.sectors[i])
        frame[hit] = lesser(scratch.squares[i], frame[hit])
    for sector in range(len(frame)):
        distance = math.sqrt(frame[sector])
        closeness = 1.0 / (1.0 + greater(distance - ego.radius, 0.0))
        frame[sector] = (
            BLIND if distance > 1.5 * _FAR else closeness if distance < 0.5 * _FAR else 0.0
        )


@kernel
def _write_way(row: Array, x: float, y: float) -> None:
    row[0], row[1] = unit(x, y)
    row[2] = norm(x, y)


@kernel
def _write_people(percept: Percept, keys: Array, rows: Array) -> None:
    """List the nearest tracked people, nearest first."""
    width, count = len(PERSON), 0
    for i in range(len(percept.tracks)):
        track = percept.tracks[i]
        if track.active:
            count = insert_key(
                keys, count, len(rows) // width, sort_key(track.x**2 + track.y**2, i)
            )
    for i in range(len(rows)):
        rows[i] = 0.0
    for i in range(count):
        track, row = percept.tracks[index_of(keys[i])], rows[width * i :]
        row[0], row[1], row[2], row[3], row[4] = 1.0, track.x, track.y, track.vx, track.vy
        row[5] = norm(track.x, track.y) - track.radius - percept.ego.radius


@kernel
def observe(
    percept: Percept,
    scratch: PerceptScratch,
    points: Array,
    poses: Array,
    taken: int,
    sectors: int,
    out: Array,
) -> None:
    """Write the observation, and store the scan; `taken` scans are stored already."""
    ego = percept.ego
    out[0], out[1], out[2] = ego.forward, ego.leftward, ego.yaw_rate
    out[3], out[4], out[5] = ego.sent[0, 0], ego.sent[0, 1], ego.sent[0, 2]
    out[6], out[7], out[8] = ego.radius, ego.max_speed, ego.max_yaw_rate
    out[9], out[10], out[11] = ego.max_acceleration, ego.delay, ego.tracking
    _write_way(out[12:], ego.ahead_x, ego.ahead_y)
    _write_way(out[15:], ego.goal_x, ego.goal_y)
    out[18] = ego.remaining

    if sectors:
        now = taken % len(poses)
        _reduce_scan(percept, scratch, points[now])
        poses[now, 0], poses[now, 1], poses[now, 2] = ego.odom_x, ego.odom_y, ego.odom_yaw
        for frame in range(FRAMES):
            slot = max(taken - (i64(PAST_STEPS[frame - 1]) if frame else 0), 0) % len(poses)
            start = _HEAD + frame * sectors
            _write_frame(ego, scratch, points[slot], poses[slot], out[start : start + sectors])
    _write_people(percept, scratch.keys, out[_HEAD + FRAMES * sectors :])
    for i in range(len(out)):
        out[i] = clamp(out[i], -LIMIT, LIMIT)
