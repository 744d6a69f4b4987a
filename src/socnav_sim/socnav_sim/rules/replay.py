"""The rules of a scenario that replays a recorded crowd."""

import dataclasses
import heapq
import math
from collections.abc import Callable, Sequence

import numpy as np

from socnav_sim.compute.devices import CPU, Device
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.compiler import driver
from socnav_sim.engine.crowd import replay
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import NO_ROOM_FOR_PEOPLE, Array, State
from socnav_sim.errors import PlacementError, ScenarioError
from socnav_sim.rules.natural import bind_restart
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.arrays import allocate, natural_capacity
from socnav_sim.scenario.engine_model import in_ticks, make_model, robot_records, tick_plan
from socnav_sim.scenario.faults import raise_fault
from socnav_sim.scenario.trajectories import Trajectories, load_trajectories

MOST_AT_ONCE = 5000
_REST = 2.0  # seconds before an id goes to somebody else, so that no tracker joins the two
_MARGIN = 1.0  # metres of floor around what was recorded


@driver
def _refuse_human(state: State, index: int, recording: Array, x: float, y: float) -> int:  # noqa: ARG001
    raise PlacementError("nobody can be added to a recorded crowd")


class ReplayRules:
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
        self.scenario = _with_floor(scenario, tracks)
        self.model, self.settings = device.keep(
            (make_model(self.scenario), _recording(scenario, tracks))
        )

    def allocate(self, worlds: int) -> State:
        capacity = natural_capacity(self.scenario, self.model)
        capacity = dataclasses.replace(capacity, people=len(self.settings.rows) - 1)
        return allocate(self.scenario, capacity, worlds)

    def bind(
        self, workers: Workers, scratches: Sequence[Scratch], state: State, selected: Array
    ) -> tuple[list[Callable[[], None]], Callable[[], None]]:
        restart = [
            *bind_restart(workers, scratches, state, self.model, selected),
            workers.bind(replay.choose_starts, None, state, self.settings, selected),
        ]
        return restart, workers.bind(replay.move_crowd, None, state, self.settings)

    def check(self, state: State) -> None:
        if (state.episodes["fault"] == NO_ROOM_FOR_PEOPLE).any():
            raise ScenarioError(
                f"{self.scenario.source}: replay: people walk where the robot starts at every "
                "moment tried; move robot.start or widen replay.start"
            )
        raise_fault(self.scenario, state)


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


def _recording(scenario: Scenario, tracks: Trajectories) -> replay.RecordedCrowd:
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
    segments = np.zeros(len(begun), replay.SEGMENT)
    segments["tick"], segments["end"] = ticks[begun], ticks[begun + 1]
    for x, y, values in (("x", "y", tracks.position[begun]), ("vx", "vy", tracks.velocity[begun])):
        segments[x], segments[y] = values.real, values.imag

    _, firsts, counts = np.unique(tracks.track[begun], return_index=True, return_counts=True)
    leaving = segments["end"][firsts + counts - 1] + _REST / tick_seconds
    rows = _share_rows(segments["tick"][firsts], leaving).repeat(counts)
    if rows.max() >= MOST_AT_ONCE:
        raise ScenarioError(
            f"{scenario.replay.file}: expected at most {MOST_AT_ONCE} people at once, "
            f"got {rows.max() + 1}"
        )
    if leaving.max() > 2**53:
        raise ScenarioError(f"{scenario.source}: replay.frame_rate: the recording would last ages")
    return replay.RecordedCrowd(
        segments=segments[np.lexsort((segments["tick"], rows))],
        rows=np.append(0, np.cumsum(np.bincount(rows))).astype(np.int64),
        ticks=math.ceil((duration + _REST) / tick_seconds),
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
