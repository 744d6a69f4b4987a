"""Replacing episodes that cannot be built, so that a scenario that has loaded never fails later."""

from collections.abc import Callable

import numpy as np

from socnav_sim.engine.state import NO_FAULT, Array

EpisodeId = tuple[int, int]  # a seed, and the number of one of its episodes
Build = Callable[[Array], None]  # builds the next episode in the worlds of a mask

_LATER_DRAWS = 5  # factor on the number of draws, once the scenario is known to fit


def find_valid_episode(
    episodes: Array, chosen: Array, build: Build, draws: int
) -> EpisodeId | None:
    """Return an episode that was built successfully in one of the chosen worlds, or None.

    If all of them failed, only the first world is retried, so that a refusal comes quickly.
    """
    first = np.arange(len(chosen)) == np.argmax(chosen)
    for left in reversed(range(draws)):
        for episode in episodes[chosen & (episodes["fault"] == NO_FAULT)][:1]:
            return int(episode["seed"]), int(episode["number"]) - 1
        if left:
            build(first)
    return None


def redraw_failed(episodes: Array, build: Build, draws: int, fallback: EpisodeId) -> None:
    """Move each failed world on to its next episode that can be built, or else to `fallback`."""
    for _ in range(_LATER_DRAWS * draws):
        if not (failed := episodes["fault"] != NO_FAULT).any():
            return
        build(failed)
    failed = episodes["fault"] != NO_FAULT
    own = episodes["seed"][failed], episodes["number"][failed]
    episodes["seed"][failed], episodes["number"][failed] = fallback
    build(failed)
    episodes["seed"][failed], episodes["number"][failed] = own
