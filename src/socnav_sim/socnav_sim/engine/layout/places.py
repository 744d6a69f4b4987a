"""Choosing places on the floor."""

import math

from socnav_sim.engine.compiler import f32, subroutine
from socnav_sim.engine.geometry import clamp, greater, lesser, norm, obstacle_distance, within
from socnav_sim.engine.layout.obstacles import clearance
from socnav_sim.engine.layout.routes import on_floor
from socnav_sim.engine.rng import uniform
from socnav_sim.engine.state import ROBOT_ROUTES, Layout, Record

TRIP = f32(25.0)  # the farthest that a goal is drawn along each axis, which keeps density even


@subroutine
def point_near(
    plan: Record, episode: Record, x: float, y: float, spread: float
) -> tuple[float, float]:
    """Return a point within the floor's bounds and, along each axis, within `spread` of (x, y)."""
    x, y = clamp(x, plan.min_x, plan.max_x), clamp(y, plan.min_y, plan.max_y)
    return (
        uniform(episode, greater(x - spread, plan.min_x), lesser(x + spread, plan.max_x)),
        uniform(episode, greater(y - spread, plan.min_y), lesser(y + spread, plan.max_y)),
    )


@subroutine
def fits(layout: Layout, x: float, y: float, radius: float) -> bool:
    """Return whether a disc lies on the floor in use, clear of every obstacle, mapped or not."""
    if clearance(layout, x, y, radius) < radius or not on_floor(layout, x, y):
        return False
    for i in range(layout.plan.obstacle_count * (layout.plan.viewer == ROBOT_ROUTES)):
        obstacle = layout.obstacles[i]
        if obstacle.unmapped and obstacle_distance(obstacle, x, y) < radius:
            return False
    return True


@subroutine
def out_of_the_way(layout: Layout, x: float, y: float, radius: float) -> bool:
    """Return whether people could linger in a disc without blocking anyone's route."""
    if within(layout.plan.corridor, x, y):
        return False
    for i in range(1, layout.plan.waypoint_count):  # routes bunch at corners and doors
        if norm(layout.waypoints[i].x - x, layout.waypoints[i].y - y) < radius + 0.45:
            return False
    return fits(layout, x, y, radius + 0.7)


@subroutine
def seat_at(layout: Layout, laptop: Record, radius: float) -> tuple[float, float, float]:
    """Return the pose from which somebody uses a laptop; its x is NaN if there is no room."""
    away_x, away_y = math.sin(laptop.yaw), -math.cos(laptop.yaw)
    for stride in range(8):
        distance = 0.5 * laptop.width + radius + 0.2 + 0.1 * f32(stride)
        x, y = laptop.x + distance * away_x, laptop.y + distance * away_y
        if fits(layout, x, y, radius + 0.1):
            return x, y, math.atan2(-away_y, -away_x)
    return f32(math.nan), 0.0, 0.0
