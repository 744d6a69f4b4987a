"""What a policy file says of itself: the task, the observation and the robot that it is for."""

import math
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from gymnasium import spaces
from pydantic import BaseModel, ConfigDict, NonNegativeInt, model_validator

from socnav_rl.tasks.navigation.observation import observation_layout
from socnav_sim.errors import SocNavError
from socnav_sim.files.documents import validate
from socnav_sim.files.fields import FieldError, number
from socnav_sim.scenario.models import Scenario
from socnav_sim.scenario.sections.task import TaskSettings

if TYPE_CHECKING:
    from socnav_rl.evaluate.arena import Arena
    from socnav_rl.tasks import choice

    Place: TypeAlias = Arena | choice.Task

FORMAT_VERSION = 1
NAVIGATION, SOCNAVGYM, PEEKABOO = "SocNav-v0", "SocNavGym-v1", "Peekaboo"

Shapes: TypeAlias = Mapping[str, tuple[int | None, ...]]  # None stands for any length
Limits: TypeAlias = dict[str, tuple[float, float]]

_ROUNDING = 1e-4  # limits may have passed through float32


class PolicyError(SocNavError, ValueError):
    """A policy file cannot be read or written, or does not fit where it is to run."""


class Card(BaseModel):
    """The description that a policy file carries."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")

    version: int = FORMAT_VERSION
    task: Literal["SocNav-v0", "SocNavGym-v1", "Peekaboo"]
    # The parts of SocNav-v0's flat vector, in order; otherwise the observation's keys.
    layout: dict[str, tuple[NonNegativeInt | None, ...]]
    look_ahead: float | None = None
    benchmark: str | None = None  # by whose rules it was trained: no scan, limiter or turning
    drive: Literal["differential", "holonomic"] | None = None
    limits: Limits = {}  # the least and the greatest of each that training met
    period: Annotated[float, number("seconds", 1e-3, 1e3)]
    recipe: dict[str, Any] = {}
    socnav: str = ""  # the version that wrote it

    @model_validator(mode="after")
    def _suits_its_task(self) -> "Card":
        if self.task == PEEKABOO and self.layout.keys() != {"observation", "action_mask"}:
            raise FieldError("layout", "expected `observation` and `action_mask`")
        if not self.layout:
            raise FieldError("layout", "it is empty")
        if self.task != PEEKABOO and self.drive is None:
            raise FieldError("drive", f"{self.task} needs one")
        if self.task == NAVIGATION:
            if self.look_ahead is None:
                raise FieldError("look_ahead", f"{self.task} needs one")
            settings = self.settings
            made = observation_layout(settings.sectors, settings.people)
            if list(made.items()) != list(self.layout.items()):
                cause = f"made for another observation, {self.layout}; this SocNav gives {made}"
                raise FieldError("layout", cause)
        return self

    @property
    def settings(self) -> TaskSettings:
        """The `task` section under which `SocNav-v0` shows what the policy was trained on."""
        scan, people = (self.layout.get(part) or (0,) for part in ("scan", "people"))
        fields = {"sectors": scan[-1], "people": people[0], "look_ahead": self.look_ahead}
        return validate(TaskSettings, fields, "")

    @property
    def inputs(self) -> Shapes:
        """The shape of each input of the graph, without the batch axis."""
        if self.task == NAVIGATION:
            parts: Any = self.layout.values()
            return {"observation": (sum(map(math.prod, parts)),)}
        if self.task == PEEKABOO:
            return self.layout | {"noise": self.layout["action_mask"]}
        return self.layout

    @property
    def action_size(self) -> int:
        """How many numbers the graph gives for one observation."""
        if self.task == PEEKABOO:
            return 4
        return 2 if self.task == NAVIGATION and self.drive == "differential" else 3

    def unfamiliar(self, robot: Mapping[str, float]) -> dict[str, tuple[float, str]]:
        """Return a robot's limits that lie outside training: the nearest value, and a sentence."""
        return {
            name: (
                min(max(robot[name], least), most),
                f"{name} is {robot[name]:.3g}, but training met {_span(least, most)}",
            )
            for name, (least, most) in self.limits.items()
            if name in robot and not least - _ROUNDING <= robot[name] <= most + _ROUNDING
        }


def _span(least: float, most: float) -> str:
    return f"only {least:.3g}" if least == most else f"{least:.3g} to {most:.3g}"


def card_for(
    place: "Place | Sequence[Place]", recipe: Mapping[str, Any], layout: Shapes | None = None
) -> Card:
    """Return the card of a policy that was trained in an arena or a task, or in several alike.

    The limits are those of their scenarios, so these must be randomised as in training. Give
    `layout` for a network that reads only some keys of `SocNavGym-v1`, or any length of them.
    """
    places: Sequence[Any] = place if isinstance(place, Sequence) else [place]
    first = places[0]
    fields: dict[str, Any] = {"task": getattr(first, "name", NAVIGATION)}
    if fields["task"] == PEEKABOO:
        fields["period"] = first.period
    else:
        scenario, met = first.sim.scenario, [limits_of(each.sim.scenario) for each in places]
        fields |= {"drive": scenario.robot.drive, "period": scenario.step}
        fields["limits"] = {
            name: (min(each[name][0] for each in met), max(each[name][1] for each in met))
            for name in met[0]
        }
    if fields["task"] == NAVIGATION:
        policy_io = getattr(first, "task", first).policy_io
        fields |= {"layout": policy_io.layout, "look_ahead": policy_io.task.look_ahead}
        fields["benchmark"] = scenario.benchmark
    else:
        fields["layout"] = layout or shapes_of(first.observation_space)
    return Card(**fields, recipe=dict(recipe), socnav=version("socnav"))


def shapes_of(space: Any) -> Shapes:
    """Return the shape of each key of an observation space; a flat one is `observation`."""
    parts: Any = space if isinstance(space, spaces.Dict) else {"observation": space}
    return {key: part.shape for key, part in parts.items()}


def limits_of(scenario: Scenario) -> Limits:
    """Return the least and the greatest of each limit among the robots that a scenario draws."""
    robot, varied = scenario.robot, scenario.randomisation
    reverse = robot.max_speed if robot.max_reverse_speed is None else robot.max_reverse_speed
    smallest, largest = scenario.robot_radii
    radius = {"radius": (round(smallest, 6), round(largest, 6))}
    scaled = {
        "max_speed": (robot.max_speed, varied.speed),
        "max_reverse_speed": (reverse, varied.speed),
        "max_yaw_rate": (robot.max_yaw_rate, varied.yaw_rate),
        "max_acceleration": (robot.max_acceleration, varied.acceleration),
        "max_yaw_acceleration": (robot.max_yaw_acceleration, varied.acceleration),
    }
    if not varied.enabled:
        fixed = {name: value for name, (value, _) in scaled.items()} | {"delay": robot.delay}
        return radius | {name: (value, value) for name, value in fixed.items()}
    limits = {
        name: (round(value * least, 6), round(value * most, 6))
        for name, (value, (least, most)) in scaled.items()
    }
    return radius | limits | {"delay": varied.delay}
