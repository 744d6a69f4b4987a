"""`SocNav-v0`, one world at a time."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from socnav_rl.envs.arguments import check_arguments
from socnav_rl.envs.navigation import spaces
from socnav_rl.envs.navigation.common import TaskEnv, one_robot_task
from socnav_rl.envs.rendering import RENDER_MODES
from socnav_sim import Scenario
from socnav_sim.errors import UsageError


class SocNavEnv(TaskEnv, gym.Env[Any, Any]):
    """A robot finds its way among people, knowing only what a real one could.

    ## Spaces
    The action is forward speed, leftward speed if the robot is holonomic, and yaw rate, each as a
    share of the robot's limit, from -1 to 1. It passes the limiter before it reaches the wheels.
    The observation is one flat vector, whose parts `layout` lists.

    ## Reward
    The sum of progress, arrival, contact, personal space, groups, smoothness and time, each of
    which `info` has as `reward_<term>`.

    ## Start
    The scenario builds a world, and a robot and sensors are drawn: see `info["drawn"]`.

    ## End
    Terminated at the goal or on any contact; truncated at the time limit.

    ## Arguments
    `scenario` is a name, a YAML file or a `Scenario`. The rest replace its settings: `map` is a ROS
    map's file, `humans` a count, `robot` a preset's name or file, `randomise=False` keeps the robot
    as described, `reward` gives weights by term, and `time_limit` is in seconds. `render_mode` is
    `human` or `rgb_array`.

    >>> import gymnasium as gym, socnav_rl
    >>> env = gym.make("SocNav-v0", scenario="office")
    >>> env.reset(seed=0)[0].shape, env.layout
    ((271,), {'own': (12,), 'way': (7,), 'scan': (3, 64), 'people': (10, 6)})
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10}

    def __init__(
        self,
        scenario: str | Path | Scenario = "office",
        *,
        map: str | Path | None = None,  # noqa: A002
        humans: int | None = None,
        robot: str | Path | None = None,
        randomise: bool | None = None,
        reward: Mapping[str, float] | None = None,
        time_limit: float | None = None,
        render_mode: str | None = None,
        **unknown: Any,
    ) -> None:
        check_arguments(unknown, SocNavEnv.__init__)
        task = one_robot_task(
            1,
            1,
            scenario=scenario,
            map=map,
            humans=humans,
            robot=robot,
            randomise=randomise,
            reward=reward,
            time_limit=time_limit,
        )
        self.action_space = spaces.action_space(task.policy_io)
        self.observation_space = spaces.observation_space(task.policy_io)
        self._action_shape = task.policy_io.actions.shape[2:]
        self._begin(task, render_mode)
        self._restart_alone()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        super().reset(seed=seed, options=options)
        if seed is not None:
            self.task.sim.seed(seed)
        observation = self._restart_alone()[0]
        if self._viewer is not None:
            self._viewer.follow(began=True, ended=False)
        return observation, self._reset_info(0)

    def step(
        self, action: ArrayLike
    ) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        if self._finished:
            raise UsageError("the episode has ended; call reset() before step()")
        self.task.policy_io.load_actions(action, self._action_shape)
        observations, outcomes = self.task.step()
        outcome = outcomes[0, 0]
        info, terminated = spaces.info_of(outcome), bool(outcome["terminated"])
        self._finished = terminated or info["timeout"]
        if self._viewer is not None:
            self._viewer.follow(began=False, ended=self._finished)
        return observations[0, 0], float(outcome["reward"]), terminated, info["timeout"], info
