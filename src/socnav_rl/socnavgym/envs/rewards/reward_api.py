"""The base of reward files, under SocNavGym's longer import path."""

from socnav_rl.socnavgym.compat.reward_api import RewardAPI

__all__ = ["RewardAPI"]
