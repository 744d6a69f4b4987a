"""The global planner: a robot's route, its look-ahead point, and the distance that is left."""

import math

from socnav_rl.tasks.navigation.limiter import MARGIN
from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.geometry import INFINITY, lesser, norm, rotate, shorten
from socnav_sim.engine.layout.routes import follow_route, position_of, start_wide_route
from socnav_sim.engine.state import NONE, Array, Layout, Record, record

_MIN_GAIN = f32(0.7)  # metres by which a new route must be shorter than the current one
_REPLAN_STEPS = 20
_EXTRA_MARGIN = f32(0.2)  # metres, where there is room, so that the limiter need not slow it

# A robot's localised pose and goal in the map's frame, and its place on the route between them.
ROUTE = record(
    x="f4",
    y="f4",
    yaw="f4",
    radius="f4",
    goal_x="f4",
    goal_y="f4",
    waypoint="i4",
    next_waypoint="i4",
    last_waypoint="i4",
    age="i4",  # steps since the plan was made; set it to 0 for a new goal or map
)


@kernel
def _remaining(layout: Layout, route: Record) -> float:
    x, y = position_of(layout, route.waypoint, route.goal_x, route.goal_y)
    length = norm(x - route.x, y - route.y)
    if route.waypoint == NONE:
        return length
    last = layout.waypoints[route.last_waypoint]
    length += layout.distances[route.waypoint, route.last_waypoint]
    return f32(length + norm(route.goal_x - last.x, route.goal_y - last.y))


@kernel
def _follow(layout: Layout, route: Record) -> bool:
    squeeze = lesser(route.radius + MARGIN + 0.02, layout.plan.clearance)
    return follow_route(layout, route, _EXTRA_MARGIN, squeeze, INFINITY)


@kernel
def _plan(layout: Layout, scratch: Array, route: Record, length: float) -> None:
    """Replan with and without the extra margin, and switch if that beats the current `length`.

    Switching for a smaller gain would make the robot oscillate between two routes.
    """
    kept = route.waypoint, route.next_waypoint, route.last_waypoint
    for margin in (_EXTRA_MARGIN, 0.0):
        if start_wide_route(layout, scratch, route, route.goal_x, route.goal_y, margin):
            _follow(layout, route)
            if _remaining(layout, route) < length - _MIN_GAIN:
                kept = route.waypoint, route.next_waypoint, route.last_waypoint
                length = _remaining(layout, route)
    route.waypoint, route.next_waypoint, route.last_waypoint = kept


@kernel
def guide(layout: Layout, scratch: Array, route: Record, look_ahead: float, ego: Record) -> None:
    """Fill in the path to the goal. If none is found, keep the last one, or else head straight."""
    if route.age == 0:
        route.waypoint = route.next_waypoint = route.last_waypoint = NONE
    on_route = route.age > 0 and _follow(layout, route)
    if not on_route or route.age % _REPLAN_STEPS == 0:
        _plan(layout, scratch, route, _remaining(layout, route) if on_route else INFINITY)
    route.age += 1
    cos, sin = math.cos(route.yaw), math.sin(route.yaw)
    # The look-ahead point stops at the next corner, so that the straight line to it is always free.
    x, y = position_of(layout, route.waypoint, route.goal_x, route.goal_y)
    x, y = shorten(x - route.x, y - route.y, look_ahead)
    ego.ahead_x, ego.ahead_y = rotate(x, y, cos, -sin)
    ego.goal_x, ego.goal_y = rotate(route.goal_x - route.x, route.goal_y - route.y, cos, -sin)
    ego.remaining = _remaining(layout, route)
