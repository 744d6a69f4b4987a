"""Smooth shapes in metres and text, drawn by Pillow and handed to pygame."""

import cmath
import math
from collections.abc import Iterable
from functools import lru_cache

import pygame
from PIL import Image, ImageDraw, ImageFont

from socnav_sim.render.palette import Colour

Ink = tuple[int, ...]  # a colour, perhaps with opacity

SAMPLES = 3  # along each side of a pixel
_CIRCLE = [cmath.rect(1, math.tau * i / 32) for i in range(32)]


def mix(colour: Colour, other: Colour, share: float) -> Colour:
    """Return `colour` blended with a share of `other`."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(colour, other, strict=True))
    return red, green, blue


class Pen:
    """Draws on a square of `side` pixels. A point is the complex number x + iy, in metres.

    With a background, translucent ink blends with what is there; without, it replaces it.
    """

    def __init__(self, side: int, scale: float, centre: complex, background: Colour | None) -> None:
        size = (side * SAMPLES, side * SAMPLES)
        self._image = Image.new("RGB" if background else "RGBA", size, background or 0)
        self._draw = ImageDraw.Draw(self._image, "RGBA")
        self._scale = scale * SAMPLES
        self._corner = centre + complex(-side, side) / 2 / scale
        self.pixel = 1 / scale
        self.place(0, 0.0)

    def place(self, origin: complex, yaw: float) -> None:
        """Set the frame in which later shapes are given."""
        self._origin = (origin - self._corner) * self._scale
        self._turn = cmath.rect(self._scale, yaw)

    def polygon(self, points: Iterable[complex], ink: Ink) -> None:
        placed = (self._origin + point * self._turn for point in points)
        self._draw.polygon([(point.real, -point.imag) for point in placed], ink)

    def disc(self, centre: complex, radius: float, ink: Ink) -> None:
        self._draw.ellipse(self._square(centre, radius), ink)

    def ring(self, centre: complex, radius: float, width: float, ink: Ink) -> None:
        samples = max(round(width * self._scale), SAMPLES)
        self._draw.ellipse(self._square(centre, radius), outline=ink, width=samples)

    def oval(self, centre: complex, half_x: float, half_y: float, ink: Ink) -> None:
        self.polygon((centre + complex(p.real * half_x, p.imag * half_y) for p in _CIRCLE), ink)

    def box(
        self, centre: complex, half_x: float, half_y: float, ink: Ink, rounding: float = 0.0
    ) -> None:
        rounding = min(rounding, half_x, half_y)
        x, y = half_x - rounding, half_y - rounding
        corners = (complex(x, y), complex(-x, y), complex(-x, -y), complex(x, -y))
        turns = range(0, 9, 2) if rounding else (0,)
        self.polygon(
            (
                centre + corner + rounding * _CIRCLE[(8 * quarter + turn) % 32]
                for quarter, corner in enumerate(corners)
                for turn in turns
            ),
            ink,
        )

    def surface(self) -> pygame.Surface:
        return _surface(self._image.reduce(SAMPLES))

    def _square(self, centre: complex, radius: float) -> tuple[float, float, float, float]:
        point, reach = self._origin + centre * self._turn, radius * self._scale
        return point.real - reach, -point.imag - reach, point.real + reach, -point.imag + reach


@lru_cache(maxsize=64)
def label(text: str, size: int, ink: Ink, paper: Ink = (0, 0, 0, 0)) -> pygame.Surface:
    """Return a line of text on a rounded plate."""
    font = ImageFont.load_default(size)
    width, height = math.ceil(font.getlength(text)) + 3 * size // 2, 2 * size
    plate = Image.new("RGBA", (width * SAMPLES, height * SAMPLES))
    ImageDraw.Draw(plate).rounded_rectangle((0, 0, *plate.size), size * SAMPLES // 2, paper)
    image = plate.reduce(SAMPLES)
    ImageDraw.Draw(image).text((width // 2, height // 2), text, ink, font, anchor="mm")
    return _surface(image)


def _surface(image: Image.Image) -> pygame.Surface:
    """Convert to the canvas's pixel format, since pygame is several times slower across two."""
    if image.mode == "RGBA":
        return pygame.image.frombytes(image.tobytes("raw", "BGRA"), image.size, "BGRA")
    surface = pygame.Surface(image.size, depth=32)
    surface.blit(pygame.image.frombytes(image.tobytes(), image.size, "RGB"))
    return surface
