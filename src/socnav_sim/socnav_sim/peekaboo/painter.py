"""Top-down pictures of a game, which need no display. What is drawn is what collides."""

import cmath

import numpy as np
import pygame
from numpy.typing import NDArray

from socnav_sim.engine.state import Record
from socnav_sim.peekaboo.game import Game
from socnav_sim.peekaboo.state import ENDINGS, JUMP_HEIGHT, LOW_WALL, PLAYING, RADIUS, STEP_SECONDS
from socnav_sim.render import palette
from socnav_sim.render.camera import Camera
from socnav_sim.render.palette import Colour
from socnav_sim.render.pen import Pen, label, mix

# No teal, in which a passive agent would pass for a goal.
TEAMS = (palette.ROBOT, *(palette.PEOPLE[i] for i in (0, 4, 5, 7, 6, 2, 3)))
MOVABLE: Colour = (176, 72, 156)
LOW = mix(palette.WALL, palette.FLOOR, 0.68)
COMPLETED = palette.NOTICED
MARGIN = 0.06  # of the picture's side, above and below the floor, for text


def team_colour(team: int) -> Colour:
    return TEAMS[team]


def _wall_colour(wall: Record) -> Colour:
    if wall["movable"]:
        return mix(MOVABLE, palette.PAPER, 0.5) if wall["unlocked"] else MOVABLE
    return LOW if wall["height"] <= LOW_WALL else palette.WALL


class GamePainter:
    """Paints one world of a game on a square, with x to the right and y up.

    >>> GamePainter(320).paint(Game("hurdles")).shape
    (320, 320, 3)
    """

    def __init__(self, side: int = 640) -> None:
        self.side = side
        self._backdrop: tuple[Game, pygame.Surface] | None = None

    def paint(self, game: Game, world: int = 0) -> NDArray[np.uint8]:
        """Return a new RGB array of shape (side, side, 3)."""
        pixels = bytearray(pygame.image.tobytes(self.draw(game, world), "RGB"))
        return np.frombuffer(pixels, np.uint8).reshape(self.side, self.side, 3)

    def camera(self, game: Game) -> Camera:
        """Return the view that shows the whole floor."""
        scale = self.side * (0.5 - MARGIN) / max(game.bounds)
        return Camera(self.side, self.side, scale=scale)

    def draw(self, game: Game, world: int = 0, chosen: int | None = None) -> pygame.Surface:
        """Return the same picture as a surface. With an agent chosen, only it shows its rays."""
        camera, state = self.camera(game), game.state
        if self._backdrop is None or self._backdrop[0] is not game:
            self._backdrop = game, _backdrop(game, camera)
        surface = self._backdrop[1].copy()
        agents, walls = state.agents[world], state.walls[world]
        for index, ranges in enumerate(game.ranges(world)):
            if chosen in (None, index):
                _draw_rays(surface, camera, game, agents[index], ranges)
        for wall in walls[walls["movable"]]:
            pen = _pen(camera, float(wall["half_length"] + wall["half_width"]))
            _draw_wall(pen, wall, 0)
            _stamp(surface, camera, pen, wall)
        for goal in state.goals[world]:
            pen = _pen(camera, RADIUS)
            _draw_goal(pen, goal, game.competitive)
            _stamp(surface, camera, pen, goal)
        for index, agent in enumerate(agents):
            pen = _pen(camera, 2 * RADIUS)
            _draw_agent(pen, agent, index == chosen)
            _stamp(surface, camera, pen, agent)
        surface.blit(
            label(_status(game, world), max(self.side // 50, 9), palette.INK, palette.PLATE), (4, 4)
        )
        return surface


def _place(thing: Record) -> complex:
    return complex(thing["x"], thing["y"])


def _pen(camera: Camera, reach: float) -> Pen:
    return Pen(2 * int(reach * camera.scale) + 4, camera.scale, 0, None)


def _stamp(surface: pygame.Surface, camera: Camera, pen: Pen, thing: Record) -> None:
    sprite = pen.surface()
    column, row = camera.to_pixels(float(thing["x"]), float(thing["y"]))
    surface.blit(sprite, sprite.get_rect(center=(round(column), round(row))))


def _backdrop(game: Game, camera: Camera) -> pygame.Surface:
    pen, rules = Pen(camera.width, camera.scale, 0, palette.OUTSIDE), game.arena.rules[0]
    if rules["barriers"]:
        pen.box(0, *game.bounds[2:], palette.INK)
    pen.box(0, float(rules["half_x"]), float(rules["half_y"]), palette.FLOOR)
    walls = game.arena.walls
    for wall in np.sort(walls[~walls["movable"]], order="height"):
        _draw_wall(pen, wall, _place(wall))
    return pen.surface()


def _draw_wall(pen: Pen, wall: Record, centre: complex) -> None:
    pen.place(centre, cmath.phase(complex(wall["cos"], wall["sin"])))
    length, width = float(wall["half_length"]), float(wall["half_width"])
    pen.box(0, length, width, _wall_colour(wall))
    if wall["movable"] and not wall["unlocked"]:
        pen.disc(0, 0.45 * width, palette.PAPER)  # a keyhole


def _draw_goal(pen: Pen, goal: Record, competitive: bool) -> None:
    radius = float(RADIUS)
    if goal["completed"]:
        colour = team_colour(goal["team"]) if competitive else COMPLETED
        star = (cmath.rect(radius * (1, 0.5)[i % 2], cmath.pi * (i / 5 + 0.5)) for i in range(10))
        pen.polygon(star, colour)
    else:
        pen.ring(0, radius, 0.3 * radius, palette.GOAL)
        pen.disc(0, 0.35 * radius, palette.GOAL)


def _draw_agent(pen: Pen, agent: Record, chosen: bool) -> None:
    """An active agent is filled and a passive one hollow. In the air it looks larger."""
    radius = float(RADIUS) * min(max(1 + 0.3 * float(agent["z"] / JUMP_HEIGHT), 0.4), 1.4)
    colour = team_colour(agent["team"])
    pen.place(0, float(agent["yaw"]))
    if chosen:
        pen.ring(0, 1.35 * radius, 0.15 * radius, palette.NOTICED)
    pen.disc(0, radius, colour)
    if not agent["active"]:
        pen.disc(0, 0.75 * radius, palette.PAPER)
    arrow = (0.68, -0.4 + 0.45j, -0.15, -0.4 - 0.45j)
    pen.polygon((radius * p for p in arrow), palette.PAPER if agent["active"] else colour)


def _draw_rays(
    surface: pygame.Surface, camera: Camera, game: Game, agent: Record, ranges: NDArray[np.float32]
) -> None:
    lengths = np.minimum(ranges, game.settings.ray_length)
    ends = _place(agent) + lengths * np.exp(1j * (game.ray_angles + agent["yaw"]))
    start = camera.to_pixels(float(agent["x"]), float(agent["y"]))
    colour = mix(team_colour(agent["team"]), palette.FLOOR, 0.7)
    for end in zip(*camera.to_pixels(ends.real, ends.imag), strict=True):
        pygame.draw.aaline(surface, colour, start, end)
        pygame.draw.aacircle(surface, colour, end, 2)


def _status(game: Game, world: int) -> str:
    episode, scores = game.state.episodes[world], game.scores(world)
    if game.competitive:
        tally = " : ".join(map(str, scores.values()))
    else:
        tally = f"{scores[0]} of {game.goals.shape[1]} goals"
    parts = [game.map.name[-40:], f"{episode['steps'] * STEP_SECONDS:.0f} s", tally]
    if episode["ending"] != PLAYING:
        parts.append(ENDINGS[episode["ending"]].replace("_", " "))
    return "     ".join(parts)
