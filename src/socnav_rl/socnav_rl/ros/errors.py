"""Errors of a ROS graph. Importing this needs no ROS."""

from typing import NamedTuple

from socnav_sim.errors import SocNavError


class GraphError(SocNavError, RuntimeError):
    """A topic, transform or service is missing, silent or unusable. The message names it."""


class NoGoalError(GraphError):
    """Every sensor is available, but no goal has been given."""


class Problem(NamedTuple):
    """What is wrong and what to do about it, as clauses. `str` makes sentences of both."""

    cause: str
    remedy: str = ""

    def __str__(self) -> str:
        return " ".join(map(as_sentence, filter(None, self)))


def as_sentence(clause: str) -> str:
    """Return a clause with a capital letter and a full stop."""
    ending = "" if clause.endswith((".", "?")) else "."
    return clause and f"{clause[0].upper()}{clause[1:]}{ending}"
