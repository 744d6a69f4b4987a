"""What a policy's name or file stands for. A new kind of policy is one more case of `resolve`."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import Space, spaces

from socnav_rl.evaluate.arena import Arena, SimulatedArena
from socnav_rl.evaluate.navigation import NavigationArena
from socnav_rl.evaluate.peekaboo import PeekabooArena
from socnav_rl.evaluate.socnavgym import SocNavGymArena
from socnav_rl.peekaboo.scripted import ScriptedTeam
from socnav_rl.policies.card import NAVIGATION, PEEKABOO, Card, PolicyError, shapes_of
from socnav_rl.policies.files import load_stable_baselines
from socnav_rl.policies.runner import Runner, load_policy, shipped_policies
from socnav_rl.socnavgym.compat.wrapper_base import ACTIONS, continuous
from socnav_rl.tasks.navigation.baselines import TUNINGS, baseline
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError
from socnav_sim.files.user_code import file_of, is_reference, load_reference, sha256_of

Act: TypeAlias = Callable[[], Any]  # returns the next action of every agent in its arena

NAMES = (*TUNINGS, "random", "scripted")


class Policy(NamedTuple):
    """A policy that is ready to be put in an arena."""

    source: str
    enter: Callable[[Arena], Act]
    sha256: str | None = None  # of its file
    card: Card | None = None  # of a policy file
    # Returns the arena to enter: one with the same episodes, that shows what the policy expects.
    arena_like: Callable[[Arena], Arena] = lambda arena: arena
    compiled: bool = False  # it acts without the GIL, and may do so on several threads at once

    @property
    def task(self) -> str | None:
        """The only task that it can play, if that is known."""
        return self.card.task if self.card else NAVIGATION if self.source in TUNINGS else None


def resolve(source: str) -> Policy:
    """Return the policy of a name, `FILE.onnx`, `FILE.py:NAME` or `FILE.zip`."""
    if source in TUNINGS:
        return Policy(source, partial(_baseline, source), compiled=source != "rvo2")
    if source in ("random", "scripted"):
        return Policy(source, _random if source == "random" else _scripted)
    if is_reference(source):
        digest = sha256_of(file_of(source))
        return Policy(source, partial(_python, source, load_reference(source)), digest)
    if source.endswith(".zip"):
        digest, model = sha256_of(source), load_stable_baselines(Path(source))
        return Policy(source, partial(_stable_baselines, source, model), digest)
    if source.endswith(".onnx") or source in shipped_policies():
        runner = load_policy(source)
        enter, arena_like = partial(_trained, runner), partial(_as_in_training, runner)
        return Policy(source, enter, runner.sha256, runner.card, arena_like, compiled=True)
    names = ", ".join((*NAMES, *shipped_policies()))
    expected = f"{names}, FILE.onnx, FILE.py:NAME or FILE.zip"
    if os.path.isdir(source) or source.endswith(".pt"):  # noqa: PTH112 (pathlib may raise)
        expected = "a run's policy.onnx, or what `socnav export` makes of its checkpoint"
    raise UsageError(f"--policy: expected {expected}, got {source!r}")


def _baseline(name: str, arena: Arena) -> Act:
    if not isinstance(arena, NavigationArena):
        raise UsageError(f"--policy {name} needs a scan and a path, which {arena.name} lacks")
    act = baseline(name, arena.task)
    return lambda: act().reshape(arena.worlds * arena.agents, -1)


def _scripted(arena: Arena) -> Act:
    if not isinstance(arena, PeekabooArena):
        raise UsageError("--policy scripted plays Peekaboo; add --scenario peekaboo")
    return partial(ScriptedTeam(arena.game).act, arena.running)


def _noise(arena: Arena, shape: tuple[int, ...]) -> Callable[[], Array]:
    """Return a source of uniform numbers for each agent, which follow from its episode's seed."""
    generators, draws = {}, np.zeros((arena.worlds, arena.agents, *shape))

    def draw() -> Array:
        for world in np.flatnonzero(arena.fresh):
            generators[world] = np.random.default_rng(arena.seeds[world])
        for world in np.flatnonzero(arena.running):
            generators[world].random(out=draws[world])
        return draws.reshape(-1, *shape)

    return draw


def _random(arena: Arena) -> Act:
    space: Any = arena.action_space
    draw = _noise(arena, space.shape)
    if isinstance(space, spaces.MultiDiscrete):
        return lambda: (draw() * space.nvec).astype(np.int64)
    return lambda: space.low + draw() * (space.high - space.low)


def _rules(arena: Arena) -> dict[str, Any]:
    """Return what `Runner.check` asks about an arena, but for its observation."""
    rules = {"task": arena.name, "period": arena.period}
    if isinstance(arena, SimulatedArena):
        scenario = arena.sim.scenario
        rules |= {"drive": scenario.robot.drive, "benchmark": scenario.benchmark}
    return rules


def _as_in_training(runner: Runner, arena: Arena) -> Arena:
    runner.check(**_rules(arena))
    if isinstance(arena, NavigationArena):
        return arena.observed_with(runner.card.settings)
    return arena


def _trained(runner: Runner, arena: Arena) -> Act:
    card, rules, runner.threads = runner.card, _rules(arena), arena.threads
    if not isinstance(arena, NavigationArena):
        runner.check(**rules, layout=shapes_of(arena.observation_space))
    else:
        policy_io = arena.task.policy_io
        runner.check(**rules, layout=policy_io.layout)
        if policy_io.task.look_ahead != card.look_ahead:
            raise PolicyError(
                f"{runner.source}: it needs `task: {{look_ahead: {card.look_ahead}}}`"
            )
    if card.task == PEEKABOO:
        draw = _noise(arena, arena.observations["action_mask"].shape[1:])
        return lambda: _while_running(arena, runner, arena.observations | {"noise": draw()})
    act = partial(runner, drive=rules["drive"])
    return lambda: _while_running(arena, act, arena.observations)


def _while_running(arena: Arena, act: Callable[[Any], Array], seen: Any) -> Array:
    """Act only where an episode is running. Worlds that wait for the last ones get zeros."""
    if arena.running.all():
        return act(seen)
    rows = arena.rows(arena.running)
    chosen = act(
        {key: a[rows] for key, a in seen.items()} if isinstance(seen, dict) else seen[rows]
    )
    actions = np.zeros((arena.worlds * arena.agents, chosen.shape[1]), chosen.dtype)
    actions[rows] = chosen
    return actions


def _python(source: str, given: Any, arena: Arena) -> Act:
    """Call a function for each agent, or once if it is `batched`; a class anew in each episode."""
    rows, shape = arena.worlds * arena.agents, arena.action_space.shape or ()
    if getattr(given, "batched", False):
        together = given() if isinstance(given, type) else given
        return lambda: _checked(source, together(arena.observations), (rows, *shape), arena)
    agents, actions = [given] * rows, np.zeros((rows, *shape))

    def act() -> Array:
        seen = arena.observations
        for row in arena.rows(arena.fresh) if isinstance(given, type) else ():
            agents[row] = given()
        for row in arena.rows(arena.running):
            own = {key: a[row] for key, a in seen.items()} if isinstance(seen, dict) else seen[row]
            actions[row] = _checked(source, agents[row](own), shape, arena)
        return actions

    return act


def _checked(source: str, action: Any, shape: tuple[int, ...], arena: Arena) -> Array:
    try:
        numbers = np.asarray(action, np.float64)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if not np.isnan(numbers).any():
        if numbers.shape == shape:
            return numbers
        if isinstance(arena, SocNavGymArena) and numbers.shape == shape[:-1]:
            return continuous(action, numbers.shape)
    got = " ".join(repr(action).split())
    raise UsageError(f"{source}: expected an action of shape {shape} with no NaN, got {got:.80}")


def _stable_baselines(source: str, model: Any, arena: Arena) -> Act:
    trained, offered = _shape(model.observation_space), _shape(arena.observation_space)
    keys = list(trained) if isinstance(trained, dict) else None
    if keys and isinstance(offered, dict):  # it may have been trained without some
        offered = {key: shape for key, shape in offered.items() if key in keys}
    discrete = isinstance(arena, SocNavGymArena) and model.action_space == spaces.Discrete(
        len(ACTIONS)
    )
    actions = _shape(model.action_space), _shape(arena.action_space)
    if trained != offered or not (discrete or actions[0] == actions[1]):
        raise UsageError(
            f"{source}: it observes {trained} and acts with {actions[0]}, but this scenario of "
            f"{arena.name} has {offered} and {actions[1]}"
        )

    def act() -> Array:
        seen = {key: arena.observations[key] for key in keys} if keys else arena.observations
        chosen = model.predict(seen, deterministic=True)[0]
        return ACTIONS[chosen] if discrete else chosen

    return act


def _shape(space: Space[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: part.shape for key, part in space.items()}
    return space.shape or str(space)
