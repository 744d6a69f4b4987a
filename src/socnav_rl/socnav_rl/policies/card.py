"""Making the card of a policy that is about to be written."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from socnav_rl.tasks.base import TaskInterface
from socnav_rl.tasks.card import Card, Shapes


def card_for(
    task: TaskInterface | Sequence[TaskInterface],
    recipe: Mapping[str, Any],
    layout: Shapes | None = None,
) -> Card:
    """Return the card of a policy that was trained in a task, or in several of one kind.

    The limits are those of their scenarios, so these must be randomised as in training. Give
    `layout` for a network that reads only some keys of the observation, or any length of them.
    """
    first, *_ = cards = [each.card() for each in (task if isinstance(task, Sequence) else [task])]
    spans = {
        name: [value for card in cards for value in card.limits[name]] for name in first.limits
    }
    fields: dict[str, Any] = {
        "limits": {name: (min(values), max(values)) for name, values in spans.items()},
        "layout": layout or first.layout,
        "recipe": dict(recipe),
        "socnav": version("socnav"),
    }
    return type(first)(**first.model_dump() | fields)
