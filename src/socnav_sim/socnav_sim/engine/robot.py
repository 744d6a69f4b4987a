"""Moving robots: delay, limits, contact and odometry."""

import math

from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.geometry import (
    clamp,
    faces,
    greater,
    lesser,
    norm,
    offset_from_edge,
    rotate,
    shorten,
    wrap,
)
from socnav_sim.engine.layout.obstacles import edge_at, edges_near
from socnav_sim.engine.state import (
    ROBOT_BODIES,
    TOUCHES_HUMAN,
    TOUCHES_OBSTACLE,
    TOUCHES_ROBOT,
    Array,
    Record,
    World,
)

_TOUCHING = f32(0.002)  # a gap no wider than this is a contact


@kernel
def limit_velocity(
    robot: Record, forward: float, leftward: float, yaw_rate: float
) -> tuple[float, float, float]:
    """Return the nearest command that the base can follow. One that is not finite means stop."""
    if not (math.isfinite(forward) and math.isfinite(leftward) and math.isfinite(yaw_rate)):
        return 0.0, 0.0, 0.0
    if not robot.holonomic:
        leftward = 0.0
    largest = greater(greater(abs(forward), abs(leftward)), robot.max_speed)  # or squares overflow
    scale = robot.max_speed / largest
    forward, leftward = shorten(forward * scale, leftward * scale, robot.max_speed)
    return (
        greater(forward, -robot.max_reverse_speed),
        leftward,
        clamp(yaw_rate, -robot.max_yaw_rate, robot.max_yaw_rate),
    )


@kernel
def _accelerate(robot: Record, command: Array, seconds: float) -> None:
    forward, leftward = command[0] - robot.forward, command[1] - robot.leftward
    forward, leftward = shorten(forward, leftward, robot.max_acceleration * seconds)
    robot.forward += forward
    robot.leftward += leftward
    most = robot.max_yaw_acceleration * seconds
    robot.yaw_rate += clamp(command[2] - robot.yaw_rate, -most, most)


@kernel
def _touch(robot: Record, what: int) -> None:
    if not (robot.contact | robot.previous_contact) & what:
        robot.obstacle_contacts += what == TOUCHES_OBSTACLE
        robot.human_contacts += what == TOUCHES_HUMAN
        robot.robot_contacts += what == TOUCHES_ROBOT
    robot.contact |= what


@kernel
def _free_share(
    robot: Record, what: int, away_x: float, away_y: float, radius: float, dx: float, dy: float
) -> float:
    """Return the share of the move (dx, dy) that a surface allows, and record any contact."""
    distance = greater(norm(away_x, away_y), 1e-9)
    gap = distance - radius - robot.radius
    closing = -(dx * away_x + dy * away_y) / distance
    if lesser(gap, gap - closing) <= _TOUCHING:
        _touch(robot, what)
    # Rounding must not stop a robot that is moving along a surface that it touches.
    grazing = 1e-3 * norm(dx, dy) if gap > -_TOUCHING else 0.0
    return greater(gap, 0.0) / closing if closing > greater(gap, grazing) else 1.0


@kernel
def sweep(world: World, index: int, dx: float, dy: float) -> float:
    """Return the share of a move that a robot can make before it touches something."""
    robot, share = world.robots[index], 1.0
    for i in edges_near(world.layout, robot.x, robot.y):
        edge = edge_at(world.layout, i)
        x, y = offset_from_edge(edge, robot.x, robot.y)
        near = robot.radius + edge.radius + abs(dx) + abs(dy) + _TOUCHING
        if x * x + y * y > near * near or edge.ignored_by & ROBOT_BODIES:
            continue
        if faces(edge, robot.x, robot.y):
            share = lesser(share, _free_share(robot, TOUCHES_OBSTACLE, x, y, edge.radius, dx, dy))
    # Only a person who is within the move, or closer than the closest so far, matters.
    within = greater(robot.closest_gap, abs(dx) + abs(dy) + _TOUCHING) + robot.radius
    for human in world.humans:
        x, y, near = robot.x - human.x, robot.y - human.y, within + human.radius
        if x * x + y * y <= near * near and human.active:
            gap = greater(norm(x, y) - robot.radius - human.radius, 0.0)
            robot.closest_gap = lesser(robot.closest_gap, gap)
            share = lesser(share, _free_share(robot, TOUCHES_HUMAN, x, y, human.radius, dx, dy))
    for i in range(len(world.robots)):
        other = world.robots[i]
        if i != index and other.active:
            x, y = robot.x - other.x, robot.y - other.y
            share = lesser(share, _free_share(robot, TOUCHES_ROBOT, x, y, other.radius, dx, dy))
    return share


@kernel
def _update_odometry(robot: Record, forward: float, leftward: float, turned: float) -> None:
    turned += robot.heading_bias * (turned + forward)
    middle, scale = robot.odom_yaw + 0.5 * turned, 1.0 + robot.distance_bias
    dx, dy = rotate(scale * forward, scale * leftward, math.cos(middle), math.sin(middle))
    robot.odom_x += dx
    robot.odom_y += dy
    robot.odom_yaw = wrap(robot.odom_yaw + turned)


@kernel
def _move(world: World, index: int, seconds: float) -> None:
    robot = world.robots[index]
    forward, leftward = robot.forward * seconds, robot.leftward * seconds
    turned = robot.yaw_rate * seconds
    middle = robot.yaw + 0.5 * turned
    cos, sin = math.cos(middle), math.sin(middle)
    dx, dy = rotate(forward, leftward, cos, sin)
    share = sweep(world, index, dx, dy)
    if share < 1.0:
        robot.forward = robot.leftward = 0.0
    robot.x += share * dx
    robot.y += share * dy
    robot.yaw = wrap(robot.yaw + turned)
    robot.vx, robot.vy = rotate(robot.forward, robot.leftward, cos, sin)
    robot.travelled += share * norm(dx, dy)
    _update_odometry(robot, share * forward, share * leftward, turned)


@kernel
def forget_commands(queue: Array) -> None:
    """Drop a robot's delayed commands."""
    for command in queue:
        command[0] = command[1] = command[2] = 0.0


@kernel
def tick_robots(world: World, pending: Array, commands: Array) -> None:
    """Advance the clock, and every robot, by one tick."""
    episode = world.episode
    for index in range(len(world.robots)):
        robot, queue, command = world.robots[index], pending[index], commands[index]
        if not robot.active:
            continue
        if episode.tick % episode.ticks_per_step == 0:
            robot.previous_contact, robot.contact = robot.contact, 0
        due = queue[(episode.tick + robot.delay_ticks) % len(queue)]
        due[0], due[1], due[2] = limit_velocity(robot, command[0], command[1], command[2])
        _accelerate(robot, queue[episode.tick % len(queue)], episode.tick_seconds)
        if robot.forward or robot.leftward or robot.yaw_rate:
            _move(world, index, episode.tick_seconds)
        else:
            robot.vx = robot.vy = 0.0
        if norm(robot.goal_x - robot.x, robot.goal_y - robot.y) <= robot.goal_radius:
            robot.arrived |= robot.escorted
    episode.tick += 1


@kernel
def record_contacts(world: World) -> None:
    """Record each robot's contacts at its current position."""
    for index in range(len(world.robots)):
        if world.robots[index].active:
            sweep(world, index, 0.0, 0.0)
