"""The route planner: shortest routes over waypoints set just off the obstacles' corners.

A route is two numbers, its current and its last waypoint; the table of distances gives the rest.
`NONE` in place of a waypoint means the goal itself.
"""

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import INFINITY, greater, lesser, norm, shorten
from socnav_sim.engine.layout.obstacles import (
    clearance,
    index_edges,
    inside_outline,
    obstruction,
    passable,
    trace_edges,
)
from socnav_sim.engine.layout.waypoints import SLACK, join_parts, place_waypoints
from socnav_sim.engine.state import NONE, Array, Layout, Record, layout_of, robot_layout_of

# In a graph of more than `_FEW` waypoints, those within `_NEAR` metres are searched first.
_FEW, _NEAR = 256, f32(10.0)


@subroutine
def prepare_routes(layouts: Layout, index: int, floor_x: float, floor_y: float) -> None:
    """Build all that follows from one layout's obstacles: edges, the grid and each route graph."""
    layout = layout_of(layouts, index)
    trace_edges(layout)
    index_edges(layout)
    link_waypoints(layout, floor_x, floor_y, layout.plan.enclosed)
    offset = len(layouts.plan) - len(layouts.obstacles)
    if offset:
        own = robot_layout_of(layouts, index)
        margin, viewer = own.plan.clearance, own.plan.viewer
        layouts.plan[index + offset] = layouts.plan[index]
        own.plan.clearance, own.plan.viewer = margin, viewer
        link_waypoints(own, floor_x, floor_y, own.plan.enclosed)


@subroutine
def link_waypoints(layout: Layout, floor_x: float, floor_y: float, enclosed: bool) -> None:
    """Build the graph, given a point of the floor in use and whether walls enclose its bounds."""
    first = layout.waypoints[0]
    first.x, first.y, first.out_x, first.out_y = floor_x, floor_y, 0.0, 0.0
    plan = layout.plan
    place_waypoints(layout, enclosed)
    for again in range(2):
        _measure_links(layout)
        join_parts(layout)
        _measure_routes(layout)
        if again or plan.waypoint_count == len(layout.waypoints) or _floor_is_joined(layout):
            return
        # No route may pass through the first waypoint, so a copy of it joins what it sees.
        copy = layout.waypoints[plan.waypoint_count]
        copy.x, copy.y, copy.out_x, copy.out_y = floor_x, floor_y, 0.0, 0.0
        plan.waypoint_count += 1


@kernel
def _floor_is_joined(layout: Layout) -> bool:
    """Return whether routes connect all the waypoints that the first one leads to."""
    previous = 0
    for i in range(1, layout.plan.waypoint_count):
        if layout.distances[0, i] < INFINITY:
            if layout.distances[previous, i] == INFINITY:
                return False
            previous = i
    return True


@kernel
def _measure_links(layout: Layout) -> None:
    """Fill the table below its diagonal with the lengths of the straight links."""
    first_margin = _margin_at(layout, layout.waypoints[0].x, layout.waypoints[0].y, 0.0)
    longest = 60.0 if layout.plan.outlined and layout.plan.waypoint_count > _FEW else INFINITY
    for i in range(layout.plan.waypoint_count):
        a, blocker = layout.waypoints[i], i64(NONE)
        layout.distances[i, i] = 0.0
        for j in range(i):
            b = layout.waypoints[j]
            x, y = b.x - a.x, b.y - a.y
            length = norm(x, y)
            # A shortest route bends around corners, so it never meets one head-on from afar.
            head_on = greater(abs(x * a.out_x + y * a.out_y), abs(x * b.out_x + y * b.out_y))
            needless = head_on > 0.75 * length + 0.5 or length > longest
            if j > 0 and needless:
                layout.distances[i, j] = INFINITY
            else:
                margin = layout.plan.clearance if j else first_margin
                blocker = obstruction(layout, a.x, a.y, b.x, b.y, margin, blocker)
                layout.distances[i, j] = length if blocker == NONE else INFINITY


@kernel
def _relax(best: Array, through: Array, extra: float, count: int) -> None:
    for j in range(count):
        best[j] = lesser(through[j] + extra, best[j])


@kernel
def _measure_routes(layout: Layout) -> None:
    """Turn link lengths into route lengths, by Snowball (Planken and others, 2012).

    Waypoints are taken out one by one, their neighbours linked in their place, and put back in the
    opposite order. Those of one wall come together, so few new links arise. No route leads through
    the first, which only marks the floor; its row serves as working space meanwhile.
    """
    count, distances = layout.plan.waypoint_count, layout.distances
    for k in range(count - 1, 0, -1):
        row = distances[k]
        for i in range(1, k):
            if row[i] < INFINITY:
                _relax(distances[i], row, row[i], i)
    links = distances[0]
    for k in range(1, count):
        row = distances[k]
        for i in range(1, k):
            links[i] = row[i]
        for i in range(1, k):
            if links[i] < INFINITY:
                _relax(row, distances[i], links[i], k)
        for i in range(1, k):
            distances[i, k] = row[i]
    for k in range(1, count):
        distances[0, k] = distances[k, 0]


@kernel
def _margin_at(layout: Layout, x: float, y: float, extra: float) -> float:
    """Return the clearance to ask of a link to a point, which may itself be close to a wall."""
    return greater(clearance(layout, x, y, layout.plan.clearance + extra + SLACK) - SLACK, 0.0)


@kernel
def _search_range(layout: Layout, attempt: int) -> float:
    """Return how far to look for waypoints. Among many, the near ones are tried first."""
    return _NEAR if attempt == 0 and layout.plan.waypoint_count > _FEW else INFINITY


@subroutine
def on_floor(layout: Layout, x: float, y: float) -> bool:
    """Return whether a point is joined to the floor in use: not sealed off, nor in an obstacle."""
    if layout.plan.outlined and not inside_outline(layout, x, y):
        return False
    first = layout.waypoints[0]  # which may be as close to a wall as the point itself
    margin = lesser(_margin_at(layout, x, y, 0.0), _margin_at(layout, first.x, first.y, 0.0))
    for attempt in range(1 + (layout.plan.waypoint_count > _FEW)):
        search_range = _search_range(layout, attempt)
        for i in range(layout.plan.waypoint_count):
            waypoint = layout.waypoints[i]
            near = norm(waypoint.x - x, waypoint.y - y) < (0.3 * search_range)
            if (
                near
                and layout.distances[0, i] < INFINITY
                and passable(layout, x, y, waypoint.x, waypoint.y, margin)
            ):
                return True
    return False


@subroutine
def plan_route(
    layout: Layout, remaining: Array, x: float, y: float, goal_x: float, goal_y: float, extra: float
) -> tuple[int, int, float]:
    """Return the shortest route's first and last waypoint and its length, infinite if none.

    Its first leg keeps `extra` metres more than the usual clearance. `remaining` is scratch: two
    rows with an entry for each waypoint.
    """
    start_margin = _margin_at(layout, x, y, extra)
    goal_margin = _margin_at(layout, goal_x, goal_y, extra)
    if passable(layout, x, y, goal_x, goal_y, lesser(start_margin, goal_margin)):
        return NONE, NONE, norm(goal_x - x, goal_y - y)

    count = layout.plan.waypoint_count
    straight, by_route = remaining[0], remaining[1]
    first, shortest, blocker = NONE, INFINITY, i64(NONE)
    for attempt in range(1 + (count > _FEW)):
        search_range = _search_range(layout, attempt)
        for i in range(count):
            straight[i] = by_route[i] = INFINITY
        for i in range(1, count):
            waypoint, margin = layout.waypoints[i], lesser(goal_margin, layout.plan.clearance)
            length = norm(waypoint.x - goal_x, waypoint.y - goal_y)
            if length < search_range:  # neighbouring waypoints are mostly hidden by the same edge
                blocker = obstruction(
                    layout, goal_x, goal_y, waypoint.x, waypoint.y, margin, blocker
                )
                if blocker == NONE:
                    straight[i] = length
                    _relax(by_route, layout.distances[i], length, count)
        for i in range(1, count):
            waypoint = layout.waypoints[i]
            length = norm(waypoint.x - x, waypoint.y - y)
            if length < search_range and length + by_route[i] < shortest:
                blocker = obstruction(layout, x, y, waypoint.x, waypoint.y, start_margin, blocker)
                if blocker == NONE:
                    first, shortest = i, length + by_route[i]
        if first != NONE:
            break

    last, rest = NONE, INFINITY
    for i in range(count if first != NONE else 0):
        if layout.distances[first, i] + straight[i] < rest:
            last, rest = i, layout.distances[first, i] + straight[i]
    return first, last, shortest


@subroutine
def waypoint_after(layout: Layout, current: int, last: int) -> int:
    """Return what follows `current`: the nearest waypoint that is on a shortest way to `last`."""
    if current == last or current == NONE:  # noqa: SIM109
        return NONE
    here, there = layout.distances[current], layout.distances[last]
    best = last
    for i in range(1, layout.plan.waypoint_count):
        on_the_way = here[i] + there[i] <= there[current] * 1.00001
        if on_the_way and there[i] < there[current] and here[i] < here[best]:
            best = i
    return best


@kernel
def position_of(layout: Layout, waypoint: int, goal_x: float, goal_y: float) -> tuple[float, float]:
    """Return where a waypoint of the route to a goal is."""
    if waypoint == NONE:
        return goal_x, goal_y
    return layout.waypoints[waypoint].x, layout.waypoints[waypoint].y


@kernel
def start_route(
    layout: Layout, remaining: Array, walker: Record, goal_x: float, goal_y: float
) -> bool:
    """Send a walker to a goal. If there is no way, change nothing and return False."""
    return start_wide_route(layout, remaining, walker, goal_x, goal_y, 0.0)


@subroutine
def start_wide_route(
    layout: Layout, remaining: Array, walker: Record, goal_x: float, goal_y: float, extra: float
) -> bool:
    """Like `start_route`, with a first leg that keeps `extra` metres more clearance."""
    first, last, length = plan_route(layout, remaining, walker.x, walker.y, goal_x, goal_y, extra)
    if length == INFINITY:
        return False
    walker.goal_x, walker.goal_y = goal_x, goal_y
    walker.waypoint, walker.last_waypoint = first, last
    walker.next_waypoint = waypoint_after(layout, first, last)
    return True


@subroutine
def follow_route(
    layout: Layout, walker: Record, extra: float, squeeze: float, sight: float
) -> bool:
    """Skip to the next waypoint once the way is open. Return False if the way has been lost.

    The way is open if it keeps `extra` more than the usual clearance or, from close to the
    current waypoint, if it keeps `squeeze`. It is lost if even that is not kept within `sight`.
    """
    x, y = position_of(layout, walker.waypoint, walker.goal_x, walker.goal_y)
    if walker.waypoint != NONE:
        next_x, next_y = position_of(layout, walker.next_waypoint, walker.goal_x, walker.goal_y)
        close = norm(x - walker.x, y - walker.y) < 0.5 - extra
        margin = squeeze if close else layout.plan.clearance + extra
        if passable(layout, walker.x, walker.y, next_x, next_y, margin):
            walker.waypoint = walker.next_waypoint
            walker.next_waypoint = waypoint_after(layout, walker.waypoint, walker.last_waypoint)
            return True
    x, y = shorten(x - walker.x, y - walker.y, sight)
    return passable(layout, walker.x, walker.y, walker.x + x, walker.y + y, squeeze)
