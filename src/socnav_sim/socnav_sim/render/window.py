"""A window that shows a simulation and reports the user's input, without applying it."""

import math
import os
import sys
import time
from dataclasses import dataclass

import pygame

from socnav_sim.engine.state import Record
from socnav_sim.errors import SocNavError
from socnav_sim.render import palette
from socnav_sim.render.camera import Camera
from socnav_sim.render.painter import Painter
from socnav_sim.render.pen import label
from socnav_sim.worlds import Worlds

SIZE = (1100, 820)
DRAG_PIXELS = 5  # a press that moves farther than this is a drag, not a click
ZOOM_PER_NOTCH = 1.2
ZOOM_SECONDS = 0.2  # the floor is drawn as a draft for this long after the wheel last turned
FOLLOW_SCALE = 40.0  # the least pixels per metre when following begins
NOTICE_SECONDS = 4.0

# The keys for more, then less, of speed forward, speed leftward and yaw rate.
_AXES = (
    ({pygame.K_UP, pygame.K_w}, {pygame.K_DOWN, pygame.K_s}),
    ({pygame.K_z}, {pygame.K_c}),
    ({pygame.K_LEFT, pygame.K_a}, {pygame.K_RIGHT, pygame.K_d}),
)
_DRIVE_KEYS = {key for axis in _AXES for keys in axis for key in keys}
_EDITING_HELP = ("Click: goal", "Right click: person")
_HELP = ("Drag, wheel: view", "F: follow", "Home: fit", "Space: pause", "R: reset")


@dataclass
class Controls:
    """What the user has asked for since the last update."""

    closed: bool = False
    command: tuple[float, float, float] | None = None  # only while a drive key is held
    goal: tuple[float, float] | None = None
    person: tuple[float, float] | None = None  # where to add one
    reset: bool = False
    toggle_pause: bool = False


def display_available() -> bool:
    """Return whether a window can be opened."""
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    if sys.platform == "linux" and not any(map(os.getenv, screens)):
        return False  # SDL would try Wayland, whose library prints an error in a container
    try:
        pygame.display.init()
    except pygame.error:
        return False
    # With no screen, SDL falls back on drivers that show nothing. They count only if asked for.
    driver = pygame.display.get_driver()
    if driver in ("offscreen", "dummy", "evdev") and driver != os.getenv("SDL_VIDEODRIVER"):
        pygame.display.quit()
        return False
    return True


class Window:
    """Shows the first world of a simulation. Use it from the main thread.

    Unless it is `editable`, its help does not offer goals and people.
    """

    def __init__(self, title: str, editable: bool = True) -> None:
        try:
            pygame.display.init()
            pygame.display.set_allow_screensaver(True)
            pygame.display.set_caption(title)
            desktop = pygame.display.get_desktop_sizes()[0]
            size = [min(want, 9 * room // 10) for want, room in zip(SIZE, desktop, strict=True)]
            self._screen = pygame.display.set_mode(size, pygame.RESIZABLE)
        except pygame.error as error:
            raise SocNavError(f"cannot open a window: {error}") from None
        self._painter = Painter(*self._screen.size)
        self._help = _EDITING_HELP * editable + _HELP
        self._held: set[int] = set()
        self._cursor = self._screen.get_rect().center
        self._pressed_at: tuple[int, int] | None = None
        self._dragging = self._following = False
        self._floor: tuple[float, ...] = ()
        self._notice, self._notice_ends = "", 0.0
        self._zoom_ends = 0.0

    def update(self, sim: Worlds) -> Controls:
        """Handle input and draw. Call it about 30 times a second."""
        controls, events = Controls(), pygame.event.get()
        self._painter.size = self._screen.size
        if sim.bounds() != self._floor and not self._following:
            self._painter.camera = None
        self._floor = sim.bounds()
        for event in events:
            self._handle(event, sim, controls)
        robot = sim.robots[0, 0]
        if camera := self._painter.camera:
            camera.width, camera.height = self._screen.size
            if self._following:
                camera.x, camera.y = float(robot["x"]), float(robot["y"])
        if self._held and not controls.closed:
            controls.command = _command(self.keys, robot)
        self._painter.draft = time.monotonic() < self._zoom_ends
        self._screen.blit(self._painter.draw(sim))
        self._draw_text(sim, robot)
        pygame.display.flip()
        return controls

    @property
    def keys(self) -> list[int]:
        """The held drive keys, each as -1, 0 or 1: forward, leftward and yaw rate."""
        return [bool(self._held & more) - bool(self._held & less) for more, less in _AXES]

    def notify(self, text: str, seconds: float | None = None) -> None:
        """Show a short message for a few seconds."""
        self._notice = " ".join(text.split())
        self._notice_ends = time.monotonic() + (seconds or NOTICE_SECONDS)

    def close(self) -> None:
        pygame.display.quit()

    def _handle(self, event: pygame.Event, sim: Worlds, controls: Controls) -> None:
        match event.type:
            case pygame.QUIT:
                controls.closed = True
            case pygame.WINDOWFOCUSLOST:
                self._held.clear()
            case pygame.KEYDOWN:
                self._press(event.key, sim, controls)
            case pygame.KEYUP:
                self._held.discard(event.key)
            case pygame.MOUSEWHEEL:
                self._camera(sim).zoom(ZOOM_PER_NOTCH**event.precise_y, *self._cursor)
                self._zoom_ends = time.monotonic() + ZOOM_SECONDS
            case pygame.MOUSEMOTION:
                self._move_cursor(event.pos, sim)
            case pygame.MOUSEBUTTONDOWN if event.button == pygame.BUTTON_LEFT:
                self._pressed_at = self._cursor = event.pos
            case pygame.MOUSEBUTTONDOWN if event.button == pygame.BUTTON_RIGHT:
                controls.person = self._painter.view(sim).to_world(*event.pos)
            case pygame.MOUSEBUTTONUP if event.button == pygame.BUTTON_LEFT:
                if self._pressed_at is not None and not self._dragging:
                    controls.goal = self._painter.view(sim).to_world(*event.pos)
                self._pressed_at, self._dragging = None, False

    def _press(self, key: int, sim: Worlds, controls: Controls) -> None:
        if key in _DRIVE_KEYS:
            self._held.add(key)
        elif key == pygame.K_SPACE:
            controls.toggle_pause = not controls.toggle_pause
        elif key == pygame.K_r:
            controls.reset = True
        elif key == pygame.K_HOME:
            self._painter.camera, self._following = None, False
        elif key == pygame.K_f:
            self._following = not self._following
            if self._following:
                camera = self._camera(sim)
                camera.scale = max(camera.scale, FOLLOW_SCALE)

    def _move_cursor(self, position: tuple[int, int], sim: Worlds) -> None:
        if self._pressed_at is not None:
            start = self._cursor if self._dragging else self._pressed_at
            if self._dragging or math.dist(start, position) > DRAG_PIXELS:
                self._dragging, self._following = True, False
                self._camera(sim).pan(position[0] - start[0], position[1] - start[1])
        self._cursor = position

    def _camera(self, sim: Worlds) -> Camera:
        """Return the camera, and stop fitting it to the floor automatically."""
        self._painter.camera = self._painter.view(sim)
        return self._painter.camera

    def _draw_text(self, sim: Worlds, robot: Record) -> None:
        screen, frame = self._screen, self._screen.get_rect().inflate(-8, -6)
        people = int(sim.humans.active[0].sum())
        minutes, seconds = divmod(int(sim.time[0]), 60)
        status = [
            sim.scenario.name,
            f"{minutes}:{seconds:02}",
            "1 person" if people == 1 else f"{people:,} people",
            f"{math.hypot(robot['vx'], robot['vy']):.1f} m/s",
        ]
        if robot["arrived"]:
            status.append("goal reached")
        if self._following:
            status.append("following")
        screen.blit(label("     ".join(status), 12, palette.INK, palette.PLATE), frame)
        drive = ("Arrows: drive", "Z, C: sideways") if robot["holonomic"] else ("Arrows: drive",)
        keys = label("     ".join(drive + self._help), 12, palette.WALL, palette.PLATE)
        screen.blit(keys, keys.get_rect(bottomleft=frame.bottomleft))
        if time.monotonic() < self._notice_ends:
            notice = label(self._notice, 15, palette.PAPER, (*palette.INK, 235))
            screen.blit(notice, notice.get_rect(midtop=(frame.centerx, 48)))


def _command(keys: list[int], robot: Record) -> tuple[float, float, float]:
    forward, leftward, turn = keys
    leftward *= bool(robot["holonomic"])
    share = 1 / max(math.hypot(forward, leftward), 1.0)
    return (
        forward * share * float(robot["max_speed" if forward > 0 else "max_reverse_speed"]),
        leftward * share * float(robot["max_speed"]),
        turn * float(robot["max_yaw_rate"]),
    )
