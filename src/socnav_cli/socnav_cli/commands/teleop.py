"""`socnav teleop`."""

import os
from typing import Annotated

import typer

from socnav_cli import runtime
from socnav_cli.commands.flags import namespace_arguments, own_arguments
from socnav_sim.errors import UsageError

FASTEST = 10.0


def teleop(
    context: typer.Context,
    speed: Annotated[float, typer.Option(help="Metres per second.")] = 0.5,
    turn: Annotated[float, typer.Option(help="Radians per second.")] = 1.0,
    namespace: Annotated[
        str, typer.Option(metavar="NAME", help="That of the simulator or robot.")
    ] = "",
    network: Annotated[
        bool, typer.Option("--network", help="Reach other computers, and so real robots.")
    ] = False,
) -> None:
    """Drive a robot over ROS with the arrow keys or WASD.

    It looks for a subscriber to cmd_vel on this computer only, unless you pass --network.
    Whatever follows --ros-args goes to ROS.
    """
    for name, value in (("--speed", speed), ("--turn", turn)):
        if not 0 < value <= FASTEST:
            raise UsageError(f"{name}: expected a number above 0, up to {FASTEST:g}, got {value:g}")
    arguments = [*namespace_arguments(namespace), *own_arguments(context)]
    if not os.isatty(0):
        raise UsageError("teleop reads keys from a terminal, and has none; run it in its own")
    runtime.activate()
    if not network:
        runtime.keep_discovery_local()

    from socnav_cli.teleop.node import run

    run(speed, turn, arguments)
