"""A video of a replay, seen from above with the robot facing up. Points are x + iy."""

import math
from collections.abc import Sequence

import numpy as np
import pygame

from socnav_cli.bag.replay import BagReplay, ScanResult
from socnav_rl.ros.guard.scan_grid import Mask, Points
from socnav_rl.ros.robot.scans import CleanScan
from socnav_sim.render import figures, palette
from socnav_sim.render.camera import Camera
from socnav_sim.render.canvas import Canvas
from socnav_sim.render.pen import label
from socnav_sim.render.video import VideoWriter
from socnav_sim.ros.messages.frames import Pose2D, Velocity

FPS = 10

_SIDE, _SCALE = 720, 80.0  # pixels, and pixels per metre
_UP = 1j  # multiplying by it turns the robot's x axis upwards
_LONGEST_PAUSE = 2 * FPS  # frames for which a gap in the scans is shown
_PATH_SECONDS = 1.5
_REMEMBERED, _REQUESTED, _PERSON = palette.GROUPS[0], palette.GROUPS[3], palette.PEOPLE[0]
_LEGEND = (
    ("scan", palette.SCAN),
    ("remembered or mapped", _REMEMBERED),
    ("blind", palette.GAZE),
    ("walker", _PERSON),
    ("policy's request", _REQUESTED),
    ("guard's command", palette.GOAL),
)


class ReplayVideo:
    """Draws the scans as frames, in real time whatever the lidar's rate."""

    def __init__(self, writer: VideoWriter, replay: BagReplay) -> None:
        self._writer, self._replay, self._frames = writer, replay, 0
        self._canvas = Canvas(Camera(_SIDE, _SIDE, y=1.0, scale=_SCALE), figures.Sprites())

    def add(self, result: ScanResult, walkers: Sequence[complex]) -> None:
        due = math.floor(result.time * FPS + 0.5) + 1
        if due <= self._frames:
            return
        self._draw(result, walkers)
        pixels = pygame.image.tobytes(self._canvas.surface, "RGB")
        frame = np.frombuffer(pixels, np.uint8).reshape(_SIDE, _SIDE, 3)
        for _ in range(min(due - self._frames, _LONGEST_PAUSE)):
            self._writer.add(frame)
        self._frames = due

    def _draw(self, result: ScanResult, walkers: Sequence[complex]) -> None:
        canvas, sensors = self._canvas, self._replay.sensors
        canvas.surface.fill(palette.FLOOR)
        clean = sensors.clean_scan() if result.usable else None
        completed = self._replay.monitor.scan
        if clean is not None:
            self._shade_blind(completed or clean)
        centre = canvas.camera.to_pixels(0, 0)
        for metres in range(1, 8):
            pygame.draw.aacircle(canvas.surface, palette.GRID, centre, metres * _SCALE, 1)
        canvas.stamp(figures.robot, 0, sensors.model.robot["radius"] * _SCALE, math.pi / 2, False)
        if clean is not None:
            if completed is not None and len(completed.ranges) == len(clean.ranges):
                canvas.dots(_points(completed, clean.ranges == np.inf), 3.0, [_REMEMBERED])
            canvas.dots(_points(clean, True), 2.0, [palette.SCAN])
            for place in canvas.pixels(_UP * np.array(walkers, complex)).tolist():
                pygame.draw.aacircle(canvas.surface, _PERSON, place, 0.3 * _SCALE, 2)
        if result.requested is not None:
            self._path(result.requested, _REQUESTED, 7)
            self._path(result.command, palette.GOAL, 3)
        self._caption(result)

    def _shade_blind(self, scan: CleanScan) -> None:
        """Shade the whole picture, and then clear each run of beams that is not blind."""
        surface, lidar = self._canvas.surface, complex(scan.mount.x, scan.mount.y)
        surface.fill(palette.OUTSIDE)
        rim = lidar + 2 * _SIDE / _SCALE * (scan.beams.cos + 1j * scan.beams.sin)
        (edges,) = np.nonzero(np.diff(~np.isnan(scan.ranges), prepend=False, append=False))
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

    def _caption(self, result: ScanResult) -> None:
        surface, block = self._canvas.surface, result.block
        state = f"blocked: {block.detail}" if block else "clear ahead"
        lines = [(f"{result.time:.1f} s   {state}", palette.CONTACT if block else palette.INK)]
        if result.requested is not None:
            velocities = {"policy": result.requested, "guard": result.command}
            for who, (forward, _, turn) in velocities.items():
                lines.append((f"{who}: {forward:+.2f} m/s, {turn:+.2f} rad/s", palette.INK))
        for row, (text, ink) in enumerate(lines):
            surface.blit(label(text[:110], 14, ink, palette.PLATE), (8, 8 + 30 * row))
        left = 8
        for text, ink in _LEGEND:
            left = surface.blit(label(text, 13, ink, palette.PLATE), (left, _SIDE - 34)).right + 4


def _points(scan: CleanScan, chosen: Mask | bool) -> Points:
    """Return the returns of the chosen beams, rotated so that the robot faces up."""
    shown = (scan.ranges < np.inf) & chosen
    ranges = np.maximum(scan.ranges[shown], scan.min_range)
    directions = (scan.beams.cos + 1j * scan.beams.sin)[shown]
    return np.asarray(_UP * (complex(scan.mount.x, scan.mount.y) + ranges * directions))
