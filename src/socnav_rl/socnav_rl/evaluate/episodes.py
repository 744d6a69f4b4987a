"""Playing a policy through a range of seeds, and keeping the tracks of a few episodes."""

from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from socnav_rl.evaluate.arena import Arena, Scene
from socnav_rl.evaluate.statistics import mean_where_known
from socnav_sim.engine.state import Array

FIRST_TRACKS, WORST_TRACKS = 3, 3


class Trajectory(NamedTuple):
    """How an episode went."""

    scene: Scene
    paths: Array  # complex (steps, bodies)
    badness: tuple[float, ...]  # of equally bad ones, the earlier seed's is the greater


class EpisodeResults(NamedTuple):
    """One policy's episodes, in the order of their seeds."""

    figures: dict[str, Array]  # each (episodes,): the mean over an episode's agents
    tracks: dict[int, Trajectory]  # by index: the first episodes, and the worst

    @property
    def episodes(self) -> int:
        return len(next(iter(self.figures.values()), ()))

    def keep_first(self, count: int) -> None:
        """Drop all but so many episodes."""
        self.figures.update({name: values[:count] for name, values in self.figures.items()})
        for index in [index for index in self.tracks if index >= count]:
            del self.tracks[index]


def play(
    arena: Arena,
    act: Callable[[], Any],
    seeds: range,
    tracked: bool = False,
    progress: Callable[[int], Any] = lambda _: None,
    draw: Callable[[], Any] = lambda: None,
    into: EpisodeResults | None = None,
) -> EpisodeResults:
    """Play the episode of each seed once, to its end.

    `progress` is told how many have just ended, and `draw` is called whenever anything has moved.
    `into` is filled as they end. After an error or Ctrl-C it holds those before the first that is
    unfinished. Later ones are dropped, since only the shortest of them have ended.
    """
    figures, tracks = run = into or EpisodeResults({}, {})
    tracker, begun = _Tracker(arena, tracks) if tracked else None, 0
    arena.running[:] = False
    try:
        while begun < len(seeds) or arena.running.any():
            if begun < len(seeds) and (arena.refills or not arena.running.any()):
                idle = np.flatnonzero(~arena.running)[: len(seeds) - begun]
                if len(idle):
                    arena.seeds[idle] = seeds[begun : begun + len(idle)]
                    arena.fresh[idle] = arena.running[idle] = True
                    arena.begin(arena.fresh.copy())
                    begun += len(idle)
                    draw()
                    if tracker:
                        tracker.begin(idle)
            ended = np.flatnonzero(arena.step(act()) & arena.running)
            arena.fresh[:] = False
            draw()
            if tracker:
                tracker.follow()
            if len(ended):
                indices = (arena.seeds[ended] - seeds.start) // seeds.step
                for name, values in arena.figures(ended).items():
                    if name not in figures:
                        figures[name] = np.full(len(seeds), np.nan)
                    finite = np.where(np.isfinite(values), values, np.nan)
                    alone = arena.agents == 1
                    figures[name][indices] = finite[:, 0] if alone else mean_where_known(finite, 1)
                if tracker:
                    for world, index in zip(ended.tolist(), indices.tolist(), strict=True):
                        tracker.consider(world, index, (*_badness(figures, index), -seeds[index]))
                arena.running[ended] = False
                progress(len(ended))
    except BaseException:
        unfinished = (arena.seeds[arena.running] - seeds.start) // seeds.step
        run.keep_first(int(unfinished.min(initial=begun)))
        raise
    return run


def _badness(figures: dict[str, Array], index: int) -> tuple[float, ...]:
    """Rank failures first, the robot's own collisions before others, and then by intrusion."""
    signs = {
        "success_rate": -1,
        "robot_into_human": 1,
        "collision_rate": 1,
        "personal_space_intrusion": 1,
        "duration": 1,
    }
    ranks = [sign * figures[name][index] for name, sign in signs.items() if name in figures]
    return tuple(np.nan_to_num(ranks).tolist())


class _Tracker:
    """Keeps positions for as long as their episode runs, since a policy may not repeat itself."""

    def __init__(self, arena: Arena, tracks: dict[int, Trajectory]) -> None:
        self.tracks = tracks
        self._arena, self._worst = arena, list[int]()
        self._frames: deque[Array] = deque()
        self._starts = np.zeros(arena.worlds, np.int64)  # in `_frames`
        self._firsts: dict[int, Array] = {}

    def begin(self, worlds: Array) -> None:
        self._starts[worlds] = len(self._frames)
        self._firsts.update(zip(worlds.tolist(), self._arena.bodies()[worlds], strict=True))

    def follow(self) -> None:
        self._frames.append(self._arena.bodies())
        spent = self._starts[self._arena.running].min()
        self._starts -= spent
        for _ in range(spent):
            self._frames.popleft()

    def consider(self, world: int, index: int, badness: tuple[float, ...]) -> None:
        if len(self._worst) == WORST_TRACKS and badness > self.tracks[self._worst[0]].badness:
            mildest = self._worst.pop(0)
            if mildest >= FIRST_TRACKS:
                del self.tracks[mildest]
        among_worst = len(self._worst) < WORST_TRACKS
        if among_worst or index < FIRST_TRACKS:
            later = (frame[world] for frame in islice(self._frames, self._starts[world], None))
            rows = [self._firsts[world], *later]
            paths = np.full((len(rows), max(map(len, rows))), np.nan, np.complex64)
            for path, row in zip(paths, rows, strict=True):  # a live crowd may grow
                path[: len(row)] = row
            self.tracks[index] = Trajectory(self._arena.scene(world), paths, badness)
        if among_worst:
            self._worst = sorted([*self._worst, index], key=lambda i: self.tracks[i].badness)
