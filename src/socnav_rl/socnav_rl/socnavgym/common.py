"""What the single and the vector environment share."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from socnav_rl.envs.rendering import Rendering
from socnav_rl.socnavgym.scoring import Scorer, make_scorer
from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.engine.state import Array


class TaskEnv(Rendering):
    """An environment over a `SocNavGymWorlds`: its reward, its pictures and its look-ahead."""

    task: SocNavGymWorlds
    _scorer: Scorer | None

    def _begin(self: Any, task: SocNavGymWorlds, render_mode: str | None) -> None:
        """Start the first episode."""
        self.task, rendering = task, task.config.rendering
        size, delay = (rendering.resolution_view,) * 2, rendering.milliseconds / 1000
        rate = 1 / max(delay, 0.01) if delay else self.metadata["render_fps"]
        self._prepare_rendering(render_mode, task, size, delay, rate)
        self._scorer = make_scorer(task)
        self.reset()
        if render_mode == "human":
            self._view()

    def one_step_lookahead(self, action: Any) -> Any:
        """Return what `step(action)` would, without changing this environment."""
        with self.trial():
            return self.step(action)  # type: ignore[attr-defined]

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undo, at the end of a `with` block, the steps taken in it. They are not drawn."""
        task, attributes = self.task, dict(vars(self))
        # What is tied to compiled code is rewound, as tying a copy takes as long as ten steps.
        comfort = None if self._scorer is None else self._scorer.comfort
        arrays = task.state, task.memory, () if comfort is None else comfort.history
        saved = [(array, array.copy()) for array in _as_bytes(arrays)]
        self._scorer = copy.deepcopy(self._scorer, {id(task): task, id(comfort): comfort})
        self._viewer = None
        try:
            yield
        finally:
            for array, content in saved:
                array[...] = content
            vars(self).clear()
            vars(self).update(attributes)


def _as_bytes(arrays: Any) -> Iterator[Array]:
    """Yield each array of nested tuples as bytes, which copy many times faster than records."""
    for item in arrays:
        if isinstance(item, tuple):
            yield from _as_bytes(item)
        elif item.size:
            yield item.view(np.uint8)
