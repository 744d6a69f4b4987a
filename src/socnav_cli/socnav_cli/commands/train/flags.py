"""What the trainers' commands share."""

import re
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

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
            raise UsageError(f"training needs {module}; {how_to_install('train')}")
