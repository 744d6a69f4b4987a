"""The baseline robots. They act on a `PolicyIO`, so they have any policy's path and limiter."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from socnav_rl.tasks.choice import Task
from socnav_rl.tasks.crowdnav.task import CrowdNavTask
from socnav_rl.tasks.navigation import planners
from socnav_rl.tasks.navigation.planners import Dwa, Orca, SocialForce
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_rl.tasks.navigation.rvo2 import Rvo2, steer_by_rvo2
from socnav_sim.compute.progress import compile_progress
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.scratch import LINE
from socnav_sim.engine.state import Array
from socnav_sim.rules.crowdnav import HORIZON, orca_margin

Tuning: TypeAlias = Orca | SocialForce | Dwa | Rvo2

TUNINGS: dict[str, Tuning] = {"orca": Orca(), "sfm": SocialForce(), "dwa": Dwa(), "rvo2": Rvo2()}

_DRIVERS: dict[type, Any] = {
    Orca: planners.steer_by_orca,
    SocialForce: planners.steer_by_force,
    Dwa: planners.steer_by_dwa,
}
_WEIGHT = 40  # the cost of one robot's plan, in people moved
_BEHIND = 2.2  # radians; a differential drive backs towards a slow velocity farther round than this


def baseline(name: str, task: Task) -> Callable[[], Array]:
    """Return a function that gives the next actions, shaped as `task.policy_io.actions`."""
    if isinstance(task, CrowdNavTask):
        if name == "orca":
            return task.orca_actions
        if name == "sfm":
            return lambda: _published_social_force(task.policy_io)
        if name == "rvo2":
            kept = float(orca_margin(task.rules.settings.kind))
            return Baseline(task.policy_io, Rvo2(kept, kept, float(HORIZON)), task.sim.threads)
    return Baseline(task.policy_io, TUNINGS[name], task.sim.threads)


class Baseline:
    """The planner that `tuning` belongs to. Call it for the actions of all robots."""

    def __init__(self, policy_io: PolicyIO, tuning: Tuning, threads: int | None = None) -> None:
        narrowed: Any = map(np.float32, tuning)
        self._policy_io, self._tuning = policy_io, type(tuning)(*narrowed)
        self._rows = policy_io.senses.size
        self._walls = np.zeros((self._rows, 2, planners.SECTORS), np.float32)
        self._commands = np.zeros((self._rows, 3), np.float32)
        self._senses = policy_io.senses.reshape(self._rows)
        workers = Workers(self._rows, threads, _WEIGHT)
        with compile_progress():
            self._find_walls = workers.bind(planners.find_walls, None, later=self._sight())
            self._steer = self._bind(workers)

    def _sight(self) -> tuple[Any, ...]:
        percepts = self._policy_io.percepts
        scans, tracks = (
            a.reshape(self._rows, a.shape[2]) for a in (percepts.scans, percepts.tracks)
        )
        return self._senses, scans, percepts.beams, tracks, self._walls

    def _bind(self, workers: Workers) -> Callable[..., None]:
        """Return the planner as a function of the tracks, the walls and the commands."""
        tuning, senses, scores = self._tuning, self._senses, self._policy_io.scores
        if isinstance(tuning, Rvo2):
            return lambda *seen: steer_by_rvo2(
                np.flatnonzero(~scores["finished"]), tuning, senses, *seen
            )
        shape = 2, planners.SECTORS + planners.MOST_PEOPLE
        lines = (
            [np.zeros(shape, LINE) for _ in workers.ranges] if isinstance(tuning, Orca) else None
        )
        later = *self._sight()[3:], self._commands
        return workers.bind(_DRIVERS[type(tuning)], lines, tuning, senses, later=later)

    def __call__(self) -> Array:
        policy_io, senses, tuning, commands = (
            self._policy_io,
            self._senses,
            self._tuning,
            self._commands,
        )
        sight = self._sight()
        self._find_walls(*sight)
        self._steer(*sight[3:], commands)
        if not isinstance(tuning, Dwa):
            _steer_towards(senses, commands, tuning.turning, tuning.focus)
        limits = np.column_stack([senses[f"max_{name}"] for name in ("speed", "speed", "yaw_rate")])
        shares = np.clip(commands / np.maximum(limits, 1e-6), -1, 1)
        wanted = shares if policy_io.actions.shape[2] == 3 else shares[:, ::2]
        return wanted.reshape(policy_io.actions.shape)


def _steer_towards(senses: Array, commands: Array, turning: float, focus: float) -> None:
    """Turn velocities into commands, in place. Either drive turns to face the way that it goes."""
    x, y, holonomic = commands[:, 0], commands[:, 1], senses["holonomic"]
    angle, speed = np.arctan2(y, x), np.hypot(x, y)
    course = np.arctan2(senses["ahead_y"], senses["ahead_x"])
    # Turning about takes too long to get out of somebody's way.
    backing = (abs(angle) > _BEHIND) & (abs(course) < np.pi / 2)
    along = np.maximum(np.cos(angle), 0) ** focus
    commands[:, 2] = turning * np.where(backing | holonomic, course, angle)
    commands[:, 0] = np.where(holonomic | backing, x, speed * along)


def _published_social_force(policy_io: PolicyIO) -> Array:
    """Return the actions of CrowdNav++'s social-force robot."""
    senses, tracks = policy_io.senses, policy_io.percepts.tracks
    velocity = senses["forward"] + 1j * senses["leftward"]
    goal, people = senses["goal_x"] + 1j * senses["goal_y"], tracks["x"] + 1j * tracks["y"]
    distances = np.maximum(abs(people), 1e-6)
    gaps = distances - tracks["radius"] - senses["radius"][..., None]
    pushes = np.where(tracks["active"], -2 * np.exp(-gaps) * people / distances, 0).sum(axis=2)
    desired = senses["max_speed"] * goal / np.maximum(abs(goal), 1e-6)
    share = (velocity + senses["period"] * (desired - velocity + pushes)) / senses["max_speed"]
    share /= np.maximum(abs(share), 1)
    return np.stack([share.real, share.imag, np.zeros_like(share.real)], axis=2)
