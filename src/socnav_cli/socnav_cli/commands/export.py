"""`socnav export`."""

from pathlib import Path
from typing import Annotated

import typer

from socnav_cli.commands.train.flags import require_extra
from socnav_sim.errors import UsageError


def export(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A training run's folder.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The .onnx file to create.")],
) -> None:
    """Export a run's last checkpoint as an ONNX policy. The run may still be training."""
    require_extra()
    if file.suffix != ".onnx" or file.exists():
        raise UsageError(f"{file}: expected a name that ends in .onnx, and does not exist yet")
    from socnav_rl.learn.resuming import trainer_of
    from socnav_rl.learn.runs import Run, RunError

    trainer = trainer_of(Run.read(folder), threads=1)
    if not trainer.step:
        raise RunError(f"{folder}: has no checkpoint yet")
    trainer.export(file)
    total = trainer.recipe.steps  # which the last update may overshoot
    print(f"Wrote {file}, as of step {min(trainer.step, total):,} of {total:,}")
