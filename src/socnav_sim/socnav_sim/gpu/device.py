"""An NVIDIA GPU.

A batch's state is in CUDA's managed memory, whose pages move to whichever processor touches them.
So everything that reads a batch with NumPy works as it does on the CPU, while a loop that touches
only tensors leaves the state on the GPU.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any, NoReturn, TypeVar

import numpy as np
import torch
from cuda import core
from numba import cuda
from numpy.typing import DTypeLike
from torch import Tensor

from socnav_sim.compute.devices import Device, map_arrays
from socnav_sim.compute.memory import check_memory
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.compiler import Driver
from socnav_sim.engine.state import Array
from socnav_sim.errors import DeviceError, UsageError
from socnav_sim.gpu.kernels import ENTRY, machine_code
from socnav_sim.gpu.numba_internals import (
    DeviceArray,
    describe_array,
    parameters_of,
    strides_of,
    type_of,
)
from socnav_sim.gpu.records import Records, torch_type

T = TypeVar("T")
Launch = Callable[[int, int, list[Any]], None]  # blocks, the threads of each, parameters

_TURING = (7, 5)  # the oldest compute capability that CUDA 13 compiles for
_THREADS_PER_MULTIPROCESSOR = 512  # as many as its registers hold, at 128 for each

BLOCK = 32  # threads: one warp, so that a small batch still reaches many multiprocessors


class _Managed:
    """A block of managed memory. It is the last `base` of every array that looks into it."""

    def __init__(self, memory: Array) -> None:
        self.memory, self.__array_interface__ = memory, memory.__array_interface__


class Gpu(Device):
    """Its native arrays are tensors, or `Records`. A kernel has finished when its call returns."""

    uint32 = torch.uint32

    def __init__(self, index: int) -> None:
        self.name, self._index, self._hardware = f"cuda:{index}", index, core.Device(index)
        properties = torch.cuda.get_device_properties(index)
        self.capability = properties.major, properties.minor
        self.most_threads = properties.multi_processor_count * _THREADS_PER_MULTIPROCESSOR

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

    def workers(self, worlds: int, threads: int | None, weight: int) -> "GpuWorkers":  # noqa: ARG002
        return GpuWorkers(self, worlds)

    def require_cpu(self, what: str) -> NoReturn:
        raise UsageError(f"{what} works only with device='cpu'")

    def __reduce__(self) -> NoReturn:
        self.require_cpu("pickling or copying a batch")

    # Only what follows needs a GPU.

    def check_memory(self, needed: float, what: str, remedy: str) -> None:
        spare = torch.cuda.memory_reserved(self._index) - torch.cuda.memory_allocated(self._index)
        free = torch.cuda.mem_get_info(self._index)[0] + spare
        check_memory(needed, f"{what} on {self.name}", remedy, lambda: free)

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Make Numba and cuda.core use this GPU. Afterwards, torch goes back to the caller's."""
        with torch.cuda.device(self._index):
            self._hardware.set_current()
            yield

    def _allocate(self, size: int) -> Array:
        with self._current():
            return cuda.managed_array(size, np.uint8)

    def _share(self, kept: Array) -> Tensor:
        """Managed memory has the same address on both sides. No tensor can be read-only."""
        interface = kept.__array_interface__ | {"version": 2, "data": (kept.ctypes.data, False)}
        offered = SimpleNamespace(owner=kept, __cuda_array_interface__=interface)
        return torch.as_tensor(offered, device=self.name)

    @cache  # noqa: B019, as cuda.core never unloads a kernel
    def load(self, driver: Driver, signature: tuple[Any, ...]) -> Launch:
        """Return a function that launches a driver's kernel, on torch's current stream."""
        with self._current():
            code = machine_code(driver, signature, self.capability)
            kernel = core.ObjectCode.from_cubin(code).get_kernel(ENTRY)

        def launch(blocks: int, threads: int, parameters: list[Any]) -> None:
            with self._current():
                stream, grid = torch.cuda.current_stream(), core.LaunchConfig(blocks, block=threads)
                core.launch(core.Stream.from_handle(stream.cuda_stream), grid, kernel, *parameters)
                stream.synchronize()  # or NumPy could read what the kernel has yet to write

        return launch


def open_gpu(index: int | None) -> Gpu:
    """Return a GPU by its number, or torch's current one, or raise an error that says why not."""
    if not torch.version.cuda:
        raise _unavailable(f"torch {torch.__version__} was built without it")
    if not torch.cuda.is_available():
        raise _unavailable(f"no NVIDIA GPU with a driver for CUDA {torch.version.cuda} was found")
    index = torch.cuda.current_device() if index is None else index
    if index >= (count := torch.cuda.device_count()):
        raise DeviceError(
            f"device: there is no cuda:{index}; this machine has {count}, from cuda:0"
        )
    hardware = core.Device(index)
    if hardware.compute_capability < _TURING:
        raise _unavailable(f"the {hardware.name} is older than Turing")
    # Without that, reading the state while any kernel runs would end the process.
    if not hardware.properties.concurrent_managed_access:
        raise _unavailable(f"the {hardware.name} lacks concurrent managed memory, like any in WSL")
    return _gpu(index)


def _unavailable(cause: str) -> DeviceError:
    return DeviceError(f"device: cuda is not available, as {cause}; use device='cpu'")


_gpu = cache(Gpu)


class GpuWorkers(Workers):
    """Runs a driver as one kernel, with a copy of the scratch arrays for each GPU thread."""

    def __init__(self, gpu: Gpu, worlds: int) -> None:
        self.gpu, self.worlds, self.ranges = gpu, worlds, [(0, worlds)]
        self._blocks = math.ceil(min(worlds, gpu.most_threads) / BLOCK)
        self._copies: dict[int, DeviceArray] = {}

    def bind(
        self,
        driver: Driver,
        scratches: Sequence[Any] | None,
        *arguments: Any,
        later: tuple[Any, ...] = (),
    ) -> Callable[..., None]:
        """As on the CPU, but every array must be a tensor on this GPU or come from `Gpu.keep`."""
        scratch = map_arrays(self._for_each_thread, tuple(scratches or ()))
        fixed, examples = self._describe(arguments), self._describe(later)
        launch = self.gpu.load(driver, tuple(map(type_of, (0, scratch, fixed + examples))))
        head = [*parameters_of((self.worlds, scratch, fixed))]

        def run(*rest: Any) -> None:
            launch(self._blocks, BLOCK, [*head, *parameters_of(self._describe(rest))])

        vars(run)["arrays"] = scratch, fixed  # `head` holds only their addresses
        return run

    def _describe(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        def describe(array: Any) -> DeviceArray:
            assert self.gpu.reaches(array)
            return describe_array(array)

        return map_arrays(describe, arguments, (np.ndarray, Tensor, Records))

    def _for_each_thread(self, array: np.ndarray) -> DeviceArray:
        """Interleave the copies, so that the threads of a warp read neighbouring addresses."""
        if id(array) not in self._copies:
            threads, size = self._blocks * BLOCK, array.dtype.itemsize
            elements = self.gpu.take(np.frombuffer(array.tobytes(), np.uint8).reshape(-1, 1, size))
            copies = elements.repeat(1, threads, 1)
            strides = strides_of(array.shape, threads * size)
            self._copies[id(array)] = DeviceArray(
                (array, copies), copies.data_ptr(), array.dtype, array.shape, strides, "A"
            )
        return self._copies[id(array)]
