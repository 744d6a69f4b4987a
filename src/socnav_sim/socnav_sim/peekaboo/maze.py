"""Seeded mazes that can always be solved."""

import math
import random
from typing import Annotated, Any

from socnav_sim.errors import ScenarioError
from socnav_sim.files.documents import validate
from socnav_sim.files.fields import Section, count
from socnav_sim.peekaboo.maps import MAX_GOALS, Map
from socnav_sim.peekaboo.state import BARRIER_INSET, MAX_AGENTS, MAX_TEAMS, METRES_PER_UNIT
from socnav_sim.scenario.quantities import Share

Cell = tuple[int, int]

_BLOCK = 20
_CELL = 3 * _BLOCK  # leaves room to walk around a door that has been pushed in
_LOW = 5
_QUARTER_TURN = (0, math.sqrt(0.5), 0, math.sqrt(0.5))


class MazeSettings(Section):
    """What a maze is made of."""

    seed: Annotated[int, count(0, 2**53)]
    columns: Annotated[int, count(2, 16)] = 4
    rows: Annotated[int, count(2, 16)] = 4
    active: Annotated[int, count(1, MAX_AGENTS)] = 1  # in each team
    passive: Annotated[int, count(0, MAX_AGENTS)] = 1
    teams: Annotated[int, count(1, MAX_TEAMS)] = 1
    goals: Annotated[int, count(1, MAX_GOALS)] = 2
    doors: Share = 0.15  # of the passages, closed by a movable wall
    hurdles: Share = 0.15  # of the others, closed by a low wall
    loops: Share = 0.1  # of the remaining walls, left out


def generate_maze(seed: int, **keywords: Any) -> Map:
    """Return a maze of square cells, in which every cell can be reached from every other.

    The keywords are the fields of `MazeSettings`.

    >>> len(generate_maze(7, columns=5, goals=3).goals)
    3
    """
    settings = validate(MazeSettings, {"seed": seed, **keywords}, "maze")
    rng = random.Random(settings.seed)
    cells = [(column, row) for column in range(settings.columns) for row in range(settings.rows)]
    roles = ["active"] * settings.active + ["passive"] * settings.passive
    players = [{"type": role, "team": team} for team in range(settings.teams) for role in roles]
    if (wanted := len(players) + settings.goals) > len(cells):
        raise ScenarioError(
            f"maze: {wanted} agents and goals need a cell each, and there are {len(cells)}; "
            "add columns or rows"
        )

    def position(column: float, row: float) -> tuple[float, float, float]:
        x, z = column - (settings.columns - 1) / 2, row - (settings.rows - 1) / 2
        return round(x * _CELL), 0, round(z * _CELL)

    walls: list[dict[str, Any]] = []
    passages = _spanning_tree(cells, rng)
    doored: set[Cell] = set()
    for cell in cells:
        for right, up in ((1, 0), (0, 1)):
            beyond = (cell[0] + right, cell[1] + up)
            if beyond not in cells:
                continue
            middle: dict[str, Any] = {}
            if frozenset((cell, beyond)) not in passages:
                if rng.random() < settings.loops:
                    continue
            elif rng.random() < settings.doors and doored.isdisjoint((cell, beyond)):
                middle = {"type": "movable"}
                doored |= {cell, beyond}  # two doors pushed into one cell could jam each other
            elif rng.random() < settings.hurdles:
                middle = {"height": _LOW}
            else:
                continue
            for third in (-1, 0, 1):
                at = position(
                    cell[0] + right / 2 + up * third / 3, cell[1] + up / 2 + right * third / 3
                )
                block = {"position": at, "rotation": _QUARTER_TURN if right else None}
                walls.append({"type": "immovable", **block, **({} if third else middle)})

    places = [{"position": position(*cell)} for cell in rng.sample(cells, wanted)]
    border = round(2 * BARRIER_INSET / METRES_PER_UNIT)
    size = [side * _CELL + border for side in (settings.columns, settings.rows)]
    fields = {
        "agents": [player | place for player, place in zip(players, places, strict=False)],
        "goals": places[len(players) :],
        "map": {"size": size, "centre": (0, 0, 0), "walls": walls},
    }
    return validate(Map, fields, "maze").model_copy(update={"name": f"maze {settings.seed}"})


def _spanning_tree(cells: list[Cell], rng: random.Random) -> set[frozenset[Cell]]:
    """Return the passages that a depth-first walk through all cells opens."""
    path, unvisited, passages = [cells[0]], set(cells[1:]), set()
    while path:
        column, row = path[-1]
        around = ((column + 1, row), (column, row + 1), (column - 1, row), (column, row - 1))
        if ways := [cell for cell in around if cell in unvisited]:
            path.append(rng.choice(ways))
            unvisited.remove(path[-1])
            passages.add(frozenset(path[-2:]))
        else:
            path.pop()
    return passages
