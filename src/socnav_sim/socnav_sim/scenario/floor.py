"""The floor that a scenario describes: its size, and the obstacles that the file places on it."""

import dataclasses
import math
from typing import TYPE_CHECKING

import numpy as np

from socnav_sim.engine.geometry import obstacle_distance
from socnav_sim.engine.layout import building
from socnav_sim.engine.layout.obstacles import (
    HEIGHTS,
    LAPTOP_LENGTH,
    LAPTOP_WIDTH,
    TABLETOP,
    is_round,
)
from socnav_sim.engine.state import LAPTOP, OBSTACLE, TABLE, WALL, Array
from socnav_sim.errors import ScenarioError
from socnav_sim.scenario.models import Scenario
from socnav_sim.scenario.quantities import MAX_SIZE
from socnav_sim.scenario.sections.world import KINDS

if TYPE_CHECKING:
    from socnav_sim.scenario.contours import FloorOutline
    from socnav_sim.scenario.occupancy import OccupancyMap

Span = tuple[float, float]

_SIZES = {
    "table": (1.8, 0.9),
    "plant": (0.6, 0.6),
    "laptop": (LAPTOP_LENGTH, LAPTOP_WIDTH),
    "chair": (0.45, 0.45),
    "bin": (0.35, 0.35),
    "box": (0.6, 0.4),
    "shelf": (1.6, 0.45),
    "sofa": (2.0, 0.9),
    "bed": (1.4, 2.0),
}
_NARROWEST_DOOR = 0.75  # metres; routes lead through it if a robot has 5 cm on each side
_ALIKE = 0.1  # metres by which two clearances may differ, and still share a route graph
_DEFAULT_SIDE = 12.0
_MAX_DENSITY = 1.05  # people of the usual size per square metre of a map
_AREA_PER_PERSON = 15.0  # square metres, where no count is given; about as in `office`
_LEAST_SHARED_FLOOR = 5.0  # square metres; on less, the robot is alone
_LARGEST_CROWD = 50  # where no count is given; the time of a step grows with it


def largest_person(scenario: Scenario) -> float:
    """Return the greatest radius that anybody can have."""
    return max([scenario.humans.radius[1], *(person.radius or 0 for person in scenario.people)])


def _own_clearances(scenario: Scenario) -> tuple[float, float]:
    """Return the distances that people's routes and robots' routes must keep from obstacles.

    A robot needs more than a person, or its limiter would refuse to follow the route.
    """
    radius, in_door = scenario.robot_radii[1], _NARROWEST_DOOR / 2
    robot = radius + 0.09
    if radius + 0.05 <= in_door + 1e-6:
        robot = min(robot, in_door - 0.01)
    return largest_person(scenario) + 0.04, robot


def widest_clearance(scenario: Scenario) -> float:
    """Return the clearance that suits both people and robots."""
    return max(_own_clearances(scenario))


def clearances(scenario: Scenario) -> tuple[float, ...]:
    """Return the clearance of each route graph: the people's, and then the robots'.

    A second graph doubles the time and memory that routes take. So there is only one where both
    would go round the same obstacles and through the same gaps, at much the same distance.
    """
    own, world = _own_clearances(scenario), scenario.world
    if scenario.socnavgym is not None or scenario.benchmark:
        return (max(own),)
    if abs(own[0] - own[1]) > _ALIKE or scenario.walls or scenario.furniture:
        return own
    if scenario.occupancy is not None:
        alike = own[0] <= own[1] and _map_outline(scenario).same_gaps
    else:
        gaps = (world.door_width[0], world.corridor or math.inf) if world.rooms > 1 else ()
        alike = (
            (world.rooms > 1 or world.furnished)
            and all(gap >= 2 * max(own) + 0.3 for gap in gaps)
            and not world.unmapped
            and not (world.tables[1] and passes_under(scenario))
        )
    return (max(own),) if alike else own


def route_clearance(scenario: Scenario) -> float:
    """Return the distance that a robot's routes keep from obstacles."""
    return clearances(scenario)[-1]


def passes_under(scenario: Scenario, table_height: float = HEIGHTS[TABLE]) -> bool:
    """Return whether the robot is low enough to drive under a table."""
    height = scenario.robot.height
    return height is not None and bool(height < table_height - TABLETOP)


def sees_table_legs(scenario: Scenario) -> bool:
    """Return whether the lidar scans below the tabletops, as it must if the robot fits there."""
    tables = [piece.height or 0 for piece in scenario.furniture if piece.kind == "table"]
    return scenario.lidar.table_legs or passes_under(scenario, max([HEIGHTS[TABLE], *tables]))


def _first_place(scenario: Scenario) -> tuple[float, float] | None:
    """Return the place that says which region of a divided floor is in use, if any does."""
    return scenario.robot.start or (scenario.people[0].position if scenario.people else None)


def _map_outline(scenario: Scenario) -> "FloorOutline":
    from socnav_sim.scenario.contours import outline_floor  # SciPy is slow to import

    place = _first_place(scenario) or scenario.robot.goal
    people, robot = _own_clearances(scenario)
    return outline_floor(scenario.occupancy, max(people, robot), place, people)


def read_map(scenario: Scenario, path: str) -> "OccupancyMap":
    """Read a scenario's map. Unmapped cells are floor only if it places something on one."""
    from socnav_sim.scenario.occupancy import load_map

    grid = load_map(path)
    x, y = np.reshape(_places(scenario), (-1, 2)).T
    if grid.unmapped is not None and grid.covers(grid.unmapped, x, y).any():
        return dataclasses.replace(grid, unmapped=None)
    return grid


def suitable_crowd(scenario: Scenario) -> int:
    """Return how many people suit the floor of a scenario's map."""
    beyond_least = _map_outline(scenario).area - _LEAST_SHARED_FLOOR
    return min(math.floor(beyond_least / _AREA_PER_PERSON) + 1, _LARGEST_CROWD)


def placed_obstacles(scenario: Scenario) -> Array:
    """Return the walls and furniture that the scenario lays out."""
    rows = [] if scenario.occupancy is None else _map_outline(scenario).walls.tolist()
    for wall in scenario.walls:
        closed = wall.points[0] == wall.points[-1]
        for i, (start, end) in enumerate(zip(wall.points, wall.points[1:], strict=False)):
            # Pieces overlap at a bend to fill its corner; the run's own ends are exact.
            before = wall.thickness / 2 if i > 0 or closed else 0.0
            after = wall.thickness / 2 if i < len(wall.points) - 2 or closed else 0.0
            length = math.dist(start, end)
            direction = np.subtract(end, start) / length
            x, y = start + direction * (length + after - before) / 2
            yaw = math.atan2(direction[1], direction[0])
            extents = length + before + after, wall.thickness, HEIGHTS[WALL]
            rows.append((x, y, 0, yaw, *extents, WALL, False, False, False))
    for piece in scenario.furniture:
        kind, size = KINDS[piece.kind], piece.size or _SIZES[piece.kind]
        height = piece.height or HEIGHTS[kind]
        flags = is_round(kind), not piece.mapped, kind == TABLE and passes_under(scenario, height)
        rows.append((*piece.position, 0, piece.yaw, *size, height, kind, *flags))
    obstacles = np.array(rows, OBSTACLE).view(np.recarray)
    tables = obstacles[obstacles.kind == TABLE]
    for index in np.flatnonzero(obstacles.kind == LAPTOP):
        laptop = obstacles[index]
        under = [t.height for t in tables if obstacle_distance(t, laptop.x, laptop.y) <= 0]
        laptop.z = max(under, default=0)
    return obstacles


def floor_size(scenario: Scenario) -> tuple[tuple[float, float], Span, Span]:
    """Return the floor's centre, its least and greatest width, and the same of its depth."""
    if scenario.occupancy is not None:
        _, middle, (across, up), _, area, _ = _map_outline(scenario)
        most = int(_MAX_DENSITY * area * (0.26 / scenario.humans.radius[1]) ** 2)
        if scenario.humans.count[1] > most:
            raise ScenarioError(
                f"{scenario.source}: only {most} of {scenario.humans.count[1]} people have room to "
                f"walk on {area:.0f} m² of floor; lower humans.count or --humans"
            )
        return middle, (across, across), (up, up)
    world = scenario.world
    centre, width, depth = world.centre or (0.0, 0.0), world.width, world.depth or world.width
    if world.density is not None:
        side = max(math.sqrt(scenario.humans.count[1] / world.density), 6.0)
        if side > MAX_SIZE:
            raise ScenarioError(
                f"{scenario.source}: world.density: that many people would need a floor "
                f"{side:.0f} m across, and the limit is {MAX_SIZE:.0f} m"
            )
        width = depth = (side, side)
    elif depth is None:
        width = depth = (_DEFAULT_SIDE, _DEFAULT_SIDE)
        if scenario.walls and world.shape == "open":
            points = np.array(
                [*(p for wall in scenario.walls for p in wall.points), *_places(scenario)]
            )
            low, high = points.min(axis=0), points.max(axis=0)
            sides = np.where(high - low < 1.0, _DEFAULT_SIDE, high - low).tolist()
            centre = world.centre or tuple(((low + high) / 2).tolist())
            width, depth = (sides[0], sides[0]), (sides[1], sides[1])
    width = width or depth
    _check_rooms(scenario, width[0], depth[0])
    return centre, width, depth


def _places(scenario: Scenario) -> list[tuple[float, float]]:
    people = [place for person in scenario.people for place in person.places]
    people += [point for queue in scenario.queues.values() for point in queue.line]
    robot = [place for one in scenario.robot.trips for place in (one.start, one.goal) if place]
    return [*robot, *people, *(piece.position for piece in scenario.furniture)]


def _check_rooms(scenario: Scenario, width: float, depth: float) -> None:
    world, passage = scenario.world, 2 * _own_clearances(scenario)[0] + 0.04
    if world.rooms == 1:
        return
    gaps = ("door_width", world.door_width[0], 0), ("corridor", world.corridor, 2 * world.ragged)
    for field, gap, ledges in gaps:
        if gap is not None and gap < passage + ledges:
            raise ScenarioError(
                f"{scenario.source}: world.{field}: the people need at least "
                f"{passage + ledges:.2f} m, got {gap:g}"
            )
    doorway = world.door_width[1] + 2 * (building.DOOR_JAMB + world.askew)
    cell = doorway / (1 - 2 * building.UNEVENNESS)
    for notched in {world.shape == "l", world.shape in ("l", "random")}:
        columns, rows = building.grid_shape(world.rooms, notched, world.corridor is not None)
        needed = columns * cell, rows * cell + (world.corridor or 0)
        if width < needed[0] or min(depth, width if world.shape == "random" else depth) < needed[1]:
            raise ScenarioError(
                f"{scenario.source}: world.rooms: {world.rooms} rooms need a floor of at least "
                f"{needed[0]:.1f} by {needed[1]:.1f} m, got {width:g} by {depth:g}"
            )


def floor_point(scenario: Scenario, obstacles: Array) -> tuple[float, float]:
    """Return a point of the floor in use, or NaN if nothing could divide it.

    That is the region where the robot starts, else where the first placed person does, else the
    largest.
    """
    if scenario.occupancy is not None:
        return _map_outline(scenario).point
    if not scenario.walls:  # the robot may be too wide to leave the room in which it starts
        divided = scenario.world.rooms > 1 and len(clearances(scenario)) > 1
        return (scenario.robot.start if divided else None) or (math.nan, math.nan)
    import shapely.affinity

    (x, y), (width, _), (depth, _) = floor_size(scenario)
    margin = widest_clearance(scenario) + 0.03
    solid = [
        shapely.affinity.rotate(
            shapely.box(
                o.x - o.length / 2, o.y - o.width / 2, o.x + o.length / 2, o.y + o.width / 2
            ),
            o.yaw,
            use_radians=True,
        ).buffer(margin)
        for o in obstacles
    ]
    inset = 0.0 if scenario.world.shape == "open" else margin
    floor = shapely.box(x - width / 2, y - depth / 2, x + width / 2, y + depth / 2).buffer(-inset)
    regions = [r for r in shapely.get_parts(floor - shapely.union_all(solid)) if not r.is_empty]
    if not regions:
        raise ScenarioError(
            f"{scenario.source}: walls: they leave no floor wide enough to stand on"
        )
    if (start := _first_place(scenario)) is None:
        region = max(regions, key=lambda region: region.area)
    else:
        region = min(regions, key=shapely.Point(start).distance)
    point = region.representative_point()
    return point.x, point.y
