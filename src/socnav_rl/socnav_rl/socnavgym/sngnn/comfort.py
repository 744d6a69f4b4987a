"""SNGNN's comfort score for a batch of worlds, and the reward that uses it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socnav_rl.socnavgym.kernels.state import RESTART, STEP, Result
from socnav_rl.socnavgym.sngnn import network, weights
from socnav_rl.socnavgym.sngnn.state import EVALUATE, FORGET, NOTE, allocate_graph, allocate_history
from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.compute.workers import Workers
from socnav_sim.worlds import check_integer

_WEIGHT = 500  # one evaluation takes as long as moving this many people


class Comfort:
    """Scores, from 0 to 1, how comfortable each world's people are with its robot.

    The score depends on the last two seconds, so call `restart` when an episode begins, and
    `note` at the end of every step. Copies share the network.
    """

    def __init__(self, sim: SocNavGymWorlds) -> None:
        self.sim, self.history = sim, allocate_history(sim)
        self._bind()

    def restart(self, world: int) -> None:
        """Clear a world's history, and start again from its current state."""
        self._run_in(world, FORGET | NOTE)

    def note(self, world: int) -> None:
        """Remember the poses from which the next step's motion is measured."""
        self._run_in(world, NOTE)

    def evaluate(self, world: int) -> float:
        """Add the current state to the history, and return its score. Call before `note`."""
        self._run_in(world, EVALUATE)
        return float(self._scores[world])

    def run(self, operations: NDArray[np.integer]) -> NDArray[np.float32]:
        """Apply (worlds,) bit masks of FORGET, EVALUATE and NOTE; return the (worlds,) scores."""
        self._operations[:] = operations
        self._all_worlds()
        return self._scores

    def _run_in(self, world: int, operation: int) -> None:
        world = check_integer("world", world, 0, self.sim.worlds - 1)
        self._operations[world] = operation
        self._compiled(world, world + 1, self.graphs[0], *self._fixed)

    @cached_property
    def _compiled(self) -> Callable[..., Any]:
        return network.score_worlds.compiled_for(0, 0, self.graphs[0], *self._fixed)

    def _bind(self) -> None:
        sim = self.sim
        self._operations = np.zeros(sim.worlds, np.uint8)
        self._scores = np.zeros(sim.worlds, np.float32)
        workers = Workers(sim.worlds, sim.threads, _WEIGHT)
        self.graphs = [allocate_graph(sim) for _ in workers.ranges]
        known = sim.state, sim.rules.settings, self.history, weights.published_network()
        self._fixed = *known, self._operations, self._scores
        self._all_worlds = workers.bind(network.score_worlds, self.graphs, *self._fixed)

    def __getstate__(self) -> dict[str, Any]:
        return {"sim": self.sim, "history": self.history}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._bind()


class SngnnScorer:
    """Replaces DSRNN's discomfort penalty with the comfort score minus 1, except on final steps."""

    def __init__(self, sim: SocNavGymWorlds) -> None:
        self.comfort = Comfort(sim)

    def score(self, modes: NDArray[np.uint8], result: Result) -> dict[int, Any]:
        outcomes = result.outcomes
        going = (modes == STEP) & ~(outcomes["terminated"] | outcomes["MAX_STEPS"])
        operations = np.where(modes == RESTART, FORGET | NOTE, going * (EVALUATE | NOTE))
        scores = self.comfort.run(operations)
        penalties = scores - 1
        rewards = penalties + outcomes["distance_reward"] + outcomes["alive_reward"]
        np.copyto(outcomes["DISCOMFORT_SNGNN"], scores, where=going)
        np.copyto(outcomes["sngnn_reward"], penalties, where=going)
        np.copyto(outcomes["reward"], rewards, where=going)
        return {}
