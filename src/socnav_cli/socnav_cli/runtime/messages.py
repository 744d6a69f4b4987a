"""Message packages for the embedded runtime, kept compiled in the user's cache."""

import ctypes
import hashlib
import shutil
import sys
import sysconfig
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

import numpy as np
import platformdirs

from socnav_sim.errors import SocNavError

_FORMAT = 1
_CHECKSUM = "sha256"


def cache_folder() -> Path:
    """Return where compiled message packages are kept."""
    return platformdirs.user_cache_path("socnav") / "messages"


def load(source: Path) -> None:
    """Make the message package at `source` importable, compiling it if the cache lacks it."""
    entry = cache_folder() / f"{source.name}-{_key(source)}"
    try:
        if not _is_intact(entry):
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


def belongs_to_cache(location: Path | None) -> bool:
    """Return whether a package that is found there, or nowhere, has to be loaded from the cache.

    A spawned worker inherits the path to the cache, but not the libraries loaded from it.
    """
    return location is None or location.is_relative_to(cache_folder())


def load_on_import(source: Path) -> None:
    """Defer `load` until the package is first imported."""
    if not any(isinstance(each, _Finder) and each.source == source for each in sys.meta_path):
        sys.meta_path.insert(0, _Finder(source))


class _Finder:
    def __init__(self, source: Path) -> None:
        self.source = source

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != self.source.name:
            return None
        spec = PathFinder.find_spec(name)
        if belongs_to_cache(Path(spec.origin) if spec and spec.origin else None):
            load(self.source)
        return PathFinder.find_spec(name)


def _key(source: Path) -> str:
    """Return a hash of the definitions and of everything that their compiled form depends on."""
    generator = Path(sys.prefix, "share", "rosidl_generator_py", "package.xml").read_text()
    numpy_abi = np.__version__.partition(".")[0]
    parts = (_FORMAT, sysconfig.get_config_var("SOABI"), numpy_abi, generator, _digest(source))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name != _CHECKSUM and path.parent.name != "__pycache__":
            digest.update(bytes(path.relative_to(folder)) + b"\0" + path.read_bytes())
    return digest.hexdigest()


def _is_intact(entry: Path) -> bool:
    checksum = entry / _CHECKSUM
    return checksum.exists() and checksum.read_bytes() == _digest(entry).encode()


def _fill(entry: Path, source: Path) -> None:
    """Compile into `entry`. The checksum is written last, so unfinished work is never used."""
    from filelock import FileLock

    from .compiler import compile_package

    entry.parent.mkdir(parents=True, exist_ok=True)
    print(f"Compiling {source.name} for the embedded ROS runtime (once)", file=sys.stderr)
    with FileLock(entry.with_suffix(".lock")):
        if _is_intact(entry):
            return
        shutil.rmtree(entry, ignore_errors=True)
        compile_package(source, entry, log=entry.with_suffix(".log"))
        (entry / _CHECKSUM).write_text(_digest(entry))
