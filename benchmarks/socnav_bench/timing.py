"""Measuring time and memory."""

import ctypes
import gc
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from socnav_bench.results import WALL_CLOCK, Row

_ROUNDS = 5
_ALTERNATING_ROUNDS = 10


def rate_of(
    call: Callable[[], object],
    count: int = 1,
    seconds: float = 1.0,
    clock: Callable[[], float] = time.process_time,
) -> float:
    """Return `count` times the calls per second, in the best of five rounds."""
    call()
    return count * max(rate_in_round(call, seconds / _ROUNDS, clock) for _ in range(_ROUNDS))


def rate_in_round(call: Callable[[], object], seconds: float, clock: Callable[[], float]) -> float:
    """Return the calls per second of one round."""
    calls, batch, start = 0, 1, clock()
    while (elapsed := clock() - start) < seconds:
        if calls and elapsed < seconds / 20:  # reading the clock takes time too
            batch *= 2
        for _ in range(batch):
            call()
        calls += batch
    return calls / elapsed


def seconds_of(
    call: Callable[[], object], seconds: float = 1.0, clock: Callable[[], float] = time.process_time
) -> float:
    """Repeat a slow call until `seconds` have passed, and return its median duration."""
    moments = [clock()]
    while len(moments) == 1 or moments[-1] - moments[0] < seconds:
        call()
        moments.append(clock())
    return median(end - start for start, end in pairwise(moments))


class BareCall(NamedTuple):
    """The minimal exchange between processes that a step needs, which is timed as its floor."""

    work: str
    call: Callable[[], object]


def alternating_rates(seconds: float, *calls: Callable[[], object]) -> list[float]:
    """Return each call's best rate per second. They alternate, so load affects them equally."""
    rounds = [
        [rate_in_round(call, seconds / _ALTERNATING_ROUNDS, time.perf_counter) for call in calls]
        for _ in range(_ALTERNATING_ROUNDS)
    ]
    return [max(rates) for rates in zip(*rounds, strict=True)]


def alternating_rows(
    work: str,
    step: Callable[[], object],
    floor: BareCall,
    seconds: float = 1.0,
    megabytes: Callable[[], float | None] = lambda: None,
) -> Iterator[Row]:
    """Time `step` and `floor` for `seconds` each by the wall clock, and yield their rows."""
    ours, bare = alternating_rates(seconds, step, floor.call)
    yield Row(work, ours, note=WALL_CLOCK, megabytes=megabytes())
    yield Row(floor.work, bare, floor=True)


def peak_megabytes(process: int | str = "self") -> float | None:
    """Return a running process's peak resident memory, or None except on Linux."""
    return _megabytes(process, "VmHWM")


def resident_megabytes(process: int) -> float | None:
    """Return a running process's current resident memory, or None except on Linux."""
    return _megabytes(process, "VmRSS")


def describe_memory(processes: Mapping[str, int]) -> str:
    """List the current resident memory of processes, given their PIDs by name."""
    return ", ".join(f"{name} {resident_megabytes(pid):.1f} MB" for name, pid in processes.items())


def _megabytes(process: int | str, field: str) -> float | None:
    try:
        status = Path(f"/proc/{process}/status").read_text()
    except OSError:
        return None
    size = re.search(rf"{field}:\s*(\d+)", status)
    return int(size[1]) * 1024 / 1e6 if size else None


def reset_peak() -> None:
    """Release this process's unused memory, and reset its recorded peak."""
    gc.collect()
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
