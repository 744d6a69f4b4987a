"""`SocNav-v0`, the robot's own task, for Gymnasium and PettingZoo."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gymnasium.vector import AutoresetMode

from socnav_rl.envs.base import check_arguments
from socnav_rl.envs.single import TaskEnv
from socnav_rl.envs.vector import TaskVectorEnv, check_num_envs
from socnav_rl.tasks.navigation.task import task_scenario
from socnav_rl.tasks.registry import NAVIGATION, choose_task
from socnav_sim import Scenario
from socnav_sim.compute.devices import Device


class HasLayout:
    """An environment whose observation is one flat vector with named parts."""

    task: Any

    @property
    def layout(self) -> dict[str, tuple[int, ...]]:
        """The shape of each part of the observation, in order."""
        layout: dict[str, tuple[int, ...]] = self.task.policy_io.layout
        return layout


def navigation_task(
    worlds: int = 1, threads: int | None = None, device: str | Device = "cpu", **arguments: Any
) -> Any:
    """Return the task for the arguments of `task_scenario`. A benchmark keeps its own rules."""
    return choose_task(NAVIGATION, task_scenario(**arguments), training=True)(
        worlds, threads, device
    )


class SocNavEnv(HasLayout, TaskEnv):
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
        scenario = task_scenario(scenario, humans, robot, None, randomise, reward, time_limit, map)
        super().__init__(navigation_task(1, 1, scenario=scenario), render_mode)


class SocNavVectorEnv(HasLayout, TaskVectorEnv):
    """Many worlds of `SocNavEnv` in one call, spread over `threads` (by default, every core).

    It takes the same arguments. With `reset(seed=s)`, world i is the single environment with seed
    `s + i`. No array that it returns is ever written to again. With `device="cuda"`, they
    are torch tensors on the GPU.

    >>> import gymnasium as gym, socnav_rl
    >>> envs = gym.make_vec("SocNav-v0", num_envs=64, scenario="office")
    >>> envs.reset(seed=0)[0].shape
    (64, 271)
    """

    def __init__(
        self,
        num_envs: int,
        *,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        device: str | Device = "cpu",
        **arguments: Any,
    ) -> None:
        check_arguments(arguments, SocNavEnv.__init__, SocNavVectorEnv.__init__)
        task = navigation_task(check_num_envs(num_envs), threads, device, **arguments)
        super().__init__(num_envs, task, render_mode, autoreset_mode)
