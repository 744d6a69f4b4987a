"""A batch of SocNavGym worlds, which the task, reward files and wrappers all read."""

import math
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from socnav_rl.socnavgym.kernels import step
from socnav_rl.socnavgym.kernels.observation import MIN_WALL_PIECE
from socnav_rl.socnavgym.kernels.state import (
    KINDS,
    OBSERVE,
    OBSERVE_IN_WORLD,
    OUTCOME,
    PROGRESS,
    RELATIVE_HEADING,
    ROBOT_ROW,
    ROBOT_ROW_IN_WORLD,
    ROW,
    BatchResult,
    TaskMemory,
)
from socnav_rl.tasks.simulation import SingleTickWorlds
from socnav_sim.compute.devices import CPU, Device
from socnav_sim.engine.state import Array, State
from socnav_sim.errors import ScenarioError, UsageError
from socnav_sim.rules.socnavgym.rooms import FOUR_WALLS, L_WALLS, min_door_width
from socnav_sim.rules.socnavgym.rules import SocNavGymRules
from socnav_sim.rules.socnavgym.state import allocate_socnavgym_scratch
from socnav_sim.scenario import Scenario, load_scenario
from socnav_sim.scenario.loading import from_socnavgym

ConfigSource: TypeAlias = str | Path | dict[str, Any] | Scenario


def load_config(config: ConfigSource) -> Scenario:
    """Return the scenario of a SocNavGym config: a file, a shipped one's name, or its content."""
    if isinstance(config, dict):
        return from_socnavgym(config, "config", "config")
    scenario = load_scenario(config)
    if scenario.socnavgym is None:
        raise ScenarioError(
            f"{scenario.source}: expected a SocNavGym config, with an `env` section"
        )
    return scenario


class SocNavGymWorlds(SingleTickWorlds):
    """Steps, restarts and observes worlds in one driver, with the DSRNN reward."""

    _KEPT = (*SingleTickWorlds._KEPT, "memory")
    memory: TaskMemory

    def __init__(
        self,
        config: ConfigSource,
        worlds: int = 1,
        threads: int | None = None,
        device: str | Device = CPU,
    ) -> None:
        super().__init__(load_config(config), SocNavGymRules, worlds, threads, device)

    def _attach(self, state: State) -> None:
        super()._attach(state)
        if not hasattr(self, "memory"):  # a copy brings its own
            headings = np.zeros(state.humans.shape, RELATIVE_HEADING)
            self.memory = self.device.keep(TaskMemory(np.zeros(self.worlds, PROGRESS), headings))
        self.config, env = self.rules.config, self.rules.config.env
        self.capacity = _capacities(self.rules)
        self.holonomic = self.config.robot.robot_type == "holonomic"
        self.actions = self.device.zeros((self.worlds, 3), np.float32)
        self._bad = self.device.zeros(self.worlds, np.bool_)
        self._row_shapes = [(self.worlds, ROW * self.capacity[kind]) for kind in KINDS]
        partners = max(env.max_human_in_h_h_interactions - 1, 0)
        self._pair_shapes = [
            (self.worlds, env.most_people * partners, 2),
            (self.worlds, self.capacity["laptops"], 2),
        ]
        workers = self.device.workers(self.worlds, self.threads, weight=env.most_people // 2 + 1)
        scratches = [allocate_socnavgym_scratch(state) for _ in workers.ranges]
        fixed = state, self.rules.settings, self.memory, self.actions
        modes = self.modes(OBSERVE)
        later = modes, self.new_result()
        self._advance = workers.bind(step.advance, scratches, *fixed, later=later)
        self._find_bad = self.device.workers(self.worlds, 1, 1).bind(
            step.find_bad_actions, None, self.actions, self.holonomic, self._bad, later=(modes,)
        )

    def modes(self, mode: int) -> Array:
        """Return an array that gives every world the same mode."""
        return self.device.full(self.worlds, mode, np.uint8)

    def new_result(self, robot_row: int = ROBOT_ROW) -> BatchResult:
        """Return fresh arrays for `advance` to fill."""
        empty = self.device.empty
        arrays = [
            empty((self.worlds, robot_row), np.float32),
            *[empty(shape, np.float32) for shape in self._row_shapes],
            *[empty(shape, np.int32) for shape in self._pair_shapes],
            self.device.zeros(self.worlds, OUTCOME),
        ]
        return BatchResult._make(arrays)

    def load_actions(self, actions: Array, modes: Array) -> None:
        """Store actions of shape (worlds, 3), or raise an error if one that will be used is bad."""
        self.actions[...] = actions
        self._find_bad(modes)
        if self.device.any(self._bad):
            world = int(self.device.fetch(self._bad).argmax())
            action = self.actions[world].tolist()
            has_nan = np.isnan(action).any()
            cause = "holds a NaN" if has_nan else "must have vy = 0 on a diff-drive robot"
            whose = f" of environment {world}" if self.worlds > 1 else ""
            raise UsageError(f"action{whose}: {action} {cause}")

    def advance(self, modes: Array, result: BatchResult) -> BatchResult:
        """Apply each world's mode, such as STEP or RESTART, and write its rows of `result`."""
        self._advance(modes, result)
        self.check()
        return result

    def observe(self, in_world: bool = False) -> BatchResult:
        """Return every world's current observation, in the robot's frame or the world's."""
        if in_world:
            return self.advance(self.modes(OBSERVE_IN_WORLD), self.new_result(ROBOT_ROW_IN_WORLD))
        return self.advance(self.modes(OBSERVE), self.new_result())


def _capacities(rules: SocNavGymRules) -> dict[str, int]:
    """Return the most rows that each kind of entity can have in an observation."""
    env = rules.config.env
    return {
        "humans": env.most_people,
        "tables": env.max_tables,
        "laptops": env.max_laptops + env.most_pairs,
        "plants": env.max_plants,
        "walls": _most_wall_pieces(rules),
    }


def _most_wall_pieces(rules: SocNavGymRules) -> int:
    env, door = rules.config.env, min_door_width(rules.settings.config.view(np.recarray)[0])
    width, depth = env.largest_map

    def pieces(length: float) -> int:
        return max(math.ceil((length - MIN_WALL_PIECE / 2) / env.wall_segment_size), 0)

    def partition(length: float) -> int:
        return pieces(length - door) + 1 if env.add_corridors else 0

    def outline(walls: np.ndarray, depth: float) -> int:
        return sum(pieces((depth if turns % 2 else width) * n / 3) for _, _, turns, n in walls)

    rectangle = outline(FOUR_WALLS, depth) + 2 * partition(width)
    notched = outline(L_WALLS[0], width) + partition(width / 3) + partition(2 * width / 3)
    by_shape = {"no_walls": 2 * partition(width), "l": notched, "random": max(rectangle, notched)}
    return by_shape.get(env.set_shape, rectangle)
