"""`Simulation`, the Python interface to the engine."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socnav_sim import snapshot
from socnav_sim.compute.devices import Device
from socnav_sim.editing import EditableWorlds
from socnav_sim.engine import drivers
from socnav_sim.engine.scratch import allocate_scratch
from socnav_sim.engine.state import NO_FAULT, Array, RecordArray, State
from socnav_sim.errors import UsageError
from socnav_sim.rules import rules_of
from socnav_sim.scenario import Scenario, load_scenario
from socnav_sim.scenario.engine_model import (
    beam_directions,
    lidar_mount,
    randomisation_ranges,
    tick_plan,
)
from socnav_sim.scenario.script_table import ScriptTable
from socnav_sim.worlds import Worlds

_LATER_DRAWS = 5  # factor on the number of draws, once the scenario is known to fit


class Simulation(EditableWorlds):
    """A batch of worlds that step together.

    Args:
        scenario: A shipped scenario's name, a YAML file, its content as a dict, or a `Scenario`.
        worlds: How many independent worlds. World i is the world of `seed + i`.
        seed: Fixes every episode of every world, whatever the batch size or thread count.
        humans: How many people to place at random, in place of the scenario's count.
        device: Where to compute: "cpu", "cuda" or "cuda:N".
        threads: The most threads to spread worlds over; by default, one for each core.
        robot: A shipped robot's name or a file like it, in place of the scenario's robot.
        robots: How many robots share each world.
        randomise: Whether each episode draws another robot and other sensors.
        map: A ROS map's YAML file, in place of the scenario's floor.

    Attributes:
        humans: HUMAN records of shape (worlds, people). Rows that are not `active` are unused.
        robots: ROBOT records of shape (worlds, robots).
        scans: float32 ranges of shape (worlds, robots, beams), in metres: +inf for no return,
            -inf for too close and NaN in a blind sector.
        tracks: TRACK records of shape (worlds, robots, capacity), nearest first.

    These arrays are live views whose fields `socnav_sim.engine.state` lists. Copy what you want to
    keep past the next step. On a GPU, `sim.device.view(sim.scans)` is the same memory as a tensor.

    >>> sim = Simulation("office", worlds=2, seed=0)
    >>> sim.step([[[0.5, 0.0, 0.2]], [[0.0, 0.0, 0.0]]])
    >>> sim.humans.x.shape, sim.scans.shape
    ((2, 20), (2, 1, 360))
    """

    _KEPT = (*Worlds._KEPT, "_rules", "beams", "_valid_episode")
    _valid_episode: tuple[int, int] | None = None  # seed and number of one that could be built

    def __init__(
        self,
        scenario: str | Path | dict[str, Any] | Scenario = "office",
        worlds: int = 1,
        seed: int = 0,
        humans: int | None = None,
        device: str | Device = "cpu",
        threads: int | None = None,
        robot: str | Path | None = None,
        robots: int | None = None,
        randomise: bool | None = None,
        map: str | Path | None = None,  # noqa: A002
    ) -> None:
        super().__init__(
            load_scenario(scenario, humans, robot, robots, randomise, map), worlds, threads, device
        )
        self.ticks_per_step, self.tick_seconds = tick_plan(self.scenario)
        self._rules = rules_of(self.scenario, self.device)
        self.beams = self.device.keep(beam_directions(self.scenario))
        self._attach(self._rules.allocate(self.worlds))
        self.reset(seed)

    def _attach(self, state: State) -> None:
        device = self.device
        super()._attach(state := device.keep(state))
        self.tracks: RecordArray = state.tracks.view(np.recarray)
        self.scans: NDArray[np.float32] = state.scans
        commands = device.keep(np.zeros((*state.robots.shape, 3), np.float32))
        selected = device.keep(np.ones(self.worlds, np.bool_))
        self._commands, self._selected = device.view(commands), device.view(selected)
        weight = state.humans.shape[1] + 20 * state.robots.shape[1]
        self.workers = workers = device.workers(self.worlds, self.threads, weight)
        scratches = [allocate_scratch(state) for _ in workers.ranges]
        self._scratch = scratches[0]
        self._restart, self._move_crowd = self._rules.bind(workers, scratches, state, selected)
        if self.scenario.randomisation.enabled:
            ranges = device.keep(randomisation_ranges(self.scenario))
            self._restart.append(
                workers.bind(drivers.randomise_robots, None, state, ranges, selected)
            )
        self._drive = workers.bind(drivers.drive, None, state, commands, later=(0,))
        self.mount = mount = device.keep(lidar_mount(self.scenario))
        self._sense = workers.bind(drivers.sense, scratches, state, self.beams, mount, selected)
        self._ticks_into_step = int(state.episodes["tick"][0]) % self.ticks_per_step

    def reset(
        self, seed: int | None = None, worlds: Sequence[int] | NDArray[np.bool_] | None = None
    ) -> None:
        """Start a new episode in the worlds of a list or a boolean mask (worlds,), or in all.

        With a seed, world i starts the first episode of `seed + i`; without, its next episode.
        An episode whose furniture, robots or people do not fit is skipped.
        """
        chosen = slice(None) if worlds is None else self._choose(worlds)
        if worlds is not None and self._ticks_into_step:
            raise UsageError("some worlds can be reset only between steps; call step() first")
        if seed is not None:
            self.seed(seed, chosen)
        mask = np.zeros(self.worlds, np.bool_)
        mask[chosen] = True
        self.restart(self.device.take(mask))
        self._rules.check(self.state)

    def restart(self, chosen: Array) -> None:
        """Like `reset`, but faster: `chosen` is an unchecked boolean mask (worlds,) on the device.

        Call it only between steps.
        """
        if self._build(chosen) or self._valid_episode is None:
            self._valid_episode = self._valid_episode or self._find_valid_episode(chosen)
            if self._valid_episode is not None:
                self._replace_failed(self._valid_episode)
            self._rules.check(self.state)
            self._selected[:] = chosen
        self._sense()
        self._selected[:] = True
        self._ticks_into_step = 0

    def _build(self, chosen: Array) -> bool:
        """Build the next episode of the chosen worlds, and return whether any failed."""
        self._selected[:] = chosen
        for stage in self._restart:
            stage()
        return bool(self.device.any(self._faults))

    def _find_valid_episode(self, chosen: Array) -> tuple[int, int] | None:
        """Return the seed and number of an episode that one of the chosen worlds could build.

        If all of them failed, only the first world is retried, so that a refusal comes quickly.
        """
        episodes, chosen = self.state.episodes, self.device.fetch(chosen)
        for retries_left in reversed(range(self._rules.draws)):
            for episode in episodes[chosen & (episodes["fault"] == NO_FAULT)][:1]:
                return int(episode["seed"]), int(episode["number"]) - 1
            if retries_left:
                self._build(self.device.take(np.arange(self.worlds) == np.argmax(chosen)))
        return None

    def _replace_failed(self, fallback: tuple[int, int]) -> None:
        """Move each failed world on to its next episode that can be built, or else to `fallback`.

        So a scenario that has loaded never fails at a later reset.
        """
        episodes = self.state.episodes
        for _ in range(_LATER_DRAWS * self._rules.draws):
            if not (failed := episodes["fault"] != NO_FAULT).any():
                return
            self._build(self.device.take(failed))
        failed = episodes["fault"] != NO_FAULT
        own = episodes["seed"][failed], episodes["number"][failed]
        episodes["seed"][failed], episodes["number"][failed] = fallback
        self._build(self.device.take(failed))
        episodes["seed"][failed], episodes["number"][failed] = own

    def step(self, commands: ArrayLike | None = None) -> None:
        """Advance to the end of the current step: robots, then people, then sensors.

        `commands` is (worlds, robots, 3): forward and leftward m/s and yaw rate in rad/s, in each
        robot's frame. One triple serves all. Commands are clipped to the robot's limits, and
        None or a triple with a NaN or an infinity in it means stop.
        """
        self._advance(commands, self.ticks_per_step - self._ticks_into_step)

    def tick(self, commands: ArrayLike | None = None) -> bool:
        """Advance the robots by one tick, and return whether that completed a step.

        `ticks_per_step` ticks with one command equal one `step`.
        """
        self._advance(commands, 1)
        return self._ticks_into_step == 0

    def _advance(self, commands: ArrayLike | None, ticks: int) -> None:
        self._set_commands(commands)
        self._drive(ticks)
        self._ticks_into_step = (self._ticks_into_step + ticks) % self.ticks_per_step
        if self._ticks_into_step == 0:
            self._move_crowd()
            self._sense()

    def _set_commands(self, commands: ArrayLike | None) -> None:
        if commands is None:
            self._commands[...] = 0.0
            return
        try:
            given = self.device.take(commands)
        except ValueError:
            given = np.asarray(commands, object)
        if given.shape not in (self._commands.shape, (3,)) or self.device.kind(given) not in "fiu":
            raise UsageError(
                f"commands: expected numbers of shape {tuple(self._commands.shape)} or (3,), "
                f"got {given.dtype} of shape {tuple(given.shape)}"
            )
        if given.itemsize <= 4:
            self._commands[...] = given
        else:
            with np.errstate(over="ignore"):  # too large for float32 is infinite, which stops
                self._commands[...] = given

    def save(self, world: int = 0) -> snapshot.Snapshot:
        """Return a copy of everything in one world, random numbers included."""
        return snapshot.take(self.state, self._world(world))

    def restore(self, saved: snapshot.Snapshot, world: int = 0) -> None:
        """Overwrite one world with what `save` returned in any simulation of this scenario.

        Snapshots from earlier releases are migrated. The arrays may be replaced by longer ones.
        """
        stored, saved = saved, snapshot.prepare(self.state, saved, self.scenario.occupancy)
        if self.scenario.people:
            self._prepare_scripts(saved["humans"], "step" in stored["humans"].dtype.names)
        phase = int(saved["episodes"]["tick"]) % self.ticks_per_step
        if self.worlds > 1 and phase != self._ticks_into_step:
            raise UsageError("a batch can restore only a world saved as far into a step as it is")
        while any(len(saved[n]) > getattr(self.state, n).shape[1] for n in ("humans", "groups")):
            self._grow()
        snapshot.put(self.state, self._world(world), saved)
        if not snapshot.scans_fit(self.state, saved):
            self._sense_again(world)
            snapshot.put(self.state, world, saved)  # sensing changed tracks and random numbers too
        self._ticks_into_step = phase

    def _prepare_scripts(self, humans: Array, has_steps: bool) -> None:
        """Bring a snapshot's scripts up to date, and check that they stay within the tables."""
        model = self._rules.settings
        with suppress(LookupError):
            if not has_steps:
                ScriptTable(self.scenario).resume(humans)
            if humans["step"].max() < len(model.steps) and humans["stop"].max() < len(model.stops):
                return
        raise UsageError("this snapshot is of another scenario")

    def _choose(self, worlds: Sequence[int] | NDArray[np.bool_]) -> Array:
        chosen = self.device.fetch(worlds)
        if chosen.dtype == np.bool_ and chosen.shape == (self.worlds,):
            return chosen
        if chosen.dtype == np.bool_ or chosen.ndim != 1:
            raise UsageError(f"worlds: expected indices, or {self.worlds} booleans, got {worlds!r}")
        return [self._world(world) for world in chosen.tolist()]
