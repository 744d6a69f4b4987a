"""The rules of the CrowdNav and CrowdNav++ benchmarks."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from socnav_sim.compute.devices import CPU, Device
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import HUMAN, Array, State, unused
from socnav_sim.errors import ScenarioError
from socnav_sim.rules.crowdnav import crowd
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.arrays import Capacity, allocate
from socnav_sim.scenario.engine_model import robot_records

KINDS = {
    "crowdnav": crowd.CROWDNAV,
    "crowdnav_pp": crowd.PLUS_RANDOM,
    "crowdnav_pp_fixed": crowd.PLUS_FIXED,
}


def crowdnav_starts(case: int) -> NDArray[np.float64]:
    """Return where the five people of one of CrowdNav's 500 test cases start."""
    rng, starts = np.random.RandomState(1000 + case), np.zeros(0, complex)
    while len(starts) < 5:
        turn, x, y = rng.random_sample(3)
        place = 4 * np.exp(2j * np.pi * turn) + complex(x - 0.5, y - 0.5)
        if abs(np.concatenate([[4j, -4j], starts, -starts]) - place).min() >= 0.8:
            starts = np.append(starts, place)
    return np.column_stack([starts.real, starts.imag])


class CrowdNavRules:
    """Open ground, and people who cross a circle. Without `sensing`, there is no lidar."""

    add_human = crowd.add_human

    def __init__(self, scenario: Scenario, device: Device = CPU, sensing: bool = True) -> None:
        assert scenario.benchmark is not None
        self.scenario, self.sensing = scenario, sensing
        kind, people = KINDS[scenario.benchmark], scenario.humans.count[1]
        self.settings = device.keep(
            crowd.CrowdNavModel(kind, people, robot_records(scenario), unused(HUMAN, 1))
        )

    def allocate(self, worlds: int) -> State:
        people = max(self.settings.people, 1)
        capacity = Capacity(people, 0, 0, 0, 0.0, 0, 0.0, (0, 0), shared=True, sensing=self.sensing)
        return allocate(self.scenario, capacity, worlds)

    def bind(
        self, workers: Workers, scratches: Sequence[Scratch], state: State, selected: Array
    ) -> tuple[list[Callable[[], None]], Callable[[], None]]:
        restart = workers.bind(crowd.restart, None, state, self.settings, selected)
        return [restart], workers.bind(crowd.move_crowd, scratches, state, self.settings)

    def check(self, state: State) -> None:
        if state.episodes["fault"].any():
            placed = state.episodes["fault_index"].max()
            raise ScenarioError(
                f"{self.scenario.source}: only {placed} of {self.settings.people} people fit on "
                "the circle; lower humans.count"
            )
