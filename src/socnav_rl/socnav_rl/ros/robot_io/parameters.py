"""The parameters of the policy node and the guard. Both take all of them, from one file.

A section for each node would be neater, but ROS would let it override `-p dry_run:=true`.
"""

from typing import Annotated, Literal

from pydantic import Field, StrictBool, StrictStr

from socnav_sim.files.fields import Section, choice, number


class RobotParameters(Section):
    """The parameters of the policy node and the guard."""

    robot: StrictStr = Field("", description="A preset's name or a file; else a simulator's")
    max_speed: Annotated[float, number("metres per second", 0, 10)] = Field(
        0.0, description="Speed limit in m/s, below the robot's own; 0 sets none"
    )
    extra_delay: Annotated[float, number("seconds", 0, 1)] = Field(
        0.0, description="Seconds that a network adds, there and back, to the robot's delay"
    )
    timeout: Annotated[float, number("seconds", 0.15, 5)] = Field(
        0.45, description="Seconds after which a silent input stops the robot"
    )
    policy: StrictStr = Field("office", description="Policy node: a shipped name, or a file")
    people: Annotated[Literal["auto", "tracks", "detections", "none"], choice] = Field(
        "auto", description="Policy node: tracks, detections or none; auto takes what is published"
    )
    dry_run: StrictBool = Field(False, description="Guard: show the commands, and send none")
    command_type: Annotated[Literal["auto", "twist", "stamped"], choice] = Field(
        "auto", description="Guard: twist or stamped; auto takes what the base subscribes with"
    )
    open_ground: StrictBool = Field(
        False, description="Guard: accept a scan with no returns, though the lidar may be covered"
    )
    patience: Annotated[float, number("seconds", 0, 3600)] = Field(
        5.0, description="Guard: seconds after which a fault cancels the goal"
    )
