"""Rewards other than DSRNN's, which the task itself computes."""

from typing import Any, NamedTuple, Protocol

from socnav_rl.socnavgym.kernels.state import Result
from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.engine.state import Array


class PythonReward(NamedTuple):
    """A reward computed in Python, and what it adds to `info`."""

    reward: float
    info: dict[str, Any]


class Scorer(Protocol):
    """Replaces the task's reward. It is copied and pickled with its environment."""

    @property
    def comfort(self) -> Any:
        """Its `sngnn.comfort.Comfort`, or None."""

    def score(self, modes: Array, result: Result) -> dict[int, Any]:
        """Follow a call of `task.advance(modes, result)`.

        Begin anew in the worlds that restarted. For those that stepped, rewrite the reward and its
        components in `result.outcomes`, or return a `PythonReward`, by world, which overrides them.
        """


def make_scorer(task: SocNavGymWorlds) -> Scorer | None:
    """Return what the config's `reward_file` asks for, or None for the DSRNN reward."""
    name = task.config.env.reward_file
    if name.lower() == "dsrnn":
        return None
    task.device.require_cpu(f"{task.scenario.source}: env.reward_file: a reward other than dsrnn")
    if name.lower() == "sngnn":
        from socnav_rl.socnavgym.sngnn.comfort import SngnnScorer

        return SngnnScorer(task)
    from socnav_rl.socnavgym.compat.reward_file import CustomScorer

    return CustomScorer(task)
