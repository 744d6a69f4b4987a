"""A crowd model: people shy away from what is near, and step right for whoever is coming."""

import math

from socnav_sim.extend import Array, Record, f32, norm, unit

PUSH = f32(1.2)  # metres per second, at touching distance
SIDESTEP = f32(0.9)


def steer(
    person: Record, others: Array, robots: Array, walls: Array, _seconds: float
) -> tuple[float, float]:
    """Return the velocity that one walker would like."""
    vx, vy = person.want_vx, person.want_vy
    ahead_x, ahead_y = unit(vx, vy)
    for bodies in (others, robots, walls[:1]):
        for body in bodies:
            x, y = body.x - person.x, body.y - person.y
            gap = max(norm(x, y) - body.radius - person.radius, 0.0)
            x, y = unit(x, y)
            push = PUSH * math.exp(-gap / 0.15)
            in_front = max(x * ahead_x + y * ahead_y, 0.0) ** 4
            oncoming = max(-body.vx * ahead_x - body.vy * ahead_y, 0.0)
            sidestep = SIDESTEP * in_front * oncoming * math.exp(-gap / 2.0)
            vx += sidestep * ahead_y - push * x
            vy -= sidestep * ahead_x + push * y
    return vx, vy
