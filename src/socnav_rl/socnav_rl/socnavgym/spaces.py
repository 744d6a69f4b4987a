"""The spaces of `SocNavGym-v1`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from socnav_rl.socnavgym.kernels.observation import position_bounds
from socnav_sim.scenario.socnavgym import SocNavGymConfig

# The (vx, vy, va) of the seven discrete actions.
ACTIONS = np.array(
    [(0, 0, 1), (0, 0, -1), (1, 0, 1), (1, 0, -1), (1, 0, 0), (-1, 0, 0), (0, 0, 0)], np.float32
)

# Compiled code clamps to the same bounds in float32, and may round them a little the other way.
_ROUNDING = 1 + 5e-7


def action_space(config: SocNavGymConfig) -> spaces.Box:
    """Return the space of (vx, vy, va)."""
    high = np.array([1, config.robot.robot_type == "holonomic", 1], np.float32)
    return spaces.Box(0 - high, high)


def largest_radii(config: SocNavGymConfig) -> dict[str, float]:
    """Return the largest radius that a row of each kind reports."""
    table, laptop = config.table, config.laptop
    return {
        "humans": config.human.human_diameter / 2,
        "tables": math.hypot(table.table_length, table.table_width) / 2,
        "laptops": math.hypot(laptop.laptop_length, laptop.laptop_width) / 2,
        "plants": config.plant.plant_radius,
        "walls": config.env.wall_segment_size,
    }


def _fastest_person(config: SocNavGymConfig) -> float:
    """Allow for six standard deviations of ORCA's random speed limit and of a group's noise."""
    return config.env.max_advance_human + 6 * (0.01 + config.human_human_interaction.noise_variance)


def observation_space(
    config: SocNavGymConfig,
    rows: Mapping[str, int],
    size: tuple[float, float],
    in_world: bool = False,
) -> spaces.Dict:
    """Return the space with the given number of rows of each kind, in a room of that size."""
    env, position = config.env, position_bounds(*size)

    def box(count: int, *extents: float, gaze: bool = False) -> spaces.Box:
        extents = tuple(extent if extent == 1 else extent * _ROUNDING for extent in extents)
        low = np.array([0] * 6 + [-extent for extent in extents] + [0] * gaze, np.float32)
        high = np.array([1] * 6 + list(extents) + [1] * gaze, np.float32)
        return spaces.Box(np.tile(low, count), np.tile(high, count))

    boxes: dict[str, spaces.Space[Any]] = {"robot": box(1, *position, config.robot.robot_radius)}
    if in_world:
        # The robot ends an episode up to one step outside the room.
        top, turn = env.max_advance_robot, env.max_rotation
        pose = [bound + 2 * top * config.episode.time_step for bound in position]
        boxes["robot"] = box(1, *position, *pose, 1, 1, top, top, turn, config.robot.robot_radius)
    for kind, radius in largest_radii(config).items():
        speed, yaw_rate = env.max_advance_robot, env.max_rotation
        if kind == "humans":
            speed, yaw_rate = speed + env.max_advance_human, math.tau / config.episode.time_step
        motion = (_fastest_person(config),) * 2 if in_world else (math.sqrt(2) * speed, yaw_rate)
        if kind in rows:
            boxes[kind] = box(rows[kind], *position, 1, 1, radius, *motion, gaze=True)
    return spaces.Dict(boxes)
