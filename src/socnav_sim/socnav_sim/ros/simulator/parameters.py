"""The simulator's parameters: one model gives their defaults, limits and descriptions."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, StrictBool, StrictInt, StrictStr
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from socnav_sim.errors import SocNavError
from socnav_sim.files.documents import validate
from socnav_sim.files.fields import Section, choice, count, number
from socnav_sim.scenario.quantities import MAX_PEOPLE, MAX_ROBOTS
from socnav_sim.worlds import MAX_SEED

M = TypeVar("M", bound=Section)

AS_IN_SCENARIO = -1

_ADJUSTABLE = ("real_time_factor", "command_timeout")
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class SimulatorParameters(Section):
    """The values of the parameters."""

    scenario: StrictStr = Field("office", description="A shipped scenario's name, or a YAML file")
    humans: Annotated[int, count(AS_IN_SCENARIO, MAX_PEOPLE)] = Field(
        AS_IN_SCENARIO, description="People placed at random; -1 takes the scenario's count"
    )
    map: StrictStr = Field(
        "", description="A ROS map's YAML file, in place of the scenario's floor"
    )
    robot: StrictStr = Field("", description="A preset's name or a YAML file; else the scenario's")
    robots: Annotated[int, count(AS_IN_SCENARIO, MAX_ROBOTS)] = Field(
        AS_IN_SCENARIO, description="Several get a namespace each; -1 takes the scenario's count"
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


def read_settings(values: Mapping[str, Any]) -> SimulatorParameters:
    return validate(SimulatorParameters, dict(values), "parameters")


def declare_parameters(node: Node, model: type[M], adjustable: Collection[str] = ()) -> M:
    """Declare a model's fields on a node that has taken all its overrides as parameters."""
    given = {
        name: node.get_parameter(name).value
        for name in node.get_parameters_by_prefix("")
        if not name.startswith(_ROS_OWN)
    }
    settings = validate(model, given, "parameters")
    for name in given:
        node.undeclare_parameter(name)
    for name, field in model.model_fields.items():
        descriptor = ParameterDescriptor(
            description=field.description,
            read_only=name not in adjustable,
            dynamic_typing=name in adjustable,  # so that 2 serves for 2.0
        )
        node.declare_parameter(name, getattr(settings, name), descriptor, ignore_override=True)
    return settings


class Parameters:
    """The simulator's parameters, as they are now."""

    def __init__(self, node: Node) -> None:
        self.settings = declare_parameters(node, SimulatorParameters, _ADJUSTABLE)
        node.add_on_set_parameters_callback(self._change)

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {each.name: each.value for each in parameters if each.name in _ADJUSTABLE}
        try:
            self.settings = read_settings(self.settings.model_dump() | changes)
        except SocNavError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)
