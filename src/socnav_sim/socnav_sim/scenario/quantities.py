"""The limits of a scenario, and the kinds of value that its sections share."""

import math
from typing import Annotated

from pydantic import AfterValidator

from socnav_sim.files.fields import list_of, number, pair

MAX_PEOPLE = 1_000_000
MAX_SIZE = 5000.0  # metres; float32 still resolves a quarter of a millimetre at half of this
MAX_ROBOTS = 256
MAX_PLACED = 600  # pieces of wall that a scenario places, and as many pieces of furniture

Coordinate = Annotated[float, number("metres", -MAX_SIZE, MAX_SIZE)]
Point = Annotated[tuple[Coordinate, Coordinate], list_of(2, "[x, y]")]
Heading = Annotated[float, number("radians", -2 * math.pi - 0.01, 2 * math.pi + 0.01)]
Share = Annotated[float, number("a share", 0, 1)]
ViewAngle = Annotated[
    float,
    number("radians", 0.01, 2 * math.pi + 0.02),
    AfterValidator(lambda angle: 2 * math.pi if angle > 6.27 else angle),
]
Distance = Annotated[float, number("metres", 0, MAX_SIZE)]
Spread = Annotated[tuple[Distance, Distance], pair]
SectorWidth = Annotated[float, number("radians", 0, 2 * math.pi)]
Sector = Annotated[tuple[Heading, SectorWidth], list_of(2, "[centre, width] in radians")]
