"""A compiled simulator of robots among people."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from socnav_sim.errors import PlacementError, ScenarioError, SocNavError

if TYPE_CHECKING:
    from socnav_sim.scenario import Scenario, load_scenario
    from socnav_sim.simulation import Simulation

__all__ = [
    "PlacementError",
    "Scenario",
    "ScenarioError",
    "Simulation",
    "SocNavError",
    "load_scenario",
]

# Numba and pydantic take half a second to import, so they are loaded on first use.
_MODULES = {"Scenario": "scenario", "load_scenario": "scenario", "Simulation": "simulation"}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
