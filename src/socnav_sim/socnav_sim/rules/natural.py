"""The rules of SocNav's own scenarios, and the errors for those that cannot be built."""

from collections.abc import Callable, Sequence

import numpy as np

from socnav_sim.compute.devices import CPU, Device
from socnav_sim.compute.user_drivers import UserDriver, UserFunctionSlot
from socnav_sim.compute.workers import Workers
from socnav_sim.engine import drivers
from socnav_sim.engine import state as codes
from socnav_sim.engine.crowd import user_model
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import NO_FAULT, Array, State
from socnav_sim.errors import ScenarioError
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.arrays import allocate, natural_capacity
from socnav_sim.scenario.engine_model import make_model
from socnav_sim.scenario.script_table import ScriptTable
from socnav_sim.scenario.sections.world import COUNT_KEYS

_MOST_DRAWS = 20  # episodes that are tried before a scenario is refused
_MOST_PEOPLE = 50_000  # over all of those draws, so that a large crowd is refused quickly too
_WIDEST_SPACING = 2.5  # metres between waypoints; any sparser, and routes through doors are lost


class _UserModelDriver(UserDriver):
    slot = UserFunctionSlot(
        user_model.steer_crowd,
        user_model.arguments,
        ("person", "others", "robots", "walls", "seconds"),
        "(vx, vy)",
    )


class NaturalRules:
    """Generated or hand-placed buildings, and a crowd that walks, stands, talks and works."""

    add_human = drivers.add_human

    def __init__(self, scenario: Scenario, device: Device = CPU) -> None:
        self.scenario, self.settings = scenario, device.keep(make_model(scenario))
        people = scenario.humans.count[1] + sum(person.copies for person in scenario.people)
        self.draws = min(1 + _MOST_PEOPLE // max(people, 1), _MOST_DRAWS)
        reference = scenario.humans.user_model
        if reference:
            device.require_cpu(f"{scenario.source}: humans.model: a function of your own")
        self._user_model = _UserModelDriver(reference) if reference else None

    def allocate(self, worlds: int) -> State:
        return allocate(self.scenario, natural_capacity(self.scenario, self.settings), worlds)

    def bind(
        self, workers: Workers, scratches: Sequence[Scratch], state: State, selected: Array
    ) -> tuple[list[Callable[[], None]], Callable[[], None]]:
        restart = self._bind_restart(workers, scratches, state, selected)
        move = workers.bind(drivers.move_crowd, scratches, state, self.settings)
        if self._user_model is None:
            return restart, move
        buffers = [
            user_model.allocate_user_scratch(each, state.robots.shape[1]) for each in scratches
        ]
        steer = workers.bind(self._user_model, buffers, state, self.settings)

        def move_by_model() -> None:
            move()
            steer()

        return restart, move_by_model

    def _bind_restart(
        self, workers: Workers, scratches: Sequence[Scratch], state: State, selected: Array
    ) -> list[Callable[[], None]]:
        """Return the calls that build the selected worlds, and place their robots and people."""
        if state.layouts.plan["shared"][0]:  # on the CPU, as one GPU thread would take minutes
            drivers.build(0, 1, state, self.settings, selected)
        return [
            workers.bind(drivers.build, None, state, self.settings, selected),
            workers.bind(drivers.populate, scratches, state, self.settings, selected),
        ]

    def check(self, state: State) -> None:
        _raise_fault(self.scenario, state)


def _raise_fault(scenario: Scenario, state: State) -> None:
    """Raise a `ScenarioError` for the first world whose reset failed, if any did."""
    plans = state.layouts.plan
    if max(plans["spacing"][0], plans["spacing"][-1]) > _WIDEST_SPACING:
        raise ScenarioError(
            f"{scenario.source}: the map has too many corners to plan routes around; "
            "crop it or clean its noise"
        )
    failed = np.flatnonzero(state.episodes["fault"] != NO_FAULT)
    if not len(failed):
        return
    episode = state.episodes[failed[0]]
    plan = plans[min(failed[0], len(state.layouts.obstacles) - 1)]
    index, total = int(episode["fault_index"]), int(episode["fault_total"])
    width, depth = plan["max_x"] - plan["min_x"], plan["max_y"] - plan["min_y"]
    floor = f"a floor of {width:.1f} by {depth:.1f} m"
    for_robot = episode["fault"] in (codes.BAD_START, codes.BAD_GOAL)
    who, row = ("the robot needs", -1) if for_robot else ("people need", 0)
    blocked = (
        "is in an obstacle, too close to one, or cut off from the rest of the floor "
        f"({who} gaps of {2 * plans['clearance'][row] + 0.02:.2f} m)"
    )
    robot = f"robot.others[{index - 1}]" if index else "robot"

    def crowded(what: str, field: str) -> str:
        return f"only {index} of {total} {what} fit on {floor}; lower {field} or enlarge the world"

    key = COUNT_KEYS.get(int(episode["fault"]) - codes.NO_ROOM_FOR_FURNITURE)
    match episode["fault"]:
        case codes.NO_ROOM_FOR_PEOPLE:
            cause = crowded("people", "humans.count")
        case _ if key == "laptops":
            cause = f"only {index} of {total} laptops fit; lower world.laptops or add tables"
        case _ if key:
            cause = crowded(key, f"world.{key}")
        case codes.NO_ROOM_FOR_ROBOT if index:
            total = scenario.robot.count
            cause = crowded("robots", "robot.count")
        case codes.NO_ROOM_FOR_ROBOT:
            cause = f"the robot does not fit on {floor}; lower robot.radius or enlarge the world"
        case codes.BAD_START:
            place = list(scenario.robot.trips[index].start or ())
            cause = f"{robot}.start: {place} overlaps another robot, or {blocked}"
        case codes.BAD_GOAL if scenario.robot.trips[index].goal is None:
            cause = (
                f"{floor} has no room for a goal away from the robot; lower robot.radius, "
                f"or give {robot}.goal"
            )
        case codes.BAD_GOAL:
            cause = f"{robot}.goal: {list(scenario.robot.trips[index].goal or ())} {blocked}"
        case codes.BAD_PERSON:
            entries = [i for i, person in enumerate(scenario.people) for _ in range(person.copies)]
            index = entries[index]
            place = list(scenario.people[index].position)
            cause = f"people[{index}].position: {place} overlaps somebody, or {blocked}"
        case _:
            cause = f"{ScriptTable(scenario).stop_names[index]} {blocked}"
    raise ScenarioError(f"{scenario.source}: {cause}")
