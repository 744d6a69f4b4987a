"""A driver's arguments, as a kernel is compiled for them and as it is launched with them."""

import ctypes
import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numba
import numpy as np
from numba import types
from torch import Tensor

from socnav_sim.gpu.records import Records, numpy_type


class DeviceArray(NamedTuple):
    """An array in memory that the GPU can reach."""

    owner: Any  # which keeps that memory from being freed
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    layout: Literal["C", "A"] = "C"  # "A" for any strides


def describe_array(array: Any) -> DeviceArray:
    """Describe a contiguous tensor, `Records` or kept array."""
    if isinstance(array, np.ndarray):
        contiguous, address, dtype = array.flags.c_contiguous, array.ctypes.data, array.dtype
    else:
        tensor: Tensor = array.content if isinstance(array, Records) else array
        contiguous, address = tensor.is_contiguous(), tensor.data_ptr()
        dtype = array.dtype if isinstance(array, Records) else numpy_type(tensor.dtype)
    assert contiguous
    return DeviceArray(
        array, address, dtype, tuple(array.shape), strides_of(array.shape, dtype.itemsize)
    )


def strides_of(shape: tuple[int, ...], step: int) -> tuple[int, ...]:
    """Return the strides of an array in C's order whose neighbours are `step` bytes apart."""
    return tuple(step * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def type_of(value: Any) -> Any:
    """Return Numba's type for spans, numbers and nested tuples of them."""
    if isinstance(value, DeviceArray):
        return types.Array(numba.from_dtype(value.dtype), len(value.shape), value.layout)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(list(map(type_of, value)), type(value))
    return numba.typeof(value)


def parameters_of(value: Any) -> Iterator[Any]:
    """Yield the numbers into which Numba's calling convention breaks such a value."""
    if isinstance(value, DeviceArray):
        counts = math.prod(value.shape), value.dtype.itemsize
        # The first two would be the array's Python owners.
        yield from map(ctypes.c_int64, (0, 0, *counts, value.address, *value.shape, *value.strides))
    elif isinstance(value, tuple):
        for each in value:
            yield from parameters_of(each)
    else:
        yield np.ctypeslib.as_ctypes_type(np.result_type(type(value)))(value)
