"""Child processes: one for each suite, so that its memory is its own, and one for each peer.

Run as a module, this is the process of a suite: `processes SUITE INPUTS`.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path

from socnav_bench import child_environment
from socnav_bench.results import SUITES, Row, SuiteInputs, UnavailableError
from socnav_bench.timing import peak_megabytes, reset_peak
from socnav_sim.errors import SocNavError

_ABSENT = 3  # a peer script's exit status when its library cannot be imported
_PEERS = ("pyrvo", "socialjym", "irsim", "socnavgym", "vmas")
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}


_RECORD = "\x1e"  # sets our lines apart from whatever else a suite prints, as in RFC 7464


def check_peer(python: Path) -> None:
    """Refuse an interpreter that would add nothing to the table."""
    if not os.access(python, os.X_OK):
        raise SocNavError(f"--peer: {python} cannot be run; expected a Python interpreter")
    code = f"from importlib.util import find_spec; assert any(map(find_spec, {_PEERS}))"
    if subprocess.run([python, "-E", "-c", code], capture_output=True, check=False).returncode:
        raise SocNavError(f"--peer: {python} can import none of {', '.join(_PEERS)}")


def peer_rows(
    script: str, interpreters: Sequence[Path], *arguments: object, unit: str = "steps/s"
) -> Iterator[Row]:
    """Run a script of `peers/` in each interpreter that can import that peer."""
    path = Path(__file__).with_name("peers.py")
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": "", "PYTHONSAFEPATH": ""}
    environment["JAX_TRACEBACK_FILTERING"] = "off"  # or its last line is not the error
    for python in interpreters:
        done = subprocess.run(
            [python, path, script, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=environment,
            check=False,
        )
        if done.returncode == _ABSENT:
            continue
        if done.returncode:
            cause = (done.stderr.strip().splitlines() or [f"status {done.returncode}"])[-1]
            raise SocNavError(f"{python}: the {script} benchmark failed: {cause}")
        for peer, work, rate in json.loads(done.stdout.splitlines()[-1]):
            yield Row(work, rate, unit, f"{peer} ({python.parent.parent.name})")


def run_suite(suite: str, inputs: SuiteInputs) -> Iterator[Row]:
    """Run a suite, and yield its rows as they come."""
    command = [sys.executable, "-m", __name__, suite, json.dumps(inputs, default=str)]
    environment = child_environment() | ONE_THREAD | {"PYTHONSAFEPATH": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        assert process.stdout is not None
        for line in process.stdout:
            chatter, _, record = line.partition(_RECORD)
            sys.stderr.write(chatter)
            match json.loads(record or "null"):
                case {"skipped": why}:
                    raise UnavailableError(why)
                case {"failed": why}:
                    raise SocNavError(why)
                case {"row": fields}:
                    yield Row(**fields)
    if process.returncode:
        raise SocNavError(f"its process ended with status {process.returncode}")


def _send(**record: object) -> None:
    print(_RECORD + json.dumps(record, default=float), flush=True)


def _serve(suite: str, paths: str) -> None:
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
    _serve(*sys.argv[1:])
