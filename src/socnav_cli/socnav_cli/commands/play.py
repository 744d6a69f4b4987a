"""`socnav play`: drive SocNav-v0 or SocNavGym-v1 by hand, and record the episodes."""

import re
from pathlib import Path
from typing import Annotated

from socnav_cli.commands import flags
from socnav_cli.commands.flags import option, switch
from socnav_sim.errors import SocNavError

_FOLDER = Path("episode_recordings")


def play(
    scenario: flags.Scenario = None,
    config: Annotated[
        str | None, option("NAME|FILE", "Play SocNavGym-v1 with this config.", "--config", "-c")
    ] = None,
    episodes: Annotated[
        int | None, option("N", "Episodes to play.", "--episodes", "--num_episodes", "-n", min=1)
    ] = None,
    joystick: Annotated[
        int, option("N", "Joystick's index.", "--joystick", "--joystick_id", "-j", min=0, max=255)
    ] = 0,
    axes: Annotated[str | None, option("F,L,T", "Joystick axes: forward, leftward, turn.")] = None,
    record: Annotated[str, option("True|False", "Save each episode.", "--record", "-r")] = "True",
    folder: Annotated[Path, option("FOLDER", "Folder for the recordings.")] = _FOLDER,
    start: Annotated[int, option("N", "Number recordings from N + 1.", "--start", "-s", min=0)] = 0,
    humans: flags.Humans = None,
    robot: flags.Robot = None,
    randomise: Annotated[
        bool | None,
        switch("--randomise/--no-randomise", "Sample a robot and sensors for each episode."),
    ] = None,
    seed: Annotated[int | None, option("N", "Random seed, to repeat the worlds.", min=0)] = None,
    rate: Annotated[
        float | None, option("HZ", "Step rate. Default: real time, or 10 with --config.", min=0.1)
    ] = None,
) -> None:
    """Drive by joystick or keyboard, and record the episodes."""
    recording = flags.parse_boolean("--record", record)
    arguments = flags.given(scenario=scenario, humans=humans, robot=robot, randomise=randomise)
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
    from socnav_cli.playing import Player
    from socnav_rl.envs.navigation import SocNavEnv
    from socnav_rl.recordings import Recorder
    from socnav_rl.socnavgym.envs import SocNavGymEnv

    env: SocNavEnv | SocNavGymEnv
    if config is None:
        env = SocNavEnv(**arguments)
        about = {"arguments": arguments, "layout": env.layout}
    else:  # its robot drives at 0.1 m/s, in steps of a second: real time is too slow to play
        env, about, rate = SocNavGymEnv(config), {"arguments": {"config": config}}, rate or 10.0
    recorder = Recorder(folder, start) if recording else None
    joystick_axes = None if axes is None else [int(axis) for axis in axes.split(",")]
    with Player(env, about, joystick, joystick_axes, rate) as player:
        for line in player.play(episodes, seed, recorder):
            print(line, flush=True)
