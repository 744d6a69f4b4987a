"""Following another planner's path. It needs no ROS; points are x + iy."""

import numpy as np
from numpy.typing import NDArray

_SPACING = 0.05  # metres
_MOST_POINTS = 100_000
_WINDOW = 60  # points ahead among which the robot is looked for, since a path may cross itself
_CUT = 0.15  # metres by which the straight way to the look-ahead point may leave the path


class Trail:
    """A path, and how far along it the robot has come."""

    def __init__(self, corners: NDArray[np.complex128]) -> None:
        along = np.concatenate([[0], np.cumsum(abs(np.diff(corners)))])
        count = min(int(along[-1] / _SPACING) + 2, _MOST_POINTS)
        self._along = np.linspace(0, along[-1], count)
        self._points = np.interp(self._along, along, corners)
        self._passed: int | None = None
        self.end = complex(corners[-1])

    def restart(self) -> None:
        """Look for the robot along all of the path again."""
        self._passed = None

    def distance(self, robot: complex) -> float:
        return float(abs(self._points - robot).min())

    def way(self, robot: complex, look_ahead: float) -> tuple[complex, float]:
        """Return the look-ahead point, and the length that remains.

        As in training, that point stops at a corner, so that the straight way to it is open.
        """
        first = self._passed or 0
        candidates = self._points[first : None if self._passed is None else first + _WINDOW]
        self._passed = here = first + int(abs(candidates - robot).argmin())
        end = np.searchsorted(self._along, self._along[here] + look_ahead) + 1
        ahead = self._points[here:end] - self._points[here]
        headings = np.exp(-1j * np.angle(ahead))
        cuts = np.tril(abs((headings[:, None] * ahead).imag)).max(axis=1)
        point = self._points[here + np.logical_and.accumulate(cuts <= _CUT).sum() - 1]
        remaining = abs(self._points[here] - robot) + self._along[-1] - self._along[here]
        return robot + (point - robot) / max(abs(point - robot) / look_ahead, 1), float(remaining)
