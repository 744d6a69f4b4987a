"""The environment, under SocNavGym's name."""

from socnav_rl.socnavgym.compat.reward_api import EntityObs
from socnav_rl.socnavgym.envs import SocNavGymEnv as SocNavEnv_v1

__all__ = ["EntityObs", "SocNavEnv_v1"]
