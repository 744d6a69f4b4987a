"""Explaining why an episode could not be set up."""

import numpy as np

from socnav_sim.engine import state as codes
from socnav_sim.engine.state import NO_FAULT, State
from socnav_sim.errors import ScenarioError
from socnav_sim.scenario.models import Scenario

_WIDEST_SPACING = 2.5  # metres between waypoints; any sparser, and routes through doors are lost


def raise_fault(scenario: Scenario, state: State) -> None:
    """Raise a `ScenarioError` for the first world whose reset failed, if any did."""
    if state.layouts.plan["spacing"][0] > _WIDEST_SPACING:
        raise ScenarioError(
            f"{scenario.source}: the map has too many corners to plan routes around; "
            "crop it or clean its noise"
        )
    failed = np.flatnonzero(state.episodes["fault"] != NO_FAULT)
    if not len(failed):
        return
    episode = state.episodes[failed[0]]
    plan = state.layouts.plan[min(failed[0], len(state.layouts.plan) - 1)]
    index, total = int(episode["fault_index"]), int(episode["fault_total"])
    width, depth = plan["max_x"] - plan["min_x"], plan["max_y"] - plan["min_y"]
    floor = f"a floor of {width:.1f} by {depth:.1f} m"
    blocked = (
        "is in an obstacle, too close to one, or cut off from the rest of the floor "
        f"(the robot and the people need gaps of {2 * plan['clearance'] + 0.02:.2f} m)"
    )
    robot = f"robot.others[{index - 1}]" if index else "robot"
    stops = [
        f"people[{i}].goals[{j}]: {list(goal)}"
        for i, person in enumerate(scenario.people)
        for j, goal in enumerate([*person.goals, *[person.position] * (person.then == "repeat")])
    ]

    def crowded(what: str, field: str) -> str:
        return f"only {index} of {total} {what} fit on {floor}; lower {field} or enlarge the world"

    match episode["fault"]:
        case codes.NO_ROOM_FOR_PEOPLE:
            cause = crowded("people", "humans.count")
        case codes.NO_ROOM_FOR_TABLES:
            cause = crowded("tables", "world.tables")
        case codes.NO_ROOM_FOR_PLANTS:
            cause = crowded("plants", "world.plants")
        case codes.NO_ROOM_FOR_LAPTOPS:
            cause = f"only {index} of {total} laptops fit; lower world.laptops or add tables"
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
            index, person = scenario.placed_people[index]
            place = list(person.position)
            cause = f"people[{index}].position: {place} overlaps somebody, or {blocked}"
        case _:
            cause = f"{stops[index]} {blocked}"
    raise ScenarioError(f"{scenario.source}: {cause}")
