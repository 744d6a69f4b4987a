"""The rules of a recorded crowd: people walk as they were recorded, whatever the robot does.

Each row of `humans` plays its tracks one after another. Every row's `until` is the tick at which
the recording ends, so a world needs no other state for its playback position. The recording loops.
"""

import dataclasses
import heapq
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from socnav_sim.compute.devices import CPU, Device
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.clock import step_seconds
from socnav_sim.engine.compiler import driver, f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import bearing, clamp, norm, wrap
from socnav_sim.engine.layout.building import fail
from socnav_sim.engine.layout.places import TRIP, fits, point_near
from socnav_sim.engine.rng import randint
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import (
    NO_ROOM_FOR_PEOPLE,
    NONE,
    STANDING,
    WALKING,
    Array,
    Layout,
    Record,
    State,
    World,
    record,
    robot_layout_of,
    world_of,
)
from socnav_sim.errors import PlacementError, ScenarioError
from socnav_sim.rules.natural import NaturalRules
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.arrays import allocate, natural_capacity
from socnav_sim.scenario.engine_model import in_ticks, robot_records, tick_plan
from socnav_sim.scenario.trajectories import Trajectories, load_trajectories

_TRIES = 200
_ROBOT_GAP = f32(0.8)  # metres, at least, between a robot's start and anybody
_GAP_CHECKS, _GAP_INTERVAL = 9, f32(0.25)  # it must hold this many times, this many seconds apart
_LEAST_WALK = f32(0.2)  # m/s; anything slower is taken for jitter, and turns nobody
_MAX_YAW_RATE = f32(4.0)

# From `tick` until just before `end`, somebody walks from (x, y) at a steady velocity.
SEGMENT = record(tick="f8", end="f8", x="f4", y="f4", vx="f4", vy="f4")

MOST_AT_ONCE = 5000
_ID_REUSE_DELAY = 2.0  # seconds, so that no tracker takes two people with one id for one
_MARGIN = 1.0  # metres of floor around what was recorded


class RecordedCrowd(NamedTuple):
    """A recording as arrays, shared by all worlds of a batch."""

    segments: Array  # SEGMENT: row by row, each in order of time
    rows: Array  # int64 (rows + 1,): where each row's segments begin
    ticks: int  # after which it repeats
    earliest: int  # tick at which an episode may begin
    latest: int
    radius: float
    robots: Array  # ROBOT: as each starts; a NaN pose is drawn at random


@subroutine
def _find(recording: RecordedCrowd, row: int, tick: int) -> int:
    """Return the segment that a row is on at a tick, or NONE."""
    low, high = recording.rows[row], recording.rows[row + 1]
    while high - low > 1:
        middle = (low + high) // 2
        if recording.segments[middle].tick <= tick:
            low = middle
        else:
            high = middle
    return low if recording.segments[low].tick <= tick < recording.segments[low].end else NONE


@kernel
def _position(segment: Record, episode: Record, tick: int) -> tuple[float, float]:
    seconds = f32(tick - segment.tick) * episode.tick_seconds
    return segment.x + seconds * segment.vx, segment.y + seconds * segment.vy


@subroutine
def _play(humans: Array, episode: Record, recording: RecordedCrowd) -> None:
    step = step_seconds(episode)
    for row in range(len(recording.rows) - 1):
        human = humans[row]
        tick = (episode.tick - human.until) % recording.ticks
        index = _find(recording, row, tick)
        if index == NONE:
            human.active, human.vx, human.vy, human.yaw_rate = False, 0.0, 0.0, 0.0
            continue
        segment = recording.segments[index]
        human.x, human.y = _position(segment, episode, tick)
        human.vx, human.vy, human.radius = segment.vx, segment.vy, recording.radius
        if not human.active:
            human.active, human.born, human.yaw = True, episode.tick, bearing(human.vx, human.vy)
        walking = norm(human.vx, human.vy) > _LEAST_WALK
        turn = wrap(bearing(human.vx, human.vy) - human.yaw) if walking else 0.0
        human.yaw_rate = clamp(turn / step, -_MAX_YAW_RATE, _MAX_YAW_RATE)
        human.yaw = human.gaze = wrap(human.yaw + step * human.yaw_rate)
        human.activity = WALKING if walking else STANDING


@subroutine
def _stays_clear(episode: Record, recording: RecordedCrowd, start: int, robot: Record) -> bool:
    """Return whether nobody comes near a standing robot before it has had time to move."""
    for check in range(_GAP_CHECKS):
        tick = (start + int(f32(check) * _GAP_INTERVAL / episode.tick_seconds)) % recording.ticks
        for row in range(len(recording.rows) - 1):
            index = _find(recording, row, tick)
            if index != NONE:
                x, y = _position(recording.segments[index], episode, tick)
                if norm(x - robot.x, y - robot.y) < recording.radius + robot.radius + _ROBOT_GAP:
                    return False
    return True


@kernel
def _make_room(
    world: World, layout: Layout, recording: RecordedCrowd, start: int, which: int
) -> bool:
    """Return whether a robot is clear of people, after moving it if its start is random."""
    robot, episode = world.robots[which], world.episode
    trip = norm(robot.goal_x - robot.x, robot.goal_y - robot.y)
    if _stays_clear(episode, recording, start, robot):
        return True
    first_x, first_y = robot.x, robot.y
    for attempt in range(_TRIES * math.isnan(recording.robots[which].x)):
        x, y = point_near(world.layout.plan, episode, robot.goal_x, robot.goal_y, TRIP)
        far = norm(robot.goal_x - x, robot.goal_y - y) > trip * (1.0 - f32(attempt) / f32(_TRIES))
        free = far and fits(layout, x, y, robot.radius + 0.1)
        for i in range(len(world.robots)):
            other = world.robots[i]
            free &= i == which or norm(other.x - x, other.y - y) > 2.0 * robot.radius + 0.1
        robot.x, robot.y = x, y
        if free and _stays_clear(episode, recording, start, robot):
            return True
    robot.x, robot.y = first_x, first_y
    return False


@kernel
def _choose_start(world: World, layout: Layout, recording: RecordedCrowd) -> int:
    """Return a tick at which the robots have room and, if possible, somebody is about; or NONE."""
    for attempt in range(_TRIES if recording.latest > recording.earliest else 1):
        start = randint(world.episode, recording.earliest, recording.latest)
        good = attempt >= _TRIES // 2 or recording.latest == recording.earliest
        for row in range(len(recording.rows) - 1):
            good = good or _find(recording, row, start) != NONE
        for which in range(len(world.robots)):
            good = good and _make_room(world, layout, recording, start, which)
        if good:
            return start
    return NONE


@driver
def choose_starts(
    first: int, end: int, state: State, recording: RecordedCrowd, selected: Array
) -> None:
    """Choose where in the recording the selected worlds begin, once their robots are placed."""
    for index in range(first, end):
        if selected[index]:
            world = world_of(state, index)
            start = _choose_start(world, robot_layout_of(state.layouts, index), recording)
            if start == NONE:
                fail(world.episode, NO_ROOM_FOR_PEOPLE, i64(0), i64(0))
            for human in world.humans:
                human.until = recording.ticks - start
            _play(world.humans, world.episode, recording)


@driver
def move_crowd(first: int, end: int, state: State, recording: RecordedCrowd) -> None:
    """Move the people."""
    for index in range(first, end):
        _play(state.humans[index], state.episodes[index], recording)


@driver
def _refuse_human(state: State, index: int, model: Array, x: float, y: float) -> int:  # noqa: ARG001
    raise PlacementError("nobody can be added to a recorded crowd")


class ReplayRules(NaturalRules):
    """A floor and robots as in any scenario, and people who walk as they were recorded."""

    add_human = _refuse_human

    def __init__(self, scenario: Scenario, device: Device = CPU) -> None:
        assert scenario.replay is not None
        if scenario.humans.count[1] or scenario.people:
            raise ScenarioError(
                f"{scenario.source}: replay: the recording is the whole crowd; "
                "remove humans.count, --humans and people"
            )
        tracks = load_trajectories(scenario.replay.file, scenario.replay.frame_rate)
        super().__init__(_with_floor(scenario, tracks), device)
        self.recording = device.keep(_recording(scenario, tracks))

    def allocate(self, worlds: int) -> State:
        capacity = natural_capacity(self.scenario, self.settings)
        capacity = dataclasses.replace(capacity, people=len(self.recording.rows) - 1)
        return allocate(self.scenario, capacity, worlds)

    def bind(
        self, workers: Workers, scratches: Sequence[Scratch], state: State, selected: Array
    ) -> tuple[list[Callable[[], None]], Callable[[], None]]:
        restart = self._bind_restart(workers, scratches, state, selected)
        restart.append(workers.bind(choose_starts, None, state, self.recording, selected))
        return restart, workers.bind(move_crowd, None, state, self.recording)

    def check(self, state: State) -> None:
        if (state.episodes["fault"] == NO_ROOM_FOR_PEOPLE).any():
            raise ScenarioError(
                f"{self.scenario.source}: replay: people walk where the robot starts at every "
                "moment tried; move robot.start or widen replay.start"
            )
        super().check(state)


def _with_floor(scenario: Scenario, tracks: Trajectories) -> Scenario:
    """Give a floor that has no size the extent of the recording and the walls."""
    world = scenario.world
    if scenario.map or world.width or world.depth:
        return scenario
    corners = [complex(*point) for wall in scenario.walls for point in wall.points]
    points = np.append(tracks.position, corners)
    low, high = (complex(f(points.real), f(points.imag)) for f in (np.min, np.max))
    centre, size = (low + high) / 2, high - low + 2 * _MARGIN * (1 + 1j)
    floor = {
        "centre": (centre.real, centre.imag),
        "width": (size.real, size.real),
        "depth": (size.imag, size.imag),
        "density": None,
    }
    return scenario.model_copy(update={"world": world.model_copy(update=floor)})


def _recording(scenario: Scenario, tracks: Trajectories) -> RecordedCrowd:
    assert scenario.replay is not None
    duration = float(tracks.time.max())
    earliest, latest = scenario.replay.start or (0.0, duration)
    if latest > duration + 1e-6:
        raise ScenarioError(
            f"{scenario.source}: replay.start: the recording lasts only {duration:.1f} s, "
            f"got {latest:g}"
        )
    begun, tick_seconds = np.flatnonzero(tracks.continues), tick_plan(scenario)[1]
    ticks = np.round(tracks.time / tick_seconds, 6)
    segments = np.zeros(len(begun), SEGMENT)
    segments["tick"], segments["end"] = ticks[begun], ticks[begun + 1]
    for x, y, values in (("x", "y", tracks.position[begun]), ("vx", "vy", tracks.velocity[begun])):
        segments[x], segments[y] = values.real, values.imag

    _, firsts, counts = np.unique(tracks.track[begun], return_index=True, return_counts=True)
    leaving = segments["end"][firsts + counts - 1] + _ID_REUSE_DELAY / tick_seconds
    rows = _share_rows(segments["tick"][firsts], leaving).repeat(counts)
    if rows.max() >= MOST_AT_ONCE:
        raise ScenarioError(
            f"{scenario.replay.file}: expected at most {MOST_AT_ONCE} people at once, "
            f"got {rows.max() + 1}"
        )
    if leaving.max() > 2**53:
        raise ScenarioError(
            f"{scenario.source}: replay.frame_rate: the recording would be too long"
        )
    return RecordedCrowd(
        segments=segments[np.lexsort((segments["tick"], rows))],
        rows=np.append(0, np.cumsum(np.bincount(rows))).astype(np.int64),
        ticks=math.ceil((duration + _ID_REUSE_DELAY) / tick_seconds),
        earliest=in_ticks(scenario, earliest),
        latest=in_ticks(scenario, latest),
        radius=np.float32(scenario.replay.radius),  # type: ignore[arg-type]
        robots=robot_records(scenario),
    )


def _share_rows(entering: Array, leaving: Array) -> Array:
    """Give each track a row of people, using as few as can be."""
    rows, taken = np.zeros(len(entering), np.int64), list[tuple[float, int]]()
    for track in np.argsort(entering, kind="stable"):
        vacant = taken and taken[0][0] <= entering[track]
        rows[track] = heapq.heappop(taken)[1] if vacant else len(taken)
        heapq.heappush(taken, (leaving[track], rows[track]))
    return rows
