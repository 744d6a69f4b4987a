"""What every trainer's recipe has, and the seeds of a run."""

from typing import Annotated, Any

import numpy as np

from socnav_sim.errors import UsageError
from socnav_sim.files.fields import Document, count, number

# The ranges of seeds do not overlap: `socnav eval` counts from 0, and these are the other two.
VALIDATION_SEED = 2**32
_TRAINING_SEED = 2**40

Width = Annotated[int, count(1, 4096)]
Rate = Annotated[float, number("a rate", 1e-9, 1)]


class RecipeError(UsageError):
    """An error in a recipe that is found only when its worlds are built."""


class Recipe(Document):
    """How long a run is, and how often it is evaluated."""

    seed: Annotated[int, count(0, 2**32 - 1)] = 0
    steps: Annotated[int, count(1, 10**12)] = 4_000_000
    evaluations: Annotated[int, count(1, 10_000)] = 10
    evaluation_episodes: Annotated[int, count(1, 1_000_000)] = 200

    @property
    def plain(self) -> dict[str, Any]:
        """The fields as a file holds them."""
        return self.model_dump(mode="json", exclude_none=True)

    @property
    def evaluated_worlds(self) -> int:
        """How many episodes to play at once; more only lengthen the wait for the last ones."""
        return min(self.evaluation_episodes, 100)


def training_seed(seed: int, step: int, rank: int = 0) -> int:
    """Return a seed for a rank's worlds in a run that starts or resumes at `step`."""
    drawn = np.random.default_rng([seed, step]).integers(2**61, size=rank + 1)[rank]
    return _TRAINING_SEED + int(drawn)
