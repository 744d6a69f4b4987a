"""A Kalman people tracker, which adds ids and velocities to positions in a fixed frame."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment

from socnav_sim.engine.state import TRACK, Array
from socnav_sim.errors import UsageError

MOST_PEOPLE = 64  # in one update; the assignment's cost grows with the cube of this
SHOWN_FOR = 0.35  # seconds for which a person who is no longer detected is still reported
KEPT_FOR = 1.0  # seconds for which they keep their id

_RADIUS = 0.24  # of the simulator's average person
_FARTHEST = 1e6  # metres from the origin
_FIRST_NOISE, _LEAST_NOISE, _MOST_NOISE = 0.08**2, 0.04**2, 0.15**2  # m²: a detection's variance
_ADAPTATION = 0.02  # the step by which each detection adapts the logarithm of that variance
_FIRST_SPEED_VARIANCE = 0.9**2  # (m/s)² along each axis, of a person who has been seen once
_PROCESS_NOISE = 0.4  # m²/s³: the spectral density of a walker's acceleration
_GATE = 13.8  # holds 99.9% of a chi-squared variable with two degrees of freedom
_MEDIAN_CHI_SQUARE = 2 * math.log(2)  # the median of such a variable
_UNPAIRED = 20.0  # the cost of leaving a filter without a point, in the same units
_IDS = 2**30  # ids stay below this, where the simulator's false detections begin

_Points = NDArray[np.complex128]  # x + iy, in metres

# A constant-velocity Kalman filter. Both axes are alike, so they share one covariance.
_FILTER = np.dtype(
    [
        ("position", complex),
        ("velocity", complex),
        ("position_variance", float),
        ("covariance", float),
        ("velocity_variance", float),
        ("unseen", float),  # seconds
        ("confirmed", bool),  # by a second detection
        ("id", int),
    ]
)


class PeopleTracker:
    """Reports people from their second detection on, which hides one-off false detections.

    It estimates the detector's noise, so that velocities lag less with an accurate detector.

    >>> tracker = PeopleTracker()
    >>> for step in range(10):
    ...     _ = tracker.update(0.1 * step, [[0.12 * step, 2.0]])
    >>> [(int(each["id"]), round(float(each["vx"]), 1)) for each in tracker.tracks()]
    [(0, 1.2)]
    """

    def __init__(self) -> None:
        self._next_id = 0
        self._filters: Array = np.zeros(0, _FILTER)
        self._seconds, self._noise = -math.inf, _FIRST_NOISE

    def update(
        self, seconds: float, positions: ArrayLike, near: tuple[float, float] = (0.0, 0.0)
    ) -> bool:
        """Add the (n, 2) positions in metres detected at one time; return whether they were used.

        A repeated or out-of-order time is ignored. If the clock jumps either way by more than
        `KEPT_FOR`, tracking restarts. Positions that are not finite are dropped, and only the
        `MOST_PEOPLE` nearest to `near` are kept.
        """
        points, elapsed = _usable(positions, complex(*near)), seconds - self._seconds
        if not math.isfinite(seconds) or -KEPT_FOR <= elapsed <= 0:
            return False
        self._seconds = seconds
        filters = self._filters[(self._filters["unseen"] + abs(elapsed)) <= KEPT_FOR]
        if len(filters):
            _predict(filters, elapsed)
        rows, columns, chi_squares = _assign(filters, points, self._noise)
        filters[rows] = _corrected(filters[rows], points[columns], self._noise)
        change = math.exp(_ADAPTATION * np.sign(chi_squares - _MEDIAN_CHI_SQUARE).sum())
        self._noise = min(max(self._noise * change, _LEAST_NOISE), _MOST_NOISE)
        filters = np.concatenate([filters, self._new_filters(np.delete(points, columns))])
        if len(filters) > 2 * MOST_PEOPLE:
            filters = filters[np.argsort(filters["unseen"], kind="stable")[: 2 * MOST_PEOPLE]]
        self._filters = filters
        return True

    def tracks(self) -> Array:
        """Return the people's state at the last update, as TRACK records of shape (people,)."""
        shown = self._filters[self._filters["confirmed"] & (self._filters["unseen"] <= SHOWN_FOR)]
        tracks, velocity = np.zeros(len(shown), TRACK), shown["velocity"]
        position = shown["position"]
        tracks["x"], tracks["y"], tracks["yaw"] = position.real, position.imag, np.angle(velocity)
        tracks["vx"], tracks["vy"] = velocity.real, velocity.imag
        tracks["radius"], tracks["id"], tracks["active"] = _RADIUS, shown["id"] % _IDS, True
        return tracks

    def _new_filters(self, points: _Points) -> Array:
        filters = np.zeros(len(points), _FILTER)
        filters["position"], filters["id"] = points, self._next_id + np.arange(len(points))
        filters["position_variance"] = self._noise
        filters["velocity_variance"] = _FIRST_SPEED_VARIANCE
        self._next_id += len(points)
        return filters


def _usable(positions: ArrayLike, near: complex) -> _Points:
    """Return the positions that are to be tracked, as complex numbers."""
    given = np.asarray(positions, float)
    if given.size and given.shape[1:] != (2,):
        raise UsageError(f"detections: expected positions of shape (n, 2), got {given.shape}")
    given = given.reshape(-1, 2)
    points = given[(abs(given) < _FARTHEST).all(axis=1)] @ np.array([1, 1j])
    if len(points) > MOST_PEOPLE:
        return points[np.argpartition(abs(points - near), MOST_PEOPLE)[:MOST_PEOPLE]]
    return points


def _predict(filters: Array, seconds: float) -> None:
    covariance, velocity_variance = filters["covariance"], filters["velocity_variance"]
    noise = _PROCESS_NOISE * seconds
    filters["position"] += seconds * filters["velocity"]
    filters["position_variance"] += seconds * (
        2 * covariance + seconds * (velocity_variance + noise / 3)
    )
    covariance += seconds * (velocity_variance + noise / 2)
    velocity_variance += noise
    filters["unseen"] += seconds


def _assign(
    filters: Array, points: _Points, noise: float
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
    """Return the likeliest pairs of a filter and a point: their indices, and their chi-squares."""
    variances = (filters["position_variance"] + noise)[:, None]
    squares = abs(points - filters["position"][:, None]) ** 2 / variances
    # Twice the negative log-likelihood: distance alone would favour uncertain filters.
    costs = squares + 2 * np.log(variances / noise)
    gains = np.where(squares < _GATE, np.maximum(_UNPAIRED - costs, 1e-3), 0)
    rows, columns = linear_sum_assignment(gains, maximize=True)
    paired = gains[rows, columns] > 0
    return rows[paired], columns[paired], squares[rows, columns][paired]


def _corrected(filters: Array, points: _Points, noise: float) -> Array:
    variance = filters["position_variance"] + noise
    position_gain = filters["position_variance"] / variance
    velocity_gain, innovation = filters["covariance"] / variance, points - filters["position"]
    filters["position"] += position_gain * innovation
    filters["velocity"] += velocity_gain * innovation
    filters["velocity_variance"] -= velocity_gain * filters["covariance"]
    filters["covariance"] *= 1 - position_gain
    filters["position_variance"] *= 1 - position_gain
    filters["unseen"], filters["confirmed"] = 0.0, True
    return filters
