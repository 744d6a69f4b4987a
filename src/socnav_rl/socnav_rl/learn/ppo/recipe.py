"""All that decides a run of PPO: where it trains, for what reward, with which network, how long."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from socnav_rl.learn.recipe import Rate, Recipe, Width
from socnav_rl.tasks.registry import PEEKABOO_SCENARIO, TaskFactory, choose_task
from socnav_sim import Scenario, load_scenario
from socnav_sim.files.documents import read_yaml, validate
from socnav_sim.files.fields import (
    Section,
    choice,
    count,
    normalise_keys,
    number,
    show,
    user_function,
)
from socnav_sim.files.user_code import is_reference
from socnav_sim.peekaboo import shipped_maps
from socnav_sim.scenario.loading import locate, resolve_paths, shipped_config, shipped_scenarios
from socnav_sim.scenario.quantities import MAX_ROBOTS, Share
from socnav_sim.scenario.sections.task import RewardWeight

_LONGEST_BORROWED = 30_000_000  # steps; one lesson needs fewer than all of `office`
_LONGEST_ROLLOUT = 2**22  # steps of all worlds; the usual is 16,384


def _scenario(value: Any) -> Any:
    if not isinstance(value, str | dict):
        raise ValueError(f"expected a name, a file or a scenario's keys, got {show(value)}")
    if isinstance(value, dict):
        validate(Scenario, value, "")
    return value


class Lesson(Section):
    """One part of the training mix: a scenario, named as for `socnav eval`, and its share."""

    scenario: Annotated[str | dict[str, Any], BeforeValidator(_scenario)] | None = None
    map: str | None = None
    humans: Annotated[int, count(0, 100_000)] | None = None
    robot: str | None = None
    robots: Annotated[int, count(1, MAX_ROBOTS)] | None = None
    share: Annotated[float, number("a weight", 1e-6, 1e6)] = 1.0

    def factory(self, task: str | None = None, training: bool = False) -> TaskFactory:
        """Return what makes its worlds, for the task of a recipe."""
        options = self.model_dump(include={"map", "humans", "robot", "robots"})
        return choose_task(task, self.scenario, training=training, **options)

    def anchored(self, folder: Path) -> "Lesson":
        """Return it with paths made absolute from `folder`, so that it resumes anywhere."""
        scenarios = {PEEKABOO_SCENARIO, *shipped_scenarios(), *shipped_scenarios("socnavgym")}
        shipped: Any = scenarios, shipped_maps(), shipped_scenarios("robots")
        found: dict[str, Any] = {
            key: _found(name, folder, known)
            for key, known in zip(("scenario", "map", "robot"), shipped, strict=True)
            if isinstance(name := getattr(self, key), str)
        }
        if isinstance(self.scenario, dict):
            given = validate(Scenario, self.scenario, "")
            if (moved := resolve_paths(folder.absolute(), given)) != given:
                found["scenario"] = moved.model_dump(mode="json", exclude_unset=True)
        return self.model_copy(update=found)


class PPORecipe(Recipe):
    """docs/training.md explains each field."""

    trainer: Annotated[Literal["ppo", "mappo"], choice] = "ppo"
    task: str | None = None
    lessons: Annotated[list[Lesson], Field(min_length=1, max_length=64)] = [Lesson()]
    reward: Annotated[dict[str, RewardWeight], BeforeValidator(normalise_keys)] = {}
    warm_up: Share = 0.0

    network: Annotated[str, user_function()] | None = None
    entities: Annotated[int, count(1, 1000)] = 10
    entity_width: Width = 64
    widths: Annotated[list[Width], Field(min_length=1, max_length=16)] = [128, 128]

    worlds: Annotated[int, count(1, 2**20)] = 512
    hold: Annotated[int, count(1, 100)] = 1
    rollout: Annotated[int, count(2, 4096)] = 32
    minibatch: Annotated[int, count(2, 2**24)] = 2048
    epochs: Annotated[int, count(1, 100)] = 1
    learning_rate: Rate = 1e-3
    matrix_rate: Rate = 0.015
    discount: Share = 0.99
    trace_decay: Share = 0.8
    clip: Share = 0.2
    entropy: Share = 0.0
    restraint: Share | None = None

    @model_validator(mode="after")
    def _fits_in_memory(self) -> "PPORecipe":
        if self.worlds * self.rollout > _LONGEST_ROLLOUT:
            raise ValueError(f"worlds × rollout: expected at most {_LONGEST_ROLLOUT:,}")
        return self

    @property
    def name(self) -> str:
        """What a run's folder is called."""
        first = self.lessons[0].scenario or (self.task or "office").rpartition(":")[2]
        return Path(first).stem if isinstance(first, str) else self.trainer


def read_recipe(name: str | Path) -> PPORecipe:
    """Return a shipped recipe, or that of a file, which names other files from its own folder."""
    path, source = locate(name, shipped_scenarios("recipes"), "recipe")
    return anchored(validate(PPORecipe, read_yaml(path), source), path.parent)


def recipe_for(lesson: Lesson, task: str | None = None) -> PPORecipe:
    """Return a scenario's shipped recipe, or else adapt that of the most similar scenario."""
    plain = lesson == Lesson(scenario=lesson.scenario) and task is None
    if plain and lesson.scenario in [*shipped_scenarios("recipes")]:
        return read_recipe(str(lesson.scenario))
    factory = lesson.factory(task)
    if factory.recipe is None:
        return PPORecipe(lessons=[lesson])
    alike = read_recipe(factory.recipe)
    changes: dict[str, Any] = {"lessons": [lesson], "steps": min(alike.steps, _LONGEST_BORROWED)}
    if scenario := factory.options.get("scenario"):
        own = _own_terms(scenario)
        changes["reward"] = {term: value for term, value in alike.reward.items() if term not in own}
    if alike.hold > 1:  # keep the seconds for which an action is held
        step = alike.lessons[0].factory().options["scenario"].step
        changes["hold"] = max(round(alike.hold * step / factory.options["scenario"].step), 1)
    return revised(alike, **changes)


def _own_terms(scenario: Scenario) -> set[str]:
    """Return the terms that a user has weighted, and not merely copied with a benchmark's file."""
    if scenario.source in shipped_scenarios():
        return set()
    reward = scenario.task.reward
    copied = load_scenario(scenario.benchmark).task.reward if scenario.benchmark else ()
    return {term for term, _ in set(reward) - set(copied)} & reward.model_fields_set


def revised(recipe: PPORecipe, **changes: Any) -> PPORecipe:
    """Return a recipe with those fields replaced, and checked."""
    return validate(PPORecipe, recipe.model_dump() | changes, "")


def anchored(recipe: PPORecipe, folder: Path) -> PPORecipe:
    """Return a recipe with paths made absolute from `folder`, so that it resumes anywhere."""
    lessons = [each.anchored(folder) for each in recipe.lessons]
    network = recipe.network and _found(recipe.network, folder)
    task = _found(recipe.task, folder) if is_reference(recipe.task or "") else recipe.task  # type: ignore[arg-type]
    return recipe.model_copy(update={"lessons": lessons, "network": network, "task": task})


def _found(name: str, folder: Path, shipped: Collection[str] = ()) -> str:
    """Return a shipped name in its usual spelling, or else an absolute path."""
    if name.lower() in shipped:
        return name.lower()
    path = os.path.abspath(folder / os.path.expanduser(name))  # noqa: PTH100, PTH111
    if os.path.lexists(path):
        return path
    if (config := shipped_config(name)) and config.stem in shipped:
        return config.stem
    return path if Path(name).suffix else name  # for an error that suggests the right name
