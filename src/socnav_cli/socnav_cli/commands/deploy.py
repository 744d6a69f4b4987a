"""`socnav deploy`: a policy on a real robot, through the guard."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from socnav_cli import runtime
from socnav_cli.commands.flags import option, parameter_overrides, ros_arguments

if TYPE_CHECKING:
    from socnav_cli.processes import Job

PARAMETER_FILE = "deploy.yaml"


def deploy(
    context: typer.Context,
    policy: Annotated[
        str | None, option("NAME|FILE", "Shipped policy or ONNX file. Default: office.")
    ] = None,
    robot: Annotated[
        str | None,
        option(
            "NAME|FILE",
            "Robot preset or file, for its size and limits. Required except with the simulator.",
        ),
    ] = None,
    max_speed: Annotated[
        float | None, option("M/S", "Speed limit, lower than the robot's own.")
    ] = None,
    extra_delay: Annotated[
        float | None, option("SECONDS", "Round-trip delay of a slow network to allow for.")
    ] = None,
    timeout: Annotated[
        float | None, option("SECONDS", "Stop when an input is silent for this long.")
    ] = None,
    patience: Annotated[
        float | None, option("SECONDS", "Cancel the goal when a fault lasts this long.")
    ] = None,
    people: Annotated[
        str | None,
        option("auto|tracks|detections|none", "Which topic of people the policy requires."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the commands without sending them.")
    ] = False,
    command_type: Annotated[
        str | None,
        option(
            "auto|twist|stamped",
            "Message type of cmd_vel; auto uses the type that the base subscribes to.",
        ),
    ] = None,
    open_ground: Annotated[
        bool,
        typer.Option(
            "--open-ground",
            help="Treat a scan with no returns as open space, and not as a covered lidar.",
        ),
    ] = False,
    namespace: Annotated[str, option("NAME", "ROS namespace of the robot's topics and TF.")] = "",
) -> None:
    """Drive a robot with a policy, through the safety guard.

    Unlike the simulator, it looks for nodes on other computers too, as far as ROS's discovery
    settings allow. Arguments after --ros-args go to ROS.
    """
    arguments = ros_arguments(context, PARAMETER_FILE, namespace)
    runtime.activate()
    from socnav_cli.processes import run_together

    print(reach(os.environ), file=sys.stderr)
    raise typer.Exit(run_together(deployment(arguments, parameter_overrides(context))))


def deployment(arguments: Sequence[str], overrides: Mapping[str, Any]) -> list["Job"]:
    """Return the nodes of one robot."""
    from socnav_cli.processes import Job

    return [
        Job("brake", "socnav_rl.ros.guard.brake", arguments, {}),
        Job("guard", "socnav_rl.ros.guard.node", arguments, overrides),
        Job("policy node", "socnav_rl.ros.policy.node", arguments, overrides),
    ]


def reach(environment: Mapping[str, str]) -> str:
    """Describe the discovery settings, since one left over from simulation can hide the robot."""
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
