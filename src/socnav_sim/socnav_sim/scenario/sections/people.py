"""The crowd, and the people whom a scenario replays."""

from typing import Annotated, Literal

from pydantic import model_validator

from socnav_sim.files.fields import Section, count, number, span, user_function
from socnav_sim.files.user_code import is_reference
from socnav_sim.scenario.quantities import MAX_PEOPLE, Share, ViewAngle

Weight = Annotated[float, number("a weight", 0, 1e6)]
Radius = Annotated[float, number("metres", 0.1, 0.6)]
ReactionName = Literal["regular", "impassive", "surprised", "scared", "curious", "threatening"]
# Defined here because, from Python 3.14, the field `Crowd.count` would hide `count`.
Neighbours = Annotated[int, count(6, 64)]


class Weights(Section):
    """The relative probabilities of some choices."""

    @model_validator(mode="after")
    def _not_all_zero(self) -> "Weights":
        if not any(self.model_dump().values()):
            raise ValueError("at least one of them needs a weight above 0")
        return self


class Activities(Weights):
    """How often people choose each thing to do next."""

    walk: Weight = 0.0
    stand: Weight = 0.0
    talk: Weight = 0.0
    walk_together: Weight = 0.0
    work: Weight = 0.0


class Reactions(Weights):
    """How people react to a robot that they notice."""

    regular: Weight = 0.0
    impassive: Weight = 0.0
    surprised: Weight = 0.0
    scared: Weight = 0.0
    curious: Weight = 0.0
    threatening: Weight = 0.0


class Crowd(Section):
    """The people who are placed at random, and how everybody moves."""

    count: Annotated[tuple[int, int], span("a whole number", 0, MAX_PEOPLE, integer=True)] = (0, 0)
    model: Annotated[str, user_function("orca", "social_force", "mixed")] = "orca"
    speed: Annotated[float, number("metres per second", 0.1, 4)] = 1.3
    speed_spread: Annotated[float, number("a share", 0, 0.3)] = 0.15
    radius: Annotated[tuple[float, float], span("metres", 0.1, 0.6)] = (0.22, 0.26)
    max_acceleration: Annotated[float, number("metres per second squared", 0.5, 100)] = 3.0
    max_yaw_rate: Annotated[float, number("radians per second", 0.5, 100)] = 4.0
    field_of_view: ViewAngle = 3.5
    notice_robot: Share = 0.9
    late_notice: Annotated[float, number("metres", 0, 10)] = 1.0
    neighbours: Neighbours = 10
    neighbour_range: Annotated[float, number("metres", 2, 50)] = 5.0
    time_horizon: Annotated[float, number("seconds", 0.5, 20)] = 2.0
    group_size: Annotated[tuple[int, int], span("a whole number", 2, 6, integer=True)] = (2, 4)
    activities: Activities = Activities(walk=4, stand=1, talk=1, walk_together=0.7, work=1.5)
    reactions: Reactions = Reactions(regular=1)

    @property
    def user_model(self) -> str | None:
        """`model`, if that is a function in the user's own file."""
        return self.model if is_reference(self.model) else None


class ReplaySettings(Section):
    """Recorded people, in place of simulated ones."""

    file: str
    frame_rate: Annotated[float, number("frames per second", 0.001, 1e9)]
    radius: Radius = 0.22
    start: Annotated[tuple[float, float], span("seconds", 0, 1e7)] | None = None
