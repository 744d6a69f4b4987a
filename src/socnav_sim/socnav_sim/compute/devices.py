"""Where a batch is computed, and the few array operations that differ from one place to another.

A batch has two kinds of array. What lasts, such as its state, is always a NumPy array, which
`keep` has put where the device can reach it. What passes through a step (actions, observations,
masks) is the device's own kind: a NumPy array on the CPU, and a torch tensor on a GPU.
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
    # NumPy's own, as a step of one world is short enough to notice another call.
    empty: Any = staticmethod(np.empty)
    zeros: Any = staticmethod(np.zeros)
    full: Any = staticmethod(np.full)
    any: Any = staticmethod(np.count_nonzero)
    where: Any = staticmethod(np.nonzero)
    take: Any = staticmethod(np.asarray)  # what a user hands over, copied only if need be
    packed: Any = staticmethod(np.ascontiguousarray)  # and then as a driver takes it
    fetch: Any = staticmethod(np.asarray)  # as a NumPy array

    def keep(self, arrays: T) -> T:
        """Return an array, or nested tuples of them, in memory that the device and NumPy share."""
        return arrays

    def view(self, kept: Array) -> Array:
        """Return a kept array, or a part of one, as the device's own kind, without a copy."""
        return kept

    def copy(self, array: Array, dtype: DTypeLike | None = None) -> Array:
        """Return a copy of one of the device's arrays."""
        return array.astype(dtype or array.dtype, order="C")

    def kind(self, array: Array) -> str:
        """Return NumPy's letter for the type of an array's elements."""
        return str(array.dtype.kind)

    def modes(self, marked: Array, mode: int, otherwise: int) -> Array:
        """Return a uint8 for each world of a mask."""
        modes = self.full(len(marked), otherwise, np.uint8)
        modes[marked] = mode
        return modes

    def workers(self, worlds: int, threads: int | None, weight: int) -> Workers:
        """Return what spreads drivers over the worlds here."""
        return Workers(worlds, threads, weight)

    def check_memory(self, needed: float, what: str, remedy: str) -> None:
        """Raise a `ScenarioError` unless its own arrays can take `needed` more bytes."""
        check_memory(needed, what, remedy)

    def require_cpu(self, what: str) -> None:
        """Refuse something that cannot run on a GPU."""


CPU = Device()


def map_arrays(change: Callable[[Any], Any], tree: Any, kinds: Any = np.ndarray) -> Any:
    """Return nested tuples, named or not, with `change` applied to each array in them."""
    if isinstance(tree, tuple):
        make = getattr(tree, "_make", tuple)
        return make(map_arrays(change, each, kinds) for each in tree)
    return change(tree) if isinstance(tree, kinds) else tree
