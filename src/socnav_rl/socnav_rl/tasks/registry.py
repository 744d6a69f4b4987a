"""Which task a name, a file or a scenario stands for. No other shared code tells tasks apart.

The built-in tasks are imported only when they are asked for.
"""

import inspect
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from socnav_rl.tasks.base import Task
from socnav_rl.tasks.card import Card, CustomCard
from socnav_rl.tasks.checker import check_task
from socnav_sim.compute.devices import CPU
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import show
from socnav_sim.files.user_code import file_of, is_reference, load_reference
from socnav_sim.scenario import load_scenario, shipped_scenarios

NAVIGATION, SOCNAVGYM, PEEKABOO = "SocNav-v0", "SocNavGym-v1", "Peekaboo"
PEEKABOO_SCENARIO = "peekaboo"  # what `--scenario` calls the game
CASES = 500  # CrowdNav's numbered test cases

_CARDS = {
    NAVIGATION: "socnav_rl.tasks.navigation.interface:NavigationCard",
    SOCNAVGYM: "socnav_rl.socnavgym.task:SocNavGymCard",
    PEEKABOO: "socnav_rl.peekaboo.task:PeekabooCard",
}
_SCENARIO_CHANGES = ("humans", "robot", "robots", "randomise", "map")
_MAX_PEOPLE = 25_000  # in a batch under evaluation, since a report keeps their paths


@dataclass(frozen=True)
class TaskFactory:
    """A task's class and options, from which batches of any size can be made.

    Attributes:
        task_class: The subclass of `Task`.
        options: Keyword arguments for its constructor.
        recipe: The shipped recipe from which PPO borrows its settings, if any.
        min_worlds: Evaluation plays this many episodes at once, if there are as many.
        max_worlds: It never plays more than this many at once.
        checked: Whether each batch is checked against the protocol, as a user's own task is.
        file: The user's file that the class was loaded from, if any.
    """

    task_class: type[Task]
    options: dict[str, Any] = field(default_factory=dict)
    recipe: str | None = None
    min_worlds: int = 64
    max_worlds: int = 512
    checked: bool = False
    file: Path | None = None

    def __call__(
        self, worlds: int, threads: int | None = None, device: Any = "cpu", **changes: Any
    ) -> Task:
        """Return a batch. `changes` replace options, and those that are empty are left out."""
        options = self.options | {name: value for name, value in changes.items() if value}
        if device not in ("cpu", CPU):
            options["device"] = device
        if not _not_accepted(self.task_class, ["threads"]):
            options["threads"] = threads
        for name in _not_accepted(self.task_class, options):
            task = self.task_class.__name__.removesuffix("Task")
            raise UsageError(f"{name}: does not apply to {task}")
        batch = self.task_class(worlds=worlds, **options)  # type: ignore[call-arg]
        if self.checked:
            check_task(batch, worlds)
        return batch


def choose_task(
    task: str | type[Task] | None = None,
    scenario: Any = None,
    *,
    training: bool = False,
    prefer: Iterable[str | None] = (),
    **options: Any,
) -> TaskFactory:
    """Return the task that runs a scenario. Options that are None are left out.

    Args:
        task: A built-in task's name, a subclass of `Task`, or `FILE.py:NAME` of one. By default,
            a SocNavGym config is played as `SocNavGym-v1`, and other scenarios as `SocNav-v0`.
        scenario: A name, a file or a `Scenario`, or `peekaboo`. By default, `office`.
        training: Whether a scenario that does not say otherwise is randomised.
        prefer: The tasks that some policies need. If `SocNav-v0` is one, it plays a config too.
        **options: The arguments of `load_scenario`, or any others that the class takes.
    """
    options = {name: value for name, value in options.items() if value is not None}
    if task is not None and task not in (NAVIGATION, SOCNAVGYM):
        options |= {"scenario": scenario} if scenario else {}
        task_class = _own_task(task)
        file = file_of(task).absolute() if isinstance(task, str) else None
        return TaskFactory(task_class, options, checked=True, file=file)
    if scenario == PEEKABOO_SCENARIO:
        if task:
            raise UsageError(f"task: does not apply to {PEEKABOO}")
        return TaskFactory(resolve_name("socnav_rl.peekaboo.task:PeekabooTask"), options, scenario)

    changes = {name: options.pop(name) for name in _SCENARIO_CHANGES if name in options}
    loaded = load_scenario(scenario or "office", **changes)
    if options.get("cases") and loaded.benchmark != "crowdnav":
        raise UsageError("--cases: only `--scenario crowdnav` has numbered cases")
    if task == SOCNAVGYM or (
        loaded.socnavgym is not None and not task and NAVIGATION not in prefer
    ):
        task_class = resolve_name("socnav_rl.socnavgym.task:SocNavGymTask")
        return TaskFactory(task_class, options | {"scenario": loaded}, "exp3_no_sngnn")
    if not training:
        loaded = load_scenario(loaded, randomise=bool(loaded.randomisation.enabled))
    options["scenario"] = loaded
    fitting = _MAX_PEOPLE // (int(np.max(loaded.humans.count)) + 1) + 1
    if loaded.benchmark:
        task_class = resolve_name("socnav_rl.tasks.crowdnav.task:CrowdNavTask")
        worlds = min(fitting, 1024)
        return TaskFactory(
            task_class, options, loaded.benchmark.removesuffix("_fixed"), worlds, worlds
        )
    task_class = resolve_name("socnav_rl.tasks.navigation.task:NavigationTask")
    return TaskFactory(task_class, options, "office", max_worlds=min(fitting, 512))


def shipped_scenario_of(card: Card, scenario: Any, map_name: Any) -> tuple[str, str | None] | None:
    """Return the scenario and the map that a policy was trained on, if they ship with SocNav."""
    if card.task == PEEKABOO:
        maps = resolve_name("socnav_sim.peekaboo:shipped_maps")()
        return PEEKABOO_SCENARIO, map_name if map_name in [*maps] else None
    known = [*shipped_scenarios(), *shipped_scenarios("socnavgym")]
    return (name, None) if (name := card.benchmark or scenario) in known else None


def default_policy(task: str | None, scenario: Any) -> str:
    """Return the baseline that `socnav eval` plays if it is given no policy."""
    if task not in (None, NAVIGATION):
        return "random"
    return "scripted" if scenario == PEEKABOO_SCENARIO else "orca"


def card_class(task: Any) -> type[Card]:
    """Return the class that reads the card of a task with this name."""
    known = isinstance(task, str) and task in _CARDS
    return resolve_name(_CARDS[task]) if known else CustomCard


def _own_task(task: str | type[Task]) -> type[Task]:
    if isinstance(task, str) and not is_reference(task):
        expected = f"{NAVIGATION}, {SOCNAVGYM} or FILE.py:NAME"
        raise UsageError(f"task: expected {expected}, got {show(task)}")
    task_class = load_reference(task) if isinstance(task, str) else task
    if not (isinstance(task_class, type) and issubclass(task_class, Task)):
        raise UsageError(f"{task}: expected a subclass of socnav_rl.Task")
    label = task if isinstance(task, str) else task.__name__
    if missing := ", ".join(f"`{name}`" for name in sorted(task_class.__abstractmethods__)):
        raise UsageError(f"{label}: the class must also define {missing}")
    if _not_accepted(task_class, ["worlds"]):
        raise UsageError(f"{label}: its constructor must take `worlds`, the size of the batch")
    return task_class


def _not_accepted(task_class: type[Task], names: Collection[str]) -> list[str]:
    """Return the names that the constructor does not take as keyword arguments."""
    parameters = inspect.signature(task_class).parameters
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return []
    return [name for name in names if name not in parameters]
