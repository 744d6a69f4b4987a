"""Sets of rules: how worlds are generated and how their people move. `rules_of` chooses one."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from socnav_sim.compute.devices import CPU, Device
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.compiler import Driver
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import Array, State
from socnav_sim.rules.crowdnav import CrowdNavRules
from socnav_sim.rules.natural import NaturalRules
from socnav_sim.rules.replay import ReplayRules
from socnav_sim.rules.socnavgym.rules import SocNavGymRules
from socnav_sim.scenario import Scenario


class Rules(Protocol):
    """What `Simulation` needs of a set of rules."""

    settings: Any  # the scenario as arrays
    add_human: Driver
    draws: int  # how many episodes to try before refusing a scenario that does not fit

    def allocate(self, worlds: int) -> State:
        """Return the state of a batch, to be filled by a reset."""

    def bind(
        self, workers: Workers, scratches: Sequence[Scratch], state: State, selected: Array
    ) -> tuple[list[Callable[[], None]], Callable[[], None]]:
        """Return the calls that reset the selected worlds, and the one that moves the people."""

    def check(self, state: State) -> None:
        """Raise a `ScenarioError` if a reset failed."""


def rules_of(scenario: Scenario, device: Device = CPU) -> Rules:
    """Return the rules that a scenario follows, with their arrays kept on a device."""
    if scenario.socnavgym is not None:
        return SocNavGymRules(scenario, device)
    if scenario.benchmark:
        return CrowdNavRules(scenario, device)
    return ReplayRules(scenario, device) if scenario.replay else NaturalRules(scenario, device)
