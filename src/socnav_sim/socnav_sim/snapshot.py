"""Copying one world out of a batch and into one, and making room in a batch for more people."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from socnav_sim.engine.state import NONE, State, unused
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import check_version

Snapshot: TypeAlias = dict[str, Any]

FORMAT_VERSION = 1  # raise it when a record of `engine.state` changes

_GROWING = ("humans", "groups", "people", "parties")  # arrays whose length follows the crowd's


def _arrays(state: State) -> dict[str, Any]:
    """Return the arrays with an entry for each world; a shared layout never changes."""
    arrays = state._asdict()
    layouts, rules = arrays.pop("layouts"), arrays.pop("rules")
    arrays.update(rules._asdict() if rules else {})
    return arrays if layouts.plan["shared"][0] else {**arrays, **layouts._asdict()}


def take(state: State, world: int) -> Snapshot:
    """Return a copy of each of one world's arrays, by name, and the format's version."""
    arrays = {name: array[world].copy() for name, array in _arrays(state).items()}
    return arrays | _outline(state) | {"version": np.array(FORMAT_VERSION)}


def _outline(state: State) -> dict[str, Any]:
    """Return the length of a map's walls, which tells one map from another."""
    plan, walls = state.layouts.plan[0], state.layouts.obstacles[0]
    if not (plan["outlined"] and plan["shared"]):
        return {}
    return {"outline": np.array(walls["length"].sum(dtype=float))}


def moved_to_outline(state: State, saved: Snapshot, grid: Any) -> Snapshot:
    """Return a snapshot with no `outline` entry, fitted to the walls that its map has now.

    The release that saved it took unmapped cells for floor, so its walls and waypoints may have
    had other numbers. It is taken to be of this map if everybody in it stands on a free cell.
    """
    if grid is None or not isinstance(saved, Mapping) or not _outline(state):
        return saved
    if saved.keys() - {"version"} != _arrays(state).keys():
        return saved
    added = state.users.shape[1] - len(saved["users"])
    bodies = [saved[name][saved[name]["active"]] for name in ("robots", "humans")]
    if not added or not all(grid.covers(grid.cells == 0, b["x"], b["y"]).all() for b in bodies):
        return saved
    humans = saved["humans"].copy()
    humans["waypoint"] = humans["next_waypoint"] = humans["last_waypoint"] = NONE
    humans["laptop"][humans["laptop"] != NONE] += added  # furniture is numbered after the walls
    users = np.pad(saved["users"], (max(added, 0), 0), constant_values=NONE)[max(-added, 0) :]
    return {**saved, "humans": humans, "users": users}


def check(state: State, saved: Snapshot) -> None:
    """Raise an error unless `saved` fits a world of `state`, given room for enough people."""
    if not isinstance(saved, Mapping):
        raise UsageError(f"snapshot: expected what save() returned, got {type(saved).__name__}")
    check_version(
        np.asarray(saved.get("version", 1)).tolist(), FORMAT_VERSION, "snapshot", UsageError
    )
    arrays = _arrays(state)
    if (
        saved.keys() - {"version", "outline"} != arrays.keys()
        or any(
            np.shape(saved[name]) != array.shape[1:]
            for name, array in arrays.items()
            if name not in (*_GROWING, "scans")
        )
        or ("outline" in saved and abs(saved["outline"] - _outline(state).get("outline", 0)) > 0.01)
    ):
        raise UsageError("this snapshot is of another scenario")
    for name, array in arrays.items():
        if saved[name].dtype.names != array.dtype.names:  # NumPy would copy them by position
            raise UsageError(f"snapshot: {name}: its fields are those of another version of SocNav")


def scans_fit(state: State, saved: Snapshot) -> bool:
    """Return whether a snapshot's lidar had as many beams. A preset's may have changed since."""
    return bool(np.shape(saved["scans"]) == state.scans.shape[1:])


def put(state: State, world: int, saved: Snapshot) -> None:
    """Overwrite one world. Rows for people that the snapshot lacks become unused.

    Scans of another number of beams are left out.
    """
    for name, array in _arrays(state).items():
        if name in _GROWING:
            array[world] = unused(array.dtype, 1)
            array[world, : len(saved[name])] = saved[name]
        elif name != "scans" or scans_fit(state, saved):
            array[world] = saved[name]


def with_more_people(arrays: Any, extra: int) -> Any:
    """Return a state with `extra` unused rows added for people, and as many for their groups."""
    changes = {}
    for name, array in arrays._asdict().items():
        if name in _GROWING:
            changes[name] = unused(array.dtype, (len(array), array.shape[1] + extra))
            changes[name][:, : array.shape[1]] = array
        elif name == "rules" and array:
            changes[name] = with_more_people(array, extra)
    return arrays._replace(**changes)
