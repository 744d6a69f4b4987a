"""Which task and scenario a set of policies is evaluated in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from socnav_rl.evaluate.evaluator import Evaluator
from socnav_rl.policies.base import Policy
from socnav_rl.tasks.base import Task
from socnav_rl.tasks.card import Card
from socnav_rl.tasks.registry import choose_task, shipped_scenario_of

_EPISODES_PER_WORLD = 16  # with fewer, waiting for the last ones costs more than threads gain


def training_scenario_of(policies: Sequence[Policy]) -> tuple[str, str | None]:
    """Return the scenario and map to play if none is named: where the first policy trained."""
    cards = filter(None, (policy.card for policy in policies))
    shipped = (shipped_scenario_of(card, *_first_lesson(card)) for card in cards)
    return next(filter(None, shipped), ("office", None))


def user_files_of(policy: Policy) -> list[str]:
    """Return the user's scenario and map that it was trained on, which its file does not hold."""
    names = _first_lesson(policy.card) if policy.card else ()
    return [name for name in names if isinstance(name, str) and Path(name).suffix]


def _first_lesson(card: Card) -> tuple[Any, Any]:
    match card.recipe:
        case {"lessons": [dict(lesson), *_]}:
            return lesson.get("scenario"), lesson.get("map")
    return card.recipe.get("config"), None


def make_arena(
    scenario: Any,
    episodes: int,
    policies: Sequence[Policy] = (),
    cases: bool = False,
    threads: int | None = None,
    task: str | type[Task] | None = None,
    **changes: Any,
) -> Evaluator:
    """Return the evaluator for these policies. The other arguments are those of `choose_task`.

    `episodes` is how many will be played, which decides the size of the batch.
    """
    wanted = (policy.needs_task for policy in policies)
    factory = choose_task(task, scenario, prefer=wanted, cases=cases or None, **changes)
    worlds = max(factory.min_worlds, episodes // _EPISODES_PER_WORLD)
    return Evaluator(factory, min(episodes, worlds, factory.max_worlds), threads)
