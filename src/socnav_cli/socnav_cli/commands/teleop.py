"""`socnav teleop`."""

import os
from typing import Annotated

import typer

from socnav_cli.commands.flags import (
    Network,
    activate_ros,
    namespace_arguments,
    own_arguments,
)
from socnav_sim.errors import UsageError

FASTEST = 10.0


def teleop(
    context: typer.Context,
    speed: Annotated[float, typer.Option(help="Driving speed in m/s.")] = 0.5,
    turn: Annotated[float, typer.Option(help="Turning speed in rad/s.")] = 1.0,
    namespace: Annotated[
        str, typer.Option(metavar="NAME", help="ROS namespace of the robot's topics and TF.")
    ] = "",
    network: Network = False,
) -> None:
    """Drive a robot over ROS with the arrow keys or WASD.

    It looks for a subscriber to cmd_vel on this computer only, unless you pass --network.
    Arguments after --ros-args go to ROS.
    """
    for name, value in (("--speed", speed), ("--turn", turn)):
        if not 0 < value <= FASTEST:
            raise UsageError(f"{name}: expected a number above 0, up to {FASTEST:g}, got {value:g}")
    arguments = [*namespace_arguments(namespace), *own_arguments(context)]
    if not os.isatty(0):
        raise UsageError("teleop needs a terminal to read keys from; run it in one of its own")
    activate_ros(network)

    from socnav_cli.teleop.node import run

    run(speed, turn, arguments)
