"""Playing one policy in several arenas at once, each on a thread with its own share of the seeds.

One arena's threads must meet at every stage of a step, and wait while Python runs. Lanes never do.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from socnav_rl.evaluate.arena import Arena
from socnav_rl.evaluate.episodes import FIRST_TRACKS, WORST_TRACKS, Run, Track, play
from socnav_sim.workers import together


class Lane(NamedTuple):
    """An arena, and a policy that has entered it."""

    arena: Arena
    act: Callable[[], Any]


def play_together(
    lanes: Sequence[Lane], seeds: range, tracked: bool, progress: Callable[[int], Any]
) -> Run:
    """Return what `play` would in one arena. `progress` is called from every thread."""
    count, stop = min(len(lanes), len(seeds)), Event()
    shares = [seeds[len(seeds) * i // count : len(seeds) * (i + 1) // count] for i in range(count)]

    def heed_stop() -> None:
        if stop.is_set():
            raise CancelledError

    def play_share(lane: Lane, share: range) -> Run | None:
        try:
            with suppress(CancelledError):
                return play(lane.arena, lane.act, share, tracked, progress, heed_stop)
        except BaseException:
            stop.set()
            raise
        return None

    try:
        runs = together([partial(play_share, lanes[i], shares[i]) for i in range(count)])
    finally:
        stop.set()  # for Ctrl-C while this thread waits for the others
    return _joined(runs, [share[0] - seeds[0] for share in shares])


def _joined(runs: Sequence[Run], starts: Sequence[int]) -> Run:
    figures = {key: np.concatenate([run.figures[key] for run in runs]) for key in runs[0].figures}
    tracks: dict[int, Track] = {}
    for run, start in zip(runs, starts, strict=True):
        tracks |= {start + index: track for index, track in run.tracks.items()}
    worst = sorted(tracks, key=lambda index: tracks[index].badness)[-WORST_TRACKS:]
    return Run(figures, {i: track for i, track in tracks.items() if i < FIRST_TRACKS or i in worst})
