"""Playing a policy through a range of seeds, and keeping the trajectories of a few episodes."""

from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from socnav_rl.evaluate.statistics import mean_where_known
from socnav_rl.policies.base import Policy
from socnav_rl.tasks.base import Scene, Task
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError

FIRST_KEPT, WORST_KEPT = 3, 3


class Trajectory(NamedTuple):
    """Everybody's path through one episode."""

    scene: Scene
    paths: Array  # complex (steps, bodies)
    severity: tuple[float, ...]  # greater is worse; ties go to the earlier seed


class EpisodeResults(NamedTuple):
    """One policy's episodes, in the order of their seeds."""

    metrics: dict[str, Array]  # each (episodes,): the mean over an episode's agents
    trajectories: dict[int, Trajectory]  # by index: the first episodes, and the worst

    @property
    def episodes(self) -> int:
        return len(next(iter(self.metrics.values()), ()))

    def add(self, indices: Array, metrics: dict[str, Array], total: int) -> None:
        """Store the metrics (episodes, agents) of some of `total` episodes."""
        for name, values in metrics.items():
            if name not in self.metrics:
                self.metrics[name] = np.full(total, np.nan)
            finite = np.where(np.isfinite(values), values, np.nan)
            alone = finite.shape[1] == 1
            self.metrics[name][indices] = finite[:, 0] if alone else mean_where_known(finite, 1)

    def keep_first(self, count: int) -> None:
        """Keep only the first `count` episodes."""
        self.metrics.update({name: values[:count] for name, values in self.metrics.items()})
        for index in [index for index in self.trajectories if index >= count]:
            del self.trajectories[index]


def play(
    task: Task,
    policy: Policy,
    seeds: range,
    tracked: bool = False,
    progress: Callable[[int], Any] = lambda _: None,
    draw: Callable[[], Any] = lambda: None,
    into: EpisodeResults | None = None,
) -> EpisodeResults:
    """Play the episode of each seed once, to its end, with a policy that is bound to the task.

    `progress` is told how many have just ended, and `draw` is called whenever anything has moved.
    `into` is filled as they end. After an error or Ctrl-C it holds those before the first that is
    unfinished. Later ones are dropped: only the short ones have ended, which would bias the means.
    """
    results, metrics, begun = into or EpisodeResults({}, {}), task.metrics(), 0
    playing, running = np.zeros(task.worlds, np.int64), np.zeros(task.worlds, np.bool_)
    active = np.zeros(task.rows, np.bool_)  # the agents that have not finished
    active_by_world = active.reshape(task.worlds, task.agents)
    has_plots = tracked and task.positions() is not None
    recorder = _TrajectoryRecorder(task, results.trajectories) if has_plots else None
    try:
        while begun < len(seeds) or running.any():
            if len(idle := np.flatnonzero(~running)[: len(seeds) - begun]):
                playing[idle], fresh = seeds[begun : begun + len(idle)], np.zeros_like(running)
                fresh[idle] = running[idle] = active_by_world[idle] = True
                task.seed(playing, fresh)
                observations = task.reset(fresh)
                policy.reset(fresh, playing)
                metrics.begin(fresh)
                begun += len(idle)
                draw()
                if recorder:
                    recorder.begin(idle)
            step = task.step(_checked_actions(task, policy, policy.act(observations, running)))
            observations, finished = step.observations, active & (step.terminated | step.truncated)
            metrics.update(step, active, finished)
            active ^= finished
            draw()
            if recorder:
                recorder.follow(running)
            if finished.any() and len(ended := np.flatnonzero(running & ~active_by_world.any(1))):
                indices = (playing[ended] - seeds.start) // seeds.step
                results.add(indices, metrics.read(ended), len(seeds))
                if recorder:
                    for world, index in zip(ended.tolist(), indices.tolist(), strict=True):
                        severity = *_severity(results.metrics, index), -seeds[index]
                        recorder.consider(world, index, severity)
                running[ended] = False
                progress(len(ended))
    except BaseException:
        unfinished = (playing[running] - seeds.start) // seeds.step
        results.keep_first(int(unfinished.min(initial=begun)))
        raise
    return results


def _checked_actions(task: Task, policy: Policy, actions: Array) -> Array:
    """Check a policy's actions. An error names the policy, since several may be compared."""
    try:
        return task.check_actions(actions, (task.rows,))
    except UsageError as error:
        raise UsageError(f"{policy.source or 'the policy'}: {error}") from None


def _severity(metrics: dict[str, Array], index: int) -> tuple[float, ...]:
    """Rank failures first, the robot's own collisions before others, and then by intrusion."""
    signs = {
        "success_rate": -1,
        "robot_into_human": 1,
        "collision_rate": 1,
        "personal_space_intrusion": 1,
        "duration": 1,
    }
    ranks = [sign * metrics[name][index] for name, sign in signs.items() if name in metrics]
    return tuple(np.nan_to_num(ranks).tolist())


class _TrajectoryRecorder:
    """Buffers positions until their episode ends. Replaying it later might give another path."""

    def __init__(self, task: Task, trajectories: dict[int, Trajectory]) -> None:
        self.trajectories = trajectories
        self._task: Any = task
        self._worst = list[int]()
        self._frames: deque[Array] = deque()
        self._starts = np.zeros(task.worlds, np.int64)  # in `_frames`
        self._firsts: dict[int, Array] = {}

    def begin(self, worlds: Array) -> None:
        self._starts[worlds] = len(self._frames)
        self._firsts.update(zip(worlds.tolist(), self._task.positions()[worlds], strict=True))

    def follow(self, running: Array) -> None:
        self._frames.append(self._task.positions())
        spent = self._starts[running].min()
        self._starts -= spent
        for _ in range(spent):
            self._frames.popleft()

    def consider(self, world: int, index: int, severity: tuple[float, ...]) -> None:
        if len(self._worst) == WORST_KEPT and severity > self.trajectories[self._worst[0]].severity:
            mildest = self._worst.pop(0)
            if mildest >= FIRST_KEPT:
                del self.trajectories[mildest]
        among_worst = len(self._worst) < WORST_KEPT
        if among_worst or index < FIRST_KEPT:
            later = (frame[world] for frame in islice(self._frames, self._starts[world], None))
            rows = [self._firsts[world], *later]
            paths = np.full((len(rows), max(map(len, rows))), np.nan, np.complex64)
            for path, row in zip(paths, rows, strict=True):  # a live crowd may grow
                path[: len(row)] = row
            self.trajectories[index] = Trajectory(self._task.scene(world), paths, severity)
        if among_worst:
            self._worst = sorted([*self._worst, index], key=lambda i: self.trajectories[i].severity)
