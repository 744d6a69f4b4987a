"""Measuring a robot's motion among people, from samples that come at any rate.

Everybody is taken to move in a straight line between samples. Shares are of time, not of samples,
and derivatives are taken over a fixed window, so a result does not depend on the rate.
"""

import math

import numpy as np

from socnav_rl.tasks.modes import RESTART, SKIP
from socnav_rl.tasks.navigation.reward import PERSONAL_SPACE, cuts_through_group
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.compiler import driver, f32, kernel
from socnav_sim.engine.geometry import INFINITY, clamp, greater, lesser, norm, unit
from socnav_sim.engine.layout.obstacles import clearance
from socnav_sim.engine.state import Array, Layout, Record, layout_of, record

# Metres between surfaces: Hall's three zones, then the personal space of Francis and others.
ZONES = (f32(0.45), f32(1.2), f32(3.6), PERSONAL_SPACE)
WINDOW = 0.5  # seconds over which speed, acceleration and jerk are taken
STALL_SPEED = f32(0.05)
PROGRESS_TIME, PROGRESS_DISTANCE = f32(5.0), f32(0.25)
LONGEST_TTC = f32(10.0)
FARTHEST_OBSTACLE = f32(3.0)
MOVING_INTO = f32(0.1)  # m/s towards the other, from which one counts as causing a contact

_TOUCHING = f32(0.01)
_ORDERS = 3
_COST = 4  # the time for one robot's sample, in units of moving one person
_ROUNDING = 1e-4  # seconds

TOTALS = record(
    # The latest sample.
    time="f8",
    x="f8",
    y="f8",
    vx="f4",
    vy="f4",
    remaining="f4",
    gap="f4",
    clearance="f4",
    in_group="f4",
    # The position, velocity and acceleration at the end of the latest window.
    windows="i4",
    motion=("f8", (_ORDERS, 2)),
    least=("f4", _ORDERS),  # of speed, acceleration and jerk
    summed=("f8", _ORDERS),
    greatest=("f4", _ORDERS),
    stall_time="f4",  # the time of its last progress, and the distance that was then left
    stall_remaining="f4",
    progress_failures="i4",
    shortest="f4",
    path_length="f8",
    stalled="f8",  # seconds
    within=("f8", len(ZONES)),
    among_group="f8",
    clearance_time="f8",  # metre-seconds
    least_clearance="f4",
    least_gap="f4",
    least_ttc="f4",
    robot_closing="f4",  # speeds towards each other, until they last touched
    human_closing="f4",
)

_PLACE = record(x="f4", y="f4", born="i8", active="?")


class MotionMetrics:
    """Keeps the totals of (worlds, robots), whether a simulation or a ROS graph is sampled."""

    def __init__(self, shape: tuple[int, ...], threads: int | None = 1) -> None:
        self._threads = Workers(shape[0], threads, _COST * shape[1])
        self.totals = np.zeros(shape, TOTALS)
        self._places = np.zeros((*shape, 0), _PLACE)

    def sample(
        self, modes: Array, times: Array, remaining: Array, robots: Array, humans: Array,
        layouts: Layout,
    ) -> None:  # fmt: skip
        """Take a sample of each robot whose mode is STEP, and start a new episode for RESTART.

        `times` are seconds since the episode began, and `remaining` the length of the path to the
        goal. A row of `humans` is the same person as before if it has the same `born`.
        """
        if (more := humans.shape[1] - self._places.shape[2]) > 0:
            wider = np.dstack([self._places, np.zeros((*robots.shape, more), _PLACE)])
            self._places = np.ascontiguousarray(wider, _PLACE)
        given = modes, times, remaining, robots, humans
        arrays = map(np.ascontiguousarray, given, (np.uint8, np.float64, np.float32, None, None))
        self._threads.run(_sample, self.totals, self._places, *arrays, layouts)

    def begin(self, chosen: Array) -> None:
        """Forget the chosen worlds' totals, ahead of their first sample."""
        self.totals[chosen] = self._places[chosen] = 0

    def read(self, worlds: Array) -> dict[str, Array]:
        """Return each measure of these worlds, as (worlds, robots); NaN where it has no value."""
        totals = self.totals[worlds]
        with np.errstate(divide="ignore", invalid="ignore"):
            time = totals["time"]
            intimate, personal, social, close = np.moveaxis(totals["within"], 2, 0) / time
            columns = {
                "duration": time,
                "path_length": totals["path_length"],
                "shortest_length": totals["shortest"],
                "stalled_time": totals["stalled"],
                "progress_failures": totals["progress_failures"],
                "clearance_min": totals["least_clearance"],
                "clearance_mean": totals["clearance_time"] / time,
                "human_distance_min": np.maximum(totals["least_gap"], 0),
                "time_to_collision_min": totals["least_ttc"],
                "personal_space_intrusion": close,
                "intimate_zone": intimate,
                "personal_zone": personal - intimate,
                "social_zone": social - personal,
                "group_intrusion": totals["among_group"] / time,
            }
            for order, name in enumerate(("speed", "acceleration", "jerk")):
                count = np.maximum(totals["windows"] - order, 0)
                columns[f"{name}_min"] = np.where(count, totals["least"][..., order], np.nan)
                columns[f"{name}_mean"] = totals["summed"][..., order] / count
                columns[f"{name}_max"] = np.where(count, totals["greatest"][..., order], np.nan)
        return {name: np.where(np.isfinite(each), each, np.nan) for name, each in columns.items()}

    def summary(self, worlds: Array, endings: Array) -> dict[str, Array]:
        """Return `read` with the outcomes of episodes that have ended, given their last OUTCOME."""
        metrics, success = self.read(worlds), endings["is_success"]
        robot, human = self.who_moved_into_contact(worlds)
        shortest = np.maximum(metrics.pop("shortest_length"), 1e-9)
        return metrics | {
            "success_rate": success,
            "collision_rate": endings["collision"],
            "timeout_rate": endings["timeout"],
            "navigation_time": np.where(success, metrics["duration"], np.nan),
            "spl": success * shortest / np.maximum(shortest, metrics["path_length"]),
            "obstacle_collision_rate": endings["hit_obstacle"],
            "robot_collision_rate": endings["hit_robot"],
            "human_collision_rate": endings["hit_human"],
            "robot_into_human": endings["hit_human"] & robot,
            "human_into_robot": endings["hit_human"] & human,
        }

    def who_moved_into_contact(self, worlds: Array) -> tuple[Array, Array]:
        """Return whether the robot, and whether the person, moved into a contact just now."""
        robot, human = (self.totals[f"{who}_closing"][worlds] for who in ("robot", "human"))
        enough = np.minimum(np.maximum(robot, human), MOVING_INTO)
        return robot >= enough, human >= enough


@kernel
def _time_to_collision(robot: Record, human: Record) -> float:
    x, y, vx, vy = human.x - robot.x, human.y - robot.y, robot.vx - human.vx, robot.vy - human.vy
    outside, closing = x * x + y * y - (robot.radius + human.radius) ** 2, x * vx + y * vy
    room = closing * closing - outside * (vx * vx + vy * vy)
    if outside <= 0.0:
        return 0.0
    return outside / (closing + math.sqrt(room)) if closing > 0.0 and room >= 0.0 else INFINITY


@kernel
def _update_gaps(total: Record, places: Array, robot: Record, humans: Array, span: float) -> float:
    """Note the closest approach since the last sample, and return the gap to the nearest now."""
    gap = closest = INFINITY
    step_x, step_y = robot.x - f32(total.x), robot.y - f32(total.y)
    for i in range(len(humans)):
        human, was = humans[i], places[i]
        if human.active:
            x, y, apart = human.x - robot.x, human.y - robot.y, human.radius + robot.radius
            gap = lesser(norm(x, y) - apart, gap)
            total.least_ttc = lesser(_time_to_collision(robot, human), total.least_ttc)
            if span > 0.0 and was.active and was.born == human.born:
                x, y = was.x - f32(total.x), was.y - f32(total.y)
                dx, dy = human.x - was.x - step_x, human.y - was.y - step_y
                along = clamp(-(x * dx + y * dy) / greater(dx * dx + dy * dy, 1e-20), 0.0, 1.0)
                passing = norm(x + along * dx, y + along * dy) - apart
                if passing < closest and total.gap >= _TOUCHING:
                    x, y = unit(x, y)
                    # A contact cuts the robot's step short, so its last velocity counts too.
                    stepping = (step_x * x + step_y * y) / span
                    total.robot_closing = greater(stepping, total.vx * x + total.vy * y)
                    total.human_closing = ((was.x - human.x) * x + (was.y - human.y) * y) / span
                closest = lesser(passing, closest)
            elif norm(x, y) - apart < lesser(closest, _TOUCHING):
                # Somebody in a recording may appear on the robot, which could not see them coming.
                total.robot_closing, total.human_closing = 0.0, MOVING_INTO
                closest = norm(x, y) - apart
        was.x, was.y, was.born, was.active = human.x, human.y, human.born, human.active
    total.least_gap = lesser(lesser(gap, closest), total.least_gap)
    return gap


@kernel
def _share_below(before: float, after: float, limit: float) -> float:
    """Return the share of a straight line from `before` to `after` that lies below `limit`."""
    low, high = lesser(before, after), greater(before, after)
    if low >= limit or high < limit:
        return f32(high < limit)
    return (limit - low) / (high - low) if high < INFINITY else 0.5


@kernel
def _update_derivatives(total: Record, robot: Record, time: float) -> None:
    while (total.windows + 1) * WINDOW <= time + _ROUNDING:
        total.windows += 1
        share = (total.windows * WINDOW - total.time) / (time - total.time)
        x, y = total.x + share * (robot.x - total.x), total.y + share * (robot.y - total.y)
        for order in range(min(total.windows, _ORDERS)):
            last = total.motion[order]
            rate_x, rate_y = (x - last[0]) / WINDOW, (y - last[1]) / WINDOW
            last[0], last[1], x, y = x, y, rate_x, rate_y
            size = f32(math.sqrt(x * x + y * y))
            total.summed[order] += size
            total.least[order] = lesser(size, total.least[order])
            total.greatest[order] = greater(size, total.greatest[order])
        if total.windows < _ORDERS:
            total.motion[total.windows, 0], total.motion[total.windows, 1] = x, y


@kernel
def _update_progress(total: Record, time: float, remaining: float) -> None:
    """Count the periods of `PROGRESS_TIME` in which it got no `PROGRESS_DISTANCE` nearer."""
    while remaining <= total.stall_remaining - PROGRESS_DISTANCE:
        mark = total.stall_remaining - PROGRESS_DISTANCE
        share = _share_below(total.remaining, remaining, mark)
        total.stall_time, total.stall_remaining = time - share * (time - total.time), mark
    while time + _ROUNDING >= total.stall_time + PROGRESS_TIME:
        total.progress_failures += 1
        total.stall_time += PROGRESS_TIME
        total.stall_remaining = remaining


@driver
def _sample(
    first: int, end: int, totals: Array, places: Array, modes: Array, times: Array,
    remaining: Array, robots: Array, humans: Array, layouts: Layout,
) -> None:  # fmt: skip
    for world in range(first, end):
        layout = layout_of(layouts, world)
        for i in range(robots.shape[1]):
            total, robot, time = totals[world, i], robots[world, i], times[world, i]
            span, left = f32(time - total.time), lesser(remaining[world, i], 1e5)
            if modes[world, i] == RESTART:
                total.shortest = total.stall_remaining = left
                total.least_gap = total.least_clearance = INFINITY
                total.least_ttc = LONGEST_TTC
                total.motion[0, 0], total.motion[0, 1] = robot.x, robot.y
                for order in range(_ORDERS):
                    total.least[order] = INFINITY
            elif modes[world, i] == SKIP or span <= 0.0:
                continue
            gap = _update_gaps(total, places[world, i], robot, humans[world], span)
            in_group, room = f32(cuts_through_group(robot, humans[world])), INFINITY
            if layout.plan.edge_count:
                room = clearance(layout, robot.x, robot.y, FARTHEST_OBSTACLE + robot.radius)
                room = greater(room - robot.radius, 0.0)
            total.least_clearance = lesser(room, total.least_clearance)
            if span > 0.0:
                length = norm(robot.x - f32(total.x), robot.y - f32(total.y))
                total.path_length += length
                total.stalled += span * f32(length < STALL_SPEED * span)
                for zone in range(len(ZONES)):
                    total.within[zone] += span * _share_below(total.gap, gap, ZONES[zone])
                total.among_group += 0.5 * span * (total.in_group + in_group)
                total.clearance_time += 0.5 * span * (total.clearance + room)
                _update_derivatives(total, robot, time)
                _update_progress(total, time, left)
            total.time, total.x, total.y = time, robot.x, robot.y
            total.vx, total.vy, total.remaining = robot.vx, robot.vy, left
            total.gap, total.clearance, total.in_group = gap, room, in_group
