"""Defers Ctrl-C and SIGTERM, so that work can be saved before the process exits."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Yield an event that SIGINT or SIGTERM sets. A second signal acts at once, as usual."""
    asked = threading.Event()
    in_main = threading.current_thread() is threading.main_thread()  # only it gets signals
    usual = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM) if in_main}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def ask(*_: object) -> None:
        asked.set()
        restore()

    for number in usual:
        signal.signal(number, ask)
    try:
        yield asked
    finally:
        restore()
