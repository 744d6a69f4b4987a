"""The `socnav` command. For a quick start, each command imports heavy modules only when it runs."""

import sys
from typing import Annotated

import typer

from socnav_cli.commands.bag import bag
from socnav_cli.commands.bench import bench
from socnav_cli.commands.bridge import bridge
from socnav_cli.commands.deploy import deploy
from socnav_cli.commands.doctor import doctor
from socnav_cli.commands.eval import evaluate
from socnav_cli.commands.export import export
from socnav_cli.commands.flags import ScriptCommand
from socnav_cli.commands.peekaboo import peekaboo
from socnav_cli.commands.play import play
from socnav_cli.commands.sim import sim
from socnav_cli.commands.teleop import teleop
from socnav_cli.commands.train import train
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

app.command(context_settings=_PASS_THROUGH)(sim)
app.command(context_settings=_PASS_THROUGH)(teleop)
app.command(context_settings=_PASS_THROUGH)(bridge)
app.command(context_settings=_PASS_THROUGH)(peekaboo)
app.command(context_settings=_PASS_THROUGH)(deploy)
app.command(cls=ScriptCommand)(play)
app.add_typer(train, name="train")
app.command("eval", cls=ScriptCommand)(evaluate)
app.command()(export)
app.command(context_settings=_PASS_THROUGH, add_help_option=False)(bench)
app.command()(bag)
app.command(context_settings=_PASS_THROUGH)(doctor)


def main() -> None:
    try:
        app()
    except SocNavError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
