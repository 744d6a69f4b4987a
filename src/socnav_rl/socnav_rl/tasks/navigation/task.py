"""`SocNav-v0` on the simulator: the robot's own task."""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socnav_rl.tasks.base import EpisodeMetrics, Mask, Step
from socnav_rl.tasks.card import Card
from socnav_rl.tasks.modes import RESTART, SKIP, STEP
from socnav_rl.tasks.motion_metrics import MotionMetrics
from socnav_rl.tasks.navigation.interface import NavigationCard, NavigationInterface, NavigationStep
from socnav_rl.tasks.navigation.percept import BODY_FIELDS
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_rl.tasks.navigation.reward import TERMS
from socnav_rl.tasks.navigation.terms import UserTerms
from socnav_rl.tasks.simulation import SimulationTask, limits_of
from socnav_sim import Scenario, Simulation, load_scenario
from socnav_sim.compute.devices import CPU, Device
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError
from socnav_sim.scenario.loading import changed
from socnav_sim.scenario.sections.robot import LIDAR_FLAWS
from socnav_sim.worlds import Worlds

# The fields of ROBOT that randomisation draws, and that a reset's `info["drawn"]` reports.
_DRAWN = (
    *BODY_FIELDS,
    *("lidar_range", "lidar_noise", "blind_centre", "blind_width", "sees_legs", "sees_table_legs"),
    *("lidar_period", *(f"lidar_{name}" for name in LIDAR_FLAWS), "localisation_error"),
    *("tracker_range", "tracker_noise", "tracker_miss_rate", "tracker_ghost_rate"),
)
_ROBOT_STATE = ("x", "y", "vx", "vy", "yaw_rate", "radius", "goal_x", "goal_y")
_PERSON_STATE = ("active", "x", "y", "vx", "vy", "radius")


def task_scenario(
    scenario: str | Path | Scenario = "office",
    humans: int | None = None,
    robot: str | Path | None = None,
    robots: int | None = None,
    randomise: bool | None = None,
    reward: Mapping[str, float] | None = None,
    time_limit: float | None = None,
    map: str | Path | None = None,  # noqa: A002
) -> Scenario:
    """Return the scenario that the task's arguments describe. It is randomised unless told not."""
    scenario = load_scenario(scenario, humans, robot, robots, randomise, map)
    if scenario.randomised_by_default:
        scenario = load_scenario(scenario, randomise=True)
    if reward is not None:
        if not isinstance(reward, Mapping):
            raise UsageError(
                f"reward: expected weights by term, such as {{'time': -1}}, got {reward!r}; "
                "a function of your own goes in the scenario's task.terms"
            )
        scenario = changed(scenario, "task", **scenario.task.reweighted(reward))
    if time_limit is not None:
        scenario = changed(scenario, "task", time_limit=time_limit)
    return scenario


class GoalReachingTask(NavigationInterface, SimulationTask):
    """What the robot's own task and the CrowdNav benchmarks share.

    A robot that has finished stands still, with no reward, until its world is reset.
    """

    social_rewards = tuple(
        f"reward_{term}" for term in ("personal_space", "intrusion", "in_the_way", "groups")
    )

    def __init__(self, sim: Worlds, policy_io: PolicyIO) -> None:
        SimulationTask.__init__(self, sim)
        holonomic, state = self.scenario.robot.drive == "holonomic", sim.state
        NavigationInterface.__init__(self, policy_io, holonomic, self.period)
        sizes = state.robots.shape, state.humans.shape[1], self.period
        self.terms = UserTerms(self.scenario.task.terms, *sizes, self.threads, self.device)
        self.observations = policy_io.new_observations()  # the latest, as (worlds, robots, size)

    def simulate(self, restarting: Mask | None) -> None:
        """Follow the loaded actions, and then restart some worlds, unless `advance` does that."""

    @abstractmethod
    def advance(self, modes: Array) -> Array:
        """Step or restart each world as its mode says, and write its rows of `observations`.

        Returns the OUTCOME records, of shape (worlds, robots).
        """

    @property
    def finished(self) -> Array:
        """Whether each robot's episode has ended, as (worlds, robots)."""
        return self.device.view(self.policy_io.episodes["finished"])

    def check_actions(self, actions: ArrayLike, axes: tuple[int, ...]) -> Array:
        return self.policy_io.check_actions(actions, axes)

    def reset(self, mask: Mask) -> Array:
        self.advance(self.device.modes(mask, RESTART, SKIP))
        return self.observations.reshape(self.rows, -1)

    def step(self, actions: Array, mask: Mask | None = None) -> NavigationStep:
        self.policy_io.load_actions(actions)
        modes = self.device.full(self.worlds, STEP, np.uint8)
        if mask is not None and self.device.any(mask):
            modes[mask] = RESTART
        else:
            mask = None
        self.simulate(mask)
        self.observations, state = self.policy_io.new_observations(), self.sim.state
        outcomes = self.terms.add(self.advance(modes), state.robots, state.humans)
        return NavigationStep(self.observations.reshape(self.rows, -1), outcomes.reshape(-1))

    def step_and_reset(self, actions: Array, mask: Mask) -> NavigationStep:
        return self.step(actions, mask)

    def reset_info(self) -> dict[str, Any]:
        """Return the body and the sensors that were drawn for each robot."""
        device = self.device
        robots = device.view(self.sim.state.robots).reshape(-1)
        delay = device.copy(robots["delay_ticks"], np.float64) * self.sim.tick_seconds
        return {"drawn": {name: device.copy(robots[name]) for name in _DRAWN} | {"delay": delay}}

    def global_state(self) -> NDArray[np.float32]:
        """Return the true state of each world, in its own frame.

        For each robot: x, y, vx, vy, yaw rate, radius, goal x and y, the cosine and sine of its
        yaw, and whether it has finished. For each person: present, x, y, vx, vy and radius. Last,
        the seconds since the episode began.
        """
        robots, humans = self.sim.state.robots, self.sim.state.humans
        own = [robots[name] for name in _ROBOT_STATE]
        own += [np.cos(robots["yaw"]), np.sin(robots["yaw"]), self.policy_io.episodes["finished"]]
        people = [humans[name] * humans["active"] for name in _PERSON_STATE]
        parts = [np.stack(columns, axis=2).reshape(self.worlds, -1) for columns in (own, people)]
        return np.concatenate([*parts, self.sim.time[:, None]], axis=1, dtype=np.float32)

    def card(self) -> NavigationCard:
        more = {"benchmark": self.scenario.benchmark, "limits": limits_of(self.scenario)}
        return super().card().model_copy(update=more)

    @classmethod
    def reward_terms(cls, **options: Any) -> Collection[str]:
        return [*TERMS, *options["scenario"].task.terms]

    def options_for(self, card: Card) -> dict[str, Any]:
        """Show a policy the sectors, people and look-ahead that it was trained with."""
        scenario = self.scenario
        if not isinstance(card, NavigationCard) or bool(card.benchmark) != bool(scenario.benchmark):
            return {}
        shown = card.settings.model_dump(include={"sectors", "people", "look_ahead"})
        if (settings := scenario.task.model_copy(update=shown)) == scenario.task:
            return {}
        return {"scenario": scenario.model_copy(update={"task": settings})}


class NavigationTask(GoalReachingTask):
    """Robots that reach goals among people, using only their sensors, behind the limiter.

    `arguments` are those of `task_scenario`.
    """

    # In a smaller shard, over a sixth of each step is Python code, which holds the GIL.
    worlds_per_shard = 32

    def __init__(
        self,
        worlds: int = 1,
        threads: int | None = None,
        device: str | Device = CPU,
        **arguments: Any,
    ) -> None:
        scenario = task_scenario(**arguments)
        sim = Simulation(scenario, worlds, device=device, threads=threads)
        state = sim.state
        policy_io = PolicyIO(
            scenario.task,
            state.robots.shape,
            scenario.step,
            scenario.robot.drive == "holonomic",
            state.layouts,
            sim.workers,
            device=sim.device,
            most_beams=state.scans.shape[2],
        )
        policy_io.set_sensors(np.zeros(state.scans.shape, np.float32), sim.beams, state.tracks)
        policy_io.ego_states["laser_x"], policy_io.ego_states["laser_y"] = scenario.lidar.position
        super().__init__(sim, policy_io)

    def reset(self, mask: Mask) -> Array:
        self.sim.restart(mask)
        return super().reset(mask)

    def simulate(self, restarting: Mask | None) -> None:
        self.sim.step(self.policy_io.limit())
        if restarting is not None:
            self.sim.restart(restarting)

    def advance(self, modes: Array) -> Array:
        policy_io, state = self.policy_io, self.sim.state
        policy_io.read_robots(state.robots, self.sim.tick_seconds, modes)
        policy_io.clean(state.robots, state.scans, modes)
        policy_io.observe(modes, self.observations)
        return policy_io.score(state.robots, state.humans, modes)

    def metrics(self) -> "NavigationMetrics":
        return NavigationMetrics(self)

    def describe(self) -> dict[str, Any]:
        record = super().describe() | {"numbered_cases": False}
        if (config := self.scenario.socnavgym) is not None:
            record["definition"] = config.model_dump(mode="json")
        return record


class NavigationMetrics(EpisodeMetrics):
    """Adds how each episode ended, and the robot's motion among the people."""

    def __init__(self, task: GoalReachingTask) -> None:
        super().__init__(task)
        self._task, self._motion = task, MotionMetrics(self.shape, task.threads)
        self._endings = np.zeros(task.rows, task.terms.outcome)
        self._courtesy = np.zeros((2, task.rows))  # the time that people have lost, and their stops

    def begin(self, mask: Mask) -> None:
        super().begin(mask)
        self._motion.begin(mask)
        self._sample(np.repeat(mask, self._task.agents), RESTART)

    def update(self, step: Step, active: NDArray[np.bool_], ended: NDArray[np.bool_]) -> None:
        assert isinstance(step, NavigationStep)
        super().update(step, active, ended)
        self._endings[ended] = step.outcomes[ended]
        for totals, field in zip(self._courtesy, ("human_delay", "human_stops"), strict=True):
            np.copyto(
                self.by_world(totals),
                self._task.sim.state.robots[field],
                where=self.by_world(ended),
            )
        self._sample(self.moved(active, ended), STEP)

    def moved(self, active: NDArray[np.bool_], ended: NDArray[np.bool_]) -> NDArray[np.bool_]:  # noqa: ARG002
        """Return the rows whose latest move belongs to their episode."""
        return active

    def read(self, worlds: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        metrics = self._motion.summary(worlds, self.by_world(self._endings)[worlds])
        metrics["return"] = self.by_world(self.returns)[worlds]
        if self._task.sim.scenario.has_natural_crowd:
            delay, stops = (self.by_world(totals)[worlds] for totals in self._courtesy)
            metrics |= {"human_delay": delay, "human_stops": stops}
        if self._task.agents > 1:
            metrics["team_time"] = metrics["navigation_time"].max(axis=1, keepdims=True)
        if self._task.scenario.robot.follow is not None:  # its goal moves
            del metrics["spl"], metrics["progress_failures"]
        return metrics

    def _sample(self, rows: NDArray[np.bool_], mode: int) -> None:
        policy_io, state = self._task.policy_io, self._task.sim.state
        modes = np.where(self.by_world(rows), np.uint8(mode), np.uint8(SKIP))
        times = policy_io.episodes["steps"] * self.period
        remaining = policy_io.ego_states["remaining"]
        self._motion.sample(modes, times, remaining, state.robots, state.humans, state.layouts)
