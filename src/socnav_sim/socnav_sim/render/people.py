"""Draws a crowd, in as much detail as its size on the screen allows."""

import math
from collections.abc import Sequence

import numpy as np
import pygame

from socnav_sim.engine.state import NONE, TALKING, WORKING, Array
from socnav_sim.render import figures, palette
from socnav_sim.render.canvas import Canvas
from socnav_sim.render.pen import mix

# The least radius in pixels at which a person gets a body, and then gaze, gait and a trail.
BODY_RADIUS, DETAIL_RADIUS = 4.0, 6.0
MOST_IN_DETAIL = 600  # more beams and trails than this only fog the picture
STRIDES_PER_SECOND = 0.9
TURN_TO_SPEAK = 2.5  # s
GROUP_MARGIN = 1.6  # body radii


class CrowdPainter:
    """The people of one world who are in view, `lag` seconds after they last moved."""

    def __init__(self, canvas: Canvas, humans: Array, lag: float) -> None:
        self._canvas = canvas
        everyone = positions(humans, lag)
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
        vigour = np.minimum(np.hypot(self._field("vx"), self._field("vy")), 1.0) * self._detailed
        swing = vigour * np.sin(math.tau * STRIDES_PER_SECOND * time + self._ids)
        return np.rint(figures.STRIDE * swing).astype(int).tolist()


def positions(bodies: Array, lag: float = 0.0) -> Array:
    """Return x + iy for people or robots, `lag` seconds on at their present velocity."""
    return (bodies["x"] + lag * bodies["vx"]) + 1j * (bodies["y"] + lag * bodies["vy"])
