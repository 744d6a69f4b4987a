"""The observation wrappers' noise and field of view, on batches in the robot's or world's frame."""

import math
from collections.abc import Iterable
from functools import cache
from numbers import Real
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from socnav_rl.socnavgym.kernels.state import KEYS, KINDS, PAIRS, ROBOT_ROW_IN_WORLD, ROW
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.compiler import Driver, driver
from socnav_sim.engine.geometry import norm
from socnav_sim.engine.rng import scramble
from socnav_sim.engine.state import NONE, Array
from socnav_sim.errors import UsageError

_FIRST_VALUE = len(KEYS)  # the column after the one-hot ones


class ObservationBatch(NamedTuple):
    """The observations of several worlds. The first axis of every array is the world."""

    rows: dict[str, NDArray[np.float32]]  # (worlds, features) for each key
    pairs: dict[str, NDArray[np.int32]]  # `interactions`, if any: (worlds, n, 2), padded with -1
    episodes: Array  # EPISODE records, (worlds,): the seed and the step of each
    counts: dict[str, NDArray[np.int32]] | None  # (worlds,): visible rows, if some are hidden
    workers: Workers | None  # None to compute on this thread

    def run(self, stage: Driver, *arguments: Any) -> None:
        """Run a driver over all of these worlds."""
        if self.workers is None:
            stage(0, len(self.episodes), *arguments)
        else:
            self.workers.run(stage, *arguments)

    def floats(self, key: str) -> NDArray[np.float32]:
        """Return a key's rows as contiguous float32, even if another wrapper has changed them."""
        rows = np.ascontiguousarray(self.rows[key], np.float32)
        if rows.ndim != 2 or len(rows) != len(self.episodes):
            raise UsageError(f"{key}: expected a flat vector for each world, got {rows.shape}")
        return rows


def _checked_number(name: str, value: Any, unit: str, least: float, most: float) -> float:
    if not isinstance(value, Real | np.floating) or not least <= float(value) <= most:
        raise UsageError(f"{name}: expected {unit} from {least:g} to {most:g}, got {value!r}")
    return float(value)


@cache
def _quantiles() -> NDArray[np.float32]:
    """Return 2**16 normal quantiles. Looking one up is ten times as fast as sampling."""
    normal = NormalDist()
    return np.array([normal.inv_cdf((i + 0.5) / 2**16) for i in range(2**16)], np.float32)


@driver
def _add_noise(
    first: int, end: int, rows: Array, noisy: Array, episodes: Array, salt: int, kind: int,
    mean: float, deviation: float, table: Array,
) -> None:  # fmt: skip
    width, last = (ROW, ROW) if kind else (rows.shape[1], _FIRST_VALUE + 2)
    for world in range(first, end):
        episode, clean, values = episodes[world], rows[world], noisy[world]
        for column in range(len(values)):
            values[column] = clean[column]
        key = scramble(scramble(episode.seed + np.uint64(1)) + np.uint64(episode.number))
        key = scramble(scramble(key + np.uint64(episode.tick)) + np.uint64(8 * salt + kind))
        for start in range(0, len(values), width):
            if values[start + kind] == 0.0:  # padding
                continue
            for four in range(start + _FIRST_VALUE, start + last, 4):  # 16 random bits a column
                bits = scramble(key + np.uint64(four) * np.uint64(0x9E3779B97F4A7C15))
                for column in range(four, min(four + 4, start + last)):
                    values[np.uint64(column)] += mean + deviation * table[bits & np.uint64(0xFFFF)]
                    bits >>= np.uint64(16)


class GaussianNoise:
    """Adds noise that depends only on the world's seed, episode and step, and on `salt`."""

    salt = 0  # differs between stacked wrappers, so that their noise is independent

    def __init__(self, mean: float, std_dev: float, apply_noise_to: Iterable[str] = KEYS) -> None:
        self._mean = np.float32(_checked_number("mean", mean, "a number", -1e6, 1e6))
        self._deviation = np.float32(_checked_number("std_dev", std_dev, "a number", 0, 1e6))
        self._keys = [apply_noise_to] if isinstance(apply_noise_to, str) else list(apply_noise_to)
        for key in self._keys:
            if key not in KEYS:
                raise UsageError(f"apply_noise_to: expected any of {', '.join(KEYS)}, got {key!r}")

    def apply(self, batch: ObservationBatch) -> ObservationBatch:
        rows, noise = dict(batch.rows), (self._mean, self._deviation, _quantiles())
        for key in rows.keys() & self._keys:
            rows[key] = np.empty_like(clean := batch.floats(key))
            stream = batch.episodes, self.salt, KEYS.index(key)
            batch.run(_add_noise, clean, rows[key], *stream, *noise)
        return batch._replace(rows=rows)

    def widen(self, space: Any) -> spaces.Dict:
        """Return one world's space with room for the noise, since clipping would bias it."""
        reach = 1.001 * (abs(self._mean) + self._deviation * _quantiles()[-1])
        boxes = dict(space)
        for key in boxes.keys() & self._keys:
            box = boxes[key]
            columns = np.arange(len(box.low))
            noisy = np.isin(columns, (6, 7)) if key == "robot" else columns % ROW >= _FIRST_VALUE
            margin = (reach * noisy).astype(np.float32)
            boxes[key] = spaces.Box(box.low - margin, box.high + margin)
        return spaces.Dict(boxes)


@driver
def _keep_visible(
    first: int, end: int, rows: Array, robots: Array, kind: int, min_cos: float, reach: float,
    kept: Array, indices: Array,
) -> None:  # fmt: skip
    """Copy visible rows to the front of `kept`. `indices` gets their new rows, then the count."""
    for world in range(first, end):
        robot, count = robots[world], 0
        x, y, sin, cos = 0.0, 0.0, 0.0, 1.0
        if len(robot) == ROBOT_ROW_IN_WORLD:
            x, y, sin, cos = robot[8], robot[9], robot[10], robot[11]
        for index in range(rows.shape[1] // ROW):
            row = rows[world, ROW * index :]
            dx, dy = row[6] - x, row[7] - y
            distance = norm(dx, dy)
            indices[world, index] = NONE
            ahead = dx * cos + dy * sin
            if (row[kind] != 0.0) & (distance <= reach) & (ahead >= min_cos * distance):
                target = kept[world, ROW * count :]
                for column in range(ROW):
                    target[column] = row[column]
                indices[world, index] = count
                count += 1
        indices[world, -1] = count
        rest = kept[world, ROW * count :]
        for column in range(len(rest)):
            rest[column] = 0.0


@driver
def _renumber(pairs: Array, firsts: Array, seconds: Array, kept: Array) -> None:
    """Copy the pairs whose two entities are both visible to `kept`, with their new indices."""
    for world in range(len(pairs)):
        count = 0
        for index in range(pairs.shape[1]):
            p, q = pairs[world, index, 0], pairs[world, index, 1]
            kept[world, index, 0] = kept[world, index, 1] = NONE
            if 0 <= p < firsts.shape[1] - 1 and 0 <= q < seconds.shape[1] - 1:
                p, q = firsts[world, p], seconds[world, q]
                if p != NONE and q != NONE:
                    kept[world, count, 0], kept[world, count, 1] = p, q
                    count += 1


class FieldOfView:
    """Keeps the rows whose centre lies in a sector ahead of the robot, and zeros the rest."""

    def __init__(self, fov_angle: float, range: float) -> None:  # noqa: A002
        half = _checked_number("fov_angle", fov_angle, "radians", 0, math.tau + 0.1) / 2
        self._min_cos = np.float32(math.cos(half) if half < math.pi - 1e-6 else -2.0)
        self._range = np.float32(min(_checked_number("range", range, "metres", 0, math.inf), 1e30))

    def apply(self, batch: ObservationBatch) -> ObservationBatch:
        rows, indices, counts = dict(batch.rows), {}, {}
        robots = batch.floats("robot")
        for key in rows.keys() & KINDS:
            rows[key] = np.empty_like(given := batch.floats(key))
            indices[key] = np.empty((len(given), given.shape[1] // ROW + 1), np.int32)
            sector = KEYS.index(key), self._min_cos, self._range
            batch.run(_keep_visible, given, robots, *sector, rows[key], indices[key])
            counts[key] = indices[key][:, -1]
        pairs, nobody = dict(batch.pairs), np.zeros((len(robots), 1), np.int32)
        for key, second in zip(PAIRS, ("humans", "laptops"), strict=True):
            if key in pairs and pairs[key].size:
                before, pairs[key] = pairs[key], np.empty_like(pairs[key])
                ends = indices.get("humans", nobody), indices.get(second, nobody)
                _renumber(before, *ends, pairs[key])
        return ObservationBatch(rows, pairs, batch.episodes, counts, batch.workers)
