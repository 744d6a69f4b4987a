"""Seconds and ticks."""

from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.rng import uniform
from socnav_sim.engine.state import Record


@kernel
def step_seconds(episode: Record) -> float:
    """Return how long a step lasts."""
    return f32(episode.tick_seconds * f32(episode.ticks_per_step))


@kernel
def tick_in(episode: Record, seconds: float) -> int:
    """Return the tick that comes `seconds` from now."""
    return int(episode.tick + int(seconds / episode.tick_seconds))


@kernel
def tick_within(episode: Record, least: float, most: float) -> int:
    """Return a random tick, from `least` to `most` seconds from now."""
    return tick_in(episode, uniform(episode, least, most))
