"""An agent's reports as messages."""

import array
from typing import Any

import numpy as np
from sensor_msgs.msg import LaserScan
from socnav_msgs import msg

from socnav_rl.mlagents.client import Agent, Report
from socnav_rl.ros.peekaboo.parameters import PeekabooParameters
from socnav_sim.peekaboo.arrays import ray_angles
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.conversions import header, stamp_of


def _floats(values: Any) -> "array.array[float]":
    return array.array("f", np.asarray(values, np.float32).tobytes())


def _sizes(agent: Agent) -> list[int]:
    return [int(np.prod(sensor.shape)) for sensor in agent.spec.observation_specs]


def agent_message(agent: Agent) -> msg.Agent:
    return msg.Agent(
        name=agent.name,
        behaviour=agent.behaviour,
        observation_sizes=_sizes(agent),
        branches=agent.branches,
        continuous_size=agent.continuous_size,
    )


def step_message(report: Report, now: int) -> msg.AgentStep:
    return msg.AgentStep(
        stamp=stamp_of(now),
        agent=report.agent.name,
        first=report.first,
        observation=_floats(np.concatenate([[], *report.observations], axis=None)),
        action_mask=[choice for branch in report.masks for choice in branch.tolist()],
        reward=report.reward,
        team_reward=report.team_reward,
        terminated=report.terminated,
        truncated=report.truncated,
    )


def ray_sensor(agent: Agent, settings: PeekabooParameters) -> int | None:
    """Return which sensor has rays that fit the settings. The protocol does not describe them."""
    rays = settings.game.stacks * settings.game.ray_count
    for index, size in enumerate(_sizes(agent)):
        name = agent.spec.observation_specs[index].name
        if "ray" in name.lower() and size % rays == 0 and size >= 2 * rays:
            return index
    return None


def scan_message(name: str, observation: Any, settings: PeekabooParameters, now: int) -> LaserScan:
    """Return how far the centre of each ray's sphere went, in the newest frame."""
    game, angles = settings.game, ray_angles(settings.game).tolist()
    rays = observation.reshape(game.stacks, game.ray_count, -1)[-1]
    if settings.alternating_rays:  # ahead, then right and left in turn
        rays = np.concatenate([rays[1::2][::-1], rays[::2]])
    return LaserScan(
        header=header(f"{name}/{frames.LASER}", now),
        angle_min=angles[0],
        angle_max=angles[-1],
        angle_increment=(angles[-1] - angles[0]) / max(len(angles) - 1, 1),
        scan_time=settings.step_seconds,
        range_max=game.ray_length,
        ranges=_floats(np.where(rays[:, -2], np.inf, rays[:, -1] * game.ray_length)),
    )
