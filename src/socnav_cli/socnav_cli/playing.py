"""The loop of `socnav play`: a window, a joystick, an environment and a recorder."""

import math
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from socnav_rl.envs.single import TaskEnv
from socnav_rl.recordings import Episode, Recorder, RecordingError
from socnav_sim.render.joystick import Joystick
from socnav_sim.render.window import Controls, Window

FRAME_SECONDS = 1 / 30
_ENDINGS = {
    "goal": ("is_success", "REACHED_GOAL"),
    "collision": ("collision", "COLLISION"),
    "out of map": ("OUT_OF_MAP",),
    "timeout": ("timeout", "MAX_STEPS"),
}


class Player:
    """Lets the user drive in a window, which is open within a `with` block.

    Within the block, Ctrl-C only closes the window, so it cannot interrupt a save.
    `about` goes into each recording. `rate` is in steps per second; None is real time.
    """

    def __init__(
        self,
        env: TaskEnv,
        about: dict[str, Any],
        joystick: int,
        axes: Sequence[int] | None,
        rate: float | None,
    ) -> None:
        task: Any = env.task
        self._env, self._worlds = env, task.sim
        self._about = {"task": task.name, **about, "socnav": version("socnav")}
        self._period = 1 / rate if rate else task.period
        self._window = Window(f"SocNav: {task.name}", editable=False)
        self._joystick = Joystick(joystick, axes)
        self._closed = False

    def __enter__(self) -> "Player":
        self._on_interrupt = signal.signal(signal.SIGINT, self._close)
        return self

    def __exit__(self, *_: object) -> None:
        signal.signal(signal.SIGINT, self._on_interrupt)
        self._joystick.close()
        self._window.close()

    def play(
        self, episodes: int | None, seed: int | None, recorder: Recorder | None
    ) -> Iterator[str]:
        """Play until that many episodes have ended or the window is closed; yield each result."""
        played, headline = 0, ""
        while played != episodes and not self._closed:
            episode, seed = self._episode(seed, headline), None
            if episode is None:
                headline = "Discarded."
                continue
            played += 1
            headline = f"Episode {played}: {episode.about['ending']}."
            line = f"{headline} {len(episode.actions)} steps, return {sum(episode.rewards):.2f}"
            yield line if recorder is None else f"{line}, saved as {self._save(episode, recorder)}"

    def _save(self, episode: Episode, recorder: Recorder) -> Path:
        """Save an episode. If that fails, retry on Space, and once more when the window closes."""
        while True:
            try:
                return recorder.save(episode)
            except RecordingError as error:
                if self._closed:
                    _rescue(episode, error)
                print(f"{error} with Space", file=sys.stderr, flush=True)
            while not (self._update().toggle_pause or self._closed):
                self._window.notify("Could not save: see the terminal. Space tries again.", 0.2)
                time.sleep(FRAME_SECONDS)

    def _episode(self, seed: int | None, headline: str) -> Episode | None:
        """Play an episode from the first input on. Return None if the user abandons it."""
        observation, info = self._env.reset(seed=seed)
        first_seed, number = self._worlds.state.episodes[["seed", "number"]].item(0)
        about = self._about | {"seed": first_seed, "resets": number}
        episode = Episode([observation], about=about | info)
        paused, due = False, -math.inf
        while True:
            drawn_at, controls = time.monotonic(), self._update()
            if self._closed or controls.reset:
                return None
            action, unplugged = self._read_input()
            paused = paused != controls.toggle_pause or (unplugged and bool(episode.actions))
            if paused or not (episode.actions or action.any()):
                prompt = "Paused; Space resumes." if paused else f"{headline} Drive to begin."
                self._window.notify(f"{prompt} Joystick: {self._joystick.name or 'none'}", 0.2)
                due = drawn_at + min(self._period, FRAME_SECONDS)
            elif drawn_at >= due:
                observation, reward, terminated, truncated, info = self._env.step(action)
                episode.add(action, observation, reward)
                if terminated or truncated:
                    episode.about |= {"ending": _ending(info), "terminated": bool(terminated)}
                    return episode
                due = max(due + self._period, drawn_at)
            time.sleep(max(min(due, drawn_at + FRAME_SECONDS) - time.monotonic(), 0.0))

    def _update(self) -> Controls:
        controls = self._window.update(self._worlds)
        if controls.closed:
            self._close()
        return controls

    def _close(self, *_: object) -> None:
        self._closed = True

    def _read_input(self) -> tuple[NDArray[np.float32], bool]:
        """Return the keyboard or joystick action, and whether the joystick was just unplugged."""
        before, axes = self._joystick.name, self._joystick.read()
        keys, unplugged = self._window.keys, bool(before and not self._joystick.name)
        forward, leftward, turn = keys if any(keys) else axes
        if self._worlds.scenario.robot.drive != "holonomic":  # it turns in place of going sideways
            leftward, turn = 0.0, turn + leftward
        action = np.clip(np.array([forward, leftward, turn], np.float32), -1, 1)
        return action if self._env.action_space.shape == (3,) else action[::2], unplugged


def _rescue(episode: Episode, error: RecordingError) -> NoReturn:
    """Save an episode in a temporary folder, and raise the error with that path added."""
    try:
        path = Recorder(tempfile.mkdtemp(prefix="socnav-")).save(episode)
    except (OSError, RecordingError):
        raise error from None
    raise RecordingError(f"{error.cause}, so the episode is in {path}")


def _ending(info: dict[str, Any]) -> str:
    """Name an episode's end. A reward file's `info` may have overwritten the flags."""
    return next((name for name, keys in _ENDINGS.items() if any(map(info.get, keys))), "ended")
