"""Means and paired differences with 95% intervals. Values are (training runs, episodes)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from socnav_sim.engine.state import Array

CONFIDENCE = 0.95

_QUANTILE = 0.5 + CONFIDENCE / 2
_Z = float(ndtri(_QUANTILE))


class Estimate(NamedTuple):
    """A mean and its interval. Either is NaN if there are too few episodes."""

    mean: float
    low: float
    high: float
    episodes: int  # that have a value

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def mean_where_known(values: Array, axis: int) -> Array:
    """Return the mean of all but the NaNs, and NaN where there is nothing else."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis) / known.sum(axis)


def weighted(values: Array, weights: Array) -> Array:
    """Return values whose plain mean and standard error are those of the weighted mean."""
    with np.errstate(invalid="ignore", divide="ignore"):
        sums = np.where(weights > 0, values * weights, 0)
        ratio = sums.sum(1, keepdims=True) / weights.sum(1, keepdims=True)
        return ratio + (sums - ratio * weights) / weights.mean(1, keepdims=True)


def estimate(values: Array, share: bool = False) -> Estimate:
    """Return a method's mean. With several runs, the interval also covers their differences."""
    episodes = _known(mean_where_known(values, 0))
    if not len(episodes):
        return Estimate(math.nan, math.nan, math.nan, 0)
    mean, count = float(episodes.mean()), len(episodes)
    margin = _margin(episodes, *_runs(values))
    low, high = mean - margin, mean + margin
    if share and _binary(values):
        least, most = _wilson(mean, count)
        several = len(values) > 1
        low, high = (min(least, low), max(most, high)) if several else (least, most)
    if episodes.min() >= 0:
        low, high = np.clip([low, high], 0, 1 if share else math.inf).tolist()
    return Estimate(mean, low, high, count)


def difference(values: Array, reference: Array, share: bool = False) -> Estimate:
    """Return `values` less `reference`, over the episodes in which both have a value."""
    pairs = _known(mean_where_known(values, 0) - mean_where_known(reference, 0))
    if not len(pairs):
        return Estimate(math.nan, math.nan, math.nan, 0)
    mean, spread = float(pairs.mean()), pairs
    if share and _binary(values) and _binary(reference):
        # Add one discordant pair each way (Bonett and Price, 2012), so the interval is never empty.
        spread = np.append(pairs, (-1, 1))
    margin, most = _margin(spread, *_runs(values), *_runs(reference)), 1 if share else math.inf
    low, high = np.clip(spread.mean() + np.array([-margin, margin]), -most, most).tolist()
    return Estimate(mean, low, high, len(pairs))


def _known(values: Array) -> Array:
    return values[~np.isnan(values)]


def _binary(values: Array) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def _runs(values: Array) -> list[Array]:
    return [_known(mean_where_known(values, 1))] if len(values) > 1 else []


def _margin(*samples: Array) -> float:
    """Return the half-width for a sum of independent means, by Welch and Satterthwaite."""
    if min(map(len, samples)) < 2:
        return math.nan
    sizes = np.array([len(sample) for sample in samples])
    variances = np.array([sample.var(ddof=1) for sample in samples]) / sizes
    if variances.sum() < 1e-24:
        return 0.0
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    return float(stdtrit(freedom, _QUANTILE) * math.sqrt(variances.sum()))


def _wilson(share: float, count: int) -> tuple[float, float]:
    pull = _Z**2 / count
    margin = _Z * math.sqrt(share * (1 - share) / count + pull / (4 * count))
    low, high = ((share + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1))
    return min(low, share), max(high, share)
