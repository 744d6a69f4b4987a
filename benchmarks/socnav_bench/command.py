"""The command line of `socnav bench`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from socnav_bench.processes import check_peer, run_suite
from socnav_bench.results import SUITES, SuiteInputs, as_json, as_markdown, machine
from socnav_cli.commands.flags import option
from socnav_sim.errors import SocNavError
from socnav_sim.files.atomic import write_atomically
from socnav_sim.files.outputs import checked_outputs, note_inputs

_DEFAULT_SUITES = [name for name in SUITES if name != "cuda"]  # which needs a GPU
_SUITES_HELP = f"The suites to run, of {', '.join(SUITES)}. Default: all but cuda."

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _input_files(flag: str, metavar: str, text: str) -> Any:
    return option(metavar, f"{text} Repeatable.", flag, exists=True, dir_okay=False)


@app.command(context_settings={"help_option_names": ["-h", "--help"]})
def bench(
    suites: Annotated[list[str] | None, typer.Argument(help=_SUITES_HELP)] = None,
    peers: Annotated[
        list[Path] | None, _input_files("--peer", "PYTHON", "A Python with a simulator to compare.")
    ] = None,
    maps: Annotated[
        list[Path] | None, _input_files("--map", "YAML", "A ROS map to time in `maps` and `node`.")
    ] = None,
    recordings: Annotated[
        list[Path] | None, _input_files("--replay", "YAML", "A recorded crowd's scenario to time.")
    ] = None,
    markdown: Annotated[Path | None, option("FILE", "Write the results as Markdown.")] = None,
    json: Annotated[Path | None, option("FILE", "Write the results as JSON.")] = None,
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
    for name in suites or _DEFAULT_SUITES:
        results.append(run_suite(name, inputs))
        _save(markdown, as_markdown(results))  # so that an interrupted run keeps its rows
        _save(json, as_json(results))
    if any(result.failed for result in results):
        raise typer.Exit(1)


def _save(path: Path | None, text: str) -> None:
    if path is None:
        return
    try:
        write_atomically(path, text.encode())
    except OSError as error:
        raise SocNavError(f"{path}: cannot be written: {error.strerror}") from None
