"""The command line of `socnav bench`."""

import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from socnav_bench.processes import check_peer, run_suite
from socnav_bench.results import (
    SUITES,
    SuiteInputs,
    SuiteResult,
    UnavailableError,
    as_json,
    as_line,
    as_markdown,
    machine,
)
from socnav_sim.errors import SocNavError
from socnav_sim.files.atomic import write_atomically
from socnav_sim.files.outputs import checked_outputs, note_inputs

_USUAL = [name for name, suite in SUITES.items() if suite.by_default]
_SUITES_HELP = f"The suites to run. Default: {', '.join(_USUAL)}." + "".join(
    f" Run only when named: {name}." for name in SUITES if name not in _USUAL
)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _existing(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(
        flag, metavar=metavar, exists=True, dir_okay=False, help=f"{text} Repeatable."
    )


def _output(flag: str, kind: str) -> Any:
    return typer.Option(flag, metavar="FILE", dir_okay=False, help=f"Write the results as {kind}.")


@app.command(context_settings={"help_option_names": ["-h", "--help"]})
def bench(
    suites: Annotated[list[str] | None, typer.Argument(help=_SUITES_HELP)] = None,
    peers: Annotated[
        list[Path] | None,
        _existing("--peer", "PYTHON", "A Python with another simulator installed, to compare."),
    ] = None,
    maps: Annotated[
        list[Path] | None, _existing("--map", "YAML", "A ROS map to time in `maps` and `node`.")
    ] = None,
    recordings: Annotated[
        list[Path] | None,
        _existing("--replay", "YAML", "A scenario with a recorded crowd, to time in `replay`."),
    ] = None,
    markdown: Annotated[Path | None, _output("--markdown", "Markdown")] = None,
    json: Annotated[Path | None, _output("--json", "JSON")] = None,
) -> None:
    """Measure speed and memory, and compare them with other simulators that are installed."""
    from socnav_sim.scenario.loading import note_scenario  # too slow to import for --help

    for name in suites or ():
        if name not in SUITES:
            raise SocNavError(f"no benchmark is called {name!r}; there are {', '.join(SUITES)}")
    for peer in peers or ():
        check_peer(peer.absolute())
    outputs = {"--markdown": markdown, "--json": json}

    with checked_outputs({flag: path for flag, path in outputs.items() if path}):
        note_inputs(*(peers or ()))
        for floor in maps or ():
            note_scenario("office", floor)
        for scenario in recordings or ():
            note_scenario(scenario)

    given = [Path(sys.executable), *(peers or ())], maps or (), recordings or ()
    inputs = SuiteInputs(*(tuple(path.absolute() for path in paths) for paths in given))
    print(machine(), flush=True)
    results = []
    for name in suites or _USUAL:
        results.append(_run(name, inputs))
        _save(markdown, as_markdown(results))  # so that an interrupted run keeps its rows
        _save(json, as_json(results))
    if any(result.failed for result in results):
        raise typer.Exit(1)


def _run(name: str, inputs: SuiteInputs) -> SuiteResult:

    print(f"\n{SUITES[name].title} ({name})", flush=True)
    result, start = SuiteResult(name), time.perf_counter()
    try:
        for row in run_suite(name, inputs):
            result.add(row)
            print(as_line(*result.rows[-1]), flush=True)
    except UnavailableError as error:
        result.skipped = str(error)
    except SocNavError as error:
        result.failed = str(error)
    result.seconds = time.perf_counter() - start
    if result.ending:
        print(f"  {result.ending}", flush=True)
    return result


def _save(path: Path | None, text: str) -> None:
    if path is None:
        return

    try:
        write_atomically(path, text.encode())
    except OSError as error:
        raise SocNavError(f"{path}: cannot be written: {error.strerror}") from None
