"""The observation and reward settings of the learning task."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, field_validator

from socnav_sim.files.fields import Section, count, number, show, user_function

RewardWeight = Annotated[float, number("a weight", -1e6, 1e6)]


class RewardWeights(Section):
    """The weight of each term of `SocNav-v0`'s reward. A penalty has a negative weight."""

    progress: RewardWeight = 0.5
    arrival: RewardWeight = 10.0
    contact: RewardWeight = -20.0
    personal_space: RewardWeight = -2.0
    intrusion: RewardWeight = 0.0
    in_the_way: RewardWeight = 0.0
    groups: RewardWeight = -2.0
    smoothness: RewardWeight = -0.02
    time: RewardWeight = -0.1


class Term(Section):
    """A term of the reward that a function in the user's own file computes."""

    function: Annotated[str, user_function()]
    weight: RewardWeight = 1.0


class TaskSettings(Section):
    """The observation, time limit and reward of `SocNav-v0`."""

    sectors: Annotated[int, count(0, 1024)] = 64
    people: Annotated[int, count(0, 1000)] = 10
    look_ahead: Annotated[float, number("metres", 0.1, 50)] = 1.5
    time_limit: Annotated[float, number("seconds", 0.01, 1e6)] | None = None
    reward: RewardWeights = RewardWeights()
    terms: Annotated[dict[str, Term], Field(max_length=32)] = {}

    @field_validator("terms", mode="before")
    @classmethod
    def _new_names(cls, terms: Any) -> Any:
        for name in terms if isinstance(terms, dict) else ():
            if not (isinstance(name, str) and re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name)):
                raise ValueError(f"expected a name of a-z, 0-9 and _, got {show(name)}")
            if name in RewardWeights.model_fields:
                raise ValueError(f"{name!r} is a built-in term; choose another name")
        return terms

    def reweighted(self, weights: Mapping[str, float]) -> dict[str, Any]:
        """Return the keys `reward` and `terms`, unchecked, with these weights for either kind."""
        fields = self.model_dump(include={"reward", "terms"})
        for name, weight in weights.items():
            if name in self.terms:
                fields["terms"][name]["weight"] = weight
            else:
                fields["reward"][name] = weight
        return fields
