"""What the commands that start a node share."""

import re
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from socnav_sim.errors import UsageError
from socnav_sim.resources import CONFIG

Seed = Annotated[int | None, typer.Option(metavar="N", help="Fixes every episode.")]
RealTimeFactor = Annotated[
    float | None,
    typer.Option(metavar="X", help="Run at X times real time; 0 is as fast as possible."),
]
Namespace = Annotated[
    str, typer.Option(metavar="NAME", help="Put every topic, service, TF and the clock in it.")
]
Headless = Annotated[bool, typer.Option("--headless", help="Open no window.")]
Network = Annotated[
    bool, typer.Option("--network", help="Reach other computers, as ROS's own settings allow.")
]


def given(**flags: Any) -> dict[str, Any]:
    """Return the flags that were given, which win over the parameters of their names."""
    return {name: value for name, value in flags.items() if value is not None}


def ros_arguments(context: typer.Context, parameter_file: str, namespace: str) -> list[str]:
    """Return a node's arguments: its shipped parameters, its namespace, then the user's own."""
    return [*shipped_arguments(parameter_file, namespace), *own_arguments(context)]


def own_arguments(context: typer.Context) -> list[str]:
    """Return the user's `--ros-args`, and refuse whatever else is no flag of the command."""
    if context.args and context.args[0] != "--ros-args":
        command = context.command_path
        raise UsageError(f"{command} has no option {context.args[0]!r}; see `{command} --help`")
    return context.args


def shipped_arguments(parameter_file: str, namespace: str) -> list[str]:
    return [*namespace_arguments(namespace), "--params-file", str(CONFIG / parameter_file)]


def namespace_arguments(namespace: str) -> list[str]:
    namespace = namespace.strip("/")
    if not re.fullmatch(r"([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", namespace, re.ASCII):
        raise UsageError(
            f"--namespace: expected letters, digits and underscores, no digit first, "
            f"got {namespace!r}"
        )
    return ["--ros-args", *(["-r", f"__ns:=/{namespace}"] if namespace else [])]


class ScriptCommand(TyperCommand):
    """A command that reads `-c=file` as argparse does, and not as a file called `=file`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        split = [arg.split("=", 1) if re.match("-[a-z]=", arg) else [arg] for arg in args]
        return super().parse_args(ctx, [word for words in split for word in words])
