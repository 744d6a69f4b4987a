"""Which task runs a scenario of `SocNav-v0`."""

from typing import Any, TypeAlias

from socnav_rl.tasks.crowdnav.batch import BenchmarkTask
from socnav_rl.tasks.navigation.batch import NavigationTask, task_scenario

Task: TypeAlias = NavigationTask | BenchmarkTask


def make_task(
    worlds: int = 1, threads: int | None = None, redraw: bool = False, **arguments: Any
) -> Task:
    """Return the task for the arguments of `task_scenario`: a benchmark keeps its own rules."""
    scenario = task_scenario(**arguments)
    if scenario.benchmark:
        return BenchmarkTask(scenario, worlds, threads)
    return NavigationTask(worlds, threads, redraw, scenario=scenario)
