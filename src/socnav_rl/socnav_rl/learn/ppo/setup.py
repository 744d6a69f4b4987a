"""From a recipe's lessons to the worlds that are trained in, and those that are evaluated in."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from socnav_rl.evaluate.arena import Arena
from socnav_rl.evaluate.choice import PEEKABOO
from socnav_rl.evaluate.navigation import NavigationArena
from socnav_rl.evaluate.peekaboo import PeekabooArena
from socnav_rl.evaluate.socnavgym import SocNavGymArena
from socnav_rl.learn.distributed import ALONE, Ranks
from socnav_rl.learn.features.base import Batch, Features, Mixture
from socnav_rl.learn.features.navigation import NavigationBatch, NavigationFeatures
from socnav_rl.learn.features.peekaboo import PeekabooBatch, PeekabooFeatures
from socnav_rl.learn.features.socnavgym import LAYOUT, Bonuses, SocNavGymBatch, SocNavGymFeatures
from socnav_rl.learn.plan import RecipeError
from socnav_rl.learn.ppo.recipe import PPORecipe
from socnav_rl.policies.card import NAVIGATION, SOCNAVGYM, Card, card_for
from socnav_rl.socnavgym.vector import SocNavGymVectorEnv
from socnav_rl.tasks.choice import make_task
from socnav_rl.tasks.crowdnav.rules import UNPRICED
from socnav_rl.tasks.navigation.reward import TERMS
from socnav_sim import Scenario
from socnav_sim.compute.devices import CPU, Device
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import suggestion
from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.settings import Rewards


class TrainingSetup(NamedTuple):
    """All of a run that depends on its task."""

    batch: Batch
    features: Features
    arena: Arena  # the first lesson, as `socnav eval` plays it: on the CPU
    card: Card


def prepare(
    recipe: PPORecipe, threads: int | None = None, ranks: Ranks = ALONE, device: Device = CPU
) -> TrainingSetup:
    """Build this rank's part of a recipe's worlds, or raise an error that says what is wrong."""
    counts = _counts(recipe, ranks)
    _require_alike("task", [each.scenario == PEEKABOO for each in recipe.lessons])
    if recipe.lessons[0].scenario == PEEKABOO:
        return _peekaboo(recipe, counts, threads, device)
    scenarios = [lesson.load() for lesson in recipe.lessons]
    _require_alike("step", [each.step for each in scenarios])
    _require_alike("drive", [each.robot.drive for each in scenarios])
    if recipe.trainer == "mappo" and all(each.robot.count == 1 for each in scenarios):
        raise UsageError("mappo trains a team: give --robots 2 or more, or use ppo")
    tasks = [recipe.task or (SOCNAVGYM if each.socnavgym else NAVIGATION) for each in scenarios]
    _require_alike("task", tasks)
    return (_navigation if tasks[0] == NAVIGATION else _socnavgym)(
        recipe, scenarios, counts, threads, device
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


def _navigation(
    recipe: PPORecipe,
    scenarios: Sequence[Scenario],
    counts: Sequence[int],
    threads: int | None,
    device: Device,
) -> TrainingSetup:
    shown = [(each.task.sectors, each.task.people, each.task.look_ahead) for each in scenarios]
    _require_alike("`task` section", shown)
    _require_alike("rules", [each.benchmark is None for each in scenarios])
    _require_terms(recipe, [*TERMS, *(name for each in scenarios for name in each.task.terms)])
    if scenarios[0].benchmark:
        _refuse("a benchmark", **{f"reward.{term}": recipe.reward.get(term) for term in UNPRICED})
    tasks = []
    for scenario, count in zip(scenarios, counts, strict=True):
        own = {k: v for k, v in recipe.reward.items() if k in TERMS or k in scenario.task.terms}
        tasks.append(make_task(count, threads, device=device, scenario=scenario, reward=own))
    return TrainingSetup(
        _mixed([NavigationBatch(task, recipe.hold) for task in tasks]),
        NavigationFeatures(tasks[0], recipe.entities),
        NavigationArena(scenarios[0], recipe.evaluated_worlds, threads),
        card_for(tasks, recipe.plain),
    )


def _socnavgym(
    recipe: PPORecipe,
    scenarios: Sequence[Scenario],
    counts: Sequence[int],
    threads: int | None,
    device: Device,
) -> TrainingSetup:
    envs = [
        SocNavGymVectorEnv(count, scenario, threads=threads, device=device)
        for scenario, count in zip(scenarios, counts, strict=True)
    ]
    _refuse(SOCNAVGYM, hold=recipe.hold > 1, warm_up=recipe.warm_up)
    _require_terms(recipe, Bonuses._fields)
    arena = SocNavGymArena(scenarios[0], recipe.evaluated_worlds, threads)
    return TrainingSetup(
        _mixed([SocNavGymBatch(env, Bonuses(**recipe.reward)) for env in envs]),
        SocNavGymFeatures(envs[0], recipe.entities),
        arena,
        card_for(arena, recipe.plain, LAYOUT),
    )


def _peekaboo(
    recipe: PPORecipe, counts: Sequence[int], threads: int | None, device: Device
) -> TrainingSetup:
    _refuse("Peekaboo", hold=recipe.hold > 1, warm_up=recipe.warm_up, task=recipe.task)
    _require_terms(recipe, Rewards.model_fields)
    for lesson in recipe.lessons:
        _refuse("Peekaboo", humans=lesson.humans, robot=lesson.robot, robots=lesson.robots)
    maps = [lesson.map or "four_rooms" for lesson in recipe.lessons]
    games = [
        Game(floor, count, threads=threads, device=device, rewards=recipe.reward)
        for floor, count in zip(maps, counts, strict=True)
    ]
    arena = PeekabooArena(maps[0], recipe.evaluated_worlds, threads)
    return TrainingSetup(
        _mixed([PeekabooBatch(game) for game in games]),
        PeekabooFeatures(games[0]),
        arena,
        card_for(arena, recipe.plain),
    )


def _mixed(parts: Sequence[Batch]) -> Batch:
    return Mixture(parts) if len(parts) > 1 else parts[0]


def _require_alike(what: str, values: Sequence[Any]) -> None:
    for index, value in enumerate(values):
        if value != values[0]:
            raise RecipeError(f"lessons[{index}]: its {what} differs from that of the first lesson")


def _require_terms(recipe: PPORecipe, known: Collection[str]) -> None:
    for term in recipe.reward:
        if term not in known:
            raise RecipeError(f"reward: no term is called {term!r}; {suggestion(term, [*known])}")


def _refuse(task: str, /, **given: Any) -> None:
    for key, value in given.items():
        if value:
            raise UsageError(f"{key}: does not apply to {task}")
