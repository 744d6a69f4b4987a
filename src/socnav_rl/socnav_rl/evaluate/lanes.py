"""Playing one policy in several arenas at once, each on a thread with its own share of the seeds.

One arena's threads must meet at every stage of a step, and wait while Python runs. Lanes never do.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from threading import Event, Lock
from typing import Any, NamedTuple

import numpy as np

from socnav_rl.evaluate.arena import Arena
from socnav_rl.evaluate.episodes import FIRST_TRACKS, WORST_TRACKS, EpisodeResults, Trajectory, play
from socnav_sim.compute.workers import together


class Lane(NamedTuple):
    """An arena, and a policy that has entered it."""

    arena: Arena
    act: Callable[[], Any]


def play_together(
    lanes: Sequence[Lane],
    seeds: range,
    tracked: bool,
    progress: Callable[[int], Any],
    into: EpisodeResults | None = None,
) -> EpisodeResults:
    """Do what `play` would in one arena. `progress` is called from every thread."""
    count, stop, whole = min(len(lanes), len(seeds)), Event(), into or EpisodeResults({}, {})
    runs, playing = [EpisodeResults({}, {}) for _ in range(count)], [Lock() for _ in range(count)]

    def heed_stop() -> None:
        if stop.is_set():
            raise CancelledError

    def play_share(i: int) -> None:
        # The lanes take seeds in turn, so that an interrupted run has nearly all of its first ones.
        arena, act = lanes[i]
        try:
            with playing[i], suppress(CancelledError):
                heed_stop()
                play(arena, act, seeds[i::count], tracked, progress, heed_stop, runs[i])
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
    """Fill `whole` with the lanes' episodes, up to the first that is missing."""
    count = len(runs)
    total = min(i + count * run.episodes for i, run in enumerate(runs))
    tracks: dict[int, Trajectory] = {}
    for i, run in enumerate(runs):
        run.keep_first(len(range(i, total, count)))
        for key, values in run.figures.items():
            whole.figures.setdefault(key, np.empty(total))[i::count] = values
        tracks |= {i + count * index: track for index, track in run.tracks.items()}
    worst = sorted(tracks, key=lambda index: tracks[index].badness)[-WORST_TRACKS:]
    whole.tracks.update({i: track for i, track in tracks.items() if i < FIRST_TRACKS or i in worst})
