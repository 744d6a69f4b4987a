"""A film of a replay, seen from above with the robot facing up. Points are x + iy."""

import math
from collections.abc import Sequence

import numpy as np
import pygame

from socnav_cli.bag.replay import BagReplay, ScanResult
from socnav_rl.ros.robot.scans import CleanScan
from socnav_sim.engine.state import Array
from socnav_sim.render import figures, palette
from socnav_sim.render.camera import Camera
from socnav_sim.render.canvas import Canvas
from socnav_sim.render.pen import label
from socnav_sim.render.video import VideoWriter
from socnav_sim.ros.messages.frames import Pose2D, Velocity

FPS = 10

_SIDE, _SCALE = 720, 80.0  # pixels, and pixels a metre
_UP = 1j
_LONGEST_PAUSE = 2 * FPS  # frames for which a gap in the scans is shown
_PATH_SECONDS = 1.5
_REMEMBERED, _WISH, _PERSON = palette.GROUPS[0], palette.GROUPS[3], palette.PEOPLE[0]
_LEGEND = (
    ("scan", palette.SCAN),
    ("remembered or mapped", _REMEMBERED),
    ("blind", palette.GAZE),
    ("walker", _PERSON),
    ("policy's wish", _WISH),
    ("guard's command", palette.GOAL),
)


class ReplayVideo:
    """Keeps the recording's pace, whatever the lidar's rate."""

    def __init__(self, writer: VideoWriter, replay: BagReplay) -> None:
        self._writer, self._replay, self._frames = writer, replay, 0
        self._canvas = Canvas(Camera(_SIDE, _SIDE, y=1.0, scale=_SCALE), figures.Sprites())

    def add(self, moment: ScanResult, walkers: Sequence[complex]) -> None:
        due = math.floor(moment.time * FPS + 0.5) + 1
        if due <= self._frames:
            return
        self._draw(moment, walkers)
        pixels = pygame.image.tobytes(self._canvas.surface, "RGB")
        frame = np.frombuffer(pixels, np.uint8).reshape(_SIDE, _SIDE, 3)
        for _ in range(min(due - self._frames, _LONGEST_PAUSE)):
            self._writer.add(frame)
        self._frames = due

    def _draw(self, moment: ScanResult, walkers: Sequence[complex]) -> None:
        canvas, sensors = self._canvas, self._replay.sensors
        canvas.surface.fill(palette.FLOOR)
        clean = sensors.clean_scan() if moment.seen else None
        believed = self._replay.monitor.scan
        if clean is not None:
            self._shade_blind(believed or clean)
        centre = canvas.camera.to_pixels(0, 0)
        for metres in range(1, 8):
            pygame.draw.aacircle(canvas.surface, palette.GRID, centre, metres * _SCALE, 1)
        canvas.stamp(figures.robot, 0, sensors.model.robot["radius"] * _SCALE, math.pi / 2, False)
        if clean is not None:
            if believed is not None and len(believed.ranges) == len(clean.ranges):
                canvas.dots(_points(believed, clean.ranges == np.inf), 3.0, [_REMEMBERED])
            canvas.dots(_points(clean, True), 2.0, [palette.SCAN])
            for place in canvas.pixels(_UP * np.array(walkers, complex)).tolist():
                pygame.draw.aacircle(canvas.surface, _PERSON, place, 0.3 * _SCALE, 2)
        if moment.wish is not None:
            self._path(moment.wish, _WISH, 7)
            self._path(moment.command, palette.GOAL, 3)
        self._caption(moment)

    def _shade_blind(self, sweep: CleanScan) -> None:
        """Shade the whole picture, and then clear each run of beams that can see."""
        surface, lidar = self._canvas.surface, complex(sweep.mount.x, sweep.mount.y)
        surface.fill(palette.OUTSIDE)
        rim = lidar + 2 * _SIDE / _SCALE * (sweep.beams.cos + 1j * sweep.beams.sin)
        (edges,) = np.nonzero(np.diff(~np.isnan(sweep.ranges), prepend=False, append=False))
        for first, end in edges.reshape(-1, 2):
            arc = rim[first : end + 1]
            if end == len(rim) and abs(rim[0] - rim[-1]) < 2 * abs(rim[1 % len(rim)] - rim[0]):
                arc = np.append(arc, rim[0])
            if len(arc) > 1:
                corners = self._canvas.pixels(_UP * np.concatenate([[lidar], arc[::8], arc[-1:]]))
                pygame.draw.polygon(surface, palette.FLOOR, corners.tolist())

    def _path(self, velocity: Velocity, colour: palette.Colour, width: int) -> None:
        poses = [Pose2D()]
        for _ in range(15):
            poses.append(poses[-1].moved(velocity, _PATH_SECONDS / 15))
        corners = self._canvas.pixels(_UP * np.array([complex(x, y) for x, y, _ in poses]))
        pygame.draw.lines(self._canvas.surface, colour, False, corners.tolist(), width)

    def _caption(self, moment: ScanResult) -> None:
        surface, block = self._canvas.surface, moment.block
        state = f"blocked: {block.detail}" if block else "clear ahead"
        lines = [(f"{moment.time:.1f} s   {state}", palette.CONTACT if block else palette.INK)]
        if moment.wish is not None:
            for who, (forward, _, turn) in (("policy", moment.wish), ("guard", moment.command)):
                lines.append((f"{who}: {forward:+.2f} m/s, {turn:+.2f} rad/s", palette.INK))
        for row, (text, ink) in enumerate(lines):
            surface.blit(label(text[:110], 14, ink, palette.PLATE), (8, 8 + 30 * row))
        left = 8
        for text, ink in _LEGEND:
            left = surface.blit(label(text, 13, ink, palette.PLATE), (left, _SIDE - 34)).right + 4


def _points(sweep: CleanScan, chosen: Array | bool) -> Array:
    """Return the returns of some beams, as the picture has them."""
    shown = (sweep.ranges < np.inf) & chosen
    ranges = np.maximum(sweep.ranges[shown], sweep.min_range)
    directions = (sweep.beams.cos + 1j * sweep.beams.sin)[shown]
    return _UP * (complex(sweep.mount.x, sweep.mount.y) + ranges * directions)
