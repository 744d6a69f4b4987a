"""The check that every PettingZoo environment makes on its dictionary of actions."""

from collections.abc import Collection, Iterable, Mapping

from socnav_sim.errors import UsageError
from socnav_sim.files.fields import show


def check_names(actions: object, needed: Iterable[str], allowed: Collection[str]) -> None:
    """Refuse actions that name an agent who is not allowed, or lack one who is needed."""
    if not isinstance(actions, Mapping):
        kind = type(actions).__name__
        raise UsageError(f"actions: expected a dictionary by agent name, got {kind}")
    for name in actions:
        if name not in allowed:
            raise UsageError(f"actions: expected names from {[*allowed]}, got {show(name)}")
    if missing := [name for name in needed if name not in actions]:
        raise UsageError(f"actions: none for {', '.join(missing)}; give one for each of env.agents")
