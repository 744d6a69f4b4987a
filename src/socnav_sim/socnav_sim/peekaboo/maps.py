"""Maps and their JSON files, which are in Unity's units and frame: x right, y up, z forward."""

import json
import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from socnav_sim.files.atomic import write_atomically
from socnav_sim.files.documents import read_json, validate
from socnav_sim.files.fields import (
    Document,
    FieldError,
    Section,
    choice,
    count,
    normalise_keys,
    number,
    show,
)
from socnav_sim.peekaboo.settings import Spawn
from socnav_sim.peekaboo.state import MAX_AGENTS, MAX_TEAMS
from socnav_sim.resources import CONFIG
from socnav_sim.scenario.loading import locate

MAX_GOALS = 256
MAX_WALLS = 2000
MAX_SIDE = 2500  # units

# Other spellings of keys, from the files that Unity writes and from its documentation.
_SYNONYMS = {
    "mapsize": "size",
    "basebuildingblocksize": "block",
    "baseblockscale": "block",
    "center": "centre",
}
_WRITTEN = {"size": "mapSize", "block": "baseBuildingBlockSize"}


def _list_of(*lengths: int, meaning: str) -> BeforeValidator:
    """Accept a list, or a vector as Unity's own serialiser writes it: {"x": 1, "y": 2}."""

    def check(value: Any) -> Any:
        if isinstance(value, dict):
            axes = {str(key).lower(): part for key, part in value.items()}
            if len(axes) == len(value) and set(axes) == set("xyzw"[: len(axes)]):
                value = [axes[axis] for axis in "xyzw"[: len(axes)]]
        if not isinstance(value, list | tuple) or len(value) not in lengths:
            raise ValueError(f"expected {meaning}, got {show(value)}")
        return value

    return BeforeValidator(check)


def _entries(least: int, most: int) -> BeforeValidator:
    """Accept a list, or an object whose keys are the entries' names."""

    def check(value: Any) -> Any:
        if isinstance(value, dict):
            for name, entry in value.items():
                if not isinstance(entry, dict):
                    raise FieldError(name, f"expected an object with a Position, got {show(entry)}")
            value = [{"name": name, **entry} for name, entry in value.items()]
        if not isinstance(value, list | tuple):
            raise ValueError(f"expected a list or an object of named entries, got {show(value)}")
        if not least <= len(value) <= most:
            raise ValueError(f"expected {least} to {most} entries, got {len(value)}")
        return value

    return BeforeValidator(check)


Coordinate = Annotated[float, number("Unity units", -10_000, 10_000)]
Length = Annotated[float, number("Unity units", 0.5, MAX_SIDE)]
Side = Annotated[float, number("Unity units", 30, MAX_SIDE)]
Position = Annotated[tuple[Coordinate, ...], _list_of(3, meaning="[x, y, z]")]
Rotation = Annotated[
    tuple[Annotated[float, number("a number", -360, 360)], ...],
    _list_of(3, 4, meaning="a quaternion [x, y, z, w] or degrees [x, y, z]"),
]


class MapEntry(Section):
    """An agent, goal or wall on the floor. Its height above the floor and its tilt are ignored."""

    name: str = ""
    position: Position
    rotation: Rotation = (0.0, 0.0, 0.0, 1.0)

    @property
    def heading(self) -> float:
        """Radians clockwise from z, seen from above."""
        if len(self.rotation) == 3:
            return math.radians(self.rotation[1])
        x, y, z, w = self.rotation
        return math.atan2(2 * (w * y + x * z), w * w + z * z - x * x - y * y)


class MapAgent(MapEntry):
    """A player."""

    type: Annotated[Literal["active", "passive"], choice]
    team: Annotated[int, count(0, MAX_TEAMS - 1)] = 0


class MapGoal(MapEntry):
    """A goal. Every type plays as a sphere."""

    type: Annotated[Literal["sphere", "cube", "cylinder", "default"], choice] = "sphere"


class MapWall(MapEntry):
    """One block, whose length lies along x until it is rotated."""

    type: Annotated[Literal["immovable", "movable"], choice]
    height: Length | None = None  # the block's


class MapFloor(Section):
    """The file's `Map` section."""

    size: Annotated[tuple[Side, ...], _list_of(2, meaning="[x, z]")]
    # The bounding box of a wall, which may have been turned by a right angle.
    block: Annotated[tuple[Length, ...], _list_of(3, meaning="[x, y, z]")] = (20.0, 20.0, 5.0)
    centre: Position = (-71.7, -10.8, 0.0)  # Unity's files leave out where its scene has the floor
    barriers: bool = True
    spawn: Spawn = "anywhere"
    walls: Annotated[tuple[MapWall, ...], _entries(0, MAX_WALLS)] = ()

    @model_validator(mode="before")
    @classmethod
    def _one_spelling(cls, fields: Any) -> Any:
        return normalise_keys(fields, **_SYNONYMS)


class Map(Document):
    """A floor with walls, agents and goals. Two maps are equal if their files would be."""

    agents: Annotated[tuple[MapAgent, ...], _entries(1, MAX_AGENTS)]
    goals: Annotated[tuple[MapGoal, ...], _entries(1, MAX_GOALS)]
    map: MapFloor
    name: str = Field("map", exclude=True)  # for messages

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Map) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash((self.agents, self.goals, self.map))


MapSource = str | Path | Map | dict[str, Any]


def shipped_maps() -> dict[str, Path]:
    """Return the files of the maps that come with SocNav, by name."""
    return {path.stem: path for path in sorted((CONFIG / "peekaboo").glob("*.json"))}


def load_map(source: MapSource) -> Map:
    """Return a shipped map, that of a file, or that of a file's parsed content."""
    if isinstance(source, Map):
        return source
    if not isinstance(source, str | Path):
        return validate(Map, source, "map")
    path, name = locate(source, shipped_maps(), "map")
    return validate(Map, read_json(path), name).model_copy(update={"name": name})


def save_map(game_map: Map, path: str | Path) -> None:
    """Write a map in the form that the Unity project writes, with one entry on each line."""
    floor = game_map.map
    members = [
        f'"{_WRITTEN.get(key, key.capitalize())}": {_dump(value)}'
        for key, value in floor.model_dump(exclude={"walls"}).items()
    ]
    members.append(f'"Walls": {_dump_entries(floor.walls, "    ")}')
    lines = [
        f'"Version": {game_map.version}',
        f'"Agents": {_dump_entries(game_map.agents, "  ")}',
        f'"Goals": {_dump_entries(game_map.goals, "  ")}',
        '"Map": {\n    ' + ",\n    ".join(members) + "\n  }",
    ]
    text = "{\n  " + ",\n  ".join(lines) + "\n}\n"
    try:
        write_atomically(Path(path).expanduser(), text.encode())
    except OSError as error:  # which names the temporary file, or none
        raise OSError(error.errno, error.strerror, str(path)) from None


def _dump(value: Any) -> str:
    return json.dumps(_tidy(value))


def _tidy(value: Any) -> Any:
    """Write whole numbers without a point, as Unity's reader needs for the map's size."""
    if isinstance(value, tuple):
        return [*map(_tidy, value)]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _dump_entries(entries: tuple[MapEntry, ...], indent: str) -> str:
    lines = []
    for entry in entries:
        fields = entry.model_dump()
        fields["type"] = fields["type"].capitalize()
        kept = {key.capitalize(): _tidy(value) for key, value in fields.items() if value}
        lines.append(f"\n{indent}  {json.dumps(kept)}")
    return f"[{','.join(lines)}\n{indent}]"
