"""The wrappers, under SocNavGym's import path."""

from socnav_rl.socnavgym.compat.wrappers import (
    DiscreteActions,
    NoisyObservations,
    PartialObservations,
    WorldFrameObservations,
)

__all__ = ["DiscreteActions", "NoisyObservations", "PartialObservations", "WorldFrameObservations"]
