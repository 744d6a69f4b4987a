"""The resident memory of a process, which only Linux tells."""

import ctypes
import gc
import re
from contextlib import suppress
from pathlib import Path


def peak_megabytes(process: int | str = "self") -> float | None:
    """Return the most that a running process has held."""
    try:
        status = Path(f"/proc/{process}/status").read_text()
    except OSError:
        return None
    peak = re.search(r"VmHWM:\s*(\d+)", status)
    return int(peak[1]) * 1024 / 1e6 if peak else None


def forget_peak() -> None:
    """Hand back what this process no longer uses, and count its peak afresh from there."""
    gc.collect()
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
