"""The base of every task that runs on the engine's worlds."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socnav_rl.tasks.base import Mask, Picture, Scene, Task
from socnav_rl.tasks.card import Limits
from socnav_sim.compute.devices import Device
from socnav_sim.engine.state import Array
from socnav_sim.files.user_code import sha256_of
from socnav_sim.scenario import Scenario
from socnav_sim.worlds import Worlds


class SimulationTask(Task):
    """A task over a `Simulation`, with one agent for each robot.

    It supplies seeding, pictures, plots and the scenario's record in result files, so a subclass
    defines only its spaces, `reset` and `step`.
    """

    picture_size = 960, 720

    def __init__(self, sim: Worlds) -> None:
        self.sim: Any = sim
        self.scenario, self.period = sim.scenario, sim.scenario.step
        self.worlds, self.agents = sim.state.robots.shape
        self.device, self.threads = sim.device, sim.threads

    def seed(self, seeds: NDArray[np.integer], mask: Mask) -> None:
        self.sim.seed(seeds, mask)

    def describe(self) -> dict[str, Any]:
        scenario = self.scenario
        record = {"scenario": scenario.name, "definition": scenario.model_dump(mode="json")}
        if (floor := scenario.occupancy) is not None:
            place = np.array([*floor.cells.shape, floor.resolution, *floor.origin], "<f8")
            cells = floor.cells if floor.unmapped is None else floor.cells - floor.unmapped
            record["map_sha256"] = sha256(place.tobytes() + cells.tobytes()).hexdigest()
        if scenario.replay is not None:
            record["replay_sha256"] = sha256_of(scenario.replay.file)
        if files := scenario.user_files:
            record["code_sha256"] = {str(file): sha256_of(file) for file in files}
        return record

    def positions(self) -> NDArray[np.complex64]:
        return positions_of(self.sim.state.robots, self.sim.state.humans)

    def scene(self, world: int) -> Scene:
        state = self.sim.state
        return scene_of(self.sim.obstacles(world), state.robots[world], state.humans[world])

    def painter(self, world: int) -> Callable[[], Picture]:
        from socnav_sim.render.painter import Painter

        return partial(Painter(*self.picture_size).paint, self.sim, world)


class SingleTickWorlds(Worlds):
    """A benchmark's worlds, whose task runs a whole step in one driver, without sensors."""

    _KEPT = (*Worlds._KEPT, "rules")

    def __init__(
        self, scenario: Scenario, rules: Any, worlds: int, threads: int | None, device: str | Device
    ) -> None:
        super().__init__(scenario, worlds, threads, device)
        self.ticks_per_step, self.tick_seconds = 1, scenario.step
        self.rules = rules(scenario, self.device, sensing=False)
        state = self.rules.allocate(self.worlds)
        state.episodes["ticks_per_step"], state.episodes["tick_seconds"] = 1, scenario.step
        self._attach(self.device.keep(state))
        self.seed(0)

    def check(self) -> None:
        """Raise the reason if an episode could not be set up."""
        if self.device.any(self._faults):
            self.rules.check(self.state)


def positions_of(robots: Array, humans: Array) -> NDArray[np.complex64]:
    """Return `Task.positions` for ROBOT (worlds, robots) and HUMAN (worlds, people) records."""
    people = np.where(humans["active"], humans["x"] + 1j * humans["y"], np.nan)
    return np.concatenate([robots["x"] + 1j * robots["y"], people], axis=1, dtype=np.complex64)


def scene_of(obstacles: Array, robots: Array, humans: Array) -> Scene:
    """Return `Task.scene` for the records of one world."""
    radii = np.concatenate([robots["radius"], humans["radius"]])
    return Scene(obstacles, robots["goal_x"] + 1j * robots["goal_y"], len(robots), radii)


def limits_of(scenario: Scenario) -> Limits:
    """Return the least and the greatest of each limit among the robots that a scenario draws."""
    robot, varied = scenario.robot, scenario.randomisation
    reverse = robot.max_speed if robot.max_reverse_speed is None else robot.max_reverse_speed
    smallest, largest = scenario.robot_radii
    radius = {"radius": (round(smallest, 6), round(largest, 6))}
    scaled = {
        "max_speed": (robot.max_speed, varied.speed),
        "max_reverse_speed": (reverse, varied.speed),
        "max_yaw_rate": (robot.max_yaw_rate, varied.yaw_rate),
        "max_acceleration": (robot.max_acceleration, varied.acceleration),
        "max_yaw_acceleration": (robot.max_yaw_acceleration, varied.acceleration),
    }
    if not varied.enabled:
        fixed = {name: value for name, (value, _) in scaled.items()} | {"delay": robot.delay}
        return radius | {name: (value, value) for name, value in fixed.items()}
    limits = {
        name: (round(value * least, 6), round(value * most, 6))
        for name, (value, (least, most)) in scaled.items()
    }
    return radius | limits | {"delay": varied.delay}
