"""A map's outline, drawn as a band of wall around the floor with nothing beyond it."""

import math

import numpy as np
import pygame
from PIL import Image, ImageDraw, ImageFilter

from socnav_sim.engine.state import Array
from socnav_sim.render import palette

SAMPLES = 2  # along each side of a pixel
THICKNESS = 0.1  # metres
LEAST_PIXELS, MOST_PIXELS = 1.5, 7.0  # of that thickness
_JOINED = 5e-3  # metres


class OutlinePainter:
    """Rings of wall pieces with no width. The first holds the floor, and the rest are holes."""

    def __init__(self, pieces: Array) -> None:
        middles = pieces["x"].astype(float) + 1j * pieces["y"]
        halves = pieces["length"] / 2 * np.exp(1j * pieces["yaw"].astype(float))
        self._corners = middles - halves
        self._begins = np.append(True, abs(self._corners[1:] - (middles + halves)[:-1]) > _JOINED)
        self._rings = np.cumsum(self._begins)
        self._ends = self._begins | np.roll(self._begins, -1)

    def cover(self, tile: pygame.Surface, centre: complex, scale: float) -> None:
        """Paint over whatever is not floor on a square tile, given the point in its middle."""
        thickness = round(min(max(THICKNESS * scale, LEAST_PIXELS), MOST_PIXELS) * SAMPLES)
        margin = math.ceil(thickness / SAMPLES)
        side = (tile.width + 2 * margin) * SAMPLES
        floor = self._floor(side, (self._corners - centre).conj() * (scale * SAMPLES))
        least, most = floor.getextrema()
        if least == 255:
            return
        if most == 0:
            tile.fill(palette.OUTSIDE)
            return
        near = floor.filter(ImageFilter.BoxBlur(thickness)).point([0] + [255] * 255)
        cover = Image.new("RGB", (side // SAMPLES,) * 2, palette.OUTSIDE)
        cover.paste(palette.WALL, mask=near.reduce(SAMPLES))
        cover.putalpha(floor.reduce(SAMPLES).point(list(range(255, -1, -1))))
        tile.blit(pygame.image.frombytes(cover.tobytes(), cover.size, "RGBA"), (-margin, -margin))

    def _floor(self, side: int, offsets: Array) -> Image.Image:
        """Return a mask of the floor, given each corner in samples from its middle."""
        # The eight regions around the mask are convex, so a run of corners within one of them can
        # be cut short, and a ring within one left out, without changing the picture.
        region = sum(
            weight * np.sign(axis) * (abs(axis) > side / 2)
            for weight, axis in ((1, offsets.real), (3, offsets.imag))
        )
        telling = (region == 0) | ((region != np.roll(region, 1)) & ~self._begins)
        in_view = np.bincount(self._rings, telling)[self._rings] > 0
        kept = in_view & (telling | np.roll(telling, -1) | self._ends)
        rings, points = self._rings[kept], offsets[kept] + (side - 1) / 2 * (1 + 1j)
        coordinates = np.rint(points.view(float)).tolist()
        firsts = np.flatnonzero(np.diff(rings, prepend=0)).tolist()

        mask = Image.new("L", (side, side))
        draw = ImageDraw.Draw(mask)
        for first, end in zip(firsts, [*firsts[1:], len(rings)], strict=False):
            if end - first > 1:
                draw.polygon(coordinates[2 * first : 2 * end], 255 if rings[first] == 1 else 0)
        return mask
