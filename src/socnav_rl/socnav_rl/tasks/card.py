"""The model card: the task, the observation and the robot that a policy was made for."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt, model_validator

from socnav_sim.files.fields import FieldError, number

FORMAT_VERSION = 1

Shapes: TypeAlias = Mapping[str, tuple[int | None, ...]]  # None stands for any length
Limits: TypeAlias = dict[str, tuple[float, float]]

_ROUNDING = 1e-4  # limits may have passed through float32


class Card(BaseModel):
    """The description that a policy file carries. Each task has a subclass that interprets it."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")

    version: int = FORMAT_VERSION
    task: str
    # The observation's keys, or the parts of a flat observation in order, with their shapes.
    layout: dict[str, tuple[NonNegativeInt | None, ...]]
    look_ahead: float | None = None
    benchmark: str | None = None  # the CrowdNav benchmark that it was trained on, if any
    drive: Literal["differential", "holonomic"] | None = None
    limits: Limits = {}  # the range of each robot limit during training
    period: Annotated[float, number("seconds", 1e-3, 1e3)]
    recipe: dict[str, Any] = {}
    socnav: str = ""  # the version that wrote it

    required: ClassVar[tuple[str, ...]] = ()  # fields that this task's cards may not leave out
    entity_size: ClassVar[int] = 1  # an input of any length is a multiple of this

    @model_validator(mode="after")
    def _is_complete(self) -> "Card":
        if not self.layout:
            raise FieldError("layout", "it is empty")
        for name in self.required:
            if getattr(self, name) is None:
                raise FieldError(name, f"{self.task} needs one")
        return self

    @property
    def action_size(self) -> int:
        """How many numbers the graph returns for one observation."""
        raise NotImplementedError

    @property
    def total_choices(self) -> int:
        """How many options the branches of a discrete action have in all; 0 if it is continuous."""
        return 0

    @property
    def inputs(self) -> Shapes:
        """The shape of each input of the graph, without the batch axis."""
        return self.layout | ({"noise": (self.total_choices,)} if self.total_choices else {})

    @property
    def advice(self) -> str:
        """How to make an environment give the observation that the policy needs."""
        return ""

    def complete(self, observations: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return observations with the keys filled in that the task leaves out when empty."""
        return observations

    def for_drive(self, actions: NDArray[Any], drive: str | None) -> NDArray[Any]:
        """Return actions (rows, size), adding a leftward speed of 0 for a holonomic base."""
        if drive != "holonomic" or self.drive != "differential":
            return actions
        wider = np.zeros((len(actions), 3), actions.dtype)
        wider[:, 0], wider[:, 2] = actions[:, 0], actions[:, -1]
        return wider

    def action_shape(self, actions: NDArray[Any]) -> tuple[int, ...]:
        """Return the shape of one action in the task's space, given a batch (rows, size)."""
        return actions.shape[1:]

    def mismatch(
        self,
        task: str,
        period: float | None = None,
        drive: str | None = None,
        layout: Shapes | None = None,
        **_: Any,
    ) -> str | None:
        """Return why the policy does not fit, or None. Arguments that are None are not checked."""
        if task != self.task:
            return f"made for {self.task}, not {task}"
        if drive == "differential" and self.drive == "holonomic":
            return "made for a holonomic drive, and this robot's is differential"
        if period is not None and not math.isclose(period, self.period, rel_tol=1e-3):
            return f"made for a control period of {self.period:g} s, not {period:g} s"
        for key, shape in self.layout.items():
            if layout is not None and not (key in layout and shape_fits(shape, layout[key])):
                found = layout.get(key, "none")
                return f"made for another observation: it reads {key} {shape}, but here is {found}"
        return None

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


class CustomCard(Card):
    """The card of a user's own task, which also records the action space."""

    actions: tuple[PositiveInt, ...]  # the shape of one action
    choices: tuple[PositiveInt, ...] = ()  # the options of each, if they are discrete

    @property
    def action_size(self) -> int:
        return math.prod(self.actions)

    @property
    def total_choices(self) -> int:
        return sum(self.choices)

    def action_shape(self, actions: NDArray[Any]) -> tuple[int, ...]:  # noqa: ARG002
        return self.actions

    def mismatch(self, task: str, *more: Any, **given: Any) -> str | None:
        own = self.actions, self.choices
        offered = given.get("actions", self.actions), given.get("choices", self.choices)
        other_actions = "made for another action space" if own != offered else None
        if task != self.task:
            return f"made for {self.task}, not {task}; give that task, as with --task FILE.py:NAME"
        return super().mismatch(task, *more, **given) or other_actions


def by_key(observation: Any) -> dict[str, Any]:
    """Return the parts of an observation or of its space. A flat one has the key `observation`."""
    return dict(observation) if isinstance(observation, Mapping) else {"observation": observation}


def shapes_of(space: Space[Any]) -> dict[str, Any]:
    """Return the shape of each part of an observation space."""
    return {key: part.shape for key, part in by_key(space).items()}


def shape_fits(wanted: tuple[int | None, ...], found: tuple[int | None, ...]) -> bool:
    """Return whether a shape is the wanted one, in which None stands for any length."""
    return len(wanted) == len(found) and all(n in (None, found[i]) for i, n in enumerate(wanted))


def _span(least: float, most: float) -> str:
    return f"only {least:.3g}" if least == most else f"{least:.3g} to {most:.3g}"
