"""An NVIDIA GPU.

What it keeps is in CUDA's managed memory, whose pages move to whichever processor touches them.
So everything that reads a batch with NumPy works as it does on the CPU, while a loop that touches
only tensors leaves the state on the GPU.
"""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any, NoReturn, TypeVar

import numpy as np
import torch
from cuda import core
from numba import cuda
from numpy.typing import DTypeLike
from torch import Tensor

from socnav_sim.devices import Device, map_arrays
from socnav_sim.engine.compiler import Driver
from socnav_sim.engine.state import Array
from socnav_sim.errors import DeviceError, UsageError
from socnav_sim.gpu.kernels import ENTRY, machine_code
from socnav_sim.gpu.records import Records, torch_type
from socnav_sim.gpu.workers import GpuWorkers

T = TypeVar("T")
Launch = Callable[[int, int, list[Any]], None]  # blocks, the threads of each, parameters

_THREADS_A_MULTIPROCESSOR = 512  # as many as its registers hold, at 128 for each


class _Managed:
    """A block of managed memory. It is the last `base` of every array that looks into it."""

    def __init__(self, memory: Array) -> None:
        self.memory, self.__array_interface__ = memory, memory.__array_interface__


class Gpu(Device):
    """Its own arrays are tensors, or `Records`. Every call has finished when it returns."""

    uint32 = torch.uint32

    def __init__(self, index: int) -> None:
        self.name, self._index = f"cuda:{index}", index
        properties = torch.cuda.get_device_properties(index)
        self.capability = properties.major, properties.minor
        self.most_threads = properties.multi_processor_count * _THREADS_A_MULTIPROCESSOR

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
        return self._new(torch.empty, shape, dtype)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
        return self._new(torch.zeros, shape, dtype)

    def full(self, shape: int | tuple[int, ...], value: float, dtype: DTypeLike) -> Tensor:
        filled: Tensor = self.empty(shape, dtype).fill_(value)
        return filled

    def _new(self, make: Any, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
        shape, kind = (shape,) if isinstance(shape, int) else shape, np.dtype(dtype)
        if kind.names:
            return Records(self._new(make, (*shape, kind.itemsize), np.uint8), kind)
        return make(shape, dtype=torch_type(kind), device=self.name)

    def any(self, array: Tensor) -> bool:
        return bool(array.any())

    def where(self, mask: Tensor) -> tuple[Tensor, ...]:
        return mask.nonzero(as_tuple=True)

    def take(self, values: Any, dtype: DTypeLike | None = None) -> Array:
        if isinstance(values, np.ndarray) and self.reaches(values):
            values = self.view(values)
        elif not isinstance(values, Tensor | np.ndarray) and hasattr(values, "__dlpack__"):
            values = torch.from_dlpack(values)
        elif not isinstance(values, Tensor):
            values = np.array(values, dtype)
            if values.dtype.kind not in "biuf":  # the caller says what it expected instead
                return values
        return torch.as_tensor(values).detach().to(self.name, torch_type(dtype) if dtype else None)

    def packed(self, array: Tensor, dtype: DTypeLike) -> Tensor:
        return array.to(torch_type(dtype)).contiguous()

    def fetch(self, values: Any) -> Array:
        return values.numpy(force=True) if isinstance(values, Tensor) else np.asarray(values)

    def keep(self, arrays: T) -> T:
        def kept(array: Array) -> Array:
            if self.reaches(array):
                return array
            block = np.asarray(_Managed(self._allocate(max(array.nbytes, 1))))
            shared = np.ndarray(array.shape, array.dtype, block)
            shared[...] = array
            return shared

        return map_arrays(kept, arrays)

    def reaches(self, array: Array) -> bool:
        """Return whether a kernel can use an array."""
        if not isinstance(array, np.ndarray):
            return str((array.content if isinstance(array, Records) else array).device) == self.name
        while isinstance(array, np.ndarray):
            array = array.base
        return isinstance(array, _Managed)

    def view(self, kept: Array) -> Array:
        if not (isinstance(kept, np.ndarray) and self.reaches(kept)):
            raise UsageError("view: expected one of a batch's live arrays, or a slice of one")
        if kept.dtype.names:
            return Records(self.view(np.asarray(kept)[..., None].view(np.uint8)), kept.dtype)
        return self._share(kept) if kept.size else self.empty(kept.shape, kept.dtype)

    def copy(self, array: Array, dtype: DTypeLike | None = None) -> Array:
        if isinstance(array, Records):
            return Records(self.copy(array.content), array.dtype)
        wanted = torch_type(dtype) if dtype else array.dtype
        return array.to(wanted, copy=True, memory_format=torch.contiguous_format)

    def kind(self, array: Array) -> str:
        if not isinstance(array, Tensor):
            return super().kind(array)
        if array.is_complex() or array.is_floating_point():
            return "c" if array.is_complex() else "f"
        return "b" if array.dtype == torch.bool else "i"

    def workers(self, worlds: int, threads: int | None, weight: int) -> GpuWorkers:  # noqa: ARG002
        return GpuWorkers(self, worlds)

    def require_cpu(self, what: str) -> NoReturn:
        raise UsageError(f"{what} works only with device='cpu'")

    def __reduce__(self) -> NoReturn:
        self.require_cpu("pickling or copying a batch")

    # Only what follows needs a GPU.

    def _allocate(self, size: int) -> Array:
        with cuda.gpus[self._index]:
            return cuda.managed_array(size, np.uint8)

    def _share(self, kept: Array) -> Tensor:
        """Managed memory has the same address on both sides."""
        interface = kept.__array_interface__ | {"version": 2}
        return torch.as_tensor(SimpleNamespace(owner=kept, __cuda_array_interface__=interface))

    def load(self, driver: Driver, signature: tuple[Any, ...]) -> Launch:
        """Return what runs a driver's kernel, on torch's current stream."""
        with cuda.gpus[self._index]:  # or Numba would open the first GPU, to ask what kind it is
            code = machine_code(driver, signature, self.capability)
        gpu = core.Device(self._index)
        with torch.cuda.device(self._index):
            gpu.set_current()
            kernel = core.ObjectCode.from_cubin(code).get_kernel(ENTRY)

        def launch(blocks: int, threads: int, parameters: list[Any]) -> None:
            with torch.cuda.device(self._index):
                gpu.set_current()
                stream, grid = torch.cuda.current_stream(), core.LaunchConfig(blocks, block=threads)
                core.launch(core.Stream.from_handle(stream.cuda_stream), grid, kernel, *parameters)
                stream.synchronize()  # or NumPy could read what the kernel has yet to write

        return launch


def open_gpu(index: int | None) -> Gpu:
    """Return a GPU by its number, or torch's current one, or raise an error that says why not."""
    if not torch.cuda.is_available():
        cause = (
            "no NVIDIA GPU or driver was found" if torch.version.cuda else "torch is a CPU build"
        )
        raise DeviceError(f"device: cuda is not available, as {cause}; use device='cpu'")
    if (index or 0) >= (count := torch.cuda.device_count()):
        raise DeviceError(
            f"device: there is no cuda:{index}; this machine has {count}, from cuda:0"
        )
    return _gpu(torch.cuda.current_device() if index is None else index)


_gpu = cache(Gpu)
