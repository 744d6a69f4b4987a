"""Moved to `socnav_sim.atomic`."""

from socnav_sim.atomic import remove_partials, write_atomically

__all__ = ["remove_partials", "write_atomically"]
