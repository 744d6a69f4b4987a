"""The floor and what stands on it."""

import math
from typing import Annotated, Literal, get_args

from pydantic import Field, model_validator

from socnav_sim.engine import state
from socnav_sim.files.fields import Section, choice, count, number, pair, span
from socnav_sim.scenario.quantities import MAX_SIZE, Heading, Point, Share

Side = Annotated[tuple[float, float], span("metres", 1, MAX_SIZE)]
Pieces = Annotated[tuple[int, int], span("a whole number", 0, 200, integer=True)]
Extent = Annotated[float, number("metres", 0.05, 100)]
Kind = Literal["table", "plant", "laptop", "chair", "bin", "box", "shelf", "sofa", "bed"]

KINDS: dict[str, int] = {name: getattr(state, name.upper()) for name in get_args(Kind)}
_PLURALS = {"box": "boxes", "shelf": "shelves"}
COUNT_KEYS = {kind: _PLURALS.get(name, f"{name}s") for name, kind in KINDS.items()}  # of `world`


class Building(Section):
    """The floor, and the walls and furniture that each seed generates on it."""

    shape: Annotated[Literal["square", "rectangle", "l", "open", "random"], choice] = "open"
    width: Side | None = None
    depth: Side | None = None
    centre: Point | None = None
    density: Annotated[float, number("people per square metre", 0.001, 2)] | None = None
    rooms: Annotated[int, count(1, 24)] = 1
    corridor: Annotated[float, number("metres", 1, 10)] | None = None
    door_width: Annotated[tuple[float, float], span("metres", 0.7, 4)] = (1.4, 1.4)
    extra_doors: Share = 1.0
    askew: Annotated[float, number("metres", 0, 0.25)] = 0.0
    ragged: Annotated[float, number("metres", 0, 0.1)] = 0.0
    aisle_width: Annotated[tuple[float, float], span("metres", 0.8, 10)] | None = None
    shelf_depth: Annotated[tuple[float, float], span("metres", 0.3, 5)] = (0.9, 0.9)
    passage: Annotated[float, number("metres", 0.8, 5)] = 1.3
    tables: Pieces = (0, 0)
    plants: Pieces = (0, 0)
    laptops: Pieces = (0, 0)
    chairs: Pieces = (0, 0)
    bins: Pieces = (0, 0)
    boxes: Pieces = (0, 0)
    shelves: Pieces = (0, 0)
    sofas: Pieces = (0, 0)
    beds: Pieces = (0, 0)
    unmapped: Share = 0.0

    @property
    def furnished(self) -> bool:
        """Whether it can have any furniture."""
        return bool(self.aisle_width) or any(getattr(self, key)[1] for key in COUNT_KEYS.values())

    @model_validator(mode="after")
    def _agree(self) -> "Building":
        if self.density is not None and (self.width or self.depth):
            raise ValueError("give either density or width and depth, not both")
        if self.shape == "square" and self.depth not in (None, self.width):
            raise ValueError("a square takes only a width; remove depth or use shape: rectangle")
        if self.shape == "open" and self.rooms > 1:
            raise ValueError("open ground has no rooms; choose another shape")
        if self.corridor is not None and self.rooms < 2:
            raise ValueError("a corridor runs between rooms; set rooms to 2 or more")
        if self.shape == "open" and (self.askew or self.ragged):
            raise ValueError("open ground has no walls to be askew or ragged; choose another shape")
        return self


class Wall(Section):
    """A run of wall through the given points. A door is a gap between two runs."""

    points: Annotated[list[Point], Field(min_length=2)]
    thickness: Annotated[float, number("metres", 0.02, 5)] = 0.15

    @model_validator(mode="after")
    def _no_repeats(self) -> "Wall":
        for start, end in zip(self.points, self.points[1:], strict=False):
            if math.dist(start, end) < 0.01:
                raise ValueError(f"the point {list(end)} is given twice in a row")
        return self


class Furniture(Section):
    """A piece at a given place. A laptop rests on the table under it, if there is one."""

    kind: Annotated[Kind, choice]
    position: Point
    yaw: Heading = 0.0
    size: Annotated[tuple[Extent, Extent], pair] | None = None
    height: Annotated[float, number("metres", 0.1, 10)] | None = None
    mapped: bool = True

    @model_validator(mode="after")
    def _round_pieces(self) -> "Furniture":
        if self.kind in ("plant", "bin") and self.size and self.size[0] != self.size[1]:
            raise ValueError(f"a {self.kind} is round; give its size as one number, the diameter")
        return self
