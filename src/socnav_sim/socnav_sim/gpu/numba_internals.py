"""Every use of numba-cuda's private interfaces. Check this file when raising its cap.

That includes Numba's calling convention, since kernels are launched without its dispatcher.
"""

import ctypes
import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numba
import numpy as np
from numba import types
from numba.cuda.compiler import _compile_pyfunc_with_fixup, global_compiler_lock
from numba.cuda.cudadrv import nvrtc, nvvm
from numba.cuda.extending import intrinsic
from torch import Tensor

from socnav_sim.gpu.records import Records, numpy_type


class DeviceArray(NamedTuple):
    """An array in memory that the GPU can reach."""

    owner: Any  # a reference that keeps the memory alive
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
    """Return Numba's type for a `DeviceArray`, a number, or nested tuples of them."""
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


@intrinsic
def offset_arrays(_: Any, arrays: Any, count: Any) -> Any:
    """Return nested tuples with each array starting `count` elements further on in memory."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def moved(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, value)
                array.data = builder.gep(array.data, [values[1]])
                return array._getvalue()
            for i, part in enumerate(getattr(kind, "types", ())):
                value = builder.insert_value(value, moved(part, builder.extract_value(value, i)), i)
            return value

        return moved(arrays, values[0])

    return arrays(arrays, count), generate


def compile_to_llvm(
    function: Any, signature: tuple[Any, ...], capability: tuple[int, int]
) -> list[str]:
    """Return a kernel's LLVM modules. This is the first half of `cuda.compile_ptx`."""
    with global_compiler_lock:
        library, _ = _compile_pyfunc_with_fixup(
            function, signature, device=False, cc=capability, abi="numba"
        )
    # The library lists a function's module once for every chain of calls that leads to it.
    return [str(module) for module in dict.fromkeys(library.modules)]


def compile_to_ptx(modules: list[str], capability: tuple[int, int], optimise: bool) -> str:
    """Return the PTX of LLVM modules. Unlike `cuda.compile_ptx`, this fuses no multiplies."""
    arch = nvrtc.get_arch_option(*capability)
    code = nvvm.compile_ir(modules, arch=arch, fma=False, opt=3 if optimise else 0)
    ptx: str = code.decode().rstrip("\0")
    return ptx
