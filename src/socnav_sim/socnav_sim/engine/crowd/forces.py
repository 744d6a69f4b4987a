"""Terms of the social force model (Helbing and Molnár, 1995; Moussaïd and others, 2009)."""

import math

from socnav_sim.engine.compiler import kernel
from socnav_sim.engine.geometry import cross, greater, norm, unit


@kernel
def repulsion(away_x: float, away_y: float, gap: float, falloff: float) -> tuple[float, float]:
    """Return the push from a surface `gap` away, of strength 1 at contact."""
    x, y = unit(away_x, away_y)
    strength = math.exp(-gap / falloff)
    return strength * x, strength * y


@kernel
def encounter(
    x: float, y: float, closing_x: float, closing_y: float, anticipation: float
) -> tuple[float, float, float, float]:
    """Describe meeting somebody at (x, y) whom one approaches at the `closing` velocity.

    Returns the direction of the interaction, its size, and the angle from it to the other person.
    """
    toward_x, toward_y = unit(x, y)
    ux, uy = anticipation * closing_x + toward_x, anticipation * closing_y + toward_y
    size = greater(norm(ux, uy), 1e-6)
    ux, uy = ux / size, uy / size
    angle = math.atan2(cross(ux, uy, toward_x, toward_y), ux * toward_x + uy * toward_y)
    return ux, uy, size, angle


@kernel
def evasion(
    distance: float, reach: float, angle: float, braking_focus: float, turning_focus: float
) -> tuple[float, float]:
    """Return the strengths of the braking force and of the sideways force in an encounter."""
    decay, braking, turning = -distance / reach, braking_focus * reach, turning_focus * reach
    return (
        math.exp(decay - braking * braking * angle * angle),
        math.exp(decay - turning * turning * angle * angle),
    )
