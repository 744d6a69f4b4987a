"""The resident memory of a process, which only Linux tells."""

import ctypes
import gc
import re
from contextlib import suppress
from pathlib import Path


def peak_megabytes(process: int | str = "self") -> float | None:
    """Return the most that a running process has held."""
    return _megabytes(process, "VmHWM")


def resident_megabytes(process: int) -> float | None:
    """Return what a running process holds now."""
    return _megabytes(process, "VmRSS")


def _megabytes(process: int | str, field: str) -> float | None:
    try:
        status = Path(f"/proc/{process}/status").read_text()
    except OSError:
        return None
    size = re.search(rf"{field}:\s*(\d+)", status)
    return int(size[1]) * 1024 / 1e6 if size else None


def forget_peak() -> None:
    """Hand back what this process no longer uses, and count its peak afresh from there."""
    gc.collect()
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
