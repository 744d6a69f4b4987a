"""Which arena a scenario is played in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from socnav_rl.evaluate.arena import Arena
from socnav_rl.evaluate.navigation import NavigationArena
from socnav_rl.evaluate.peekaboo import PeekabooArena
from socnav_rl.evaluate.socnavgym import SocNavGymArena
from socnav_rl.policies.card import Card
from socnav_rl.policies.choice import Policy
from socnav_sim import load_scenario
from socnav_sim.errors import UsageError
from socnav_sim.peekaboo import shipped_maps
from socnav_sim.scenario.loading import shipped_scenarios

PEEKABOO = "peekaboo"

_BATCH, _LARGEST_BATCH = 64, 512  # worlds
_EPISODES_A_WORLD = 16  # with fewer, waiting for the last ones costs more than threads gain
_BENCHMARK_BATCH = 1024
_MOST_PEOPLE = 25_000  # in a batch, since a report keeps their paths


def home_of(policies: Sequence[Policy]) -> tuple[str, str | None]:
    """Return the scenario and map to play if none is named: those of the first that has its own."""
    known = [*shipped_scenarios(), *shipped_scenarios("socnavgym")]
    for card in filter(None, (policy.card for policy in policies)):
        scenario, floor = _first_lesson(card)
        if card.task == PeekabooArena.name:
            return PEEKABOO, floor if floor in [*shipped_maps()] else None
        if (name := card.benchmark or scenario) in known:
            return name, None
    return "office", None


def own_files(policy: Policy) -> list[str]:
    """Return the user's scenario and map that it was trained on, which its file does not hold."""
    names = _first_lesson(policy.card) if policy.card else ()
    return [name for name in names if isinstance(name, str) and Path(name).suffix]


def _first_lesson(card: Card) -> tuple[Any, Any]:
    match card.recipe:
        case {"lessons": [dict(lesson), *_]}:
            return lesson.get("scenario"), lesson.get("map")
    return card.recipe.get("config"), None


def make_arena(
    scenario: str | Path,
    episodes: int,
    policies: Sequence[Policy] = (),
    cases: bool = False,
    threads: int | None = None,
    **changes: Any,
) -> Arena:
    """Return the arena for these policies. `changes` are the arguments of `load_scenario`.

    A SocNavGym config is played as `SocNavGym-v1`, unless a policy needs `SocNav-v0`'s senses.
    """
    changes = {name: value for name, value in changes.items() if value is not None}
    worlds = min(episodes, max(_BATCH, episodes // _EPISODES_A_WORLD), _LARGEST_BATCH)
    if scenario == PEEKABOO:
        floor = changes.pop("map", "four_rooms")
        if changes or cases:
            raise UsageError(f"--{next(iter(changes), 'cases')} does not apply to Peekaboo")
        return PeekabooArena(str(floor), worlds, threads)
    loaded = load_scenario(scenario, **changes)
    navigating = cases or any(policy.task == NavigationArena.name for policy in policies)
    if loaded.socnavgym is not None and not navigating:
        return SocNavGymArena(loaded, worlds, threads)
    batch = _BENCHMARK_BATCH if loaded.benchmark else worlds
    batch = min(batch, _MOST_PEOPLE // (int(np.max(loaded.humans.count)) + 1) + 1)
    return NavigationArena(loaded, min(episodes, batch), threads, cases)
