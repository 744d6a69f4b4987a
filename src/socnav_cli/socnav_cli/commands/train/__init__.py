"""`socnav train`: a command for each trainer."""

import typer

from socnav_cli.commands.flags import ScriptCommand
from socnav_cli.commands.train.dqn import dqn
from socnav_cli.commands.train.ppo import MAPPO_HELP, PPO_HELP, ppo

_HELP = "Train a policy. Each run gets a folder for its checkpoints, logs and policy."

train = typer.Typer(help=_HELP, no_args_is_help=True, rich_markup_mode=None)
train.command("ppo", cls=ScriptCommand, help=PPO_HELP)(ppo)
train.command("mappo", cls=ScriptCommand, help=MAPPO_HELP)(ppo)
train.command(cls=ScriptCommand)(dqn)
