"""Atomic file writes: a file is replaced completely or not at all."""

import os
import secrets
import stat
import weakref
from contextlib import closing, suppress
from pathlib import Path

_OPEN_FILES = Path("/proc/self/fd")


class AtomicFile:
    """A temporary file at `path`, which replaces `target` on `commit`.

    On Linux it has no name in its folder until then, so a killed process leaves nothing behind. A
    child process can write to `path` too, if it is given `pass_fds`.
    """

    def __init__(self, target: Path) -> None:
        self._target = Path(os.path.realpath(target))  # a symbolic link is written through
        self._partial = self._target.with_name(f".{secrets.token_hex(8)}.partial")
        mode = 0o600 if self._target.exists() else 0o666  # the old content may be private
        descriptor = _open_unnamed(self._target.parent, mode)
        if descriptor is None:
            self._partial.touch(mode, exist_ok=False)
        self.path = self._partial if descriptor is None else _OPEN_FILES / str(descriptor)
        self.pass_fds = () if descriptor is None else (descriptor,)
        self.close = weakref.finalize(self, _discard, self._partial, self.pass_fds)

    def commit(self) -> None:
        """Replace the target, keeping its permissions and its owner."""
        with self.path.open("ab") as file:
            os.fsync(file.fileno())
        # There may be no such file, and some file systems and users cannot set these.
        with suppress(OSError):
            old = self._target.stat()
            self.path.chmod(stat.S_IMODE(old.st_mode))
            if os.name == "posix":
                os.chown(self.path, -1, old.st_gid)
                os.chown(self.path, old.st_uid, -1)
        for descriptor in self.pass_fds:
            # With a descriptor Python calls linkat, which follows the link in /proc.
            os.link(self.path, self._partial, src_dir_fd=descriptor)
        self._partial.replace(self._target)


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file, so that a reader, a crash or a full disk finds the old one or the new."""
    if is_stream(path):
        path.write_bytes(content)
        return
    with closing(AtomicFile(path)) as file:
        file.path.write_bytes(content)
        file.commit()


def is_stream(path: Path) -> bool:
    """Return whether a path is a pipe or a device, like /dev/stdout, and so is not replaceable."""
    return path.exists() and not path.is_file()


def remove_partials(folder: Path) -> None:
    """Remove the temporary files of killed writers. Nobody may be writing in the folder."""
    for partial in folder.glob(".*.partial"):
        partial.unlink()


def _open_unnamed(folder: Path, mode: int) -> int | None:
    """Return a new file with no name, unless the system or the file system has no such thing."""
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
    return None


def _discard(partial: Path, descriptors: tuple[int, ...]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
    partial.unlink(missing_ok=True)
