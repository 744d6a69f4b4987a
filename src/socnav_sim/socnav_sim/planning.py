"""Route planning around obstacles that come from outside a scenario, such as a ROS topic."""

import numpy as np

from socnav_sim.engine.compiler import driver, i64
from socnav_sim.engine.layout.obstacles import add_obstacle, index_edges
from socnav_sim.engine.layout.routes import link_waypoints
from socnav_sim.engine.state import PLANT, WALL, Array, Layout, layout_of
from socnav_sim.errors import UsageError
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.arrays import Capacity, allocate
from socnav_sim.scenario.quantities import MAX_SIZE

MOST_SOLIDS = 2000  # the table of routes grows with the square of this

_BEYOND_CLEARANCE = 0.7  # metres that the grid must cover beyond the clearance, for wide routes


@driver
def _build_layout(layouts: Layout, solids: Array) -> None:
    layout = layout_of(layouts, 0)
    for solid in solids:
        kind = i64(PLANT if solid.round else WALL)
        add_obstacle(layout, kind, solid.x, solid.y, 0.0, solid.yaw, solid.length, solid.width)
    index_edges(layout)
    link_waypoints(layout, 0.0, 0.0, False)


def plan_around(obstacles: Array, clearance: float) -> Layout:
    """Return a batch of one layout, whose routes keep `clearance` metres from the obstacles.

    `obstacles` holds OBSTACLE records of shape (obstacles,). The routes equal those of a simulation
    with the same obstacles in the same order. With no obstacles, every route is straight.
    """
    solids = np.asarray(obstacles)[obstacles["z"] == 0]
    x, y, yaw, length, width = (
        solids[name].astype(float) for name in ("x", "y", "yaw", "length", "width")
    )
    segments = int(np.count_nonzero(width == 0))  # of a map's outline
    if (count := len(solids) - segments) > MOST_SOLIDS:
        raise UsageError(f"obstacles: expected at most {MOST_SOLIDS}, got {count}")
    if not (np.all(np.abs([x, y, yaw, length, width]) <= 10 * MAX_SIZE) and np.all(length >= 0)):
        raise UsageError("obstacles: expected finite poses and sizes that a building can have")
    half = np.hypot(length, width) / 2
    extent = [
        np.ptp([centres - half, centres + half]) if len(solids) else 0.0 for centres in (x, y)
    ]
    capacity = Capacity(
        obstacles=len(solids),
        segments=segments,
        solids=2 * count,  # with no bounds to drop them, a corner may have two waypoints
        perimeter=float(2 * (length + abs(width)).sum()),
        cylinder_area=float((length**2)[solids["round"]].sum()),
        extent=(float(extent[0]), float(extent[1])),
        wall_range=clearance + _BEYOND_CLEARANCE,
        shared=True,
    )
    layouts = allocate(Scenario(), capacity, 1).layouts
    layouts.plan["clearance"] = clearance
    _build_layout(layouts, solids)
    return layouts
