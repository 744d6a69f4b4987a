"""What the two environments share: spaces, the first seed and rendering."""

import secrets
from typing import Any

import numpy as np
from gymnasium import spaces

from socnav_sim.errors import UsageError
from socnav_sim.files.documents import validate
from socnav_sim.peekaboo import Game, Settings
from socnav_sim.peekaboo.maps import MapSource
from socnav_sim.peekaboo.state import BRANCHES, STEP_SECONDS

METADATA = {"render_modes": ["human", "rgb_array"], "render_fps": 1 / STEP_SECONDS}


def observation_space(game: Game, *agents: int) -> spaces.Box:
    return spaces.Box(0.0, 1.0, (*agents, game.observation_size), np.float32)


def action_space(*agents: int) -> spaces.MultiDiscrete:
    return spaces.MultiDiscrete(np.tile(BRANCHES, (*agents, 1)))


def state_space(game: Game) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, (game.state_size,), np.float32)


def new_game(
    source: MapSource,
    worlds: int,
    threads: int | None,
    settings: dict[str, Any],
    device: Any = "cpu",
) -> Game:
    """Return a game with a fresh seed, for an environment that may never be given one."""
    if "seed" in settings:
        raise UsageError("seed: this is no setting; give it to reset(seed=...)")
    validate(Settings, settings, "settings")  # or one could be taken for an argument of `Game`
    return Game(source, worlds, secrets.randbits(62), threads, device, **settings)


class Screen:
    """Renders a game's first world, and imports pygame only once it must."""

    def __init__(self, game: Game, mode: str | None) -> None:
        if mode not in (None, "human", "rgb_array"):
            raise UsageError(f"render_mode: expected 'human', 'rgb_array' or None, got {mode!r}")
        self._game, self._mode = game, mode
        self._device: Any = None
        self._dismissed = False

    def render(self) -> Any:
        if self._mode == "rgb_array":
            from socnav_sim.peekaboo.painter import GamePainter

            self._device = self._device or GamePainter()
            return self._device.paint(self._game)
        if self._mode == "human" and not self._dismissed:
            from socnav_sim.peekaboo.window import GameWindow

            self._device = self._device or GameWindow(interactive=False)
            if self._device.update(self._game).closed:
                self._dismissed = True
                self.close()
            else:
                self._device.keep_time()
        return None

    def close(self) -> None:
        if self._mode == "human" and self._device is not None:
            self._device.close()
        self._device = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_device": None}
