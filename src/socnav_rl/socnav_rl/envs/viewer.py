"""Pictures, the window and films of an environment."""

import time
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pygame

from socnav_rl.tasks.base import Picture, Task
from socnav_sim.errors import UsageError
from socnav_sim.render.video import VideoError, VideoWriter
from socnav_sim.render.window import display_available


class Viewer:
    """Draws a task's worlds. The window and the film show the first; a copy has neither.

    If it is `live`, the window follows every step and reset, at least `delay` seconds apart.
    """

    def __init__(self, task: Task, delay: float, frames_per_second: float, live: bool) -> None:
        self._task, self._delay, self._rate, self._live = task, delay, frames_per_second, live
        self._painters: dict[int, Callable[[], Picture]] = {}
        self._window: pygame.Window | None = None
        self._dismissed = False
        self._shown_at = 0.0
        self._film: VideoWriter | None = None
        self._filmed: Path | None = None  # in this episode

    def picture(self, world: int = 0) -> Picture:
        """Return a new RGB array."""
        if world not in self._painters:
            self._painters[world] = self._task.painter(world)
        return self._painters[world]()

    def show(self) -> None:
        """Draw in the window, no sooner than `delay` after the last time.

        Once its user has closed it, it stays shut until `close()`.
        """
        if self._window is None and not self._dismissed:
            self._open()
        if self._window is None:
            return
        if not pygame.display.get_init():  # somebody called pygame.quit()
            self._window = None
            return
        if any(map(_dismisses, pygame.event.get((pygame.WINDOWCLOSE, pygame.KEYDOWN)))):
            self._shut()
            self._dismissed = True
            return
        pygame.event.clear((pygame.MOUSEMOTION, pygame.KEYUP))
        self._window.get_surface().blit(self._surface())
        time.sleep(max(self._shown_at + self._delay - time.monotonic(), 0.0))
        self._window.flip()
        self._shown_at = time.monotonic()

    def record(self, path: Path, finished: bool) -> None:
        """Begin a film, unless this episode is or was filmed to `path`."""
        if path != self._filmed:
            self._end_film()
            self._film, self._filmed = VideoWriter(path, self._rate), path
            self._keep_film = weakref.finalize(self, self._film.close)  # at exit, too
            self._add_frame()
            if finished:
                self._end_film()

    def follow(self, began: bool, ended: bool) -> None:
        """Take note that the first world has moved on, and whether its episode began or ended."""
        if began:
            self._filmed = None
        else:
            self._add_frame()
        if began or ended:
            self._end_film()
        if self._live:
            self.show()

    def close(self) -> None:
        self._shut()
        self._end_film()
        self._painters.clear()
        self._dismissed = False

    def _surface(self) -> pygame.Surface:
        picture = np.ascontiguousarray(self.picture())
        return pygame.image.frombuffer(picture.data, picture.shape[1::-1], "RGB")

    def _open(self) -> None:
        if display_available():
            self._window = pygame.Window(self._task.describe()["scenario"], self._surface().size)
        else:
            self._dismissed = True
            advice = "use render_mode='rgb_array' or record(path)"
            warnings.warn(f"there is no display for a window; {advice}", stacklevel=4)

    def _shut(self) -> None:
        if self._window is not None and pygame.display.get_init():
            self._window.destroy()
        self._window = None

    def _add_frame(self) -> None:
        """Add a frame. If that fails, drop the film, so that the error is raised only once."""
        if self._film is None:
            return
        try:
            self._film.add(self.picture())
        except VideoError:
            with suppress(VideoError):
                self._end_film()
            raise

    def _end_film(self) -> None:
        if self._film is not None:
            self._film = None
            self._keep_film()

    def __reduce__(self) -> tuple[Any, ...]:
        return Viewer, (self._task, self._delay, self._rate, self._live)


@contextmanager
def showing(task: Task, film: Path | None) -> Iterator[Callable[[], None]]:
    """Give a function that adds the first world to a film, or else shows it in a window."""
    viewer = Viewer(task, task.period, 1 / task.period, live=False)
    if film is not None:
        with VideoWriter(film, 1 / task.period) as video:
            yield lambda: video.add(viewer.picture())
    elif display_available():
        with closing(viewer):
            yield viewer.show
    else:
        raise UsageError("--show: there is no display; film the episode with --show SEED:FILE.mp4")


def _dismisses(event: pygame.Event) -> bool:
    return event.type == pygame.WINDOWCLOSE or event.key == pygame.K_ESCAPE
