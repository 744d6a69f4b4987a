"""The one loader of policies, and the kinds of policy that are written in Python."""

import inspect
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socnav_rl.policies.base import EpisodeNoise, Policy, PolicyError
from socnav_rl.policies.container import read
from socnav_rl.policies.onnx_policy import OnnxPolicy, shipped_policies
from socnav_rl.policies.stable_baselines import StableBaselinesPolicy
from socnav_rl.tasks.base import Mask, Observations, TaskInterface, choices_of, map_observations
from socnav_rl.tasks.registry import NAVIGATION, PEEKABOO
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import show, suggestion
from socnav_sim.files.user_code import file_of, is_reference, load_reference, sha256_of

# The tasks' own planners, each with the only task that has it, if there is just one.
BASELINES = {
    **dict.fromkeys(("orca", "sfm", "dwa", "rvo2"), NAVIGATION),
    "follower": None,
    "scripted": PEEKABOO,
}
_IN_PYTHON = ("rvo2", "follower", "scripted")


def load_policy(policy: str | Path, threads: int = 1, env: Any = None) -> Any:
    """Return a `Policy`.

    Args:
        policy: A baseline's or a shipped policy's name, `random`, a policy file, `FILE.py:NAME`,
            or a Stable-Baselines3 `FILE.zip`. Loading either of the last two runs its code.
        threads: The most threads on which a policy file shares out a batch.
        env: An environment of SocNav's to bind it to, which a baseline needs.
    """
    loaded = _load(policy, threads)
    if env is None:
        return loaded
    task = getattr(getattr(env, "unwrapped", None), "task", None)
    if not isinstance(task, TaskInterface):
        raise UsageError(f"env: expected one of SocNav's environments, got {type(env).__name__}")
    return loaded.bind(task)


resolve = load_policy  # its earlier name, which users' scripts may import


def _load(policy: str | Path, threads: int) -> Policy:
    source, shipped = str(policy), shipped_policies()
    names = [*BASELINES, "random", *shipped] if isinstance(policy, str) else []
    if source in names:
        if source in shipped:
            return OnnxPolicy(read(shipped[source], source), source, threads)
        return BaselinePolicy(source) if source in BASELINES else RandomPolicy()
    if is_reference(source):
        digest, given = sha256_of(file_of(source)), load_reference(source)
        is_policy = isinstance(given, type) and issubclass(given, Policy)
        if is_policy and inspect.isabstract(given):
            raise PolicyError(f"{source}: the class must also define `act`")
        loaded: Policy = given() if is_policy else FunctionPolicy(given)
        loaded.source, loaded.sha256 = source, digest
        return loaded
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - pathlib may raise
    if path.suffix == ".zip":
        return StableBaselinesPolicy(path, source)
    if os.path.isdir(path) or path.suffix == ".pt":  # noqa: PTH112 - pathlib may raise
        raise PolicyError(
            f"{source}: expected a policy file, not a folder or a checkpoint; give a run's "
            "policy.onnx, or what `socnav export` makes of its checkpoint"
        )
    if names and source == path.stem and not os.path.lexists(path):
        raise PolicyError(
            f"no policy or file is called {show(source)}; {suggestion(source, names)}"
        )
    if path.suffix == ".py":
        raise PolicyError(f"{source}: name a function or a class in it, as in FILE.py:NAME")
    return OnnxPolicy(read(path, source), source, threads)


class BaselinePolicy(Policy):
    """One of the planners that a task offers. It reads the task itself, so it must be bound."""

    def __init__(self, name: str) -> None:
        self.source, self.needs_task = name, BASELINES[name]
        self.releases_gil = name not in _IN_PYTHON

    def prepare(self) -> None:
        if (make := self.task.baselines().get(self.source)) is None:
            home = f"plays {self.needs_task}, and " if self.needs_task else ""
            raise UsageError(f"the baseline `{self.source}` {home}cannot play {self.task.name}")
        self._planner = make()

    def act(self, observations: Observations, running: Mask) -> NDArray[Any]:
        if self.task is None:
            raise UsageError(f"{self.source}: a baseline needs load_policy(..., env=env)")
        return self._planner(observations, running)


class RandomPolicy(Policy):
    """Uniform actions, which are fixed by the episode's seed."""

    source = "random"

    def prepare(self) -> None:
        space = self.task.action_space
        if not (choices_of(space) or space.is_bounded()):
            raise UsageError(f"random: uniform actions need finite bounds, got {space}")
        self._noise = EpisodeNoise(self.task, space.shape)

    def reset(self, mask: Mask | None = None, seeds: NDArray[np.integer] | None = None) -> None:
        if self.task is not None:
            self._noise.reset(mask, seeds)

    def act(self, observations: Observations, running: Mask) -> NDArray[Any]:  # noqa: ARG002
        if self.task is None:
            raise UsageError("random: it needs load_policy(..., env=env)")
        space, noise = self.task.action_space, self._noise.draw(running)
        if choices := choices_of(space):
            return (noise * choices).astype(np.int64)
        return space.low + noise * (space.high - space.low)


class FunctionPolicy(Policy):
    """A user's function from one observation to an action, or a class of such objects.

    A class is instantiated for each agent and episode. Whatever is marked `batched` is instead
    called once, with every row.
    """

    def __init__(self, given: Any) -> None:
        self._given, self._batched = given, getattr(given, "batched", False)
        self.prepare()

    def prepare(self) -> None:
        self._agents: dict[int, Any] = {}

    def reset(self, mask: Mask | None = None, seeds: NDArray[np.integer] | None = None) -> None:  # noqa: ARG002
        for row in () if self._batched else self.rows_of(mask).tolist():
            self._agents.pop(row, None)

    def act(self, observations: Observations, running: Mask) -> NDArray[Any]:
        if self.task is None:
            return np.asarray(self._call(observations, 0))[... if self._batched else None]
        shape = self.task.rows, *self.task.action_space.shape
        if self._batched:
            return self._checked(self._call(observations, 0), shape)
        actions = np.zeros(shape)
        for row in self.rows_of(running).tolist():
            actions[row] = self._checked(self._call(observations, row), shape[1:])
        return actions

    def _call(self, observations: Observations, row: int) -> Any:
        if row not in self._agents:
            self._agents[row] = self._given() if isinstance(self._given, type) else self._given
        if not self._batched:
            observations = map_observations(lambda rows: rows[row], observations)
        return self._agents[row](observations)

    def _checked(self, action: Any, shape: tuple[int, ...]) -> NDArray[Any]:
        try:
            numbers = np.asarray(action, np.float64)
        except (TypeError, ValueError):
            numbers = np.array(np.nan)
        if numbers.shape == shape and not np.isnan(numbers).any():
            return numbers
        table = self.task.discrete_actions
        indices = table is not None and np.isin(numbers, np.arange(len(table))).all()
        if indices and numbers.shape == shape[:-1]:
            return table[numbers.astype(np.intp)]
        got = " ".join(repr(action).split())
        raise UsageError(
            f"{self.source}: expected an action of shape {shape} with no NaN, got {got:.80}"
        )
