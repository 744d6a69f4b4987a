"""Checking what a policy hands over."""

import numpy as np
from numpy.typing import ArrayLike

from socnav_sim.compute.devices import Device
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError


def as_actions(
    device: Device, actions: ArrayLike, shape: tuple[int, ...], parts: str = ""
) -> Array:
    """Return actions of the given shape, or raise an error that names their `parts`."""
    try:
        given = device.take(actions, np.float32)
    except (TypeError, ValueError):
        raise UsageError(f"action: expected numbers of shape {shape}, got {actions!r}") from None
    if given.shape != shape:
        raise UsageError(f"action: expected shape {shape}{parts}, got {tuple(given.shape)}")
    return given
