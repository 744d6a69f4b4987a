"""People's shins, as a low lidar sees them. `benchmarks/scan_realism.py` checks the figures."""

import math

import numpy as np

from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.geometry import floor, lesser, norm, rotate
from socnav_sim.engine.rng import scramble
from socnav_sim.engine.state import Array, Record

_STEP = f32(0.61)  # metres at 1 m/s; length and cadence both grow with the speed's square root
_STRIDES_KEPT = f32(4096.0)  # the count starts again here, before a float32 becomes coarse
# Each person has a value from each of these ranges.
_SHIN = f32(0.035), f32(0.085)  # its radius, with the trousers
_GAP = f32(0.04), f32(0.09)  # between the shins, side by side
_SIZE = f32(0.85), f32(1.15)  # factor on the length of a step
_SWING = f32(0.45), f32(1.0)  # share of the foot's swing that the shin has, at the lidar's height


@kernel
def advance_gaits(humans: Array, seconds: float) -> None:
    """Count the strides that everybody has made in a step."""
    for human in humans:
        strides = human.stride_count + seconds * math.sqrt(norm(human.vx, human.vy)) * (0.5 / _STEP)
        human.stride_count = strides if strides < _STRIDES_KEPT else 0.0


@kernel
def looks_of(human: Record, index: int, key: np.uint64) -> np.uint64:
    """Return random bits that stay with a person, given the episode's `key`."""
    return scramble(key + np.uint64(index + 1) + (np.uint64(human.born) << np.uint64(20)))


@kernel
def _trait(looks: np.uint64, byte: int, bounds: tuple[float, float]) -> float:
    share = f32(np.int32((looks >> np.uint64(8 * byte)) & np.uint64(255))) * (1.0 / 255.0)
    return bounds[0] + share * (bounds[1] - bounds[0])


@kernel
def left_shin(human: Record, looks: np.uint64, seconds_ago: float) -> tuple[float, float, float]:
    """Return a shin's offset from the body's centre, and its radius. The other is opposite."""
    root, size = math.sqrt(norm(human.vx, human.vy)), _trait(looks, 0, _SIZE)
    strides = human.stride_count - seconds_ago * root * (0.5 / _STEP)
    phase = strides / size + _trait(looks, 1, (0.0, 1.0))
    # A foot stands for half of each stride, and so moves back and forth at a steady speed.
    wave = 4.0 * abs(phase - f32(floor(phase)) - 0.5) - 1.0
    ahead = wave * lesser(0.5 * _STEP * size * root * _trait(looks, 2, _SWING), human.radius)
    radius = lesser(_trait(looks, 4, _SHIN), 0.4 * human.radius)
    aside = lesser(radius + 0.5 * _trait(looks, 3, _GAP), human.radius - radius)
    x, y = rotate(ahead, aside, math.cos(human.yaw), math.sin(human.yaw))
    return x, y, radius
