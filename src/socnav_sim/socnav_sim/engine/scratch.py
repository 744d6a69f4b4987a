"""Scratch arrays for the stages, which allocate nothing themselves. Each thread has its own."""

from typing import NamedTuple

import numpy as np

from socnav_sim.engine.state import Array, Record, State, record

LANES = 16  # short loops are padded to a multiple of this, so that they run as vector instructions
MAX_NEIGHBOURS = 64
MAX_WALLS = 64  # the nearest edges that one person avoids at once

# A person as the others saw them at the start of the step.
BODY = record(
    x="f4",
    y="f4",
    vx="f4",
    vy="f4",
    radius="f4",
    share="f4",  # of the avoidance effort that falls to whoever meets them
    onward_x="f4",  # as in HUMAN
    onward_y="f4",
    search_radius="f4",
    index="i4",
)

# Permits the velocities to the left of the line through (x, y) with unit direction (dx, dy).
LINE = record(x="f4", y="f4", dx="f4", dy="f4")

GRID = record(x="f4", y="f4", columns_per_metre="f4", rows_per_metre="f4", columns="i4", rows="i4")


class Scratch(NamedTuple):
    """Temporary arrays. Nothing in them is kept from one world's step to the next."""

    grid: Record  # GRID (1,): the cells into which people are sorted
    cell_starts: Array  # int32: where each cell begins in `bodies`
    bodies: Array  # BODY
    candidates: Array  # int64: sort keys of possible neighbours
    neighbours: Array  # int64: sort keys of the nearest bodies
    columns: Array  # float32 (9 * MAX_NEIGHBOURS,): their fields, each in a run of its own
    walls: Array  # int64: sort keys of the nearest edges
    ranges: Array  # float32 (beams + 2,), for the lidar
    lines: Array  # LINE
    projected: Array  # LINE
    remaining: Array  # float32 (2, waypoints), for the planner


def allocate_scratch(state: State) -> Scratch:
    """Return scratch arrays that are large enough for any one world of `state`."""
    people = state.humans.shape[1]
    lines = MAX_NEIGHBOURS + MAX_WALLS + state.robots.shape[1] + 2  # two limit a turn
    return Scratch(
        grid=np.zeros(1, GRID),
        cell_starts=np.zeros(2 * people + 8, np.int32),
        bodies=np.zeros(people, BODY),
        candidates=np.zeros(people + LANES, np.int64),
        neighbours=np.zeros(MAX_NEIGHBOURS + 1, np.int64),
        columns=np.ones(9 * MAX_NEIGHBOURS, np.float32),
        walls=np.zeros(MAX_WALLS + 1, np.int64),
        ranges=np.zeros(state.scans.shape[2] + 2, np.float32),
        lines=np.zeros(lines, LINE),
        projected=np.zeros(lines, LINE),
        remaining=np.zeros((2, state.layouts.waypoints.shape[1]), np.float32),
    )
