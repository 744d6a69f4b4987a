"""Learning, evaluating and deploying policies for robots among people.

Importing this package registers its environments with Gymnasium.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from socnav_rl.envs.navigation.parallel import SocNavParallelEnv as parallel_env  # noqa: N813
    from socnav_rl.policies.runner import load_policy
    from socnav_rl.recordings import load_recordings

__all__ = ["load_policy", "load_recordings", "parallel_env"]

# With no wrappers, `gym.make` returns the environment itself, so SocNavGym's own methods, such as
# `set_padded_observations`, can be called on it. It checks its actions, and starts out reset.
gymnasium.register(
    "SocNavGym-v1",
    entry_point="socnav_rl.socnavgym.single:SocNavGymEnv",
    vector_entry_point="socnav_rl.socnavgym.vector:SocNavGymVectorEnv",
    order_enforce=False,
    disable_env_checker=True,
)
gymnasium.register(
    "SocNav-v0",
    entry_point="socnav_rl.envs.navigation.single:SocNavEnv",
    vector_entry_point="socnav_rl.envs.navigation.vector:SocNavVectorEnv",
    order_enforce=False,
    disable_env_checker=True,
)
gymnasium.register(
    "SocNavRos-v0",
    entry_point="socnav_rl.ros.bridge.env:SocNavRosEnv",
    order_enforce=False,
    disable_env_checker=True,
)

# Numba, pydantic and PettingZoo take a second to import, which registering must not pay.
_HOMES = {
    "load_policy": "socnav_rl.policies.runner:load_policy",
    "load_recordings": "socnav_rl.recordings:load_recordings",
    "parallel_env": "socnav_rl.envs.navigation.parallel:SocNavParallelEnv",
    "peekaboo": "socnav_rl.peekaboo",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(_HOMES[name])
