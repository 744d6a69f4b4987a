"""The limits of a scenario, and the kinds of value that its sections share."""

import math
from typing import Annotated, Literal

from pydantic import AfterValidator

from socnav_sim.files.fields import count, number, pair, point, span

MAX_PEOPLE = 1_000_000
MAX_SIZE = 5000.0  # metres; float32 still resolves a quarter of a millimetre at half of this
MAX_ROBOTS = 256
MAX_PIECES = 200  # of each kind of random furniture
MAX_PLACED = 600  # pieces of wall that a scenario lays out, and as many of furniture

Coordinate = Annotated[float, number("metres", -MAX_SIZE, MAX_SIZE)]
Point = Annotated[tuple[Coordinate, Coordinate], point]
Heading = Annotated[float, number("radians", -2 * math.pi - 0.01, 2 * math.pi + 0.01)]
Share = Annotated[float, number("a share", 0, 1)]
Weight = Annotated[float, number("a weight", 0, 1e6)]
WalkingSpeed = Annotated[float, number("metres per second", 0.1, 4)]
View = Annotated[
    float,
    number("radians", 0.01, 2 * math.pi + 0.02),
    AfterValidator(lambda angle: 2 * math.pi if angle > 6.27 else angle),
]
Side = Annotated[tuple[float, float], span("metres", 1, MAX_SIZE)]
Pieces = Annotated[tuple[int, int], span("a whole number", 0, MAX_PIECES, integer=True)]
PeopleCount = Annotated[tuple[int, int], span("a whole number", 0, MAX_PEOPLE, integer=True)]
ReactionName = Literal["regular", "impassive", "surprised", "scared", "curious", "threatening"]
Reach = Annotated[float, number("metres", 0, MAX_SIZE)]
Spread = Annotated[tuple[Reach, Reach], pair]
RobotCount = Annotated[int, count(1, MAX_ROBOTS)]
Factors = Annotated[tuple[float, float], span("a factor", 0.05, 4)]
Neighbours = Annotated[int, count(6, 64)]
