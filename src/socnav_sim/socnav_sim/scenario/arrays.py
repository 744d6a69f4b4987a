"""Allocating a batch's state, large enough for anything that its scenario can generate."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from socnav_sim.compute.memory import check_memory
from socnav_sim.engine.crowd.steering import HURRY, WALL_HORIZON
from socnav_sim.engine.layout import building, furniture
from socnav_sim.engine.model import Model
from socnav_sim.engine.state import (
    BIN,
    EDGE,
    EPISODE,
    GROUP,
    HUMAN,
    LAPTOP,
    OBSTACLE,
    PEOPLE_ROUTES,
    PLAN,
    PLANT,
    ROBOT,
    ROBOT_ROUTES,
    SHELF,
    TABLE,
    TRACK,
    WAYPOINT,
    Layout,
    State,
)
from socnav_sim.errors import ScenarioError
from socnav_sim.scenario.engine_model import LONGEST_TICK, in_ticks, tick_plan
from socnav_sim.scenario.floor import (
    clearances,
    floor_size,
    largest_person,
    passes_under,
    widest_clearance,
)
from socnav_sim.scenario.models import Scenario
from socnav_sim.scenario.quantities import MAX_PLACED
from socnav_sim.scenario.sections.world import COUNT_KEYS

_MOST_CELLS_ACROSS = 256
_MAP_WAYPOINTS = 3000, 8000  # usual and greatest limit; the route table grows with the square
# The memory check leaves room for what a learning task adds to a batch: buffers that grow with the
# state, and for each robot with sensors, the history and the copies of its observation.
_TASK_FACTOR = 2.5
_BYTES_PER_INPUT = 256  # for each lidar sector and each person in an observation

ROUTE_GRAPH = "plan", "waypoints", "distances"  # the arrays of which robots may have their own

Shapes = dict[str, tuple[tuple[int, ...], "np.dtype[np.void] | type[np.generic]"]]


@dataclass(frozen=True)
class Capacity:
    """Upper bounds on what one world can hold."""

    people: int = 0
    groups: int = 0
    obstacles: int = 0
    solids: int = 0  # obstacles that stand on the floor
    perimeter: float = 0.0  # total length of their edges
    cylinders: int = 0  # how many of them are round
    cylinder_area: float = 0.0
    extent: tuple[float, float] = (0.0, 0.0)  # width and depth that they span
    wall_range: float = 0.0  # the distance within which a walker avoids an edge
    legs: int = 0  # of the tables that robots pass under
    spare_corners: int = 0  # waypoints that the solids are known not to need
    clearances: tuple[float, ...] = ()  # of each route graph; by default there is one for all
    segments: int = 0  # pieces of a map's outline, which are not among the solids
    shared: bool = False  # nothing in the layout is random
    sensing: bool = True  # there are sensors and routes
    rules: tuple[Callable[..., Any], Shapes] | None = None  # the type and shapes of `State.rules`


def allocate(scenario: Scenario, capacity: Capacity, worlds: int) -> State:
    """Return the state of `worlds` worlds, to be filled by a reset."""
    robot, sensing, varied = scenario.robot, capacity.sensing, scenario.randomisation
    top_speed = robot.max_speed * (varied.speed[1] if varied.enabled else 1)
    delay = in_ticks(scenario, varied.delay[1] if varied.enabled else robot.delay)
    reach = max(
        capacity.wall_range,
        scenario.robot_radii[1] + 2 * top_speed * LONGEST_TICK + 0.05,
        widest_clearance(scenario) + 0.7,
        1.42 * (capacity.segments > 0),  # lets the lidar read the grid three cells at a time
    )
    layout, cell_size = _layout_shapes(capacity, reach)
    world: Shapes = {
        "episodes": ((), EPISODE),
        "humans": ((capacity.people,), HUMAN),
        "groups": ((capacity.groups,), GROUP),
        "users": (layout["obstacles"][0], np.int32),
        "robots": ((robot.count,), ROBOT),
        "pending": ((robot.count, delay + 1, 3), np.float32),
        "scans": ((robot.count, scenario.lidar.beams * sensing), np.float32),
        "tracks": ((robot.count, scenario.tracker.capacity * sensing), TRACK),
    }
    make_rules, rules = capacity.rules or (tuple, {})
    layouts = 1 if capacity.shared else worlds
    margins = capacity.clearances or (widest_clearance(scenario),)
    graph = {name: layout.pop(name) for name in ROUTE_GRAPH}
    inputs = robot.count * sensing * (scenario.task.sectors + scenario.task.people)
    world_bytes = _TASK_FACTOR * _bytes(world | rules) + _BYTES_PER_INPUT * inputs
    check_memory(
        worlds * world_bytes + layouts * (_bytes(layout) + len(margins) * _bytes(graph)),
        f"{scenario.source}: a batch of {worlds:,}",
        "use fewer worlds, people, robots, beams or obstacles",
    )

    state = State(
        **_zeros(worlds, world),
        layouts=Layout(**_zeros(layouts, layout), **_zeros(len(margins) * layouts, graph)),
        rules=make_rules(**_zeros(worlds, rules)),
    )
    state.episodes["ticks_per_step"], state.episodes["tick_seconds"] = tick_plan(scenario)
    plan = state.layouts.plan
    plan["clearance"], plan["reach"] = np.repeat(margins, layouts), reach
    if len(margins) > 1:
        plan["viewer"] = np.repeat([PEOPLE_ROUTES, ROBOT_ROUTES], layouts)
    plan["enclosed"] = scenario.world.shape != "open"
    plan["cell_size"], plan["shared"] = cell_size, capacity.shared
    return state


def _layout_shapes(capacity: Capacity, reach: float) -> tuple[Shapes, float]:
    """Return the shapes of a layout's arrays, and the size of its grid's cells."""
    extent, edges = capacity.extent, 4 * capacity.solids + capacity.legs + capacity.segments
    indexed_edges = edges * capacity.sensing
    cell = max(1.0, max(extent) / _MOST_CELLS_ACROSS)
    cells = math.prod(int(side / cell) + 2 for side in extent) if indexed_edges else 1
    # The cells that list an edge all lie within `band` of it, so their areas add up to less.
    band = reach + math.sqrt(2) * cell
    area = (
        2 * band * capacity.perimeter + indexed_edges * math.pi * band**2 + capacity.cylinder_area
    )
    on_map = min(capacity.segments, int(np.clip(capacity.segments // 4, *_MAP_WAYPOINTS)))
    corners = 5 * capacity.solids + 3 * capacity.cylinders + on_map
    corners += 3 * capacity.legs - capacity.spare_corners
    waypoints = (corners + 16) * capacity.sensing + 1
    shapes: Shapes = {
        "plan": ((), PLAN),
        "obstacles": ((capacity.obstacles + 1,), OBSTACLE),
        "edges": ((edges + 1,), EDGE),
        "cell_starts": ((cells + 1,), np.uint32),
        "cell_edges": ((int(area / cell**2) * capacity.sensing + 1,), np.uint32),
        "waypoints": ((waypoints,), WAYPOINT),
        "distances": ((waypoints, waypoints), np.float32),
    }
    return shapes, cell


def _zeros(count: int, shapes: Shapes) -> dict[str, np.ndarray]:
    return {name: np.zeros((count, *shape), dtype) for name, (shape, dtype) in shapes.items()}


def _bytes(shapes: Shapes) -> int:
    return sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in shapes.values())


def _is_fixed(scenario: Scenario) -> bool:
    world = scenario.world
    _, width, depth = floor_size(scenario)
    return (
        world.shape in ("open", "square", "rectangle")
        and world.rooms == 1
        and (width[0], depth[0]) == (width[1], depth[1])
        and not (world.furnished or world.askew or world.ragged)
    )


def _most_shelves_in_rows(scenario: Scenario, width: float, depth: float) -> int:
    world = scenario.world
    if world.aisle_width is None:
        return 0
    aisle, shelf = world.aisle_width[0], world.shelf_depth[0]
    pitch = furniture.ROW_LENGTHS[0] * max(shelf, 1) + aisle
    most = max(
        max(int(0.9 * along / pitch + 0.5), 1) * int(max(across - aisle, 0) / (shelf + aisle))
        for along, across in ((width, depth), (depth, width))
    )
    if most > MAX_PLACED:
        raise ScenarioError(
            f"{scenario.source}: world.aisle_width: this floor could take {most} shelves, and the "
            f"limit is {MAX_PLACED}; widen the aisles or shrink the floor"
        )
    return most


def natural_capacity(scenario: Scenario, model: Model) -> Capacity:
    """Return upper bounds on what the natural rules can make of a scenario."""
    world, placed = scenario.world, model.obstacles
    (x, y), (_, width), (_, depth) = floor_size(scenario)
    if world.shape in ("square", "random"):
        depth = max(width, depth)

    walls, wall_length = 0, 0.0
    if world.shape != "open":
        columns, rows = building.grid_shape(
            world.rooms, world.shape in ("l", "random"), bool(world.corridor)
        )
        rows += bool(world.corridor)
        walls = columns + rows + 2 + 3 * columns * min(rows, 2)  # each door splits a line once
        if world.askew:  # and so does each corner
            walls = 4 * columns * rows + 2
        wall_length = (rows + 1) * (width + 1) + (columns + 1) * (depth + 1)
    segments = int((placed["width"] == 0).sum())
    pieces = {kind: getattr(world, key)[1] for kind, key in COUNT_KEYS.items() if kind != LAPTOP}
    in_rows = _most_shelves_in_rows(scenario, width, depth)
    ledges = int(wall_length / building.LEDGE_SPACING) if world.ragged else 0
    solid = walls + ledges + in_rows + sum(pieces.values()) + len(placed) - segments
    # A piece that stands free has four waypoints, and one against a wall has half as many.
    spare = in_rows + sum(pieces[k] * (1 + (k >= SHELF)) for k in pieces if k > LAPTOP)
    perimeter = (
        2 * (wall_length + walls * building.WALL_THICKNESS)
        + 2 * ledges * (building.LEDGE_SPACING + building.WALL_THICKNESS)
        + 2 * in_rows * world.shelf_depth[1]
        + (
            2 * width * depth / (world.aisle_width[0] + world.shelf_depth[0])
            if world.aisle_width
            else 0
        )
        + sum(2 * n * (furniture.PIECES[k][1] + furniture.PIECES[k][3]) for k, n in pieces.items())
        + np.where(
            placed["width"], 2 * (placed["length"] + placed["width"]), placed["length"]
        ).sum()
    )

    half = np.hypot(placed["length"], placed["width"]) / 2
    across = [
        2 * np.max(abs(placed[axis] - centre) + half, initial=side / 2 + 3)
        if solid + segments
        else 0.0
        for axis, centre, side in (("x", x, width), ("y", y, depth))
    ]
    crowd = scenario.humans
    paces = [
        crowd.speed * (1 + 2.5 * crowd.speed_spread),
        *(speed for person in scenario.people for speed in person.speeds),
    ]
    wall_range = HURRY * max(paces) * max(WALL_HORIZON, scenario.step)
    people = max(crowd.count[1] + len(model.people), 1)
    return Capacity(
        people=people,
        groups=people // 2 + 1,
        obstacles=solid + segments + world.laptops[1],
        segments=segments,
        solids=solid,
        perimeter=float(perimeter),
        cylinders=pieces[PLANT] + pieces[BIN] + int(placed["round"].sum()),
        legs=4 * (pieces[TABLE] * passes_under(scenario) + int(placed["overhead"].sum())),
        spare_corners=5 * ledges + spare + (2 * walls if world.askew else 0),
        clearances=clearances(scenario),
        cylinder_area=float((placed["length"] ** 2)[placed["round"]].sum()),
        extent=(float(across[0]), float(across[1])),
        wall_range=float(wall_range) + largest_person(scenario) + 0.05,
        shared=_is_fixed(scenario),
    )
