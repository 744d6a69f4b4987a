"""The crowds of CrowdNav (Chen and others, 2019) and CrowdNav++ (Liu and others, 2023).

People cross a circle by ORCA, take their new velocity at once, and never perceive the robot.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from socnav_sim.compute.devices import CPU, Device
from socnav_sim.compute.workers import Workers
from socnav_sim.engine.clock import step_seconds
from socnav_sim.engine.compiler import driver, f32, i64, kernel, subroutine
from socnav_sim.engine.crowd.neighbours import gather, nearest_bodies, sort_bodies
from socnav_sim.engine.crowd.orca import avoid_bodies, solve
from socnav_sim.engine.geometry import bearing, norm, shorten
from socnav_sim.engine.rng import draw, happens, heading, start_stream, uniform
from socnav_sim.engine.robot import forget_commands
from socnav_sim.engine.scratch import MAX_NEIGHBOURS, Scratch
from socnav_sim.engine.state import (
    HUMAN,
    NO_FAULT,
    NO_ROOM_FOR_PEOPLE,
    NONE,
    WALKING,
    Array,
    Record,
    State,
    World,
    unused,
    world_of,
)
from socnav_sim.errors import ScenarioError
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.arrays import Capacity, allocate
from socnav_sim.scenario.engine_model import robot_records

CROWDNAV, PLUS_FIXED, PLUS_RANDOM = range(3)
RADIUS, HORIZON = f32(0.3), f32(5.0)
_CIRCLE, _PLUS_CIRCLE = f32(4.0), f32(6 * math.sqrt(2))
_TRIES = 100_000
_FRESH_STARTS = 10  # attempts to place the whole crowd before its size is refused
_PROVEN_STARTS = 10_000  # attempts once it is known to fit, so that a long run never fails

KINDS = {"crowdnav": CROWDNAV, "crowdnav_pp": PLUS_RANDOM, "crowdnav_pp_fixed": PLUS_FIXED}


class CrowdNavModel(NamedTuple):
    """The benchmark's constants, shared by all worlds of a batch."""

    kind: int
    people: int
    robots: Array  # ROBOT (1,): as it starts
    nobody: Array  # HUMAN (1,)


@kernel
def orca_margin(kind: int) -> float:
    """Return what ORCA adds to the distance between two people."""
    return 0.02 if kind == CROWDNAV else 0.32


@kernel
def most_neighbours(kind: int) -> int:
    """Return how many neighbours ORCA considers."""
    return 10 if kind == CROWDNAV else MAX_NEIGHBOURS


@kernel
def _near(other: Record, x: float, y: float, room: float) -> bool:
    room += other.radius
    to_body = (other.x - x) ** 2 + (other.y - y) ** 2
    to_goal = (other.goal_x - x) ** 2 + (other.goal_y - y) ** 2
    return bool(other.active and (to_body < room * room or to_goal < room * room))


@subroutine
def _find_place(
    world: World, kind: int, person: int, low: float, high: float
) -> tuple[float, float]:
    """Return a point of the circle, offset on each axis, that is clear of all starts and goals."""
    episode = world.episode
    circle, gap = (_CIRCLE, 0.2) if kind == CROWDNAV else (_PLUS_CIRCLE, 0.25)
    room, x, y = world.humans[person].radius + gap, 0.0, 0.0
    for _ in range(_TRIES):
        angle = heading(episode)
        x = circle * math.cos(angle) + uniform(episode, low, high)
        y = circle * math.sin(angle) + uniform(episode, low, high)
        taken = _near(world.robots[0], x, y, room)
        for i in range(len(world.humans)):
            taken |= i != person and _near(world.humans[i], x, y, room)
        if not taken:
            return x, y
    if episode.tick == 0:
        episode.fault, episode.fault_index = NO_ROOM_FOR_PEOPLE, person
    return x, y


@subroutine
def _create(world: World, kind: int, person: int) -> None:
    human, episode = world.humans[person], world.episode
    human.radius, human.pace, human.sight = RADIUS, 1.0, 10.0
    if kind == PLUS_RANDOM:
        human.pace, human.radius = uniform(episode, 0.5, 1.5), uniform(episode, 0.3, 0.5)
        human.sight = uniform(episode, 5.0, 10.0)
    low, high = (-0.5, 0.5) if kind == CROWDNAV else (0.0, 2.0)
    human.x, human.y = _find_place(world, kind, person, low, high)
    human.goal_x, human.goal_y, human.vx, human.vy = -human.x, -human.y, 0.0, 0.0
    human.yaw = human.gaze = bearing(human.goal_x, human.goal_y)
    human.active, human.activity, human.search_radius = True, WALKING, human.sight
    human.born = episode.tick


@kernel
def spawn(world: World, model: CrowdNavModel) -> None:
    """Start the next episode."""
    episode, robot, plan = world.episode, world.robots[0], world.layout.plan
    start_stream(episode, 0)
    episode.number += 1
    starts = _PROVEN_STARTS if robot.active and episode.fault == NO_FAULT else _FRESH_STARTS
    episode.tick = 0
    world.robots[0] = model.robots[0]
    robot.x, robot.y, robot.goal_x, robot.goal_y = 0.0, -_CIRCLE, 0.0, _CIRCLE
    robot.yaw, robot.active, robot.stream = 0.0, True, draw(episode)
    while model.kind != CROWDNAV:
        robot.x, robot.y = uniform(episode, -6.0, 6.0), uniform(episode, -6.0, 6.0)
        robot.goal_x, robot.goal_y = uniform(episode, -6.0, 6.0), uniform(episode, -6.0, 6.0)
        if norm(robot.goal_x - robot.x, robot.goal_y - robot.y) >= 8.0:
            break
    plan.max_x = plan.max_y = _CIRCLE + 1.0 if model.kind == CROWDNAV else _PLUS_CIRCLE + 2.5
    plan.min_x = plan.min_y = -plan.max_x
    plan.columns = plan.rows = plan.waypoint_count = 1

    for _ in range(starts):
        episode.fault = NO_FAULT
        for person in range(len(world.humans)):
            world.humans[person] = model.nobody[0]
        for person in range(model.people):
            if episode.fault == NO_FAULT:
                _create(world, model.kind, person)
        if episode.fault == NO_FAULT:
            break
    for person in range(model.people):  # everybody starts with the range that was drawn last
        world.humans[person].sight = world.humans[model.people - 1].sight


@kernel
def cross_circle(humans: Array, plan: Record, scratch: Scratch, kind: int, step: float) -> None:
    """Move everybody by one step, each choosing from where all stood before it."""
    for body in range(sort_bodies(scratch, plan, humans, 0.0)):
        own = scratch.bodies[body]
        human = humans[own.index]
        if len(humans) <= most_neighbours(kind):  # then their order does not change the answer
            keys = scratch.candidates[: gather(scratch, own.x, own.y, human.sight, body)]
        else:
            count, _ = nearest_bodies(scratch, body, most_neighbours(kind), human.sight)
            keys = scratch.neighbours[:count]
        avoid_bodies(scratch, scratch.lines, keys, own, orca_margin(kind), HORIZON, step)
        # The preferred speed never exceeds 1 m/s, even for those who could walk faster.
        x, y = shorten(human.goal_x - own.x, human.goal_y - own.y, 1.0)
        human.vx, human.vy = solve(
            scratch.lines[: len(keys)], scratch.projected, 0, human.pace, x, y
        )
        human.x, human.y = own.x + step * human.vx, own.y + step * human.vy
        if human.vx * human.vx + human.vy * human.vy > 0.01:
            human.yaw = human.gaze = bearing(human.vx, human.vy)


@kernel
def renew_people(world: World, kind: int) -> None:
    """In CrowdNav++, change some goals every 5 s, and replace whoever has arrived."""
    if kind == CROWDNAV:
        return
    episode = world.episode
    steps = episode.tick // episode.ticks_per_step
    changes_goals = kind == PLUS_RANDOM and steps % max(round(5.0 / step_seconds(episode)), 1) == 0
    for person in range(len(world.humans) * changes_goals):
        human = world.humans[person]
        if human.active and happens(episode, 0.5):
            half = 0.5 * human.pace
            human.goal_x, human.goal_y = _find_place(world, kind, person, -half, half)
    for person in range(len(world.humans)):
        human = world.humans[person]
        if human.active and norm(human.goal_x - human.x, human.goal_y - human.y) < human.radius:
            _create(world, kind, person)


@driver
def restart(first: int, end: int, state: State, model: CrowdNavModel, selected: Array) -> None:
    """Start the next episode in the selected worlds."""
    for index in range(first, end):
        if selected[index]:
            spawn(world_of(state, index), model)
            forget_commands(state.pending[index, 0])


@driver
def move_crowd(first: int, end: int, scratch: Scratch, state: State, model: CrowdNavModel) -> None:
    """Move the people."""
    for index in range(first, end):
        world = world_of(state, index)
        step = step_seconds(world.episode)
        cross_circle(world.humans, world.layout.plan, scratch, model.kind, step)
        renew_people(world, model.kind)


@driver
def add_human(state: State, index: int, model: CrowdNavModel, x: float, y: float) -> int:
    """Add somebody who crosses to the opposite point; return their row."""
    world = world_of(state, index)
    for person in range(len(world.humans)):
        human = world.humans[person]
        if not human.active:
            _create(world, model.kind, person)
            human.x, human.y, human.goal_x, human.goal_y = x, y, -x, -y
            return person
    return i64(NONE)


def crowdnav_starts(case: int) -> NDArray[np.float64]:
    """Return where the five people of one of CrowdNav's 500 test cases start."""
    rng, starts = np.random.RandomState(1000 + case), np.zeros(0, complex)
    while len(starts) < 5:
        turn, x, y = rng.random_sample(3)
        place = 4 * np.exp(2j * np.pi * turn) + complex(x - 0.5, y - 0.5)
        if abs(np.concatenate([[4j, -4j], starts, -starts]) - place).min() >= 0.8:
            starts = np.append(starts, place)
    return np.column_stack([starts.real, starts.imag])


class CrowdNavRules:
    """Open ground, and people who cross a circle. Without `sensing`, there is no lidar."""

    add_human = add_human
    draws = 1  # a reset already makes many attempts

    def __init__(self, scenario: Scenario, device: Device = CPU, sensing: bool = True) -> None:
        assert scenario.benchmark is not None
        self.scenario, self.sensing = scenario, sensing
        kind, people = KINDS[scenario.benchmark], scenario.humans.count[1]
        self.settings = device.keep(
            CrowdNavModel(kind, people, robot_records(scenario), unused(HUMAN, 1))
        )

    def allocate(self, worlds: int) -> State:
        people = max(self.settings.people, 1)
        capacity = Capacity(people, shared=True, sensing=self.sensing)
        return allocate(self.scenario, capacity, worlds)

    def bind(
        self, workers: Workers, scratches: Sequence[Scratch], state: State, selected: Array
    ) -> tuple[list[Callable[[], None]], Callable[[], None]]:
        reset = workers.bind(restart, None, state, self.settings, selected)
        return [reset], workers.bind(move_crowd, scratches, state, self.settings)

    def check(self, state: State) -> None:
        if state.episodes["fault"].any():
            placed = state.episodes["fault_index"].max()
            raise ScenarioError(
                f"{self.scenario.source}: only {placed} of {self.settings.people} people fit on "
                "the circle; lower humans.count"
            )
