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
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event

from socnav_sim.engine import numba_internals
from socnav_sim.engine.numba_internals import Signature

WAITING = "socnav:wait"  # Numba's event for the time in which another process compiles
SUFFIX = ".code"
_FORMAT = 1
_MOST_BYTES = 100e6  # all drivers together take about 5 MB
_PATIENCE = 120.0  # s; whoever holds a lock for longer is probably suspended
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


def load_or_compile(dispatcher: Any, signature: Signature) -> None:
    """Give a Numba function its code for a signature: from the cache, or by compiling it."""
    entry = CacheEntry(dispatcher, signature)
    if entry.load():
        return
    with entry.lock():
        if not entry.load():  # another process may have compiled it meanwhile
            entry.save(numba_internals.compile_code(dispatcher, signature))


class CacheEntry:
    """The cache file of one driver, for one signature and this kind of processor."""

    def __init__(self, dispatcher: Any, signature: Signature) -> None:
        self._dispatcher = dispatcher
        function = dispatcher.py_func
        self._driver = f"{function.__module__}.{function.__name__}"
        facts = (
            (_FORMAT, sys.implementation.cache_tag, numba.__version__, np.__version__),
            numba_internals.describe_target(dispatcher),
            (function.__qualname__, Path(function.__code__.co_filename).read_bytes()),
            [numba_internals.describe_type(each) for each in signature],
        )
        key = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
        self._name = f"{self._driver}-{key}{SUFFIX}"

    def load(self) -> bool:
        """Load the cached code into the function, and return whether an intact copy was found."""
        for folder in folders():
            path = folder / self._name
            try:
                packed = zlib.decompress(path.read_bytes())
            except (OSError, zlib.error):
                continue
            with suppress(OSError):
                os.utime(path)
            _log("loaded from", path)
            numba_internals.load_code(self._dispatcher, packed)
            return True
        return False

    def save(self, code: bytes | None) -> None:
        """Store compiled code, or warn that it cannot be stored."""
        if code is None:
            _warn(f"{self._driver} uses a global array of over a megabyte, or a pointer")
        elif (folder := writable_folder()) is None:
            _warn(f"{folders()[-1]} cannot be written; set NUMBA_CACHE_DIR to a folder that can")
        else:
            try:
                _write(folder / self._name, zlib.compress(code, 1))
            except OSError as error:
                _warn(f"{folder}: {error.strerror}; make room there, or set NUMBA_CACHE_DIR")
            _trim(folder)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Wait while another process compiles this driver. If locking fails, both compile it."""
        from filelock import FileLock, Timeout

        with ExitStack() as held:
            if folder := writable_folder():
                lock = FileLock(folder / f"{self._driver}.lock")
                with suppress(OSError, NotImplementedError):  # as where files cannot be locked
                    try:
                        held.enter_context(lock.acquire(timeout=0))
                    except Timeout:
                        with event.trigger_event(WAITING, {"dispatcher": self._dispatcher}):
                            held.enter_context(lock.acquire(timeout=_PATIENCE))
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
