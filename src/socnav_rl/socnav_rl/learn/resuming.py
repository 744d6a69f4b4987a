"""From a run's folder back to its trainer."""

from typing import Any

from socnav_rl.learn.runs import Run
from socnav_rl.learn.trainer import Trainer
from socnav_sim.scenario.documents import validate


def trainer_of(run: Run, **options: Any) -> Trainer:
    """Return a run's trainer as of its last checkpoint. `options` go to its constructor."""
    source = str(run.recipe_path)
    if run.recipe.get("trainer") == "dqn":
        from socnav_rl.learn.dqn.recipe import Recipe as DQNRecipe
        from socnav_rl.learn.dqn.training import DQNTrainer

        return DQNTrainer(validate(DQNRecipe, run.recipe, source), run.load(), **options)
    from socnav_rl.learn.ppo.recipe import Recipe
    from socnav_rl.learn.ppo.training import PPOTrainer

    return PPOTrainer(validate(Recipe, run.recipe, source), run.load(), **options)
