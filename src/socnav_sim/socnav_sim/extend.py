"""The helpers that a user's crowd model or reward term may call, besides `math`.

They take and return float32 scalars, in metres, seconds and radians, and a vector is two scalars.
`Record` is one row of a record array, such as a person, and `Array` has shape (rows,).
See docs/extending.md.
"""

from typing import TypeAlias

import numpy as np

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
from socnav_sim.engine.state import NONE, SITTING, STANDING, TALKING, WALKING, WORKING

Record: TypeAlias = np.record
Array: TypeAlias = np.recarray[tuple[int], np.dtype[np.record]]

__all__ = [
    "NONE",
    "SITTING",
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
