"""A drawing surface with coordinates in metres."""

from collections.abc import Hashable, Sequence

import numpy as np
import pygame

from socnav_sim.engine.state import Array
from socnav_sim.render import figures, palette
from socnav_sim.render.camera import Camera
from socnav_sim.render.pen import Ink

SPECK_RADIUS = 1.5  # pixels; a smaller dot is drawn as a plain square


class Canvas:
    """Puts figures and dots where a camera sees them. A point is the complex number x + iy."""

    def __init__(self, camera: Camera, sprites: figures.Sprites) -> None:
        self.camera = camera
        self.surface = pygame.Surface((camera.width, camera.height), depth=32)
        # Tints gather here and then multiply the picture, so that walls stay dark under them.
        self.tints = self.surface.copy()
        self._sprites = sprites

    def pixels(self, points: Array) -> Array:
        """Return the column and row of each point, of shape (points, 2)."""
        return np.stack(self.camera.to_pixels(points.real, points.imag), axis=-1)

    def stamp(
        self, figure: figures.Figure, at: complex, radius: float, yaw: float, *style: Hashable
    ) -> None:
        """Draw a figure whose body has `radius` pixels."""
        sprite, half = self._sprites.get(figure, radius, yaw, *style)
        column, row = self.camera.to_pixels(at.real, at.imag)
        self.surface.blit(sprite, (round(column) - half, round(row) - half))

    def dots(self, points: Array, radius: float, inks: Sequence[Ink], choice: Array = 0) -> None:
        """Draw dots of `radius` pixels, each in the ink that `choice` indexes."""
        seen = self.camera.sees(points.real, points.imag, radius / self.camera.scale)
        pixels, choice = self.pixels(points[seen]), np.broadcast_to(choice, seen.shape)[seen]
        if radius < SPECK_RADIUS and len(inks[0]) == 3:
            self._specks(pixels, max(round(2 * radius), 1), inks, choice)
            return
        sprites, halves = zip(
            *(self._sprites.get(figures.dot, radius, 0.0, ink) for ink in inks), strict=True
        )
        corners = (np.rint(pixels).astype(int) - halves[0]).tolist()
        self.surface.fblits(zip(map(sprites.__getitem__, choice.tolist()), corners, strict=True))

    def _specks(self, pixels: Array, side: int, inks: Sequence[Ink], choice: Array) -> None:
        corners = np.rint(pixels - side / 2).astype(int)
        columns = corners[:, 0].clip(0, max(self.camera.width - side, 0))
        rows = corners[:, 1].clip(0, max(self.camera.height - side, 0))
        colours = np.array([self.surface.map_rgb(ink) for ink in inks], np.uint32)[choice]
        picture = pygame.surfarray.pixels2d(self.surface)
        for right in range(min(side, self.camera.width)):
            for down in range(min(side, self.camera.height)):
                picture[columns + right, rows + down] = colours

    def clear_tints(self) -> None:
        self.tints.fill(palette.PAPER)

    def tint(self, outline: Sequence[Sequence[float]], colour: palette.Colour) -> None:
        """Tint a polygon that is given in pixels."""
        pygame.draw.aalines(self.tints, colour, True, outline)
        pygame.draw.polygon(self.tints, colour, outline)

    def apply_tints(self) -> None:
        self.surface.blit(self.tints, special_flags=pygame.BLEND_RGB_MULT)
