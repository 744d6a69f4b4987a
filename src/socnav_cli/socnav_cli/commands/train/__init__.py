"""`socnav train`: a command for each trainer."""

import typer

train = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


@train.callback()
def _describe() -> None:
    """Train a policy, into a folder of its own."""
