"""Peekaboo for reinforcement learning: one game for PettingZoo, or thousands at once."""

from importlib import metadata
from pathlib import Path
from typing import Any

from pettingzoo import ParallelEnv

from socnav_rl.peekaboo.envs import PeekabooEnv, PeekabooVectorEnv
from socnav_rl.peekaboo.scripted import ScriptedTeam
from socnav_sim.errors import SocNavError, UsageError
from socnav_sim.peekaboo import Settings

__all__ = [
    "PeekabooEnv",
    "PeekabooVectorEnv",
    "ScriptedTeam",
    "build_path",
    "parallel_env",
    "vector_env",
]

vector_env = PeekabooVectorEnv


def parallel_env(*arguments: Any, executable: Any = None, **options: Any) -> ParallelEnv:
    """Return a `PeekabooEnv`, or with `executable` a `socnav_rl.mlagents.parallel.BuildEnv`."""
    if executable is None:
        return PeekabooEnv(*arguments, **options)
    if arguments or "map" in options:
        raise UsageError("map: a build has its own; give SocNav's `arguments=['--map', NAME]`")
    if settings := sorted(options.keys() & Settings.model_fields.keys()):
        raise UsageError(
            f"{settings[0]}: a build has its own; give SocNav's `arguments=['--settings', JSON]`"
        )
    from socnav_rl.mlagents.parallel import BuildEnv

    return BuildEnv(executable, **options)


def build_path() -> str:
    """Return the program that plays Peekaboo for `UnityEnvironment(file_name=...)`."""
    for distribution in metadata.distributions(name="socnav"):
        for file in distribution.files or ():
            if file.stem == "socnav-peekaboo-build":
                return str(Path(file.locate()).resolve())
    raise SocNavError("socnav-peekaboo-build is missing; run `make setup` in the SocNav checkout")
