"""Building a world's layout at the start of an episode."""

import math

from socnav_sim.engine.compiler import kernel
from socnav_sim.engine.geometry import INFINITY, lesser, obstacle_distance, within
from socnav_sim.engine.layout.building import build_shell
from socnav_sim.engine.layout.furniture import furnish
from socnav_sim.engine.layout.obstacles import add_obstacle, index_edges
from socnav_sim.engine.layout.places import point_near
from socnav_sim.engine.layout.routes import link_waypoints
from socnav_sim.engine.model import OPEN, Model
from socnav_sim.engine.rng import start_stream
from socnav_sim.engine.state import (
    NO_FAULT,
    NO_ROOM_FOR_ROBOT,
    NO_ROOM_FOR_TABLES,
    NONE,
    TABLE,
    Layout,
    Record,
)


@kernel
def fail(episode: Record, fault: int, index: int, total: int) -> None:
    """Record why a reset failed, unless an earlier reason stands."""
    if episode.fault == NO_FAULT:
        episode.fault, episode.fault_index, episode.fault_total = fault, index, total


@kernel
def _floor_point(layout: Layout, episode: Record, building: Record) -> tuple[float, float]:
    """Return a point indoors, clear of what has been built so far."""
    plan, x, y = layout.plan, building.floor_x, building.floor_y
    for _ in range(1000):
        if not math.isnan(x) and not within(plan.notch, x, y):
            gap = INFINITY
            for i in range(plan.obstacle_count):
                gap = lesser(gap, obstacle_distance(layout.obstacles[i], x, y))
            if gap > plan.clearance + 0.02:
                return x, y
        x, y = point_near(plan, episode, 0.0, 0.0, INFINITY)
    fail(episode, NO_ROOM_FOR_ROBOT, 0, 0)
    return x, y


@kernel
def build_layout(layout: Layout, episode: Record, model: Model) -> None:
    """Raise the walls, place the furniture, and prepare the grid and the routes."""
    start_stream(episode, 0)
    layout.plan.obstacle_count = layout.plan.edge_count = 0
    build_shell(layout, episode, model.building[0])
    for given in model.obstacles:
        add_obstacle(
            layout, int(given.kind), given.x, given.y, given.z, given.yaw, given.length, given.width
        )
    x, y = _floor_point(layout, episode, model.building[0])
    kind, placed, wanted = furnish(layout, episode, model, x, y)
    if kind != NONE:
        fail(episode, NO_ROOM_FOR_TABLES + kind - TABLE, placed, wanted)
    index_edges(layout)
    link_waypoints(layout, x, y, model.building[0].shape != OPEN)
