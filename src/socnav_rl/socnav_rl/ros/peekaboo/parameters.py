"""The bridge's parameters."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, StrictBool, StrictInt, StrictStr
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from socnav_sim import peekaboo
from socnav_sim.errors import UsageError
from socnav_sim.files.documents import validate
from socnav_sim.files.fields import Section, count, number
from socnav_sim.peekaboo.state import STEP_SECONDS
from socnav_sim.worlds import MAX_SEED

_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")
_OUR_GAME_ONLY = ("map", "autopilot")
_EXECUTABLE_ONLY = ("graphics", "step_seconds", "alternating_rays")


class PeekabooParameters(Section):
    """The values of the parameters. Those named `game.…` are the game's settings."""

    map: StrictStr = Field("four_rooms", description="A shipped map's name, or a JSON file")
    seed: StrictInt = Field(0, ge=0, le=MAX_SEED, description="Fixes every episode")
    lockstep: StrictBool = Field(False, description="Advance only when every agent has acted")
    real_time_factor: Annotated[float, number("a multiple of real time", 0, 1000)] = Field(
        1.0, description="Simulated seconds for each real one; 0 is as fast as possible"
    )
    command_timeout: Annotated[float, number("seconds", 0, 3600)] = Field(
        0.0, description="Simulated seconds after which a command lapses; 0 holds it"
    )
    autopilot: StrictBool = Field(False, description="A script plays the agents that nobody drives")
    executable: StrictStr = Field("", description="A Unity build, or `editor`; empty is our game")
    port: Annotated[int, count(0, 65535)] = Field(
        0, description="On loopback; 0 takes a free one, or the editor's"
    )
    timeout: Annotated[float, number("seconds", 0.1, 86400)] = Field(
        60.0, description="Seconds for which the game may be silent"
    )
    graphics: StrictBool = Field(False, description="Let a Unity build open its window")
    step_seconds: Annotated[float, number("seconds", 0.001, 60)] = Field(
        STEP_SECONDS, description="Between a Unity build's decisions"
    )
    alternating_rays: StrictBool = Field(False, description="A Unity build's Alternating Ray Order")
    game: peekaboo.Settings = peekaboo.Settings()


def read_settings(values: Mapping[str, Any]) -> PeekabooParameters:
    tree: dict[str, Any] = {}
    for name in sorted(values, reverse=True):  # `game.rewards` comes after its parts
        *sections, key = name.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        if key in branch:
            raise UsageError(f"parameters: {name}: give either this or its parts, not both")
        branch[key] = values[name]
    settings = validate(PeekabooParameters, tree, "parameters")
    for name in _OUR_GAME_ONLY if settings.executable else _EXECUTABLE_ONLY:
        if getattr(settings, name) != PeekabooParameters.model_fields[name].default:
            which = "our own game" if settings.executable else "an executable"
            raise UsageError(f"parameters: {name}: this is only for {which}")
    return settings


def declare_parameters(node: Node) -> PeekabooParameters:
    """Declare them, read-only, on a node that has taken all its overrides as parameters."""
    given = {
        name: node.get_parameter(name).value
        for name in node.get_parameters_by_prefix("")
        if not name.startswith(_ROS_OWN)
    }
    settings = read_settings(given)
    for name in given:
        node.undeclare_parameter(name)
    fields = PeekabooParameters.model_fields
    for name, value in (given | settings.model_dump(exclude={"game"})).items():
        text = fields[name].description if name in fields else "A setting of the game"
        descriptor = ParameterDescriptor(description=text, read_only=True)
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return settings
