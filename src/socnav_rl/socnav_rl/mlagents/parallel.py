"""Any ML-Agents build as a PettingZoo parallel environment."""

from collections import defaultdict
from contextlib import ExitStack
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from socnav_rl.envs.parallel import check_names
from socnav_rl.mlagents.client import Action, Agent, AgentUpdate, Client, Executable
from socnav_sim.errors import UsageError

Infos = dict[str, dict[str, Any]]


class BuildEnv(ParallelEnv):
    """The agents of a build, named for their behaviours: `mapfagent_0`, `mapfagent_1` and so on.

    Spaces:
        An observation is a Box, or a Tuple of them if there are several sensors. An action is a
        MultiDiscrete, a Box, or a Tuple of (Box, MultiDiscrete) if the behaviour has both.

    Reward:
        The agent's own plus its group's, which is also `info["team_reward"]`. An info also has
        `behaviour`, `team`, `action_mask` as `action_space.sample` takes it, and `deciding`.

    Start:
        A step lasts until some agent decides. One that does not keeps its last observation, and
        its next action is not used. A new agent joins `agents` when it first decides.

    End:
        Each agent ends separately, and is then idle and absent from `agents` until the next reset.

    Args:
        executable: A build's path, or "editor".
        render_mode: "human" lets the build open its window, and run in real time.
        **options: Those of `Client`.
    """

    metadata = {"name": "mlagents_v0", "is_parallelizable": True, "render_modes": ["human"]}

    def __init__(
        self, executable: Executable, render_mode: str | None = None, **options: Any
    ) -> None:
        if render_mode not in (None, "human"):
            raise UsageError(f"render_mode: expected 'human' or None, got {render_mode!r}")
        self.render_mode = render_mode
        display: dict[str, Any] = {"graphics": True, "time_scale": 1.0} if render_mode else {}
        self.client = Client(executable, **display | options)
        self.possible_agents: list[str] = []
        self.agents: list[str] = []
        self.observation_spaces: dict[str, spaces.Space[Any]] = {}
        self.action_spaces: dict[str, spaces.Space[Any]] = {}
        self._latest: dict[str, AgentUpdate] = {}
        self._ended: set[str] = set()
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._first_updates = self.client.reset()  # a build sends its specs only on a reset
            on_failure.pop_all()
        for update in self._first_updates:
            self._remember(update)
        self._initial_agents = list(self.possible_agents)
        self.state_space = spaces.Box(-np.inf, np.inf, self.state().shape, np.float32)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self,
        seed: int | None = None,
        options: dict[str, Any] | None = None,  # noqa: ARG002
    ) -> tuple[dict[str, Any], Infos]:
        """Restart the build. A seed is sent as the environment parameter `seed`."""
        needed = seed is not None or not self._first_updates or self.client.has_unsent_messages
        updates = self.client.reset(seed) if needed else self._first_updates
        self._first_updates, self._ended = [], set()
        for update in updates:
            self._remember(update)
        self.agents = [update.agent.name for update in updates]
        return self._observations_and_infos(self.agents, defaultdict(float))

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise UsageError("no episode is under way; call reset() first")
        needed = [agent for agent in self.client.deciding if agent.name not in self._ended]
        check_names(actions, (agent.name for agent in needed), self.agents)
        checked = {agent.name: _action(agent, actions[agent.name]) for agent in needed}
        names = dict.fromkeys(self.agents)
        own_rewards: dict[str, float] = defaultdict(float)
        team_rewards: dict[str, float] = defaultdict(float)
        for _ in self.client.until_timeout():
            for update in self.client.step(checked):
                if (name := update.agent.name) not in self._ended:
                    self._remember(update)
                    names[name] = None
                    own_rewards[name] += update.reward
                    team_rewards[name] += update.team_reward
                    if update.ended:
                        self._ended.add(name)
            self.agents, checked = [name for name in names if name not in self._ended], {}
            if not self.agents or any(each.name in self.agents for each in self.client.deciding):
                break
        observations, infos = self._observations_and_infos(list(names), team_rewards)
        return (
            observations,
            {name: float(np.float32(own_rewards[name] + team_rewards[name])) for name in names},
            {name: self._latest[name].terminated for name in names},
            {name: self._latest[name].truncated for name in names},
            infos,
        )

    def _remember(self, update: AgentUpdate) -> None:
        agent = update.agent
        if agent.name not in self._latest:
            self.possible_agents.append(agent.name)
            self.observation_spaces[agent.name] = _observation_space(agent)
            self.action_spaces[agent.name] = _action_space(agent)
        self._latest[agent.name] = update

    def _observations_and_infos(
        self, names: list[str], team_rewards: dict[str, float]
    ) -> tuple[dict[str, Any], Infos]:
        observations, infos = {}, {}
        for name in names:
            update = self._latest[name]
            agent, sensors = update.agent, update.observations
            observations[name] = sensors[0] if len(sensors) == 1 else tuple(sensors)
            team = agent.behaviour.rpartition("?team=")[2]
            mask: Any = tuple(branch.view(np.int8) for branch in update.masks) or None
            infos[name] = {
                "action_mask": (None, mask) if mask and agent.continuous_size else mask,
                "behaviour": agent.behaviour,
                "team": int(team) if team.isdecimal() else 0,
                "team_reward": team_rewards[name],
                "deciding": not update.ended and agent in self.client.deciding,
            }
        return observations, infos

    def state(self) -> NDArray[np.float32]:
        """Return the latest observations of the agents that the build began with, concatenated."""
        updates = (self._latest[name] for name in self._initial_agents)
        return np.concatenate([sensor.ravel() for each in updates for sensor in each.observations])

    def render(self) -> None:
        """Do nothing: a build draws its own window."""

    def close(self) -> None:
        self.client.close()


def _observation_space(agent: Agent) -> spaces.Space[Any]:
    shapes = [sensor.shape for sensor in agent.spec.observation_specs]
    boxes = [spaces.Box(-np.inf, np.inf, shape, np.float32) for shape in shapes]
    return boxes[0] if len(boxes) == 1 else spaces.Tuple(boxes)


def _action_space(agent: Agent) -> spaces.Space[Any]:
    box = spaces.Box(-1.0, 1.0, (agent.continuous_size,), np.float32)
    if not agent.branches:
        return box
    choices = spaces.MultiDiscrete(list(agent.branches))
    return spaces.Tuple([box, choices]) if agent.continuous_size else choices


def _action(agent: Agent, given: Any) -> Action:
    if not agent.branches:
        return agent.action(continuous=given)
    if not agent.continuous_size:
        return agent.action(given)
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise UsageError(f"{agent.name}: expected (continuous, discrete), got {given!r}")
    return agent.action(given[1], given[0])
