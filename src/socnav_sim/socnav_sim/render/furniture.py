"""Walls and furniture from above. Each piece is drawn in its own frame, with its front to -y."""

import cmath
import math
from itertools import product

from socnav_sim.engine import state
from socnav_sim.engine.layout.obstacles import LEG_INSET, LEG_RADIUS
from socnav_sim.engine.state import Array
from socnav_sim.render import palette
from socnav_sim.render.pen import Pen, mix

OVERHANG = 0.13  # metres, at most, by which a drawing reaches beyond its piece
_SHADOW = (*palette.INK, 30)
_SHADOW_OFFSET = 0.04 - 0.05j
_ROUNDING = 0.06  # metres
_FIELDS = ["x", "y", "yaw", "length", "width", "round", "unmapped", "overhead"]


def draw_obstacles(pen: Pen, obstacles: Array) -> None:
    """Draw OBSTACLE records. Dots surround one that is not on the robot's map."""
    for kind, draw in _DRAWINGS.items():
        for row in obstacles[obstacles["kind"] == kind][_FIELDS].tolist():
            x, y, yaw, length, width, is_round, unmapped, overhead = row
            half_x, half_y = max(length, pen.pixel) / 2, max(width, pen.pixel) / 2
            pen.place(complex(x, y) + _SHADOW_OFFSET, yaw)
            if is_round:
                pen.disc(0, half_x, _SHADOW)
            elif kind not in (state.LAPTOP, state.WALL, state.LEDGE):
                pen.box(0, half_x, half_y, _SHADOW, _ROUNDING)
            pen.place(complex(x, y), yaw)
            draw(pen, half_x, half_y)
            if overhead:
                _legs(pen, half_x, half_y)
            if unmapped:
                _dots_around(pen, half_x + 0.07, half_y + 0.07, is_round)


def _legs(pen: Pen, half_x: float, half_y: float) -> None:
    for i, j in product((-1, 1), repeat=2):
        place = complex(i * (half_x - LEG_INSET), j * (half_y - LEG_INSET))
        pen.disc(place, max(float(LEG_RADIUS), pen.pixel), palette.INK)


def _dots_around(pen: Pen, half_x: float, half_y: float, is_round: bool) -> None:
    count = 4 * min(math.ceil((half_x + half_y) / 0.15), 100)
    for i in range(count):
        way = cmath.rect(1, math.tau * i / count)
        way /= 1 if is_round else max(abs(way.real), abs(way.imag))
        pen.disc(complex(way.real * half_x, way.imag * half_y), 0.022, palette.INK)


def _framed(
    pen: Pen, half_x: float, half_y: float, colour: palette.Colour, rounding: float = 0.0
) -> None:
    pen.box(0, half_x, half_y, mix(colour, palette.HAIR, 0.2), rounding)
    rim = min(0.03, half_x / 2, half_y / 2)
    pen.box(0, half_x - rim, half_y - rim, colour, rounding)


def _wall(pen: Pen, half_x: float, half_y: float) -> None:
    pen.box(0, half_x, half_y, palette.WALL)


def _table(pen: Pen, half_x: float, half_y: float) -> None:
    _framed(pen, half_x, half_y, palette.TABLE, _ROUNDING)


def _laptop(pen: Pen, half_x: float, half_y: float) -> None:
    pen.box(0, half_x, half_y, palette.LAPTOP, rounding=0.02)
    pen.box(0.5j * half_y, 0.85 * half_x, 0.3 * half_y, palette.SCREEN)
    pen.box(-0.4j * half_y, 0.75 * half_x, 0.3 * half_y, mix(palette.LAPTOP, palette.PAPER, 0.3))


def _plant(pen: Pen, radius: float, _half_y: float) -> None:
    pen.disc(0, 0.72 * radius, palette.POT)
    leaf = (0, 0.4 + 0.17j, 0.6 + 0.19j, 0.8 + 0.13j, 1, 0.8 - 0.13j, 0.6 - 0.19j, 0.4 - 0.17j)
    dark, light = mix(palette.PLANT, palette.INK, 0.25), mix(palette.PLANT, palette.PAPER, 0.3)
    for size, twist, colour in ((1.08, 0.0, dark), (0.95, 0.5, palette.PLANT), (0.5, 0.0, light)):
        for i in range(7):
            direction = cmath.rect(size * radius, math.tau * (i + twist) / 7)
            pen.polygon((point * direction for point in leaf), colour)


def _chair(pen: Pen, half_x: float, half_y: float) -> None:
    pen.box(0, half_x, half_y, palette.CHAIR, _ROUNDING)
    pen.box(0.75j * half_y, half_x, 0.25 * half_y, mix(palette.CHAIR, palette.HAIR, 0.6), 0.03)


def _bin(pen: Pen, radius: float, _half_y: float) -> None:
    pen.disc(0, radius, palette.BIN)
    pen.disc(0, 0.7 * radius, mix(palette.BIN, palette.INK, 0.5))


def _box(pen: Pen, half_x: float, half_y: float) -> None:
    _framed(pen, half_x, half_y, palette.BOX)
    pen.box(0, half_x, 0.15 * half_y, mix(palette.BOX, palette.PAPER, 0.5))


def _shelf(pen: Pen, half_x: float, half_y: float) -> None:
    _framed(pen, half_x, half_y, palette.SHELF)
    bays = max(round(2 * half_x / max(0.9, 2 * half_y)), 1)
    for i in range(1, bays):
        pen.box(half_x * (2 * i / bays - 1), 0.02, half_y, mix(palette.SHELF, palette.HAIR, 0.4))


def _sofa(pen: Pen, half_x: float, half_y: float) -> None:
    pen.box(0, half_x, half_y, mix(palette.SOFA, palette.INK, 0.25), 0.1)
    for side in (-1, 1):
        centre = complex(0.42 * side * half_x, -0.22 * half_y)
        pen.box(centre, 0.4 * half_x, 0.72 * half_y, palette.SOFA, _ROUNDING)


def _bed(pen: Pen, half_x: float, half_y: float) -> None:
    _framed(pen, half_x, half_y, palette.BED, _ROUNDING)
    pen.box(0.72j * half_y, 0.8 * half_x, 0.16 * half_y, palette.PAPER, _ROUNDING)


_DRAWINGS = {  # from the lowest to the highest
    state.BED: _bed,
    state.SOFA: _sofa,
    state.BOX: _box,
    state.BIN: _bin,
    state.CHAIR: _chair,
    state.TABLE: _table,
    state.LAPTOP: _laptop,
    state.PLANT: _plant,
    state.SHELF: _shelf,
    state.LEDGE: _wall,
    state.WALL: _wall,
}
