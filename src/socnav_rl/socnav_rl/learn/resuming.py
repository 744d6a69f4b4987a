"""From a run's folder back to its trainer."""

from typing import Any

from socnav_rl.learn.distributed import ALONE, Ranks
from socnav_rl.learn.ppo.recipe import PPORecipe
from socnav_rl.learn.recipe import Recipe
from socnav_rl.learn.runs import Run
from socnav_rl.learn.trainer import Trainer
from socnav_sim.files.documents import validate


def recipe_of(run: Run) -> Recipe:
    """Return a run's recipe, checked."""
    if run.recipe.get("trainer") == "dqn":
        from socnav_rl.learn.dqn.recipe import DQNRecipe

        return validate(DQNRecipe, run.recipe, str(run.recipe_path))
    return validate(PPORecipe, run.recipe, str(run.recipe_path))


def trainer_for(
    recipe: Any, saved: dict[str, Any] | None, ranks: Ranks = ALONE, **options: Any
) -> Trainer:
    """Return a recipe's trainer, new or as of a checkpoint. `options` go to its constructor."""
    if isinstance(recipe, PPORecipe):
        from socnav_rl.learn.ppo.training import PPOTrainer

        return PPOTrainer(recipe, saved, ranks=ranks, **options)
    from socnav_rl.learn.dqn.training import DQNTrainer

    return DQNTrainer(recipe, saved, **options)


def trainer_of(run: Run, **options: Any) -> Trainer:
    """Return a run's trainer as of its last checkpoint."""
    return trainer_for(recipe_of(run), run.load(), **options)
