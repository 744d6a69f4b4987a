"""Which task runs a scenario of `SocNav-v0`."""

from typing import Any, TypeAlias

from socnav_rl.tasks.crowdnav.task import CrowdNavTask
from socnav_rl.tasks.navigation.task import NavigationTask, task_scenario
from socnav_sim.compute.devices import CPU, Device

Task: TypeAlias = NavigationTask | CrowdNavTask


def make_task(
    worlds: int = 1,
    threads: int | None = None,
    device: str | Device = CPU,
    **arguments: Any,
) -> Task:
    """Return the task for the arguments of `task_scenario`: a benchmark keeps its own rules."""
    scenario = task_scenario(**arguments)
    if scenario.benchmark:
        return CrowdNavTask(scenario, worlds, threads, device)
    return NavigationTask(worlds, threads, device, scenario=scenario)
