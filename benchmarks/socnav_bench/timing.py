"""How a row is timed, be it ours or a peer's."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median

from socnav_bench.rows import Row
from socnav_sim.errors import SocNavError

_ROUNDS = 5
_ABSENT = 3  # a peer script's exit status when its library cannot be imported
_PEERS = ("pyrvo", "socialjym", "irsim", "socnavgym", "vmas")
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}


def rate_of(
    call: Callable[[], object],
    count: int = 1,
    seconds: float = 1.0,
    clock: Callable[[], float] = time.process_time,
) -> float:
    """Return `count` times the calls per second, in the best of five rounds."""
    call()
    return count * max(rate_in_round(call, seconds / _ROUNDS, clock) for _ in range(_ROUNDS))


def rate_in_round(call: Callable[[], object], seconds: float, clock: Callable[[], float]) -> float:
    """Return the calls per second of one round."""
    calls, batch, start = 0, 1, clock()
    while (elapsed := clock() - start) < seconds:
        if calls and elapsed < seconds / 20:  # reading the clock takes time too
            batch *= 2
        for _ in range(batch):
            call()
        calls += batch
    return calls / elapsed


def seconds_of(
    call: Callable[[], object], seconds: float = 1.0, clock: Callable[[], float] = time.process_time
) -> float:
    """Return the median time of a long call, which is made until `seconds` have passed."""
    moments = [clock()]
    while len(moments) == 1 or moments[-1] - moments[0] < seconds:
        call()
        moments.append(clock())
    return median(end - start for start, end in pairwise(moments))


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
    path = Path(__file__).with_name("peers") / f"{script}.py"
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": "", "PYTHONSAFEPATH": ""}
    environment["JAX_TRACEBACK_FILTERING"] = "off"  # or its last line is not the error
    for python in interpreters:
        done = subprocess.run(
            [python, path, *map(str, arguments)],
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
