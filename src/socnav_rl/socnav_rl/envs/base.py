"""What the three kinds of environment share: making the task, checking arguments and rendering."""

import inspect
import secrets
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from socnav_rl.tasks.base import Task
from socnav_rl.tasks.registry import choose_task
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import suggestion
from socnav_sim.worlds import consecutive_seeds

if TYPE_CHECKING:
    from socnav_rl.envs.viewer import Viewer

TaskSource: TypeAlias = Task | type[Task] | str  # a batch, its class, or FILE.py:NAME

RENDER_MODES = ["human", "rgb_array"]

# Advice on arguments that are right somewhere else.
_MISPLACED_ARGUMENTS = {
    **dict.fromkeys(
        ("num_envs", "device", "threads", "autoreset_mode"),
        "is for the native batch, which gym.make_vec(...) gives by default",
    ),
    "seed": "goes to reset(seed=...)",
    "config": "is for SocNavGym-v1; SocNav-v0 takes `scenario`",
    "robots": "is for socnav_rl.parallel_env; a Gymnasium environment drives one robot",
}


class TaskHolder:
    """An environment's task, with its pictures, window and films. pygame is imported on demand.

    After each reset and step, the environment calls `_viewer.follow` if it has a viewer.
    """

    metadata: dict[str, Any]
    render_mode: str | None
    _viewer: "Viewer | None" = None
    _finished: Any  # a bool, or one for each world

    def _hold(self, task: TaskSource, render_mode: str | None, *size: Any, **options: Any) -> None:
        """Take a task, or make one of `size` (worlds, threads, device), and seed it at random."""
        if render_mode not in (None, *RENDER_MODES):
            raise UsageError(f"render_mode: expected 'human' or 'rgb_array', got {render_mode!r}")
        self.task: Any = task if isinstance(task, Task) else choose_task(task, **options)(*size)
        self._everywhere = np.ones(self.task.worlds, np.bool_)
        self._seed_all(secrets.randbits(62))
        delay = self.task.frame_delay
        rate = max(round(1 / max(delay, 0.01)), 1) if delay else 30
        self.render_mode, self.metadata = render_mode, self.metadata | {"render_fps": rate}
        if render_mode == "human":
            self._view()

    def render(self) -> Any:
        """Return a picture in `rgb_array` mode; otherwise show one in a window."""
        return self._view().picture() if self.render_mode == "rgb_array" else self._view().show()

    def record(self, path: str | Path) -> None:
        """Film the (first) world into an MP4 or a GIF, from now to the end of its episode.

        The file appears then, or at `reset()` or `close()`. Calling it at every step is the same.
        """
        self._view().record(Path(path), bool(np.ravel(self._finished)[0]))

    def close(self) -> None:
        """Shut the window and finish the film."""
        if self._viewer is not None:
            self._viewer.close()

    def _seed_all(self, seed: int) -> None:
        self.task.seed(consecutive_seeds(seed, self.task.worlds), self._everywhere)

    def _require_one_agent(self) -> None:
        if (count := self.task.agents) > 1:
            raise UsageError(
                f"{self.task.name} has {count} agents here, but a Gymnasium environment drives "
                "one; use socnav_rl.parallel_env"
            )

    def _view(self) -> "Viewer":
        if self._viewer is None:
            from socnav_rl.envs.viewer import Viewer

            rate, live = self.metadata["render_fps"], self.render_mode == "human"
            self._viewer = Viewer(self.task, self.task.frame_delay, rate, live)
        return self._viewer


def check_arguments(names: Iterable[str], *takers: Callable[..., object]) -> None:
    """Raise an error that says what to do, unless one of `takers` has a parameter of each name."""
    known = {
        parameter.name: None
        for taker in takers
        for parameter in inspect.signature(taker).parameters.values()
        if parameter.kind != parameter.VAR_KEYWORD and parameter.name != "self"
    }
    for name in names:
        if name not in known:
            advice = (
                _MISPLACED_ARGUMENTS.get(name)
                or f"unknown argument; {suggestion(name, list(known))}"
            )
            raise UsageError(f"{name}: {advice}")
