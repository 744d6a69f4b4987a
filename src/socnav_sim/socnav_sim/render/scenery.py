"""Floor, walls and furniture, kept as tiles so that a moving view redraws only its new edge."""

import math
from itertools import product

import numpy as np
import pygame
from PIL import Image, ImageDraw, ImageFilter

from socnav_sim.engine.state import Array
from socnav_sim.render import palette
from socnav_sim.render.camera import Box, Camera
from socnav_sim.render.furniture import OVERHANG, draw_obstacles
from socnav_sim.render.pen import Pen
from socnav_sim.worlds import Worlds

TILE = 192  # pixels
SPARE_TILES = 128  # kept beyond those in view
GRID_PIXELS = 14  # the least distance between grid lines
# A draft enlarges tiles by at most the first factor. Beyond it, it paints new ones for the second.
MOST_STRETCH, DRAFT_STRETCH = 3.0, 2.0
_GRID_FIELDS = ["grid_x", "grid_y", "cell_size", "columns", "rows"]

SAMPLES = 2  # along each side of a pixel, for a map's outline
THICKNESS = 0.1  # metres, of the wall that is drawn along it
LEAST_PIXELS, MOST_PIXELS = 1.5, 7.0  # of that thickness
_JOINED = 5e-3  # metres


class Scenery:
    """Draws the static part of a world."""

    def __init__(self) -> None:
        self._scale = 0.0  # of the tiles
        self._areas: list[tuple[Box, palette.Colour]] = []
        self._tiles: dict[tuple[int, int], pygame.Surface] = {}
        self._fields: list[bytes] = []
        self._solids: Array = None
        self._outline: OutlinePainter | None = None
        self._fixed_map: Array = None  # the PLAN of a map, whose many walls are read only once

    def draw(
        self, canvas: pygame.Surface, camera: Camera, sim: Worlds, world: int, draft: bool
    ) -> None:
        """Fill the canvas. A draft stretches the tiles of a somewhat smaller scale."""
        self._read(sim, world)
        if camera.scale != self._scale:
            if not draft:
                self._set_scale(camera.scale)
            elif not self._scale < camera.scale <= MOST_STRETCH * self._scale:
                self._set_scale(camera.scale / DRAFT_STRETCH)
        if camera.scale == self._scale:
            self._lay_tiles(canvas, *camera.origin)
            return
        stretch, origin = camera.scale / self._scale, np.array(camera.origin)
        first, last = np.floor(-origin / stretch), np.ceil((canvas.size - origin) / stretch)
        floor = pygame.Surface(last - first, depth=32)
        self._lay_tiles(floor, *map(int, -first))
        corner, far_corner = np.rint(first * stretch), np.rint(last * stretch)
        canvas.blit(pygame.transform.smoothscale(floor, far_corner - corner), origin + corner)

    def _set_scale(self, scale: float) -> None:
        self._scale = scale
        self._tiles.clear()

    def _lay_tiles(self, surface: pygame.Surface, left: int, top: int) -> None:
        """Cover a surface on which the world's origin lies at that pixel."""
        columns = range(-left // TILE, (surface.width - 1 - left) // TILE + 1)
        rows = range(-top // TILE, (surface.height - 1 - top) // TILE + 1)
        for column, row in product(columns, rows):
            tile = self._tiles.pop((column, row), None)
            if tile is None:
                centre = complex(column + 0.5, -row - 0.5) * TILE / self._scale
                tile = _tile(centre, self._scale, self._areas, self._solids)
                if self._outline is not None:
                    self._outline.cover(tile, centre, self._scale)
            self._tiles[column, row] = tile
            surface.blit(tile, (left + column * TILE, top + row * TILE))
        while len(self._tiles) > len(columns) * len(rows) + SPARE_TILES:
            del self._tiles[next(iter(self._tiles))]

    def _read(self, sim: Worlds, world: int) -> None:
        plans = sim.state.layouts.plan
        plan = plans[min(world, len(sim.state.layouts.obstacles) - 1)]
        floor = sim.bounds(world)
        if plan["outlined"]:  # a map's narrow spurs reach beyond its bounds
            x, y, cell, columns, rows = plan[_GRID_FIELDS].tolist()
            floor = x, y, x + columns * cell, y + rows * cell
        areas = [
            (floor, palette.FLOOR),
            (tuple(plan["corridor"].tolist()), palette.CORRIDOR),
            (tuple(plan["notch"].tolist()), palette.OUTSIDE),
        ]
        if areas != self._areas:
            self._areas = areas
            self._tiles.clear()
        if plans is not self._fixed_map:
            self._read_obstacles(np.asarray(sim.obstacles(world)))
            self._fixed_map = plans if plan["shared"] and plan["outlined"] else None

    def _read_obstacles(self, obstacles: Array) -> None:
        # Field by field, as the padding between fields is not copied with them.
        fields = [obstacles[name].tobytes() for name in obstacles.dtype.names]
        if fields != self._fields:
            thin = obstacles["width"] == 0
            self._fields, self._solids = fields, obstacles[~thin]
            self._outline = OutlinePainter(obstacles[thin]) if thin.any() else None
            self._tiles.clear()


def _tile(
    centre: complex, scale: float, areas: list[tuple[Box, palette.Colour]], obstacles: Array
) -> pygame.Surface:
    reach = (TILE / 2 + 2) / scale
    view = (centre.real - reach, centre.imag - reach, centre.real + reach, centre.imag + reach)
    floor, corridor, notch = ((_overlap(view, box), colour) for box, colour in areas)
    near = _within(obstacles, centre, reach + OVERHANG)
    if floor[0] is None and not len(near):
        blank = pygame.Surface((TILE, TILE), depth=32)
        blank.fill(palette.OUTSIDE)
        return blank
    pen = Pen(TILE, scale, centre, palette.OUTSIDE)
    _fill(pen, *floor)
    _fill(pen, *corridor)
    if floor[0] is not None:
        _grid(pen, floor[0])
    _fill(pen, *notch)
    draw_obstacles(pen, near)
    return pen.surface()


def _overlap(a: Box, b: Box) -> Box | None:
    box = max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
    return box if box[0] < box[2] and box[1] < box[3] else None


def _within(obstacles: Array, centre: complex, reach: float) -> Array:
    cos, sin = abs(np.cos(obstacles["yaw"])), abs(np.sin(obstacles["yaw"]))
    half_x, half_y = obstacles["length"] / 2, obstacles["width"] / 2
    return obstacles[
        (abs(obstacles["x"] - centre.real) <= reach + cos * half_x + sin * half_y)
        & (abs(obstacles["y"] - centre.imag) <= reach + sin * half_x + cos * half_y)
    ]


def _fill(pen: Pen, box: Box | None, colour: palette.Colour) -> None:
    if box is not None:
        low, high = complex(*box[:2]), complex(*box[2:])
        pen.box((low + high) / 2, (high - low).real / 2, (high - low).imag / 2, colour)


def _grid(pen: Pen, box: Box) -> None:
    spacing = 10 ** max(0, math.ceil(math.log10(GRID_PIXELS * pen.pixel)))
    min_x, min_y, max_x, max_y = box
    half = pen.pixel / 3
    for x in range(math.ceil(min_x / spacing) * spacing, math.ceil(max_x), spacing):
        _fill(pen, (x - half, min_y, x + half, max_y), palette.GRID)
    for y in range(math.ceil(min_y / spacing) * spacing, math.ceil(max_y), spacing):
        _fill(pen, (min_x, y - half, max_x, y + half), palette.GRID)


class OutlinePainter:
    """Draws a map's walls. Their first ring encloses the floor, and the other rings are holes."""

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
        significant = (region == 0) | ((region != np.roll(region, 1)) & ~self._begins)
        in_view = np.bincount(self._rings, significant)[self._rings] > 0
        kept = in_view & (significant | np.roll(significant, -1) | self._ends)
        rings, points = self._rings[kept], offsets[kept] + (side - 1) / 2 * (1 + 1j)
        coordinates = np.rint(points.view(float)).tolist()
        firsts = np.flatnonzero(np.diff(rings, prepend=0)).tolist()

        mask = Image.new("L", (side, side))
        draw = ImageDraw.Draw(mask)
        for first, end in zip(firsts, [*firsts[1:], len(rings)], strict=False):
            if end - first > 1:
                draw.polygon(coordinates[2 * first : 2 * end], 255 if rings[first] == 1 else 0)
        return mask
