"""`SocNav-v0` as a policy meets it, in the simulator or on a robot: spaces, card and results."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from pydantic import model_validator

from socnav_rl.tasks.base import Planner, Step, TaskInterface
from socnav_rl.tasks.card import Card, Shapes
from socnav_rl.tasks.navigation.baselines import PLANNERS, Baseline, follower_actions
from socnav_rl.tasks.navigation.observation import LIMIT, observation_layout
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_rl.tasks.registry import NAVIGATION
from socnav_sim.compute.devices import Device
from socnav_sim.engine.state import Array
from socnav_sim.files.documents import validate
from socnav_sim.files.fields import FieldError
from socnav_sim.scenario.sections.task import TaskSettings


class NavigationCard(Card):
    """Its `layout` lists the parts of one flat vector."""

    required = ("drive", "look_ahead")

    @model_validator(mode="after")
    def _has_our_layout(self) -> "NavigationCard":
        made = observation_layout(self.settings.sectors, self.settings.people)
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
    def action_size(self) -> int:
        return 2 if self.drive == "differential" else 3

    @property
    def inputs(self) -> Shapes:
        parts: Any = self.layout.values()
        return {"observation": (sum(map(math.prod, parts)),)}

    @property
    def advice(self) -> str:
        settings = self.settings
        return f"it needs `task: {{sectors: {settings.sectors}, people: {settings.people}}}`"

    def mismatch(self, task: str, *more: Any, **given: Any) -> str | None:
        benchmark, look_ahead = given.get("benchmark"), given.get("look_ahead")
        if task == self.task and self.benchmark and not benchmark:
            return f"made for the benchmark {self.benchmark}, which has no walls, scan or turning"
        if task == self.task and benchmark and not self.benchmark:
            return f"made for a robot that scans and turns, which that of {benchmark} does not"
        cause = super().mismatch(task, *more, **given)
        if not cause and look_ahead not in (None, self.look_ahead):
            return f"it needs `task: {{look_ahead: {self.look_ahead}}}`"
        return cause


class NavigationInterface(TaskInterface):
    """The robots of a `PolicyIO`.

    An action is forward speed, leftward speed if `holonomic`, and yaw rate, as shares of the
    robot's limits. An observation is the flat vector whose parts `policy_io.layout` lists.
    """

    name = NAVIGATION

    def __init__(self, policy_io: PolicyIO, holonomic: bool, period: float) -> None:
        self.policy_io, self.holonomic, self.period = policy_io, holonomic, period
        self.worlds, self.agents = policy_io.ego_states.shape
        self.observation_space = Box(-LIMIT, LIMIT, (policy_io.size,), np.float32)
        self.action_space = Box(-1.0, 1.0, (2 + holonomic,), np.float32)

    def card(self) -> NavigationCard:
        return NavigationCard(
            task=NAVIGATION,
            layout=dict(self.policy_io.layout),
            look_ahead=self.policy_io.task.look_ahead,
            drive="holonomic" if self.holonomic else "differential",
            period=self.period,
        )

    def baselines(self) -> Mapping[str, Callable[[], Planner]]:
        policy_io, holonomic = self.policy_io, self.holonomic
        follower = partial(follower_actions, layout=policy_io.layout, holonomic=holonomic)
        return {"follower": lambda: follower} | {
            name: partial(Baseline, policy_io, settings, holonomic, self.threads)
            for name, settings in PLANNERS.items()
        }


class NavigationStep(Step):
    """A step whose results are one OUTCOME record for each row. Fields are read on demand."""

    def __init__(self, observations: Array, outcomes: Array) -> None:
        self.observations, self.outcomes = observations, outcomes

    reward = property(lambda self: self.outcomes["reward"])
    terminated = property(lambda self: self.outcomes["terminated"])
    truncated = property(lambda self: self.outcomes["timeout"])
    success = property(lambda self: self.outcomes["is_success"])

    @property
    def info(self) -> dict[str, Array]:  # type: ignore[override]
        names = (name for name in self.outcomes.dtype.names if name not in ("reward", "terminated"))
        return {name: self.outcomes[name] for name in names}

    def batch_info(self, device: Device) -> dict[str, Array]:  # noqa: ARG002
        return self.info

    def of_agent(self, row: int) -> tuple[float, bool, bool, dict[str, Any]]:
        info = dict(zip(self.outcomes.dtype.names, self.outcomes.item(row), strict=True))
        return info.pop("reward"), info.pop("terminated"), info["timeout"], info
