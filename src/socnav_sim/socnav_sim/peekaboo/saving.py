"""The format of `Game.save()`: a marker, a version byte, and then each array's raw bytes.

To change a record of `state.py` or add an array, append the new layout to `LAYOUTS` and give
what is new a default in `CHANGES`. Never edit a layout that has been released.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from socnav_sim.engine.state import record
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import check_version
from socnav_sim.snapshot import migrate

_MARKER = b"Peekaboo"
# For each version from 1 on, the arrays in their stored order, with the type of their elements.
LAYOUTS: list[dict[str, Any]] = [
    {
        "episodes": record(
            stream="u8", seed="u8", number="i8", steps="i4", goals_left="i4", winner="i4",
            ending="u1",
        ),
        "agents": record(
            touched_agents="u8", x="f4", y="f4", z="f4", yaw="f4", cos="f4", sin="f4", vx="f4",
            vy="f4", vz="f4", yaw_rate="f4", wall_hits="i4", team="i4", active="?",
            touches_wall="?", touches_barrier="?",
        ),
        "goals": record(x="f4", y="f4", team="i4", completed="?"),
        "walls": record(
            x="f4", y="f4", cos="f4", sin="f4", half_length="f4", half_width="f4", height="f4",
            movable="?", unlocked="?",
        ),
        "nearby": "u2", "history": "f4", "observations": "f4", "masks": "?", "states": "f4",
    },
]  # fmt: skip
CHANGES: dict[str, Any] = {}  # as in `socnav_sim.snapshot`


def to_bytes(arrays: dict[str, NDArray[Any]]) -> bytes:
    """Return a game's arrays in the latest version of the format."""
    assert {name: array.dtype for name, array in arrays.items()} == LAYOUTS[-1], "add a layout"
    parts = (arrays[name].tobytes() for name in LAYOUTS[-1])
    return b"".join([_MARKER, bytes([len(LAYOUTS)]), *parts])


def read_into(arrays: dict[str, NDArray[Any]], saved: bytes) -> None:
    """Overwrite a game's arrays with what `to_bytes` returned, in this or an earlier release."""
    version, offset = 1, 0
    if saved.startswith(_MARKER):  # SocNav 0.1.0 wrote no header
        offset = len(_MARKER) + 1
        version = sum(saved[offset - 1 : offset])
        check_version(version, len(LAYOUTS), "restore", UsageError)
    layout = LAYOUTS[version - 1]
    sizes = {name: arrays[name].size * np.dtype(dtype).itemsize for name, dtype in layout.items()}
    if len(saved) - offset != sum(sizes.values()):
        raise UsageError("restore: this was saved by a game with another map or other settings")
    stored = {}
    for name, size in sizes.items():
        values = np.frombuffer(saved[offset : offset + size], layout[name])
        stored[name], offset = values.reshape(arrays[name].shape), offset + size
    for name, array in migrate(stored, arrays, CHANGES).items():
        arrays[name][...] = array
