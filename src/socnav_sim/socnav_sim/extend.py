"""What a user's crowd model or reward term may call, beside `math`. See docs/extending.md."""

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
