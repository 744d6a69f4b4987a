"""Saving and restoring one world of a batch, including worlds saved by earlier releases."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from socnav_sim.engine.state import NONE, State, unused
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import check_version

Snapshot: TypeAlias = dict[str, Any]

FORMAT_VERSION = 1
REMOVED = object()
# How the state has changed since version 1, so that older snapshots still restore. Give each new
# "array.field" or "array" the value that it takes in them, such as `"humans.mood": 0.5`, and mark
# a deleted one as REMOVED. Fields are matched by name, so their order and type may change freely.
CHANGES: dict[str, Any] = {}
# Sensors had no flaws, and keep none until the next reset.
CHANGES |= {"humans.strides": 0, "robots.sensed_tick": NONE, "robots.scan_is_new": True}
CHANGES |= {
    f"robots.{field}": 0
    for field in (
        *("lidar_period", "lidar_clockwise", "lidar_first_beam", "lidar_dropout"),
        *("lidar_edge_dropout", "lidar_mixed_pixels", "lidar_grazing_angle", "lidar_dark_share"),
        *("lidar_dark_range", "scan_age", "scan_duration", "scan_pose", "sweep_motion"),
        *("since_scan", "localisation_error", "pose_error", "odom_in_map", "localised_at"),
    )
}

_PER_PERSON = ("humans", "groups", "people", "parties")  # arrays that grow with the crowd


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
    """Return the total length of a map's walls, which identifies the map."""
    plan, walls = state.layouts.plan[0], state.layouts.obstacles[0]
    if not (plan["outlined"] and plan["shared"]):
        return {}
    return {"outline": np.array(walls["length"].sum(dtype=float))}


def prepare(state: State, saved: Snapshot, grid: Any) -> Snapshot:
    """Return a snapshot in today's format, or raise an error if it is not of this scenario.

    `grid` is the scenario's `OccupancyMap`, or None. The snapshot may hold more people than
    `state` has room for.
    """
    if not isinstance(saved, Mapping):
        raise UsageError(f"snapshot: expected what save() returned, got {type(saved).__name__}")
    version = np.asarray(saved.get("version", 1)).tolist()
    check_version(version, FORMAT_VERSION, "snapshot", UsageError)
    arrays, outline = _arrays(state), _outline(state).get("outline", 0)
    stored = {name: saved[name] for name in saved.keys() - {"version", "outline"}}
    ready = migrate(stored, {name: array[0] for name, array in arrays.items()}, CHANGES)
    fits = ready.keys() == arrays.keys() and abs(saved.get("outline", outline) - outline) <= 0.01
    if fits and outline and grid is not None and "outline" not in saved:
        ready = _renumber_walls(state, ready, grid)
    fixed = arrays.keys() - {*_PER_PERSON, "scans"}
    if not fits or any(np.shape(ready[name]) != arrays[name].shape[1:] for name in fixed):
        raise UsageError("this snapshot is of another scenario")
    return ready


def migrate(saved: Snapshot, current: dict[str, Any], changes: dict[str, Any]) -> Snapshot:
    """Return saved arrays with the record types of the `current` arrays of the same names.

    `changes` is a table like `CHANGES`. It supplies what is new, and drops what is removed.
    """
    migrated = {name: saved[name] for name in saved if changes.get(name) is not REMOVED}
    for name, array in current.items():
        if name not in saved and name in changes:
            migrated[name] = np.full(array.shape, changes[name], array.dtype)
        elif name in saved and saved[name].dtype != array.dtype:
            migrated[name] = _migrate_fields(name, saved[name], array.dtype, changes)
    return migrated


def _migrate_fields(name: str, old: Any, dtype: np.dtype[Any], changes: dict[str, Any]) -> Any:
    before, now = set(old.dtype.names or ()), set(dtype.names or ())
    if unknown := sorted(field for field in before ^ now if f"{name}.{field}" not in changes):
        raise UsageError(
            f"snapshot: {name}: its fields are those of another version of SocNav "
            f"({unknown[0]!r} differs)"
        )
    if not now:
        return old.astype(dtype)
    new = np.zeros(old.shape, dtype)
    for field in now:
        new[field] = old[field] if field in before else changes[f"{name}.{field}"]
    return new


def _renumber_walls(state: State, saved: Snapshot, grid: Any) -> Snapshot:
    """Adapt a snapshot that has no `outline` entry to the walls that its map has now.

    The release that saved it treated unmapped cells as floor, so its walls and waypoints may be
    numbered differently. It counts as a snapshot of this map if everybody stands on a free cell.
    """
    added = state.users.shape[1] - len(saved["users"])
    bodies = [saved[name][saved[name]["active"]] for name in ("robots", "humans")]
    if not added or not all(grid.covers(grid.cells == 0, b["x"], b["y"]).all() for b in bodies):
        return saved
    humans = saved["humans"].copy()
    humans["waypoint"] = humans["next_waypoint"] = humans["last_waypoint"] = NONE
    humans["laptop"][humans["laptop"] != NONE] += added  # furniture is numbered after the walls
    users = np.pad(saved["users"], (max(added, 0), 0), constant_values=NONE)[max(-added, 0) :]
    return {**saved, "humans": humans, "users": users}


def scans_fit(state: State, saved: Snapshot) -> bool:
    """Return whether a snapshot has as many lidar beams as the state. A preset may have changed."""
    return bool(np.shape(saved["scans"]) == state.scans.shape[1:])


def put(state: State, world: int, saved: Snapshot) -> None:
    """Overwrite one world. Rows for people that the snapshot lacks become unused.

    Scans of another number of beams are left out.
    """
    for name, array in _arrays(state).items():
        if name in _PER_PERSON:
            array[world] = unused(array.dtype, 1)
            array[world, : len(saved[name])] = saved[name]
        elif name != "scans" or scans_fit(state, saved):
            array[world] = saved[name]


def with_more_people(arrays: Any, extra: int) -> Any:
    """Return a state with `extra` unused rows added for people, and as many for their groups."""
    changes = {}
    for name, array in arrays._asdict().items():
        if name in _PER_PERSON:
            changes[name] = unused(array.dtype, (len(array), array.shape[1] + extra))
            changes[name][:, : array.shape[1]] = array
        elif name == "rules" and array:
            changes[name] = with_more_people(array, extra)
    return arrays._replace(**changes)
