"""The simulator's parameters, and the world that they or a `reset` request describe."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import StrictBool, StrictStr
from socnav_msgs.srv import Reset

from socnav_sim.errors import UsageError
from socnav_sim.files.fields import choice, count
from socnav_sim.files.user_code import file_of
from socnav_sim.ros.runtime.world_loop import WorldParameters
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.loading import changed, load_scenario
from socnav_sim.scenario.quantities import MAX_PEOPLE, MAX_ROBOTS
from socnav_sim.simulation import Simulation

AS_IN_SCENARIO = -1

ADJUSTABLE = ("real_time_factor", "command_timeout")

# The `randomise` argument of `load_scenario` for each value in a request.
_RANDOMISE = {
    Reset.Request.RANDOMISE_AS_BEFORE: None,
    Reset.Request.RANDOMISE_ON: True,
    Reset.Request.RANDOMISE_OFF: False,
    Reset.Request.RANDOMISE_BY_DEFAULT: None,
}


class SimulatorParameters(WorldParameters):
    """The simulator's parameters."""

    file = "simulator.yaml"

    scenario: StrictStr = "office"
    humans: Annotated[int, count(AS_IN_SCENARIO, MAX_PEOPLE)] = AS_IN_SCENARIO
    map: StrictStr = ""
    robot: StrictStr = ""
    robots: Annotated[int, count(AS_IN_SCENARIO, MAX_ROBOTS)] = AS_IN_SCENARIO
    randomise: StrictBool = False
    external_localization: StrictBool = False
    people: Annotated[Literal["both", "tracks", "detections", "none"], choice] = "both"
    goal_after_goal: StrictBool = False


class WorldRequest(NamedTuple):
    """The arguments of a `Simulation`: the node's parameters, as `reset` has changed them."""

    scenario: str
    humans: int
    map: str
    robot: str
    robots: int
    randomise: int  # as in socnav_msgs/Reset

    @classmethod
    def of(cls, given: SimulatorParameters) -> "WorldRequest":
        randomise = int(given.randomise)  # RANDOMISE_ON, or else RANDOMISE_AS_BEFORE
        return cls(given.scenario, given.humans, given.map, given.robot, given.robots, randomise)

    def with_change(self, change: Reset.Request, settings: SimulatorParameters) -> "WorldRequest":
        """Apply a change. The `humans` and `map` parameters apply only to their own scenario."""
        if change.randomise not in _RANDOMISE:
            raise UsageError(f"randomise: expected 0 to 3, got {change.randomise}")
        for name in (change.scenario, change.robot):
            _refuse_streams(name)
        humans, floor = self.humans, self.map
        if change.scenario:
            own = _same_file(change.scenario, settings.scenario)
            humans, floor = (settings.humans, settings.map) if own else (AS_IN_SCENARIO, "")
        return self._replace(
            scenario=change.scenario or self.scenario,
            robot=change.robot or self.robot,
            humans=humans if change.humans == Reset.Request.AS_BEFORE else change.humans,
            map=floor,
            randomise=change.randomise or self.randomise,
        )

    def build(self, seed: int, first: Scenario | None = None) -> Simulation:
        """Return the world. After the node's `first` scenario, no other user code may be run."""
        humans, robots = (None if n == AS_IN_SCENARIO else n for n in (self.humans, self.robots))
        randomise = _RANDOMISE[self.randomise]
        scenario = load_scenario(
            self.scenario, humans, self.robot or None, robots, randomise, self.map or None
        )
        if self.randomise == Reset.Request.RANDOMISE_BY_DEFAULT and scenario.randomised_by_default:
            scenario = changed(scenario, "randomisation", enabled=True)
        if first is not None and (model := scenario.humans.user_model):
            known = first.humans.user_model
            if not (known and _same_file(file_of(model), file_of(known))):
                raise UsageError(
                    f"{scenario.source}: humans.model: a request may not make the simulator run "
                    f"{file_of(model)}; start the simulator with this scenario"
                )
        return Simulation(scenario, seed=seed)


def _refuse_streams(name: str) -> None:
    """Reading a pipe or a terminal could block the simulator indefinitely."""
    with suppress(OSError):  # the reader says what is wrong with such a name
        if Path(name).is_fifo() or Path(name).is_char_device():
            raise UsageError(f"{name}: expected a file, got a pipe or a device")


def _same_file(one: str | Path, other: str | Path) -> bool:
    try:
        return Path(one).resolve() == Path(other).resolve()
    except (OSError, RuntimeError, ValueError):  # too long, a loop of links, or a NUL
        return False
