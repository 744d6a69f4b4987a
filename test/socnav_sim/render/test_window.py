import math

import numpy as np
import pygame
import pytest

from socnav_sim.render import palette, window
from socnav_sim.render.window import Controls, Window, display_available


@pytest.fixture
def view(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    opened = Window("test")
    yield opened
    opened.close()


def post(kind, **fields):
    pygame.event.post(pygame.Event(kind, fields))


def press(*keys):
    for key in keys:
        post(pygame.KEYDOWN, key=key)


def click(position, button=pygame.BUTTON_LEFT, to=None):
    post(pygame.MOUSEBUTTONDOWN, pos=position, button=button)
    post(pygame.MOUSEMOTION, pos=to or position)
    post(pygame.MOUSEBUTTONUP, pos=to or position, button=button)


def screen():
    return pygame.surfarray.array3d(pygame.display.get_surface())


def find(colour):
    """The middle of the screen's pixels of this colour, and how many there are."""
    pixels = np.argwhere((screen() == colour).all(axis=2))
    return tuple(pixels.mean(axis=0).tolist()), len(pixels)


def test_nothing_is_asked_for_until_the_user_acts(view, room):
    assert view.update(room) == Controls()
    press(pygame.K_SPACE, pygame.K_r)
    assert view.update(room) == Controls(reset=True, toggle_pause=True)
    assert view.update(room) == Controls()


def test_keys_drive_at_the_robots_limits_while_held(view, make_room):
    sim = make_room(robot={"max_speed": 0.75, "max_reverse_speed": 0.25, "max_yaw_rate": 1.5})
    press(pygame.K_UP, pygame.K_LEFT, pygame.K_z)
    assert view.update(sim).command == view.update(sim).command == (0.75, 0.0, 1.5)
    for key in (pygame.K_UP, pygame.K_LEFT, pygame.K_z):
        post(pygame.KEYUP, key=key)
    assert view.update(sim).command is None
    press(pygame.K_s, pygame.K_d)
    assert view.update(sim).command == (-0.25, 0.0, -1.5)


def test_a_holonomic_robot_goes_sideways_within_its_top_speed(view, make_room):
    sim = make_room(robot={"drive": "holonomic", "max_speed": 1.0})
    press(pygame.K_c, pygame.K_UP)
    assert view.update(sim).command == pytest.approx((math.sqrt(0.5), -math.sqrt(0.5), 0.0))


@pytest.mark.parametrize("event", [pygame.WINDOWFOCUSLOST, pygame.QUIT])
def test_losing_focus_or_closing_lets_go_of_the_keys(view, room, event):
    press(pygame.K_UP)
    assert view.update(room).command
    post(event)
    assert view.update(room) == Controls(closed=event == pygame.QUIT)


def test_clicks_name_the_point_that_is_shown_under_them(view, room):
    view.update(room)
    plant, _ = find(palette.PLANT)
    click(plant, to=(plant[0] + 1, plant[1]))
    assert view.update(room).goal == pytest.approx((1.0, 7.0), abs=0.06)
    click(plant, pygame.BUTTON_RIGHT)
    controls = view.update(room)
    assert (controls.person, controls.goal) == (pytest.approx((1.0, 7.0), abs=0.06), None)


def test_a_drag_pans_and_sets_no_goal_and_home_undoes_it(view, room):
    view.update(room)
    (column, row), _ = find(palette.PLANT)
    click((300, 300), to=(420, 350))
    assert view.update(room).goal is None
    assert find(palette.PLANT)[0] == pytest.approx((column + 120, row + 50), abs=1)
    press(pygame.K_HOME)
    view.update(room)
    assert find(palette.PLANT)[0] == (column, row)


def test_the_wheel_zooms_about_the_cursor_and_then_the_floor_sharpens(view, room, monkeypatch):
    view.update(room)
    plant, area = find(palette.PLANT)
    post(pygame.MOUSEMOTION, pos=plant)
    post(pygame.MOUSEWHEEL, precise_y=3.0)
    now = window.time.monotonic()
    monkeypatch.setattr(window.time, "monotonic", lambda: now)
    view.update(room)
    draft = screen()
    now += window.ZOOM_SECONDS
    view.update(room)
    assert not np.array_equal(screen(), draft)
    assert find(palette.PLANT)[0] == pytest.approx(plant, abs=2)
    assert find(palette.PLANT)[1] > 2 * area


def test_following_keeps_the_robot_in_the_middle(view, room):
    press(pygame.K_f)
    for x in (2.0, 7.0):
        room.place_robot(x, 3.0)
        view.update(room)
        column, row = pygame.display.get_surface().get_rect().center
        assert tuple(screen()[column - 10, row]) == palette.ROBOT


def test_a_notice_shows_and_then_goes(view, room, monkeypatch):
    view.update(room)
    plain = screen()
    view.notify("no free floor\nthere")
    view.update(room)
    assert not np.array_equal(screen(), plain)
    later = window.time.monotonic() + window.NOTICE_SECONDS
    monkeypatch.setattr(window.time, "monotonic", lambda: later)
    view.update(room)
    assert np.array_equal(screen(), plain)


def test_no_display_is_available_without_a_screen_unless_a_driver_is_chosen(monkeypatch, tmp_path):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    assert not display_available()
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    assert display_available()
