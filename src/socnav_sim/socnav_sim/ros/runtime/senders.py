"""Whether the processes behind a topic's publishers still run. This module needs no ROS.

Fast DDS starts each endpoint's id with its vendor number, two bytes for the host, and the low two
bytes of the process id (src/cpp/rtps/common/GuidUtils.hpp). Linux tells the rest, under /proc.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_FAST_DDS = b"\x01\x0f"
_LIBRARIES = (b"/libfastrtps.", b"/libfastdds.")
_HALTED = b"TXZ"  # suspended, dead, or dead and not yet reaped


class Senders:
    """Looks up each publisher's process once, and then only checks on it."""

    def __init__(self) -> None:
        self._processes: dict[bytes, Path | None] = {}

    def running(self, gids: Iterable[bytes]) -> dict[bytes, bool | None]:
        """Return whether each publisher's process runs, or None where it cannot be seen."""
        known = self._processes
        self._processes = {gid: known[gid] if gid in known else _find_process(gid) for gid in gids}
        return {
            gid: None if process is None else _is_running(process)
            for gid, process in self._processes.items()
        }


def _find_process(gid: bytes) -> Path | None:
    if not gid.startswith(_FAST_DDS):
        return None
    low_bits = int.from_bytes(gid[4:6], "little")
    found = [
        process
        for process in Path("/proc").glob("[0-9]*")
        if int(process.name) & 0xFFFF == low_bits and _uses_fast_dds(process)
    ]
    return found[0] if len(found) == 1 else None


def _uses_fast_dds(process: Path) -> bool:
    with suppress(OSError):  # it has ended, or is another user's
        maps = (process / "maps").read_bytes()
        return any(library in maps for library in _LIBRARIES)
    return False


def _is_running(process: Path) -> bool:
    with suppress(OSError, IndexError):
        state = (process / "stat").read_bytes().rpartition(b") ")[2][0]
        return state not in _HALTED
    return False
