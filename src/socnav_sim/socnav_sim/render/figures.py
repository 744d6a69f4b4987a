"""Sprites of people, robots and markers. Each faces +x, and its body has a radius of 1."""

import cmath
import math
from collections.abc import Callable, Hashable

import pygame

from socnav_sim.render import palette
from socnav_sim.render.palette import Colour
from socnav_sim.render.pen import Ink, Pen, mix

Figure = Callable[..., None]

HEADINGS = 72
CACHE_PIXELS = 16_000_000
GAZE_REACH = 4.0
STRIDE = 2  # walking poses on either side of the standing one


class Sprites:
    """A cache of drawn figures, by size, heading and `style`, the figure's own arguments."""

    def __init__(self) -> None:
        self._drawn: dict[Hashable, tuple[pygame.Surface, int]] = {}
        self._pixels = 0

    def get(
        self, figure: Figure, radius: float, yaw: float, *style: Hashable
    ) -> tuple[pygame.Surface, int]:
        """Return a figure whose body has `radius` pixels, and half the side of its square."""
        ratio = _SIZE_RATIOS.get(figure, 1.02)
        radius = ratio ** round(math.log(max(radius, 0.5), ratio))
        headings = HEADINGS if radius > 16 else HEADINGS // (2 if radius > 7 else 3)
        heading = round(yaw * headings / math.tau) % headings
        key = (figure, radius, heading, style)
        if key not in self._drawn:
            half = math.ceil(radius * _EXTENTS[figure]) + 1
            pen = Pen(2 * half, radius, 0, None)
            pen.place(0, heading * math.tau / headings)
            figure(pen, *style)
            if self._pixels > CACHE_PIXELS:
                self._drawn.clear()
                self._pixels = 0
            self._pixels += 4 * half * half
            self._drawn[key] = pen.surface(), half
        return self._drawn[key]


def body(pen: Pen, colour: Colour, stride: int, left_hand: float, right_hand: float) -> None:
    """Feet, arms and shoulders. Hands are held that far forward, and swing against the feet."""
    swing, sleeve = stride / STRIDE, mix(colour, palette.INK, 0.22)
    pen.disc(0, 1, (*colour, 46))
    for side, held in ((1, left_hand), (-1, right_hand)):
        pen.oval(0.1 + 0.6 * side * swing + 0.27j * side, 0.34, 0.17, palette.INK)
        shoulder = 0.76j * side
        hand = held - 0.55 * side * swing + (0.8 - 0.36 * held) * 1j * side
        pen.disc(hand, 0.17, palette.SKIN)
        for along in range(5):
            pen.disc(shoulder + (hand - shoulder) * along * 0.17, 0.21, sleeve)
    pen.oval(-0.04, 0.54, 0.95, sleeve)
    pen.oval(-0.02, 0.48, 0.88, colour)


def seat(pen: Pen) -> None:
    """A stool, and the thighs of whoever sits on it."""
    pen.box(-0.1, 0.85, 1.0, palette.POT, rounding=0.3)
    for side in (1j, -1j):
        pen.box(0.7 + 0.33 * side, 0.7, 0.26, palette.INK, rounding=0.24)


def head(pen: Pen) -> None:
    pen.disc(0.47, 0.11, palette.SKIN)
    pen.disc(0.1, 0.39, palette.SKIN)
    pen.oval(-0.04, 0.37, 0.41, palette.HAIR)


def gaze(pen: Pen, noticed: bool) -> None:
    """A beam that fades with distance: the middle of the field of view, not all of it."""
    colour, opacity = (palette.NOTICED, 170) if noticed else (palette.GAZE, 70)
    arc = [cmath.rect(GAZE_REACH, 0.11 * i) for i in range(-4, 5)]
    for band in range(1, 13):
        ink = (*colour, opacity * band // 12)
        pen.polygon([0, *(point * (13 - band) / 12 for point in arc)], ink)


def speech(pen: Pen) -> None:
    """A speech bubble above and to the right."""
    centre = 1.15 + 1.35j
    for grow, ink in ((max(0.06, pen.pixel), palette.GAZE), (0.0, palette.PAPER)):
        pen.box(centre, 0.72 + grow, 0.45 + grow, ink, rounding=0.4 + grow)
        pen.polygon((0.65 - grow + 1.1j, 0.55 + 0.6j - grow * (1 + 2j), 1.2 + grow + 1j), ink)
    for offset in (-0.36, 0.0, 0.36):
        pen.disc(centre + offset, 0.1, palette.INK)


def robot(pen: Pen, touching: bool) -> None:
    colour = palette.CONTACT if touching else palette.ROBOT
    if touching:
        spikes = (cmath.rect(1.3 + 0.7 * (i % 2), math.tau * i / 24) for i in range(24))
        pen.polygon(spikes, (*colour, 130))
    else:
        pen.disc(0, 1.55, (*colour, 44))
    pen.disc(0, 1.14, palette.PAPER)
    for side in (1j, -1j):
        pen.box(0.88 * side, 0.45, 0.2, palette.INK, rounding=0.12)
    pen.disc(0, 0.96, colour)
    pen.polygon((0.72, -0.42 + 0.5j, -0.16, -0.42 - 0.5j), palette.PAPER)


def goal(pen: Pen, reached: bool) -> None:
    pen.disc(0, 1, (*palette.GOAL, 150 if reached else 46))
    pen.ring(0, 1, 0.16, palette.GOAL)
    pen.disc(0, 0.3, palette.GOAL)


def dot(pen: Pen, ink: Ink) -> None:
    pen.disc(0, 1, ink)


def ring(pen: Pen, ink: Ink) -> None:
    pen.ring(0, 1, 0.16, ink)


# Sizes are rounded to powers of these ratios, so that zooming and mixed crowds reuse sprites.
_SIZE_RATIOS: dict[Figure, float] = {body: 1.1, head: 1.1, ring: 1.1, speech: 1.1, gaze: 1.35}
# How far each figure extends from its centre, in body radii.
_EXTENTS: dict[Figure, float] = {
    body: 1.5,
    seat: 1.6,
    head: 0.6,
    gaze: GAZE_REACH,
    speech: 2.0,
    robot: 2.0,
    goal: 1.0,
    dot: 1.0,
    ring: 1.0,
}
