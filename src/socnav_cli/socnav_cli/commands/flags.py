"""Options that several commands share, and the ROS arguments that they turn into."""

import re
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from socnav_cli import runtime
from socnav_sim.errors import UsageError
from socnav_sim.resources import CONFIG

POLICY_HELP = (
    "A baseline such as orca, sfm, dwa, rvo2 or random; a shipped policy such as office; "
    "FILE.onnx; FILE.py:NAME; or a Stable-Baselines3 FILE.zip."
)
ROBOT_HELP = "Robot preset or robot file, for its size and limits."

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def option(metavar: str, text: str, *names: str, **checks: Any) -> Any:
    """Return an option that takes a value. Without `names`, it is named after its parameter."""
    return typer.Option(*names, metavar=metavar, help=text, **checks)


def switch(name: str, text: str) -> Any:
    """Return an option that takes no value."""
    return typer.Option(name, help=text)


Seed = Annotated[int | None, option("N", "Random seed, to make the episodes repeatable.")]
RealTimeFactor = Annotated[
    float | None, option("X", "Run at X times real time; 0 is as fast as possible.")
]
Namespace = Annotated[str, option("NAME", "ROS namespace of all topics, services, TF and clock.")]
Headless = Annotated[bool, switch("--headless", "Do not open a window.")]
Network = Annotated[bool, switch("--network", "Also reach other computers, including real robots.")]
Policy = Annotated[str | None, option("NAME|FILE", f"{POLICY_HELP} Default: office.")]
Scenario = Annotated[str | None, option("NAME|FILE", "Scenario to load. Default: office.")]
Task = Annotated[
    str | None,
    option("ID|FILE.py:NAME", "Your own task class, or SocNav-v0 for a SocNavGym config."),
]
Map = Annotated[str | None, option("FILE", "A ROS map's YAML file, or a Peekaboo map.", "--map")]
Humans = Annotated[int | None, option("N", "Number of people to place at random.")]
Robot = Annotated[
    str | None, option("NAME|FILE", "Robot preset or robot file, replacing the scenario's robot.")
]
Robots = Annotated[int | None, option("N", "Number of robots, which share the policy.")]
Randomise = Annotated[
    bool, switch("--randomise", "Sample a different robot and sensors for each episode.")
]


def parse_boolean(flag: str, word: str) -> bool:
    """Read the value of a flag that is typed as in SocNavGym's scripts, such as `-r False`."""
    if word.lower() not in _BOOLEANS:
        raise UsageError(f"{flag}: expected True or False, got {word!r}")
    return _BOOLEANS[word.lower()]


def activate_ros(network: bool) -> None:
    """Make ROS importable, and unless `network` is set, limit discovery to this computer."""
    runtime.activate()
    if not network:
        runtime.keep_discovery_local()


def given(**flags: Any) -> dict[str, Any]:
    """Return the flags whose values are not None."""
    return {name: value for name, value in flags.items() if value is not None}


def given_flags(context: typer.Context) -> dict[str, str]:
    """Return the flags on the command line, by the names of their parameters."""
    flags = {each.name or "": each.opts[0] for each in context.command.params}
    return {
        name: flag
        for name, flag in flags.items()
        if (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE"
    }


def parameter_overrides(context: typer.Context, *others: str) -> dict[str, Any]:
    """Return the given flags as ROS parameters of the same names, except for `others`."""
    names = given_flags(context).keys() - {"namespace", "headless", "network", *others}
    return {name: context.params[name] for name in sorted(names)}


def ros_arguments(context: typer.Context, parameter_file: str, namespace: str) -> list[str]:
    """Return a node's arguments: its shipped parameters, its namespace, then the user's own."""
    return [*shipped_arguments(parameter_file, namespace), *own_arguments(context)]


def own_arguments(context: typer.Context) -> list[str]:
    """Return the user's `--ros-args`, and reject any other unknown argument."""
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
            f"--namespace: expected letters, digits and underscores, not starting with a digit, "
            f"got {namespace!r}"
        )
    return ["--ros-args", *(["-r", f"__ns:=/{namespace}"] if namespace else [])]


class ScriptCommand(TyperCommand):
    """Reads `-c=file` as SocNavGym's argparse scripts do, and not as a file called `=file`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        split = [arg.split("=", 1) if re.match("-[a-z]=", arg) else [arg] for arg in args]
        return super().parse_args(ctx, [word for words in split for word in words])
