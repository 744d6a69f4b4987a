"""Several nodes, each in its own process, that start and end together, as under `ros2 launch`.

Run as a module, this is one of those processes.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NamedTuple

from socnav_cli import runtime
from socnav_sim.errors import SocNavError
from socnav_sim.ros.runtime.parentage import ending_with_parent

_POLL_PERIOD = 0.05  # seconds
_GRACE = 5.0  # seconds that a node gets to exit before it is killed


class Job(NamedTuple):
    """A call of a module's `run(arguments, overrides, **options)`."""

    name: str
    module: str
    arguments: Sequence[str]
    overrides: Mapping[str, Any]
    options: Mapping[str, Any] = {}


@contextmanager
def started(jobs: Sequence[Job]) -> Iterator[list[subprocess.Popen[bytes]]]:
    """Yield the jobs' processes, and stop them afterwards. Then raise their first SocNavError."""
    processes: list[subprocess.Popen[bytes]] = []
    with tempfile.TemporaryFile("a+", encoding="utf-8") as errors:
        try:
            for job in jobs:
                processes.append(_start(job, errors.fileno()))
            yield processes
        finally:
            _stop(processes)
        errors.seek(0)
        if first_error := errors.readline():
            raise SocNavError(json.loads(first_error))


def run_together(jobs: Sequence[Job]) -> int:
    """Run until one of them ends or the user interrupts, and return an exit status."""
    from socnav_sim.ros.runtime.node import ShutdownRequest

    interruption = ShutdownRequest()
    interruption.immediate = False
    with started(jobs) as processes:
        while not interruption.requested and all(each.poll() is None for each in processes):
            time.sleep(_POLL_PERIOD)
        statuses = [0 if interruption.requested else each.poll() or 0 for each in processes]
    for job, status in zip(jobs, statuses, strict=True):
        if status < 0:
            print(f"The {job.name} died ({signal.strsignal(-status)})", file=sys.stderr)
    return max(1 if status < 0 else status for status in statuses)


def _start(job: Job, errors: int) -> subprocess.Popen[bytes]:
    call = json.dumps([job.arguments, job.overrides, job.options, errors])
    return subprocess.Popen(
        [*ending_with_parent(), sys.executable, "-m", __name__, job.module, call],
        env=os.environ | {"PYTHONSAFEPATH": "1"},  # the user's folder must shadow no module
        pass_fds=[errors],
    )


def _stop(processes: Sequence[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _GRACE
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(deadline - time.monotonic(), 0))
        process.kill()
        process.wait()


def _run_job(module: str, call: str) -> None:
    arguments, overrides, options, errors = json.loads(call)
    try:
        with suppress(KeyboardInterrupt):
            runtime.activate()
            import_module(module).run(arguments, overrides, **options)
    except SocNavError as error:
        os.write(errors, f"{json.dumps(str(error))}\n".encode())
        sys.exit(2)


if __name__ == "__main__":
    _run_job(*sys.argv[1:])
