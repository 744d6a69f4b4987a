"""The parameters of the policy node and the guard. Both take all of them, from one file.

A section for each node would be neater, but ROS would let it override `-p dry_run:=true`.
"""

from typing import Annotated, Literal

from pydantic import StrictBool, StrictStr

from socnav_sim.files.fields import choice, number
from socnav_sim.ros.runtime.overrides import NodeParameters


class RobotParameters(NodeParameters):
    """The parameters of the policy node and the guard."""

    file = "deploy.yaml"

    robot: StrictStr = ""
    max_speed: Annotated[float, number("metres per second", 0, 10)] = 0.0
    extra_delay: Annotated[float, number("seconds", 0, 1)] = 0.0
    timeout: Annotated[float, number("seconds", 0.15, 5)] = 0.45
    policy: StrictStr = "office"
    people: Annotated[Literal["auto", "tracks", "detections", "none"], choice] = "auto"
    dry_run: StrictBool = False
    command_type: Annotated[Literal["auto", "twist", "stamped"], choice] = "auto"
    open_ground: StrictBool = False
    patience: Annotated[float, number("seconds", 0, 3600)] = 5.0
