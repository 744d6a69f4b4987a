"""SNGNN's comfort score for a batch of worlds, and the reward that uses it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socnav_rl.socnavgym.kernels.state import RESTART, STEP, BatchResult, RewardsByWorld
from socnav_rl.socnavgym.sngnn import network, weights
from socnav_rl.socnavgym.sngnn.state import CLEAR, EVALUATE, STORE, allocate_graph, allocate_history
from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.compute.workers import Workers
from socnav_sim.worlds import check_integer

_WEIGHT = 500  # one evaluation takes as long as moving this many people


class ComfortModel:
    """Scores, from 0 to 1, how comfortable each world's people are with its robot.

    The score depends on the last two seconds, so call `restart` when an episode begins, and
    `store_poses` at the end of every step. Copies share the network.
    """

    def __init__(self, sim: SocNavGymWorlds) -> None:
        self.sim, self.history = sim, allocate_history(sim)
        self._bind()

    def restart(self, world: int) -> None:
        """Clear a world's history, and start again from its current state."""
        self._run_in(world, CLEAR | STORE)

    def store_poses(self, world: int) -> None:
        """Remember the poses from which the next step's motion is measured."""
        self._run_in(world, STORE)

    def evaluate(self, world: int) -> float:
        """Add the current state to the history and return its score, before `store_poses`."""
        self._run_in(world, EVALUATE)
        return float(self._scores[world])

    def run(self, operations: NDArray[np.integer]) -> NDArray[np.float32]:
        """Apply (worlds,) bit masks of `score_worlds`'s operations; return the (worlds,) scores."""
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
        inputs = sim.state, sim.rules.settings, self.history, weights.published_network()
        self._fixed = *inputs, self._operations, self._scores
        self._all_worlds = workers.bind(network.score_worlds, self.graphs, *self._fixed)

    def __getstate__(self) -> dict[str, Any]:
        return {"sim": self.sim, "history": self.history}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._bind()


class SngnnReward:
    """Replaces DSRNN's discomfort penalty with the comfort score minus 1, except on final steps."""

    def __init__(self, sim: SocNavGymWorlds) -> None:
        self.comfort = ComfortModel(sim)

    def compute(self, modes: NDArray[np.uint8], result: BatchResult) -> RewardsByWorld:
        outcomes = result.outcomes
        running = (modes == STEP) & ~(outcomes["terminated"] | outcomes["MAX_STEPS"])
        operations = np.where(modes == RESTART, CLEAR | STORE, running * (EVALUATE | STORE))
        scores = self.comfort.run(operations)
        penalties = scores - 1
        rewards = penalties + outcomes["distance_reward"] + outcomes["alive_reward"]
        np.copyto(outcomes["DISCOMFORT_SNGNN"], scores, where=running)
        np.copyto(outcomes["sngnn_reward"], penalties, where=running)
        np.copyto(outcomes["reward"], rewards, where=running)
        return {}
