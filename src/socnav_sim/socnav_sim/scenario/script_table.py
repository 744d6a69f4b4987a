"""Turning the placed people and their scripts into the arrays that the interpreter reads."""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from socnav_sim.engine import steps as codes
from socnav_sim.engine.crowd.scripts import BEHIND
from socnav_sim.engine.model import PERSON, SCRIPTED_GROUPS, STOP
from socnav_sim.engine.state import NONE, SITTING, STANDING, TALKING, WALKING, Array
from socnav_sim.engine.steps import STAY, STEP
from socnav_sim.scenario.models import Scenario
from socnav_sim.scenario.sections.people import Reactions
from socnav_sim.scenario.sections.scripts import Person, Step, Trigger, events_of, parse_who

_KINDS = {
    "walk": codes.GO,
    **dict.fromkeys(("pause", "sit", "talk", "wait"), codes.HOLD),
    "stop": codes.FREEZE,
    "queue": codes.QUEUE,
    "face": codes.FACE,
    "approach": codes.APPROACH,
    "follow": codes.FOLLOW,
    "block": codes.BLOCK,
    "signal": codes.SIGNAL,
    "enter": codes.ENTER,
    "leave": codes.LEAVE,
    "repeat_from": codes.BRANCH,
}
_TRIGGERS = {
    "event": codes.EVENT,
    "time": codes.TIME,
    "near": codes.NEAR,
    "seen": codes.SEEN,
    "passed": codes.PASSED,
    "ahead": codes.AHEAD,
    "inside": codes.INSIDE,
}
_ACTIVITIES = {"sit": SITTING, "talk": TALKING}
_REACTIONS = list(Reactions.model_fields)
_PASSING = 3.5  # metres within which a robot that moves away has passed somebody who gives way
# A walk that one of these follows ends at full pace.
_WITHOUT_SLOWING = (codes.GO, codes.FREEZE, codes.LEAVE, codes.QUEUE, codes.APPROACH)
_RELEASED_FOLLOW = -3  # the `stop` of a robot's follower, in a snapshot that has no steps


def _named_steps(person: Person) -> tuple[list[tuple[str, Step]], int]:
    """Return all that a person's keys ask for as steps, each with the key that it came from.

    Also returns how many of them come before the person's own goals or steps.
    """
    own = [(f"steps[{i}]", step) for i, step in enumerate(person.steps)]
    own += [(f"goals[{i}]", Step(walk=goal)) for i, goal in enumerate(person.goals)]
    if person.then == "repeat":
        own += [("position", Step(walk=person.position))] * bool(person.goals)
        own.append(("then", Step(repeat_from=0)))
    elif person.then == "follow_robot":
        own.append(("then", Step(follow="robot_0")))
    elif person.then == "stand" and not own:
        return [], 0
    before = []
    if person.give_way:
        before.append(("give_way", Step(wait=Trigger(passed=_PASSING, who="robot_0"))))
    elif person.wait_for_robot:
        near = Trigger(near=person.wait_for_robot, who="robot_0")
        before.append(("wait_for_robot", Step(wait=near)))
    if person.delay[1]:
        before.append(("delay", Step(pause=person.delay)))
    return before + own, len(before)


class ScriptTable:
    """A scenario's placed people as arrays.

    Attributes:
        people: A PERSON record for each of them, copies included.
        steps: The STEP records of all their scripts.
        stops: A STOP record for each place that a step names.
        stop_names: The key and value in the scenario that each stop came from.
    """

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._events = scenario, events_of(scenario.people)
        self._first_copies = [0, *accumulate(person.copies for person in scenario.people)]
        self._rows: list[dict[str, Any]] = []
        self._stops: list[tuple[float, float, float]] = []
        self.stop_names: list[str] = []
        self._queues = {
            name: [self._add_stop(f"queues.{name}.line", *place) for place in queue.places]
            for name, queue in scenario.queues.items()
        }
        people = [self._add_person(i, person) for i, person in enumerate(scenario.people)]
        self.people = _records(PERSON, people).repeat([each.copies for each in scenario.people])
        self.steps, self.stops = _records(STEP, self._rows), np.array(self._stops, STOP)
        for row in np.flatnonzero(self.steps["kind"] == codes.GO).tolist():
            if self._walks_on(row):
                self.steps["activity"][row] = WALKING

    def _add_stop(self, key: str, x: float, y: float, yaw: float = 0.0) -> int:
        self._stops.append((x, y, yaw))
        self.stop_names.append(f"{key}: {[round(x, 3), round(y, 3)]}")
        return len(self._stops) - 1

    def _add_person(self, index: int, person: Person) -> dict[str, Any]:
        named, before = _named_steps(person)
        # A step that may be skipped has a branch in front of it.
        rows = [*accumulate((1 + step.conditional for _, step in named), initial=len(self._rows))]
        rows[-1] = NONE if person.then == "roam" else STAY
        for (key, step), row, following in zip(named, rows, rows[1:], strict=False):
            if step.conditional:
                chance = 1.0 if step.chance is None else step.chance
                self._add_row(codes.BRANCH, row + 1, step.only_if, following, chance=chance)
            to = following if step.repeat_from is None else rows[before + step.repeat_from]
            fields = self._action(f"people[{index}].{key}", step)
            self._add_row(_KINDS[step.action], to, step.wait or step.until, to, **fields)
        return {
            "x": person.position[0],
            "y": person.position[1],
            "yaw": math.remainder(person.yaw, math.tau),
            "spread": person.spread,
            "pace": person.speed or math.nan,
            "radius": person.radius or sum(self._scenario.humans.radius) / 2,
            "attentive": NONE if person.notices_robot is None else person.notices_robot,
            "reaction": _REACTIONS.index(person.reaction) if person.reaction else NONE,
            "group": NONE if person.group is None else SCRIPTED_GROUPS + person.group,
            "first_step": rows[0],
            "escort_step": rows[-2] if person.then == "follow_robot" else NONE,
            "absent": person.starts_absent,
        }

    def _add_row(
        self, kind: int, following: int, trigger: Trigger | None, otherwise: int, **fields: Any
    ) -> None:
        row: dict[str, Any] = {"kind": kind, "next": following, "otherwise": otherwise}
        row |= {"seconds": math.nan, "speed": math.nan, "chance": 1.0}
        self._rows.append(row | fields | (self._trigger(trigger) if trigger else {}))

    def _action(self, key: str, step: Step) -> dict[str, Any]:
        duration = step.pause or step.stop or step.sit or step.talk or step.seconds
        fields: dict[str, Any] = {
            "seconds": duration if isinstance(duration, tuple) else math.nan,
            "speed": step.speed or math.nan,
            "activity": _ACTIVITIES.get(step.action, STANDING),
            "distance": step.distance or BEHIND,
        }
        if step.walk:
            fields["first_stop"] = self._add_stop(key, *step.walk)
        elif step.queue:
            places, service = self._queues[step.queue], self._scenario.queues[step.queue].service
            fields |= {"first_stop": places[0], "last_stop": places[-1], "seconds": service}
        elif step.signal:
            fields["signal"] = 1 << self._events.index(step.signal)
        elif isinstance(step.target, str):
            fields["target_kind"], fields["target"] = self._who(step.target)
        elif step.target:
            fields["x"], fields["y"] = step.target
        return fields

    def _trigger(self, trigger: Trigger) -> dict[str, Any]:
        fields: dict[str, Any] = {"trigger": _TRIGGERS[trigger.condition]}
        fields["subject_kind"], fields["subject"] = self._who(trigger.who or "robot")
        if trigger.event:
            fields["event"] = 1 << self._events.index(trigger.event)
        elif trigger.inside:
            fields["area"] = np.sort(trigger.inside, axis=0).ravel()
        else:
            fields["threshold"] = getattr(trigger, trigger.condition)
        return fields

    def _who(self, who: str) -> tuple[int, int]:
        kind, index = parse_who(who)
        if kind == "robot":
            return codes.A_ROBOT, NONE if index is None else index
        return codes.A_PERSON, NONE if index is None else self._first_copies[index]

    def _walks_on(self, row: int) -> bool:
        """Return whether a walk usually leads on to more walking, or to a sudden end."""
        seen = set()
        row = self.steps["next"][row]
        while row >= 0 and row not in seen:
            seen.add(row)
            if self.steps["kind"][row] not in (codes.BRANCH, codes.SIGNAL):
                return self.steps["kind"][row] in _WITHOUT_SLOWING
            row = self.steps["otherwise"][row]
        return bool(row == NONE)

    def resume(self, humans: Array) -> None:
        """Work out everybody's step in a world that was saved before scripts had steps.

        There, `stop` was the goal after the one being walked to, `waiting` meant for the robot, and
        `until` ended a delay. Raises `LookupError` if the scenario's goals do not fit that.
        """
        steps, walks = self.steps, np.flatnonzero(self.steps["kind"] == codes.GO)
        humans["usual_pace"] = humans["pace"]
        for given, human in zip(self.people, humans, strict=False):
            first, stop = given["first_step"], human["stop"]
            if first < 0 or (stop == NONE and not human["waiting"]):
                continue
            own = _rows_from(steps, first)
            own_walks = [row for row in own if steps["kind"][row] == codes.GO]
            before = dict(zip(own_walks, np.roll(own_walks, 1), strict=True))
            if human["waiting"]:
                human["step"], human["stop"] = first, STAY if stop == NONE else stop
            elif stop == _RELEASED_FOLLOW:
                human["step"] = given["escort_step"]
            elif human["activity"] == WALKING:
                human["step"] = before[walks[stop]] if stop >= 0 else own_walks[-1]
            elif stop >= 0 and walks[stop] == own_walks[0] != first:  # in the delay
                human["step"], human["step_until"] = own_walks[0] - 1, human["until"]
            elif stop >= 0:
                human["step"], human["waiting"] = walks[stop], True


def _rows_from(steps: Array, row: int) -> list[int]:
    """Return the rows of the script that starts at `row`, up to where it ends or repeats."""
    rows = [row]
    while steps["next"][rows[-1]] > rows[-1]:
        rows.append(steps["next"][rows[-1]])
    return rows


def _records(dtype: np.dtype[np.void], rows: list[dict[str, Any]]) -> Array:
    """Return a record for each mapping; the fields that are not given are zero."""
    array = np.zeros(len(rows), dtype)
    for record, fields in zip(array, rows, strict=True):
        for name, value in fields.items():
            record[name] = value
    return array
