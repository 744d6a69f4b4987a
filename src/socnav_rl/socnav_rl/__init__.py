"""Learning, evaluating and deploying policies for robots among people.

Importing this package registers its environments with Gymnasium.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from socnav_rl.envs.navigation_team import parallel_env
    from socnav_rl.policies.base import Policy, PolicyError
    from socnav_rl.policies.choice import load_policy
    from socnav_rl.recordings import load_recordings
    from socnav_rl.tasks.base import Step, Task
    from socnav_rl.tasks.simulation import SimulationTask

__all__ = [
    "Policy",
    "PolicyError",
    "SimulationTask",
    "Step",
    "Task",
    "load_policy",
    "load_recordings",
    "parallel_env",
    "register",
]


def register(env_id: str, task: "type[Task] | str") -> None:
    """Give a task of your own, or `FILE.py:NAME` of one, a Gymnasium id, single and batched."""
    _register(env_id, "envs.single:TaskEnv", "envs.vector:TaskVectorEnv", task=task)


def _register(env_id: str, single: str, vector: str | None = None, **arguments: Any) -> None:
    # With no wrappers, `gym.make` returns the environment itself, so that methods such as
    # `set_padded_observations` can be called on it. It checks its actions, and starts out reset.
    gymnasium.register(
        env_id,
        entry_point=f"socnav_rl.{single}",
        vector_entry_point=vector and f"socnav_rl.{vector}",
        order_enforce=False,
        disable_env_checker=True,
        kwargs=arguments,
    )


_register("SocNavGym-v1", "socnavgym.envs:SocNavGymEnv", "socnavgym.envs:SocNavGymVectorEnv")
_register("SocNav-v0", "envs.navigation:SocNavEnv", "envs.navigation:SocNavVectorEnv")
_register("SocNavRos-v0", "ros.bridge.env:SocNavRosEnv")

# Numba, pydantic and PettingZoo take a second to import, which registering must not pay.
_HOMES = {
    "Policy": "socnav_rl.policies.base:Policy",
    "PolicyError": "socnav_rl.policies.base:PolicyError",
    "SimulationTask": "socnav_rl.tasks.simulation:SimulationTask",
    "Step": "socnav_rl.tasks.base:Step",
    "Task": "socnav_rl.tasks.base:Task",
    "load_policy": "socnav_rl.policies.choice:load_policy",
    "load_recordings": "socnav_rl.recordings:load_recordings",
    "parallel_env": "socnav_rl.envs.navigation_team:parallel_env",
    "peekaboo": "socnav_rl.peekaboo",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(_HOMES[name])
