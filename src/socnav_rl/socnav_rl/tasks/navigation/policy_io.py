"""The robot's side of the task: from Percepts to observations, and from actions to commands."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socnav_rl.tasks.base import as_actions, without_nan
from socnav_rl.tasks.navigation import drivers
from socnav_rl.tasks.navigation.guidance import ROUTE
from socnav_rl.tasks.navigation.observation import observation_layout
from socnav_rl.tasks.navigation.percept import (
    EGO_STATE,
    Percepts,
    allocate_percept_scratch,
    allocate_scan_stack,
)
from socnav_rl.tasks.navigation.reward import EPISODE_STATE, OUTCOME, WEIGHTS
from socnav_sim.compute.devices import CPU, Device
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.sensors.lidar import Beams
from socnav_sim.engine.state import HUMAN, ROBOT, TRACK, Array, Layout
from socnav_sim.errors import UsageError
from socnav_sim.scenario.engine_model import one_record
from socnav_sim.scenario.sections.task import TaskSettings

MOST_BEAMS = 10_000
_ACTION_PARTS = {2: " (forward, yaw rate)", 3: " (forward, leftward, yaw rate)"}


class PolicyIO:
    """Keeps the Percepts of (worlds, robots), whether a simulation or a ROS graph fills them.

    Before each `observe`, fill `ego_states` and `routes` (or call `read_robots`), and pass the scan
    and the tracks to `set_sensors`. Each method takes a uint8 `tasks.modes` value for every world.
    Without `bind` it compiles nothing, and only holds the arrays for a task with its own drivers.
    On a GPU, modes, actions, observations and outcomes are tensors; the rest are NumPy views.
    """

    def __init__(
        self,
        task: TaskSettings,
        shape: tuple[int, int],
        period: float,
        holonomic: bool,
        layouts: Layout,
        workers: Workers | None = None,
        bind: bool = True,
        device: Device = CPU,
        most_beams: int = MOST_BEAMS,
    ) -> None:
        self.device, self.most_beams, keep = device, most_beams, device.keep
        self.task, self.layouts, self.bound = task, layouts, bind
        self.workers = workers or Workers(shape[0], 1, weight=1)
        self.layout = observation_layout(task.sectors, task.people)
        self.size = sum(map(math.prod, self.layout.values()))
        self.ego_states, self.routes = keep((np.zeros(shape, EGO_STATE), np.zeros(shape, ROUTE)))
        self.ego_states["period"], self.ego_states["holonomic"] = period, holonomic
        self.episodes = keep(np.zeros(shape, EPISODE_STATE))
        self.actions = keep(np.zeros((*shape, 2 + holonomic), np.float32))
        self.commands = keep(np.zeros((*shape, 3), np.float32))
        self.memory = keep(allocate_scan_stack(shape, task.sectors))
        no_beams = np.zeros(0, np.float32)
        beams = Beams(no_beams, no_beams, np.float32(0), np.float32(0))  # type: ignore[arg-type]
        self.set_sensors(np.zeros((*shape, 0), np.float32), beams, np.zeros((*shape, 0), TRACK))
        self._bind()

    def _bind(self) -> None:
        if not self.bound:
            return
        task, bind, parts = self.task, self.workers.bind, self.workers.ranges
        device, shape = self.device, self.ego_states.shape
        modes = device.zeros(shape[0], np.uint8)
        robots, humans = device.zeros(shape, ROBOT), device.zeros((shape[0], 0), HUMAN)
        scratches = [allocate_percept_scratch(self.most_beams, task.people) for _ in parts]
        weights = device.keep(one_record(WEIGHTS, **task.reward.model_dump()))
        later: Any = robots, np.float32(0), self.ego_states, self.routes, modes
        self._read = bind(drivers.read_robots, None, later=later)
        later = robots, self.percepts.scans, self.percepts, modes
        self._clean = bind(drivers.clean_scans, scratches, later=later)
        later = self.percepts, modes, self.new_observations()
        self._observe = bind(
            drivers.write_observations, scratches, self.memory, task.sectors, later=later
        )
        later = self.percepts, self.actions
        self._limit = bind(
            drivers.limit_actions, scratches, self.episodes, self.commands, later=later
        )
        fixed = self.ego_states, weights, np.float32(task.time_limit or 0), self.episodes
        later = robots, humans, modes, self.new_outcomes()
        self._score = bind(drivers.score_steps, None, *fixed, later=later)
        self.use_layouts(self.layouts)

    def use_layouts(self, layouts: Layout) -> None:
        """Plan on other obstacles from now on."""
        self.layouts, self.routes["age"] = layouts, self.routes["age"] * (layouts is self.layouts)
        size = layouts.waypoints.shape[1]
        scratches = [np.zeros((2, size), np.float32) for _ in self.workers.ranges]
        fixed = layouts, self.routes, np.float32(self.task.look_ahead), self.ego_states
        later = (self.device.zeros(len(self.ego_states), np.uint8),)
        self._plan_paths = self.workers.bind(drivers.plan_paths, scratches, *fixed, later=later)

    def set_sensors(self, scans: NDArray[np.float32], beams: Beams, tracks: Array) -> None:
        """Read these arrays from now on: (worlds, robots, beams) and (worlds, robots, tracks)."""
        shape = (*self.ego_states.shape, len(beams.cos))
        if scans.shape != shape or tracks.shape[:2] != shape[:2] or shape[2] > self.most_beams:
            raise UsageError(
                f"scan: expected {shape}, up to {self.most_beams} beams, got {scans.shape}"
            )
        cos, sin, scans = (np.ascontiguousarray(a, np.float32) for a in (*beams[:2], scans))
        tracks = np.ascontiguousarray(tracks, TRACK)
        self.percepts = self.device.keep(
            Percepts(self.ego_states, scans, beams._replace(cos=cos, sin=sin), tracks)
        )

    def read_robots(self, robots: Array, tick_seconds: float, modes: Array) -> None:
        """Fill `ego_states` and `routes` from the engine's ROBOT records."""
        self._read(robots, np.float32(tick_seconds), self.ego_states, self.routes, modes)

    def clean(self, robots: Array, raw: NDArray[np.float32], modes: Array) -> None:
        """Fill the scans that were given to `set_sensors` from the engine's, which are as large."""
        self._clean(robots, raw, self.percepts, modes)

    def new_observations(self) -> Array:
        """Return a fresh array for `observe` to fill."""
        return self.device.empty((*self.ego_states.shape, self.size), np.float32)

    def new_outcomes(self) -> Array:
        """Return a blank OUTCOME for each robot."""
        return self.device.zeros(self.ego_states.shape, OUTCOME)

    def observe(self, modes: Array, out: NDArray[np.float32], plan: bool = True) -> None:
        """Write the observations; call it once a step. Without `plan`, fill in the path first."""
        if plan:
            self._plan_paths(modes)
        self._observe(self.percepts, modes, out)

    def score(self, robots: Array, humans: Array, modes: Array) -> Array:
        """Return the OUTCOME of the step just observed, given ROBOT and HUMAN records."""
        outcomes = self.new_outcomes()
        self._score(robots, humans, modes, outcomes)
        return outcomes

    def check_actions(self, actions: ArrayLike, axes: tuple[int, ...]) -> Array:
        """Return actions that have the shape (*axes, action size), or raise a `UsageError`."""
        size = self.actions.shape[-1]
        given = as_actions(self.device, actions, (*axes, size), _ACTION_PARTS[size])
        return without_nan(self.device, given)

    def load_actions(self, actions: Array) -> None:
        """Take the next actions, one for each robot, which `check_actions` has returned."""
        self.device.view(self.actions)[...] = actions.reshape(self.actions.shape)

    def limit(self) -> NDArray[np.float32]:
        """Return the commands for the loaded actions, in an array that the next call reuses."""
        self._limit(self.percepts, self.actions)
        return self.commands

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._bind()
