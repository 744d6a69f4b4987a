"""`socnav eval`."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from socnav_cli import runtime
from socnav_cli.commands import flags
from socnav_cli.commands.flags import given, option, switch
from socnav_sim.errors import UsageError
from socnav_sim.files.outputs import checked_outputs, note_inputs

if TYPE_CHECKING:
    from socnav_rl.evaluate.evaluator import Evaluator
    from socnav_rl.evaluate.study import Study
    from socnav_rl.policies.base import Policy

_EPISODES, _LIVE_EPISODES = 500, 10
_MAX_EPISODES, _MAX_SEED = 10_000_000, 2**62
_LIVE_TIMEOUT = 10.0  # seconds of silence after which a live graph has failed

_POLICY_HELP = (
    f"{flags.POLICY_HELP} Default: orca, or scripted for Peekaboo. Repeat it to compare policies. "
    "Those that share a label count as training runs of one method."
)
_SCENARIO_HELP = "A scenario, SocNavGym config or `peekaboo`. Default: the policy's own, or office."
_COUNT_HELP = f"Number of episodes. Default: {_EPISODES}, or {_LIVE_EPISODES} with --live."
_SHOW_HELP = "Show one episode of the first policy in a window, or write it to an MP4 or GIF file."


def evaluate(
    policy: Annotated[
        list[str] | None,
        option("[LABEL=]NAME|FILE", _POLICY_HELP, "--policy", "-w", "--weight_path"),
    ] = None,
    scenario: Annotated[
        str | None, option("NAME|FILE", _SCENARIO_HELP, "--scenario", "-c", "--config")
    ] = None,
    task: flags.Task = None,
    floor: flags.Map = None,
    episodes: Annotated[
        int | None,
        option("N", _COUNT_HELP, "--episodes", "-n", "--num_episodes", min=1, max=_MAX_EPISODES),
    ] = None,
    seed: Annotated[int, option("N", "The first episode's seed.", min=0, max=_MAX_SEED)] = 0,
    cases: Annotated[bool, switch("--cases", "Play CrowdNav's 500 numbered test cases.")] = False,
    humans: flags.Humans = None,
    robot: flags.Robot = None,
    robots: flags.Robots = None,
    randomise: flags.Randomise = False,
    json: Annotated[Path | None, option("FILE", "Write the summary as JSON.")] = None,
    csv: Annotated[Path | None, option("FILE", "Write each episode's metrics as CSV.")] = None,
    report: Annotated[Path | None, option("FILE", "Write an HTML report.")] = None,
    show: Annotated[str | None, option("SEED[:FILM]", _SHOW_HELP)] = None,
    live: Annotated[bool, switch("--live", "Score the planner in a running ROS graph.")] = False,
    namespace: Annotated[str, option("NAME", "With --live, the robot's ROS namespace.")] = "",
    network: Annotated[bool, switch("--network", "With --live, reach other computers.")] = False,
) -> None:
    """Score policies on the same episodes, with confidence intervals."""
    if live:
        runtime.activate()
    from socnav_rl.evaluate.choice import make_arena, training_scenario_of
    from socnav_rl.policies.choice import load_policy
    from socnav_rl.tasks.registry import CASES, default_policy
    from socnav_sim.scenario.loading import note_scenario

    default_count = _LIVE_EPISODES if live else max(CASES - seed, 1) if cases else _EPISODES
    policy, count, film = policy or [], episodes or default_count, None
    if show is not None:
        number, _, film = show.partition(":")
        if not (number.isdecimal() and len(number) < 20 and int(number) <= _MAX_SEED):
            raise UsageError(f"--show: expected SEED or SEED:FILM, got {show!r}")
        seed, count, policy = int(number), 1, policy[:1]
        json = csv = report = None  # they belong to the whole run, which this must not overwrite
    if cases and seed + count > CASES:
        raise UsageError(f"--cases: they end at {CASES - 1}, but {seed + count - 1} was asked for")
    seeds, files = range(seed, seed + count), given(json=json, csv=csv, report=report)
    outputs = {f"--{flag}": path for flag, path in files.items()}
    with checked_outputs(outputs | ({"--show": Path(film)} if film else {})):
        note_inputs(scenario, floor, robot, task)
        if live:
            unfit = {"map": floor, "robots": robots, "task": task, "cases": cases, "show": show}
            why = "does not go with --live, which scores one planner"
            _refuse(unfit | {"policy": policy[1:]}, why)
            note_inputs(*policy)
            note_scenario(scenario)
            reset = scenario, humans, robot, randomise or "keep"
            _score_live(policy[0] if policy else "live", namespace, network, reset, seeds, files)
            return
        _refuse({"namespace": namespace, "network": network}, "goes only with --live")
        named = list(map(_labelled, policy or [default_policy(task, scenario)]))
        policies = [(name, load_policy(source)) for name, source in named]
        chosen = [each for _, each in policies]
        if not (scenario or task):
            if not floor:
                _point_out_own_files(chosen)
            scenario, own_floor = training_scenario_of(chosen)
            floor = floor or own_floor
        changes: dict[str, Any] = {"map": floor, "humans": humans, "robot": robot, "robots": robots}
        evaluator = make_arena(
            scenario, count, chosen, cases, task=task, randomise=randomise or None, **changes
        )
        if show is None:
            _score(evaluator, policies, seeds, files)
        else:
            _publish(_shown(evaluator, policies[0], seeds, Path(film) if film else None), files)


def _refuse(values: dict[str, Any], why: str) -> None:
    for flag, value in values.items():
        if value:
            raise UsageError(f"--{flag} {why}")


def _point_out_own_files(policies: list["Policy"]) -> None:
    from socnav_rl.evaluate.choice import user_files_of
    from socnav_rl.evaluate.tables import printable

    for policy in policies:
        if files := " and ".join(user_files_of(policy)):
            note = f"{policy.source} was trained on {files}; give --scenario or --map to play there"
            print(printable(note), file=sys.stderr)


def _labelled(word: str) -> tuple[str, str]:
    """Split `LABEL=SOURCE` at its last `=`, unless that is part of a file's name."""
    for cut in (-1, *(i for i, sign in enumerate(word) if sign == "=")):
        source = word[cut + 1 :]
        if os.path.isfile(source) or os.path.isfile(source.rpartition(":")[0]):  # noqa: PTH113
            break
    return word[: max(cut, 0)] or source, source


def _score(
    evaluator: "Evaluator",
    policies: list[tuple[str, "Policy"]],
    seeds: range,
    files: dict[str, Path],
) -> None:
    """Publish the finished episodes however the run ends."""
    from socnav_rl.evaluate.study import compare

    studies: list[Study] = []
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _progress(len(policies) * len(seeds)) as advance:
            tracked = "report" in files
            studies.append(compare(evaluator, policies, seeds, tracked, advance, studies.append))
    finally:
        signal.signal(signal.SIGTERM, previous)
        for study in studies:
            _publish(study, files)


def _score_live(
    name: str, namespace: str, network: bool, reset: Any, seeds: range, files: dict[str, Path]
) -> None:
    """Publish the finished episodes however the run ends. `reset` has a `ResetRequest`'s fields."""
    from socnav_rl.evaluate.episodes import EpisodeResults, play
    from socnav_rl.evaluate.study import Method, Study
    from socnav_rl.ros.bridge.plant import ResetRequest
    from socnav_rl.ros.bridge.scoring import LivePlanner, LiveTask
    from socnav_rl.ros.robot_io.client import GraphClient
    from socnav_sim.ros.runtime.node import ShutdownRequest

    graph = GraphClient(f"scoring_{os.getpid()}", namespace, network, {}, _LIVE_TIMEOUT)
    with closing(graph):
        task, policy = LiveTask(graph, ResetRequest(*reset)), LivePlanner()
        run, interruption = EpisodeResults({}, {}), ShutdownRequest()
        try:
            with _progress(len(seeds)) as advance:
                play(task, policy, seeds, "report" in files, advance, into=run)
        finally:
            interruption.immediate = False
            if run.episodes:
                setting = task.describe() | {"episodes_asked_for": len(seeds)}
                method = Method(name, [policy], [run])
                _publish(Study(task.name, setting, seeds[: run.episodes], [method]), files)


@contextmanager
def _progress(episodes: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Playing episodes", total=episodes)
        yield lambda count: bar.advance(task, count)


def _shown(
    evaluator: "Evaluator", named: tuple[str, "Policy"], seeds: range, film: Path | None
) -> "Study":
    from socnav_rl.envs.viewer import showing
    from socnav_rl.evaluate.episodes import play
    from socnav_rl.evaluate.study import Method, Study

    name, policy = named
    (bound,) = evaluator.bind(policy)
    with showing(bound.task, film) as draw:
        run = play(bound.task, bound, seeds, draw=draw)
    return Study(
        evaluator.task.name, evaluator.task.describe(), seeds, [Method(name, [policy], [run])]
    )


def _publish(study: "Study", files: dict[str, Path]) -> None:
    """Write the files and print the table. Ctrl-C waits for both."""
    from rich.console import Console

    from socnav_rl.evaluate import saving, tables
    from socnav_rl.stopping import stop_requests

    console = Console()
    if not console.is_terminal:
        console.width = max(100, 32 + 26 * len(study.methods))
    with stop_requests() as stop:
        try:
            saving.save(study, files)
        finally:
            console.print(tables.terminal(study))
    if stop.is_set():
        raise KeyboardInterrupt
