"""Setting waypoints just off the obstacles' corners, where routes bend."""

import math

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import PI, cross, greater, rotate
from socnav_sim.engine.layout.walls import clearance, indoors
from socnav_sim.engine.state import Layout, Record

SLACK = f32(0.01)  # keeps a route along a wall from failing on rounding
_ROOMY = f32(0.25)  # extra distance kept from a corner where there is space for it
_OCTAGON = f32(1 / math.cos(math.pi / 8))


@kernel
def place_waypoints(layout: Layout, enclosed: bool) -> None:
    """Set all waypoints but the first. If walls ring the floor's bounds, only those within."""
    plan = layout.plan
    plan.spacing = 0.0
    while True:
        plan.waypoint_count = 1
        for i in range(plan.edge_count):
            edge = layout.edges[i]
            if edge.radius > 0.0:
                for side in range(8):
                    cos, sin = math.cos(0.25 * PI * f32(side)), math.sin(0.25 * PI * f32(side))
                    _add_waypoint(layout, edge, cos, sin, _OCTAGON, enclosed)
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
    """Share a waypoint close by, as a map's jagged corners do; return whether there is one.

    Links that meet a corner head-on are left out, so the two must face the same way, which a
    door's jambs do not. Only where waypoints run short may they differ, and it then faces no way.
    """
    plan = layout.plan
    apart = (
        greater(plan.spacing, 0.3)
        if gap > plan.clearance + 0.1
        else 0.4 * greater(plan.spacing, 0.3)
    )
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
        gap = plan.clearance + SLACK + _ROOMY * (1.0 - 0.5 * f32(attempt))
        out = gap + edge.radius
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
