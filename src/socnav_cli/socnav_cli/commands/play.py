"""`socnav play`: drive SocNav-v0 or SocNavGym-v1 by hand, and record the episodes."""

import re
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from socnav_cli.commands.flags import Humans, Robot, given, option
from socnav_sim.errors import SocNavError


class TrueOrFalse(str, Enum):
    """The value of a flag that is typed as `-r False`."""

    TRUE = "true"
    FALSE = "false"


def play(
    scenario: Annotated[
        str | None, option("NAME|FILE", "Scenario of SocNav-v0. Default: office.")
    ] = None,
    config: Annotated[
        str | None,
        option("NAME|FILE", "Play SocNavGym-v1 with this config instead.", "--config", "-c"),
    ] = None,
    episodes: Annotated[
        int | None,
        typer.Option(
            "--episodes", "--num_episodes", "-n", min=1, help="Stop after this many episodes."
        ),
    ] = None,
    joystick: Annotated[
        int,
        typer.Option(
            "--joystick", "--joystick_id", "-j", min=0, max=255, help="The joystick's index."
        ),
    ] = 0,
    axes: Annotated[
        str | None, option("F,L,T", "The joystick's axes for forward, leftward and turning.")
    ] = None,
    record: Annotated[
        TrueOrFalse,
        typer.Option("--record", "-r", case_sensitive=False, help="Whether to save each episode."),
    ] = TrueOrFalse.TRUE,
    folder: Annotated[Path, typer.Option(help="Folder for the recordings.")] = Path(
        "episode_recordings"
    ),
    start: Annotated[
        int, typer.Option("--start", "-s", min=0, help="Number the recordings from this plus one.")
    ] = 0,
    humans: Humans = None,
    robot: Robot = None,
    randomise: Annotated[
        bool | None, typer.Option(help="Sample a different robot and sensors for each episode.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Random seed, to make the worlds repeatable."),
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(min=0.1, help="Steps per second. Default: real time, or 10 for SocNavGym-v1."),
    ] = None,
) -> None:
    """Drive by joystick or keyboard, and record the episodes."""
    arguments = given(scenario=scenario, humans=humans, robot=robot, randomise=randomise)
    if config is not None and arguments:
        raise SocNavError(
            f"--{next(iter(arguments))} is for SocNav-v0, and --config for SocNavGym-v1; "
            "leave one out"
        )
    if axes is not None and not re.fullmatch(r"\d+,\d+,\d+", axes):
        raise SocNavError(f"--axes: expected three numbers, such as 1,0,3, got {axes!r}")

    from socnav_sim.render.window import display_available

    if not display_available():
        raise SocNavError("socnav play needs a window, and there is no display")
    from socnav_cli import playing
    from socnav_rl.recordings import Recorder

    game = playing.own_task(arguments) if config is None else playing.socnavgym_task(config)
    recorder = Recorder(folder, start) if record is TrueOrFalse.TRUE else None
    chosen = None if axes is None else [int(axis) for axis in axes.split(",")]
    with playing.Player(game, joystick, chosen, rate or game.rate) as player:
        for line in player.play(episodes, seed, recorder):
            print(line, flush=True)
