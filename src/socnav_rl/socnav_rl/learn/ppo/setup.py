"""From a recipe's lessons to the worlds that are trained in, and those that are evaluated in."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from socnav_rl.learn.distributed import ALONE, Ranks
from socnav_rl.learn.features import Features, features_for
from socnav_rl.learn.ppo.batch import MixedBatch, TaskBatch
from socnav_rl.learn.ppo.recipe import PPORecipe
from socnav_rl.learn.recipe import RecipeError
from socnav_rl.policies.card import card_for
from socnav_rl.tasks.base import Task
from socnav_rl.tasks.card import Card
from socnav_sim.compute.devices import CPU, Device
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import suggestion


class TrainingSetup(NamedTuple):
    """All of a run that depends on its task."""

    batch: TaskBatch | MixedBatch
    features: Features
    validation: Task  # the first lesson, as `socnav eval` plays it: on the CPU
    card: Card


def prepare(
    recipe: PPORecipe, threads: int | None = None, ranks: Ranks = ALONE, device: Device = CPU
) -> TrainingSetup:
    """Build this rank's part of a recipe's worlds, or raise an error that says what is wrong."""
    counts = _counts(recipe, ranks)
    factories = [lesson.factory(recipe.task, training=True) for lesson in recipe.lessons]
    _require_alike("task", [each.task_class.__qualname__ for each in factories])
    terms = [each.task_class.reward_terms(**each.options) for each in factories]
    _check_reward(recipe, factories[0].task_class, [term for each in terms for term in each])
    tasks = [
        factory(count, threads, device, reward={k: v for k, v in recipe.reward.items() if k in own})
        for factory, count, own in zip(factories, counts, terms, strict=True)
    ]
    if recipe.trainer == "mappo" and all(task.agents == 1 for task in tasks):
        raise UsageError("mappo trains a team, and this task has one agent; use ppo, or --robots 2")
    if recipe.warm_up and not tasks[0].social_rewards:
        raise UsageError(f"warm_up: does not apply to {tasks[0].name}")

    features = features_for(tasks[0], recipe.entities)
    cards = [card_for(task, {}, features.layout) for task in tasks]
    _require_alike("step", [card.period for card in cards])
    _require_alike("drive", [card.drive for card in cards])
    _require_alike("observation", [(card.layout, card.look_ahead) for card in cards])
    batches = [TaskBatch(task, features, recipe.hold) for task in tasks]
    return TrainingSetup(
        MixedBatch(batches) if len(batches) > 1 else batches[0],
        features,
        recipe.lessons[0].factory(recipe.task)(recipe.evaluated_worlds, threads),
        card_for(tasks, recipe.plain, features.layout),
    )


def _counts(recipe: PPORecipe, ranks: Ranks) -> list[int]:
    """Return this rank's worlds of each lesson. All need one, since each shapes the critic."""
    total = sum(lesson.share for lesson in recipe.lessons)
    counts = [max(round(recipe.worlds * each.share / total), 1) for each in recipe.lessons]
    if (least := min(counts)) < ranks.world_size:
        raise UsageError(
            f"lessons[{counts.index(least)}]: {ranks.world_size} ranks need a world each, "
            f"and it has {least}; raise `worlds` or its `share`, or start fewer ranks"
        )
    return [ranks.share_of(count) for count in counts]


def _require_alike(what: str, values: Sequence[Any]) -> None:
    for index, value in enumerate(values):
        if value != values[0]:
            raise RecipeError(f"lessons[{index}]: its {what} differs from that of the first lesson")


def _check_reward(recipe: PPORecipe, task_class: type[Task], known: list[str]) -> None:
    for term, weight in recipe.reward.items():
        if term not in known:
            raise RecipeError(f"reward: no term is called {term!r}; {suggestion(term, known)}")
        if weight and term in task_class.unpaid_terms:
            raise UsageError(f"reward.{term}: does not apply here, since these rules never pay it")
