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
COURSE = record(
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
def _remaining(layout: Layout, course: Record) -> float:
    x, y = position_of(layout, course.waypoint, course.goal_x, course.goal_y)
    length = norm(x - course.x, y - course.y)
    if course.waypoint == NONE:
        return length
    last = layout.waypoints[course.last_waypoint]
    length += layout.distances[course.waypoint, course.last_waypoint]
    return f32(length + norm(course.goal_x - last.x, course.goal_y - last.y))


@kernel
def _follow(layout: Layout, course: Record) -> bool:
    squeeze = lesser(course.radius + MARGIN + 0.02, layout.plan.clearance)
    return follow_route(layout, course, _EXTRA_MARGIN, squeeze)


@kernel
def _plan(layout: Layout, scratch: Array, course: Record, length: float) -> None:
    """Replan with and without the extra margin, and switch if that beats the current `length`.

    Switching for a smaller gain would make the robot oscillate between two routes.
    """
    kept = course.waypoint, course.next_waypoint, course.last_waypoint
    for margin in (_EXTRA_MARGIN, 0.0):
        if start_wide_route(layout, scratch, course, course.goal_x, course.goal_y, margin):
            _follow(layout, course)
            if _remaining(layout, course) < length - _MIN_GAIN:
                kept = course.waypoint, course.next_waypoint, course.last_waypoint
                length = _remaining(layout, course)
    course.waypoint, course.next_waypoint, course.last_waypoint = kept


@kernel
def guide(layout: Layout, scratch: Array, course: Record, look_ahead: float, sense: Record) -> None:
    """Fill in the path to the goal. If none is found, keep the last one, or else head straight."""
    if course.age == 0:
        course.waypoint = course.next_waypoint = course.last_waypoint = NONE
    on_course = course.age > 0 and _follow(layout, course)
    if not on_course or course.age % _REPLAN_STEPS == 0:
        _plan(layout, scratch, course, _remaining(layout, course) if on_course else INFINITY)
    course.age += 1
    cos, sin = math.cos(course.yaw), math.sin(course.yaw)
    # The look-ahead point stops at the next corner, so that the straight line to it is always free.
    x, y = position_of(layout, course.waypoint, course.goal_x, course.goal_y)
    x, y = shorten(x - course.x, y - course.y, look_ahead)
    sense.ahead_x, sense.ahead_y = rotate(x, y, cos, -sin)
    sense.goal_x, sense.goal_y = rotate(
        course.goal_x - course.x, course.goal_y - course.y, cos, -sin
    )
    sense.remaining = _remaining(layout, course)
