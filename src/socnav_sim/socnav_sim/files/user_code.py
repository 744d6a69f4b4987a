"""Reading `FILE.py:NAME`: a function or class in a user's own file, which is run to find it."""

import hashlib
import re
import sys
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from socnav_sim.errors import UsageError


def is_reference(text: str) -> bool:
    """Return whether a text has the form `FILE.py:NAME`."""
    file, _, name = text.rpartition(":")
    return file.endswith(".py") and name.isidentifier() and file.isprintable()


def file_of(reference: str) -> Path:
    """Return the file of `FILE.py:NAME`."""
    if not is_reference(reference):
        raise UsageError(f"expected FILE.py:NAME, got {reference!r}")
    return Path(reference.rpartition(":")[0])


def sha256_of(path: str | Path) -> str:
    """Return the digest by which a result records a file."""
    return hashlib.sha256(_read(Path(path))).hexdigest()


def load_reference(reference: str) -> Any:
    """Run the file of `FILE.py:NAME` as it is now, and return that function or class."""
    path, name = file_of(reference), reference.rpartition(":")[2]
    found = vars(_run(path)).get(name)
    if not callable(found):
        raise UsageError(f"{path}: defines no function or class {name!r}")
    return found


@cache
def announce_code(path: Path) -> None:
    """Print, once per process, that a file's code is about to run."""
    name = str(path) if str(path).isprintable() else repr(str(path))
    print(f"Running the code in {name}", file=sys.stderr, flush=True)


def run_as_module(name: str, path: Path, source: bytes) -> ModuleType:
    """Run the source of a file as a new module, which pickle and Numba can find by `name`."""
    announce_code(path.absolute())
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        exec(compile(source, path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def describe_failure(path: Path, error: BaseException) -> str:
    """Return one line about an exception, with the last line of a file that led to it."""
    names, cause = (str(path), str(path.resolve())), str(error)
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename in names]
    if isinstance(error, SyntaxError) and error.filename in names:
        lines, cause = [error.lineno], error.msg
    where = f"{path}: line {lines[-1]}" if lines else str(path)
    return ": ".join([where, type(error).__name__, *cause.splitlines()[:1]])


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except ValueError as error:  # a NUL in the path
        raise UsageError(f"{str(path)!r}: {error}") from None


def _run(path: Path) -> ModuleType:
    source, file = _read(path), path.resolve()
    if str(file.parent) not in sys.path:
        sys.path.insert(0, str(file.parent))  # as `python FILE` does
    # The name includes a hash, so that an edited file never reuses stale compiled code.
    name = re.sub(r"\W", "_", f"{path.stem}_{hashlib.sha256(source).hexdigest()[:16]}")
    try:
        return run_as_module(name, file, source)
    except Exception as error:
        raise UsageError(describe_failure(path, error)) from error
