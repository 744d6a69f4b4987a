"""`socnav peekaboo`: the bridge node, with a window where there is a display."""

from typing import Annotated

import typer

from socnav_cli import runtime
from socnav_cli.commands.flags import (
    Headless,
    Namespace,
    Network,
    RealTimeFactor,
    Seed,
    given,
    ros_arguments,
)


def peekaboo(
    context: typer.Context,
    map: Annotated[  # noqa: A002
        str | None, typer.Option(metavar="NAME|FILE", help="four_rooms by default.")
    ] = None,
    executable: Annotated[
        str | None,
        typer.Option(metavar="FILE|editor", help="Bridge a Unity build, or wait for the editor."),
    ] = None,
    seed: Seed = None,
    lockstep: Annotated[
        bool, typer.Option("--lockstep", help="Advance only when every agent has acted.")
    ] = False,
    real_time_factor: RealTimeFactor = None,
    autopilot: Annotated[
        bool, typer.Option("--autopilot", help="A script plays the agents that nobody drives.")
    ] = False,
    namespace: Namespace = "",
    headless: Headless = False,
    network: Network = False,
) -> None:
    """Put Peekaboo, or any ML-Agents build, on ROS 2. Whatever follows --ros-args goes to ROS."""
    arguments = ros_arguments(context, "peekaboo.yaml", namespace)
    flags = {
        "map": map,
        "executable": executable,
        "seed": seed,
        "lockstep": lockstep or None,
        "real_time_factor": real_time_factor,
        "autopilot": autopilot or None,
    }

    runtime.activate()
    if not network:
        runtime.keep_discovery_local()
    from socnav_rl.ros.peekaboo import node
    from socnav_sim.render.window import display_available

    node.run(arguments, given(**flags), windowed=not headless and display_available())
