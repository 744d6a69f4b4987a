"""What every peer script shares."""

import importlib.util
import json
import math
import sys
import time
from collections.abc import Callable


def require(module: str) -> None:
    """Leave, with the status that means so, if the peer is not installed here."""
    if importlib.util.find_spec(module) is None:
        sys.exit(3)


def best_rate(
    call: Callable[[], object], count: int = 1, seconds: float = 1.0, most: float = math.inf
) -> float:
    """Return `count` times the calls per CPU second, in the best of five short rounds."""
    call()
    call()  # JAX compiles twice
    rates = []
    for _ in range(5):
        calls, start = 0, time.process_time()
        while (elapsed := time.process_time() - start) < seconds / 5 and calls < most:
            call()
            calls += 1
        rates.append(count * calls / elapsed)
    return max(rates)


def report(*rows: tuple[str, str, float]) -> None:
    """Hand the results back."""
    print(json.dumps(rows))
