"""The helpers that a user's crowd model or reward term may call, besides `math`.

They take and return float32 scalars, in metres, seconds and radians, and a vector is two scalars.
`Record` is one row of a record array of `socnav_sim.engine.state`, and `Array` is a 1D array of
such rows. See docs/extending.md.
"""

from socnav_sim.engine.compiler import checked_kernel as kernel
from socnav_sim.engine.compiler import f32
from socnav_sim.engine.geometry import (
    clamp,
    cross,
    norm,
    offset_from_segment,
    rotate,
    shorten,
    unit,
    wrap,
)
from socnav_sim.engine.state import NONE, STANDING, TALKING, WALKING, WORKING, Array, Record

__all__ = [
    "NONE",
    "STANDING",
    "TALKING",
    "WALKING",
    "WORKING",
    "Array",
    "Record",
    "clamp",
    "cross",
    "f32",
    "kernel",
    "norm",
    "offset_from_segment",
    "rotate",
    "shorten",
    "unit",
    "wrap",
]
