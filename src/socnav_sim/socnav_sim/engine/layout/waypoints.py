"""Placing the route graph's waypoints off obstacles' corners, and bridging narrow gaps."""

import math

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import INFINITY, PI, cross, greater, norm, offset_from_edge, rotate
from socnav_sim.engine.layout.obstacles import (
    berth,
    clearance,
    counts,
    edge_at,
    edges_near,
    indoors,
    obstruction,
    passable,
)
from socnav_sim.engine.state import NONE, WAYPOINTS, Layout, Record

SLACK = f32(0.01)  # keeps a route along a wall from failing on rounding
_EXTRA_CLEARANCE = f32(0.25)  # metres kept from a corner, where there is space
_OCTAGON = f32(1 / math.cos(math.pi / 8))  # from centre to corner, around a unit circle
_SQUARE = f32(math.sqrt(2))
_THIN = f32(0.05)  # a cylinder of less radius, such as a table's leg, gets a square of waypoints

_NARROW = f32(0.3)  # metres to spare, below which a gap may need waypoints of its own
_APPROACH = f32(0.6)  # how far before and after the gap those stand, where there is room
_NEARBY = f32(4.0)  # how far they look for the parts that they would join


@kernel
def place_waypoints(layout: Layout, enclosed: bool) -> None:
    """Set all waypoints except the first. If `enclosed`, only those within the floor's bounds."""
    plan = layout.plan
    plan.spacing = 0.0
    while True:
        plan.waypoint_count = 1
        for i in range(plan.edge_count):
            edge = layout.edges[i]
            if edge.ignored_by & (plan.viewer | WAYPOINTS):
                continue
            if edge.radius > 0.0:
                thin = edge.radius < _THIN
                for side in range(i64(thin), 8, 1 + thin):
                    angle = 0.25 * PI * f32(side)
                    out_x, out_y = math.cos(angle), math.sin(angle)
                    if thin:
                        out_x, out_y = rotate(out_x, out_y, edge.dx, edge.dy)
                    stretch = _SQUARE if thin else _OCTAGON
                    _add_waypoint(layout, edge, out_x, out_y, stretch, enclosed)
            elif edge.convex_end:
                _add_corner(layout, edge, enclosed)
        if plan.waypoint_count < len(layout.waypoints) or not plan.outlined or plan.spacing > 20.0:
            break
        plan.spacing = greater(1.5 * plan.spacing, 0.45)  # a vast map gets fewer


@kernel
def _add_corner(layout: Layout, edge: Record, enclosed: bool) -> None:
    """Round a corner with one waypoint; with two if it is sharp, or the gap has no room for one."""
    turn = math.atan2(
        abs(cross(edge.dx, edge.dy, edge.next_dx, edge.next_dy)),
        edge.dx * edge.next_dx + edge.dy * edge.next_dy,
    )
    for attempt in range(turn > 1.8, 3 if turn > 1.0 else 1):
        angle = turn * (0.5 if attempt == 0 else 0.5 * f32(attempt) - 0.25) - 0.5 * PI
        out_x, out_y = rotate(edge.dx, edge.dy, math.cos(angle), math.sin(angle))
        stretch = 1.0 / math.cos(turn * (0.25 if attempt else 0.5))
        if _add_waypoint(layout, edge, out_x, out_y, stretch, enclosed) and not attempt:
            return


@kernel
def _reuse_waypoint(
    layout: Layout, x: float, y: float, out_x: float, out_y: float, gap: float
) -> bool:
    """Return whether a nearby waypoint can serve instead, as at a map's jagged corners.

    Links that meet a corner head-on are left out, so the two must face the same way, which the
    sides of a door do not. When waypoints run short they may differ, and the shared one loses its
    direction.
    """
    plan = layout.plan
    apart = greater(plan.spacing, 0.3) * (1.0 if gap > plan.clearance + 0.1 else 0.4)
    for i in range(1, plan.waypoint_count * plan.outlined):
        other = layout.waypoints[i]
        alike = other.out_x * out_x + other.out_y * out_y > 0.7
        near = (other.x - x) ** 2 + (other.y - y) ** 2 < apart * apart
        if near and (alike or plan.spacing > 0.0):
            if not alike:
                other.out_x = other.out_y = 0.0
            return True
    return False


@subroutine
def _add_waypoint(
    layout: Layout, edge: Record, out_x: float, out_y: float, stretch: float, enclosed: bool
) -> bool:
    """Add a waypoint off the end of an edge, as far out as there is room; return whether there is.

    `stretch` puts it at the corner of a polygon whose sides keep that distance.
    """
    plan = layout.plan
    corner_x, corner_y = edge.x + edge.length * edge.dx, edge.y + edge.length * edge.dy
    for attempt in range(3):
        gap = plan.clearance + SLACK + _EXTRA_CLEARANCE * (1.0 - 0.5 * f32(attempt))
        out = berth(edge, gap) + edge.radius
        x, y = corner_x + stretch * out * out_x, corner_y + stretch * out * out_y
        fits = (indoors(plan, x, y) or not enclosed) and clearance(layout, x, y, gap) >= gap - SLACK
        for side in (-1.0, 1.0):
            if fits and attempt < 2:  # a roomy waypoint must not crowd the far side of a doorway
                sin = side * math.sqrt(greater(1.0 - 1.0 / stretch**2, 0.0))
                dx, dy = rotate(out * out_x, out * out_y, 1.0 / stretch, sin)
                fits = clearance(layout, corner_x + dx, corner_y + dy, gap) >= gap - SLACK
        if fits and _reuse_waypoint(layout, x, y, out_x, out_y, gap):
            return True
        if fits and plan.waypoint_count < len(layout.waypoints):
            waypoint = layout.waypoints[plan.waypoint_count]
            waypoint.x, waypoint.y, waypoint.out_x, waypoint.out_y = x, y, out_x, out_y
            plan.waypoint_count += 1
            return True
    return False


@subroutine
def join_parts(layout: Layout) -> None:
    """Add the links and waypoints that connect separate parts of the route graph.

    Waypoints belong to single corners, and rarely useful links are left out. That can split the
    graph at a gap that is barely wide enough, or along a very long corridor.

    This works on the link lengths below the diagonal of `layout.distances`. Meanwhile the table's
    first row holds the label of each waypoint's connected component.
    """
    parts = layout.distances[0]
    for i in range(1, layout.plan.waypoint_count):
        parts[i] = f32(i)
    _merge_linked(layout, i64(1))
    for i in range(1, layout.plan.waypoint_count):
        _link_to_other_parts(layout, i, INFINITY)
    _merge_linked(layout, i64(1))
    divided = False
    for i in range(2, layout.plan.waypoint_count):
        divided |= parts[i] != parts[1]

    for i in range(layout.plan.edge_count * divided):
        edge = layout.edges[i]
        if not (edge.convex_end and counts(layout.plan, edge)):
            continue
        x, y = edge.x + edge.length * edge.dx, edge.y + edge.length * edge.dy
        for entry in edges_near(layout, x, y):
            across_x, across_y = offset_from_edge(edge_at(layout, entry), x, y)
            if 0.0 < norm(across_x, across_y) - 2.0 * layout.plan.clearance < _NARROW:
                _bridge_gap(layout, x - 0.5 * across_x, y - 0.5 * across_y, across_x, across_y)


@subroutine
def _merge_linked(layout: Layout, first: int) -> None:
    """Give one label to the parts that are linked by the waypoints from `first` on."""
    parts, count = layout.distances[0], layout.plan.waypoint_count
    for i in range(first, count):
        for j in range(1, i):
            kept, merged = parts[j], parts[i]
            if kept != merged and layout.distances[i, j] < INFINITY:
                for k in range(1, count):
                    parts[k] = kept if parts[k] == merged else parts[k]


@subroutine
def _link_to_other_parts(layout: Layout, index: int, longest: float) -> None:
    """Link a waypoint to each earlier one of another part that it can reach in a straight line."""
    parts, a, blocker = layout.distances[0], layout.waypoints[index], i64(NONE)
    for j in range(1, index):
        b = layout.waypoints[j]
        length = norm(b.x - a.x, b.y - a.y)
        if parts[j] != parts[index] and length < longest:
            blocker = obstruction(layout, a.x, a.y, b.x, b.y, layout.plan.clearance, blocker)
            if blocker == NONE:
                layout.distances[index, j] = length


@subroutine
def _bridge_gap(layout: Layout, x: float, y: float, across_x: float, across_y: float) -> None:
    """Put a waypoint on each side of the gap centred on (x, y), if that joins two parts."""
    plan, parts = layout.plan, layout.distances[0]
    first, width = i64(plan.waypoint_count), norm(across_x, across_y)
    if first + 2 >= len(layout.waypoints) or not passable(layout, x, y, x, y, plan.clearance):
        return
    for index in range(first, first + 2):
        waypoint, away = layout.waypoints[index], _APPROACH if index == first else -_APPROACH
        waypoint.x, waypoint.y, waypoint.out_x, waypoint.out_y = x, y, 0.0, 0.0
        for _ in range(3):
            to_x, to_y = x - away * across_y / width, y + away * across_x / width
            if passable(layout, x, y, to_x, to_y, plan.clearance):
                waypoint.x, waypoint.y = to_x, to_y
                break
            away *= 0.5
        parts[index] = f32(index)
        for j in range(index):
            layout.distances[index, j] = INFINITY
        layout.distances[index, index] = 0.0
        _link_to_other_parts(layout, index, _NEARBY)

    seen, joins = 0.0, False  # no part has the label 0
    for j in range(1, first):
        if layout.distances[first, j] < INFINITY or layout.distances[first + 1, j] < INFINITY:
            joins |= seen > 0.0 and seen != parts[j]
            seen = parts[j]
    if joins:
        plan.waypoint_count += 2
        _merge_linked(layout, first)
