"""The parts of `SocNav-v0`'s observation, in metres."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from socnav_rl.tasks.navigation.observation import OWN, WAY


class ObservationView(NamedTuple):
    """What an agent sees, in the robot's frame."""

    own: dict[str, float]
    way: dict[str, float]
    bearings: NDArray[Any]  # of the middles of the sectors
    distances: NDArray[Any]  # from the robot's centre; infinite if empty, NaN if blind
    people: NDArray[Any]  # rows of x, y, vx, vy and gap


def view_of(
    observation: NDArray[np.float32], layout: Mapping[str, tuple[int, ...]]
) -> ObservationView:
    """Split one flat observation into its named parts."""
    ends = np.cumsum([math.prod(shape) for shape in layout.values()])
    parts = zip(layout.items(), np.split(observation, ends[:-1]), strict=True)
    named = {name: part.reshape(shape) for (name, shape), part in parts}
    own = dict(zip(OWN, named["own"].tolist(), strict=True))
    way = dict(zip(WAY, named["way"].tolist(), strict=True))
    closeness, people = named["scan"][0], named["people"]
    bearings = (np.arange(len(closeness)) + 0.5) * math.tau / max(len(closeness), 1) - math.pi
    with np.errstate(divide="ignore"):
        distances = np.where(closeness < 0, np.nan, 1 / closeness - 1 + own["radius"])
    return ObservationView(own, way, bearings, distances, people[people[:, 0] > 0, 1:])
