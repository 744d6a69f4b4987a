"""Checking that an allocation fits in memory before it is made.

Linux overcommits memory, and kills the process that later writes to it, so catching `MemoryError`
is not enough.
"""

import math
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from socnav_sim.errors import ScenarioError

_ROOT = Path("/")
_UNCHECKED = 2**24  # bytes; smaller allocations are not checked
_HEADROOM = 2**28  # bytes, for the compiler and the threads that start afterwards


def check_memory(
    needed: float, what: str, remedy: str, room: Callable[[], float] | None = None
) -> None:
    """Raise a `ScenarioError` unless `needed` more bytes fit in this process, or in `room()`."""
    if needed > _UNCHECKED and needed > (free := max((room or free_memory)() - _HEADROOM, 0)):
        raise ScenarioError(
            f"{what} would take {needed / 1e9:,.2f} GB of memory, and {free / 1e9:,.2f} GB are "
            f"free; {remedy}"
        )


def free_memory() -> float:
    """Return the free bytes, under the limits of the machine, the container and `ulimit`."""
    machine, own = _sizes("proc/meminfo"), _sizes("proc/self/status")
    if "MemAvailable" not in machine:
        return _installed()
    limits = _text("proc/self/limits")
    room = (
        machine["MemAvailable"] + machine.get("SwapFree", 0),
        *(limit - own.get("VmRSS", 0) for limit in _container_limits()),
        *(
            int(limit) - own.get(used, 0)
            for name, used in (("address space", "VmSize"), ("data size", "VmData"))
            for limit in re.findall(rf"Max {name} +(\d+)", limits)
        ),
    )
    return min(room)


def _installed() -> float:
    if not hasattr(os, "sysconf"):  # Windows, which refuses an allocation that it cannot back
        return math.inf
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def _container_limits() -> Iterator[int]:
    """Yield the limits of this process's control group and those above it, of version 2 or 1."""
    for controller, group in re.findall(r"(?m)^\d+:(memory|):/(.*)", _text("proc/self/cgroup")):
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for folder in (group, *Path(group).parents):
            if (limit := _text(Path("sys/fs/cgroup", controller, folder, name))).isdecimal():
                yield int(limit)


def _sizes(file: str) -> dict[str, int]:
    return {key: 1024 * int(size) for key, size in re.findall(r"(\w+):\s+(\d+) kB", _text(file))}


def _text(file: str | Path) -> str:
    try:
        return (_ROOT / file).read_text("utf-8", "replace").strip()
    except OSError:
        return ""
