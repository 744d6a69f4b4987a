"""Spreading drivers over a batch's worlds, when their arrays are new at each call."""

from collections.abc import Callable
from functools import partial
from typing import Any

from socnav_sim.compute.progress import compile_progress
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.compiler import Driver


class Threads:
    """`Workers` that bind each driver at its first call.

    On several threads, later calls must have the same types, since nothing checks them.
    """

    def __init__(self, worlds: int, threads: int | None, weight: int) -> None:
        self._workers = Workers(worlds, threads, weight)
        self._bound: dict[Driver, Callable[..., None]] = {}

    def run(self, stage: Driver, *arguments: Any) -> None:
        """Call `stage(first, end, *arguments)` on each part."""
        if stage not in self._bound:
            with compile_progress():
                self._bound[stage] = self._workers.bind(stage, None, later=arguments)
            if len(parts := self._workers.ranges) == 1:
                self._bound[stage] = partial(stage, *parts[0])
        self._bound[stage](*arguments)
