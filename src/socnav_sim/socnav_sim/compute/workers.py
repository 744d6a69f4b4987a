"""Spreading a driver over a batch's worlds, on threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, partial
from typing import Any

from socnav_sim.engine.compiler import Driver

_PEOPLE_PER_THREAD = 1000  # at least; waking a thread costs as much as moving about a hundred


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1024, thread_name_prefix="socnav")


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_pool.cache_clear)


def available_cores() -> int:
    """Return how many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def together(parts: Sequence[Callable[..., Any]], *arguments: Any) -> Any:
    """Call each part on a thread of its own, the first on this one, and return their results."""
    futures = [_pool().submit(part, *arguments) for part in parts[1:]]
    try:
        own = parts[0](*arguments)
    except BaseException:
        wait(futures)  # or they would still write to the arrays after this has returned
        raise
    return [own, *(future.result() for future in futures)]


class Workers:
    """Splits the worlds evenly among threads, using fewer threads for a small batch.

    `weight` is the cost of one world's step, in units of moving one person.
    """

    def __init__(self, worlds: int, threads: int | None, weight: int) -> None:
        parts = (
            min(threads or available_cores(), worlds, worlds * weight // _PEOPLE_PER_THREAD) or 1
        )
        self.ranges = [(worlds * i // parts, worlds * (i + 1) // parts) for i in range(parts)]
        self._bound: dict[Driver, Callable[..., None]] = {}

    def run(self, driver: Driver, *arguments: Any) -> None:
        """Call `driver(first, end, *arguments)` on each part, for arrays that are new each time.

        On several threads, later calls must have the types of the first, since nothing checks them.
        """
        if driver not in self._bound:
            self._bound[driver] = self.bind(driver, None, later=arguments)
            if len(self.ranges) == 1:
                self._bound[driver] = partial(driver, *self.ranges[0])
        self._bound[driver](*arguments)

    def bind(
        self,
        driver: Driver,
        scratches: Sequence[Any] | None,
        *arguments: Any,
        later: tuple[Any, ...] = (),
    ) -> Callable[..., None]:
        """Return a function that runs `driver(first, end, scratch, *arguments, ...)` on each part.

        `later` holds examples of the arguments that each call will add.
        """
        heads = [
            (*span, *([] if scratches is None else [scratches[i]]), *arguments)
            for i, span in enumerate(self.ranges)
        ]
        compiled = driver.compiled_for(*heads[0], *later)
        parts = [partial(compiled, *head) for head in heads]
        return parts[0] if len(parts) == 1 else partial(together, parts)
