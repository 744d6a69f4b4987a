"""A batch of benchmark worlds, with the interface of `NavigationTask`."""

import secrets
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from socnav_rl.tasks.crowdnav import drivers
from socnav_rl.tasks.crowdnav.baseline import steer_by_orca
from socnav_rl.tasks.crowdnav.intrusion import AHEAD, TALLY
from socnav_rl.tasks.crowdnav.rules import SIGHTING, STEP
from socnav_rl.tasks.modes import RESTART, SKIP
from socnav_rl.tasks.modes import STEP as STEPPING
from socnav_rl.tasks.navigation.percept import BODY_FIELDS, allocate_percept_scratch
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_rl.tasks.navigation.reward import WEIGHTS
from socnav_rl.tasks.navigation.terms import UserTerms
from socnav_sim.compute.devices import CPU, Device
from socnav_sim.compute.progress import compile_progress
from socnav_sim.engine.scratch import allocate_scratch
from socnav_sim.engine.state import HUMAN, TRACK, Array, State
from socnav_sim.errors import ScenarioError, UsageError
from socnav_sim.rules.crowdnav import CrowdNavRules, crowdnav_starts
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.engine_model import one_record
from socnav_sim.worlds import Worlds

_NOMINAL_SECONDS = {"crowdnav": 25.0, "crowdnav_pp": 50.0, "crowdnav_pp_fixed": 50.0}


class CrowdNavTask(Worlds):
    """Steps and restarts worlds by a benchmark's own rules, with no limiter and no scan.

    The robot never turns, so its frame has the world's axes, and the action's yaw rate is ignored.
    """

    _KEPT = (*Worlds._KEPT, "rules", "policy_io", "books", "beliefs", "terms")

    def __init__(
        self,
        scenario: Scenario,
        worlds: int = 1,
        threads: int | None = None,
        device: str | Device = CPU,
    ) -> None:
        super().__init__(scenario, worlds, threads, device)
        task, kind, keep = scenario.task, scenario.benchmark, self.device.keep
        if (
            kind is None
            or scenario.step != STEP
            or task.sectors
            or scenario.robot.drive != "holonomic"
        ):
            raise ScenarioError(
                f"{scenario.source}: a benchmark needs `step: 0.25`, a holonomic robot and "
                "`task: {sectors: 0}`; start from a copy of the shipped file"
            )
        self.ticks_per_step, self.tick_seconds = 1, scenario.step
        self.rules = CrowdNavRules(scenario, self.device, sensing=False)
        state = keep(self.rules.allocate(self.worlds))
        state.episodes["ticks_per_step"], state.episodes["tick_seconds"] = 1, STEP
        shape, people = state.robots.shape, state.humans.shape[1]
        self.policy_io = policy_io = PolicyIO(
            task, shape, scenario.step, True, state.layouts, bind=False, device=self.device
        )
        policy_io.sense(state.scans, policy_io.percepts.beams, np.zeros((*shape, people), TRACK))
        for name in BODY_FIELDS:
            policy_io.senses[name] = self.rules.settings.robots[name]
        policy_io.senses["max_acceleration"], policy_io.senses["tracking"] = (
            0.0,
            True,
        )  # 0 for no limit
        # The clock is read before the step, against a second less than the nominal limit.
        seconds = task.time_limit or _NOMINAL_SECONDS[kind]
        books = drivers.CrowdNavState(
            one_record(WEIGHTS, **task.reward.model_dump()),
            np.float32(task.look_ahead),  # type: ignore[arg-type]
            max(round((seconds - 1) / scenario.step), 0) + 1,
            policy_io.actions,
            policy_io.scores,
            np.zeros((self.worlds, people), SIGHTING),
            np.zeros(self.worlds, TALLY),
            np.zeros((self.worlds, AHEAD, people), np.bool_),
        )
        self.books, self.beliefs = keep((books, np.zeros((self.worlds, people), TRACK)))
        self.terms = UserTerms(task.terms, shape, people, scenario.step, self.threads, self.device)
        self._attach(state)
        self.seed(secrets.randbits(62))

    def _attach(self, state: State) -> None:
        super()._attach(state)
        policy_io, people = self.policy_io, state.humans.shape[1]
        self._workers = workers = self.device.workers(
            self.worlds, self.threads, weight=people // 2 + 1
        )
        self._desks = [
            drivers.CrowdNavScratch(
                allocate_scratch(state),
                allocate_percept_scratch(0, policy_io.task.people),
                np.zeros(people, HUMAN),
            )
            for _ in workers.ranges
        ]
        fixed = state, self.rules.settings, self.books, policy_io.percepts, policy_io.memory
        later = (
            self.device.zeros(self.worlds, np.uint8),
            policy_io.new_observations(),
            policy_io.new_outcomes(),
        )
        with compile_progress():
            self._advance = workers.bind(drivers.advance, self._desks, *fixed, later=later)
        self._orca: Callable[..., None] | None = None

    @property
    def sim(self) -> Worlds:
        """The worlds, to read, seed or draw."""
        return self

    @property
    def finished(self) -> Array:
        """Whether each robot's episode has ended."""
        return self.device.view(self.policy_io.scores["finished"])

    @property
    def tallies(self) -> Array:
        """Each world's intrusions and path length in CrowdNav++'s sense: see `intrusion.TALLY`."""
        return self.books.tallies

    def restart(self, chosen: NDArray[np.bool_], out: NDArray[np.float32]) -> None:
        """Start the next episode in the chosen worlds, and write their rows of `out`."""
        self._run(self.device.modes(chosen, RESTART, SKIP), out)

    def load_cases(
        self, worlds: Sequence[int], cases: Sequence[int], out: NDArray[np.float32]
    ) -> None:
        """Turn episodes that have just restarted into CrowdNav's numbered test cases."""
        if self.scenario.benchmark != "crowdnav" or self.state.humans.shape[1] != 5:
            raise UsageError("only `crowdnav` with its five people has numbered cases")
        modes, humans = np.full(self.worlds, SKIP, np.uint8), self.humans
        for world, case in zip(worlds, cases, strict=True):
            x, y = crowdnav_starts(case).T
            humans.x[world], humans.y[world], humans.goal_x[world], humans.goal_y[world] = (
                x,
                y,
                -x,
                -y,
            )
            humans.yaw[world] = humans.gaze[world] = np.arctan2(-y, -x)
            modes[world] = drivers.LOADED
        self._run(self.device.take(modes), out)

    def step(
        self, restarting: NDArray[np.bool_] | None = None
    ) -> tuple[NDArray[np.float32], Array]:
        """Follow the actions given to `policy_io.load_actions`; return observations and outcomes.

        The worlds marked as `restarting` start their next episode instead.
        """
        modes = self.device.full(self.worlds, STEPPING, np.uint8)
        if restarting is not None:
            modes[restarting] = RESTART
        out = self.policy_io.new_observations()
        return out, self.terms.add(self._run(modes, out), self.state.robots, self.state.humans)

    def orca_actions(self) -> Array:
        """Return what the benchmark's own ORCA robot would do. Call it once at every step."""
        policy_io, actions = (
            self.policy_io,
            self.device.zeros(self.policy_io.actions.shape, np.float32),
        )
        if self._orca is None:
            fixed = (
                self.rules.settings.kind,
                policy_io.senses,
                policy_io.percepts.tracks,
                policy_io.scores,
                self.beliefs,
            )
            scratches = [desk.scratch for desk in self._desks]
            with compile_progress():
                self._orca = self._workers.bind(steer_by_orca, scratches, *fixed, later=(actions,))
        self._orca(actions)
        return actions

    def _run(self, modes: Array, out: NDArray[np.float32]) -> Array:
        outcomes = self.policy_io.new_outcomes()
        self._advance(modes, out, outcomes)
        if self.device.any(self._faults):
            self.rules.check(self.state)
        return outcomes
