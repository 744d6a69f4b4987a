"""Child processes: one for each suite, so that its memory is its own, and one for each peer.

Run as a module, this is the process of a suite: `processes SUITE INPUTS`.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from socnav_bench.results import SUITES, Row, SuiteInputs, SuiteResult, UnavailableError, as_line
from socnav_bench.timing import peak_megabytes, reset_peak
from socnav_sim.errors import SocNavError

_ABSENT = 3  # the exit status of peers.py when a peer is not installed
_EXIT_TIMEOUT = 30.0  # seconds after which a child that has not ended is killed
_PEERS = ("pyrvo", "socialjym", "irsim", "socnavgym", "vmas")
_VARIABLES = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
    "PYTHONSAFEPATH": "1",  # the working folder must not shadow any module
}
_RECORD = "\x1e"  # starts a line of results among whatever else a suite prints (RFC 7464)


class ChildProcesses(ExitStack):
    """Starts Python processes that can import this package, and terminates them when it closes."""

    def __init__(self) -> None:
        super().__init__()
        self.processes: list[subprocess.Popen[str]] = []

    def start(
        self, *arguments: object, variables: Mapping[str, str] | None = None, **options: Any
    ) -> "subprocess.Popen[str]":
        """Start Python with `arguments` and extra environment `variables` through `Popen`."""
        folders = str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")
        path = os.pathsep.join(filter(None, folders))
        environment = {**os.environ, "PYTHONPATH": path, **(variables or {})}
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(command, env=environment, text=True, **options)
        self.processes.append(self.enter_context(process))
        self.callback(_end, process)
        return process


def _end(process: "subprocess.Popen[str]") -> None:
    process.terminate()
    try:
        process.wait(_EXIT_TIMEOUT)
    except subprocess.TimeoutExpired:
        process.kill()


def check_peer(python: Path) -> None:
    """Raise an error unless this is a Python interpreter that can import a peer."""
    if not os.access(python, os.X_OK):
        raise SocNavError(f"--peer: {python} cannot be run; expected a Python interpreter")
    code = f"from importlib.util import find_spec; assert any(map(find_spec, {_PEERS}))"
    if subprocess.run([python, "-E", "-c", code], capture_output=True, check=False).returncode:
        raise SocNavError(f"--peer: {python} can import none of {', '.join(_PEERS)}")


def peer_rows(
    function: str, interpreters: Sequence[Path], *arguments: object, unit: str = "steps/s"
) -> Iterator[Row]:
    """Run a function of `peers.py` in each interpreter that has its peer installed."""
    path = Path(__file__).with_name("peers.py")
    environment = os.environ | _VARIABLES | {"PYTHONPATH": ""}
    environment["JAX_TRACEBACK_FILTERING"] = "off"  # otherwise the last line is not the error
    for python in interpreters:
        done = subprocess.run(
            [python, path, function, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=environment,
            check=False,
        )
        if done.returncode == _ABSENT:
            continue
        if done.returncode:
            cause = (done.stderr.strip().splitlines() or [f"status {done.returncode}"])[-1]
            raise SocNavError(f"{python}: the {function} benchmark failed: {cause}")
        for peer, work, rate in json.loads(done.stdout.splitlines()[-1]):
            yield Row(work, rate, unit, f"{peer} ({python.parent.parent.name})")


def run_suite(suite: str, inputs: SuiteInputs) -> SuiteResult:
    """Run a suite in a new process, and print its rows as they are measured."""
    print(f"\n{SUITES[suite].title} ({suite})", flush=True)
    result, start = SuiteResult(suite), time.perf_counter()
    command = "-m", __name__, suite, json.dumps(inputs, default=str)
    with (
        ChildProcesses() as children,
        children.start(*command, variables=_VARIABLES, stdout=subprocess.PIPE) as process,
    ):
        for line in process.stdout or ():
            other_output, _, record = line.partition(_RECORD)
            sys.stderr.write(other_output)
            match json.loads(record or "null"):
                case {"skipped": why}:
                    result.skipped = why
                case {"failed": why}:
                    result.failed = why
                case {"row": fields}:
                    result.add(Row(**fields))
                    print(as_line(*result.rows[-1]), flush=True)
    if process.returncode and not result.ending:
        result.failed = f"the suite's process ended with status {process.returncode}"
    result.seconds = time.perf_counter() - start
    if result.ending:
        print(f"  {result.ending}", flush=True)
    return result


def _send(**record: object) -> None:
    print(_RECORD + json.dumps(record, default=float), flush=True)


def _measure(suite: str, paths: str) -> None:
    inputs = SuiteInputs(*(tuple(map(Path, each)) for each in json.loads(paths)))
    try:
        module = import_module(f"socnav_bench.{SUITES[suite].module}")
        for row in getattr(module, suite)(inputs):
            measured = row.is_ours and row.megabytes is None
            _send(row=asdict(replace(row, megabytes=peak_megabytes()) if measured else row))
            reset_peak()
    except UnavailableError as error:
        _send(skipped=str(error))
    except SocNavError as error:
        _send(failed=str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    _measure(*sys.argv[1:])
