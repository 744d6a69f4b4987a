"""`socnav bridge`: an agent on the Gymnasium bridge."""

from typing import Annotated

import typer

from socnav_cli import runtime
from socnav_cli.commands.flags import given, ros_arguments


def bridge(
    context: typer.Context,
    agent: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.py:NAME|FILE.zip",
            help="A function or a Stable-Baselines3 model; a path follower by default.",
        ),
    ] = None,
    config: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Serve this SocNavGym config's task.")
    ] = None,
    scenario: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The simulator's own by default.")
    ] = None,
    robot: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The robot's size and limits.")
    ] = None,
    randomise: Annotated[
        bool, typer.Option("--randomise", help="Ask for another robot in each episode.")
    ] = False,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Of the first episode.")] = None,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="Stop after so many.")] = None,
    lockstep: Annotated[
        bool | None,
        typer.Option(
            "--lockstep/--real-time", help="Step the simulator (the default), or drive on cmd_vel."
        ),
    ] = None,
    real_time_factor: Annotated[
        float | None,
        typer.Option(metavar="X", help="The pace in lockstep; 0 is as fast as possible."),
    ] = None,
    namespace: Annotated[
        str, typer.Option(metavar="NAME", help="That of the simulator or robot.")
    ] = "",
    network: Annotated[
        bool, typer.Option("--network", help="Reach other computers, and so a real robot.")
    ] = False,
) -> None:
    """Run an agent on a running simulator or robot. Whatever follows --ros-args goes to ROS."""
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

    runtime.activate()
    if not network:
        runtime.keep_discovery_local()
    from socnav_rl.ros.bridge import node

    node.run(arguments, given(**flags))
