"""Converts the weights into lookup tables, once.

Each layer has an MLP that makes a matrix from an edge's type and distance. With ReLUs, that
matrix is piecewise linear in the distance, so its values at the knots define it completely.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from socnav_rl.socnavgym.sngnn.state import (
    EDGE_TYPES,
    LANES,
    LAYER,
    SELF_LOOP,
    TO_OLDER,
    NetworkTables,
)

PREFIXES = tuple(
    f"gnn_object.{name}."
    for name in ("NNconv_input", *(f"layers.{i}" for i in range(4)), "NNConv_output")
)
_FARTHEST = 1000.0  # 10 km, in the network's units
_TOLERANCE = 1e-5  # of a matrix's largest entry

_Floats = NDArray[np.float64]


def tabulate(tensors: dict[str, NDArray[np.float32]]) -> NetworkTables:
    """Return the network that a checkpoint's tensors describe."""
    layers = np.zeros(len(PREFIXES), LAYER)
    knots: list[float] = []
    matrices: list[NDArray[np.float32]] = []
    for layer, prefix in zip(layers, PREFIXES, strict=True):
        perceptron = [
            tensors[f"{prefix}edge_func.{i}.{part}"].astype(np.float64)
            for i in (0, 2, 4)
            for part in ("weight", "bias")
        ]
        bias = tensors[f"{prefix}bias"]
        layer["inputs"], layer["outputs"] = len(perceptron[-1]) // len(bias), len(bias)
        layer["bias"][: len(bias)] = bias
        layer["first_value"] = sum(map(len, matrices))
        for edge_type in range(EDGE_TYPES):
            layer["first_knot"][edge_type] = len(knots)
            distances, values = _tabulate_type(perceptron, edge_type)
            knots += distances.tolist()
            matrices.append(values.ravel())
        layer["first_knot"][EDGE_TYPES] = len(knots)
    matrices.append(np.zeros(LANES, np.float32))
    return NetworkTables(layers, np.array(knots, np.float32), np.concatenate(matrices))


def _tabulate_type(
    perceptron: list[_Floats], edge_type: int
) -> tuple[_Floats, NDArray[np.float32]]:
    weight0, bias0, weight1, bias1, weight2, bias2 = perceptron

    def first(distances: _Floats) -> _Floats:
        edges = np.tile(np.eye(EDGE_TYPES)[edge_type], (len(distances), 1))
        edges[:, -1] = distances  # this overwrites the last type, as it did in training
        return edges @ weight0.T + bias0

    def second(distances: _Floats) -> _Floats:
        return np.maximum(first(distances), 0) @ weight1.T + bias1

    knots: _Floats = np.zeros(1)
    if edge_type != SELF_LOOP and edge_type < TO_OLDER:  # others always have distance 0
        knots = _with_zeros_of(second, _with_zeros_of(first, np.array([0.0, _FARTHEST])))
        knots = np.unique(knots.astype(np.float32)).astype(np.float64)
    hidden = np.maximum(second(knots), 0)
    alive = hidden.any(axis=0)
    values = (hidden[:, alive] @ weight2[:, alive].T + bias2).astype(np.float32)
    kept = _simplify(knots, values)
    return knots[kept], values[kept]


def _with_zeros_of(function: Callable[[_Floats], _Floats], knots: _Floats) -> _Floats:
    """Add the points at which an output of a function, linear between `knots`, changes sign."""
    values = function(knots)
    piece, unit = np.nonzero(values[:-1] * values[1:] < 0)
    share = values[piece, unit] / (values[piece, unit] - values[piece + 1, unit])
    return np.union1d(knots, knots[piece] + share * np.diff(knots)[piece])


def _simplify(knots: _Floats, values: NDArray[np.float32]) -> list[int]:
    """Return the indices of the knots that interpolation needs (Douglas and Peucker, 1973)."""
    allowed = _TOLERANCE * np.abs(values).max(axis=1)
    kept, spans = {0, len(knots) - 1}, [(0, len(knots) - 1)]
    while spans:
        low, high = spans.pop()
        if high - low > 1:
            inner = slice(low + 1, high)
            share = ((knots[inner] - knots[low]) / (knots[high] - knots[low])).astype(np.float32)
            line = values[low] + share[:, None] * (values[high] - values[low])
            excess = np.abs(values[inner] - line).max(axis=1) - allowed[inner]
            if excess.max() > 0:
                kept.add(worst := low + 1 + int(excess.argmax()))
                spans += [(low, worst), (worst, high)]
    return sorted(kept)
