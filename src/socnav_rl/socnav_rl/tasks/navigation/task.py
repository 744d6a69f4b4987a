"""A batch of the robot's task on the simulator, without the Gymnasium interface."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socnav_rl.tasks.modes import RESTART, SKIP, STEP
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_rl.tasks.navigation.terms import UserTerms
from socnav_sim import Scenario, Simulation, load_scenario
from socnav_sim.compute.devices import CPU, Device
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError
from socnav_sim.scenario.loading import changed


def task_scenario(
    scenario: str | Path | Scenario = "office",
    humans: int | None = None,
    robot: str | Path | None = None,
    robots: int | None = None,
    randomise: bool | None = None,
    reward: Mapping[str, float] | None = None,
    time_limit: float | None = None,
    map: str | Path | None = None,  # noqa: A002
) -> Scenario:
    """Return the scenario that the task's arguments describe. It is randomised unless told not."""
    scenario = load_scenario(scenario, humans, robot, robots, randomise, map)
    if scenario.randomisation.enabled is None and not scenario.benchmark:
        scenario = load_scenario(scenario, randomise=True)
    if reward is not None:
        if not isinstance(reward, Mapping):
            raise UsageError(
                f"reward: expected weights by term, such as {{'time': -1}}, got {reward!r}; "
                "a function of your own goes in the scenario's task.terms"
            )
        scenario = changed(scenario, "task", **scenario.task.reweighted(reward))
    if time_limit is not None:
        scenario = changed(scenario, "task", time_limit=time_limit)
    return scenario


class NavigationTask:
    """Steps and restarts worlds of one or more robots. Its first seed is random.

    Observations are (worlds, robots, size) and outcomes (worlds, robots). A robot that has
    finished stands still, with a zeroed outcome, until its world restarts.
    """

    def __init__(
        self,
        worlds: int = 1,
        threads: int | None = None,
        device: str | Device = CPU,
        **arguments: Any,
    ) -> None:
        self.scenario = scenario = task_scenario(**arguments)
        self.sim = sim = Simulation(
            scenario, worlds, secrets.randbits(62), device=device, threads=threads
        )
        self.worlds, holonomic = sim.worlds, scenario.robot.drive == "holonomic"
        state, self.device = sim.state, sim.device
        self.policy_io = PolicyIO(
            scenario.task,
            state.robots.shape,
            scenario.step,
            holonomic,
            state.layouts,
            sim.workers,
            device=self.device,
            most_beams=state.scans.shape[2],
        )
        self.policy_io.sense(np.zeros(state.scans.shape, np.float32), sim.beams, state.tracks)
        senses = self.policy_io.senses
        senses["laser_x"], senses["laser_y"] = scenario.lidar.position
        self.terms = UserTerms(
            scenario.task.terms,
            state.robots.shape,
            state.humans.shape[1],
            scenario.step,
            threads,
            self.device,
        )

    @property
    def finished(self) -> Array:
        """Whether each robot's episode has ended."""
        return self.device.view(self.policy_io.scores["finished"])

    def restart(self, chosen: NDArray[np.bool_], out: NDArray[np.float32]) -> None:
        """Start the next episode in the chosen worlds, and write their rows of `out`."""
        self.sim.restart(chosen)
        self._conclude(self.device.modes(chosen, RESTART, SKIP), out)

    def step(
        self, restarting: NDArray[np.bool_] | None = None
    ) -> tuple[NDArray[np.float32], Array]:
        """Follow the actions given to `policy_io.load_actions`; return observations and outcomes.

        The worlds marked as `restarting` start their next episode instead.
        """
        self.sim.step(self.policy_io.limit())
        modes = self.device.full(self.worlds, STEP, np.uint8)
        if restarting is not None and self.device.any(restarting):
            self.sim.restart(restarting)
            modes[restarting] = RESTART
        out = self.policy_io.new_observations()
        outcomes, state = self._conclude(modes, out), self.sim.state
        return out, self.terms.add(outcomes, state.robots, state.humans)

    def _conclude(self, modes: Array, out: NDArray[np.float32]) -> Array:
        state = self.sim.state
        self.policy_io.read_robots(state.robots, self.sim.tick_seconds, modes)
        self.policy_io.clean(state.robots, state.scans, modes)
        self.policy_io.observe(modes, out)
        return self.policy_io.judge(state.robots, state.humans, modes)
