"""People who walk as they were recorded, whatever the robot does.

Each row of people plays its tracks one after another. Every row's `until` is the tick at which the
recording ends, so a world's place in it needs no state of its own. After the end it starts again.
"""

import math
from typing import NamedTuple

from socnav_sim.engine.clock import step_seconds
from socnav_sim.engine.compiler import driver, f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import bearing, clamp, norm, wrap
from socnav_sim.engine.layout.construction import fail
from socnav_sim.engine.layout.places import TRIP, fits, point_near
from socnav_sim.engine.rng import randint
from socnav_sim.engine.state import (
    NO_ROOM_FOR_PEOPLE,
    NONE,
    STANDING,
    WALKING,
    Array,
    Record,
    State,
    World,
    record,
    world_of,
)

_TRIES = 200
_HEAD_START = f32(0.8)  # least gap between a robot and anybody
_GRACE_LOOKS, _LOOK = 9, f32(0.25)  # for this many moments, this many seconds apart
_LEAST_WALK = f32(0.2)  # m/s; anything slower is taken for jitter, and turns nobody
_MAX_YAW_RATE = f32(4.0)

# From `tick` until just before `end`, somebody walks from (x, y) at a steady velocity.
SEGMENT = record(tick="f8", end="f8", x="f4", y="f4", vx="f4", vy="f4")


class RecordedCrowd(NamedTuple):
    """Shared by all worlds of a batch."""

    segments: Array  # STRIDE: row by row, each in order of time
    rows: Array  # int64 (rows + 1,): where each row's segments begin
    ticks: int  # after which it repeats
    earliest: int  # tick at which an episode may begin
    latest: int
    radius: float
    robots: Array  # ROBOT: as each starts; a NaN pose is left to chance


@subroutine
def _find(recording: RecordedCrowd, row: int, tick: int) -> int:
    """Return the segment that a row is taking, or NONE."""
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
    for look in range(_GRACE_LOOKS):
        tick = (start + int(f32(look) * _LOOK / episode.tick_seconds)) % recording.ticks
        for row in range(len(recording.rows) - 1):
            index = _find(recording, row, tick)
            if index != NONE:
                x, y = _position(recording.segments[index], episode, tick)
                if norm(x - robot.x, y - robot.y) < recording.radius + robot.radius + _HEAD_START:
                    return False
    return True


@kernel
def _make_room(world: World, recording: RecordedCrowd, start: int, which: int) -> bool:
    """Return whether a robot is clear of people, once moved if its place is left to chance."""
    robot, episode = world.robots[which], world.episode
    trip = norm(robot.goal_x - robot.x, robot.goal_y - robot.y)
    if _stays_clear(episode, recording, start, robot):
        return True
    first_x, first_y = robot.x, robot.y
    for attempt in range(_TRIES * math.isnan(recording.robots[which].x)):
        x, y = point_near(world.layout.plan, episode, robot.goal_x, robot.goal_y, TRIP)
        far = norm(robot.goal_x - x, robot.goal_y - y) > trip * (1.0 - f32(attempt) / f32(_TRIES))
        free = far and fits(world.layout, x, y, robot.radius + 0.1)
        for i in range(len(world.robots)):
            other = world.robots[i]
            free &= i == which or norm(other.x - x, other.y - y) > 2.0 * robot.radius + 0.1
        robot.x, robot.y = x, y
        if free and _stays_clear(episode, recording, start, robot):
            return True
    robot.x, robot.y = first_x, first_y
    return False


@kernel
def _choose_start(world: World, recording: RecordedCrowd) -> int:
    """Return a tick at which the robots have room and, if possible, somebody is about; or NONE."""
    for attempt in range(_TRIES if recording.latest > recording.earliest else 1):
        start = randint(world.episode, recording.earliest, recording.latest)
        good = attempt >= _TRIES // 2 or recording.latest == recording.earliest
        for row in range(len(recording.rows) - 1):
            good = good or _find(recording, row, start) != NONE
        for which in range(len(world.robots)):
            good = good and _make_room(world, recording, start, which)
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
            start = _choose_start(world, recording)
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
