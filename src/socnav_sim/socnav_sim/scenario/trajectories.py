"""Recorded crowds, as each person's positions over time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from socnav_sim.errors import ScenarioError
from socnav_sim.scenario.quantities import MAX_SIZE
from socnav_sim.scenario.samples import EXPECTED, read_samples

_FASTEST_MEDIAN = 4.0  # m/s; a faster crowd was read in the wrong units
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
    joined &= pause <= max(_ABSENCE, _ABSENCE_SAMPLES * float(np.median(pause[joined])))
    recording = Trajectories(np.append(0, np.cumsum(~joined)), time, position)
    speed = np.median(abs(recording.velocity[recording.continues]))
    if speed > _FASTEST_MEDIAN:
        raise ScenarioError(
            f"{path}: at frame_rate {frame_rate:g} people move at a median of {speed:.1f} m/s; "
            "check the rate, that positions are in metres, and that frame comes before person"
        )
    return recording
