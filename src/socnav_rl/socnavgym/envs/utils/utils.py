"""Geometry that reward files import from this path."""

from socnav_rl.socnavgym.compat.reward_api import point_to_segment_dist

__all__ = ["point_to_segment_dist"]
