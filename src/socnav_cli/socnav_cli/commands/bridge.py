"""`socnav bridge`: an agent that acts on ROS topics through the Gymnasium bridge."""

from typing import Annotated

import typer

from socnav_cli.commands.flags import (
    Namespace,
    Network,
    Randomise,
    activate_ros,
    given,
    ros_arguments,
)


def bridge(
    context: typer.Context,
    agent: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.py:NAME|FILE.zip",
            help="Python function or Stable-Baselines3 model. Default: a path follower.",
        ),
    ] = None,
    config: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Use the task of this SocNavGym config.")
    ] = None,
    scenario: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="Scenario to load. Default: the simulator's."),
    ] = None,
    robot: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="Robot preset or file, for its size and limits."),
    ] = None,
    randomise: Randomise = False,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Seed of the first episode.")
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(metavar="N", help="Stop after this many episodes.")
    ] = None,
    lockstep: Annotated[
        bool | None,
        typer.Option(
            "--lockstep/--real-time",
            help="Step the simulator (default), or publish on cmd_vel in real time.",
        ),
    ] = None,
    real_time_factor: Annotated[
        float | None,
        typer.Option(
            metavar="X", help="In lockstep, run at X times real time; 0 is as fast as possible."
        ),
    ] = None,
    namespace: Namespace = "",
    network: Network = False,
) -> None:
    """Run an agent on a running simulator or robot. Arguments after --ros-args go to ROS."""
    arguments = ros_arguments(context, "gym_bridge.yaml", namespace)
    flags = {
        "agent": agent,
        "config": config,
        "scenario": scenario,
        "robot": robot,
        "randomise": randomise or None,
        "seed": seed,
        "episodes": episodes,
        "lockstep": lockstep,
        "real_time_factor": real_time_factor,
    }

    activate_ros(network)
    from socnav_rl.ros.bridge import node

    node.run(arguments, given(**flags))
