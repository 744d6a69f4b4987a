"""The disk cache of drivers' machine code, which many processes and machines can share.

Numba's own cache has an index that concurrent writers can corrupt, fails on a damaged file or a
full disk, never shrinks, and loads the whole compiler before it reads. Here an entry is one
checksummed file, named by a hash of everything that it depends on. So a reader needs no lock, and a
damaged file counts as missing.
"""

import hashlib
import os
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np

from socnav_sim.engine import numba_internals
from socnav_sim.engine.numba_internals import Signature

SUFFIX = ".code"
_FORMAT = 1
_MOST_BYTES = 100e6  # all drivers together take about 5 MB
_LOCK_TIMEOUT = 120.0  # seconds; whoever holds a lock for longer is probably suspended
# Not inside the package: pip would leave that folder behind, to shadow a later editable install.
_BESIDE_SOURCE = Path(__file__).resolve().parents[2] / "__pycache__" / "socnav"
_CONFIG: Any = numba.config


class CacheWarning(UserWarning):
    """Compiled code could not be kept, so the next process will compile it again."""


def folders() -> list[Path]:
    """Return where entries are looked for. New ones go to the first that can be written."""
    if _CONFIG.CACHE_DIR:
        return [Path(_CONFIG.CACHE_DIR, "socnav")]
    return [_BESIDE_SOURCE, numba_internals.user_cache_folder() / "compiled"]


def writable_folder() -> Path | None:
    """Return the folder for new entries, if there is one."""
    for folder in folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


def announce(function: Callable[..., Any], action: str = "Compiling") -> None:
    """Tell the user which driver is being compiled, since that takes up to a minute."""
    name = function.__name__.replace("_", " ").strip()
    print(f"{action} the engine (first run only): {name}", file=sys.stderr, flush=True)


def load_or_compile(dispatcher: Any, signature: Signature) -> None:
    """Give a Numba function its code for a signature: from the cache, or by compiling it."""
    function = dispatcher.py_func
    driver = f"{function.__module__}.{function.__name__}"
    name = f"{driver}-{_key_of(dispatcher, signature)}{SUFFIX}"
    if _load(dispatcher, name):
        return
    with _lock(function, f"{driver}.lock"):
        if _load(dispatcher, name):  # another process may have compiled it meanwhile
            return
        announce(function)
        if (code := numba_internals.compile_code(dispatcher, signature)) is None:
            _warn(f"{driver} uses a global array of over a megabyte, or a pointer")
        else:
            _save(name, code)


def _key_of(dispatcher: Any, signature: Signature) -> str:
    """Return a hash of all that the machine code depends on, this kind of processor included."""
    function = dispatcher.py_func
    facts = (
        (_FORMAT, sys.implementation.cache_tag, numba.__version__, np.__version__),
        numba_internals.describe_target(dispatcher),
        (function.__qualname__, Path(function.__code__.co_filename).read_bytes()),
        [numba_internals.describe_type(each) for each in signature],
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def _load(dispatcher: Any, name: str) -> bool:
    """Load an entry's code into the function, and return whether an intact copy was found."""
    for path in (folder / name for folder in folders()):
        try:
            code = zlib.decompress(path.read_bytes())
        except (OSError, zlib.error):
            continue
        with suppress(OSError):
            os.utime(path)
        _log("loaded from", path)
        numba_internals.load_code(dispatcher, code)
        return True
    return False


def _save(name: str, code: bytes) -> None:
    """Store an entry, or warn that it cannot be stored."""
    if (folder := writable_folder()) is None:
        _warn(f"{folders()[-1]} cannot be written; set NUMBA_CACHE_DIR to a folder that can")
        return
    try:
        _write(folder / name, zlib.compress(code, 1))
    except OSError as error:
        _warn(f"{folder}: {error.strerror}; make room there, or set NUMBA_CACHE_DIR")
    _trim(folder)


@contextmanager
def _lock(function: Callable[..., Any], name: str) -> Iterator[None]:
    """Wait while another process compiles a driver. If locking fails, both compile it."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        if folder := writable_folder():
            lock = FileLock(folder / name)
            with suppress(OSError, NotImplementedError):  # as where files cannot be locked
                try:
                    held.enter_context(lock.acquire(timeout=0))
                except Timeout:
                    announce(function, "Another process is compiling")
                    held.enter_context(lock.acquire(timeout=_LOCK_TIMEOUT))
        yield


def _write(path: Path, content: bytes) -> None:
    path.unlink(missing_ok=True)  # a damaged one may be another user's
    try:
        path.write_bytes(content)
    except OSError:
        path.unlink(missing_ok=True)
        raise
    _log("saved to", path)


def _trim(folder: Path) -> None:
    """Delete the least recently used entries, down to the size limit."""
    entries = []
    for path in folder.glob(f"*{SUFFIX}"):
        with suppress(OSError):  # another process may be trimming too
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    kept = 0
    for _, size, path in sorted(entries, reverse=True):
        if (kept := kept + size) > _MOST_BYTES:
            with suppress(OSError):
                path.unlink()


def _warn(cause: str) -> None:
    warnings.warn(f"every start will compile again: {cause}", CacheWarning, stacklevel=1)


def _log(action: str, path: Path) -> None:
    if _CONFIG.DEBUG_CACHE:
        print(f"[cache] data {action} {path}")
