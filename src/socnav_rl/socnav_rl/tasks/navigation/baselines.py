"""The baseline robots. They act on a `PolicyIO`, so they share a policy's route and limiter."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from socnav_rl.tasks.base import Mask
from socnav_rl.tasks.navigation import planners
from socnav_rl.tasks.navigation.planners import Dwa, Orca, SocialForce
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_rl.tasks.navigation.rvo2 import Rvo2, steer_by_rvo2
from socnav_rl.tasks.navigation.view import ObservationView, view_of
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.scratch import LINE
from socnav_sim.engine.state import Array

Tuning: TypeAlias = Orca | SocialForce | Dwa | Rvo2

PLANNERS: dict[str, Tuning] = {"orca": Orca(), "sfm": SocialForce(), "dwa": Dwa(), "rvo2": Rvo2()}

_DRIVERS: dict[type, Any] = {
    Orca: planners.steer_by_orca,
    SocialForce: planners.steer_by_force,
    Dwa: planners.steer_by_dwa,
}
_COST = 40  # the time for one robot's plan, in units of moving one person
_BEHIND = 2.2  # radians; a differential drive backs towards a slow velocity farther round than this

# The follower's settings.
_DETOURS = np.radians(sorted(range(-120, 121, 10), key=abs))
_WALL_MARGIN = 0.12  # metres beside the robot that a direction needs
_PERSON_MARGIN = 0.35
_LOOK_AHEAD = 1.2  # metres
_TURN_TIME = 0.4  # seconds in which to correct a heading error


class Baseline:
    """A classical planner, chosen by the type of `tuning`. Call it for all robots' actions."""

    def __init__(
        self, policy_io: PolicyIO, tuning: Tuning, holonomic: bool, threads: int | None = None
    ) -> None:
        self._holonomic = holonomic
        narrowed: Any = map(np.float32, tuning)
        self._policy_io, self._tuning = policy_io, type(tuning)(*narrowed)
        self._rows = policy_io.ego_states.size
        self._walls = np.zeros((self._rows, 2, planners.SECTORS), np.float32)
        self._commands = np.zeros((self._rows, 3), np.float32)
        self._ego_states = policy_io.ego_states.reshape(self._rows)
        workers = Workers(self._rows, threads, _COST)
        self._find_walls = workers.bind(planners.find_walls, None, later=self._sensor_arrays())
        self._steer = self._bind(workers)

    def _sensor_arrays(self) -> tuple[Any, ...]:
        percepts = self._policy_io.percepts
        scans, tracks = (
            a.reshape(self._rows, a.shape[2]) for a in (percepts.scans, percepts.tracks)
        )
        return self._ego_states, scans, percepts.beams, tracks, self._walls

    def _bind(self, workers: Workers) -> Callable[..., None]:
        """Return the planner as a function of the tracks, the walls and the commands."""
        tuning, ego_states, episodes = self._tuning, self._ego_states, self._policy_io.episodes
        if isinstance(tuning, Rvo2):
            return lambda *seen: steer_by_rvo2(
                np.flatnonzero(~episodes["finished"]), tuning, ego_states, *seen
            )
        shape = 2, planners.SECTORS + planners.MOST_PEOPLE
        lines = (
            [np.zeros(shape, LINE) for _ in workers.ranges] if isinstance(tuning, Orca) else None
        )
        later = *self._sensor_arrays()[3:], self._commands
        return workers.bind(_DRIVERS[type(tuning)], lines, tuning, ego_states, later=later)

    def __call__(self, *_: Any) -> NDArray[np.float32]:
        ego_states, tuning, commands = self._ego_states, self._tuning, self._commands
        arrays = self._sensor_arrays()
        self._find_walls(*arrays)
        self._steer(*arrays[3:], commands)
        if not isinstance(tuning, Dwa):
            _steer_towards(ego_states, commands, tuning.turning, tuning.focus)
        limits = np.column_stack(
            [ego_states[f"max_{name}"] for name in ("speed", "speed", "yaw_rate")]
        )
        shares = np.clip(commands / np.maximum(limits, 1e-6), -1, 1)
        return shares if self._holonomic else shares[:, ::2]


def _steer_towards(ego_states: Array, commands: Array, turning: float, focus: float) -> None:
    """Turn velocities into commands, in place. Either drive turns to face the way that it goes."""
    x, y, holonomic = commands[:, 0], commands[:, 1], ego_states["holonomic"]
    angle, speed = np.arctan2(y, x), np.hypot(x, y)
    path_bearing = np.arctan2(ego_states["ahead_y"], ego_states["ahead_x"])
    # Reversing gets out of somebody's way sooner than turning round would.
    backing = (abs(angle) > _BEHIND) & (abs(path_bearing) < np.pi / 2)
    along = np.maximum(np.cos(angle), 0) ** focus
    commands[:, 2] = turning * np.where(backing | holonomic, path_bearing, angle)
    commands[:, 0] = np.where(holonomic | backing, x, speed * along)


def follower_actions(
    observations: Array, _running: Mask, layout: Mapping[str, tuple[int, ...]], holonomic: bool
) -> NDArray[np.float64]:
    """Steer each robot for its look-ahead point, or for the nearest open direction to that."""
    return np.array([_follow(view_of(row, layout), holonomic) for row in observations])


def _follow(view: ObservationView, holonomic: bool) -> list[float]:
    own, way, bearings, distances, people = view
    seen = np.isfinite(distances)
    points = np.concatenate(
        [distances[seen] * np.exp(1j * bearings[seen]), people[:, 0] + 1j * people[:, 1]]
    )
    margins = np.concatenate(
        [np.full(seen.sum(), _WALL_MARGIN), np.full(len(people), _PERSON_MARGIN + 0.1)]
    )
    headings = math.atan2(way["ahead_sin"], way["ahead_cos"]) + _DETOURS
    ahead = points * np.exp(-1j * headings)[:, None]
    blocking = (ahead.real > 0) & (abs(ahead.imag) < own["radius"] + margins)
    room = np.where(blocking, ahead.real, np.inf).min(axis=1, initial=np.inf)
    wanted = min(way["ahead_distance"], _LOOK_AHEAD)
    scores = np.minimum(room / max(wanted, 1e-3), 1) - 0.2 * abs(_DETOURS) + 0.05 * np.cos(headings)
    heading = math.remainder(headings[scores.argmax()], math.tau)
    turn = float(np.clip(heading / _TURN_TIME / own["max_yaw_rate"], -1, 1))
    forward = max(math.cos(heading), 0.0) ** 3
    return [math.cos(heading), math.sin(heading), turn] if holonomic else [forward, turn]
