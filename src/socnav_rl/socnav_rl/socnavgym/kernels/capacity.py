"""How many rows each key of a config's observation can have."""

import math

import numpy as np

from socnav_rl.socnavgym.kernels.observation import LEAST_PIECE
from socnav_sim.rules.socnavgym.rooms import FOUR_WALLS, L_WALLS, least_door
from socnav_sim.rules.socnavgym.rules import SocNavGymRules


def most_rows(rules: SocNavGymRules) -> dict[str, int]:
    """Return the capacity of each kind of entity."""
    env = rules.config.env
    return {
        "humans": env.most_people,
        "tables": env.max_tables,
        "laptops": env.max_laptops + env.most_pairs,
        "plants": env.max_plants,
        "walls": _most_wall_pieces(rules),
    }


def _most_wall_pieces(rules: SocNavGymRules) -> int:
    env, door = rules.config.env, least_door(rules.settings.config.view(np.recarray)[0])
    width, depth = env.largest_map

    def pieces(length: float) -> int:
        return max(math.ceil((length - LEAST_PIECE / 2) / env.wall_segment_size), 0)

    def partition(length: float) -> int:
        return pieces(length - door) + 1 if env.add_corridors else 0

    def outline(walls: np.ndarray, depth: float) -> int:
        return sum(pieces((depth if turns % 2 else width) * n / 3) for _, _, turns, n in walls)

    rectangle = outline(FOUR_WALLS, depth) + 2 * partition(width)
    notched = outline(L_WALLS[0], width) + partition(width / 3) + partition(2 * width / 3)
    by_shape = {"no_walls": 2 * partition(width), "l": notched, "random": max(rectangle, notched)}
    return by_shape.get(env.set_shape, rectangle)
