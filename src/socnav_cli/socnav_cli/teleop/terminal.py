"""The terminal, read key by key."""

import contextlib
import os
import select
import termios
from collections.abc import Iterator

_INPUT, _OUTPUT = 0, 1


class Terminal:
    """Keys in, one line of status out. `ended` is set by Ctrl-D or a lost terminal."""

    def __init__(self) -> None:
        self.ended = False
        self._status = ""

    def read(self, timeout: float) -> bytes:
        """Return what has been typed, waiting at most `timeout` seconds for it."""
        if not select.select([_INPUT], [], [], timeout)[0]:
            return b""
        try:
            typed = os.read(_INPUT, 4096)
        except OSError:
            typed = b""
        self.ended |= not typed or b"\x04" in typed
        return typed

    def show(self, status: str) -> None:
        """Replace the status line, unless the terminal is stalled: driving must never wait."""
        if status != self._status and select.select([], [_OUTPUT], [], 0)[1]:
            self._status = status
            # Line wrap is off meanwhile, or a narrow terminal would scroll at each change.
            _write(f"\r\x1b[?7l{status}\x1b[K\x1b[?7h")


@contextlib.contextmanager
def open_terminal() -> Iterator[Terminal]:
    """Switch the terminal to reading single keys, and restore its settings afterwards."""
    terminal = Terminal()
    saved, mode = termios.tcgetattr(_INPUT), termios.tcgetattr(_INPUT)
    mode[0] &= ~termios.IXON  # Ctrl-S would freeze the output
    mode[3] &= ~(termios.ICANON | termios.ECHO)
    mode[6][termios.VMIN], mode[6][termios.VTIME] = 1, 0
    try:
        termios.tcsetattr(_INPUT, termios.TCSAFLUSH, mode)  # keys typed earlier must not drive
        yield terminal
    finally:
        with contextlib.suppress(termios.error):  # it has hung up
            termios.tcflush(_INPUT, termios.TCIFLUSH)
            termios.tcsetattr(_INPUT, termios.TCSANOW, saved)
        _write("\n")


def _write(text: str) -> None:
    with contextlib.suppress(OSError):
        os.write(_OUTPUT, text.encode())
