"""`socnav peekaboo`: the bridge node, with a window where there is a display."""

from typing import Annotated

import typer

from socnav_cli.commands.flags import (
    Headless,
    Namespace,
    Network,
    RealTimeFactor,
    Seed,
    activate_ros,
    option,
    parameter_overrides,
    ros_arguments,
)


def peekaboo(
    context: typer.Context,
    map: Annotated[str | None, option("NAME|FILE", "Peekaboo map. Default: four_rooms.")] = None,
    executable: Annotated[
        str | None,
        option("FILE|editor", "Start this Unity build instead, or wait for the Unity editor."),
    ] = None,
    seed: Seed = None,
    lockstep: Annotated[
        bool, typer.Option("--lockstep", help="Advance only when every agent has acted.")
    ] = False,
    real_time_factor: RealTimeFactor = None,
    autopilot: Annotated[
        bool, typer.Option("--autopilot", help="Let a script play the agents that get no actions.")
    ] = False,
    namespace: Namespace = "",
    headless: Headless = False,
    network: Network = False,
) -> None:
    """Bridge Peekaboo, or any ML-Agents build, to ROS 2. Arguments after --ros-args go to ROS."""
    arguments = ros_arguments(context, "peekaboo.yaml", namespace)
    activate_ros(network)
    from socnav_rl.ros.peekaboo import node
    from socnav_sim.render.window import display_available

    windowed = not headless and display_available()
    node.run(arguments, parameter_overrides(context), windowed=windowed)
