"""`socnav doctor`."""

import os
from typing import Annotated

import typer

from socnav_cli.commands.deploy import PARAMETER_FILE, reach
from socnav_cli.commands.flags import given, ros_arguments


def doctor(
    context: typer.Context,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The one to deploy; office by default.")
    ] = None,
    robot: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The robot's size and limits.")
    ] = None,
    namespace: Annotated[str, typer.Option(metavar="NAME", help="The robot's.")] = "",
    seconds: Annotated[
        float, typer.Option(metavar="X", min=1, max=60, help="How long to listen to the robot.")
    ] = 3.0,
) -> None:
    """Check the install and a running robot, and say how to fix what is wrong. It only listens.

    It reaches as far as `socnav deploy`, and takes the same --ros-args. Errors make it exit with 1.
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
