"""Rendering and video, from `Painter` and from each environment."""

import os
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import gymnasium as gym

from socnav_bench.environments import DSRNN, follow_path, socnavgym_env, upstream_rows
from socnav_bench.results import Row, SuiteInputs
from socnav_bench.samples import draw_building, scratch_folder
from socnav_bench.workloads import Workload, circling, env_steps, parallel_steps
from socnav_rl.peekaboo import parallel_env
from socnav_sim import Simulation
from socnav_sim.render.camera import Camera
from socnav_sim.render.painter import Painter
from socnav_sim.render.video import VideoWriter

_UNIT = "frames/s"
_SIZE = (1280, 720)
_SCALE = 40.0  # pixels a metre
_VIDEO_FRAMES = 60


def pictures(inputs: SuiteInputs) -> Iterator[Row]:
    """A frame is a step and its picture, as an RGB array."""
    env: Any = socnavgym_env(render_mode="rgb_array")
    yield Row("`SocNavGym-v1`, 1,000 × 1,000", _rendering(env, env_steps(env)), _UNIT)
    yield from upstream_rows(inputs, render=(DSRNN, "render"))("render")
    env = gym.make("SocNav-v0", render_mode="rgb_array")
    yield Row("`SocNav-v0`, 960 × 720", _rendering(env, env_steps(env, follow_path)), _UNIT)
    env = parallel_env(render_mode="rgb_array")
    yield Row("Peekaboo", _rendering(env, parallel_steps(env)), _UNIT)

    office = Simulation("office")
    for title, sim in (
        ("`office`", office),
        ("a map of 48 rooms", Simulation(map=draw_building(scratch_folder(), 8, 6), humans=20)),
        ("`plaza` of 10,000", Simulation("plaza", humans=10_000)),
    ):
        for view in ("whole", "panning", "zooming"):
            yield Row(f"`Painter`, {title}, {view}", _painting(sim, view), _UNIT)
    for kind in ("mp4", "gif"):
        rate = _video_rate(office, scratch_folder() / f"film.{kind}")
        yield Row(f"Filming `office` as {kind.upper()}", rate, _UNIT, note="with ffmpeg's time")


def _rendering(env: Any, stepping: Workload) -> float:
    """Use rounds long enough to include resets, after which the background is redrawn."""
    return Workload(lambda: (stepping.call(), env.render())).rate(3.0)


def _painting(sim: Simulation, view: str) -> float:
    painter, frames = Painter(*_SIZE), count()
    if view != "whole":
        middle = painter.view(sim)
        painter.camera = Camera(*_SIZE, middle.x, middle.y, _SCALE)
    painter.draft = view == "zooming"  # as in the window while the mouse wheel turns
    step, stepping = circling(sim).call, 0.0

    def frame() -> None:
        nonlocal stepping
        start, number = time.process_time(), next(frames)
        step()
        stepping += time.process_time() - start
        if painter.camera is not None:
            painter.camera.pan(3 if number % 400 < 200 else -3, 0)
            if view == "zooming":
                painter.camera.zoom(1.1 if number % 10 < 5 else 1 / 1.1, 0, 0)
        painter.paint(sim)

    return Workload(frame).rate(clock=lambda: time.process_time() - stepping)


def _video_rate(sim: Simulation, path: Path) -> float:
    painter, step, start = Painter(*_SIZE), circling(sim).call, sum(os.times()[:4])
    with VideoWriter(path, fps=10) as video:
        for _ in range(_VIDEO_FRAMES):
            step()
            video.add(painter.paint(sim))
    return _VIDEO_FRAMES / (sum(os.times()[:4]) - start)
