"""What the single, the vector and the PettingZoo environment share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from socnav_rl.envs.rendering import Rendering
from socnav_rl.tasks.choice import Task, make_task
from socnav_rl.tasks.navigation.percept import BODY_FIELDS
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError

PICTURE_SIZE = (960, 720)

_DRAWN = (
    *BODY_FIELDS,
    "lidar_range",
    "lidar_noise",
    "blind_centre",
    "blind_width",
    "sees_legs",
    "sees_table_legs",
    "tracker_range",
    "tracker_noise",
    "tracker_miss_rate",
    "tracker_ghost_rate",
)


class TaskEnv(Rendering):
    """An environment over a task."""

    task: Task

    @property
    def layout(self) -> dict[str, tuple[int, ...]]:
        """The shape of each part of the observation, in order."""
        return self.task.policy_io.layout

    def _begin(self, task: Task, render_mode: str | None) -> None:
        self.task, step = task, task.scenario.step
        self._prepare_rendering(render_mode, task.sim, PICTURE_SIZE, step, 1 / step)
        if render_mode == "human":
            self._view()

    def _restart_alone(self) -> NDArray[np.float32]:
        """Start the next episode of a task with one world, and return its robots' observations."""
        observations = self.task.policy_io.new_observations()
        self._finished = True  # and stays so, if the world cannot be built
        self.task.restart(np.ones(1, np.bool_), observations)
        self._finished = False
        return np.asarray(observations[0])

    def _drawn(self) -> dict[str, Array]:
        """Return the body and sensors of this episode's robots, each as (worlds, robots)."""
        robots = (device := self.task.device).view(self.task.sim.state.robots)
        delay = device.copy(robots["delay_ticks"], np.float64) * self.task.sim.tick_seconds
        return {name: device.copy(robots[name]) for name in _DRAWN} | {"delay": delay}

    def _reset_info(self, robot: int) -> dict[str, Any]:
        return {"drawn": {name: array.item(0, robot) for name, array in self._drawn().items()}}


def one_robot_task(worlds: int, threads: int | None, **arguments: Any) -> Task:
    """Return the task for Gymnasium, which has one agent."""
    task = make_task(worlds, threads, **arguments)
    if (count := task.scenario.robot.count) > 1:
        raise UsageError(
            f"{task.scenario.source}: SocNav-v0 drives one robot, not {count}; "
            "use socnav_rl.parallel_env"
        )
    return task
