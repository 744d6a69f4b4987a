"""The 2D lidar.

Rather than follow each beam through the world, it takes each nearby surface in turn and
shortens the beams that point at it. Those loops are dense enough for vector instructions.

Ranges are computed in the lidar's frame at the end of its sweep. Each beam starts from where the
lidar then was, and `flaws.py` turns it by what the robot has turned since.
"""

import math
from typing import NamedTuple

import numpy as np

from socnav_sim.engine.compiler import f32, kernel, view
from socnav_sim.engine.geometry import (
    INFINITY,
    PI,
    TAU,
    bearing,
    cross,
    faces,
    floor,
    greater,
    lesser,
    norm,
    offset_from_edge,
    rotate,
)
from socnav_sim.engine.layout.obstacles import (
    LEG_INSET,
    LEG_RADIUS,
    column_of,
    edge_at,
    edges_in,
    row_of,
)
from socnav_sim.engine.rng import add_noise, uniform
from socnav_sim.engine.sensors.flaws import (
    apply_flaws,
    episode_key,
    has_flaws,
    patch_at,
    visible_within,
)
from socnav_sim.engine.sensors.legs import left_shin, looks_of
from socnav_sim.engine.sensors.poses import compose, inverse, load
from socnav_sim.engine.sensors.timing import lidar_motion
from socnav_sim.engine.state import Array, Layout, Record, World

_FEW_EDGES = 512  # up to here, a plain loop is quicker than the grid
_SEAM = f32(3e-5)  # radians; above the error of `bearing`, so that no beam slips between edges
_OVERHANG = f32(0.12)  # metres; a table's leg stands up to this far from its edge
_NAN = f32(math.nan)


class Beams(NamedTuple):
    """The directions of a lidar's beams, in the robot's frame."""

    cos: Array
    sin: Array
    first: float
    per_radian: float


class LidarMount(NamedTuple):
    """Where a lidar sits on its robot, what it reads close by, and how it turns."""

    x: float
    y: float
    posts: Array  # the range at which each beam meets the robot itself, else +inf
    too_near: float  # the reading below the minimum range: -inf, or +inf
    ages: Array  # the share of a sweep that comes after each beam
    coverage: float  # the share of a turn in which it measures


class PartialScan(NamedTuple):
    """A scan that is being computed, with the lidar's pose."""

    ranges: Array
    beams: Beams
    x: float
    y: float
    cos: float
    sin: float
    range: float
    under_tables: bool
    robot: Record
    key: np.uint64  # of the episode; it decides what is dark
    grazing: float  # the sine of the least angle at which a beam returns from a flat surface
    ages: Array
    moved_x: float  # the lidar's motion during the sweep, in its own frame
    moved_y: float


@kernel
def _beams_between(beams: Beams, low: float, high: float) -> tuple[int, int]:
    first = max(-floor((beams.first - (low - _SEAM)) * beams.per_radian), 0)
    end = min(floor((high + _SEAM - beams.first) * beams.per_radian) + 1, len(beams.cos))
    return first, end


@kernel
def _sector_of(x: float, y: float, radius: float) -> tuple[float, float]:
    """Return the bearing at which a disc begins, and the angle that it fills."""
    half = bearing(math.sqrt(greater(x * x + y * y - radius * radius, 0.0)), radius) + _SEAM
    low = bearing(x, y) - half
    return low + (TAU if low < -PI else 0.0), 2.0 * half


@kernel
def _age_of(sweep: PartialScan, x: float, y: float) -> float:
    """Return the share of the sweep that comes after a point, which is in the lidar's frame."""
    beam = int((bearing(x, y) - sweep.beams.first) * sweep.beams.per_radian)
    return f32(sweep.ages[min(max(beam, 0), len(sweep.ages) - 1)])


@kernel
def _as_passed(sweep: PartialScan, x: float, y: float) -> tuple[float, float]:
    """Return a point as seen from where the lidar was when its beams passed over it."""
    if sweep.moved_x == 0.0 and sweep.moved_y == 0.0:
        return x, y
    age = _age_of(sweep, x, y)
    return x + age * sweep.moved_x, y + age * sweep.moved_y


@kernel
def _shorten(sweep: PartialScan, beam: int, hit: float, returns: bool) -> None:
    index = np.uint64(beam)  # or Numba's check for a negative index prevents vector instructions
    so_far = sweep.ranges[index]
    sweep.ranges[index] = (hit if returns else -hit) if hit < abs(so_far) else so_far


@kernel
def _scan_disc(sweep: PartialScan, x: float, y: float, radius: float, visible: float) -> None:
    x, y = x - sweep.x, y - sweep.y
    farthest = sweep.range + radius
    if x * x + y * y > farthest * farthest:
        return
    x, y = rotate(x, y, sweep.cos, -sweep.sin)
    x, y = _as_passed(sweep, x, y)
    low, width = _sector_of(x, y, radius)
    while low + width >= -PI - _SEAM:  # twice if the disc lies across the seam behind
        first, end = _beams_between(sweep.beams, low, low + width)
        for i in range(first, end):
            along = sweep.beams.cos[i] * x + sweep.beams.sin[i] * y
            aside = cross(sweep.beams.cos[i], sweep.beams.sin[i], x, y)
            chord = radius * radius - aside * aside
            hit = along - math.sqrt(greater(chord, 0.0)) if chord >= 0.0 else INFINITY
            _shorten(sweep, i, greater(hit, 0.0), hit < visible)
        low -= TAU


@kernel
def _visible_within(sweep: PartialScan, edge: Record) -> float:
    if sweep.robot.lidar_dark_share == 0.0:
        return INFINITY
    x, y = edge.x + 0.5 * edge.length * edge.dx, edge.y + 0.5 * edge.length * edge.dy
    return visible_within(sweep.robot, patch_at(sweep.key, x, y))


@kernel
def _scan_edge(sweep: PartialScan, edge: Record) -> None:
    leg = edge.tabletop & sweep.under_tables
    if leg or edge.radius > 0.0:
        x, y = rotate(LEG_INSET, LEG_INSET, edge.dx, edge.dy) if leg else (0.0, 0.0)
        radius = LEG_RADIUS if leg else edge.radius
        _scan_disc(sweep, edge.x + x, edge.y + y, radius, _visible_within(sweep, edge))
        return
    if not faces(edge, sweep.x, sweep.y):
        return
    away_x, away_y = offset_from_edge(edge, sweep.x, sweep.y)
    nearest = norm(away_x, away_y)
    if nearest > sweep.range:
        return
    x, y = rotate(edge.x - sweep.x, edge.y - sweep.y, sweep.cos, -sweep.sin)
    dx, dy = rotate(edge.dx, edge.dy, sweep.cos, -sweep.sin)
    end_x, end_y = _as_passed(sweep, x + edge.length * dx, y + edge.length * dy)
    start_x, start_y = _as_passed(sweep, x, y)
    low, high = bearing(end_x, end_y), bearing(start_x, start_y)
    high += TAU if high < low - 1.0 else 0.0
    offset, drift = cross(x, y, dx, dy), cross(sweep.moved_x, sweep.moved_y, dx, dy)
    nearest -= abs(sweep.moved_x) + abs(sweep.moved_y)
    visible = _visible_within(sweep, edge)
    while high >= -PI - _SEAM:
        first, end = _beams_between(sweep.beams, low, high)
        for i in range(first, end):
            slope = cross(sweep.beams.cos[i], sweep.beams.sin[i], dx, dy)
            hit = greater(abs((offset + sweep.ages[i] * drift) / slope), nearest)
            _shorten(sweep, i, hit, (hit < visible) & (abs(slope) >= sweep.grazing))
        low, high = low - TAU, high - TAU


@kernel
def _when_passed(sweep: PartialScan, body: Record) -> tuple[float, float, float]:
    """Return where a person or a robot was when the beams passed, and how many seconds ago."""
    seconds = sweep.robot.scan_age
    if sweep.robot.scan_duration > 0.0:
        x, y = rotate(body.x - sweep.x, body.y - sweep.y, sweep.cos, -sweep.sin)
        seconds += sweep.robot.scan_duration * _age_of(sweep, x, y)
    return body.x - seconds * body.vx, body.y - seconds * body.vy, seconds


@kernel
def _scan_person(sweep: PartialScan, human: Record, index: int) -> None:
    if norm(human.x - sweep.x, human.y - sweep.y) > sweep.range + 2.0 * human.radius:
        return
    x, y, seconds = _when_passed(sweep, human)
    looks, legs = looks_of(human, index, sweep.key), sweep.robot.sees_legs
    dx, dy, radius = left_shin(human, looks, seconds) if legs else (0.0, 0.0, human.radius)
    for _ in range(1 + legs):
        _scan_disc(sweep, x + dx, y + dy, radius, visible_within(sweep.robot, looks))
        dx, dy = -dx, -dy


@kernel
def _out_of_view(sweep: PartialScan, x: float, y: float, half: float) -> bool:
    """Return whether every beam so far ends short of a square, given its centre and half side."""
    x, y, radius = x - sweep.x, y - sweep.y, 2.0**0.5 * half
    nearest = norm(greater(abs(x) - half, 0.0), greater(abs(y) - half, 0.0))
    if nearest > sweep.range or x * x + y * y <= radius * radius:
        return nearest > sweep.range
    x, y = rotate(x, y, sweep.cos, -sweep.sin)
    low, width = _sector_of(x, y, radius)
    while low + width >= -PI - _SEAM:
        first, end = _beams_between(sweep.beams, low, low + width)
        for i in range(first, end):
            if abs(sweep.ranges[i]) > nearest:
                return False
        low -= TAU
    return True


@kernel
def _scan_block(sweep: PartialScan, layout: Layout, column: int, row: int, size: int) -> None:
    """Scan the edges that may enter a block of cells. Its middle cell lists them all."""
    plan = layout.plan
    entries = edges_in(
        layout, min(max(column, 0), plan.columns - 1), min(max(row, 0), plan.rows - 1)
    )
    x = plan.grid_x + (f32(column) + 0.5) * plan.cell_size
    y = plan.grid_y + (f32(row) + 0.5) * plan.cell_size
    half = 0.5 * f32(size) * plan.cell_size + _OVERHANG
    moved = abs(sweep.moved_x) + abs(sweep.moved_y)
    if len(entries) == 0 or _out_of_view(sweep, x, y, half + moved):
        return
    for i in entries:
        edge = edge_at(layout, i)
        along = 0.5 * edge.length
        across = abs(edge.x + along * edge.dx - x) - along * abs(edge.dx)
        up = abs(edge.y + along * edge.dy - y) - along * abs(edge.dy)
        if greater(across, up) - edge.radius <= half:
            _scan_edge(sweep, edge)


@kernel
def _outwards(turn: int) -> int:
    """Count 0, -1, 1, -2, 2 and so on."""
    return (turn + 1) // 2 * (1 - 2 * (turn % 2))


@kernel
def _scan_by_grid(sweep: PartialScan, layout: Layout) -> None:
    """Visit the blocks of cells in range from the lidar outwards, so that walls hide the rest."""
    plan = layout.plan
    half = int(plan.reach / (2.0**0.5 * plan.cell_size))
    size, own_column, own_row = 2 * half + 1, column_of(plan, sweep.x), row_of(plan, sweep.y)
    left, right = column_of(plan, sweep.x - sweep.range), column_of(plan, sweep.x + sweep.range)
    bottom, top = row_of(plan, sweep.y - sweep.range), row_of(plan, sweep.y + sweep.range)
    columns = (max(own_column - left, right - own_column) + half) // size
    rows = (max(own_row - bottom, top - own_row) + half) // size
    for row_turn in range(2 * rows + 1):
        row = own_row + size * _outwards(row_turn)
        for column_turn in range(2 * columns + 1):
            column = own_column + size * _outwards(column_turn)
            if bottom - half <= row <= top + half and left - half <= column <= right + half:
                _scan_block(sweep, layout, column, row, size)


@view
def _begin_scan(
    world: World, robot: Record, beams: Beams, mount: LidarMount, ranges: Array
) -> PartialScan:
    pose, moved_x, moved_y, grazing = (robot.x, robot.y, robot.yaw), 0.0, 0.0, 0.0
    if robot.scan_duration > 0.0:
        pose = compose(pose, inverse(load(robot.since_scan)))
        back_x, back_y, _ = lidar_motion(inverse(load(robot.sweep_motion)), mount.x, mount.y)
        moved_x, moved_y = -back_x, -back_y
    if robot.lidar_grazing_angle > 0.0:  # the last returns from a wall come and go
        grazing = math.sin(robot.lidar_grazing_angle * uniform(robot, 0.75, 1.25))
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    x, y = rotate(mount.x, mount.y, cos, sin)
    return PartialScan(
        ranges, beams, pose[0] + x, pose[1] + y, cos, sin, robot.lidar_range, robot.sees_table_legs,
        robot, episode_key(world.episode), grazing, mount.ages, moved_x, moved_y,
    )  # fmt: skip


@kernel
def scan(
    world: World, index: int, beams: Beams, mount: LidarMount, ranges: Array, work: Array
) -> None:
    """Fill `ranges` with what one robot's lidar reads, with the special values of REP 117."""
    robot = world.robots[index]
    sweep = _begin_scan(world, robot, beams, mount, ranges)
    for i in range(len(ranges)):
        ranges[i] = INFINITY
    if world.layout.plan.edge_count > _FEW_EDGES:
        _scan_by_grid(sweep, world.layout)
    else:
        for i in range(world.layout.plan.edge_count):
            _scan_edge(sweep, world.layout.edges[i])
    for i in range(len(world.humans)):
        if world.humans[i].active:
            _scan_person(sweep, world.humans[i], i)
    for i in range(len(world.robots)):
        if i != index and world.robots[i].active:
            x, y, _ = _when_passed(sweep, world.robots[i])
            _scan_disc(sweep, x, y, world.robots[i].radius, INFINITY)

    if has_flaws(robot):
        apply_flaws(robot, mount.ages, beams.per_radian, mount.coverage == 1.0, ranges, work)
    add_noise(robot, ranges, robot.lidar_noise)
    nearest, farthest, too_near = robot.lidar_min_range, robot.lidar_range, mount.too_near
    for i in range(len(ranges)):
        # Posts are applied after the noise, which could otherwise move them outside the robot.
        reading = lesser(ranges[i], mount.posts[i])
        ranges[i] = INFINITY if reading > farthest else too_near if reading < nearest else reading
    if robot.blind_width > 0.0:
        cos, sin = math.cos(robot.blind_centre), math.sin(robot.blind_centre)
        edge = math.cos(0.5 * robot.blind_width)
        for i in range(len(ranges)):
            ranges[i] = _NAN if beams.cos[i] * cos + beams.sin[i] * sin > edge else ranges[i]
