"""Route planning around obstacles that come from outside a scenario, such as a ROS topic."""

import numpy as np

from socnav_sim.engine.compiler import driver
from socnav_sim.engine.layout.routes import prepare_routes
from socnav_sim.engine.state import ROBOT_ROUTES, Array, Layout
from socnav_sim.errors import UsageError
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.arrays import Capacity, allocate
from socnav_sim.scenario.quantities import MAX_SIZE

MOST_SOLIDS = 2000  # the table of routes grows with the square of this

_BEYOND_CLEARANCE = 0.7  # metres that the grid must cover beyond the clearance, for wide routes


@driver
def _build_routes(layouts: Layout, floor_x: float, floor_y: float) -> None:
    prepare_routes(layouts, 0, floor_x, floor_y)


def build_routes(layouts: Layout, obstacles: Array, floor_x: float, floor_y: float) -> None:
    """Put obstacles into a batch of one layout, and build its routes from a point of its floor."""
    layouts.obstacles[0, : len(obstacles)] = obstacles
    layouts.plan["obstacle_count"] = len(obstacles)
    _build_routes(layouts, np.float32(floor_x), np.float32(floor_y))


def plan_around(obstacles: Array, clearance: float) -> Layout:
    """Return a batch of one layout, whose routes keep `clearance` metres from the obstacles.

    `obstacles` holds OBSTACLE records of shape (obstacles,). The routes equal those of a simulated
    robot with the same obstacles in the same order. With none, every route is straight.
    """
    solids = np.asarray(obstacles)[(obstacles["z"] == 0) & ~obstacles["unmapped"]]
    solids["overhead"] &= ~solids["round"]  # only a box has legs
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
        legs=4 * int(solids["overhead"].sum()),
        perimeter=float(2 * (length + abs(width)).sum()),
        cylinder_area=float((length**2)[solids["round"]].sum()),
        extent=(float(extent[0]), float(extent[1])),
        wall_range=clearance + _BEYOND_CLEARANCE,
        shared=True,
    )
    layouts = allocate(Scenario(), capacity, 1).layouts
    layouts.plan["clearance"], layouts.plan["viewer"] = clearance, ROBOT_ROUTES
    build_routes(layouts, solids, 0.0, 0.0)
    return layouts
