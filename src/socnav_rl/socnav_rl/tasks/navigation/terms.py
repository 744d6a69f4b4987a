"""Reward terms from users' own files, which are added to a step's built-in reward."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from socnav_rl.tasks.navigation.reward import OUTCOME
from socnav_sim.compute.devices import CPU, Device
from socnav_sim.compute.user_drivers import UserDriver, UserFunctionSlot
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.compiler import driver, f32, view
from socnav_sim.engine.state import HUMAN, ROBOT, Array, record
from socnav_sim.scenario.sections.task import Term

_EXTENT = record(people="i4", seconds="f4")

user_function: Any = None  # see `Driver.using`


class TermScratch(NamedTuple):
    """One thread's copies of what a term is shown, so that it cannot write to the world."""

    robot: Array  # ROBOT (1,)
    people: Array  # HUMAN
    outcome: Array  # OUTCOME (1,)
    extent: Array  # (1,)


@view
def _arguments(scratch: TermScratch) -> tuple[Any, ...]:
    extent = scratch.extent[0]
    return scratch.robot[0], scratch.people[: extent.people], scratch.outcome[0], extent.seconds


@driver
def score_term(
    first: int, end: int, scratch: TermScratch, weight: float, seconds: float, robots: Array,
    humans: Array, outcomes: Array, values: Array,
) -> None:  # fmt: skip
    """Write one term of each robot that was scored, and add it to that robot's reward."""
    extent = scratch.extent[0]
    for world in range(first, end):
        for i in range(robots.shape[1]):
            outcome = outcomes[world, i]
            if outcome.elapsed == 0.0 and outcome.remaining == 0.0:  # blank, so not scored
                continue
            scratch.robot[0], scratch.outcome[0] = robots[world, i], outcome
            extent.people, extent.seconds = 0, seconds
            for human in humans[world]:
                if human.active:
                    scratch.people[extent.people] = human
                    extent.people += 1
            values[world, i] = value = weight * f32(user_function(*_arguments(scratch)))
            if not math.isfinite(value):
                raise FloatingPointError("it returned a NaN or an infinity")
            outcome.reward += value


class _TermDriver(UserDriver):
    slot = UserFunctionSlot(
        score_term, _arguments, ("robot", "people", "outcome", "seconds"), "a number"
    )


class UserTerms:
    """The terms of a scenario's `task.terms`, for (worlds, robots). Making them runs their files.

    Attributes:
        outcome: The record type that `add` returns: OUTCOME, and a `reward_NAME` for each term.
    """

    shown = ROBOT, HUMAN  # a subclass may leave out fields, and a term that reads one is refused

    def __init__(
        self,
        terms: Mapping[str, Term],
        shape: tuple[int, int],
        people: int,
        period: float,
        threads: int | None = 1,
        device: Device = CPU,
    ) -> None:
        for name in terms:
            device.require_cpu(f"task.terms.{name}: a function of your own")
        self._drivers = {f"reward_{name}": _TermDriver(t.function) for name, t in terms.items()}
        self._weights = [np.float32(term.weight) for term in terms.values()]
        self._shape, self._period, self._threads = shape, np.float32(period), threads
        fields = {name: OUTCOME[name] for name in OUTCOME.names or ()}
        self.outcome = record(**fields, **dict.fromkeys(self._drivers, "f4"))
        self._bind(people)

    def add(self, outcomes: Array, robots: Array, humans: Array) -> Array:
        """Return OUTCOME records with the terms added, given ROBOT and HUMAN records."""
        if not self._drivers:
            return outcomes
        if humans.shape[1] > self._people:
            self._bind(humans.shape[1])
        values = np.zeros((len(self._calls), *self._shape), np.float32)
        robots, humans = robots.view(self.shown[0]), humans.view(self.shown[1])
        for call, column in zip(self._calls, values, strict=True):
            call(robots, humans, outcomes, column)
        widened = np.zeros(self._shape, self.outcome)
        _bytes_of(widened)[..., : OUTCOME.itemsize] = _bytes_of(outcomes)
        for name, column in zip(self._drivers, values, strict=True):
            widened[name] = column
        return widened

    def _bind(self, people: int) -> None:
        self._people, shape = people, self._shape
        workers = Workers(shape[0], self._threads, weight=shape[1] * (people // 16 + 1))
        robot, human = self.shown
        sizes = (1, robot), (people, human), (1, OUTCOME), (1, _EXTENT)
        scratches = [TermScratch(*(np.zeros(*size) for size in sizes)) for _ in workers.ranges]
        later = tuple(np.zeros((1, 1), kind) for kind in (robot, human, OUTCOME, np.float32))
        self._calls: list[Callable[..., None]] = [
            workers.bind(each, scratches, weight, self._period, later=later)
            for each, weight in zip(self._drivers.values(), self._weights, strict=True)
        ]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_calls": []}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._bind(self._people)


def _bytes_of(records: Array) -> Array:
    return records[..., None].view(np.uint8)
