"""The evaluator, which makes the batches that a policy is scored in, and plays them on threads.

The threads of one batch synchronise at every stage of a step, and are idle while Python runs. So a
large evaluation is split into shards: independent batches, each with its own seeds and threads.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cached_property, partial
from threading import Event, Lock
from typing import Any

import numpy as np

from socnav_rl.evaluate.episodes import FIRST_KEPT, WORST_KEPT, EpisodeResults, Trajectory, play
from socnav_rl.policies.base import Policy
from socnav_rl.tasks.base import Task
from socnav_rl.tasks.registry import TaskFactory
from socnav_sim.compute.workers import available_cores, together
from socnav_sim.files.user_code import sha256_of

_MAX_SHARDS = 4


class Evaluator:
    """Binds policies to batches of one task's episodes. `task` is the whole batch."""

    def __init__(
        self, factory: TaskFactory, worlds: int, threads: int | None = None, **changes: Any
    ) -> None:
        self._factory, self._threads, self._changes = factory, threads, changes
        self.task = factory(worlds, threads, **changes)

    @cached_property
    def shards(self) -> list[Task]:
        """Batches that share out its worlds and threads, if that is faster than one."""
        threads, task = self._threads or available_cores(), self.task
        count = min(threads, task.worlds // (task.worlds_per_shard or task.worlds), _MAX_SHARDS)
        if count < 2:
            return [task]
        worlds = task.worlds // count
        shards = [self._factory(worlds, threads // count, **self._changes) for _ in range(count)]
        shards[0].metrics().begin(np.zeros(worlds, np.bool_))  # so that no thread has to compile
        return shards

    def describe(self) -> dict[str, Any]:
        """Return the task's record for a result file, with the digest of a user's task file."""
        record = self.task.describe()
        if (file := self._factory.file) is not None:
            record["code_sha256"] = record.get("code_sha256", {}) | {str(file): sha256_of(file)}
        return record

    def bind(self, policy: Policy) -> list[Policy]:
        """Return copies of a policy, each bound to a shard that shows it what it expects."""
        own = self
        if policy.card and (changes := self.task.options_for(policy.card)):
            own = Evaluator(self._factory, self.task.worlds, self._threads, **changes)
        return [policy.bind(task) for task in (own.shards if policy.releases_gil else [own.task])]


def play_together(
    policies: Sequence[Policy],
    seeds: range,
    tracked: bool,
    progress: Callable[[int], Any],
    into: EpisodeResults | None = None,
) -> EpisodeResults:
    """Do what `play` would, with a thread for each bound policy. Each calls `progress`."""
    count, stop, whole = min(len(policies), len(seeds)), Event(), into or EpisodeResults({}, {})
    runs, playing = [EpisodeResults({}, {}) for _ in range(count)], [Lock() for _ in range(count)]

    def check_stop() -> None:
        if stop.is_set():
            raise CancelledError

    def play_share(i: int) -> None:
        # Shards take seeds in turn, so that an interrupted run has nearly all of its first ones.
        policy = policies[i]
        try:
            with playing[i], suppress(CancelledError):
                check_stop()
                play(policy.task, policy, seeds[i::count], tracked, progress, check_stop, runs[i])
        except BaseException:
            stop.set()
            raise

    try:
        together([partial(play_share, i) for i in range(count)])
    finally:
        stop.set()  # for Ctrl-C while this thread waits for the others
        for lock in playing:
            with lock:
                pass
        _join(runs, whole)
    return whole


def _join(runs: Sequence[EpisodeResults], whole: EpisodeResults) -> None:
    """Fill `whole` with the shards' episodes, up to the first that is missing."""
    count = len(runs)
    total = min(i + count * run.episodes for i, run in enumerate(runs))
    trajectories: dict[int, Trajectory] = {}
    for i, run in enumerate(runs):
        run.keep_first(len(range(i, total, count)))
        for key, values in run.metrics.items():
            whole.metrics.setdefault(key, np.empty(total))[i::count] = values
        trajectories |= {
            i + count * index: trajectory for index, trajectory in run.trajectories.items()
        }
    worst = sorted(trajectories, key=lambda index: trajectories[index].severity)[-WORST_KEPT:]
    whole.trajectories.update(
        {i: trajectory for i, trajectory in trajectories.items() if i < FIRST_KEPT or i in worst}
    )
