"""Top-down pictures of a simulation, which need no display."""

import math
from collections import deque

import numpy as np
import pygame
from numpy.typing import NDArray

from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError
from socnav_sim.render import figures, palette
from socnav_sim.render.camera import Camera
from socnav_sim.render.canvas import Canvas
from socnav_sim.render.pen import label, mix
from socnav_sim.render.people import CrowdPainter, positions
from socnav_sim.render.scenery import Scenery
from socnav_sim.simulation import Simulation
from socnav_sim.worlds import Worlds

LARGEST_SIDE = 16384
TRAIL_SECONDS = 0.2  # between the dots of a trail
HUMAN_TRAIL, ROBOT_TRAIL = 10, 150  # dots
LEAST_MARK = 6.0  # pixels of radius, so that a robot and its goal can be found on any floor
SCAN_TINT = mix(palette.PAPER, palette.SCAN, 0.09)


class Painter:
    """Renders one world from above. Trails show the positions in the frames painted so far.

    It shows the whole floor until `camera` is given a `Camera`, whose size then holds. While
    `draft` is true, a new scale stretches the floor, which is blurred but much quicker.

    >>> from socnav_sim import Simulation
    >>> Painter(640, 480).paint(Simulation("office")).shape
    (480, 640, 3)
    """

    def __init__(self, width: int = 960, height: int = 720) -> None:
        for name, side in (("width", width), ("height", height)):
            if not isinstance(side, int | np.integer) or not 1 <= side <= LARGEST_SIDE:
                raise UsageError(f"{name}: expected 1 to {LARGEST_SIDE} pixels, got {side!r}")
        self.size = int(width), int(height)
        self.camera: Camera | None = None
        self.draft = False
        self._sprites = figures.Sprites()
        self._scenery = Scenery()
        self._canvas = Canvas(Camera(*self.size), self._sprites)
        self._history = _History(())

    def paint(self, sim: Worlds, world: int = 0) -> NDArray[np.uint8]:
        """Return a new RGB array of shape (height, width, 3)."""
        surface = self.draw(sim, world)
        pixels = np.empty((surface.height, surface.width, 3), np.uint8)
        pygame.image.frombuffer(pixels.data, surface.size, "RGB").blit(surface)
        return pixels

    def draw(self, sim: Worlds, world: int = 0) -> pygame.Surface:
        """Return the picture as a pygame surface, which the next call reuses."""
        camera = self.view(sim, world)
        if self._canvas.surface.size != (camera.width, camera.height):
            self._canvas = Canvas(camera, self._sprites)
        canvas = self._canvas
        canvas.camera = camera
        self._scenery.draw(canvas.surface, camera, sim, world, self.draft)

        episode = sim.state.episodes[world]
        steps, ticks = divmod(int(episode["tick"]), sim.ticks_per_step)
        time, lag = float(sim.time[world]), ticks * sim.tick_seconds
        humans, robots = np.asarray(sim.humans)[world], np.asarray(sim.robots)[world]
        identity = (sim, world, int(episode["seed"]), int(episode["number"]))
        if identity != self._history.identity or time < self._history.time:
            self._history = _History(identity)
        self._history.note(time, steps, lag, humans, robots)

        people, active = (
            CrowdPainter(canvas, humans, lag),
            np.flatnonzero(robots["active"]).tolist(),
        )
        canvas.clear_tints()
        returns = []
        if isinstance(sim, Simulation):  # a task may have no lidar, and no routes
            returns = [self._tint_scan(sim, world, i) for i in active]
        people.tint_groups()
        canvas.apply_tints()
        people.draw_trails(self._history.humans)
        trail = np.array(self._history.robots)[:, active].ravel()
        canvas.dots(trail, max(0.04 * camera.scale, 1.0), [(*palette.ROBOT, 60)])
        for robot in robots[active]:
            _draw_way(canvas, sim, world, robot)
        for points in returns:
            canvas.dots(points, min(0.03 * camera.scale, 2.5), [palette.SCAN])
        people.draw(time)
        for robot in robots[active]:
            _draw_robot(canvas, robot)
        _draw_scale_bar(canvas.surface, camera.scale)
        return canvas.surface

    def view(self, sim: Worlds, world: int = 0) -> Camera:
        """Return `camera`, or if there is none, a new one that shows the whole floor."""
        if self.camera is not None:
            return self.camera
        camera = Camera(*self.size)
        camera.fit(sim.bounds(world))
        return camera

    def _tint_scan(self, sim: Simulation, world: int, robot: int) -> Array:
        """Tint the floor that a lidar sees, and return the points where its beams end."""
        lidar, heading = sim.scenario.lidar, np.exp(1j * self._history.scan_yaws[robot])
        origin = self._history.scan_origins[robot] + heading * complex(*lidar.position)
        ranges, reach = sim.scans[world, robot], sim.state.robots["lidar_range"][world, robot]
        beams = heading * np.exp(1j * lidar.angles)
        # A beam with no reading is NaN, to which pygame takes minutes to draw a line.
        ends = origin + beams * np.nan_to_num(ranges.clip(0, np.minimum(reach, sim.mount.posts)))
        outline = np.append(ends, ends[0] if lidar.full_circle else origin)
        self._canvas.tint(self._canvas.pixels(outline).tolist(), SCAN_TINT)
        return ends[np.isfinite(ranges)]


class _History:
    """Earlier positions in an episode, for trails, which the simulation does not keep."""

    def __init__(self, identity: tuple[object, ...]) -> None:
        self.identity = identity
        self.time = -math.inf
        self.humans: deque[Array] = deque(maxlen=HUMAN_TRAIL)
        self.robots: deque[Array] = deque(maxlen=ROBOT_TRAIL)
        self._step = self._dot = -1

    def note(self, time: float, step: int, lag: float, humans: Array, robots: Array) -> None:
        self.time = time
        if step != self._step:
            # A scan stays where it was taken while the robot drives on through the step.
            self._step = step
            self.scan_origins = positions(robots, -lag)
            self.scan_yaws = robots["yaw"] - lag * robots["yaw_rate"]
        if (dot := int(time / TRAIL_SECONDS + 1e-6)) != self._dot:
            self._dot = dot
            self.humans.append(np.where(humans["active"], positions(humans, lag), np.nan))
            self.robots.append(positions(robots))


def _draw_way(canvas: Canvas, sim: Worlds, world: int, robot: Array) -> None:
    """Draw the goal, and the route as dots, spaced from the goal so that they do not move."""
    scale, goal = canvas.camera.scale, (float(robot["goal_x"]), float(robot["goal_y"]))
    if isinstance(sim, Simulation) and not robot["arrived"]:
        corners = sim.route((float(robot["x"]), float(robot["y"])), goal, world)[::-1] @ (1, 1j)
        if len(corners):
            radius = min(max(0.045 * scale, 1.5), 4.0)
            along = np.append(0.0, np.cumsum(abs(np.diff(corners))))
            points = np.interp(np.arange(0, along[-1], 5 * radius / scale), along, corners)
            canvas.dots(points, radius, [palette.ROUTE])
    if canvas.camera.sees(*goal, margin=float(robot["goal_radius"])):
        radius = max(float(robot["goal_radius"]) * scale, LEAST_MARK)
        canvas.stamp(figures.goal, complex(*goal), radius, 0.0, bool(robot["arrived"]))


def _draw_robot(canvas: Canvas, robot: Array) -> None:
    at, radius = complex(robot["x"], robot["y"]), float(robot["radius"])
    if canvas.camera.sees(at.real, at.imag, margin=2 * radius):
        radius = max(radius * canvas.camera.scale, LEAST_MARK)
        canvas.stamp(figures.robot, at, radius, float(robot["yaw"]), bool(robot["contact"]))


def _draw_scale_bar(surface: pygame.Surface, scale: float) -> None:
    if min(surface.size) < 200:
        return
    longest = 100 / scale
    decade = 10.0 ** math.floor(math.log10(longest))
    metres = max(digit * decade for digit in (1, 2, 5) if digit * decade <= longest * 1.001)
    bar = pygame.Rect(0, 0, round(metres * scale), 2)
    bar.bottomright = surface.width - 14, surface.height - 11
    surface.fill(palette.INK, bar)
    for end in (bar.left, bar.right - 1):
        surface.fill(palette.INK, (end, bar.top - 4, 1, 4))
    text = label(f"{metres:g} m", 12, palette.INK)
    surface.blit(text, text.get_rect(midright=(bar.left, bar.top - 1)))
