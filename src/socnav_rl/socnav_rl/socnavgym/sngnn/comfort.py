"""SNGNN's score for the worlds of a batch."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from socnav_rl.socnavgym.kernels.state import RESTART, STEP, Result
from socnav_rl.socnavgym.sngnn import cache, network
from socnav_rl.socnavgym.sngnn.state import EVALUATE, FORGET, NOTE, allocate_graph, allocate_history
from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.compute.progress import compile_progress
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.state import Array
from socnav_sim.worlds import check_integer

_WEIGHT = 500  # the cost of one evaluation, in people moved


class Comfort:
    """Scores, from 0 to 1, how comfortable each world's people are with its robot.

    The score depends on the last two seconds, so call `restart` when an episode begins, and
    `note` at the end of every step. Copies share the network.
    """

    def __init__(self, sim: SocNavGymWorlds) -> None:
        self.sim, self.history = sim, allocate_history(sim)
        self._bind()

    def restart(self, world: int) -> None:
        """Begin a new episode from the world as it stands."""
        self._order(world, FORGET | NOTE)

    def note(self, world: int) -> None:
        """Remember the poses from which the next step's motion is measured."""
        self._order(world, NOTE)

    def evaluate(self, world: int) -> float:
        """Add the world as it stands to its history, and return its score. Call before `note`."""
        self._order(world, EVALUATE)
        return float(self._scores[world])

    def follow(self, orders: Array) -> Array:
        """Carry out an order from `state.py` in each world, and return the latest scores."""
        self._orders[:] = orders
        self._all_worlds()
        return self._scores

    def _order(self, world: int, order: int) -> None:
        world = check_integer("world", world, 0, self.sim.worlds - 1)
        self._orders[world] = order
        self._compiled(world, world + 1, self.graphs[0], *self._fixed)

    @cached_property
    def _compiled(self) -> Callable[..., Any]:
        return network.follow.compiled_for(0, 0, self.graphs[0], *self._fixed)

    def _bind(self) -> None:
        sim = self.sim
        self._orders = np.zeros(sim.worlds, np.uint8)
        self._scores = np.zeros(sim.worlds, np.float32)
        workers = Workers(sim.worlds, sim.threads, _WEIGHT)
        self.graphs = [allocate_graph(sim) for _ in workers.ranges]
        known = sim.state, sim.rules.settings, self.history, cache.published_network()
        self._fixed = *known, self._orders, self._scores
        with compile_progress():
            self._all_worlds = workers.bind(network.follow, self.graphs, *self._fixed)

    def __getstate__(self) -> dict[str, Any]:
        return {"sim": self.sim, "history": self.history}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._bind()


class SngnnScorer:
    """Puts the comfort score, less 1, in the place of DSRNN's discomfort. Endings keep theirs."""

    def __init__(self, sim: SocNavGymWorlds) -> None:
        self.comfort = Comfort(sim)

    def score(self, modes: Array, result: Result) -> dict[int, dict[str, Any]]:
        outcomes = result.outcomes
        going = (modes == STEP) & ~(outcomes["terminated"] | outcomes["MAX_STEPS"])
        orders = np.where(modes == RESTART, FORGET | NOTE, going * (EVALUATE | NOTE))
        scores = self.comfort.follow(orders)
        penalties = scores - 1
        rewards = penalties + outcomes["distance_reward"] + outcomes["alive_reward"]
        np.copyto(outcomes["DISCOMFORT_SNGNN"], scores, where=going)
        np.copyto(outcomes["sngnn_reward"], penalties, where=going)
        np.copyto(outcomes["reward"], rewards, where=going)
        return {}
