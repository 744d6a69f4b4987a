"""How a body follows a chosen velocity: along arcs, slowing for a sharp turn.

People walk much as a wheeled base drives (Arechavaleta, Laumond, Hicheur and Berthoz, 2008). They
turn slowly at speed, and quickly only on the spot.
"""

import math

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.crowd.attention import turn_head
from socnav_sim.engine.crowd.intentions import nearly_there
from socnav_sim.engine.crowd.orca import set_line
from socnav_sim.engine.geometry import PI, bearing, clamp, cross, greater, norm, rotate, wrap
from socnav_sim.engine.state import NONE, SCARED, WALKING, Array, Record

_SHUFFLE = f32(0.1)  # m/s below which one turns as on the spot
_WALKING_TURN = f32(0.275)  # share of the greatest yaw rate that is possible while walking
_TURN_TIME = f32(0.14)  # seconds in which an error of course would be turned away
_SPEEDING_UP, _SLOWING_DOWN = f32(0.35), f32(0.8)  # shares of the greatest acceleration
_SHARPEST = f32(0.9)  # radians off course, from which one stops in order to turn


@kernel
def stride(human: Record, crowd: Record, vx: float, vy: float, step: float) -> tuple[float, float]:
    """Return the velocity with which a walker follows the chosen one."""
    speed, wanted, most = norm(human.vx, human.vy), norm(vx, vy), crowd.max_yaw_rate * step
    x, y = human.course_x, human.course_y
    if speed > _SHUFFLE:
        x, y, most = human.vx / speed, human.vy / speed, _WALKING_TURN * most
    elif x == 0.0 and y == 0.0:
        x, y = math.cos(human.yaw), math.sin(human.yaw)
    error = bearing(x * vx + y * vy, cross(x, y, vx, vy)) if wanted > 1e-3 else 0.0
    turned = clamp(error * (step / greater(step, _TURN_TIME)), -most, most)
    tangent = turned * (0.5 + turned * turned * (1.0 / 24.0))  # of half the turn, nearly
    scale = 2.0 / (1.0 + tangent * tangent)
    human.course_x, human.course_y = rotate(x, y, scale - 1.0, scale * tangent)
    wanted *= greater(1.0 - ((error - turned) * (1.0 / _SHARPEST)) ** 2, 0.0)
    change = crowd.max_acceleration * step
    speed += clamp(wanted - speed, -_SLOWING_DOWN * change, _SPEEDING_UP * change)
    return speed * human.course_x, speed * human.course_y


@subroutine
def limit_turn(lines: Array, human: Record, crowd: Record, step: float) -> int:
    """Set the lines that permit only the courses within a walker's reach, and return how many.

    Somebody who is about to touch something then brakes, where they would otherwise glance off.
    """
    speed, most = norm(human.vx, human.vy), _WALKING_TURN * crowd.max_yaw_rate * step
    if speed < 2.0 * _SHUFFLE or most > 0.5 * PI:
        return 0
    for i in range(2):
        side = f32(2 * i - 1)
        x, y = rotate(human.vx / speed, human.vy / speed, math.cos(most), side * math.sin(most))
        set_line(lines[i], 0.0, 0.0, -side * x, -side * y)
    return 2


@kernel
def turn(human: Record, max_yaw_rate: float, step: float) -> None:
    """Turn the body towards where it is going, or what it came to face, and the head with it."""
    facing = human.goal_yaw
    if human.activity == WALKING and not nearly_there(human):
        # The preferred velocity is mixed in, so that shuffling does not spin the body.
        x, y = human.vx + 0.3 * human.want_vx, human.vy + 0.3 * human.want_vy
        facing = bearing(x, y) if x * x + y * y > 0.04 else human.yaw
        if human.stalled < 0.0 or human.stalled > 0.8:  # sidestep and back off without spinning
            max_yaw_rate *= 0.35
    if human.reacting_to != NONE and human.reaction != SCARED and norm(human.vx, human.vy) < 0.6:
        facing = human.watching
    error = wrap(facing - human.yaw)
    error = error if abs(error) > 1e-4 else 0.0
    human.yaw_rate = clamp(error / greater(step, 0.2), -max_yaw_rate, max_yaw_rate)
    if error != 0.0:
        human.yaw = wrap(human.yaw + human.yaw_rate * step)
    turn_head(human, human.yaw_rate * step, step)
