"""What a robot costs the people around it: the time that they lose, and their stops.

A robot hinders a walker if the velocity that they would like leads past it too closely within the
next seconds, or if they are giving way to it. Whatever progress they then lack, until they have
had time to speed up again, is put down to that robot.
"""

from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.geometry import clamp, greater, norm
from socnav_sim.engine.layout.obstacles import in_sight
from socnav_sim.engine.state import NONE, TO_ROBOT, Record, World

_HORIZON, _RECOVERY = f32(2.0), f32(1.0)  # seconds
_ROOM = f32(0.2)  # metres between surfaces
_STOPPED, _WALKING = f32(0.2), f32(0.5)  # m/s


@kernel
def _in_the_way(robot: Record, human: Record, want_x: float, want_y: float) -> bool:
    x, y = robot.x - human.x, robot.y - human.y
    vx, vy = want_x - robot.vx, want_y - robot.vy
    closing = x * vx + y * vy
    time = clamp(closing / greater(vx * vx + vy * vy, 1e-6), 0.0, _HORIZON)
    x, y, apart = x - time * vx, y - time * vy, human.radius + robot.radius + _ROOM
    return bool((closing > 0.0) & (x * x + y * y < apart * apart) & robot.active)


@kernel
def count_blocked_queue(world: World, x: float, y: float, radius: float, seconds: float) -> None:
    """Charge the seconds that people wait for a place in a queue to a robot that stands on it."""
    for robot in world.robots:
        if robot.active and norm(robot.x - x, robot.y - y) < radius + robot.radius:
            robot.human_delay += seconds


@kernel
def count_delay(world: World, human: Record, want_x: float, want_y: float, step: float) -> None:
    """Add a walker's last step to a robot's totals, given the velocity that they would like."""
    human.hindered = greater(human.hindered - step, 0.0)
    if human.gives_way == TO_ROBOT:
        human.hindered_by, human.hindered = human.gives_way_to, _RECOVERY
    elif human.notices_robot and human.reacting_to == NONE:
        for i in range(len(world.robots)):
            robot = world.robots[i]
            if _in_the_way(robot, human, want_x, want_y) and in_sight(
                world.layout, human.x, human.y, robot.x, robot.y
            ):
                human.hindered_by, human.hindered = i, _RECOVERY
    squared = human.vx * human.vx + human.vy * human.vy
    wanted = want_x * want_x + want_y * want_y
    if human.hindered > 0.0 and wanted > _WALKING * _WALKING:
        robot = world.robots[human.hindered_by]
        robot.human_delay += step * greater(
            1.0 - (human.vx * want_x + human.vy * want_y) / wanted, 0.0
        )
        robot.human_stops += human.under_way and squared < _STOPPED * _STOPPED
    human.under_way = squared > (_STOPPED * _STOPPED if human.under_way else _WALKING * _WALKING)
