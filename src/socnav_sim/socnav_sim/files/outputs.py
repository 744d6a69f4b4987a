"""Keeping a command's output files from replacing anything that it reads."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from socnav_sim.errors import UsageError
from socnav_sim.files.atomic import is_stream

# The existing files that the running command will replace, and what a message calls each.
_replaced: dict[tuple[int, int], str] = {}


class OutputIsInput(BaseException):
    """An output file was read. It is no `Exception`, so that file readers do not catch it."""


@contextmanager
def checked_outputs(files: Mapping[str, Path]) -> Iterator[None]:
    """Refuse outputs that cannot be written, and end the block if it reads one of them.

    `files` maps each flag to its path. Every file that Python opens within the block is checked,
    so this covers what a scenario or a user's own code names too.
    """
    _check_writable(files)
    for flag, path in files.items():
        if path.is_file():
            _replaced[_identity(path)] = f"{flag}: {path}"
            _watch_opens()
    try:
        yield
    except OutputIsInput as clash:
        raise UsageError(f"{clash}: that is an input, which would be overwritten") from None
    finally:
        _replaced.clear()


def note_inputs(*paths: str | Path | None) -> None:
    """Within `checked_outputs`, declare files that another process or a C library will read."""
    for path in filter(None, paths):
        with suppress(OSError, ValueError):
            if output := _replaced.get(_identity(path)):
                raise OutputIsInput(output)


def replaces_files() -> bool:
    """Return whether the running command will replace any existing file."""
    return bool(_replaced)


def _check_writable(files: Mapping[str, Path]) -> None:
    taken = set()
    for flag, path in files.items():
        target = Path(os.path.realpath(path))
        writable = os.path.isdir(target.parent) and os.access(target.parent, os.W_OK)  # noqa: PTH112
        if os.path.exists(path):  # noqa: PTH110 (pathlib raises in a folder that cannot be read)
            writable = (writable or is_stream(path)) and os.access(path, os.W_OK)
        if not writable or path.is_dir():
            raise UsageError(f"{flag}: {path}: expected a file in a folder that can be written")
        if target in taken:
            raise UsageError(f"{flag}: {path}: another output has that name")
        taken.add(target)


def _identity(path: str | Path) -> tuple[int, int]:
    """Return a key that is equal for all names of a file, such as links and relative paths."""
    status = Path(path).stat()
    return status.st_dev, status.st_ino


@cache  # a hook cannot be removed, so it is added once
def _watch_opens() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _replaced:
        return
    file, _, flags = arguments
    if isinstance(file, int) or flags & os.O_WRONLY:
        return
    name = os.fsdecode(file)
    with suppress(ValueError):  # an import opens only the cached bytecode of an unchanged module
        name = source_from_cache(name)
    note_inputs(name)
