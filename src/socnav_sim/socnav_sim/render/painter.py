"""Top-down pictures of a simulation, which need no display."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
import pygame
from numpy.typing import NDArray

from socnav_sim.engine.state import NONE, SITTING, TALKING, WORKING, Array
from socnav_sim.errors import UsageError
from socnav_sim.render import figures, palette
from socnav_sim.render.camera import Camera
from socnav_sim.render.canvas import Canvas
from socnav_sim.render.pen import label, mix
from socnav_sim.render.scenery import Scenery
from socnav_sim.simulation import Simulation
from socnav_sim.worlds import Worlds

LARGEST_SIDE = 16384
TRAIL_SECONDS = 0.2  # between the dots of a trail
HUMAN_TRAIL, ROBOT_TRAIL = 10, 150  # dots
LEAST_MARKER_RADIUS = 6.0  # pixels, so that a robot and its goal can be found on any floor
SCAN_TINT = mix(palette.PAPER, palette.SCAN, 0.09)

# The least radius in pixels at which a person gets a body, and then gaze, gait and a trail.
BODY_RADIUS, DETAIL_RADIUS = 4.0, 6.0
MOST_IN_DETAIL = 600  # more beams and trails than this only clutter the picture
STRIDES_PER_SECOND = 0.9
TURN_TO_SPEAK = 2.5  # seconds
GROUP_MARGIN = 1.6  # body radii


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
        self._history.add(time, steps, lag, humans, robots)

        people = CrowdPainter(canvas, humans, lag)
        active = np.flatnonzero(robots["active"]).tolist()
        canvas.clear_tints()
        returns = []
        if isinstance(sim, Simulation):  # other `Worlds` have neither lidar nor routes
            returns = [self._tint_scan(sim, world, i) for i in active]
        people.tint_groups()
        canvas.apply_tints()
        people.draw_trails(self._history.humans)
        trail = np.array(self._history.robots)[:, active].ravel()
        canvas.dots(trail, max(0.04 * camera.scale, 1.0), [(*palette.ROBOT, 60)])
        for robot in robots[active]:
            _draw_goal_and_route(canvas, sim, world, robot)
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
        x, y, turn = sim.state.robots["since_scan"][world, robot].tolist()  # it may be a held scan
        heading *= np.exp(-1j * turn)
        offset = complex(*lidar.position) - complex(x, y)
        origin = self._history.scan_origins[robot] + heading * offset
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

    def add(self, time: float, step: int, lag: float, humans: Array, robots: Array) -> None:
        self.time = time
        if step != self._step:
            # A scan stays where it was taken while the robot drives on through the step.
            self._step = step
            self.scan_origins = _positions(robots, -lag)
            self.scan_yaws = robots["yaw"] - lag * robots["yaw_rate"]
        if (dot := int(time / TRAIL_SECONDS + 1e-6)) != self._dot:
            self._dot = dot
            self.humans.append(np.where(humans["active"], _positions(humans, lag), np.nan))
            self.robots.append(_positions(robots))


def _draw_goal_and_route(canvas: Canvas, sim: Worlds, world: int, robot: Array) -> None:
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
        radius = max(float(robot["goal_radius"]) * scale, LEAST_MARKER_RADIUS)
        canvas.stamp(figures.goal, complex(*goal), radius, 0.0, bool(robot["arrived"]))


def _draw_robot(canvas: Canvas, robot: Array) -> None:
    at, radius = complex(robot["x"], robot["y"]), float(robot["radius"])
    if canvas.camera.sees(at.real, at.imag, margin=2 * radius):
        radius = max(radius * canvas.camera.scale, LEAST_MARKER_RADIUS)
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


class CrowdPainter:
    """The people of one world who are in view, `lag` seconds after they last moved."""

    def __init__(self, canvas: Canvas, humans: Array, lag: float) -> None:
        self._canvas = canvas
        everyone = _positions(humans, lag)
        self._ids = np.flatnonzero(
            humans["active"] & canvas.camera.sees(everyone.real, everyone.imag, margin=3.0)
        )
        self._at = everyone[self._ids]
        self._humans, self._lag = humans, lag
        self._radii = self._field("radius") * canvas.camera.scale
        self._radius = float(self._radii.mean()) if len(self._ids) else 0.0
        self._detailed = self._radius >= DETAIL_RADIUS and len(self._ids) <= MOST_IN_DETAIL

    def tint_groups(self) -> None:
        """Colour the ground that each group encloses."""
        if self._radius < BODY_RADIUS:
            return
        tints, margin = self._canvas.tints, GROUP_MARGIN * self._radius
        for group, members in self._groups().items():
            colour = mix(palette.PAPER, palette.group_colour(group), 0.22)
            points = self._canvas.pixels(self._at[members]) @ (1, 1j)
            ring = points[np.argsort(np.angle(points - points.mean()))].tolist()
            outline = []
            for start, end in zip(ring, ring[1:] + ring[:1], strict=True):
                pygame.draw.aacircle(tints, colour, (start.real, start.imag), margin)
                outward = -1j * (end - start) * (margin - 1) / max(abs(end - start), 1e-6)
                outline += [(p.real, p.imag) for p in (start + outward, end + outward)]
            if len(ring) > 1:
                self._canvas.tint(outline, colour)

    def draw_trails(self, trail: Sequence[Array]) -> None:
        """Dot the places where people were, given oldest first."""
        if not self._detailed:
            return
        for order, places in enumerate(trail, start=1):
            known = self._ids < len(places)
            ids = self._ids[known]
            moved = abs(places[ids] - self._at[known]) > 0.2
            inks = [(*colour, 130 * order // len(trail)) for colour in palette.PEOPLE]
            ids = ids[moved]
            self._canvas.dots(places[ids], 0.17 * self._radius, inks, ids % len(inks))

    def draw(self, time: float) -> None:
        if self._radius < BODY_RADIUS:
            choice = self._ids % len(palette.PEOPLE)
            self._canvas.dots(self._at, self._radius, palette.PEOPLE, choice)
            return
        stamp, turned = self._canvas.stamp, self._field("yaw_rate") * self._lag
        places, radii = self._at.tolist(), self._radii.tolist()
        gazes = (self._field("gaze") + turned).tolist()
        noticing = self._field("notices_robot").tolist()
        for at, radius, gaze, noticed in zip(places, radii, gazes, noticing, strict=True):
            if self._detailed:
                stamp(figures.gaze, at, radius, gaze, noticed)
            if noticed:
                stamp(figures.ring, at, 1.2 * radius, 0.0, palette.NOTICED)
        speakers = self._speakers(time)
        yaws, strides = (self._field("yaw") + turned).tolist(), self._strides(time)
        working = (self._field("activity") == WORKING).tolist()
        for i in np.flatnonzero(self._field("activity") == SITTING).tolist():
            stamp(figures.seat, places[i], radii[i], yaws[i])
        for i, person in enumerate(self._ids.tolist()):
            hands = (1.1, 1.1) if working[i] else (0.15, 0.85 if i in speakers else 0.15)
            colour = palette.person_colour(person)
            stamp(figures.body, places[i], radii[i], yaws[i], colour, strides[i], *hands)
            stamp(figures.head, places[i], radii[i], gazes[i])
        for i in speakers:
            stamp(figures.speech, places[i], radii[i], 0.0)

    def _field(self, name: str) -> Array:
        return self._humans[name][self._ids]

    def _groups(self) -> dict[int, list[int]]:
        groups = self._field("group")
        members: dict[int, list[int]] = {}
        for i in np.flatnonzero(groups != NONE).tolist():
            members.setdefault(int(groups[i]), []).append(i)
        return members

    def _speakers(self, time: float) -> set[int]:
        """One person from each conversation, in turn. The engine knows only that they talk."""
        talking = self._field("activity") == TALKING
        circles = ([i for i in members if talking[i]] for members in self._groups().values())
        turn = int(time / TURN_TO_SPEAK)
        return {circle[turn % len(circle)] for circle in circles if len(circle) > 1}

    def _strides(self, time: float) -> list[int]:
        amplitude = np.minimum(np.hypot(self._field("vx"), self._field("vy")), 1.0) * self._detailed
        swing = amplitude * np.sin(math.tau * STRIDES_PER_SECOND * time + self._ids)
        return np.rint(figures.STRIDE * swing).astype(int).tolist()


def _positions(bodies: Array, lag: float = 0.0) -> Array:
    """Return x + iy for people or robots, `lag` seconds on at their present velocity."""
    return (bodies["x"] + lag * bodies["vx"]) + 1j * (bodies["y"] + lag * bodies["vy"])
