"""Maps and recordings of any size, since SocNav ships neither."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

ROOM = 6  # metres
_RESOLUTION, _CELLS = 0.05, 120  # metres a cell, and cells a room
_OCCUPIED, _UNKNOWN, _FREE = 0, 205, 254
_DOOR, _WALL, _BOX = 26, 4, 16  # cells
_SKEW = 7  # degrees, so that walls are stairs of cells, as SLAM leaves them

_SAMPLE_SECONDS, _WALK = 0.4, 50  # samples
_DENSITY = 0.1  # people a square metre


def draw_building(folder: Path, columns: int, rows: int) -> Path:
    """Write a ROS map of square rooms, each with a box in it and a door to every neighbour."""
    image = Image.new("L", (columns * _CELLS, rows * _CELLS), _FREE)
    pen, chance = ImageDraw.Draw(image), np.random.default_rng(0)
    for left, top in product(range(0, image.width, _CELLS), range(0, image.height, _CELLS)):
        pen.rectangle((left, top, left + _CELLS, top + _WALL), _OCCUPIED)
        pen.rectangle((left, top, left + _WALL, top + _CELLS), _OCCUPIED)
        x, y = (chance.integers(15, _CELLS - _DOOR - 15, 2) + np.array([left, top])).tolist()
        if top:
            pen.rectangle((x, top, x + _DOOR, top + _WALL), _FREE)
        if left:
            pen.rectangle((left, y, left + _WALL, y + _DOOR), _FREE)
        x, y = (chance.integers(35, _CELLS - _BOX - 35, 2) + np.array([left, top])).tolist()
        pen.rectangle((x, y, x + _BOX, y + _BOX), _OCCUPIED)
    path = folder / f"building_{columns}_{rows}.yaml"
    image.rotate(_SKEW, expand=True, fillcolor=_UNKNOWN).save(path.with_suffix(".pgm"))
    path.write_text(
        f"{{image: {path.stem}.pgm, resolution: {_RESOLUTION}, origin: [0, 0, 0], "
        "occupied_thresh: 0.65, free_thresh: 0.196}"
    )
    return path


def record_crowd(folder: Path, people: int, rows: int) -> dict[str, Any]:
    """Write so many rows of trajectories, of `people` at once, and return their scenario."""
    walks, side, chance = rows // _WALK, (people / _DENSITY) ** 0.5, np.random.default_rng(0)
    person, sample = np.divmod(np.arange(walks * _WALK), _WALK)
    frame = person * _WALK // people + sample
    start = chance.uniform(0, side, (2, walks))[:, person]
    velocity = chance.normal(0, 0.8, (2, walks))[:, person]
    x, y = abs((start + velocity * sample * _SAMPLE_SECONDS) % (2 * side) - side)  # they turn back
    path = folder / f"crowd_{people}_{rows}.txt"
    table = np.column_stack([frame, person, x, y])[np.argsort(frame, kind="stable")]
    np.savetxt(path, table, "%d %d %.3f %.3f")
    return {"replay": {"file": str(path), "frame_rate": 1 / _SAMPLE_SECONDS}}
