"""Refusing the keyword arguments that an environment does not take."""

import inspect
from collections.abc import Callable, Iterable

from socnav_sim.errors import UsageError
from socnav_sim.files.fields import suggestion

# Those that are right somewhere else.
_ELSEWHERE = {
    **dict.fromkeys(
        ("num_envs", "device", "threads", "autoreset_mode"),
        "is for the native batch, which gym.make_vec(...) gives by default",
    ),
    "seed": "goes to reset(seed=...)",
    "config": "is for SocNavGym-v1; SocNav-v0 takes `scenario`",
    "robots": "is for socnav_rl.parallel_env; a Gymnasium environment drives one robot",
}


def check_arguments(names: Iterable[str], *takers: Callable[..., object]) -> None:
    """Raise an error that says what to do, unless one of `takers` has a parameter of each name."""
    known = {
        parameter.name: None
        for taker in takers
        for parameter in inspect.signature(taker).parameters.values()
        if parameter.kind != parameter.VAR_KEYWORD and parameter.name != "self"
    }
    for name in names:
        if name not in known:
            advice = _ELSEWHERE.get(name) or f"unknown argument; {suggestion(name, list(known))}"
            raise UsageError(f"{name}: {advice}")
