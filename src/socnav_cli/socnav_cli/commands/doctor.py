"""`socnav doctor`."""

import os
from typing import Annotated

import typer

from socnav_cli.commands.deploy import PARAMETER_FILE, reach
from socnav_cli.commands.flags import given, ros_arguments


def doctor(
    context: typer.Context,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Policy to check for. Default: office.")
    ] = None,
    robot: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="Robot preset or file, for its size and limits."),
    ] = None,
    namespace: Annotated[
        str, typer.Option(metavar="NAME", help="ROS namespace of the robot's topics and TF.")
    ] = "",
    seconds: Annotated[
        float, typer.Option(metavar="X", min=1, max=60, help="How long to listen to the robot.")
    ] = 3.0,
) -> None:
    """Check the install and a running robot, and suggest fixes.

    It only listens, and never moves the robot. It uses the same discovery settings and --ros-args
    as `socnav deploy`. The exit status is 1 if it finds an error.
    """
    from socnav_cli.doctor import install
    from socnav_cli.doctor.findings import FindingPrinter

    arguments = ros_arguments(context, PARAMETER_FILE, namespace)
    expected = bool(robot or namespace or context.args)
    failure, report = install.start_ros(), FindingPrinter()
    ros = install.check_ros(failure, needed=expected or bool(policy))
    if report.add("Install", [*install.check_install(), ros]) and failure is None:
        from socnav_cli.doctor.graph import check_graph, open_listener

        with open_listener(arguments, given(policy=policy, robot=robot)) as listener:
            report.add(reach(os.environ), check_graph(listener, seconds, expected))
    raise typer.Exit(report.finish())
