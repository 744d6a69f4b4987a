"""What the trainers' commands share."""

import re
import shlex
import sys
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from socnav_sim.errors import UsageError

if TYPE_CHECKING:
    from socnav_rl.learn.comet import Comet
    from socnav_rl.learn.runs import Run

_EXTRA = "torch", "stable_baselines3", "tensorboard", "onnx", "onnxscript"
_MULTIPLES = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9}
_MOST_STEPS = 10**12
_INTERRUPTED = 130  # the shell's status for Ctrl-C
# These say where and how a run goes on; all other flags are its recipe.
_FREE_ON_RESUME = "resume", "threads", "comet", "api_key"


def _count(text: str) -> int:
    found = re.fullmatch(r"(\d{1,15}(?:\.\d{1,9})?(?:e\d\d?)?)([kMG]?)", text.replace("_", ""))
    count = Decimal(found[1]) * _MULTIPLES[found[2]] if found else 0
    if not 1 <= count <= _MOST_STEPS or count % 1:
        raise typer.BadParameter(f"expected 1 to 1000G, such as 500k or 2.5M, got {text!r}")
    return int(count)


Seed = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=2**32 - 1, help="Fixes the whole run; 0 by default."),
]
Steps = Annotated[
    int | None,
    typer.Option(metavar="N", parser=_count, help="Steps of all worlds together, such as 2M."),
]
Out = Annotated[
    Path | None,
    typer.Option(
        "--out", "-s", "--save_path", metavar="FOLDER", help="A new one under runs/ by default."
    ),
]
Resume = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Continue that run from its last checkpoint.")
]
Threads = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=1024, help="How many cores to use.")
]
CometProject = Annotated[
    str | None,
    typer.Option(
        "--comet", "-p", "--project_name", metavar="PROJECT", help="Also log to that Comet project."
    ),
]
CometKey = Annotated[
    str | None,
    typer.Option(
        "--api_key",
        "-a",
        metavar="KEY",
        help="Comet's key. COMET_API_KEY is safer: other users can see a command line.",
    ),
]


def require_extra() -> None:
    """Call this before importing anything of `socnav_rl.learn`."""
    for module in _EXTRA:
        if find_spec(module) is None:
            raise UsageError(f"training needs {module}; install the extra `train`")


def comet_of(project: str | None, key: str | None, name: str | None = None) -> "Comet | None":
    """Return where to log, if a flag asks for Comet. A key in the environment does not."""
    from socnav_rl.learn.comet import Comet

    return None if project is None and key is None else Comet(project, key, name)


def resumed(context: typer.Context, folder: Path, *also_free: str) -> "Run":
    """Take over a stopped run, unless a flag was given that its recipe would overrule."""
    from socnav_rl.learn.runs import Run

    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        given = source is not None and source.name == "COMMANDLINE"
        if given and parameter.name not in (*_FREE_ON_RESUME, *also_free):
            raise UsageError(
                f"{parameter.opts[0]} does not go with --resume, which keeps the run's own recipe"
            )
    run = Run.resume(folder)
    if (trainer := run.recipe.get("trainer")) != context.info_name:
        run.close()
        raise UsageError(f"{run.recipe_path}: trainer: it is {trainer!r}, not {context.info_name}")
    return run


def conclude(context: typer.Context, run: "Run", finished: bool) -> None:
    """Say where the policy is, or how to go on after Ctrl-C."""
    if finished:
        print(f"Wrote {run.policy_path}")
        return
    command = f"{context.command_path} --resume {shlex.quote(str(run.folder))}"
    print(f"Saved a checkpoint. To continue: {command}", file=sys.stderr)
    raise typer.Exit(_INTERRUPTED)
