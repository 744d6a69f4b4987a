"""`SocNavRos-v0`. This module imports no ROS, because it may first have to supply it."""

from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from socnav_rl.tasks.modes import RESTART, STEP
from socnav_rl.tasks.navigation.interface import NavigationInterface, NavigationStep
from socnav_sim.errors import UsageError
from socnav_sim.files.documents import validate
from socnav_sim.scenario import load_scenario
from socnav_sim.scenario.sections.task import TaskSettings

_FIXED = (
    *("holonomic", "goal_radius", "lidar_min_range", "lidar_clockwise", "lidar_first_beam"),
    "delay_ticks",  # given in seconds instead
)
_RESTARTING, _STEPPING = np.array([RESTART], np.uint8), np.array([STEP], np.uint8)


class SocNavRosEnv(gym.Env[Any, Any]):
    """`SocNav-v0` over a ROS graph, of which it knows only topics, TF and services.

    ## Spaces
    Those of `SocNav-v0`. With `config`, those of `SocNavGym-v1`.

    ## Reward
    That of the same task.

    ## Start
    SocNav's simulator is reset. Anything else starts where it stands, after `reset_hook`.

    ## End
    Terminated at the goal or on contact; truncated at the time limit. The robot is then stopped.

    ## Arguments
    `scenario`, `humans`, `robot`, `randomise`, `reward` and `time_limit` are `SocNav-v0`'s, but
    a scenario or robot that is not named stays as the simulator has it, and so does
    `randomise="keep"`. `config` is a SocNavGym config, whose task is then served instead.

    `lockstep=False` runs in real time, on `cmd_vel`. `reset_hook(seed)` is then called at each
    reset, and may return a goal. `namespace` and `remap` say where the topics are. `timeout` is the
    seconds after which silence is a `GraphError`. Only `network=True` reaches other machines.
    """

    metadata = {"render_modes": []}

    def __new__(cls, *_: Any, config: str | Path | None = None, **arguments: Any) -> Any:
        for supply in entry_points(group="socnav.runtime"):
            supply.load()()
        if config is None:
            return super().__new__(cls)
        from socnav_rl.ros.bridge.socnavgym import SocNavGymRosEnv

        return SocNavGymRosEnv(config, **arguments)

    def __init__(
        self,
        scenario: str | Path | None = None,
        *,
        humans: int | None = None,
        robot: str | Path | None = None,
        randomise: bool | Literal["keep"] | None = None,
        reward: Mapping[str, float] | None = None,
        time_limit: float | None = None,
        config: None = None,  # noqa: ARG002
        render_mode: str | None = None,  # noqa: ARG002 - `gym.make` has warned that there is none
        **graph: Any,
    ) -> None:
        from socnav_rl.ros.bridge.bridge import Bridge
        from socnav_rl.ros.bridge.plant import ResetRequest
        from socnav_rl.ros.bridge.task import BridgeTerms, PerceptFeed, task_of

        self._finished = True
        self.bridge = Bridge(ResetRequest(scenario, humans, robot, randomise), **graph)
        with self.bridge.closing_on_error():
            self._profile = profile = self.bridge.plant.profile
            offered = _with_own_terms(task_of(profile), scenario)
            fields = offered.model_dump() | offered.reweighted(reward or {})
            fields |= {} if time_limit is None else {"time_limit": time_limit}
            task = validate(TaskSettings, fields, "task")
            self._feed = PerceptFeed(task, profile)
            self._terms = BridgeTerms(task.terms, (1, 1), 0, profile.step)
        self.policy_io, self.period = self._feed.policy_io, profile.step
        self.layout = self.policy_io.layout
        self.task = NavigationInterface(self.policy_io, profile.holonomic, profile.step)
        self.action_space = self.task.action_space
        self.observation_space = self.task.observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """Start an episode. In real time, `options` may have a `goal`: (x, y) or (x, y, frame)."""
        from socnav_sim.ros.messages.conversions import PROFILE_FIELDS

        super().reset(seed=seed, options=options)
        self._finished = True
        with self.bridge as plant:
            snapshot = plant.reset(seed, (options or {}).get("goal"))
            for name in ("holonomic", "step", "task"):
                if getattr(snapshot.profile, name) != getattr(self._profile, name):
                    raise UsageError(
                        f"the simulator's `{name}` has changed; make a new environment"
                    )
            observation, _ = self._observe(snapshot, _RESTARTING)
            self.bridge.reports.began(observation)
        self._finished = False
        drawn = {
            name: getattr(snapshot.profile, name) for name in PROFILE_FIELDS if name not in _FIXED
        }
        delay = snapshot.profile.delay_ticks * snapshot.profile.tick
        return observation, {"drawn": drawn | {"delay": delay}}

    def step(
        self, action: ArrayLike
    ) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        policy_io, reports = self.policy_io, self.bridge.reports
        with self.bridge as plant:
            if self._finished:
                raise UsageError("no episode is running; call reset() before step()")
            policy_io.load_actions(policy_io.check_actions(action, ()))
            self._finished = True  # and stays so, if the graph fails
            # The limiter must not use an old scan.
            if (snapshot := plant.current_snapshot()) is not None:
                self._feed.fill(snapshot, _STEPPING)
            if plant.halted():
                policy_io.ego_states["sent"] = 0
            forward, leftward, yaw_rate = policy_io.limit()[0, 0].tolist()
            snapshot = plant.step((forward, leftward, yaw_rate), self.period)
            observation, step = self._observe(snapshot, _STEPPING)
            reward, terminated, truncated, info = step.of_agent(0)
            self._finished = terminated or truncated
            reports.stepped(observation, reward)
            if self._finished:
                plant.finish()
                reports.ended(snapshot.stamp, info["is_success"], truncated)
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        """Stop the robot, and leave the graph."""
        self.bridge.close()

    def _observe(self, snapshot: Any, modes: NDArray[np.uint8]) -> tuple[NDArray[np.float32], Any]:
        """Return the observation and the scored step of a `SensorSnapshot`."""
        self.observations = self._feed.observe(snapshot, modes)
        observation, frame = self.observations[0], snapshot.site.frame
        # Draw in the obstacles' frame if it is known, or a lagging RViz would turn the markers.
        around = (frame, snapshot.robots) if frame else (snapshot.base, None)
        self.bridge.reports.observations.draw(observation, self.layout, *around)
        bodies = snapshot.robots, snapshot.humans[None]
        outcomes = self._terms.add(self.policy_io.score(*bodies, modes), *bodies)
        return observation, NavigationStep(self.observations, outcomes[0])


def _with_own_terms(offered: TaskSettings, scenario: str | Path | None) -> TaskSettings:
    """A message must not choose the code that runs here, so terms are read from the scenario."""
    if not offered.terms:
        return offered
    own = load_scenario(scenario).task.terms if scenario else {}
    if own.keys() != offered.terms.keys():
        raise UsageError(
            f"the simulator's scenario adds the reward terms {', '.join(offered.terms)}; "
            "to let the bridge run their files, give it that scenario too"
        )
    return offered.model_copy(update={"terms": own})
