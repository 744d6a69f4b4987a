"""`Simulation`, the Python interface to the engine."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socnav_sim import snapshot
from socnav_sim.compute.devices import Device
from socnav_sim.engine import drivers
from socnav_sim.engine.crowd import editing
from socnav_sim.engine.crowd.steering import HURRY
from socnav_sim.engine.scratch import allocate_scratch
from socnav_sim.engine.state import NO_FAULT, NONE, Array, RecordArray, State
from socnav_sim.errors import PlacementError, UsageError
from socnav_sim.rules import rules_of
from socnav_sim.scenario import Scenario, load_scenario
from socnav_sim.scenario.engine_model import (
    beam_directions,
    lidar_mount,
    randomisation_ranges,
    tick_plan,
)
from socnav_sim.scenario.floor import largest_person
from socnav_sim.scenario.quantities import MAX_SIZE
from socnav_sim.scenario.script_table import ScriptTable
from socnav_sim.scenario.sections.scripts import MAX_SPEED, events_of, unknown_event
from socnav_sim.worlds import Worlds, check_integer

_LATER_DRAWS = 5  # factor on the number of draws, once the scenario is known to fit


class Simulation(Worlds):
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

    def route(
        self, start: tuple[float, float], goal: tuple[float, float], world: int = 0
    ) -> NDArray[np.float32]:
        """Return the shortest route's corners, both ends included, as (corners, 2) in metres.

        The array is empty if there is no route.
        """
        _check_point("a route's start", *start)
        _check_point("a route's goal", *goal)
        corners = np.empty((self.state.layouts.waypoints.shape[1] + 2, 2), np.float32)
        count = self._edit(drivers.trace, world, (self._scratch, corners), *start, *goal)
        return corners[:count]

    def set_goal(self, x: float, y: float, world: int = 0, robot: int = 0) -> None:
        """Give a robot a new goal, or raise `PlacementError` if it cannot get there."""
        _check_point("the goal", x, y)
        if not self._edit(drivers.set_goal, world, (self._robot(robot),), x, y):
            raise PlacementError(f"the robot cannot reach a goal at ({x:.2f}, {y:.2f})")

    def place_robot(
        self, x: float, y: float, yaw: float = 0.0, world: int = 0, robot: int = 0
    ) -> None:
        """Teleport a robot and leave it at rest. Its odometry does not register the move.

        Raises `PlacementError` if it does not fit there.
        """
        _check_point("the robot", x, y, yaw)
        yaw = math.remainder(yaw, math.tau)
        if not self._edit(drivers.place_robot, world, (self._robot(robot),), x, y, yaw):
            raise PlacementError(f"no free floor for the robot at ({x:.2f}, {y:.2f})")
        self._sense_again(world)

    def add_human(
        self,
        x: float,
        y: float,
        world: int = 0,
        *,
        yaw: float | None = None,
        goal: tuple[float, float] | None = None,
        speed: float | None = None,
    ) -> int:
        """Add a person until the next reset, and return their id.

        With a `goal` they walk there and stand; without, they behave like the rest. A `yaw` or a
        `speed` that is not given is drawn. Raises `PlacementError` if they do not fit, or no route
        leads to the goal. The arrays may be replaced by longer ones, so read `humans` again.
        """
        _check_point("a person", x, y, yaw or 0.0)
        if goal is not None or speed is not None:
            self._require_natural_crowd("be given a goal or a speed")
        if speed is not None:
            self._check_speed(speed)
        if goal is not None:
            _check_point("a person's goal", *goal)
        placed = sum(person.copies for person in self.scenario.people)
        if self.humans.active[self._world(world), placed:].all():
            self._grow()
        stream = self.state.episodes["stream"][world]
        index: int = self._edit(self._rules.add_human, world, (self._rules.settings,), x, y)
        if index == NONE:
            raise PlacementError(f"no free floor for a person at ({x:.2f}, {y:.2f})")
        human = self.humans[world, index]
        if yaw is not None:
            human.yaw = human.gaze = human.goal_yaw = math.remainder(yaw, math.tau)
        if speed is not None:
            human.pace = speed
        if goal is not None and not self._edit(
            editing.send_human, world, (self._scratch, index), *goal
        ):
            self._edit(editing.remove_human, world, (self._rules.settings, index))
            self.state.episodes["stream"][world] = stream
            raise PlacementError(f"no route for a person to ({goal[0]:.2f}, {goal[1]:.2f})")
        self._sense_again(world)
        return index

    def remove_human(self, person: int, world: int = 0) -> None:
        """Remove a person until the next reset, or end the script of one who is yet to enter."""
        self._require_natural_crowd("be removed")
        person = check_integer("person", person, 0, 2**32 - 1)
        humans = self.humans[self._world(world)]
        if person >= len(humans) or not (humans.active[person] or humans.step[person] != NONE):
            raise UsageError(f"person: nobody has the id {person}")
        self._edit(editing.remove_human, world, (self._rules.settings, person))
        self._sense_again(world)

    def signal(self, event: str, world: int = 0) -> None:
        """Signal an event that the scenario's scripts wait for."""
        if event not in (events := events_of(self.scenario.people)):
            raise UsageError(f"event: {unknown_event(str(event), events)}")
        self.humans.events[self._world(world)] |= 1 << events.index(event)

    @property
    def _has_natural_crowd(self) -> bool:
        scenario = self.scenario
        return not (scenario.benchmark or scenario.replay or scenario.socnavgym)

    def _require_natural_crowd(self, action: str) -> None:
        if not self._has_natural_crowd:
            raise UsageError(
                f"{self.scenario.source}: the people of a benchmark, a SocNavGym config or a "
                f"recording cannot {action}"
            )

    def _check_speed(self, speed: float) -> None:
        """Refuse a speed at which one step could take somebody past the walls that they know of."""
        reach = self.state.layouts.plan["reach"][0] - largest_person(self.scenario)
        most = min(MAX_SPEED, float(reach) / (HURRY * self.scenario.step))
        if not 0.1 <= speed <= most:
            raise UsageError(f"speed: expected 0.1 to {most:.3g} metres per second, got {speed!r}")

    def _sense_again(self, world: int) -> None:
        """Bring one world's scans, tracks and contacts up to date after an edit."""
        self._selected[:] = False
        self._selected[self._world(world)] = True
        self._sense()
        self._selected[:] = True

    def prepare_editing(self) -> None:
        """Compile `route` and the methods that change a running world now, not at first use."""
        common = (self.state, 0)
        zero, corners = np.float32(0), np.empty((1, 2), np.float32)
        drivers.trace.compiled_for(*common, self._scratch, corners, zero, zero, zero, zero)
        drivers.set_goal.compiled_for(*common, 0, zero, zero)
        drivers.place_robot.compiled_for(*common, 0, zero, zero, zero)
        self._rules.add_human.compiled_for(*common, self._rules.settings, zero, zero)
        if self._has_natural_crowd:
            editing.send_human.compiled_for(*common, self._scratch, 0, zero, zero)
            editing.remove_human.compiled_for(*common, self._rules.settings, 0)

    def _edit(self, driver: Any, world: int, subject: tuple[Any, ...], *numbers: float) -> Any:
        return driver(self.state, self._world(world), *subject, *map(np.float32, numbers))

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

    def _grow(self) -> None:
        self._attach(snapshot.with_more_people(self.state, 16 + self.humans.shape[1] // 8))

    def _robot(self, robot: int) -> int:
        return check_integer("robot", robot, 0, self.robots.shape[1] - 1)


def _check_point(what: str, x: float, y: float, yaw: float = 0.0) -> None:
    if not (abs(x) <= 2 * MAX_SIZE and abs(y) <= 2 * MAX_SIZE and math.isfinite(yaw)):
        raise PlacementError(f"{what} cannot be at ({x:g}, {y:g}) with yaw {yaw:g}")
