"""Options that the `socnav train` commands share."""

import re
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from socnav_cli.commands.flags import option
from socnav_sim.errors import UsageError, how_to_install

_EXTRA = "torch", "stable_baselines3", "tensorboard", "onnx", "onnxscript"
_MULTIPLES = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9}
_MOST_STEPS = 10**12


def _count(text: str) -> int:
    found = re.fullmatch(r"(\d{1,15}(?:\.\d{1,9})?(?:e\d\d?)?)([kMG]?)", text.replace("_", ""))
    count = Decimal(found[1]) * _MULTIPLES[found[2]] if found else 0
    if not 1 <= count <= _MOST_STEPS or count % 1:
        raise typer.BadParameter(f"expected 1 to 1000G, such as 500k or 2.5M, got {text!r}")
    return int(count)


Seed = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=2**32 - 1, help="Random seed of the run. Default: 0."),
]
Steps = Annotated[
    int | None,
    typer.Option(metavar="N", parser=_count, help="Total steps over all worlds, such as 2M."),
]
Out = Annotated[
    Path | None,
    option(
        "FOLDER", "The run's folder. Default: a new one in runs/.", "--out", "-s", "--save_path"
    ),
]
Resume = Annotated[Path | None, option("FOLDER", "Continue this run from its last checkpoint.")]
Threads = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=1024, help="Number of cores to use.")
]
CometProject = Annotated[
    str | None,
    option("PROJECT", "Also log to this Comet project.", "--comet", "-p", "--project_name"),
]
CometKey = Annotated[
    str | None,
    option(
        "KEY",
        "Comet API key. COMET_API_KEY is safer: other users can see a command line.",
        "--api_key",
        "-a",
    ),
]


def require_extra() -> None:
    """Check that the `train` extra is installed. Call it before importing `socnav_rl.learn`."""
    for module in _EXTRA:
        if find_spec(module) is None:
            raise UsageError(f"training needs {module}; {how_to_install('train')}")
