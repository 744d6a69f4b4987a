"""`socnav bench`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from socnav_bench.results import SUITES
from socnav_sim.errors import SocNavError
from socnav_sim.files.outputs import checked_outputs, note_inputs

if TYPE_CHECKING:
    from socnav_bench.results import SuiteInputs, SuiteResult

_USUAL = [name for name, suite in SUITES.items() if suite.by_default]
_SUITES_HELP = f"By default {', '.join(_USUAL)}." + "".join(
    f" Only if named: {name}." for name in SUITES if name not in _USUAL
)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _existing(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(
        flag, metavar=metavar, exists=True, dir_okay=False, help=f"{text} Repeatable."
    )


def _output(flag: str, kind: str) -> Any:
    return typer.Option(flag, metavar="FILE", dir_okay=False, help=f"Write the table as {kind}.")


@app.command(context_settings={"help_option_names": ["-h", "--help"]})
def bench(
    suites: Annotated[list[str] | None, typer.Argument(help=_SUITES_HELP)] = None,
    peers: Annotated[
        list[Path] | None,
        _existing("--peer", "PYTHON", "An interpreter that can import a peer, to time it too."),
    ] = None,
    maps: Annotated[
        list[Path] | None, _existing("--map", "YAML", "A map of yours, for `maps` and `node`.")
    ] = None,
    recordings: Annotated[
        list[Path] | None,
        _existing("--replay", "YAML", "A scenario that replays a recording, for `replay`."),
    ] = None,
    markdown: Annotated[Path | None, _output("--markdown", "Markdown")] = None,
    json: Annotated[Path | None, _output("--json", "JSON")] = None,
) -> None:
    """Measure speed and memory, beside any peers that are installed."""
    from socnav_bench.processes import check_peer

    for name in suites or ():
        if name not in SUITES:
            raise SocNavError(f"no benchmark is called {name!r}; there are {', '.join(SUITES)}")
    for peer in peers or ():
        check_peer(peer.absolute())
    outputs = {"--markdown": markdown, "--json": json}
    from socnav_sim.scenario.loading import note_scenario

    with checked_outputs({flag: path for flag, path in outputs.items() if path}):
        note_inputs(*(peers or ()))
        for floor in maps or ():
            note_scenario("office", floor)
        for scenario in recordings or ():
            note_scenario(scenario)

    from socnav_bench.results import SuiteInputs, as_json, as_markdown, machine

    given = [Path(sys.executable), *(peers or ())], maps or (), recordings or ()
    inputs = SuiteInputs(*(tuple(path.absolute() for path in paths) for paths in given))
    print(machine(), flush=True)
    sections = []
    for name in suites or _USUAL:
        sections.append(_run(name, inputs))
        _save(markdown, as_markdown(sections))  # so that an interrupted run keeps its rows
        _save(json, as_json(sections))
    if any(section.failed for section in sections):
        raise typer.Exit(1)


def _run(name: str, inputs: "SuiteInputs") -> "SuiteResult":
    from socnav_bench.processes import run_suite
    from socnav_bench.results import SuiteResult, UnavailableError, as_line

    print(f"\n{SUITES[name].title} ({name})", flush=True)
    section, start = SuiteResult(name), time.perf_counter()
    try:
        for row in run_suite(name, inputs):
            section.add(row)
            print(as_line(*section.rows[-1]), flush=True)
    except UnavailableError as error:
        section.skipped = str(error)
    except SocNavError as error:
        section.failed = str(error)
    section.seconds = time.perf_counter() - start
    if section.ending:
        print(f"  {section.ending}", flush=True)
    return section


def _save(path: Path | None, text: str) -> None:
    if path is None:
        return
    from socnav_sim.files.atomic import write_atomically

    try:
        write_atomically(path, text.encode())
    except OSError as error:
        raise SocNavError(f"{path}: cannot be written: {error.strerror}") from None
