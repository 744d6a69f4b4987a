"""`socnav bench`, which runs the program in the workspace's `benchmarks/` folder."""

import runpy
import sys
from pathlib import Path

import typer

from socnav_sim.resources import shipped_folder

_PROGRAM = shipped_folder(Path(__file__).resolve().parents[1] / "share/benchmarks", "benchmarks")


def bench(context: typer.Context) -> None:
    """Measure speed and memory, and compare with other simulators."""
    sys.argv[1:] = context.args  # the program parses them all, including --help
    runpy.run_path(str(_PROGRAM), run_name="__main__")
