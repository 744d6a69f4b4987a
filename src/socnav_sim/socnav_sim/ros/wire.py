"""Messages as their bytes on the wire: reading them, enclosing them, and socnav_msgs/Humans.

As message objects, twenty people cost more than all the rest of a step.
"""

import array
import struct
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from socnav_sim.engine.state import NONE, Array, record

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

_LITTLE_ENDIAN = b"\0\1\0\0"
_BLANK = np.zeros(1, PERSON)
_BLANK["group"] = _BLANK["laptop"] = NONE


class Reader:
    """Reads a serialised message's header, if it is `headed`, and then its other fields in turn."""

    def __init__(self, data: bytes, headed: bool = True) -> None:
        self.order, self.body, self.at = "<" if data[1] & 1 else ">", data[4:], 0
        self.stamp, self.frame = self.header() if headed else (0, "")

    def header(self) -> tuple[int, str]:
        """Read a stamp, in nanoseconds, and a frame."""
        seconds, nanoseconds = self.numbers("i", 2)
        return seconds * 10**9 + nanoseconds % 2**32, self.text()

    def numbers(self, kind: str, count: int) -> tuple[Any, ...]:
        """Read `count` of a kind that `struct` knows."""
        size = struct.calcsize(kind)
        start = self.at + (-self.at % size if count else 0)
        self.at = start + count * size
        return struct.unpack_from(f"{self.order}{count}{kind}", self.body, start)

    def text(self) -> str:
        return self._sequence(1)[:-1].decode(errors="replace")

    def floats(self) -> NDArray[np.float32]:
        return np.frombuffer(self._sequence(4), self.order + "f4").astype(np.float32, copy=False)

    def _sequence(self, size: int) -> bytes:
        (count,) = self.numbers("I", 1)
        start, self.at = self.at, self.at + count * size
        return self.body[start : self.at]


class People(NamedTuple):
    """A Humans message."""

    frame: str
    stamp: int  # nanoseconds
    rows: Array  # PERSON


def blank_people(count: int) -> Array:
    """Return PERSON records with the message's defaults, and no rotation set."""
    return _BLANK.repeat(count)


def serialise_people(people: People) -> bytes:
    frame, rows = people.frame.encode() + b"\0", people.rows.tobytes()
    head = struct.pack("<iII", *divmod(people.stamp, 10**9), len(frame)) + frame
    head += bytes(-len(head) % 4) + struct.pack("<I", len(people.rows))
    if len(head) % 8:  # the first id then needs no padding after it
        rows = rows[:4] + rows[8:]
    return _LITTLE_ENDIAN + head + rows


def deserialise_people(data: bytes) -> People:
    message = Reader(data)
    (count,) = message.numbers("I", 1)
    rows = message.body[message.at :]
    if message.at % 8:
        rows = rows[:4] + bytes(4) + rows[4:]
    kind = PERSON if message.order == "<" else PERSON.newbyteorder(">")
    return People(message.frame, message.stamp, np.frombuffer(rows, kind, count))


def enclose(reply: Any, messages: Sequence[bytes]) -> None:
    """Put serialised messages in a reply of `step` or `reset`."""
    reply.enclosed = array.array("B", b"".join(messages))
    reply.sizes = array.array("I", map(len, messages))


def enclosures_of(reply: Any) -> list[bytes]:
    """Return the serialised messages in a reply. That of a topic which it lacks is empty."""
    data = reply.enclosed.tobytes()
    return [data[start:end] for start, end in pairwise(accumulate(reply.sizes, initial=0))]
