"""Several robots in one crowd, as a PettingZoo parallel environment."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray
from pettingzoo import ParallelEnv

from socnav_rl.envs.arguments import check_arguments
from socnav_rl.envs.navigation import spaces
from socnav_rl.envs.navigation.common import TaskEnv
from socnav_rl.envs.rendering import RENDER_MODES
from socnav_rl.joint_action import check_names
from socnav_rl.tasks.choice import make_task
from socnav_rl.tasks.navigation.task import task_scenario
from socnav_sim import Scenario
from socnav_sim.device_choice import device_of
from socnav_sim.errors import UsageError

_ROBOT_STATE = ("x", "y", "vx", "vy", "yaw_rate", "radius", "goal_x", "goal_y")
_PERSON_STATE = ("active", "x", "y", "vx", "vy", "radius")


class SocNavParallelEnv(TaskEnv, ParallelEnv):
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

    # Robots finish at different steps, but always between whole rounds of actions.
    metadata = {"name": "socnav_v0", "render_modes": RENDER_MODES, "is_parallelizable": True}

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
        task = make_task(1, 1, scenario=scenario, robots=robots, **arguments)
        self._rows = {f"robot_{i}": i for i in range(task.scenario.robot.count)}
        self.possible_agents = list(self._rows)
        self.agents: list[str] = []
        self.observation_spaces = {
            name: spaces.observation_space(task.policy_io) for name in self._rows
        }
        self.action_spaces = {name: spaces.action_space(task.policy_io) for name in self._rows}
        self._finished = True
        self._begin(task, render_mode)
        self.state_space = Box(-np.inf, np.inf, self.state().shape, np.float32)

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def reset(
        self,
        seed: int | None = None,
        options: dict[str, Any] | None = None,  # noqa: ARG002
    ) -> tuple[dict[str, NDArray[np.float32]], dict[str, dict[str, Any]]]:
        if seed is not None:
            self.task.sim.seed(seed)
        self.agents = []  # and stays so, if the world cannot be built
        observations = dict(zip(self._rows, self._restart_alone(), strict=True))
        self.agents = list(self._rows)
        if self._viewer is not None:
            self._viewer.follow(began=True, ended=False)
        return observations, {name: self._reset_info(i) for name, i in self._rows.items()}

    def step(self, actions: dict[str, ArrayLike]) -> tuple[dict[str, Any], ...]:
        """Take an action for each of `agents`. Those of robots that have finished are ignored."""
        if not self.agents:
            raise UsageError("no episode is under way; call reset() first")
        self._load(actions)
        (observations,), (outcomes,) = self.task.step()
        rows = {name: self._rows[name] for name in self.agents}
        finished = self.task.finished[0].tolist()
        self.agents = [name for name, i in rows.items() if not finished[i]]
        self._finished = not self.agents
        if self._viewer is not None:
            self._viewer.follow(began=False, ended=self._finished)
        columns = [outcomes[key].tolist() for key in ("reward", "terminated", "timeout")]
        return (
            *({name: column[i] for name, i in rows.items()} for column in (observations, *columns)),
            {name: spaces.info_of(outcomes[i]) for name, i in rows.items()},
        )

    def state(self) -> NDArray[np.float32]:
        """Return the truth, in the world's frame, for a central critic.

        For each robot: x, y, vx, vy, yaw rate, radius, goal x and y, the cosine and sine of its
        yaw, and whether it has finished. For each person: present, x, y, vx, vy and radius. Last,
        the seconds since the episode began.
        """
        sim = self.task.sim
        robots, humans = sim.state.robots[0], sim.state.humans[0]
        own = [robots[name] for name in _ROBOT_STATE]
        own += [np.cos(robots["yaw"]), np.sin(robots["yaw"]), self.task.finished[0]]
        people = np.array([humans[name] for name in _PERSON_STATE]) * humans["active"]
        return np.concatenate([np.ravel(own, "F"), people.ravel("F"), sim.time], dtype=np.float32)

    def _load(self, actions: dict[str, ArrayLike]) -> None:
        check_names(actions, self.agents, self._rows)
        policy_io = self.task.policy_io
        batch = np.zeros_like(policy_io.actions[0])
        for name in self.agents:
            if (shape := np.shape(actions[name])) != batch.shape[1:]:
                raise UsageError(f"action of {name}: expected shape {batch.shape[1:]}, got {shape}")
            batch[self._rows[name]] = actions[name]
        policy_io.load_actions(batch, batch.shape)
