"""Recorded crowds, as each person's positions over time."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from socnav_sim.errors import ScenarioError
from socnav_sim.scenario.quantities import MAX_SIZE
from socnav_sim.scenario.samples import EXPECTED, read_samples

_MOVING = 0.2  # m/s
_FASTEST_MEDIAN, _FASTEST_TENTH = 4.0, 15.0  # m/s; a faster crowd was read in the wrong units
_SLOWEST_TENTH = 0.4  # m/s; where even the quickest are slower, the frame rate is in doubt
_SPAN = 0.4  # seconds over which a speed is measured, so that jitter and rounding count for little
_JOURNEY = 1.0  # metres; somebody who ends this far from where they began has walked
_SPARSE = 1.0  # seconds between samples
_ABSENCE, _ABSENCE_SAMPLES = 2.0, 5  # a pause longer than both is not walked across
_INSTANT = 1e-10  # seconds; samples closer than this are of one moment
_LAST_FRAME = 1e20  # above any time stamp in nanoseconds


@dataclass(frozen=True)
class Trajectories:
    """Samples, ordered by track and then by time. A track is one unbroken stay of one person."""

    track: NDArray[np.intp]
    time: NDArray[np.float64]  # seconds from the first frame
    position: NDArray[np.complex128]  # x + iy

    @property
    def continues(self) -> NDArray[np.bool_]:
        """Whether each sample's track has another."""
        return np.append(np.diff(self.track) == 0, False)

    @property
    def velocity(self) -> NDArray[np.complex128]:
        """From each sample to the next; 0 at the end of a track."""
        velocity, i = np.zeros_like(self.position), np.flatnonzero(self.continues)
        velocity[i] = np.diff(self.position)[i] / np.diff(self.time)[i]
        return velocity


def load_trajectories(path: str | Path, frame_rate: float) -> Trajectories:
    """Read a recording, whose frame numbers advance by `frame_rate` in a second."""
    path = Path(path)
    lines, frame, person, position = read_samples(path)
    for i in np.flatnonzero(abs(position) > MAX_SIZE)[:1]:
        raise ScenarioError(
            f"{path}: line {lines[i]}: positions must lie within {MAX_SIZE:.0f} m of (0, 0); "
            "check that they are in metres, and subtract an origin"
        )
    for i in np.flatnonzero(abs(frame) > _LAST_FRAME)[:1]:
        raise ScenarioError(f"{path}: line {lines[i]}: frame: {frame[i]:g} is too large")
    order = np.lexsort((frame, person))
    lines, frame, person, position = (a[order] for a in (lines, frame, person, position))
    time = (frame - frame.min()) / frame_rate
    repeated = (np.diff(person) == 0) & (np.diff(time) < _INSTANT)
    for i in np.flatnonzero(repeated & (np.diff(position) != 0))[:1]:
        raise ScenarioError(
            f"{path}: lines {lines[i]} and {lines[i + 1]} put one person in two places at frame "
            f"{frame[i]:g}; the columns must be frame, person, x, y"
        )
    time, person, position = (a[np.append(True, ~repeated)] for a in (time, person, position))

    joined, pause = np.diff(person) == 0, np.diff(time)
    if not joined.any():
        raise ScenarioError(f"{path}: nobody is in more than one frame; {EXPECTED}")
    interval = float(np.median(pause[joined]))
    joined &= pause <= max(_ABSENCE, _ABSENCE_SAMPLES * interval)
    recording = Trajectories(np.append(0, np.cumsum(~joined)), time, position)
    _check_speeds(recording, interval, frame_rate, path)
    return recording


def _check_speeds(recording: Trajectories, interval: float, frame_rate: float, path: Path) -> None:
    """Detect a wrong unit or frame rate from walking speeds. People who stand are ignored."""
    track, time, position = recording.track, recording.time, recording.position
    lasts = np.flatnonzero(~recording.continues)
    firsts = np.append(0, lasts[:-1] + 1)
    start = np.flatnonzero(recording.continues)
    end = np.minimum(start + max(round(_SPAN / interval), 1), lasts[track[start]])
    speeds = abs(position[end] - position[start]) / (time[end] - time[start])
    subject = f"{path}: at frame_rate {frame_rate:g}"
    walkers = abs(position[lasts] - position[firsts]) >= _JOURNEY
    walking = speeds[walkers[track[start]] & (speeds > 0)]

    if len(moving := walking[walking > _MOVING]):
        median, quickest = np.quantile(moving, [0.5, 0.9])
        if median > _FASTEST_MEDIAN or quickest > _FASTEST_TENTH:
            raise ScenarioError(
                f"{subject} people move at a median of {median:.1f} m/s, and one in ten at "
                f"{quickest:.1f}; check the frame rate, that positions are in metres, and that "
                "frame comes before person"
            )
    if len(walking) and np.quantile(walking, 0.9) < _SLOWEST_TENTH:
        frames = round(interval * frame_rate, 6)
        doubt = (
            f"{subject} people walk at only {np.median(walking):.2f} m/s; check the frame rate, "
            "which is how much the frame column rises in a second, not the samples in a second. "
            f"That column rises by {frames:g} a sample"
        )
        # A jammed crowd is this slow too, but nobody records one so rarely.
        if frames > 1 and interval > _SPARSE:
            raise ScenarioError(doubt)
        logging.getLogger(__name__).warning("%s", doubt)
