"""The simulator's parameters, and the world that they or a `reset` request describe."""

import enum
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StrictBool, StrictInt, StrictStr
from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from socnav_sim.errors import SocNavError, UsageError
from socnav_sim.files.fields import Section, choice, count, number
from socnav_sim.files.user_code import file_of
from socnav_sim.ros.runtime.overrides import validate_parameters
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.loading import changed, load_scenario
from socnav_sim.scenario.quantities import MAX_PEOPLE, MAX_ROBOTS
from socnav_sim.simulation import Simulation
from socnav_sim.worlds import MAX_SEED

AS_IN_SCENARIO = -1

ADJUSTABLE = ("real_time_factor", "command_timeout")


class SimulatorParameters(Section):
    """The simulator's parameters, with their defaults, limits and descriptions."""

    scenario: StrictStr = Field("office", description="A shipped scenario's name, or a YAML file")
    humans: Annotated[int, count(AS_IN_SCENARIO, MAX_PEOPLE)] = Field(
        AS_IN_SCENARIO, description="People placed at random; -1 takes the scenario's count"
    )
    map: StrictStr = Field(
        "", description="A ROS map's YAML file, in place of the scenario's floor"
    )
    robot: StrictStr = Field("", description="A preset's name or a YAML file; else the scenario's")
    robots: Annotated[int, count(AS_IN_SCENARIO, MAX_ROBOTS)] = Field(
        AS_IN_SCENARIO, description="Robots, each in a namespace; -1 takes the scenario's count"
    )
    randomise: StrictBool = Field(
        False, description="Draw another robot and other sensors for each episode"
    )
    seed: StrictInt = Field(0, ge=0, le=MAX_SEED, description="Fixes every episode")
    lockstep: StrictBool = Field(False, description="Advance only when `step` is called")
    real_time_factor: Annotated[float, number("a multiple of real time", 0, 1000)] = Field(
        1.0, description="Simulated seconds for each real one; 0 is as fast as possible"
    )
    command_timeout: Annotated[float, number("seconds", 0, 3600)] = Field(
        0.0,
        description="Simulated seconds that a command lasts; 0 holds it while its sender runs",
    )
    external_localization: StrictBool = Field(
        False, description="Leave the map, map -> odom and initialpose to AMCL or SLAM"
    )
    people: Annotated[Literal["both", "tracks", "detections", "none"], choice] = Field(
        "both", description="What the robot's own sensors report of people"
    )
    goal_after_goal: StrictBool = Field(
        False, description="Send a policy node one goal after another on goal_pose"
    )


class LiveParameters:
    """The current parameters, which follow the changes made through the parameter services."""

    def __init__(self, node: Node, settings: SimulatorParameters) -> None:
        self.settings = settings
        node.add_on_set_parameters_callback(self._change)

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {each.name: each.value for each in parameters if each.name in ADJUSTABLE}
        try:
            self.settings = validate_parameters(SimulatorParameters, dict(self.settings) | changes)
        except SocNavError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


class Randomise(enum.IntEnum):
    """The values are those of socnav_msgs/Reset."""

    AS_BEFORE = 0
    ON = 1
    OFF = 2
    BY_DEFAULT = 3


@dataclass(frozen=True)
class WorldRequest:
    """The arguments of a `Simulation`. As a request for a change, its defaults change nothing."""

    scenario: str = ""
    robot: str = ""
    humans: int = AS_IN_SCENARIO
    randomise: int = Randomise.AS_BEFORE
    robots: int = AS_IN_SCENARIO
    map: str = ""

    @classmethod
    def of(cls, settings: SimulatorParameters) -> "WorldRequest":
        randomise = Randomise.ON if settings.randomise else Randomise.AS_BEFORE
        return cls(
            settings.scenario,
            settings.robot,
            settings.humans,
            randomise,
            settings.robots,
            settings.map,
        )

    def with_change(self, change: "WorldRequest", settings: SimulatorParameters) -> "WorldRequest":
        """Apply a change. The `humans` and `map` parameters apply only to their own scenario."""
        if change.randomise not in list(Randomise):
            raise UsageError(f"randomise: expected 0 to 3, got {change.randomise}")
        for name in (change.scenario, change.robot):
            _refuse_streams(name)
        humans, floor = self.humans, self.map
        if change.scenario:
            own = _same_file(change.scenario, settings.scenario)
            humans, floor = (settings.humans, settings.map) if own else (AS_IN_SCENARIO, "")
        return replace(
            self,
            scenario=change.scenario or self.scenario,
            robot=change.robot or self.robot,
            humans=humans if change.humans == AS_IN_SCENARIO else change.humans,
            map=floor,
            randomise=change.randomise or self.randomise,
        )

    def build(self, seed: int, first: Scenario | None = None) -> Simulation:
        """Return the world. After the node's `first` scenario, no other user code may be run."""
        humans, robots = (None if n == AS_IN_SCENARIO else n for n in (self.humans, self.robots))
        randomise = {Randomise.ON: True, Randomise.OFF: False}.get(Randomise(self.randomise))
        scenario = load_scenario(
            self.scenario, humans, self.robot or None, robots, randomise, self.map or None
        )
        if self.randomise == Randomise.BY_DEFAULT and scenario.randomised_by_default:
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
