"""What a real lidar makes of true ranges: it turns with the robot, loses beams and mixes others.

Until `apply_flaws` has run, a negative range is a surface that hides what is behind it, but sends
no light back.
"""

import numpy as np

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import INFINITY, clamp, floor, greater, lesser
from socnav_sim.engine.rng import draw, scramble
from socnav_sim.engine.state import Array, Record

_PATCH = f32(2.0)  # metres; surfaces whose middles lie in one such square are equally dark
_EDGE = f32(0.15)  # metres by which a neighbouring beam must go farther, beside an object's edge
_LONGEST_MIX = f32(2.0)  # metres behind an edge within which a mixed pixel lies


@kernel
def episode_key(episode: Record) -> np.uint64:
    """Return random bits that stay the same through an episode, and draw on no stream."""
    return scramble(scramble(episode.seed) + np.uint64(episode.number))


@kernel
def patch_at(key: np.uint64, x: float, y: float) -> np.uint64:
    """Return the random bits of the place where a surface stands."""
    column, row = floor(x * (1.0 / _PATCH) + 0.37), floor(y * (1.0 / _PATCH) + 0.37)
    return scramble(key ^ np.uint64((column + 2**20) * 2**32 + row + 2**20))


@kernel
def visible_within(robot: Record, bits: np.uint64) -> float:
    """Return the range within which a surface with these random bits gives a return."""
    dark = f32(np.int32(bits >> np.uint64(48))) < 65536.0 * robot.lidar_dark_share
    return robot.lidar_dark_range if dark else INFINITY


@kernel
def has_flaws(robot: Record) -> bool:
    """Return whether `apply_flaws` would change anything."""
    lost = robot.lidar_dropout + robot.lidar_edge_dropout + robot.lidar_mixed_pixels
    unseen = robot.lidar_grazing_angle + robot.lidar_dark_share
    return bool(lost + unseen > 0.0 or robot.sweep_motion[2] != 0.0)


@kernel
def _hash(bits: np.uint32) -> np.uint32:
    """Hash 32 bits, which vector instructions can (MurmurHash3's last stage)."""
    bits = np.uint32((bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    bits = np.uint32((bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(bits ^ (bits >> np.uint32(16)))


@subroutine
def apply_flaws(
    robot: Record, ages: Array, per_radian: float, all_round: bool, ranges: Array, work: Array
) -> None:
    """Change true ranges, whose directions are those at the sweep's end, into measured ones.

    `ages` has the share of the sweep that comes after each beam. `work` has two more entries.
    """
    count, turn = len(ranges), robot.sweep_motion[2] * per_radian
    if turn == 0.0:
        for i in range(count):
            work[i + 1] = ranges[i]
    else:
        # Two loops, so that the first becomes vector instructions.
        whole = f32(count)
        for i in range(count):
            place = f32(np.int32(i)) + 0.5 - ages[i] * turn
            place += (whole if place < 0.0 else -whole if place >= whole else 0.0) * f32(all_round)
            work[i + 1] = clamp(place, 0.0, whole - 1.0)
        for i in range(count):
            work[i + 1] = ranges[np.uint32(np.int32(work[i + 1]))]
    work[0], work[count + 1] = work[count if all_round else 1], work[1 if all_round else count]

    first, dropout = np.uint32(draw(robot)), robot.lidar_dropout
    at_edge, mixed = dropout + robot.lidar_edge_dropout, robot.lidar_mixed_pixels
    for i in range(count):
        bits = _hash(np.uint32(first + np.uint32(i)))
        chance = f32(np.int32(bits >> np.uint32(16))) * (1.0 / 65536.0)
        share = f32(np.int32(bits & np.uint32(0xFFFF))) * (1.0 / 65536.0)
        reading, behind = work[i + 1], greater(abs(work[i]), abs(work[i + 2]))
        edge = behind > reading + _EDGE
        lost = (reading < 0.0) | (chance < (at_edge if edge else dropout))
        mixes = edge & (behind < robot.lidar_range) & (1.0 - chance <= mixed)
        reading += share * lesser(behind - reading, _LONGEST_MIX) if mixes else 0.0
        ranges[i] = INFINITY if lost else reading
