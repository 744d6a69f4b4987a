"""The `socnav` command. For a quick start, each command imports heavy modules only when it runs."""

import sys
from typing import Annotated

import typer

from socnav_cli.commands import bench, nodes, play, robot, train
from socnav_cli.commands.eval import evaluate
from socnav_cli.commands.flags import ScriptCommand
from socnav_cli.commands.map import write_map
from socnav_sim.errors import SocNavError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"socnav {version('socnav')}")
        raise typer.Exit


@app.callback()
def socnav(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Simulate, train and run robots that move among people."""


# Unknown arguments reach the command, such as ROS's own from `--ros-args` on.
_PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True}

app.command(context_settings=_PASS_THROUGH)(nodes.sim)
app.command(context_settings=_PASS_THROUGH)(nodes.teleop)
app.command(context_settings=_PASS_THROUGH)(nodes.bridge)
app.command(context_settings=_PASS_THROUGH)(nodes.peekaboo)
app.command(context_settings=_PASS_THROUGH)(robot.deploy)
app.command(cls=ScriptCommand)(play.play)
app.command("map")(write_map)
app.add_typer(train.train, name="train")
app.command("eval", cls=ScriptCommand)(evaluate)
app.command()(train.export)
app.command(context_settings=_PASS_THROUGH, add_help_option=False)(bench.bench)
app.command()(robot.bag)
app.command(context_settings=_PASS_THROUGH)(robot.doctor)


def main() -> None:
    try:
        app()
    except SocNavError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
