"""The people whom a scenario places, their steps, and the queues that they join."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from socnav_sim.engine.steps import MAX_EVENTS
from socnav_sim.files.fields import (
    FieldError,
    Section,
    choice,
    count,
    list_of,
    number,
    show,
    span,
    suggestion,
)
from socnav_sim.scenario.quantities import MAX_SIZE, Heading, Point, Share, Spread
from socnav_sim.scenario.sections.people import Radius, ReactionName

MAX_SPEED = 4.0
_MAX_PLACES = 1000  # in one queue
_WHO = re.compile(r"(robot|person)(?:_(\d{1,6}))?")
_SECONDS = span("seconds", 0, 1e5)
_CONDITIONS = ("event", "time", "near", "seen", "passed", "ahead", "inside")
_LIMITS = ("until", "seconds")
_CHOICES = ("only_if", "chance")
_PURSUIT = (*_LIMITS, *_CHOICES, "speed", "distance")
# Each action, and the other keys that its step may have.
_ACTIONS = {
    "walk": (*_LIMITS, *_CHOICES, "speed"),
    **dict.fromkeys(("pause", "stop", "sit", "talk"), ("until", *_CHOICES)),
    "wait": ("seconds", *_CHOICES),
    "queue": ("until", *_CHOICES, "speed"),
    "face": (*_LIMITS, *_CHOICES),
    **dict.fromkeys(("approach", "follow", "block"), _PURSUIT),
    "signal": _CHOICES,
    "enter": (),
    "leave": (),
    "repeat_from": _CHOICES,
}
_WORDS = ["enter", "leave", "repeat", "sit", "stop", "talk"]  # steps that need no value
_WHILE_ABSENT = ("pause", "wait", "signal", "enter", "repeat_from")


def parse_who(who: str) -> tuple[str, int | None]:
    """Return "robot" or "person", and the index if one is chosen."""
    kind, _, index = who.partition("_")
    return kind, int(index) if index else None


def _who(value: Any) -> Any:
    if isinstance(value, str) and _WHO.fullmatch(who := choice.func(value)):  # type: ignore[call-arg]
        return who
    raise ValueError(f"expected robot, person, or one such as robot_1, got {show(value)}")


def _place_or_who(value: Any) -> Any:
    if isinstance(value, str):
        return _who(value)
    coordinate: Any = number("metres", -MAX_SIZE, MAX_SIZE).func
    return tuple(map(coordinate, list_of(2, "[x, y], robot or person").func(value)))  # type: ignore[call-arg]


def _name(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w-]{0,39}", value):
        return value
    raise ValueError(f"expected a name of up to 40 letters, digits and _, got {show(value)}")


Who = Annotated[str, BeforeValidator(_who)]
Name = Annotated[str, BeforeValidator(_name)]
Seconds = Annotated[tuple[float, float], _SECONDS]
Speed = Annotated[tuple[float, float], span("metres per second", 0.1, MAX_SPEED)]
Range = Annotated[float, number("metres", 0.5, 1000)]
Duration = Annotated[  # true for no limit
    tuple[float, float] | Literal[True],
    BeforeValidator(lambda value: value is True or _SECONDS.func(value)),
]


class Trigger(Section):
    """One condition. A bare name stands for an event."""

    event: Name | None = None
    time: Annotated[float, number("seconds", 0, 1e5)] | None = None
    near: Range | None = None
    seen: Range | None = None
    passed: Range | None = None
    ahead: Range | None = None
    inside: Annotated[tuple[Point, Point], list_of(2, "two opposite corners")] | None = None
    who: Who | None = None

    @property
    def condition(self) -> str:
        """The key of its condition."""
        return next(key for key in _CONDITIONS if getattr(self, key) is not None)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"event": value}
        if not isinstance(value, dict):
            raise ValueError(
                f"expected an event's name or a trigger such as {{near: 2}}, got {show(value)}"
            )
        return value

    @model_validator(mode="after")
    def _one_condition(self) -> "Trigger":
        if sum(getattr(self, key) is not None for key in _CONDITIONS) != 1:
            raise ValueError(f"expected exactly one of {', '.join(_CONDITIONS)}")
        if self.who and self.condition in ("event", "time"):
            raise FieldError("who", f"it does not go with `{self.condition}`")
        return self


class Step(Section):
    """One action, and what limits it."""

    walk: Point | None = None
    pause: Duration | None = None
    stop: Duration | None = None
    sit: Duration | None = None
    talk: Duration | None = None
    wait: Trigger | None = None
    queue: Name | None = None
    face: Annotated[tuple[float, float] | str, BeforeValidator(_place_or_who)] | None = None
    approach: Who | None = None
    follow: Who | None = None
    block: Who | None = None
    signal: Name | None = None
    enter: Literal[True] | None = None
    leave: Literal[True] | None = None
    repeat_from: Annotated[int, count(0, 999)] | None = None
    speed: Speed | None = None
    distance: Annotated[float, number("metres", 0.5, 100)] | None = None
    seconds: Seconds | None = None
    until: Trigger | None = None
    only_if: Trigger | None = None
    chance: Share | None = None

    @property
    def action(self) -> str:
        """The key of its action."""
        return next(key for key in _ACTIONS if getattr(self, key) is not None)

    @property
    def triggers(self) -> list[Trigger]:
        return [each for each in (self.wait, self.until, self.only_if) if each]

    @property
    def target(self) -> str | tuple[float, float] | None:
        """Whom or what it is directed at."""
        return self.face or self.approach or self.follow or self.block

    @property
    def conditional(self) -> bool:
        return self.only_if is not None or self.chance is not None

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if (word := value.lower()) not in _WORDS:
            raise ValueError(f"{show(value)} is no step by itself; {suggestion(word, _WORDS)}")
        return {"repeat_from": 0} if word == "repeat" else {word: True}

    @model_validator(mode="after")
    def _one_action(self) -> "Step":
        given = [key for key, value in self if value is not None]
        if len(actions := [key for key in given if key in _ACTIONS]) != 1:
            wanted = f"one action, got {' and '.join(actions)}; make a step of each"
            raise ValueError(f"expected {wanted if actions else 'one of ' + ', '.join(_ACTIONS)}")
        for key in given:
            if key not in (self.action, *_ACTIONS[self.action]):
                raise FieldError(key, f"it does not go with `{self.action}`")
        return self


class Queue(Section):
    """Places along a line, of which the first is served."""

    line: Annotated[list[Point], Field(min_length=2, max_length=100)]
    spacing: Annotated[float, number("metres", 0.6, 10)] = 0.8
    service: Seconds = (3.0, 6.0)

    @property
    def places(self) -> list[tuple[float, float, float]]:
        """The pose of each place, from the head on. Each faces up the line."""
        places, along = [], 0.0
        for (x, y), (to_x, to_y) in pairwise(self.line):
            length, yaw = math.dist((x, y), (to_x, to_y)), math.atan2(y - to_y, x - to_x)
            while along <= length + 1e-6:
                places.append((x - along * math.cos(yaw), y - along * math.sin(yaw), yaw))
                along += self.spacing
            along -= length
        return places

    @model_validator(mode="after")
    def _line_has_length(self) -> "Queue":
        lengths = [math.dist(*piece) for piece in pairwise(self.line)]
        if min(lengths) == 0:
            raise FieldError("line", "two points in a row are the same")
        if sum(lengths) >= _MAX_PLACES * self.spacing:
            raise FieldError("line", f"expected at most {_MAX_PLACES} places; shorten it")
        return self


class Person(Section):
    """Somebody at a given place, who stands there, or follows `goals` or `steps`."""

    position: Point
    yaw: Heading = 0.0
    goals: Annotated[list[Point], Field(max_length=1000)] = []
    steps: Annotated[list[Step], Field(max_length=1000)] = []
    then: Annotated[Literal["stand", "repeat", "roam", "follow_robot"], choice] = "stand"
    copies: Annotated[int, count(1, 1000)] = 1
    spread: Spread = (0.0, 0.0)
    delay: Seconds = (0.0, 0.0)
    wait_for_robot: Range | None = None
    give_way: bool = False
    group: Annotated[int, count(0, 10_000)] | None = None
    reaction: Annotated[ReactionName, choice] | None = None
    speed: Speed | None = None
    radius: Radius | None = None
    notices_robot: bool | None = None

    @property
    def places(self) -> list[tuple[float, float]]:
        """Where they start, and all the places that they walk to."""
        return [self.position, *self.goals, *(step.walk for step in self.steps if step.walk)]

    @property
    def speeds(self) -> list[float]:
        """The upper end of each speed that they are given."""
        return [each[1] for each in (self.speed, *(step.speed for step in self.steps)) if each]

    @property
    def starts_absent(self) -> bool:
        """Whether they enter before they first leave."""
        return next((bool(step.enter) for step in self.steps if step.enter or step.leave), False)

    @model_validator(mode="after")
    def _keys_agree(self) -> "Person":
        if self.goals and self.steps:
            raise FieldError("steps", "give either these or `goals`")
        if self.then == "repeat" and not (self.goals or self.steps):
            raise ValueError("`then: repeat` needs goals or steps")
        if self.copies > 1 and self.spread == (0, 0) and not self.starts_absent:
            raise FieldError("copies", "they need a `spread` to stand in, or an `enter` step")
        if self.give_way and self.wait_for_robot:
            raise FieldError("give_way", "give either this or `wait_for_robot`")
        self._check_presence()
        return self

    def _check_presence(self) -> None:
        """Refuse a script in which somebody who is absent would act, or who is present enter."""
        absent = [self.starts_absent]  # before each step
        for index, step in enumerate(self.steps):
            where = f"steps[{index}]"
            if absent[-1] and step.action not in _WHILE_ABSENT:
                raise FieldError(where, f"`{step.action}` needs an `enter` before it")
            if step.enter and not absent[-1]:
                raise FieldError(where, "they have already entered; `leave` first")
            if step.repeat_from is not None:
                if step.repeat_from >= index:
                    raise FieldError(where, "it can repeat only from an earlier step")
                _check_loop(where, absent[-1], absent[step.repeat_from])
            absent.append(bool(step.leave or (absent[-1] and not step.enter)))
        if self.then == "repeat":
            _check_loop("then", absent[-1], absent[0])
        elif self.then != "stand" and absent[-1]:
            raise FieldError("then", "they have left by then; remove it")


def _check_loop(where: str, absent_now: bool, absent_then: bool) -> None:
    if absent_now != absent_then:
        missing = "enter" if absent_now else "leave"
        raise FieldError(where, f"they must `{missing}` before repeating")


def _steps_of(people: Sequence[Person]) -> Iterator[tuple[str, Step]]:
    for i, person in enumerate(people):
        for j, step in enumerate(person.steps):
            yield f"people[{i}].steps[{j}]", step


def events_of(people: Sequence[Person]) -> list[str]:
    """Return the events that anybody waits for. An event's bit is its index in this list."""
    names = (trigger.event for _, step in _steps_of(people) for trigger in step.triggers)
    return list(dict.fromkeys(filter(None, names)))


def unknown_event(name: str, events: list[str]) -> str:
    """Return why an event cannot be signalled."""
    return f"nobody waits for {show(name)}" + (f"; {suggestion(name, events)}" if events else "")


def check_references(people: Sequence[Person], queues: Mapping[str, Queue], robots: int) -> None:
    """Refuse a step that names a queue, an event, a robot or a person that the scenario lacks."""
    if len(events := events_of(people)) > MAX_EVENTS:
        raise FieldError("people", f"expected at most {MAX_EVENTS} events, got {len(events)}")
    counts = {"robot": robots, "person": len(people)}
    for where, step in _steps_of(people):
        if step.queue and step.queue not in queues:
            hint = suggestion(step.queue, [*queues]) if queues else "add it under `queues`"
            raise FieldError(where, f"there is no queue {step.queue!r}; {hint}")
        if step.signal and step.signal not in events:
            raise FieldError(where, unknown_event(step.signal, events))
        for who in (step.target, *(trigger.who for trigger in step.triggers)):
            kind, index = parse_who(who) if isinstance(who, str) else ("", None)
            if index is not None and index >= counts[kind]:
                raise FieldError(where, f"there is no {who}; the last is {kind}_{counts[kind] - 1}")
