"""A client that starts and steps any ML-Agents build, and gives its agents stable names."""

import atexit
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from operator import contains
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from mlagents_envs.base_env import ActionTuple
from mlagents_envs.env_utils import validate_environment_path
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.exception import UnityException
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfigurationChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.raw_bytes_channel import RawBytesChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel
from numpy.typing import ArrayLike, NDArray

from socnav_rl.mlagents.connection import Connection
from socnav_rl.mlagents.wire import EDITOR_PORT, split_seed
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import show
from socnav_sim.worlds import MAX_SEED, check_integer

EDITOR = "editor"  # in place of an executable: start nothing, and wait for Unity's editor

_MAX_FLOAT32 = float(np.finfo(np.float32).max)

Executable = str | os.PathLike[str] | Sequence[str]


class Action(NamedTuple):
    """An action that `Agent.action` has checked."""

    discrete: NDArray[np.int32]  # (branches,)
    continuous: NDArray[np.float32]  # (continuous_size,)


@dataclass(eq=False)
class Agent:
    """A named slot for an agent. After its episode, a new agent of that behaviour may reuse it."""

    name: str  # valid in a ROS topic
    behaviour: str
    spec: Any  # mlagents_envs.base_env.BehaviorSpec
    id: int
    playing: bool = False

    @cached_property
    def branches(self) -> tuple[int, ...]:
        return tuple(self.spec.action_spec.discrete_branches)

    @cached_property
    def continuous_size(self) -> int:
        return int(self.spec.action_spec.continuous_size)

    def action(self, discrete: ArrayLike = (), continuous: ArrayLike = ()) -> Action:
        """Validate an action's shape and values, since ML-Agents does not."""
        choices, values = np.asarray(discrete), np.asarray(continuous)
        if (
            choices.shape != (len(self.branches),)
            or choices.dtype.kind not in "iubf"
            or not all(map(contains, map(range, self.branches), choices.tolist()))
        ):
            raise UsageError(
                f"{self.name}: expected a choice below each of {list(self.branches)}, "
                f"got {show(choices.tolist())}"
            )
        if (
            values.shape != (self.continuous_size,)
            or values.dtype.kind not in "iubf"
            or not all(abs(value) <= _MAX_FLOAT32 for value in values.tolist())
        ):
            raise UsageError(
                f"{self.name}: expected {self.continuous_size} finite continuous actions, "
                f"got {show(values.tolist())}"
            )
        return Action(choices.astype(np.int32), values.astype(np.float32))


class AgentUpdate(NamedTuple):
    """An agent's request for a decision, or the end of its episode."""

    agent: Agent
    observations: list[NDArray[np.float32]]  # one for each sensor
    masks: list[NDArray[np.bool_]]  # one for each branch; true where a choice is allowed
    reward: float
    team_reward: float
    first: bool  # the first decision of an episode
    terminated: bool
    truncated: bool

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


class _UnityEnvironment(UnityEnvironment):
    """Unity's client, using our `Connection` in place of its own server."""

    def __init__(self, connection: Connection, seed: int, channels: list[Any]) -> None:
        self._connection = connection
        try:
            super().__init__(base_port=connection.port, seed=seed, side_channels=channels)
        finally:
            atexit.unregister(self._close)

    def _get_communicator(self, *_: Any) -> Connection:
        return self._connection


class Client:
    """Starts a build, or waits for the editor, and steps it.

    Args:
        executable: A build's path, a whole command as a list, or "editor".
        arguments: Extra command-line arguments for the build.
        seed: The seed that the build is started with.
        port: By default a free one, or the editor's.
        timeout: Seconds to wait for the build to answer.
        graphics: Whether the build opens its window.
        time_scale: How much faster than real time a Unity build may run.
        channels: Extra side channels.
        names: Names by agent id. Other agents are named after their behaviours.
        while_waiting: Called repeatedly while waiting for the build.

    `parameters` is the channel of environment parameters, `stats` holds what the build recorded
    during the latest call, and `environment` is the underlying `UnityEnvironment`.
    """

    def __init__(
        self,
        executable: Executable,
        arguments: Sequence[str] = (),
        *,
        seed: int = 0,
        port: int | None = None,
        timeout: float = 60.0,
        graphics: bool = False,
        time_scale: float = 20.0,
        channels: Sequence[Any] = (),
        names: Mapping[int, str] | None = None,
        while_waiting: Callable[[], None] = lambda: None,
    ) -> None:
        if isinstance(arguments, str):
            raise UsageError(f"arguments: expected a list of words, got {arguments!r}")
        self.agents: dict[str, Agent] = {}
        self.deciding: list[Agent] = []  # those that await an action
        self.timeout = timeout
        self.parameters = EnvironmentParametersChannel()
        self.stats: Mapping[str, Any] = {}
        self._stats, self._names = StatsSideChannel(), names or {}
        self._channels = [self.parameters, *channels]
        self._by_id: dict[tuple[str, int], Agent] = {}
        engine = EngineConfigurationChannel()
        engine.set_configuration_parameters(time_scale=time_scale)
        seed = check_integer("seed", seed, 0, MAX_SEED) % 2**31
        command = None if executable == EDITOR else _command(executable)
        if port is None:
            port = 0 if command else EDITOR_PORT
        self.connection = Connection(check_integer("port", port, 0, 65535), timeout, while_waiting)
        atexit.register(self.close)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            if command:
                headless = [] if graphics else ["-nographics", "-batchmode"]
                label = Path(command[0]).name if len(command) == 1 else "the game"
                self.connection.launch(label, [*command, *headless, *arguments])
            every_channel = [engine, self._stats, *self._channels]
            with self._protocol_errors():
                self.environment = _UnityEnvironment(self.connection, seed, every_channel)
            on_failure.pop_all()

    @property
    def has_unsent_messages(self) -> bool:
        """Whether `parameters` or one of the caller's channels has something for the build."""
        return any(channel.message_queue for channel in self._channels)

    def reset(self, seed: int | None = None) -> list[AgentUpdate]:
        """Restart the game, and return its first decisions. A seed is sent as a parameter."""
        for key, part in ({} if seed is None else split_seed(seed)).items():
            self.parameters.set_float_parameter(key, part)
        for agent in self.agents.values():
            agent.playing = False
        updates = self._exchange(self.environment.reset)
        for _ in self.until_timeout():
            if self.deciding:
                break
            updates = self.step({})
        return updates

    def step(self, actions: Mapping[str, Action]) -> list[AgentUpdate]:
        """Step the build once. Return any ended episodes, followed by any decision requests.

        A deciding agent with no action gets zeros.
        """
        for behaviour in {agent.behaviour for agent in self.deciding}:
            rows = [agent for agent in self.deciding if agent.behaviour == behaviour]
            batch: ActionTuple = rows[0].spec.action_spec.empty_action(len(rows))
            for row, agent in enumerate(rows):
                if agent.name in actions:
                    batch.discrete[row], batch.continuous[row] = actions[agent.name]
            self.environment.set_actions(behaviour, batch)
        return self._exchange(self.environment.step)

    def until_timeout(self) -> Iterator[None]:
        """Yield until the timeout, for a loop that steps until some agent decides."""
        deadline = time.monotonic() + self.timeout
        while time.monotonic() < deadline:
            yield
        self.connection.fail(f"asked for no decision within {self.timeout:g} s")

    def close(self) -> None:
        atexit.unregister(self.close)
        self.connection.close()

    @contextmanager
    def _protocol_errors(self) -> Iterator[None]:
        try:
            yield
        # Unity's client raises built-in errors on NaN, a missing sensor or a corrupt channel.
        except (UnityException, RuntimeError, IndexError, UnicodeDecodeError) as error:
            self.connection.fail(f"broke the protocol: {' '.join(str(error).split())}")

    def _exchange(self, call: Callable[[], None]) -> list[AgentUpdate]:
        with self._protocol_errors():
            call()
        self.stats = self._stats.get_and_reset_stats()
        endings, decisions = [], []
        for behaviour, spec in self.environment.behavior_specs.items():
            asking, done = self.environment.get_steps(behaviour)
            for row, number in enumerate(done.agent_id.tolist()):
                # Builds repeat endings after a reset, which belong to no episode.
                if (agent := self._by_id.get((behaviour, number))) and agent.playing:
                    endings.append(_update_of(agent, done, row, bool(done.interrupted[row])))
                    agent.playing = False
            numbers = asking.agent_id.tolist()
            for row, number in enumerate(numbers):
                agent = self._by_id.get((behaviour, number))
                agent = agent or self._assign_slot(behaviour, spec, number, numbers)
                decisions.append(_update_of(agent, asking, row, None))
                agent.playing = True
        self.deciding = [update.agent for update in decisions]
        return endings + decisions

    def _assign_slot(self, behaviour: str, spec: Any, number: int, present: list[int]) -> Agent:
        """Give a new id a vacant slot if there is one: respawned agents always get new ids."""
        for agent in self.agents.values():
            if agent.behaviour == behaviour and not agent.playing and agent.id not in present:
                del self._by_id[behaviour, agent.id]
                agent.id = number
                break
        else:
            stem = _identifier(behaviour)
            free = (name for i in count() if (name := f"{stem}_{i}") not in self.agents)
            agent = Agent(self._names.get(number) or next(free), behaviour, spec, number)
            self.agents[agent.name] = agent
        self._by_id[behaviour, number] = agent
        return agent


def bytes_channel(identity: UUID) -> Any:
    """Return a side channel for raw bytes, so that callers need not import `mlagents_envs`."""
    return RawBytesChannel(identity)


def _update_of(agent: Agent, steps: Any, row: int, interrupted: bool | None) -> AgentUpdate:
    """Convert a row of `TerminalSteps`, or of `DecisionSteps` if `interrupted` is None."""
    if interrupted is None:
        masks = [~forbidden[row] for forbidden in steps.action_mask or ()]
    else:
        masks = [np.ones(size, np.bool_) for size in agent.branches]
    return AgentUpdate(
        agent,
        [sensor[row] for sensor in steps.obs],
        masks,
        float(steps.reward[row]),
        float(steps.group_reward[row]),
        first=not agent.playing,
        terminated=interrupted is False,
        truncated=interrupted is True,
    )


def _identifier(behaviour: str) -> str:
    """Return `agent_3dball` for `3DBall?team=0`."""
    stem = "_".join(re.findall("[a-z0-9]+", behaviour.partition("?")[0].lower()))[:64].rstrip("_")
    return stem if stem[:1].isalpha() else f"agent_{stem}".rstrip("_")


def _command(executable: Executable) -> list[str]:
    if not isinstance(executable, str | os.PathLike):
        return list(executable)
    path = Path(executable).expanduser().absolute()
    # Unity's search finds the program in a bundle, but strips ".app" and ".exe" from any folder.
    found = str(path) if path.is_file() else validate_environment_path(str(path))
    if found is None:
        raise UsageError(f"executable: there is no build at {path}")
    return [found]
