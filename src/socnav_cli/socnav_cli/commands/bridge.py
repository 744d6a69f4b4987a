"""`socnav bridge`: an agent that acts on ROS topics through the Gymnasium bridge."""

from typing import Annotated

import typer

from socnav_cli.commands.flags import (
    Namespace,
    Network,
    Randomise,
    activate_ros,
    option,
    parameter_overrides,
    ros_arguments,
)


def bridge(
    context: typer.Context,
    agent: Annotated[
        str | None,
        option(
            "FILE.py:NAME|FILE.zip",
            "Any policy that `socnav eval` takes. Default: follower.",
        ),
    ] = None,
    config: Annotated[
        str | None, option("NAME|FILE", "Use the task of this SocNavGym config.")
    ] = None,
    scenario: Annotated[
        str | None, option("NAME|FILE", "Scenario to load. Default: the simulator's.")
    ] = None,
    robot: Annotated[
        str | None, option("NAME|FILE", "Robot preset or file, for its size and limits.")
    ] = None,
    randomise: Randomise = False,
    seed: Annotated[int | None, option("N", "Seed of the first episode.")] = None,
    episodes: Annotated[int | None, option("N", "Stop after this many episodes.")] = None,
    lockstep: Annotated[
        bool | None,
        typer.Option(
            "--lockstep/--real-time",
            help="Step the simulator (default), or publish on cmd_vel in real time.",
        ),
    ] = None,
    real_time_factor: Annotated[
        float | None,
        option("X", "In lockstep, run at X times real time; 0 is as fast as possible."),
    ] = None,
    namespace: Namespace = "",
    network: Network = False,
) -> None:
    """Run an agent on a running simulator or robot. Arguments after --ros-args go to ROS."""
    arguments = ros_arguments(context, "gym_bridge.yaml", namespace)
    activate_ros(network)
    from socnav_rl.ros.bridge import node

    node.run(arguments, parameter_overrides(context))
