"""Showing that the engine is being compiled, which happens once after each install."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from socnav_sim.engine.cache import WAITING


class _Reporter(event.Listener):
    """Shows a spinner on a terminal, and a line for each driver elsewhere."""

    def __init__(self) -> None:
        self.progress: Any = None
        self.depth = self.functions = 0

    def on_start(self, compilation: Any) -> None:
        if self.progress is None:
            from rich.console import Console
            from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

            columns = SpinnerColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
            console = Console(stderr=True)
            self.progress = Progress(*columns, console=console, transient=True)
            self.task = self.progress.add_task("")
            if sys.stderr.isatty():
                self.progress.start()
        if self.depth == 0:
            name = compilation.data["dispatcher"].py_func.__name__.replace("_", " ")
            action = "Another process is compiling" if compilation.kind == WAITING else "Compiling"
            self.title = f"{action} the engine (first run only): {name}"
            if not sys.stderr.isatty():
                print(self.title, file=sys.stderr, flush=True)
        self.depth += 1
        self.functions += 1
        self.progress.update(self.task, description=f"{self.title}, {self.functions} functions")

    def on_end(self, _: Any) -> None:
        self.depth -= 1


@contextmanager
def compile_progress() -> Iterator[None]:
    """Report on standard error whatever is compiled within; say nothing if all is cached."""
    reporter = _Reporter()
    try:
        with (
            event.install_listener("numba:compile", reporter),
            event.install_listener(WAITING, reporter),
        ):
            yield
    finally:
        if reporter.progress is not None and reporter.progress.live.is_started:
            reporter.progress.stop()
