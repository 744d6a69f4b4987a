"""The `Task` protocol, which is all that environments, policies, evaluation and training know.

A task is a batch of `worlds` with `agents` in each. Observations, actions and rewards have one row
for each agent, world by world, so `rows` is `worlds * agents`. Masks and seeds have one entry for
each world. Arrays are NumPy arrays on the CPU, and torch tensors on a GPU.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import ArrayLike, NDArray

from socnav_rl.tasks.card import Card, CustomCard, shapes_of
from socnav_sim.compute.devices import CPU, Device
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError

Observations: TypeAlias = Array | dict[str, Array]  # each (rows, ...)
Mask: TypeAlias = NDArray[np.bool_]  # (worlds,)
Picture: TypeAlias = NDArray[np.uint8]  # (height, width, 3), RGB
# A planner that reads a task's own state: from observations and the running worlds to actions.
Planner: TypeAlias = Callable[[Observations, Mask], Array]


@dataclass
class Step:
    """The result of one step. What it holds for an agent that had already finished is ignored.

    Attributes:
        observations: What each agent sees after the step.
        reward: Floats, of shape (rows,).
        terminated: Booleans (rows,): the agent's episode has reached an end state.
        truncated: Booleans (rows,): it has run out of time. If both are set, `terminated` counts.
        success: Booleans (rows,): it has terminated, having done what the task asks.
        info: Any other arrays of shape (rows, ...), for an environment's `info`.
    """

    observations: Observations
    reward: Array
    terminated: Array
    truncated: Array
    success: Array
    info: Mapping[str, Any] = field(default_factory=dict)

    def batch_info(self, device: Device) -> Mapping[str, Any]:
        """Return the `info` of all rows, in arrays that the task will not write to again."""
        return map_observations(device.copy, {"is_success": self.success, **self.info})

    def of_agent(self, row: int) -> tuple[float, bool, bool, dict[str, Any]]:
        """Return one agent's reward, terminated, truncated and `info`, as Python values."""
        info = python_values({"is_success": self.success, **self.info}, row)
        return float(self.reward[row]), bool(self.terminated[row]), bool(self.truncated[row]), info


class Scene(NamedTuple):
    """The fixed parts of a plot of an episode. Points are complex numbers, x + iy."""

    obstacles: Array  # OBSTACLE records
    goals: NDArray[np.complex64]
    robots: int  # how many of the bodies, counted from the first, are robots and not people
    radii: NDArray[np.float32]  # of the bodies


class TaskInterface:
    """What a policy needs to know about where it acts, be that a `Task` or a real robot.

    Attributes:
        worlds: How many independent worlds there are.
        agents: How many agents each world has.
        period: Seconds between two actions.
        observation_space: One agent's: a `Box`, or a `Dict` of them.
        action_space: One agent's: a flat `Box`, `Discrete` or `MultiDiscrete`.
        device: Where its arrays are.
        threads: The most threads to compute on. None means one for each core.
    """

    worlds: int
    agents: int = 1
    period: float
    observation_space: Space[Any]
    action_space: Space[Any]
    device: Device = CPU
    threads: int | None = 1
    # A table (choices, action size), if a policy may answer with a row's index in place of the row.
    discrete_actions: ClassVar[NDArray[np.float32] | None] = None

    @property
    def name(self) -> str:
        """What results and policy files call the task. By default, the name of its class."""
        return type(self).__name__

    @property
    def rows(self) -> int:
        """The length of observations, actions and rewards."""
        return self.worlds * self.agents

    def rows_of(self, mask: Mask) -> NDArray[np.intp]:
        """Return the rows of the agents in the worlds of a mask."""
        return np.flatnonzero(np.repeat(mask, self.agents))

    def card(self) -> Card:
        """Return the card of a policy that is trained here, without its recipe."""
        space, layout = self.action_space, shapes_of(self.observation_space)
        actions: Any = {"actions": space.shape, "choices": choices_of(space)}
        return CustomCard(task=self.name, layout=layout, period=self.period, **actions)

    def baselines(self) -> Mapping[str, Callable[[], Planner]]:
        """Return a function that makes each of the planners that can play this task, by name."""
        return {}


class Task(TaskInterface, ABC):
    """A batch of worlds that can be seeded, reset and stepped.

    A subclass sets the attributes of `TaskInterface`, and defines `seed`, `reset` and `step`; all
    else has a default. Its constructor takes `worlds`. If it also takes `threads`, `device`,
    `scenario`, `map`, `humans`, `robot`, `robots`, `randomise` or `reward`, then the commands'
    flags and the recipe's keys of those names reach it.
    """

    # The keys of `Step.info` that hold the reward for considering people. PPO's `warm_up` phases
    # them in.
    social_rewards: ClassVar[tuple[str, ...]] = ()
    # Reward terms that it accepts but never applies, so that a recipe may not weight them.
    unpaid_terms: ClassVar[Collection[str]] = ()
    # If set, evaluation gives each thread a task of its own with at least this many worlds.
    worlds_per_shard: ClassVar[int | None] = None

    @abstractmethod
    def seed(self, seeds: NDArray[np.integer], mask: Mask) -> None:
        """Make the next episode of each masked world the first one of its entry in `seeds`."""

    @abstractmethod
    def reset(self, mask: Mask) -> Observations:
        """Start the next episode in the masked worlds, and return the observations of all rows."""

    @abstractmethod
    def step(self, actions: Array) -> Step:
        """Advance every world, given checked actions of shape (rows, ...).

        It may be called for a world whose episode has ended, whose result is then ignored.
        """

    def step_and_reset(self, actions: Array, mask: Mask) -> Step:
        """Like `step`, but the masked worlds start their next episode instead, with no reward."""
        step = self.step(actions)
        if not self.device.any(mask):
            return step
        results = step.reward, step.terminated, step.truncated, step.success
        reward, terminated, truncated, success = results = tuple(map(self.device.copy, results))
        for values in results:
            values.reshape(self.worlds, self.agents)[mask] = 0
        return Step(self.reset(mask), reward, terminated, truncated, success, step.info)

    def check_actions(self, actions: ArrayLike, axes: tuple[int, ...]) -> Array:
        """Return actions of shape (*axes, ...) as (rows, ...), or raise a `UsageError`."""
        space = self.action_space
        shape = space.shape or ()
        given = without_nan(self.device, as_actions(self.device, actions, (*axes, *shape)))
        if choices := choices_of(space):
            values = self.device.fetch(given)
            if ((values < 0) | (values >= choices) | (values != values.round())).any():
                raise UsageError(f"action: expected a member of {space}, got {actions!r:.80}")
            given = self.device.take(given, np.int64)
        return given.reshape(self.rows, *shape)

    def reset_info(self) -> Mapping[str, Any]:
        """Return the `info` of a reset: new arrays (rows, ...), or dictionaries of them."""
        return {}

    def global_state(self) -> Array | None:
        """Return a centralised critic's extra input, as float32 (worlds, size), if there is one."""
        return None

    @classmethod
    def reward_terms(cls, **options: Any) -> Collection[str]:  # noqa: ARG003
        """Return the keys of `reward` that the constructor takes along with these options."""
        return ()

    def options_for(self, card: Card) -> dict[str, Any]:  # noqa: ARG002
        """Return the constructor's options to change so that a policy gets its own observation."""
        return {}

    def metrics(self) -> "EpisodeMetrics":
        """Return a new accumulator of what evaluation reports about each episode."""
        return EpisodeMetrics(self)

    def describe(self) -> dict[str, Any]:
        """Return the `scenario`'s name and its `definition`, as plain data for a result file."""
        return {"scenario": self.name, "definition": {}}

    def positions(self) -> NDArray[np.complex64] | None:
        """Return where everybody is, as (worlds, bodies) with NaN for nobody; None for no plots."""
        return None

    def scene(self, world: int) -> Scene:
        """Return the fixed parts of a plot. Only a task that has `positions` needs it."""
        raise NotImplementedError

    def painter(self, world: int) -> Callable[[], Picture]:  # noqa: ARG002
        """Return a function that draws one world as it is at each call."""
        raise UsageError(f"{self.name} cannot be drawn, because it defines no `painter`")

    @property
    def frame_delay(self) -> float:
        """The minimum time between two frames in a window, in seconds."""
        return self.period


class EpisodeMetrics:
    """Accumulates the outcome, duration and return of each agent's episode.

    A task that reports more extends the three methods.
    """

    def __init__(self, task: Task) -> None:
        self.period, self.shape = task.period, (task.worlds, task.agents)
        self.returns, self.steps = np.zeros(task.rows), np.zeros(task.rows, np.int64)
        self._success, self._timeout = np.zeros((2, task.rows), np.bool_)

    def begin(self, mask: Mask) -> None:
        """Start counting anew in the masked worlds, which have just been reset."""
        self.by_world(self.returns)[mask] = self.by_world(self.steps)[mask] = 0

    def update(self, step: Step, active: NDArray[np.bool_], ended: NDArray[np.bool_]) -> None:
        """Count a step for the `active` rows, of which the `ended` ones finished in it."""
        np.add(self.returns, step.reward, out=self.returns, where=active)
        self.steps += active
        np.copyto(self._success, step.success, where=ended)
        np.copyto(self._timeout, ~step.terminated, where=ended)

    def read(self, worlds: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        """Return the metrics of the episodes that have just ended there, as (worlds, agents)."""
        success, timeout, steps, returns = (
            self.by_world(values)[worlds]
            for values in (self._success, self._timeout, self.steps, self.returns)
        )
        if not np.isfinite(returns).all():  # the mean would silently leave such an episode out
            raise UsageError("reward: an episode's rewards add up to NaN or infinity")
        return {
            "success_rate": success,
            "timeout_rate": timeout,
            "duration": steps * self.period,
            "navigation_time": np.where(success, steps * self.period, np.nan),
            "return": returns,
        }

    def by_world(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Return a view of an array of rows as (worlds, agents)."""
        return rows.reshape(self.shape)


def choices_of(space: Space[Any]) -> tuple[int, ...]:
    """Return the number of options in each branch of a discrete space; none for a `Box`."""
    if isinstance(space, spaces.Discrete):
        return (int(space.n),)
    return tuple(space.nvec.tolist()) if isinstance(space, spaces.MultiDiscrete) else ()


def map_observations(change: Callable[[Array], Any], observations: Any) -> Any:
    """Apply a function to an array, or to each array of nested dictionaries."""
    if isinstance(observations, dict):
        return {key: map_observations(change, value) for key, value in observations.items()}
    return change(observations)


def python_values(info: Mapping[str, Any], row: int) -> dict[str, Any]:
    """Return one row of nested dictionaries of arrays, with Python's own types for scalars."""
    values: dict[str, Any] = map_observations(
        lambda array: array.item(row) if array.ndim == 1 else array[row].copy(), dict(info)
    )
    return values


def as_actions(
    device: Device, actions: ArrayLike, shape: tuple[int, ...], parts: str = ""
) -> Array:
    """Return actions as an array of the given shape, or raise an error that names their `parts`."""
    try:
        given = device.take(actions, np.float32)
    except (TypeError, ValueError):
        raise UsageError(f"action: expected numbers of shape {shape}, got {actions!r}") from None
    if given.shape != shape:
        raise UsageError(f"action: expected shape {shape}{parts}, got {tuple(given.shape)}")
    return given


def without_nan(device: Device, actions: Array) -> Array:
    """Return the actions, or raise an error that says where they hold a NaN."""
    if math.isnan(actions.max()):
        place = np.argwhere(np.isnan(device.fetch(actions)))[0]
        raise UsageError(f"action: holds a NaN, at {place.tolist()}")
    return actions
