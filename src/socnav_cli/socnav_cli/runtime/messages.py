"""Message packages for the embedded runtime, kept compiled in the user's cache."""

import ctypes
import hashlib
import shutil
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs

from socnav_sim.errors import SocNavError

_FORMAT = 1
_SEAL = "sha256"


def cache_folder() -> Path:
    """Return where compiled message packages are kept."""
    return platformdirs.user_cache_path("socnav") / "messages"


def load(source: Path, before_compiling: Callable[[], None] = lambda: None) -> None:
    """Make the message package at `source` importable, compiling it if the cache lacks it."""
    entry = cache_folder() / f"{source.name}-{_key(source)}"
    try:
        if not _is_intact(entry):
            before_compiling()
            _fill(entry, source)
    except OSError as error:
        raise SocNavError(
            f"{error.filename or entry}: {error.strerror or error}; compiling {source.name} needs "
            "writable space in XDG_CACHE_HOME and TMPDIR"
        ) from error
    # ROS opens type support by bare name, which also finds a library that is already loaded.
    # That spares a restart of Python with a longer LD_LIBRARY_PATH.
    for library in entry.glob("*.so"):
        ctypes.CDLL(str(library))
    if str(entry / "python") not in sys.path:
        sys.path.append(str(entry / "python"))


def _key(source: Path) -> str:
    """A name for the definitions and for everything that their compiled form depends on."""
    generator = Path(sys.prefix, "share", "rosidl_generator_py", "package.xml").read_text()
    numpy_abi = np.__version__.partition(".")[0]
    parts = (_FORMAT, sysconfig.get_config_var("SOABI"), numpy_abi, generator, _digest(source))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name != _SEAL and path.parent.name != "__pycache__":
            digest.update(bytes(path.relative_to(folder)) + b"\0" + path.read_bytes())
    return digest.hexdigest()


def _is_intact(entry: Path) -> bool:
    seal = entry / _SEAL
    return seal.exists() and seal.read_bytes() == _digest(entry).encode()


def _fill(entry: Path, source: Path) -> None:
    """Compile into `entry`. The seal comes last, so unfinished work never counts as an entry."""
    from filelock import FileLock

    from .compiler import compile_package

    entry.parent.mkdir(parents=True, exist_ok=True)
    print(f"Compiling {source.name} for the embedded ROS runtime (once)", file=sys.stderr)
    with FileLock(entry.with_suffix(".lock")):
        if _is_intact(entry):
            return
        shutil.rmtree(entry, ignore_errors=True)
        compile_package(source, entry, log=entry.with_suffix(".log"))
        (entry / _SEAL).write_text(_digest(entry))
