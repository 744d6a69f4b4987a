"""Reads keys from the terminal, and turns them into a velocity.

A terminal reports no release. It sends a held key once, waits, and then repeats it quickly, so a
key counts as released when its next repeat is overdue.
"""

import contextlib
import os
import re
import select
import termios
from collections.abc import Iterator

from socnav_sim.ros.messages.frames import Velocity

STOP: Velocity = (0.0, 0.0, 0.0)
FIRST_REPEAT = 0.7  # s; X11's default wait of 0.66 is the longest among common desktops
NEXT_REPEAT = 0.2  # s

_INPUT, _OUTPUT = 0, 1  # file descriptors
_DIRECTIONS = {
    b"w": (1, 0, 0),
    b"s": (-1, 0, 0),
    b"a": (0, 0, 1),
    b"d": (0, 0, -1),
    b"q": (1, 0, 1),
    b"e": (1, 0, -1),
    b"z": (0, 1, 0),
    b"c": (0, -1, 0),
}
_ARROWS = {
    prefix + letter: key
    for prefix in (b"\x1b[", b"\x1bO")
    for letter, key in ((b"A", b"w"), (b"B", b"s"), (b"C", b"d"), (b"D", b"a"))
}
# Escape sequences are taken whole (ECMA-48), or their last letter would pass for a key.
_UNFINISHED = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*|O)?\Z")
_KEY = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO[@-~]|\x1b[ -~]|.", re.DOTALL)


class Keys:
    """The drive key that is being held, if any. Every other key stops the robot."""

    def __init__(self, speed: float, turn: float) -> None:
        self._speed, self._turn = speed, turn
        self._key = self._unfinished = b""
        self._released_at = 0.0

    def feed(self, typed: bytes, now: float) -> None:
        typed = self._unfinished + typed
        tail = _UNFINISHED.search(typed)
        self._unfinished = tail[0] if tail else b""
        for sequence in _KEY.findall(typed.removesuffix(self._unfinished)):
            key = _ARROWS.get(sequence, sequence.lower())
            repeated = key == self._key and now < self._released_at
            self._key, self._released_at = key, now + (NEXT_REPEAT if repeated else FIRST_REPEAT)

    def velocity(self, now: float) -> Velocity:
        if self._unfinished or now >= self._released_at or self._key not in _DIRECTIONS:
            return STOP
        forward, leftward, turn = _DIRECTIONS[self._key]
        return forward * self._speed, leftward * self._speed, turn * self._turn


class Terminal:
    """Reads keys, and shows one line of status. `ended` is set by Ctrl-D or a lost terminal."""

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
    # A read must never wait, since Ctrl-C and Ctrl-Z discard keys that `select` has just reported.
    mode[6][termios.VMIN] = mode[6][termios.VTIME] = 0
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
