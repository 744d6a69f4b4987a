"""Choosing the CPU or a GPU by name. torch and CUDA are imported only for a GPU."""

import re
from typing import Any

from socnav_sim.compute.devices import CPU, Device
from socnav_sim.errors import DeviceError, UsageError, how_to_install


def device_of(name: Any) -> Device:
    """Return the device called "cpu", "cuda" or "cuda:N", by a string or a `torch.device`."""
    if isinstance(name, Device):
        return name
    if str(name) == "cpu":
        return CPU
    if not (match := re.fullmatch(r"cuda(?::(\d{1,4}))?", str(name))):
        raise UsageError(f"device: expected 'cpu', 'cuda' or 'cuda:N', got {name!r}")
    try:
        from socnav_sim.gpu.device import open_gpu
    except ImportError as error:
        cause = f"cuda needs the `cuda` extra ({error})"
        raise DeviceError(f"device: {cause}; {how_to_install('cuda')}") from None
    return open_gpu(int(match[1]) if match[1] else None)
