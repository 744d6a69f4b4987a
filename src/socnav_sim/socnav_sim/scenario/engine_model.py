"""Turning a scenario into the arrays that compiled code reads."""

import math
from typing import Any

import numpy as np

from socnav_sim.engine import model as codes
from socnav_sim.engine.model import BUILDING, CROWD, Model
from socnav_sim.engine.randomisation import RANDOMISATION
from socnav_sim.engine.sensors.lidar import Beams, LidarMount
from socnav_sim.engine.sensors.timing import beam_age
from socnav_sim.engine.state import (
    GROUP,
    HUMAN,
    KINDS,
    NONE,
    OBSTACLE,
    ORCA,
    ROBOT,
    SOCIAL_FORCE,
    Array,
    unused,
)
from socnav_sim.scenario.floor import (
    floor_point,
    floor_size,
    largest_person,
    passes_under,
    placed_obstacles,
    sees_table_legs,
)
from socnav_sim.scenario.models import Scenario
from socnav_sim.scenario.script_table import ScriptTable
from socnav_sim.scenario.sections.people import Weights
from socnav_sim.scenario.sections.robot import LIDAR_FLAWS
from socnav_sim.scenario.sections.world import COUNT_KEYS

LONGEST_TICK = 0.02  # seconds; gives odometry at 50 Hz or more

_SHAPES = {
    "square": codes.SQUARE,
    "rectangle": codes.RECTANGLE,
    "l": codes.L_SHAPED,
    "open": codes.OPEN,
    "random": codes.RANDOM_SHAPE,
}
_MODELS = {"orca": ORCA, "social_force": SOCIAL_FORCE, "mixed": codes.MIXED}
_UNSET = (math.nan, math.nan)


def one_record(dtype: np.dtype[np.void], **fields: Any) -> Array:
    """Return an array of one record; the fields that are not given are zero."""
    array = np.zeros(1, dtype)
    for name, value in fields.items():
        array[name] = value
    return array


def tick_plan(scenario: Scenario) -> tuple[int, float]:
    """Return how many ticks make a step, and how long one lasts."""
    ticks = math.ceil(scenario.step / LONGEST_TICK - 1e-9)
    return ticks, scenario.step / ticks


def in_ticks(scenario: Scenario, seconds: float) -> int:
    """Return the nearest whole number of ticks."""
    return round(seconds / tick_plan(scenario)[1])


def beam_directions(scenario: Scenario) -> Beams:
    """Return the directions of the lidar's beams."""
    lidar = scenario.lidar
    cos, sin = np.cos(lidar.angles).astype(np.float32), np.sin(lidar.angles).astype(np.float32)
    first, per_radian = np.float32(lidar.angle_min), np.float32(1 / lidar.angle_increment)
    return Beams(cos, sin, first, per_radian)  # type: ignore[arg-type]


def lidar_mount(scenario: Scenario) -> LidarMount:
    """Return where the lidar sits, and how far each of its beams gets past the robot's posts."""
    lidar = scenario.lidar
    posts = np.full(lidar.beams, np.inf, np.float32)
    for post in lidar.posts:
        centre = (complex(*post.position) - complex(*lidar.position)) * np.exp(-1j * lidar.angles)
        hit = (centre.real > 0) & (abs(centre.imag) <= post.radius)
        ranges = centre.real[hit] - np.sqrt(post.radius**2 - centre.imag[hit] ** 2)
        posts[hit] = np.minimum(posts[hit], ranges)
    x, y = np.array(lidar.position, np.float32)
    too_near = np.float32(-np.inf if lidar.driver.reports_too_near else np.inf)
    ages = beam_age(np.arange(lidar.beams), lidar.beams, lidar.first_beam, lidar.clockwise)
    coverage = np.float32(lidar.field_of_view / math.tau)
    return LidarMount(x, y, posts, too_near, ages, coverage)  # type: ignore[arg-type]


def make_model(scenario: Scenario) -> Model:
    """Return a scenario as the arrays that resets and the crowd read."""
    obstacles = placed_obstacles(scenario)
    scripts = ScriptTable(scenario)
    return Model(
        building=_building(scenario, obstacles),
        obstacles=np.array(obstacles.tolist(), OBSTACLE),
        crowd=_crowd(scenario),
        people=scripts.people,
        steps=scripts.steps,
        stops=scripts.stops,
        spreads=np.array([trip.spread for trip in scenario.robot.trips], np.float32),
        robots=robot_records(scenario),
        nobody=unused(HUMAN, 1),
        no_group=unused(GROUP, 1),
    )


def _building(scenario: Scenario, obstacles: Array) -> Array:
    world = scenario.world
    centre, width, depth = floor_size(scenario)
    counts = [getattr(world, COUNT_KEYS[k]) if k in COUNT_KEYS else (0, 0) for k in range(KINDS)]
    same = "rooms door_width extra_doors askew ragged shelf_depth passage unmapped"
    return one_record(
        BUILDING,
        shape=_SHAPES[world.shape],
        centre=centre,
        width=width,
        depth=depth,
        corridor=world.corridor or 0.0,
        floor_point=floor_point(scenario, obstacles),
        aisle_width=world.aisle_width or 0.0,
        fewest=[fewest for fewest, _ in counts],
        most=[most for _, most in counts],
        overhead=passes_under(scenario),
        **world.model_dump(include={*same.split()}),
    )


def _crowd(scenario: Scenario) -> Array:
    crowd = scenario.humans
    return one_record(
        CROWD,
        model=codes.USER_MODEL if crowd.user_model else _MODELS[crowd.model],
        largest_radius=largest_person(scenario),
        activities=_cumulative(crowd.activities),
        reactions=_cumulative(crowd.reactions),
        **crowd.model_dump(exclude={"model", "activities", "reactions"}),
    )


def _cumulative(weights: Weights) -> Array:
    totals = np.cumsum(list(weights.model_dump().values()))
    return totals / totals[-1]


def robot_records(scenario: Scenario) -> Array:
    """Return the robots as they start; a NaN pose or goal is drawn at random."""
    robot, lidar, tracker = scenario.robot, scenario.lidar, scenario.tracker
    reverse = robot.max_speed if robot.max_reverse_speed is None else robot.max_reverse_speed
    blind_centre, blind_width = lidar.blind_sector or (0.0, 0.0)
    same = {"goal_radius", "max_speed", "max_yaw_rate", "max_acceleration", "max_yaw_acceleration"}
    records = one_record(
        ROBOT,
        radius=scenario.robot_radii[1],
        holonomic=robot.drive == "holonomic",
        max_reverse_speed=reverse,
        delay_ticks=in_ticks(scenario, robot.delay),
        odom_drift=robot.odometry_drift,
        closest_gap=math.inf,
        escorted=True,
        follows=NONE,
        lidar_min_range=lidar.min_range,
        lidar_range=lidar.range,
        lidar_noise=lidar.noise,
        lidar_period=1 / lidar.rate if lidar.rate else 0,
        lidar_clockwise=lidar.clockwise,
        lidar_first_beam=lidar.first_beam,
        **{f"lidar_{name}": getattr(lidar, name) for name in LIDAR_FLAWS},
        sensed_tick=NONE,
        localisation_error=robot.localisation_error,
        blind_centre=blind_centre,
        blind_width=blind_width,
        sees_legs=lidar.legs,
        sees_table_legs=sees_table_legs(scenario),
        **{f"tracker_{name}": value for name, value in tracker if name != "capacity"},
        **robot.model_dump(include=same),
    ).repeat(robot.count)
    for record, trip in zip(records, robot.trips, strict=True):
        record["x"], record["y"] = trip.start or _UNSET
        record["goal_x"], record["goal_y"] = trip.goal or _UNSET
        yaw = trip.yaw if trip.yaw is not None else 0.0 if trip.start else math.nan
        record["yaw"] = math.remainder(yaw, math.tau)
    if robot.follow is not None:
        records["follows"][0] = sum(person.copies for person in scenario.people[: robot.follow])
    return records


def randomisation_ranges(scenario: Scenario) -> Array:
    """Return the ranges of domain randomisation, as one RANDOMISATION record."""
    ranges = scenario.randomisation
    return one_record(
        RANDOMISATION,
        radius=scenario.robot_radii,
        delay_ticks=[in_ticks(scenario, delay) for delay in ranges.delay],
        **ranges.model_dump(exclude={"enabled", "radius", "delay"}),
    )
