"""Spreading a driver over a batch's worlds, on a GPU."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import Tensor

from socnav_sim.compute.devices import map_arrays
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.compiler import Driver
from socnav_sim.gpu.arguments import DeviceArray, describe_array, parameters_of, strides_of, type_of
from socnav_sim.gpu.records import Records

if TYPE_CHECKING:
    from socnav_sim.gpu.device import Gpu

BLOCK = 32  # threads: one warp, so that a small batch still reaches many multiprocessors


class GpuWorkers(Workers):
    """All the worlds are one part, whose working space is copied for each of the GPU's threads."""

    def __init__(self, gpu: "Gpu", worlds: int) -> None:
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
        """As on the CPU, but every array must be the GPU's own or one that it keeps."""
        scratch = map_arrays(self._for_each_thread, tuple(scratches or ()))
        fixed, examples = self._spans(arguments), self._spans(later)
        launch = self.gpu.load(driver, tuple(map(type_of, (0, scratch, fixed + examples))))
        head = [*parameters_of((self.worlds, scratch, fixed))]

        def run(*rest: Any) -> None:
            launch(self._blocks, BLOCK, [*head, *parameters_of(self._spans(rest))])

        vars(run)["arrays"] = scratch, fixed  # `head` holds only their addresses
        return run

    def _spans(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        def reached(array: Any) -> DeviceArray:
            assert self.gpu.reaches(array)
            return describe_array(array)

        return map_arrays(reached, arguments, (np.ndarray, Tensor, Records))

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
