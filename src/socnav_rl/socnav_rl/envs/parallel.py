"""A PettingZoo parallel environment over one world of any task."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import deepcopy
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray
from pettingzoo import ParallelEnv

from socnav_rl.envs.base import RENDER_MODES, TaskHolder, TaskSource
from socnav_rl.tasks.base import Observations, map_observations, python_values
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import show

Infos: TypeAlias = dict[str, dict[str, Any]]


class TaskParallelEnv(TaskHolder, ParallelEnv):
    """The agents of one world. One that finishes leaves `agents`, until all have finished.

    Args:
        task: A subclass of `Task`, `FILE.py:NAME` of one, or a task with one world.
        render_mode: `human`, `rgb_array` or None.
        names: Of the agents; by default `agent_0`, `agent_1` and so on.
        **options: Arguments for the task's constructor.
    """

    # Agents finish at different steps, but always between whole rounds of actions.
    metadata = {"name": "socnav_task_v0", "render_modes": RENDER_MODES, "is_parallelizable": True}
    _expected_action = ""  # describes a valid action in errors; by default, its shape does

    def __init__(
        self,
        task: TaskSource,
        render_mode: str | None = None,
        names: Sequence[str] = (),
        **options: Any,
    ) -> None:
        self._hold(task, render_mode, 1, 1, **options)
        self.possible_agents = list(names or (f"agent_{i}" for i in range(self.task.agents)))
        self.agents: list[str] = []
        self._rows = {name: row for row, name in enumerate(self.possible_agents)}
        # Each agent has its own copy of a space, which can then be seeded separately.
        self.observation_spaces = {name: deepcopy(self._agent_space()) for name in self._rows}
        self.action_spaces = {name: deepcopy(self.task.action_space) for name in self._rows}
        self._action_shape = self.task.agents, *self.task.action_space.shape
        if (state := self.task.global_state()) is not None:
            self.state_space = Box(-np.inf, np.inf, state.shape[1:], np.float32)

    @property
    def _finished(self) -> bool:
        return not self.agents

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self,
        seed: int | None = None,
        options: dict[str, Any] | None = None,  # noqa: ARG002
    ) -> tuple[dict[str, Any], Infos]:
        if seed is not None:
            self._seed_all(seed)
        self.agents = []  # and it stays so if the world cannot be built
        observations = self.task.reset(self._everywhere)
        self.agents = list(self._rows)
        if self._viewer is not None:
            self._viewer.follow(began=True, ended=False)
        return self._observations(observations, self.agents), self._reset_infos()

    def step(self, actions: dict[str, ArrayLike]) -> tuple[dict[str, Any], ...]:
        """Take an action for each of `agents`. Those of agents that have finished are ignored."""
        task, names = self.task, self.agents
        if not names:
            raise UsageError("no episode is under way; call reset() first")
        step = task.step(task.check_actions(self._stacked(actions), (task.agents,)))
        rewards, terminated, truncated, infos, going = {}, {}, {}, {}, []
        for name in names:
            result = step.of_agent(self._rows[name])
            rewards[name], terminated[name], truncated[name], infos[name] = result
            if not (result[1] or result[2]):
                going.append(name)
        self.agents = going
        if self._viewer is not None:
            self._viewer.follow(began=False, ended=not going)
        return self._observations(step.observations, names), rewards, terminated, truncated, infos

    def state(self) -> NDArray[np.float32]:
        """Return the task's `global_state`, for a central critic."""
        if (state := self.task.global_state()) is None:
            raise NotImplementedError(f"{self.task.name} defines no `global_state`")
        return np.array(state[0])

    def _agent_space(self) -> Any:
        return self.task.observation_space

    def _observations(self, observations: Observations, names: list[str]) -> dict[str, Any]:
        """Return each agent's row of a copy, since the task may write to its arrays again."""
        copy = map_observations(np.array, observations)
        return {name: map_observations(itemgetter(self._rows[name]), copy) for name in names}

    def _reset_infos(self) -> Infos:
        info = self.task.reset_info()
        return {name: python_values(info, row) for name, row in self._rows.items()}

    def _stacked(self, actions: Mapping[str, Any]) -> NDArray[Any]:
        """Return a row for each agent. Each action is checked only if stacking them fails."""
        try:
            batch = np.array([actions[name] for name in self.agents])
            if batch.shape == self._action_shape and len(actions) == len(batch):
                return batch
        except (LookupError, TypeError, ValueError):
            pass
        check_names(actions, self.agents, self._rows)
        shape = self._action_shape[1:]
        rows = [np.zeros(shape, np.int64)] * len(self._rows)
        for name in self.agents:
            action = np.array(actions[name], object)
            if action.shape != shape or any(map(np.ndim, action.flat)):
                expected, got = self._expected_action or f"shape {shape}", show(actions[name])
                raise UsageError(f"action of {name}: expected {expected}, got {got}")
            rows[self._rows[name]] = actions[name]
        return np.array(rows)


def check_names(actions: object, needed: Iterable[str], allowed: Collection[str]) -> None:
    """Refuse actions that name an agent who is not allowed, or lack one who is needed."""
    if not isinstance(actions, Mapping):
        kind = type(actions).__name__
        raise UsageError(f"actions: expected a dictionary by agent name, got {kind}")
    for name in actions:
        if name not in allowed:
            raise UsageError(f"actions: expected names from {[*allowed]}, got {show(name)}")
    if missing := [name for name in needed if name not in actions]:
        raise UsageError(f"actions: none for {', '.join(missing)}; give one for each of env.agents")
