"""The agents that the bridge node can run: functions from an observation to an action."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from socnav_rl.policies.files import load_stable_baselines
from socnav_rl.tasks.navigation.view import view_of
from socnav_sim.errors import UsageError
from socnav_sim.files.user_code import file_of, is_reference, load_reference

Agent = Callable[[Any], Any]
Environment = gym.Env[Any, Any]

FOLLOWER = "follower"

_DETOURS = np.radians(sorted(range(-120, 121, 10), key=abs))
_BERTH = 0.12  # metres beside the robot that a direction needs
_PERSON_BERTH = 0.35
_FORESIGHT = 1.2  # metres
_TURN_TIME = 0.4  # seconds in which to make good a wrong heading


def follow_path(
    observation: NDArray[np.float32], layout: Mapping[str, tuple[int, ...]], holonomic: bool
) -> list[float]:
    """Steer for the look-ahead point, or the nearest direction to it that is open."""
    own, way, bearings, distances, people = view_of(observation, layout)
    seen = np.isfinite(distances)
    points = np.concatenate(
        [distances[seen] * np.exp(1j * bearings[seen]), people[:, 0] + 1j * people[:, 1]]
    )
    berths = np.concatenate(
        [np.full(seen.sum(), _BERTH), np.full(len(people), _PERSON_BERTH + 0.1)]
    )
    headings = math.atan2(way["ahead_sin"], way["ahead_cos"]) + _DETOURS
    ahead = points * np.exp(-1j * headings)[:, None]
    blocking = (ahead.real > 0) & (abs(ahead.imag) < own["radius"] + berths)
    room = np.where(blocking, ahead.real, np.inf).min(axis=1, initial=np.inf)
    wanted = min(way["ahead_distance"], _FORESIGHT)
    scores = np.minimum(room / max(wanted, 1e-3), 1) - 0.2 * abs(_DETOURS) + 0.05 * np.cos(headings)
    heading = math.remainder(headings[scores.argmax()], math.tau)
    turn = float(np.clip(heading / _TURN_TIME / own["max_yaw_rate"], -1, 1))
    forward = max(math.cos(heading), 0.0) ** 3
    return [math.cos(heading), math.sin(heading), turn] if holonomic else [forward, turn]


def head_for_goal(
    observation: Mapping[str, NDArray[np.float32]], turn_a_step: float
) -> list[float]:
    """Turn to the goal of SocNavGym's observation, and drive at it."""
    heading = math.atan2(observation["robot"][7], observation["robot"][6])
    return [max(math.cos(heading), 0.0), 0.0, float(np.clip(heading / turn_a_step, -1, 1))]


def check_agent(name: str) -> None:
    """Refuse a name that can mean nothing, before anything is started for it."""
    if name == FOLLOWER:
        return
    if not (name.endswith(".zip") or is_reference(name)):
        raise UsageError(f"agent: expected {FOLLOWER}, FILE.py:NAME or FILE.zip, got {name!r}")
    path = file_of(name) if is_reference(name) else Path(name)
    if not path.is_file():
        raise UsageError(f"agent: {path}: no such file")


def load_agent(name: str, env: Environment) -> tuple[Agent, Environment]:
    """Return an agent, and the environment as that agent needs it."""
    check_agent(name)
    base: Any = env.unwrapped
    if name.endswith(".zip"):
        return _stable_baselines(name, env)
    if name != FOLLOWER:
        return load_reference(name), env
    if isinstance(env.observation_space, gym.spaces.Dict):
        turn = base.task.config.env.max_rotation * base.period
        return partial(head_for_goal, turn_a_step=turn), env
    return partial(follow_path, layout=base.layout, holonomic=env.action_space.shape == (3,)), env


def _stable_baselines(path: str, env: Environment) -> tuple[Agent, Environment]:
    model = load_stable_baselines(Path(path))
    if isinstance(env.observation_space, gym.spaces.Dict):
        from socnav_rl.socnavgym.compat.wrappers import DiscreteActions

        base: Any = env.unwrapped
        base.set_padded_observations(True)  # which Stable-Baselines3 needs to train
        env = DiscreteActions(env) if isinstance(model.action_space, gym.spaces.Discrete) else env
    for space in ("observation_space", "action_space"):
        trained, offered = (_shape(getattr(each, space)) for each in (model, env))
        if trained != offered:
            raise UsageError(
                f"agent: {path}: its {space} is {trained}, but the bridge's is {offered}"
            )
    return (lambda observation: model.predict(observation, deterministic=True)[0]), env


def _shape(space: gym.Space[Any]) -> Any:
    if isinstance(space, gym.spaces.Dict):
        return {key: part.shape for key, part in space.items()}
    return space.shape or str(space)
