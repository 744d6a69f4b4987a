import math

import pygame
import pytest

from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.painter import COMPLETED, LOW, MOVABLE, TEAMS, GamePainter
from socnav_sim.peekaboo.window import GameWindow
from socnav_sim.render import palette


def test_the_picture_shows_each_thing_where_it_is(stage, play):
    walls = stage.wall(1, 1), stage.door(1, -1), stage.wall(-1, 1, height=0.1)
    game = stage(stage.active(0, 0, 180), stage.goal(-0.5, 0), stage.goal(0, 1), *walls)
    painter = GamePainter()

    def colour(x, y):
        column, row = painter.camera(game).to_pixels(x, y)
        return tuple(painter.paint(game)[round(row), round(column)])

    assert [colour(1, 1.1), colour(1, -1.1), colour(-1, 1.1)] == [palette.WALL, MOVABLE, LOW]
    assert (colour(0, 0.07), colour(-0.5, 0)) == (palette.ROBOT, palette.GOAL)
    play(game, 10, (1, 0, 0, 0))
    assert (colour(0, 0.07), colour(-0.5, 0)) == (palette.FLOOR, COMPLETED)


def test_no_team_has_the_colour_of_a_goal():
    assert min(math.dist(colour, palette.GOAL) for colour in TEAMS) > 90


@pytest.fixture
def window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    window = GameWindow()
    yield window
    window.close()


def send(kind, *keys):
    for key in keys:
        pygame.event.post(pygame.event.Event(kind, key=key))


def test_keys_drive_the_chosen_agent_while_they_are_held(window):
    game = Game()
    assert window.update(game).action is None
    send(pygame.KEYDOWN, pygame.K_TAB, pygame.K_UP, pygame.K_LEFT, pygame.K_SPACE)
    send(pygame.KEYUP, pygame.K_SPACE)
    controls = window.update(game)
    assert (controls.agent, controls.action) == (1, (1, 2, 1, 0))
    assert window.update(game).action == (1, 2, 0, 0)
    pygame.event.post(pygame.event.Event(pygame.WINDOWFOCUSLOST))
    assert window.update(game).action is None


def test_the_window_reports_reset_pause_and_closing(window):
    send(pygame.KEYDOWN, pygame.K_r, pygame.K_p)
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    controls = window.update(Game())
    assert (controls.reset, controls.toggle_pause, controls.closed) == (True, True, True)
