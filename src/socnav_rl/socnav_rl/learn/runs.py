"""A training run's folder: its recipe, its last checkpoint and its policy."""

import io
import itertools
import logging
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import yaml
from filelock import FileLock, Timeout

from socnav_sim.errors import SocNavError
from socnav_sim.files.atomic import remove_partials, write_atomically
from socnav_sim.files.documents import read_yaml
from socnav_sim.files.fields import check_version

FORMAT_VERSION = 1
FOLDER = Path("runs")

_RECIPE, _POLICY, _LOCK = "recipe.yaml", "policy.onnx", ".lock"
_CHECKPOINT, _SPARE = "checkpoint.pt", "checkpoint.spare.pt"
CHECKPOINT_MISMATCH = (
    f"{_CHECKPOINT}: does not fit the network in {_RECIPE}; undo any change to either"
)


class RunError(SocNavError):
    """A run's folder cannot be created, written or read."""


class WriteError(RunError):
    """A write failed, for example on a full disk. Files written earlier are intact."""


class _DamageError(RunError):
    """A checkpoint file is corrupt."""


class _TakenError(RunError):
    """The folder is locked by another run, or is not empty."""


class Run:
    """A run's folder, locked for this process until the `with` block ends."""

    def __init__(self, folder: Path, recipe: dict[str, Any], lock: Any = None) -> None:
        self.folder, self.recipe, self._lock = folder, recipe, lock
        self.recipe_path, self.policy_path = folder / _RECIPE, folder / _POLICY

    @classmethod
    def create(cls, folder: Path | None, name: str, recipe: dict[str, Any]) -> "Run":
        """Start a run in a new or empty `folder`, or else in runs/NAME, runs/NAME-2 and so on."""
        if folder is not None:
            return cls._claim(folder, recipe)
        if name in ("", "..") or name != Path(name).name or not name.isprintable():
            raise RunError(f"run name: expected a folder's name without slashes, got {name!r}")
        for number in itertools.count(1):
            with suppress(_TakenError):
                return cls._claim(FOLDER / (f"{name}-{number}" if number > 1 else name), recipe)
        raise AssertionError

    @classmethod
    def read(cls, folder: Path) -> "Run":
        """Open a run read-only, without its lock. It may still be training."""
        path = folder / _RECIPE
        if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises on a name that is too long)
            raise RunError(f"{folder}: is not a run's folder: it has no {_RECIPE}")
        recipe = read_yaml(path)
        check_version(recipe.pop("version", None), FORMAT_VERSION, path, RunError)
        return cls(folder, recipe)

    @classmethod
    def resume(cls, folder: Path) -> "Run":
        """Lock and open the folder of a run that has stopped."""
        recipe = cls.read(folder).recipe
        with writing(folder):
            run = cls(folder, recipe, _lock(folder))
            remove_partials(folder)
        return run

    @classmethod
    def _claim(cls, folder: Path, recipe: dict[str, Any]) -> "Run":
        text = yaml.safe_dump({"version": FORMAT_VERSION} | recipe, sort_keys=False)
        with writing(folder):
            _require_unused(folder)  # before locking, to leave no lock file in a used folder
            folder.mkdir(parents=True, exist_ok=True)
            run = cls(folder, yaml.safe_load(text), _lock(folder))
        del run.recipe["version"]
        try:
            _require_unused(folder)  # another process may have used it before we got the lock
            write(run.recipe_path, text.encode())
        except RunError:
            run.close()
            raise
        return run

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._lock.release()

    def save(self, state: dict[str, Any]) -> None:
        """Replace the checkpoint. `state` holds only tensors and Python's own plain types."""
        content = io.BytesIO()
        torch.save({"version": FORMAT_VERSION, "state": state}, content)
        _unpickle(content.getvalue())  # check that it loads before replacing a good checkpoint
        for name in (_CHECKPOINT, _SPARE):
            write(self.folder / name, content.getvalue())

    def load(self) -> dict[str, Any] | None:
        """Return the state that was saved last, on the CPU, or None if there is none yet."""
        try:
            return _state_in(self.folder / _CHECKPOINT)
        except _DamageError as damage:
            with suppress(RunError):
                if (state := _state_in(self.folder / _SPARE)) is not None:
                    logging.getLogger(__name__).warning("%s; using %s", damage, _SPARE)
                    return state
            raise RunError(f"{damage}; restore a copy, or delete it to train anew") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an `OSError`, such as a full disk, into a one-line `WriteError`."""
    try:
        yield
    except OSError as error:
        raise WriteError(f"{path}: cannot be written: {error.strerror}") from None


def write(path: Path, content: bytes) -> None:
    """Replace a file atomically."""
    with writing(path):
        write_atomically(path, content)


def _state_in(path: Path) -> dict[str, Any] | None:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise RunError(f"{path}: cannot be read: {error.strerror}") from None
    try:
        saved = _unpickle(content)
        check_version(saved["version"], FORMAT_VERSION, path, RunError)
        return saved["state"]
    except RunError:
        raise
    except Exception:  # noqa: BLE001 (a damaged archive fails in zipfile, zlib, pickle or torch)
        raise _DamageError(f"{path}: is damaged, or not a checkpoint of SocNav") from None


def _unpickle(content: bytes) -> dict[str, Any]:
    if zipfile.ZipFile(io.BytesIO(content)).testzip():  # torch itself ignores the checksums
        raise zipfile.BadZipFile
    saved = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    return saved if isinstance(saved, dict) else {}


def _lock(folder: Path) -> Any:
    lock = FileLock(folder / _LOCK, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise _TakenError(f"{folder}: another run is training in it") from None
    return lock


def _require_unused(folder: Path) -> None:
    if (folder / _RECIPE).exists():
        raise _TakenError(f"{folder}: holds a run; continue it with --resume, or name a new folder")
    if folder.is_file() or any(entry.name != _LOCK for entry in folder.glob("*")):
        raise _TakenError(f"{folder}: expected a new or empty folder")
