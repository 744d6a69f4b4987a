"""Separate ranges of seeds: `socnav eval` counts from 0, then come validation and training."""

import numpy as np

VALIDATION = 2**32  # the first seed of periodic evaluation
_TRAINING = 2**40


def training_seed(seed: int, step: int, rank: int = 0) -> int:
    """Return a seed for a rank's worlds in a run that starts or resumes at `step`."""
    drawn = np.random.default_rng([seed, step]).integers(2**61, size=rank + 1)[rank]
    return _TRAINING + int(drawn)
