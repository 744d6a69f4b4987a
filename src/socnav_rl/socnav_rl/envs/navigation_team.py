"""Several robots in one crowd, for PettingZoo, which takes too long to import for one robot."""

from pathlib import Path
from typing import Any

from socnav_rl.envs.base import TaskSource, check_arguments
from socnav_rl.envs.navigation import HasLayout, navigation_task
from socnav_rl.envs.parallel import TaskParallelEnv
from socnav_rl.tasks.navigation.task import task_scenario
from socnav_sim import Scenario
from socnav_sim.device_choice import device_of


class SocNavParallelEnv(HasLayout, TaskParallelEnv):
    """Robots that each have `SocNav-v0`'s task, and see and block each other.

    ## Spaces
    Those of `SocNav-v0`, for each of `robot_0`, `robot_1` and so on. Other robots show in the scan.

    ## Reward
    Each robot's own, as in `SocNav-v0`.

    ## Start
    As in `SocNav-v0`. Each robot has its own goal, and draws its own body and sensors.

    ## End
    A robot that finishes leaves `agents`, brakes, and stands in the others' way until all have.

    ## Arguments
    Those of `SocNav-v0`, and `robots`, which replaces the scenario's count.

    >>> import socnav_rl
    >>> env = socnav_rl.parallel_env(scenario="office", robots=2)
    >>> observations, infos = env.reset(seed=0)
    >>> env.agents, observations["robot_1"].shape
    (['robot_0', 'robot_1'], (271,))
    """

    metadata = TaskParallelEnv.metadata | {"name": "socnav_v0"}

    def __init__(
        self,
        scenario: str | Path | Scenario = "office",
        robots: int | None = None,
        *,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        device_of(arguments.pop("device", "cpu")).require_cpu("parallel_env")
        check_arguments(arguments, task_scenario)
        task = navigation_task(1, 1, scenario=scenario, robots=robots, **arguments)
        super().__init__(task, render_mode, [f"robot_{i}" for i in range(task.agents)])


def parallel_env(
    *arguments: Any, task: TaskSource | None = None, **options: Any
) -> TaskParallelEnv:
    """Return a `SocNavParallelEnv`, or with `task` the PettingZoo environment of your own task."""
    if task is None:
        return SocNavParallelEnv(*arguments, **options)
    return TaskParallelEnv(task, *arguments, **options)
