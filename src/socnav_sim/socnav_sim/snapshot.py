"""Saving and restoring one world of a batch, including worlds saved by earlier releases."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from socnav_sim.engine.state import FOREVER, NONE, Layout, State, unused
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import check_version
from socnav_sim.planning import build_routes
from socnav_sim.scenario.arrays import ROUTE_GRAPH

Snapshot: TypeAlias = dict[str, Any]

FORMAT_VERSION = 1
REMOVED = object()
# How the state has changed since version 1, so that older snapshots still restore. Give each new
# "array.field" or "array" the value that it takes in them, such as `"humans.mood": 0.5`, and mark
# a deleted one as REMOVED. Fields are matched by name, so their order and type may change freely.
CHANGES: dict[str, Any] = {
    "humans.step": NONE,  # `ScriptTable.resume` then works out these three
    "humans.usual_pace": 0.0,
    "humans.step_until": FOREVER,
    "plan.enclosed": False,  # `_refit_layout` sets these two
    "plan.viewer": 0,
    "robots.sensed_tick": NONE,
    "robots.scan_is_new": True,
}
_NEW_ZEROS = {  # so its sensors have no flaws until the next reset
    "humans": """course_x course_y under_way queuing onward_x onward_y gives_way gives_way_to
        aside_x aside_y right_of_way held held_x held_y hindered hindered_by events
        memory stride_count""",
    "robots": """human_delay human_stops lidar_period lidar_clockwise lidar_first_beam lidar_dropout
        lidar_edge_dropout lidar_mixed_pixels lidar_grazing_angle lidar_dark_share lidar_dark_range
        scan_age scan_duration scan_pose sweep_motion since_scan localisation_error pose_error
        odom_in_map localised_at""",
    "obstacles": "unmapped overhead",
    "edges": "ignored_by",
    "outlines": "ignored_by",
}
CHANGES |= {f"{name}.{field}": 0 for name, fields in _NEW_ZEROS.items() for field in fields.split()}

_PER_PERSON = ("humans", "groups", "people", "parties")  # arrays that grow with the crowd


def _arrays(state: State) -> dict[str, Any]:
    """Return the arrays with an entry for each world; a shared layout never changes."""
    arrays = state._asdict()
    layouts, rules = arrays.pop("layouts"), arrays.pop("rules")
    arrays.update(rules._asdict() if rules else {})
    return arrays if layouts.plan["shared"][0] else arrays | _layout_arrays(layouts)


def _layout_arrays(layouts: Layout) -> dict[str, Any]:
    """Return the layouts' arrays. The robots' route graphs, if any, get names of their own."""
    arrays, count = layouts._asdict(), len(layouts.obstacles)
    for name in ROUTE_GRAPH if len(layouts.plan) > count else ():
        arrays[name], arrays[f"robot_{name}"] = np.split(arrays[name], 2)
    return arrays


def take(state: State, world: int) -> Snapshot:
    """Return a copy of each of one world's arrays, by name, and the format's version."""
    arrays = {name: array[world].copy() for name, array in _arrays(state).items()}
    notes = {"version": FORMAT_VERSION, "clearance": state.layouts.plan["clearance"][0]}
    return arrays | _outline(state) | {name: np.array(note) for name, note in notes.items()}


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
    stored = {name: saved[name] for name in saved.keys() - {"version", "outline", "clearance"}}
    ready = migrate(stored, {name: array[0] for name, array in arrays.items()}, CHANGES)
    if "clearance" not in saved:
        ready = _refit_layout(state, ready)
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


def _refit_layout(state: State, saved: Snapshot) -> Snapshot:
    """Adapt a snapshot from when people and robots always shared one route graph.

    Its graph stays if the scenario still has just that one. Otherwise the graphs are built again
    from its obstacles, and its people will plan their routes again.
    """
    layouts, count = state.layouts, len(state.layouts.obstacles)
    own = _layout_arrays(layouts)
    if {*Layout._fields} <= saved.keys() and saved["obstacles"].shape == own["obstacles"].shape[1:]:
        plan = saved["plan"].copy()
        plan["enclosed"] = layouts.plan["enclosed"][0]
        same = all(np.shape(saved.get(name, [])) == own[name].shape[1:] for name in own)
        if same and plan["clearance"] == layouts.plan["clearance"][0]:
            return {**saved, "plan": plan}
        fresh = Layout(*(array[::count].copy() for array in layouts))
        for field in ("min_x", "min_y", "max_x", "max_y", "notch", "corridor"):
            fresh.plan[field] = plan[field]
        obstacles, floor = saved["obstacles"][: plan["obstacle_count"]], saved["waypoints"][0]
        build_routes(fresh, obstacles, floor["x"], floor["y"])
        saved = saved | {name: array[0] for name, array in _layout_arrays(fresh).items()}
    elif len(layouts.plan) == count:
        return saved
    return _without_routes(saved) if "humans" in saved else saved


def _without_routes(saved: Snapshot) -> Snapshot:
    humans = saved["humans"].copy()
    on_route = humans["waypoint"] != NONE
    for field in ("waypoint", "next_waypoint", "last_waypoint"):
        humans[field][on_route] = NONE
    return {**saved, "humans": humans}


def _renumber_walls(state: State, saved: Snapshot, grid: Any) -> Snapshot:
    """Adapt a snapshot that has no `outline` entry to the walls that its map has now.

    The release that saved it treated unmapped cells as floor, so its walls and waypoints may be
    numbered differently. It counts as a snapshot of this map if everybody stands on a free cell.
    """
    added = state.users.shape[1] - len(saved["users"])
    bodies = [saved[name][saved[name]["active"]] for name in ("robots", "humans")]
    if not added or not all(grid.covers(grid.cells == 0, b["x"], b["y"]).all() for b in bodies):
        return saved
    humans = _without_routes(saved)["humans"]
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
