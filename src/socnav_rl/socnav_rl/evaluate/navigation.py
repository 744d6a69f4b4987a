"""`SocNav-v0`, with its benchmarks, as an arena."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from socnav_rl.envs.navigation import spaces
from socnav_rl.evaluate.arena import Arena, SimulatedArena
from socnav_rl.evaluate.metrics import episode_figures
from socnav_rl.tasks.choice import make_task
from socnav_rl.tasks.crowdnav.task import CrowdNavTask
from socnav_rl.tasks.modes import RESTART, SKIP, STEP
from socnav_rl.tasks.motion_metrics import MotionMetrics
from socnav_sim import Scenario
from socnav_sim.compute.workers import available_cores
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError
from socnav_sim.scenario.sections.task import TaskSettings

CASES = 500

_DISCOUNT = 0.9  # a second, in CrowdNav
# Python takes a sixth of a step of so many offices, and only one lane can be in it at a time.
_WORLDS_A_LANE, _MOST_LANES = 32, 4


class NavigationArena(SimulatedArena):
    """It randomises only if the scenario says so. With `cases`, seeds are CrowdNav's numbers."""

    name = "SocNav-v0"

    def __init__(
        self,
        scenario: Scenario,
        worlds: int,
        threads: int | None = None,
        cases: bool = False,
    ) -> None:
        if cases and scenario.benchmark != "crowdnav":
            raise UsageError("--cases: only `--scenario crowdnav` has numbered cases")
        randomise = bool(scenario.randomisation.enabled)
        self.task = task = make_task(worlds, threads, scenario=scenario, randomise=randomise)
        policy_io, shape = task.policy_io, task.policy_io.senses.shape
        super().__init__(*shape, scenario.step)
        self.sim, self.threads, self._cases = task.sim, threads, cases
        self.observation_space = spaces.observation_space(policy_io)
        self.action_space = spaces.action_space(policy_io)
        self._latest, self._meter = (
            np.zeros_like(policy_io.new_observations()),
            MotionMetrics(shape, threads),
        )
        self._endings, self._returns = np.zeros(shape, task.terms.outcome), np.zeros((2, *shape))
        self._judges_late = scenario.benchmark not in (None, "crowdnav")

    @property
    def observations(self) -> Array:
        return self._latest.reshape(-1, self._latest.shape[2])

    @cached_property
    def lanes(self) -> Sequence[Arena]:
        scenario, threads = self.sim.scenario, self.threads or available_cores()
        count = min(threads, self.worlds // _WORLDS_A_LANE, _MOST_LANES)
        if count < 2 or scenario.benchmark:  # whose compiled step is short beside Python's part
            return [self]
        worlds = self.worlds // count
        lanes = [NavigationArena(scenario, worlds, threads // count) for _ in range(count)]
        for lane in lanes:
            lane.begin(np.zeros(worlds, np.bool_))  # so that no thread has anything to compile
        return lanes

    def observed_with(self, settings: TaskSettings) -> "NavigationArena":
        """Return an arena of the same episodes, with these sectors, people and look-ahead."""
        scenario = self.sim.scenario
        shown = settings.model_dump(include={"sectors", "people", "look_ahead"})
        if (task := scenario.task.model_copy(update=shown)) == scenario.task:
            return self
        scenario = scenario.model_copy(update={"task": task})
        return NavigationArena(scenario, self.worlds, self.threads, self._cases)

    def begin(self, chosen: Array) -> None:
        self.seed_worlds(chosen)
        self.task.restart(chosen, self._latest)
        if self._cases and isinstance(self.task, CrowdNavTask):
            worlds = np.flatnonzero(chosen).tolist()
            self.task.load_cases(worlds, self.seeds[chosen].tolist(), self._latest)
        self._returns[:, chosen] = 0
        self._meter.begin(chosen)
        self._sample(np.repeat(chosen[:, None], self.agents, axis=1), RESTART)

    def step(self, actions: Array) -> Array:
        task, policy_io = self.task, self.task.policy_io
        policy_io.load_actions(actions, (policy_io.senses.size, policy_io.actions.shape[2]))
        moving, clock = (
            ~task.finished & self.running[:, None],
            policy_io.scores["steps"] * self.period,
        )
        self._latest, outcomes = task.step()
        self._returns += outcomes["reward"] * np.stack([np.ones_like(clock), _DISCOUNT**clock])
        ended = moving & task.finished
        self._endings[ended] = outcomes[ended]
        # CrowdNav++ judges before the move, so its last move is no part of the episode.
        self._sample(moving & ~ended if self._judges_late else moving, STEP)
        return task.finished.all(axis=1)

    def figures(self, worlds: Array) -> dict[str, Array]:
        figures = episode_figures(self._meter, worlds, self._endings[worlds])
        figures["return"] = self._returns[0, worlds]
        if self.agents > 1:
            figures["team_time"] = figures["navigation_time"].max(axis=1, keepdims=True)
        if self.sim.scenario.robot.follow is not None:  # its goal moves
            del figures["spl"], figures["progress_failures"]
        if not isinstance(self.task, CrowdNavTask):
            return figures
        del figures["group_intrusion"]
        if not self._judges_late:
            return figures | {"discounted_return": self._returns[1, worlds]}
        tallies = self.task.tallies[worlds, None]
        count = tallies["intrusions"]
        return figures | {
            "intrusions": count,
            "intrusion_time_ratio": count / self.task.policy_io.scores["steps"][worlds],
            "social_distance": tallies["intrusion_distances"] / np.where(count, count, np.nan),
        }

    def setting(self) -> dict[str, Any]:
        return super().setting() | {"numbered_cases": self._cases}

    def _sample(self, robots: Array, mode: int) -> None:
        policy_io, state = self.task.policy_io, self.sim.state
        modes, times = np.where(robots, np.uint8(mode), np.uint8(SKIP)), policy_io.scores["steps"]
        self._meter.sample(
            modes, times * self.period, policy_io.senses["remaining"], state.robots, state.humans,
            state.layouts,
        )  # fmt: skip
