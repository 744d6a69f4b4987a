"""The commands for a real robot: `socnav deploy`, `socnav doctor` and `socnav bag`."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from socnav_cli import runtime
from socnav_cli.commands import flags
from socnav_cli.commands.flags import ROBOT_HELP, option, switch
from socnav_cli.processes import Job, run_together
from socnav_sim.files.outputs import checked_outputs, note_inputs

PARAMETER_FILE = "deploy.yaml"

RobotNamespace = Annotated[str, option("NAME", "ROS namespace of the robot's topics and TF.")]


def deploy(
    context: typer.Context,
    policy: flags.Policy = None,
    robot: Annotated[
        str | None, option("NAME|FILE", f"{ROBOT_HELP} Required except with the simulator.")
    ] = None,
    max_speed: Annotated[float | None, option("M/S", "Speed limit, below the robot's own.")] = None,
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
        str | None, option("auto|tracks|detections|none", "Which topic of people is required.")
    ] = None,
    dry_run: Annotated[bool, switch("--dry-run", "Show the commands, and send none.")] = False,
    command_type: Annotated[
        str | None, option("auto|twist|stamped", "Message type of cmd_vel; auto follows the base.")
    ] = None,
    open_ground: Annotated[
        bool, switch("--open-ground", "Treat an empty scan as open space, not as a covered lidar.")
    ] = False,
    namespace: RobotNamespace = "",
) -> None:
    """Drive a robot with a policy, through the safety guard.

    Unlike the simulator, it looks for nodes on other computers too, as far as ROS's discovery
    settings allow. Arguments after --ros-args go to ROS.
    """
    arguments = flags.ros_arguments(context, PARAMETER_FILE, namespace)
    runtime.activate()
    print(describe_discovery(os.environ), file=sys.stderr)
    raise typer.Exit(run_together(deployment(arguments, flags.parameter_overrides(context))))


def doctor(
    context: typer.Context,
    policy: flags.Policy = None,
    robot: Annotated[str | None, option("NAME|FILE", ROBOT_HELP)] = None,
    namespace: RobotNamespace = "",
    seconds: Annotated[float, option("X", "How long to listen to the robot.", min=1, max=60)] = 3.0,
) -> None:
    """Check the install and a running robot, and suggest fixes.

    It only listens, and never moves the robot. It uses the same discovery settings and --ros-args
    as `socnav deploy`. The exit status is 1 if it finds an error.
    """
    from socnav_cli.doctor import install
    from socnav_cli.doctor.findings import FindingPrinter

    arguments = flags.ros_arguments(context, PARAMETER_FILE, namespace)
    expects_robot = bool(robot or namespace or context.args)
    failure, report = install.start_ros(), FindingPrinter()
    ros = install.check_ros(failure, needed=expects_robot or bool(policy))
    if report.add("Install", [*install.check_install(), ros]) and failure is None:
        from socnav_cli.doctor.graph import check_graph, open_listener

        with open_listener(arguments, flags.given(policy=policy, robot=robot)) as listener:
            findings = check_graph(listener, seconds, expects_robot)
            report.add(describe_discovery(os.environ), findings)
    raise typer.Exit(report.finish())


def bag(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="BAG", help="A ROS 1 .bag, or a ROS 2 recording's folder, .db3 or .mcap file."
        ),
    ],
    robot: Annotated[str, option("NAME|FILE", ROBOT_HELP)],
    policy: Annotated[str, option("NAME|FILE", flags.POLICY_HELP)] = "office",
    scan: Annotated[str | None, option("TOPIC", "Which of several lidars to use.")] = None,
    odom: Annotated[str | None, option("TOPIC|none", "Which odometry topic to use.")] = None,
    json: Annotated[Path | None, option("FILE", "Write the summary and findings as JSON.")] = None,
    tracks: Annotated[Path | None, option("FILE", "Write walking people's tracks as CSV.")] = None,
    video: Annotated[Path | None, option("FILE", "Write the replay as an MP4 or GIF.")] = None,
) -> None:
    """Replay a bag through the guard and a policy. This needs no ROS."""
    from socnav_cli.bag.run import run_bag

    files = flags.given(json=json, tracks=tracks, video=video)
    with checked_outputs({f"--{flag}": file for flag, file in files.items()}):
        note_inputs(path, robot, policy)
        run_bag(path, robot, policy, scan, odom, files)


def deployment(arguments: Sequence[str], overrides: Mapping[str, Any]) -> list[Job]:
    """Return the nodes of one robot."""
    return [
        Job("brake", "socnav_rl.ros.guard.brake", arguments, {}),
        Job("guard", "socnav_rl.ros.guard.node", arguments, overrides),
        Job("policy node", "socnav_rl.ros.policy.node", arguments, overrides),
    ]


def describe_discovery(environment: Mapping[str, str]) -> str:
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
