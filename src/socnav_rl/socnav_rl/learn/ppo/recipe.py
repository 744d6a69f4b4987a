"""All that decides a run of PPO: where it trains, for what reward, with which network, how long."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from socnav_rl.evaluate.choice import PEEKABOO
from socnav_rl.learn.plan import Plan, Rate, Width
from socnav_sim import Scenario, load_scenario
from socnav_sim.peekaboo import shipped_maps
from socnav_sim.scenario.documents import read_yaml, validate
from socnav_sim.scenario.fields import Model, choice, count, number, show
from socnav_sim.scenario.loading import locate, shipped_scenarios
from socnav_sim.scenario.quantities import MAX_ROBOTS, Share
from socnav_sim.scenario.sections.task import Price

_LONGEST_ROLLOUT = 2**22  # steps of all worlds; the usual is 16,384


def _scenario(value: Any) -> Any:
    if not isinstance(value, str | dict):
        raise ValueError(f"expected a name, a file or a scenario's keys, got {show(value)}")
    return value


class Lesson(Model):
    """Worlds of one kind, named as for `socnav eval`, and their share of all worlds."""

    scenario: Annotated[str | dict[str, Any], BeforeValidator(_scenario)] = "office"
    map: str | None = None
    humans: Annotated[int, count(0, 100_000)] | None = None
    robot: str | None = None
    robots: Annotated[int, count(1, MAX_ROBOTS)] | None = None
    share: Annotated[float, number("a weight", 1e-6, 1e6)] = 1.0

    def load(self) -> Scenario:
        return load_scenario(self.scenario, self.humans, self.robot, self.robots, map=self.map)


class Recipe(Plan):
    """docs/training.md explains each field."""

    trainer: Annotated[Literal["ppo", "mappo"], choice] = "ppo"
    task: Literal["SocNav-v0", "SocNavGym-v1"] | None = None
    lessons: Annotated[list[Lesson], Field(min_length=1, max_length=64)] = [Lesson()]
    reward: dict[str, Price] = {}
    warm_up: Share = 0.0

    network: str | None = None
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

    @model_validator(mode="after")
    def _fits_in_memory(self) -> "Recipe":
        if self.worlds * self.rollout > _LONGEST_ROLLOUT:
            raise ValueError(f"worlds × rollout: expected at most {_LONGEST_ROLLOUT:,}")
        return self

    @property
    def name(self) -> str:
        """What a run's folder is called."""
        first = self.lessons[0].scenario
        return Path(first).stem if isinstance(first, str) else self.trainer


def read_recipe(name: str | Path) -> Recipe:
    """Return a shipped recipe, or that of a file, which names other files from its own folder."""
    path, source = locate(name, shipped_scenarios("recipes"), "recipe")
    return anchored(validate(Recipe, read_yaml(path), source), path.parent)


def recipe_for(lesson: Lesson, task: str | None = None) -> Recipe:
    """Return the shipped recipe of a scenario's name, or else one for it from the most alike."""
    plain = lesson == Lesson(scenario=lesson.scenario) and task is None
    if plain and lesson.scenario in shipped_scenarios("recipes"):
        return read_recipe(str(lesson.scenario))
    if lesson.scenario == PEEKABOO:
        return revised(read_recipe(PEEKABOO), lessons=[lesson])
    scenario = lesson.load()
    if scenario.socnavgym is not None and task != "SocNav-v0":
        return revised(read_recipe("exp3_no_sngnn"), lessons=[lesson])
    alike = read_recipe((scenario.benchmark or "office").removesuffix("_fixed"))
    # The weights in a user's own scenario are what they want to train for.
    shipped = scenario.source in shipped_scenarios()
    own = set() if shipped else scenario.task.reward.model_fields_set
    reward = {term: weight for term, weight in alike.reward.items() if term not in own}
    hold = max(round(alike.hold * alike.lessons[0].load().step / scenario.step), 1)
    return revised(alike, lessons=[lesson], reward=reward, hold=hold)


def revised(recipe: Recipe, **changes: Any) -> Recipe:
    """Return a recipe with the fields that are not None replaced, and checked."""
    given = {key: value for key, value in changes.items() if value is not None}
    return validate(Recipe, recipe.model_dump() | given, "")


def anchored(recipe: Recipe, folder: Path) -> Recipe:
    """Return a recipe whose files are found from `folder`, wherever it is resumed."""
    shipped = {PEEKABOO, *shipped_maps()}.union(
        *map(shipped_scenarios, ("scenarios", "socnavgym", "robots"))
    )

    def absolute(name: Any) -> Any:
        if not isinstance(name, str):
            return name
        if name.lower() in shipped:
            return name.lower()
        path = os.path.abspath(folder / os.path.expanduser(name))  # noqa: PTH100, PTH111
        # What is not there keeps its spelling, for an error that suggests the right name.
        return path if os.path.lexists(path) or Path(name).suffix else name

    lessons = [
        each.model_copy(
            update={k: absolute(getattr(each, k)) for k in ("scenario", "map", "robot")}
        )
        for each in recipe.lessons
    ]
    return recipe.model_copy(update={"lessons": lessons, "network": absolute(recipe.network)})
