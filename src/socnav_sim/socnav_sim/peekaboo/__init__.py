"""Peekaboo, a game in which a team finds its way through walls to a set of goals."""

import socnav_sim.render  # noqa: F401 (silences the greeting of pygame, which the painter imports)
from socnav_sim.peekaboo.floorplan import MapWarning, faults
from socnav_sim.peekaboo.game import Game, GameStep, Observations
from socnav_sim.peekaboo.maps import Map, load_map, save_map, shipped_maps
from socnav_sim.peekaboo.maze import generate_maze
from socnav_sim.peekaboo.settings import Rewards, Settings

__all__ = [
    "Game",
    "GameStep",
    "Map",
    "MapWarning",
    "Observations",
    "Rewards",
    "Settings",
    "faults",
    "generate_maze",
    "load_map",
    "save_map",
    "shipped_maps",
]
