"""Starts or resumes a training run from command-line flags, on every rank."""

import shlex
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import typer

from socnav_cli.commands.flags import given_flags
from socnav_cli.commands.train.flags import require_extra
from socnav_sim.errors import UsageError

if TYPE_CHECKING:
    from socnav_rl.learn.distributed import Ranks
    from socnav_rl.learn.plan import Recipe
    from socnav_rl.learn.runs import Run

_INTERRUPTED = 130  # the shell's status for Ctrl-C
# These flags may be given with --resume. All others belong to the recipe, which is fixed.
_REPEATED_ON_RESUME = "threads", "device", "gpu", "comet", "name"
_FREE_ON_RESUME = *_REPEATED_ON_RESUME, "resume", "api_key"


class Place(NamedTuple):
    """The flags that say where a run is kept and logged."""

    out: Path | None
    resume: Path | None
    project: str | None
    key: str | None
    name: str | None = None


def run_training(
    context: typer.Context, choose: Callable[[], "Recipe"], place: Place, **options: Any
) -> None:
    """Train to the end. `choose` gives a new run's recipe, and `options` go to the trainer."""
    require_extra()
    from socnav_rl.learn.distributed import join_ranks
    from socnav_rl.learn.resuming import trainer_for

    with join_ranks() as ranks:
        if ranks.world_size > 1 and context.info_name == "dqn":
            raise UsageError("dqn trains in one process; run it without torchrun, or use ppo")
        if ranks.is_main:
            run, finished = _train_on_main_rank(context, choose, place, ranks, **options)
        else:
            recipe, saved = ranks.broadcast()
            finished = trainer_for(recipe, saved, ranks=ranks, **options).assist()
    if ranks.is_main:
        _conclude(context, run, finished, ranks)
    if not finished:
        raise typer.Exit(_INTERRUPTED)


def _train_on_main_rank(
    context: typer.Context,
    choose: Callable[[], "Recipe"],
    place: Place,
    ranks: "Ranks",
    **options: Any,
) -> tuple["Run", bool]:
    from socnav_rl.learn.comet import Comet
    from socnav_rl.learn.plan import RecipeError
    from socnav_rl.learn.resuming import recipe_of, trainer_for
    from socnav_rl.learn.runs import Run, WriteError

    out, resume, project, key, name = place
    # Only a flag turns Comet on; a key in the environment does not.
    comet = None if project is None and key is None else Comet(project, key, name)
    with ExitStack() as stack:
        run = None
        if resume:
            run = stack.enter_context(_resumed(context, resume))
        elif ranks.restart_folder:
            run = stack.enter_context(Run.resume(ranks.restart_folder))
        recipe, saved = ranks.broadcast((recipe_of(run), run.load()) if run else (choose(), None))
        try:
            trainer = trainer_for(recipe, saved, ranks=ranks, **options)
        except RecipeError as error:
            source = run.recipe_path if run else context.params["recipe"] or "recipe"
            raise RecipeError(f"{source}: {error}") from None
        if run is None:  # only now, so that a faulty recipe leaves no folder
            run = stack.enter_context(Run.create(out, name or recipe.name, recipe.plain))
            ranks.set_restart_folder(run.folder)
        try:
            return run, trainer.train(run, comet)
        except WriteError as error:
            how = _how_to_continue(context, run, ranks)
            raise WriteError(f"{error}. Fix that, or move the folder. {how}") from None


def _resumed(context: typer.Context, folder: Path) -> "Run":
    """Open a stopped run. Reject flags that its saved recipe would override."""
    from socnav_rl.learn.runs import Run

    for name, flag in given_flags(context).items():
        if name not in _FREE_ON_RESUME:
            raise UsageError(f"{flag} does not go with --resume, which keeps the run's own recipe")
    run = Run.resume(folder)
    if (trainer := run.recipe.get("trainer")) != context.info_name:
        run.close()
        raise UsageError(f"{run.recipe_path}: trainer: it is {trainer!r}, not {context.info_name}")
    return run


def _conclude(context: typer.Context, run: "Run", finished: bool, ranks: "Ranks") -> None:
    """Print the policy's path, or after Ctrl-C the command that resumes the run."""
    if finished:
        print(f"Wrote {run.policy_path}", flush=True)
    else:
        print(f"Saved a checkpoint. {_how_to_continue(context, run, ranks)}", file=sys.stderr)


def _how_to_continue(context: typer.Context, run: "Run", ranks: "Ranks") -> str:
    words = ["--resume", str(run.folder)]
    for name, flag in given_flags(context).items():
        if name in _REPEATED_ON_RESUME:
            words += flag, str(context.params[name])
    how = ", alone or under torchrun" if ranks.world_size > 1 else ""
    return f"To continue{how}: {context.command_path} {shlex.join(words)}"
