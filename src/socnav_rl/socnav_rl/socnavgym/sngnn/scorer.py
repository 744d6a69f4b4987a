"""The reward of a config with `reward_file: sngnn`."""

from typing import Any

import numpy as np

from socnav_rl.socnavgym.kernels.state import RESTART, STEP, Result
from socnav_rl.socnavgym.sngnn.comfort import Comfort
from socnav_rl.socnavgym.sngnn.state import EVALUATE, FORGET, NOTE
from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.engine.state import Array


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
