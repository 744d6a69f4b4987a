"""Counter-based random numbers.

An `owner` is any record with a `stream` field. Each draw hashes the stream's next position with
SplitMix64 (Steele, Lea and Flood, 2014), so no world's numbers depend on another's.
"""

import math

import numpy as np

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import PI
from socnav_sim.engine.state import Array, Record

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)


@kernel
def scramble(bits: np.uint64) -> np.uint64:
    """Hash 64 bits."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def start_stream(episode: Record, purpose: int) -> None:
    """Start a world's random stream for its next episode. Each `purpose` has its own."""
    key = scramble(scramble(episode.seed + _INCREMENT) + np.uint64(episode.number))
    episode.stream = scramble(key + np.uint64(purpose))


@kernel
def draw(owner: Record) -> np.uint64:
    """Return 64 random bits."""
    owner.stream += _INCREMENT
    return scramble(owner.stream)


@subroutine
def uniform(owner: Record, low: float, high: float) -> float:
    """Return a number from `low` up to `high`."""
    return low + (high - low) * f32(np.int32(draw(owner) >> np.uint64(40))) * 2.0**-24


@kernel
def uniform_in(owner: Record, bounds: Array) -> float:
    """Return a number within a pair of bounds."""
    return uniform(owner, bounds[0], bounds[1])


@kernel
def happens(owner: Record, probability: float) -> bool:
    """Return True with the given probability."""
    return uniform(owner, 0.0, 1.0) < probability


@subroutine
def randint(owner: Record, low: int, high: int) -> int:
    """Return an integer from `low` to `high`, both included."""
    return low + int(np.int64(draw(owner) >> np.uint64(1)) % (high - low + 1))


@subroutine
def pick(owner: Record, totals: Array) -> int:
    """Return a random index, given the cumulative probabilities."""
    drawn, index = uniform(owner, 0.0, 1.0), 0
    while drawn >= totals[index] and index < len(totals) - 1:
        index += 1
    return index


@kernel
def heading(owner: Record) -> float:
    """Return a uniformly random angle from -pi to pi."""
    return uniform(owner, -PI, PI)


@subroutine
def normal(owner: Record, mean: float, deviation: float) -> float:
    """Return a normally distributed number (Box and Muller, 1958)."""
    size = math.sqrt(-2.0 * math.log(1.0 - uniform(owner, 0.0, 1.0)))
    return mean + deviation * size * math.cos(heading(owner))


@kernel
def _near_normal(bits: np.uint64) -> float:
    """Sum four 16-bit uniforms: nearly normal, ending at 3.46 deviations, and cheap in bulk."""
    mask = np.uint64(0x0000FFFF0000FFFF)
    pairs = (bits & mask) + ((bits >> np.uint64(16)) & mask)
    total = np.int32(np.uint32(pairs + (pairs >> np.uint64(32))))
    return (f32(total) - 131070.0) * (3.0**0.5 / 65536.0)


@kernel
def noise(owner: Record, deviation: float) -> float:
    """Return sensor noise with zero mean."""
    return deviation * _near_normal(draw(owner))


@kernel
def add_noise(owner: Record, values: Array, deviation: float) -> None:
    """Add independent sensor noise to each value."""
    first = draw(owner)
    for i in range(len(values)):
        values[i] += deviation * _near_normal(scramble(first + np.uint64(i) * _INCREMENT))
