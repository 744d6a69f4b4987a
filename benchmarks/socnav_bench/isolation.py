"""A suite in a process of its own, so that its memory and imports are its own too.

Run as a module, this is that process.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path

from socnav_bench import child_environment
from socnav_bench.memory import forget_peak, peak_megabytes
from socnav_bench.rows import Inputs, Row, UnavailableError
from socnav_bench.suites import SUITES
from socnav_bench.timing import ONE_THREAD
from socnav_sim.errors import SocNavError

_RECORD = "\x1e"  # sets our lines apart from whatever else a suite prints, as in RFC 7464


def rows_of(suite: str, inputs: Inputs) -> Iterator[Row]:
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
    inputs = Inputs(*(tuple(map(Path, each)) for each in json.loads(paths)))
    try:
        module = import_module(f"socnav_bench.{SUITES[suite].module}")
        for row in getattr(module, suite)(inputs):
            measured = row.is_ours and row.megabytes is None
            _send(row=asdict(replace(row, megabytes=peak_megabytes()) if measured else row))
            forget_peak()
    except UnavailableError as error:
        _send(skipped=str(error))
    except SocNavError as error:
        _send(failed=str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
