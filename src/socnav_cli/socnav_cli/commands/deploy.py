"""`socnav deploy`: a policy on a real robot, behind the guard."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from socnav_cli import runtime
from socnav_cli.commands.flags import given, ros_arguments

if TYPE_CHECKING:
    from socnav_cli.processes import Job

PARAMETER_FILE = "deploy.yaml"


def deploy(
    context: typer.Context,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="A policy file; office by default.")
    ] = None,
    robot: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="The robot's size and limits. Only a simulator needs none."
        ),
    ] = None,
    max_speed: Annotated[
        float | None, typer.Option(metavar="M/S", help="A cap below the robot's own.")
    ] = None,
    extra_delay: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Of a slow network, there and back.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="After which a silent input is a stop.")
    ] = None,
    patience: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="After which a fault cancels the goal.")
    ] = None,
    people: Annotated[
        str | None,
        typer.Option(
            metavar="auto|tracks|detections|none", help="The topic that must report people."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the commands, and send none.")
    ] = False,
    command_type: Annotated[
        str | None,
        typer.Option(metavar="auto|twist|stamped", help="Of cmd_vel; auto takes the base's."),
    ] = None,
    open_ground: Annotated[
        bool,
        typer.Option(
            "--open-ground", help="Believe a scan with no returns, though the lidar may be covered."
        ),
    ] = False,
    namespace: Annotated[
        str, typer.Option(metavar="NAME", help="ROS namespace of the robot's topics and TF.")
    ] = "",
) -> None:
    """Drive a robot with a policy, behind the guard. Whatever follows --ros-args goes to ROS.

    Unlike the commands that simulate, it reaches as far as ROS's own settings allow.
    """
    arguments = ros_arguments(context, PARAMETER_FILE, namespace)
    overrides = given(
        policy=policy,
        robot=robot,
        max_speed=max_speed,
        extra_delay=extra_delay,
        timeout=timeout,
        patience=patience,
        people=people,
        dry_run=dry_run or None,
        command_type=command_type,
        open_ground=open_ground or None,
    )

    runtime.activate()
    from socnav_cli.processes import run_together

    print(reach(os.environ), file=sys.stderr)
    raise typer.Exit(run_together(deployment(arguments, overrides)))


def deployment(arguments: Sequence[str], overrides: Mapping[str, Any]) -> list["Job"]:
    """Return the nodes of one robot."""
    from socnav_cli.processes import Job

    return [
        Job("brake", "socnav_rl.ros.guard.brake", arguments, {}),
        Job("guard", "socnav_rl.ros.guard.node", arguments, overrides),
        Job("policy node", "socnav_rl.ros.policy.node", arguments, overrides),
    ]


def reach(environment: Mapping[str, str]) -> str:
    """Say where the nodes look, since a setting left over from simulating hides the robot."""
    domain = f"Looking for the robot in ROS domain {environment.get('ROS_DOMAIN_ID') or 0}"
    for name in ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS"):
        if environment.get(name):
            return f"{domain}, also through {name}={environment[name]}"
    for name, value, where in (
        ("ROS_AUTOMATIC_DISCOVERY_RANGE", "OFF", "with no discovery"),
        ("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST", "on this computer only"),
        ("ROS_LOCALHOST_ONLY", "1", "on this computer only"),
    ):
        if environment.get(name) == value:
            return f"{domain}, {where} ({name}={value})"
    return f"{domain}, on the whole network"
