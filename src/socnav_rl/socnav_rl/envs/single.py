"""A Gymnasium environment over one world of any task."""

from typing import Any, TypeAlias

import gymnasium as gym
from numpy.typing import ArrayLike

from socnav_rl.envs.base import RENDER_MODES, TaskHolder, TaskSource
from socnav_rl.tasks.base import Observations, map_observations, python_values
from socnav_sim.errors import UsageError

Transition: TypeAlias = tuple[Any, float, bool, bool, dict[str, Any]]


class TaskEnv(TaskHolder, gym.Env[Any, Any]):
    """One agent in one world. It starts out reset, at a random seed.

    Args:
        task: A subclass of `Task`, `FILE.py:NAME` of one, or a task with one world.
        render_mode: `human`, `rgb_array` or None.
        **options: Arguments for the task's constructor.

    Attributes:
        observations: The task's own latest observations, with one row.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10}

    def __init__(self, task: TaskSource, render_mode: str | None = None, **options: Any) -> None:
        self._hold(task, render_mode, 1, 1, **options)
        self._require_one_agent()
        self._make_spaces()
        self._restart()

    def _make_spaces(self) -> None:
        self.observation_space = self.task.observation_space
        self.action_space = self.task.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed, options=options)
        if seed is not None:
            self._seed_all(seed)
        self._restart()
        if self._viewer is not None:
            self._viewer.follow(began=True, ended=False)
        return self._observation(self.observations), python_values(self.task.reset_info(), 0)

    def step(self, action: ArrayLike) -> Transition:
        if self._finished:
            raise UsageError("the episode has ended; call reset() before step()")
        task = self.task
        try:
            step = task.step(task.check_actions(action, ()))
        except Exception as error:
            # A refused action changes nothing. After any other failure, the episode cannot go on.
            self._finished = not isinstance(error, UsageError)
            raise
        reward, terminated, truncated, info = step.of_agent(0)
        self.observations, self._finished = step.observations, terminated or truncated
        if self._viewer is not None:
            self._viewer.follow(began=False, ended=self._finished)
        return self._observation(step.observations), reward, terminated, truncated, info

    def _restart(self) -> None:
        self._finished = True  # and it stays so if the world cannot be built
        self.observations = self.task.reset(self._everywhere)
        self._finished = False

    def _observation(self, observations: Observations) -> Any:
        """Return a copy of the only row, since the task may write to its arrays again."""
        if isinstance(observations, dict):
            return map_observations(self._observation, observations)
        return observations[0].copy()
