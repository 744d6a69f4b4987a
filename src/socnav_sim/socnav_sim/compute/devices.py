"""The device that computes a batch, and the array operations that differ between CPU and GPU.

A batch has two kinds of array. Persistent arrays, such as its state, are always NumPy arrays, which
`keep` has put in memory that the device can reach. The inputs and outputs of a step (actions,
observations, masks) are native to the device: NumPy on the CPU, torch tensors on a GPU.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from socnav_sim.compute.memory import check_memory
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.state import Array

T = TypeVar("T")


class Device:
    """The CPU. `socnav_sim.gpu.device.Gpu` overrides all of it."""

    name = "cpu"
    uint32: Any = np.uint32
    # NumPy's functions are used directly, since a wrapper would slow a step of one world.
    empty: Any = staticmethod(np.empty)
    zeros: Any = staticmethod(np.zeros)
    full: Any = staticmethod(np.full)
    any: Any = staticmethod(np.count_nonzero)
    where: Any = staticmethod(np.nonzero)
    take: Any = staticmethod(np.asarray)  # converts input to a native array, copying only if needed
    packed: Any = staticmethod(np.ascontiguousarray)  # makes a native array contiguous
    fetch: Any = staticmethod(np.asarray)  # converts a native array to NumPy

    def keep(self, arrays: T) -> T:
        """Return an array, or nested tuples of them, in memory that the device and NumPy share."""
        return arrays

    def view(self, kept: Array) -> Array:
        """Return a kept array, or a part of one, as a native array that shares its memory."""
        return kept

    def copy(self, array: Array, dtype: DTypeLike | None = None) -> Array:
        """Return a copy of one of the device's arrays."""
        return array.astype(dtype or array.dtype, order="C")

    def kind(self, array: Array) -> str:
        """Return NumPy's letter for the type of an array's elements."""
        return str(array.dtype.kind)

    def modes(self, marked: Array, mode: int, otherwise: int) -> Array:
        """Return a uint8 array (worlds,): `mode` where `marked` is true, else `otherwise`."""
        modes = self.empty(len(marked), np.uint8)  # `full` costs more than all the rest
        modes[...] = otherwise
        modes[marked] = mode
        return modes

    def workers(self, worlds: int, threads: int | None, weight: int) -> Workers:
        """Return the `Workers` that run drivers over a batch on this device."""
        return Workers(worlds, threads, weight)

    def check_memory(self, needed: float, what: str, remedy: str) -> None:
        """Raise a `ScenarioError` unless the device has `needed` more bytes free."""
        check_memory(needed, what, remedy)

    def require_cpu(self, what: str) -> None:
        """Raise a `UsageError` on a GPU, for the CPU-only feature `what`."""


CPU = Device()


def map_arrays(change: Callable[[Any], Any], tree: Any, kinds: Any = np.ndarray) -> Any:
    """Return nested tuples, named or not, with `change` applied to each array in them."""
    if isinstance(tree, tuple):
        make = getattr(tree, "_make", tuple)
        return make(map_arrays(change, each, kinds) for each in tree)
    return change(tree) if isinstance(tree, kinds) else tree
