"""`SocNav-v0` by the rules of the CrowdNav and CrowdNav++ benchmarks."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socnav_rl.tasks.base import Mask, Planner, Step
from socnav_rl.tasks.crowdnav import drivers
from socnav_rl.tasks.crowdnav.baseline import social_force_actions, steer_by_orca
from socnav_rl.tasks.crowdnav.intrusion import AHEAD, INTRUSIONS
from socnav_rl.tasks.crowdnav.rules import LAST_SEEN, STEP, UNPAID_TERMS
from socnav_rl.tasks.modes import SKIP
from socnav_rl.tasks.navigation.baselines import Baseline
from socnav_rl.tasks.navigation.percept import BODY_FIELDS, allocate_percept_scratch
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_rl.tasks.navigation.reward import WEIGHTS
from socnav_rl.tasks.navigation.rvo2 import Rvo2
from socnav_rl.tasks.navigation.task import GoalReachingTask, NavigationMetrics, task_scenario
from socnav_rl.tasks.simulation import SingleTickWorlds
from socnav_sim.compute.devices import CPU, Device
from socnav_sim.engine.scratch import allocate_scratch
from socnav_sim.engine.state import HUMAN, TRACK, Array
from socnav_sim.errors import ScenarioError, UsageError
from socnav_sim.rules.crowdnav import HORIZON, CrowdNavRules, crowdnav_starts, orca_margin
from socnav_sim.scenario.engine_model import one_record

_DISCOUNT = 0.9  # for each second, in CrowdNav
_NOMINAL_SECONDS = {"crowdnav": 25.0, "crowdnav_pp": 50.0, "crowdnav_pp_fixed": 50.0}


class CrowdNavTask(GoalReachingTask):
    """One robot with no limiter and no scan. `arguments` are those of `task_scenario`.

    The robot never turns, so its frame has the world's axes, and the action's yaw rate is ignored.
    With `cases`, a world's seed is the number of one of CrowdNav's test cases.
    """

    unpaid_terms = UNPAID_TERMS

    def __init__(
        self,
        worlds: int = 1,
        threads: int | None = None,
        device: str | Device = CPU,
        cases: bool = False,
        **arguments: Any,
    ) -> None:
        scenario = task_scenario(**arguments)
        settings, kind = scenario.task, scenario.benchmark
        holonomic = scenario.robot.drive == "holonomic"
        if kind is None or scenario.step != STEP or settings.sectors or not holonomic:
            raise ScenarioError(
                f"{scenario.source}: a benchmark needs `step: 0.25`, a holonomic robot and "
                "`task: {sectors: 0}`; start from a copy of the shipped file"
            )
        sim = SingleTickWorlds(scenario, CrowdNavRules, worlds, threads, device)
        state, worlds, people = sim.state, sim.worlds, sim.state.humans.shape[1]
        if cases and people != 5:
            raise UsageError("--cases: only `crowdnav` with its five people has numbered cases")
        policy_io = PolicyIO(
            settings, (worlds, 1), scenario.step, True, state.layouts, bind=False, device=sim.device
        )
        tracks = np.zeros((worlds, 1, people), TRACK)
        policy_io.set_sensors(state.scans, policy_io.percepts.beams, tracks)
        for name in BODY_FIELDS:
            policy_io.ego_states[name] = sim.rules.settings.robots[name]
        policy_io.ego_states["max_acceleration"] = 0.0  # which means no limit
        policy_io.ego_states["tracking"] = True
        super().__init__(sim, policy_io)
        # Both benchmarks time out one second before their nominal limit, checked before a step.
        seconds = settings.time_limit or _NOMINAL_SECONDS[kind]
        own = drivers.CrowdNavState(
            one_record(WEIGHTS, **settings.reward.model_dump()),
            np.float32(settings.look_ahead),  # type: ignore[arg-type]
            max(round((seconds - 1) / scenario.step), 0) + 1,
            policy_io.actions,
            policy_io.episodes,
            np.zeros((worlds, people), LAST_SEEN),
            np.zeros(worlds, INTRUSIONS),
            np.zeros((worlds, AHEAD, people), np.bool_),
        )
        self.cases, self.state = cases, sim.device.keep(own)
        self._bind()

    def _bind(self) -> None:
        policy_io, state, people = self.policy_io, self.sim.state, self.sim.state.humans.shape[1]
        self._workers = self.device.workers(self.worlds, self.threads, weight=people // 2 + 1)
        self._scratches = [
            drivers.CrowdNavScratch(
                allocate_scratch(state),
                allocate_percept_scratch(0, policy_io.task.people),
                np.zeros(people, HUMAN),
            )
            for _ in self._workers.ranges
        ]
        fixed = state, self.sim.rules.settings, self.state, policy_io.percepts, policy_io.memory
        modes = self.device.zeros(self.worlds, np.uint8)
        later = modes, policy_io.new_observations(), policy_io.new_outcomes()
        self._advance = self._workers.bind(drivers.advance, self._scratches, *fixed, later=later)

    def advance(self, modes: Array) -> Array:
        outcomes = self.policy_io.new_outcomes()
        self._advance(modes, self.observations, outcomes)
        self.sim.check()
        return outcomes

    def reset(self, mask: Mask) -> Array:
        observations = super().reset(mask)
        if self.cases:
            humans, seeds = self.sim.humans, self.sim.state.episodes["seed"]
            for world in np.flatnonzero(self.device.fetch(mask)):
                x, y = crowdnav_starts(int(seeds[world])).T
                humans.x[world], humans.y[world] = x, y
                humans.goal_x[world], humans.goal_y[world] = -x, -y
                humans.yaw[world] = humans.gaze[world] = np.arctan2(-y, -x)
            self.advance(self.device.modes(mask, drivers.LOADED, SKIP))
        return observations

    def baselines(self) -> Mapping[str, Callable[[], Planner]]:
        """Return the benchmark's own ORCA and social-force robots in place of ours."""
        margin = float(orca_margin(self.sim.rules.settings.kind))
        library = Rvo2(margin, margin, float(HORIZON))
        return {
            **super().baselines(),
            "orca": self._orca,
            "sfm": lambda: lambda *_: social_force_actions(self.policy_io),
            "rvo2": partial(Baseline, self.policy_io, library, True, self.threads),
        }

    def _orca(self) -> Planner:
        """Return the benchmark's ORCA robot, which must be called exactly once at every step."""
        policy_io, device = self.policy_io, self.device
        beliefs = device.keep(np.zeros(self.sim.state.humans.shape, TRACK))
        seen = policy_io.ego_states, policy_io.percepts.tracks, policy_io.episodes, beliefs
        scratches = [each.crowd for each in self._scratches]
        new_actions = partial(device.zeros, policy_io.actions.shape, np.float32)
        kind = self.sim.rules.settings.kind
        steer = self._workers.bind(steer_by_orca, scratches, kind, *seen, later=(new_actions(),))

        def act(*_: Any) -> Array:
            steer(actions := new_actions())
            return actions[:, 0]

        return act

    def metrics(self) -> NavigationMetrics:
        original = self.scenario.benchmark == "crowdnav"
        return CrowdNavMetrics(self) if original else CrowdNavPlusPlusMetrics(self)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"numbered_cases": self.cases}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._bind()


class CrowdNavMetrics(NavigationMetrics):
    """Adds CrowdNav's discounted return."""

    def __init__(self, task: CrowdNavTask) -> None:
        super().__init__(task)
        self._discounted = np.zeros(task.worlds)

    def begin(self, mask: Mask) -> None:
        super().begin(mask)
        self._discounted[mask] = 0

    def update(self, step: Step, active: NDArray[np.bool_], ended: NDArray[np.bool_]) -> None:
        self._discounted += step.reward * _DISCOUNT ** (self.steps * self.period)
        super().update(step, active, ended)

    def read(self, worlds: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        metrics = super().read(worlds) | {"discounted_return": self._discounted[worlds, None]}
        del metrics["group_intrusion"]
        return metrics


class CrowdNavPlusPlusMetrics(NavigationMetrics):
    """Adds CrowdNav++'s intrusion time ratio and social distance."""

    _task: CrowdNavTask

    def moved(self, active: NDArray[np.bool_], ended: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """CrowdNav++ scores a step before the move, so the last move is no part of the episode."""
        return active & ~ended

    def read(self, worlds: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        metrics, totals = super().read(worlds), self._task.state.totals[worlds, None]
        del metrics["group_intrusion"]
        count = totals["intrusions"]
        return metrics | {
            "intrusions": count,
            "intrusion_time_ratio": count / self._task.policy_io.episodes["steps"][worlds],
            "social_distance": totals["intrusion_distances"] / np.where(count, count, np.nan),
        }
