"""Reading and writing serialised (CDR) messages directly. This needs no ROS.

rclpy needs 500 µs of CPU time to read a message of 30 people, against 4 µs here, and 390 µs for
their TF frames, against 96 µs. Simulating a step of that crowd takes 21 µs.
"""

import array
import struct
import sys
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from socnav_sim.engine.state import NONE, Array, record
from socnav_sim.errors import SocNavError

# socnav_msgs/Human, field by field. CDR aligns each number to its own size, as C does.
PERSON = record(
    id="u4",
    **dict.fromkeys(("x", "y", "z", "qx", "qy", "qz", "qw"), "f8"),
    **dict.fromkeys(("vx", "vy", "vz", "roll_rate", "pitch_rate", "yaw_rate", "radius"), "f8"),
    group="i4",
    activity="u1",
    gaze="f8",
    field_of_view="f8",
    notices_robot="?",
    laptop="i4",
)

_ORDERS = {b"\0\0": ">", b"\0\1": "<"}  # of plain CDR; other encodings lay fields out otherwise
_ENCODING = bytes([0, sys.byteorder == "little", 0, 0])
_BLANK = np.zeros(1, PERSON)
_BLANK["group"] = _BLANK["laptop"] = NONE


class MalformedMessageError(SocNavError, ValueError):
    """The bytes are not a valid message of their topic's type."""


class CdrReader:
    """Reads a serialised message's header, if it is `headed`, and then its other fields in turn."""

    def __init__(self, data: bytes, headed: bool = True) -> None:
        if data[:2] not in _ORDERS:
            raise MalformedMessageError(
                f"its encoding, 0x{data[:2].hex()}, is not the plain CDR of ROS 2"
            )
        self.order, self.body, self.at = _ORDERS[data[:2]], data[4:], 0
        self.stamp, self.frame = self.header() if headed else (0, "")

    def header(self) -> tuple[int, str]:
        """Read a stamp, in nanoseconds, and a frame."""
        seconds, nanoseconds = self.numbers("i", 2)
        return seconds * 10**9 + nanoseconds % 2**32, self.text()

    def numbers(self, kind: str, count: int) -> tuple[Any, ...]:
        """Read `count` of a kind that `struct` knows."""
        size = struct.calcsize(kind)
        self.at += -self.at % size if count else 0
        return struct.unpack(f"{self.order}{count}{kind}", self.take(count * size))

    def text(self) -> str:
        return self._sequence(1)[:-1].decode(errors="replace")

    def floats(self) -> NDArray[np.float32]:
        return np.frombuffer(self._sequence(4), self.order + "f4").astype(np.float32, copy=False)

    def take(self, size: int) -> bytes:
        """Read that many bytes."""
        start, self.at = self.at, self.at + size
        if self.at > len(self.body):
            raise MalformedMessageError("it is cut short")
        return self.body[start : self.at]

    def _sequence(self, size: int) -> bytes:
        (count,) = self.numbers("I", 1)
        return self.take(count * size)


class CdrWriter:
    """Serialises a message's fields in turn. `struct` pads them as CDR does."""

    def __init__(self) -> None:
        self._layout = "@"
        self._values: list[Any] = []

    def header(self, stamp: int, frame: str) -> None:
        self.numbers("i", *divmod(stamp, 10**9))
        self.text(frame)

    def numbers(self, kind: str, *values: Any) -> None:
        """Write numbers of a kind that `struct` knows."""
        self._layout += f"{len(values)}{kind}"
        self._values += values

    def text(self, text: str) -> None:
        data = text.encode() + b"\0"
        self._sequence(len(data), data)

    def floats(self, values: NDArray[np.float32]) -> None:
        self._sequence(len(values), values.tobytes())

    def finish(self) -> bytes:
        return _ENCODING + struct.pack(self._layout, *self._values)

    def _sequence(self, count: int, data: bytes) -> None:
        self._layout += f"I{len(data)}s"
        self._values += count, data


class HumansReading(NamedTuple):
    """The contents of a socnav_msgs/Humans message."""

    frame: str
    stamp: int  # nanoseconds
    rows: Array  # PERSON


def blank_people(count: int) -> Array:
    """Return PERSON records with the message's defaults, and no rotation set."""
    return _BLANK.repeat(count)


def serialise_people(people: HumansReading) -> bytes:
    message = CdrWriter()
    message.header(people.stamp, people.frame)
    message.numbers("I", len(people.rows))
    head, rows = message.finish(), people.rows.tobytes()
    if (len(head) - len(_ENCODING)) % 8:  # the first id then needs no padding after it
        rows = rows[:4] + rows[8:]
    return head + rows


def deserialise_people(data: bytes) -> HumansReading:
    message = CdrReader(data)
    (count,) = message.numbers("I", 1)
    unpadded = message.at % 8 if count else 0  # padding that is absent after the first id
    rows = message.take(count * PERSON.itemsize - unpadded)
    rows = rows[:4] + bytes(unpadded) + rows[4:]
    kind = PERSON if message.order == "<" else PERSON.newbyteorder(">")
    return HumansReading(message.frame, message.stamp, np.frombuffer(rows, kind, count))


def enclose(reply: Any, messages: Sequence[bytes]) -> None:
    """Put serialised messages in a reply of `step` or `reset`."""
    reply.enclosed = array.array("B", b"".join(messages))
    reply.sizes = array.array("I", map(len, messages))


def enclosures_of(reply: Any) -> list[bytes]:
    """Return the serialised messages in a reply. A topic that it lacks gives empty bytes."""
    data = reply.enclosed.tobytes()
    return [data[start:end] for start, end in pairwise(accumulate(reply.sizes, initial=0))]
