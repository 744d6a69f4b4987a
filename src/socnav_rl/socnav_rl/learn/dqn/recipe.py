"""The hyperparameters and the config of a DQN run."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from socnav_rl.learn.recipe import Rate, Recipe, Width
from socnav_rl.socnavgym.compat.reward_file import read_reward
from socnav_rl.socnavgym.worlds import load_config
from socnav_sim import Scenario
from socnav_sim.files.documents import validate
from socnav_sim.files.fields import choice, count, number
from socnav_sim.scenario.loading import from_socnavgym
from socnav_sim.scenario.quantities import Share
from socnav_sim.scenario.socnavgym import SocNavGymConfig

_DEFAULT_CONFIG = "exp1_no_sngnn"
# Any reward but DSRNN's is slower than learning, so take fewer steps and replay them more often.
_FOR_COSTLY_REWARDS = {"steps": 400_000, "worlds": 64}


class DQNRecipe(Recipe):
    """A step is one action in one world. After each step of all worlds comes one update."""

    trainer: Annotated[Literal["dqn"], choice]
    worlds: Annotated[int, count(1, 4096)] = 256

    transformer: bool = False
    entities: Annotated[int, count(1, 100)] = 6
    entity_width: Width = 48
    widths: Annotated[list[Width], Field(min_length=1, max_length=16)] = [128]
    stream_width: Width = 64

    replay: Annotated[int, count(10_000, 2_000_000)] = 200_000
    minibatch: Annotated[int, count(1, 2**16)] = 256
    learning_rate: Rate = 2e-3
    discount: Share = 0.98
    return_steps: Annotated[int, count(1, 100)] = 5
    reward_scale: Annotated[float, number("a factor", 1e-6, 1e6)] = 0.1
    target_period: Annotated[int, count(1, 10**6)] = 20  # updates
    exploration_share: Annotated[float, number("a share of the run", 1e-6, 1)] = 0.2
    final_exploration: Share = 0.02

    config: str  # the name of a shipped config, or a file
    definition: dict[str, Any]  # its content, so that editing the file does not affect a run

    @property
    def name(self) -> str:
        """The default name of a run's folder."""
        return f"dqn_{Path(self.config).stem}"

    def scenario(self, **env: Any) -> Scenario:
        """Return the config's scenario, with any changes to its `env` section."""
        fields = validate(SocNavGymConfig, self.definition, self.config).model_dump()
        fields["env"] |= env
        return from_socnavgym(fields, self.config, Path(self.config).stem)


def recipe_for(config: str | Path | None, changes: dict[str, Any], source: str = "") -> DQNRecipe:
    """Return the recipe for a SocNavGym config, by default the one that `changes` names.

    `source` is the file that the changes come from.
    """
    if config is None and "definition" in changes:
        return validate(DQNRecipe, changes, source)
    scenario: Any = load_config(config or str(changes.get("config") or _DEFAULT_CONFIG))
    file, definition = Path(scenario.source), scenario.socnavgym.model_dump(mode="json")
    reward = scenario.socnavgym.env.reward_file
    if reward.lower() not in ("dsrnn", "sngnn"):  # so that it resumes from any working folder
        definition["env"]["reward_file"] = str(read_reward(reward, scenario.source)[0])
    defaults = {"trainer": "dqn"} | ({} if reward.lower() == "dsrnn" else _FOR_COSTLY_REWARDS)
    origin = {"config": str(file) if file.is_file() else scenario.name, "definition": definition}
    return validate(DQNRecipe, defaults | changes | origin, source)
