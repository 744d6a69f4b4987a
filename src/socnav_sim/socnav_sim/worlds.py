"""The base class of a batch of worlds: reading its state, seeding it and copying it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socnav_sim.compute.devices import CPU, Device
from socnav_sim.device_choice import device_of
from socnav_sim.engine.state import RecordArray, State
from socnav_sim.errors import UsageError
from socnav_sim.scenario import Scenario

Selection = slice | Sequence[int] | NDArray[np.bool_]  # of worlds; a mask has shape (worlds,)

MAX_SEED = 2**63 - 1
MAX_WORLDS = 2**24


def check_integer(name: str, value: Any, least: int, most: int) -> int:
    """Return an argument as an int, or raise an error that names it."""
    if (
        isinstance(value, bool)
        or not isinstance(value, int | np.integer)
        or not least <= value <= most
    ):
        raise UsageError(f"{name}: expected a whole number from {least} to {most}, got {value!r}")
    return int(value)


def seed_episodes(
    episodes: NDArray[np.void], seed: int | NDArray[np.integer], worlds: Selection
) -> None:
    """Make the next episode of each chosen world the first of its seed.

    `seed` has one seed for every world, or is one number, in which case world i gets `seed + i`.
    """
    if not isinstance(seed, np.ndarray):
        seed = consecutive_seeds(seed, len(episodes))
    episodes["seed"][worlds], episodes["number"][worlds] = seed[worlds], 0


def consecutive_seeds(first: int, count: int) -> NDArray[np.uint64]:
    """Return `count` seeds that start at `first`, or raise an error if that is not a seed."""
    return np.uint64(check_integer("seed", first, 0, MAX_SEED)) + np.arange(count, dtype=np.uint64)


class Worlds:
    """The base of `Simulation` and the learning tasks. It has all that rendering needs.

    A subclass binds its compiled drivers to the state in `_attach`, and lists in `_KEPT` the
    attributes that a copy or a pickle needs.
    """

    _KEPT: tuple[str, ...] = (
        "device", "scenario", "worlds", "threads", "ticks_per_step", "tick_seconds",
    )  # fmt: skip
    device: Device = CPU
    ticks_per_step: int
    tick_seconds: float

    def __init__(
        self, scenario: Scenario, worlds: int, threads: int | None, device: str | Device = CPU
    ) -> None:
        self.scenario, self.device = scenario, device_of(device)
        self.worlds = check_integer("worlds", worlds, 1, MAX_WORLDS)
        self.threads = None if threads is None else check_integer("threads", threads, 1, 1024)

    def _attach(self, state: State) -> None:
        self.state = state
        self._faults = self.device.view(state.episodes["fault"])
        self.humans: RecordArray = state.humans.view(np.recarray)
        self.robots: RecordArray = state.robots.view(np.recarray)

    @property
    def time(self) -> NDArray[np.float64]:
        """Seconds since each world's episode began, of shape (worlds,)."""
        seconds: NDArray[np.float64] = self.state.episodes["tick"] * self.tick_seconds
        return seconds

    def obstacles(self, world: int = 0) -> RecordArray:
        """Return a copy of one world's OBSTACLE records, of shape (obstacles,). Ids are indices."""
        layouts = self.state.layouts
        index = self._layout_index(world)
        count = layouts.plan["obstacle_count"][index]
        return layouts.obstacles[index, :count].copy().view(np.recarray)

    def bounds(self, world: int = 0) -> tuple[float, float, float, float]:
        """Return (min_x, min_y, max_x, max_y) of one world's floor, in metres."""
        plan = self.state.layouts.plan[self._layout_index(world)]
        left, bottom, right, top = plan[["min_x", "min_y", "max_x", "max_y"]].tolist()
        return left, bottom, right, top

    def seed(self, seed: int | NDArray[np.integer], worlds: Selection = slice(None)) -> None:
        """Make the next episode of each chosen world i the first of `seed + i`, or of `seed[i]`."""
        seed_episodes(self.state.episodes, seed, worlds)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*self._KEPT, "state")}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._attach(self.state)

    def _world(self, world: int) -> int:
        return check_integer("world", world, 0, self.worlds - 1)

    def _layout_index(self, world: int) -> int:
        return min(self._world(world), len(self.state.layouts.obstacles) - 1)
