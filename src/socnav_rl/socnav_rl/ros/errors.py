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
    """Return a clause with a full stop, and a capital unless it starts with an identifier."""
    if "_" not in clause.partition(" ")[0]:
        clause = clause[:1].upper() + clause[1:]
    return clause if not clause or clause.endswith((".", "?")) else f"{clause}."
