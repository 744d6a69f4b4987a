"""A window that shows a game and reports the user's input, without applying it."""

from dataclasses import dataclass

import pygame

from socnav_sim.errors import SocNavError
from socnav_sim.peekaboo.game import Game
from socnav_sim.peekaboo.painter import GamePainter
from socnav_sim.peekaboo.state import (
    ANTICLOCKWISE,
    BACK,
    BRANCHES,
    CLOCKWISE,
    FORWARD,
    JUMP,
    LEFT,
    MOVE,
    RIGHT,
    TURN,
    USE,
)
from socnav_sim.render import palette
from socnav_sim.render.pen import label
from socnav_sim.render.window import display_available

SIDE = 820

# The branch and the choice for each key.
_KEYS = {
    pygame.K_UP: (MOVE, FORWARD),
    pygame.K_w: (MOVE, FORWARD),
    pygame.K_DOWN: (MOVE, BACK),
    pygame.K_s: (MOVE, BACK),
    pygame.K_z: (MOVE, LEFT),
    pygame.K_c: (MOVE, RIGHT),
    pygame.K_LEFT: (TURN, ANTICLOCKWISE),
    pygame.K_a: (TURN, ANTICLOCKWISE),
    pygame.K_RIGHT: (TURN, CLOCKWISE),
    pygame.K_d: (TURN, CLOCKWISE),
    pygame.K_SPACE: (JUMP, 1),
    pygame.K_e: (USE, 1),
}
_HELP = (
    "Arrows: drive     Z, C: sideways     Space: jump     E: use     "
    "Tab: next agent     P: pause     R: reset"
)


@dataclass
class GameControls:
    """What the user has asked for since the last update."""

    closed: bool = False
    agent: int = 0  # the agent that the user drives
    action: tuple[int, ...] | None = None  # only while a key is down
    reset: bool = False
    toggle_pause: bool = False


class GameWindow:
    """Shows the first world of a game. Use it from the main thread.

    Unless it is `interactive`, it offers no keys and marks no agent as the one being driven.
    """

    def __init__(self, title: str = "Peekaboo", interactive: bool = True) -> None:
        if not display_available():
            raise SocNavError("cannot open a window: there is no display; film the game instead")
        pygame.display.set_caption(title)
        side = min(SIDE, 9 * min(pygame.display.get_desktop_sizes()[0]) // 10)
        self._screen = pygame.display.set_mode((side, side), pygame.RESIZABLE)
        self._painter = GamePainter(side)
        self._interactive, self._agent = interactive, 0
        self._held: list[int] = []

    def update(self, game: Game) -> GameControls:
        """Handle input and draw. Call it once for each step."""
        controls = self._read_input(len(game.names))
        side = max(min(self._screen.size), 64)
        if side != self._painter.side:
            self._painter = GamePainter(side)
        frame = self._screen.get_rect()
        picture = self._painter.draw(game, 0, self._agent if self._interactive else None)
        self._screen.fill(palette.OUTSIDE)
        self._screen.blit(picture, picture.get_rect(center=frame.center))
        if self._interactive:
            keys = label(_HELP, 12, palette.WALL, palette.PLATE)
            self._screen.blit(keys, keys.get_rect(bottomleft=frame.inflate(-8, -8).bottomleft))
        pygame.display.flip()
        return controls

    def close(self) -> None:
        pygame.display.quit()

    def _read_input(self, agents: int) -> GameControls:
        controls, tapped = GameControls(), []  # a tap between two updates still counts once
        for event in pygame.event.get():
            match event.type:
                case pygame.QUIT:
                    controls.closed = True
                case pygame.WINDOWFOCUSLOST:
                    self._held.clear()
                case pygame.KEYDOWN if event.key in _KEYS:
                    self._held.append(event.key)
                    tapped.append(event.key)
                case pygame.KEYDOWN:
                    self._agent += event.key == pygame.K_TAB
                    controls.reset |= event.key == pygame.K_r
                    controls.toggle_pause ^= event.key == pygame.K_p
                case pygame.KEYUP:
                    self._held = [key for key in self._held if key != event.key]
        controls.agent = self._agent = self._agent % agents
        if choices := dict(_KEYS[key] for key in (*tapped, *self._held)):
            controls.action = tuple(choices.get(branch, 0) for branch in range(len(BRANCHES)))
        return controls
