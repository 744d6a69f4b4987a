"""Joining the parts of a map's route graph where the floor itself is joined.

Waypoints stand off single corners, and links that are seldom useful are left out. That can split
the graph at a gap that is barely wide enough, or along a very long corridor.

This works on the link lengths below the diagonal of `layout.distances`. Meanwhile the table's
first row holds the label of the connected part to which each waypoint belongs.
"""

from socnav_sim.engine.compiler import f32, i64, subroutine
from socnav_sim.engine.geometry import INFINITY, norm, offset_from_edge
from socnav_sim.engine.layout.walls import edge_at, edges_near, obstruction, passable
from socnav_sim.engine.state import NONE, Layout

_NARROW = f32(0.3)  # metres to spare, below which a gap may need waypoints of its own
_APPROACH = f32(0.6)  # how far before and after the gap those stand, where there is room
_NEARBY = f32(4.0)  # how far they look for the parts that they would join


@subroutine
def join_parts(layout: Layout) -> None:
    """Add the links and waypoints that connect separate parts of the graph."""
    parts = layout.distances[0]
    for i in range(1, layout.plan.waypoint_count):
        parts[i] = f32(i)
    _merge_linked(layout, i64(1))
    for i in range(1, layout.plan.waypoint_count):
        _link_to_other_parts(layout, i, INFINITY)
    _merge_linked(layout, i64(1))

    for i in range(layout.plan.edge_count):
        edge = layout.edges[i]
        if not edge.convex_end:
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
